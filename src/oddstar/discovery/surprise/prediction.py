"""Predicting a star's spectrum from a low-rank model of stars like it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.observed import UNMEASURED
from oddstar.kernels import copy, kernel, vector_kernel
from oddstar.metric.stored import StoredArrays

Row = NDArray[np.float32]
ModelArrays = tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]
"""The fields of `LowRankModels`, as kernels take them."""

_SWEEPS = 12
_RUN = 704  # Bins, for which all of a model's components stay in the fastest caches.


@dataclass(frozen=True, eq=False)
class LowRankModels(StoredArrays):
    """Several models of the form ``flux = mean + coefficients @ basis``."""

    mean: NDArray[np.float32]
    """(models, bins)"""
    basis: NDArray[np.float32]
    """(models, rank, bins) zero beyond the model's rank, and orthonormal under the survey's usual weights."""
    spread: NDArray[np.float32]
    """(models, rank) variance of each coefficient among the model's stars, zero beyond its rank."""
    limits: NDArray[np.float32]
    """(models, rank, 2) the range that each coefficient may take."""

    @classmethod
    def single(
        cls,
        mean: NDArray[np.floating],
        basis: NDArray[np.floating],
        spread: NDArray[np.floating],
        limits: NDArray[np.floating],
        rank: int,
    ) -> Self:
        """One model, with room for `rank` components, of which the arrays may hold fewer."""
        model, used = cls.blank(1, rank, len(mean)), slice(len(basis))
        model.mean[0], model.basis[0, used] = mean, basis
        model.spread[0, used], model.limits[0, used] = spread, limits
        return model

    @classmethod
    def blank(cls, count: int, rank: int, bins: int) -> Self:
        """Room for `count` models."""
        shapes = (count, bins), (count, rank, bins), (count, rank), (count, rank, 2)
        return cls(*(np.zeros(shape, np.float32) for shape in shapes))

    def put(self, first: int, others: Self) -> None:
        """Replace the models from number `first` on, in place."""
        for mine, theirs in zip(self.arrays, others.arrays, strict=True):
            mine[first : first + len(theirs)] = theirs

    @property
    def arrays(self) -> ModelArrays:
        return self.mean, self.basis, self.spread, self.limits

    def spectra(self, which: NDArray[np.int64], coefficients: NDArray[np.float32]) -> NDArray[np.float32]:
        """(n, bins) what model ``which[i]`` gives for ``coefficients[i]``."""
        spectra = np.empty((len(which), self.mean.shape[1]), np.float32)
        _spectra(self.arrays, which, coefficients, spectra)
        return spectra


def predict(
    models: LowRankModels,
    candidates: NDArray[np.int64],
    flux: NDArray[np.float32],
    variance: NDArray[np.float32],
    noise_gain: float = 1.0,
) -> tuple[NDArray[np.int64], NDArray[np.float32], NDArray[np.float32]]:
    """Fit some models to each star, as `fit_star` does, and keep the closest.

    Parameters
    ----------
    candidates : (n,) or (n, several) numbers of models
    flux, variance : (n, bins)
    noise_gain : how much correlation between bins raises the variance of a broad average

    Returns
    -------
    which : (n,) the model that was kept
    coefficients : (n, rank)
    residual : (n, bins) flux minus prediction, zero in gaps
    """
    which, residual = np.empty(len(flux), np.int64), np.empty_like(flux)
    coefficients = np.empty((len(flux), models.spread.shape[1]), np.float32)
    tried = np.array(candidates if candidates.ndim == 2 else candidates[:, None], order="C")
    _predict(models.arrays, tried, flux, variance, float(noise_gain), which, coefficients, residual)
    return which, coefficients, residual


@kernel
def _predict(
    models: ModelArrays,
    candidates: NDArray[np.int64],
    flux: NDArray[np.float32],
    variance: NDArray[np.float32],
    noise_gain: float,
    which: NDArray[np.int64],
    coefficients: NDArray[np.float32],
    residual: NDArray[np.float32],
) -> None:
    found, left = np.empty(coefficients.shape[1], np.float32), np.empty(flux.shape[1], np.float32)
    for star in range(len(flux)):
        least = np.float32(0)
        for turn, model in enumerate(candidates[star]):
            fit_star(models, model, flux[star], variance[star], noise_gain, found)
            misfit = subtract(models, model, found, flux[star], variance[star], left)
            if turn == 0 or misfit < least:
                least, which[star] = misfit, model
                copy(found, coefficients[star])
                copy(left, residual[star])


