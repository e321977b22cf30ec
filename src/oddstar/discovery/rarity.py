"""Rarity: how few stars are like this one.

Stars are points in the model of the whole survey, where each bin has counted by its error and defects have
not counted. A rare class lies far from the nearest thirtieth or eighth of the survey. A star just off the
ordinary sequence has fewer stars around it than its neighbors have.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from oddstar.kernels import vector_kernel
from oddstar.metric.stored import StoredArrays
from oddstar.threads import map_chunks

CROWD_STARS = 2000

_SCALES = (1 / 30, 1 / 8)  # Of the survey.
_NEAREST_ORDINARY = 30
_CONTRAST_RANK = 6
_CONTRAST_SCALES = (1 / 70, 1 / 14)  # The crowding of a star, and the stars with which that is compared.


def handicaps(flat: bool) -> NDArray[np.float64]:
    """For each of the `Crowd.statistics`, in a survey whose continuum has been divided out or has not.

    Where the continuum is kept, ordinary stars differ in it far more than in any line, and those at the
    thin end of the sequence lie far from all others. Then the contrast says most, and otherwise distance.
    """
    return np.array([not flat] * len(_SCALES) + [flat], float)


@dataclass(frozen=True, eq=False)
class Crowd(StoredArrays):
    """A fair sample of a survey."""

    coefficients: NDArray[np.float32]
    """(rank, stars)"""
    standard: NDArray[np.float32]
    """(rank,) divides the first few coefficients, so that each counts as much; zero for the others."""
    sparseness: NDArray[np.float32]
    """(stars,) the log of each one's distance to its nearest stars, in those standard units."""

    @classmethod
    def of(
        cls, coefficients: NDArray[np.float32], noise: NDArray[np.float32], spread: NDArray[np.float32]
    ) -> Self:
        """From (n, rank) coefficients, their (n,) noise variance, and the survey's spread in each."""
        standard = np.where(np.arange(len(spread)) < _CONTRAST_RANK, 1 / spread, 0).astype(np.float32)
        crowd = cls(np.ascontiguousarray(coefficients.T), standard, np.zeros(len(coefficients), np.float32))
        own = map_chunks(
            lambda rows: crowd._contrast(coefficients[rows], noise[rows]), len(coefficients), 256
        )
        return replace(crowd, sparseness=np.concatenate(own).astype(np.float32))

    def statistics(
        self, coefficients: NDArray[np.float32], noise: NDArray[np.float32]
    ) -> NDArray[np.float64]:
        """(n, scales + 1) the log of the mean distance to the nearest at each scale, and the contrast."""
        ordered = self._nearest(distances(coefficients, self.coefficients), _SCALES[-1])
        means = [self._log_mean(ordered, scale, noise * len(self.standard)) for scale in _SCALES]
        return np.column_stack([*means, self._contrast(coefficients, noise)]).astype(float)

    def departures(
        self, coefficients: NDArray[np.float32], ordinary: NDArray[np.bool_]
    ) -> NDArray[np.float32]:
        """(n, rank) unit vectors to some stars from the nearest of the sample's `ordinary` stars."""
        apart = np.where(ordinary, distances(coefficients, self.coefficients), np.inf)
        nearest = np.argsort(apart, axis=1, kind="stable")[:, :_NEAREST_ORDINARY]
        away = coefficients - self.coefficients.T[nearest].mean(axis=1)
        return np.asarray(away / (np.sqrt((away**2).sum(axis=1, keepdims=True)) + np.float32(1e-20)))

    def _contrast(self, coefficients: NDArray[np.float32], noise: NDArray[np.float32]) -> NDArray[np.float64]:
        apart = distances(coefficients, self.coefficients, self.standard)
        ordered = self._nearest(apart, _CONTRAST_SCALES[1])
        own = self._log_mean(ordered, _CONTRAST_SCALES[0], noise * (self.standard**2).sum())
        return np.asarray(own - _mean_within(apart, ordered[:, -1].copy(), self.sparseness))

    def _log_mean(
        self, ordered: NDArray[np.float32], scale: float, noise: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Of the nearest distances, less the squared distance by which its `noise` has moved each star."""
        square = ordered[:, : self._count(scale)].mean(axis=1) ** 2 + np.float32(1e-18)
        return np.asarray(np.log(square / (1 + 2 * noise / square)) / 2)

    def _count(self, scale: float) -> int:
        return min(max(round(scale * len(self.sparseness)), 5), len(self.sparseness) - 1)

    def _nearest(self, apart: NDArray[np.float32], scale: float) -> NDArray[np.float32]:
        """In order, but for the very nearest, which is the star itself if it is in the sample."""
        count = self._count(scale)
        return np.sort(np.partition(apart, count, axis=1)[:, : count + 1], axis=1)[:, 1:]


def distances(
    points: NDArray[np.float32], others: NDArray[np.float32], scale: NDArray[np.float32] | None = None
) -> NDArray[np.float32]:
    """(n, m) from (n, rank) points to (rank, m) others. `scale` multiplies each axis."""
    apart = np.empty((len(points), others.shape[1]), np.float32)
    scale = np.ones(len(others), np.float32) if scale is None else scale
    _distances(np.ascontiguousarray(points), others, scale, apart)
    return apart


@vector_kernel
def _mean_within(
    apart: NDArray[np.float32], reach: NDArray[np.float32], values: NDArray[np.float32]
) -> NDArray[np.float64]:
    """(n,) the mean of the `values` of the others that lie within each point's `reach`."""
    means = np.empty(len(apart))
    for star, limit in enumerate(reach):
        total = count = np.float32(0)
        for i in range(len(values)):
            within = np.float32(1) if apart[star, i] <= limit else np.float32(0)
            total, count = total + within * values[i], count + within
        means[star] = total / count
    return means


@vector_kernel
def _distances(
    points: NDArray[np.float32],
    others: NDArray[np.float32],
    scale: NDArray[np.float32],
    apart: NDArray[np.float32],
) -> None:
    for star in range(len(points)):
        row = apart[star]
        row.fill(0)
        for k in range(len(scale)):
            if scale[k] > 0:
                own, values, factor = points[star, k], others[k], scale[k] ** 2
                for i in range(len(row)):
                    row[i] += factor * (values[i] - own) ** 2
        for i in range(len(row)):
            row[i] = np.sqrt(row[i])
