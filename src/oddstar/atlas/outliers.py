"""What is odd in an atlas: explanations and families."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.analysis.ranking import ranked
from oddstar.discovery.attribution import count_branches, forest_stretches, weirdness_by_bin
from oddstar.discovery.explanation import SIGNIFICANT, Explanation, find_departures, judge
from oddstar.discovery.families import describe_family, group_signatures
from oddstar.discovery.signatures import Residuals, residuals_of
from oddstar.errors import InputError
from oddstar.metric.leaves import find_leaves
from oddstar.metric.weirdness import weirdness
from oddstar.spectra.preparation import fill_gaps
from oddstar.store.stars import Stars

POOL = 5000
"""Families are found among this many of the most surprising stars."""

_WEIRD, _STILL_WEIRD = 0.95, 0.9  # Quantiles of weirdness.
_DESCRIBED_BY = 32  # A family's most typical stars.


@dataclass(frozen=True, eq=False)
class Family:
    """Outliers that share an oddity. The last family may hold the rest."""

    number: int
    description: str
    median_surprise: float
    rows: NDArray[np.int64] = field(repr=False)
    """The most typical first."""
    source_id: NDArray[Any] = field(repr=False)
    wavelength: NDArray[np.float64] = field(repr=False)
    residual: NDArray[np.float32] = field(repr=False)
    """(bins,) the mean of flux minus prediction over the stars measured in each bin; NaN if none was."""

    def __len__(self) -> int:
        return len(self.rows)


def _require(name: str, value: int, low: int, high: int) -> None:
    if not low <= value <= high:
        raise InputError(f"Ask for {low} to {high:,} {name}, not {value:,}.")


class Oddities:
    """The discovery tools for one build. It keeps what it has worked out, and any thread may use it."""

    def __init__(self, stars: Stars) -> None:
        self._stars = stars
        self._lock = Lock()
        self._pools: Callable[[bytes], Residuals] = lru_cache(3)(
            lambda rows: self._residuals(np.frombuffer(rows, np.int64))
        )

    def warm(self) -> None:
        """Compile and load what the first answers would wait for."""
        self.explain(self._stars.source_id[self._pool_rows[0]])
        self._pool(self._pool_rows)
        self.families(top=2)

    def explain(self, source_id: int | str) -> Explanation:
        """Why a star is odd, or that it is not."""
        stars = self._stars
        rows = stars.rows_of([source_id])
        star = stars.spectra(rows)
        error = None if star.flux_error is None else star.flux_error[0]
        departures = find_departures(stars.surprise_model, star.flux[0], error, stars.origin.resolving_power)
        by_bin = weirdness_by_bin(stars.forest, self._branches, fill_gaps(star.flux)[0])
        share = by_bin / max(by_bin.sum(), 1e-12)
        weird, still_weird = self._weirdness_limits
        is_weird = stars.column("weirdness")[int(rows[0])] > weird
        without_noise = is_weird and self._weirdness_of(departures.expected) > still_weird
        verdict, summary = judge(departures, weird=is_weird, weird_without_noise=without_noise)
        forest = forest_stretches(stars.wavelength, share)
        return Explanation(
            **vars(departures), verdict=verdict, summary=summary, forest=forest, forest_share=share
        )

    def families(self, top: int = 2000, count: int = 20) -> list[Family]:
        """At most `count` families among the `top` most surprising stars, leaving out the unsurprising."""
        _require("stars to group", top, 1, POOL)
        _require("families", count, 2, 200)
        rows = self._pool_rows[:top]
        rows = rows[self._surprise[rows] >= SIGNIFICANT]
        pool = self._pool(self._pool_rows)
        groups, strays = group_signatures(pool.signature[: len(rows)], self._surprise[rows], count - 1)
        described = [(self._describe(rows[members]), members) for members in groups]
        described += [("the rest, with no oddity in common", strays)] * bool(len(strays))
        return [
            Family(
                number,
                description,
                float(np.median(self._surprise[rows[members]])),
                rows[members],
                self._stars.source_id[rows[members]],
                self._stars.wavelength,
                np.ma.masked_invalid(pool.flux[members]).mean(axis=0).filled(np.nan).astype(np.float32),
            )
            for number, (description, members) in enumerate(described, start=1)
        ]

    @cached_property
    def _surprise(self) -> NDArray[np.float64]:
        return self._stars.column("surprise").to_numpy()

    @cached_property
    def _pool_rows(self) -> NDArray[np.int64]:
        return self._most_surprising(np.arange(len(self._stars)))

    @cached_property
    def _branches(self) -> NDArray[np.int64]:
        return count_branches(self._stars.forest, self._stars.leaf_counts)

    @cached_property
    def _weirdness_limits(self) -> list[float]:
        return list(np.quantile(self._stars.column("weirdness").to_numpy(), [_WEIRD, _STILL_WEIRD]).tolist())

    def _weirdness_of(self, flux: NDArray[np.float32]) -> float:
        leaves = find_leaves(self._stars.forest, flux[None])
        return float(weirdness(leaves, self._stars.leaf_counts, counted=False)[0])

    def _most_surprising(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        surprise, ids = map(self._stars.column, ("surprise", "source_id"))
        return ranked(surprise, ids, rows, descending=True, offset=0, limit=POOL)

    def _pool(self, rows: NDArray[np.int64]) -> Residuals:
        with self._lock:  # Two requests at once would otherwise both do the work.
            return self._pools(rows.tobytes())

    def _residuals(self, rows: NDArray[np.int64]) -> Residuals:
        spectra = self._stars.spectra(rows)
        return residuals_of(self._stars.surprise_model, spectra.flux, spectra.flux_error)

    def _describe(self, rows: NDArray[np.int64]) -> str:
        typical = self._stars.spectra(rows[:_DESCRIBED_BY])
        model, resolving_power = self._stars.surprise_model, self._stars.origin.resolving_power
        return describe_family(model, typical.flux, typical.flux_error, resolving_power)
