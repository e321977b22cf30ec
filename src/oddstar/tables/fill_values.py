"""The runs of nines, such as -9999, that catalogs write for a missing number."""

import numpy as np
import polars as pl

_NINES = [float(f"{'9' * whole}.{'9' * part}") for whole in range(2, 7) for part in range(4)]
_ENOUGH = 10
"""Other values that it takes to know a column's range."""
_CLOSE = 0.98
"""A value is one of a run if others lie within this share of it, and are about as common."""


def fill_values(column: pl.Series) -> list[float]:
    """The values of a column that are all nines, and that lie where no measurement of its kind does.

    -999 and below count if nothing else is as low, unless the other values run down to it. -99, and a
    repeated 99.99 or 9999, count only far from the other values, since they can be a velocity or a
    temperature.
    """
    if not column.dtype.is_numeric():
        return []
    values = column.drop_nulls()
    is_nines = values.cast(pl.Float32).abs().is_in(pl.Series(_NINES, dtype=pl.Float32).implode())
    if not is_nines.any():
        return []
    others = values.filter(~is_nines).cast(pl.Float64).to_numpy()
    low, high = (others.min(), others.max()) if len(others) else (0, 0)

    def is_fill(value: float, count: int) -> bool:
        if value <= -999:
            _, near = np.unique(others[others < _CLOSE * value], return_counts=True)
            return bool(value < low and count > 2 * near.max(initial=0))
        far = value < 0 <= low or max(low - value, value - high) > high - low
        return bool(far and len(others) >= _ENOUGH and (value < 0 or count > 1))

    counts = values.filter(is_nines).alias("value").value_counts()
    return sorted(value for value, count in counts.rows() if is_fill(value, count))


def without_fill_values(columns: list[pl.Series]) -> tuple[list[pl.Series], str]:
    """The columns with null for their fill values, and those in words, which are empty if there are none."""
    fills = {column.name: found for column in columns if (found := fill_values(column))}
    values = ", ".join(dict.fromkeys(f"{value:g}" for found in fills.values() for value in found))
    cleaned = [one.replace(fills[one.name], None) if one.name in fills else one for one in columns]
    return cleaned, values and f"{values} for missing values in {', '.join(fills)[:300]}"
