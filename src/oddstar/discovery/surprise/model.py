"""The model behind surprise: what ordinary stars look like, and how well they can be predicted."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.surprise.prediction import LowRankModels
from oddstar.metric.stored import StoredArrays

_ARRAYS = ("wavelength", "centers", "baseline")


@dataclass(frozen=True, eq=False)
class Scatter(StoredArrays):
    """The variance of each filter in ordinary stars: ``gain * (the star's noise variance) + error``."""

    correlation: NDArray[np.float64]
    """(lags,) of the noise between bins."""
    row_gain: NDArray[np.float32]
    """(rows,) the gain before any model is fitted."""
    row_redundancy: NDArray[np.float32]
    """(rows,) how many of a row's filters make one independent measurement."""
    gain: NDArray[np.float32]
    """(neighborhoods, filters)"""
    error: NDArray[np.float32]
    """(neighborhoods, filters)"""


@dataclass(frozen=True, eq=False)
class SurpriseModel:
    """All that is needed to predict a star and to judge the result."""

    wavelength: NDArray[np.float64]
    """(bins,) vacuum nm."""
    survey: LowRankModels
    """One model of all stars. Its coefficients are a star's place."""
    centers: NDArray[np.float32]
    """(neighborhoods, MAX_RANK) the place of each neighborhood."""
    local: LowRankModels
    """Model ``FOLDS * neighborhood + fold`` predicts the stars of that fold."""
    scatter: Scatter
    baseline: NDArray[np.float64]
    """(2, knots) log noise variance, and the median evidence of reference stars that noisy."""

    def save(self, folder: Path) -> None:
        """Write the model as ``.npy`` files."""
        for name in ("survey", "local", "scatter"):
            getattr(self, name).save(folder / name)
        for name in _ARRAYS:
            np.save(folder / f"{name}.npy", getattr(self, name))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote."""
        wavelength, centers, baseline = (np.load(folder / f"{name}.npy") for name in _ARRAYS)
        survey, local = (LowRankModels.load(folder / name, mapped=True) for name in ("survey", "local"))
        return cls(
            wavelength, survey, centers, local, Scatter.load(folder / "scatter", mapped=True), baseline
        )
