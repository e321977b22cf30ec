"""Carrying a column to all stars, and telling how well that went."""

from dataclasses import dataclass

import numpy as np

from oddstar.atlas.columns import Columns
from oddstar.work.learned_kinds import Estimate
from oddstar.work.training import known_values


@dataclass(frozen=True)
class Estimated:
    """How an estimate compares with the stars' own values, none of which it was told."""

    column: str
    columns: list[str]
    """The new ones: the estimate, its error, and whether the star is unlike those that were learned from."""
    stars: int
    """Those that had a value."""
    median_error: float
    """The median of the absolute differences."""
    median_error_of_guess: float
    """The same, had every star been given the median value. Unless it is much larger, little was learned."""
    within_error: float
    """The share of the differences that are within the stated error."""
    outside: int
    """Stars that are flagged."""


def estimate(columns: Columns, column: str) -> Estimated:
    """Add the three columns, unless that has been done."""
    column = columns.get(column).name
    names = columns.measurements.add(Estimate(column=column))
    values = known_values(columns.get(column))
    estimated, error, outside = (columns.get(name).to_numpy() for name in names)
    known = ~np.isnan(values)
    miss, scatter = np.abs(estimated - values)[known], np.abs(values[known] - np.median(values[known]))
    return Estimated(
        column=column,
        columns=names,
        stars=len(miss),
        median_error=float(np.median(miss)),
        median_error_of_guess=float(np.median(scatter)),
        within_error=float(np.mean(miss <= error[known])),
        outside=int(outside.sum()),
    )
