"""The model behind surprise: what ordinary stars look like, and how well they can be predicted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.rarity import distances
from oddstar.discovery.surprise.patterns import Patterns, broadening_of, patterns_in
from oddstar.discovery.surprise.prediction import LowRankModels
from oddstar.discovery.surprise.survey_model import SurveyModel
from oddstar.metric.stored import StoredArrays


@dataclass(frozen=True, eq=False)
class Scatter(StoredArrays):
    """The variance of some filters in ordinary stars: ``gain * (the star's noise variance) + error``."""

    gain: NDArray[np.float32]
    """(neighborhoods, filters)"""
    error: NDArray[np.float32]
    """(neighborhoods, filters)"""


@dataclass(frozen=True, eq=False)
class SurpriseModel(StoredArrays):
    """All that is needed to predict a star, and to say how far it departs from that."""

    wavelength: NDArray[np.float64]
    """(bins,) vacuum nm."""
    resolution: NDArray[np.float64]
    """(bins,) the width of an unresolved line, in bins."""
    survey: SurveyModel
    centers: NDArray[np.float32]
    """(neighborhoods, rank) the place of each neighborhood."""
    local: LowRankModels
    """Model ``FOLDS * neighborhood + fold`` predicts the stars of that fold."""
    correlation: NDArray[np.float64]
    """(lags,) of the noise between bins."""
    row_gain: NDArray[np.float32]
    """(rows,) the variance of each row of filters under noise of unit variance."""
    row_redundancy: NDArray[np.float32]
    """(rows,) how many of a row's filters make one independent measurement."""
    filter_scatter: Scatter
    pattern_scatter: Scatter

    def nearest(
        self, coefficients: NDArray[np.float32], count: int, among: NDArray[np.bool_] | None = None
    ) -> NDArray[np.int64]:
        """(n, up to `count`) the neighborhoods nearest to stars with these coefficients in `survey`.

        `among` marks those that may be chosen.
        """
        allowed = np.arange(len(self.centers)) if among is None else np.flatnonzero(among)
        found = distances(self.survey.place(coefficients), np.ascontiguousarray(self.centers[allowed].T))
        nearest = np.empty((len(found), min(count, len(allowed))), np.int64)
        for column in nearest.T:
            column[:] = found.argmin(axis=1)
            found[np.arange(len(found)), column] = np.inf
        return allowed[nearest]

    @cached_property
    def broadening(self) -> NDArray[np.float32]:
        """(models, bins) how the mean of each of the `local` models changes when its lines grow broader."""
        return broadening_of(self.local.mean, float(self.resolution[len(self.resolution) // 2]))

    @cached_property
    def patterns(self) -> Patterns:
        return patterns_in(self.wavelength, self.resolution)
