"""The model behind surprise: what ordinary stars look like, and how well they can be predicted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.surprise.patterns import Patterns, patterns_in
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

    def distances(self, coefficients: NDArray[np.float32]) -> NDArray[np.float32]:
        """(n, neighborhoods) squared, for stars with these coefficients in the model of the whole survey."""
        return np.asarray(
            np.einsum("nkr,nkr->nk", *[self.survey.place(coefficients)[:, None] - self.centers] * 2)
        )

    @cached_property
    def patterns(self) -> Patterns:
        return patterns_in(self.wavelength, self.resolution)