@vector_kernel
def fit_star(
    models: ModelArrays, model: np.int64, flux: Row, variance: Row, noise_gain: float, coefficients: Row
) -> None:
    """Fill `coefficients` by weighted least squares, with bounds and a prior.

    The sums are plain loops and not matrix products, whose rounding would depend on the batch.
    """
    mean, basis, spread, limits = models[0][model], models[1][model], models[2][model], models[3][model]
    rank, zero = 0, np.float32(0)
    for variance_of_one in spread:
        rank += variance_of_one > 0
    # The components over the noise, then the flux, and rows of zeros up to a multiple of three.
    scaled = np.empty((rank + 3 - rank % 3, _RUN), np.float32)
    scaled[rank + 1 :].fill(0)
    normal, root = np.zeros((len(scaled), len(scaled))), np.empty(_RUN, np.float32)
    for first in range(0, len(flux), _RUN):
        size = min(_RUN, len(flux) - first)
        own, usual, noise, left = flux[first:], mean[first:], variance[first:], scaled[rank]
        for i in range(size):
            root[i] = np.float32(1) / np.sqrt(noise[i]) if noise[i] < UNMEASURED else zero
        for i in range(size):
            difference = (own[i] - usual[i]) * root[i]
            left[i] = difference if root[i] > zero else zero
        for k in range(rank):
            component, row = basis[k, first:], scaled[k]
            for i in range(size):
                row[i] = component[i] * root[i]
        _add_products(scaled, size, normal)
    for k in range(rank):
        normal[k, k] += noise_gain / spread[k]
    _solve_within(normal, rank, limits, coefficients)


@vector_kernel
def _add_products(rows: NDArray[np.float32], size: int, products: NDArray[np.float64]) -> None:
    """Add the lower triangle of ``rows @ rows.T``, three rows by three, since loading takes the time."""
    for k in range(0, len(rows), 3):
        for j in range(0, k + 1, 3):
            ax = ay = az = bx = by = bz = cx = cy = cz = np.float32(0)
            for i in range(size):
                a, b, c = (rows[np.uint64(k), i], rows[np.uint64(k + 1), i], rows[np.uint64(k + 2), i])
                x, y, z = (rows[np.uint64(j), i], rows[np.uint64(j + 1), i], rows[np.uint64(j + 2), i])
                ax, ay, az = ax + a * x, ay + a * y, az + a * z
                bx, by, bz = bx + b * x, by + b * y, bz + b * z
                cx, cy, cz = cx + c * x, cy + c * y, cz + c * z
            for place, total in enumerate((ax, ay, az, bx, by, bz, cx, cy, cz)):
                products[k + place // 3, j + place % 3] += total


@vector_kernel
def _solve_within(normal: NDArray[np.float64], rank: int, limits: NDArray[np.float32], solution: Row) -> None:
    """Projected Gauss-Seidel, since the system is nearly diagonal. Row `rank` is its right-hand side."""
    pull = normal[rank]
    for k in range(rank):
        for other in range(k):
            normal[other, k] = normal[k, other]
    solution.fill(0)
    for _ in range(_SWEEPS):
        moved = False
        for k in range(rank):
            old, row = solution[k], normal[k]
            solution[k] = min(max(old + pull[k] / row[k], limits[k, 0]), limits[k, 1])
            if solution[k] != old:
                moved, step = True, np.float64(solution[k]) - np.float64(old)
                for other in range(rank):
                    pull[other] -= step * row[other]
        if not moved:
            break


@vector_kernel
def subtract(
    models: ModelArrays, model: np.int64, coefficients: Row, flux: Row, variance: Row, residual: Row
) -> np.float32:
    """Fill `residual`, which is zero in gaps, and return its chi squared."""
    _spectrum(models, model, coefficients, residual)
    misfit = np.float32(0)
    for i in range(len(flux)):
        difference = flux[i] - residual[i]
        residual[i] = difference if variance[i] < UNMEASURED else np.float32(0)
        misfit += residual[i] * residual[i] / variance[i]
    return misfit


@kernel
def _spectra(
    models: ModelArrays,
    which: NDArray[np.int64],
    coefficients: NDArray[np.float32],
    spectra: NDArray[np.float32],
) -> None:
    for star in range(len(spectra)):
        _spectrum(models, which[star], coefficients[star], spectra[star])


@vector_kernel
def _spectrum(models: ModelArrays, model: np.int64, coefficients: Row, total: Row) -> None:
    copy(models[0][model], total)
    basis, last = models[1][model], len(coefficients) - 1
    for k in range(0, len(coefficients), 2):
        first, second = coefficients[k], coefficients[k + 1] if k < last else np.float32(0)
        if first != 0 or second != 0:
            one, other = basis[k], basis[k + 1 if second != 0 else k]
            for i in range(len(total)):
                total[i] += first * one[i] + second * other[i]
