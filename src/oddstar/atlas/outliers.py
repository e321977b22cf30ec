"""What is odd in an atlas: explanations and families."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.analysis.ranking import ranked
from oddstar.atlas.circumstances import shared_circumstances
from oddstar.discovery.attribution import count_branches, forest_stretches, weirdness_by_bin
from oddstar.discovery.explanation import Explanation, find_departures
from oddstar.discovery.families import describe_family, group_signatures
from oddstar.discovery.signatures import Signatures, signatures_of
from oddstar.discovery.verdicts import SIGNIFICANT
from oddstar.errors import InputError
from oddstar.spectra.preparation import fill_gaps
from oddstar.store.stars import Stars

POOL = 5000
"""Families are found among this many of the most surprising stars."""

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
        self._signatures: Signatures | None = None

    def warm(self) -> None:
        """Compile and load what the first answers would wait for."""
        self.explain(self._stars.source_id[0])
        self.families(top=2)

    def explain(self, source_id: int | str) -> Explanation:
        """Why a star is odd, or that it is not."""
        stars = self._stars
        rows = stars.rows_of([source_id])
        star = stars.spectra(rows)
        found = find_departures(stars.discovery_model, star, len(stars))
        within = max(((one.high - one.low) / 2 for one in found.stretches[:1]), default=0)
        summary = " ".join([found.summary, *shared_circumstances(stars, int(rows[0]), within)])
        by_bin = weirdness_by_bin(stars.forest, self._branches, fill_gaps(star.flux)[0])
        share = by_bin / max(by_bin.sum(), 1e-12)
        forest = forest_stretches(stars.wavelength, share)
        return Explanation(**vars(replace(found, summary=summary)), forest=forest, forest_share=share)

    def families(self, top: int = 2000, count: int = 20) -> list[Family]:
        """At most `count` families among the `top` most surprising stars, leaving out the unsurprising."""
        _require("stars to group", top, 1, POOL)
        _require("families", count, 2, 200)
        if not len(rows := self._significant[:top]):
            return []
        pool = self._pool(len(rows))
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
                np.ma.masked_invalid(pool.residual[members]).mean(axis=0).filled(np.nan).astype(np.float32),
            )
            for number, (description, members) in enumerate(described, start=1)
        ]

    @cached_property
    def _surprise(self) -> NDArray[np.float64]:
        return self._stars.column("surprise").to_numpy()

    @cached_property
    def _significant(self) -> NDArray[np.int64]:
        """The most surprising first."""
        surprise, ids = map(self._stars.column, ("surprise", "source_id"))
        return ranked(
            surprise,
            ids,
            np.flatnonzero(self._surprise >= SIGNIFICANT),
            descending=True,
            offset=0,
            limit=POOL,
        )

    @cached_property
    def _branches(self) -> NDArray[np.int64]:
        return count_branches(self._stars.forest, self._stars.leaf_counts)

    def _pool(self, count: int) -> Signatures:
        """Those of at least the first `count` significant stars."""
        with self._lock:  # Two requests at once would otherwise both do the work.
            if self._signatures is None or len(self._signatures.signature) < count:
                spectra = self._stars.spectra(self._significant[:count])
                self._signatures = signatures_of(self._stars.discovery_model, spectra)
            return self._signatures

    def _describe(self, rows: NDArray[np.int64]) -> str:
        return describe_family(self._stars.discovery_model, self._stars.spectra(rows[:_DESCRIBED_BY]))
