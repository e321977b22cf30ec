"""Predicting a star's spectrum from a low-rank model of stars like it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.observed import UNMEASURED
from oddstar.kernels import vector_kernel
from oddstar.metric.stored import StoredArrays

Row = NDArray[np.float32]

_SWEEPS = 12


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
        spare = (0, rank - len(basis))
        padded = mean, np.pad(basis, (spare, (0, 0))), np.pad(spread, spare), np.pad(limits, (spare, (0, 0)))
        return cls(*(np.ascontiguousarray(array[None], np.float32) for array in padded))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The models of all parts, in order."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def spectra(self, which: NDArray[np.int64], coefficients: NDArray[np.float32]) -> NDArray[np.float32]:
        """(n, bins) what model ``which[i]`` gives for ``coefficients[i]``."""
        spectra = self.mean[which]
        _add_components(self.basis, which, coefficients, spectra)
        return spectra


@vector_kernel
def _add_components(
    basis: NDArray[np.float32],
    which: NDArray[np.int64],
    coefficients: NDArray[np.float32],
    spectra: NDArray[np.float32],
) -> None:
    for star in range(len(spectra)):
        for k in range(coefficients.shape[1]):
            coefficient, component, total = coefficients[star, k], basis[which[star], k], spectra[star]
            for i in range(len(total)):
                total[i] += coefficient * component[i]


def predict(
    models: LowRankModels,
    which: NDArray[np.int64],
    flux: NDArray[np.float32],
    variance: NDArray[np.float32],
    noise_gain: float = 1.0,
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Fit model ``which[i]`` to star i by weighted least squares, with bounded coefficients and a prior.

    The sums are plain loops and not matrix products, whose rounding would depend on the batch.

    Parameters
    ----------
    flux, variance : (n, bins)
    noise_gain : how much correlation between bins raises the variance of a broad average

    Returns
    -------
    coefficients : (n, rank)
    residual : (n, bins) flux minus prediction, zero in gaps
    """
    rank = models.spread.shape[1]
    coefficients = np.zeros((len(flux), rank), np.float32)
    residual = np.empty_like(flux)
    work = np.empty((3, flux.shape[1]), np.float32)
    normal = np.empty((rank, rank + 1))
    arrays = (models.mean, models.basis, models.spread, models.limits)
    _predict(*arrays, which, flux, variance, float(noise_gain), work, normal, coefficients, residual)
    return coefficients, residual


@vector_kernel
def _predict(
    mean: NDArray[np.float32],
    basis: NDArray[np.float32],
    spread: NDArray[np.float32],
    limits: NDArray[np.float32],
    which: NDArray[np.int64],
    flux: NDArray[np.float32],
    variance: NDArray[np.float32],
    noise_gain: float,
    work: NDArray[np.float32],
    normal: NDArray[np.float64],
    coefficients: NDArray[np.float32],
    residual: NDArray[np.float32],
) -> None:
    weight, first, second = work[0], work[1], work[2]
    zero = np.float32(0)
    for star in range(len(flux)):
        model, left, found = which[star], residual[star], coefficients[star]
        for i in range(len(left)):
            measured = variance[star, i] < UNMEASURED
            weight[i] = np.float32(1) / variance[star, i] if measured else zero
            left[i] = flux[star, i] - mean[model, i] if measured else zero
        rank, rows = int(np.count_nonzero(spread[model] > 0)), basis[model]
        for k in range(0, rank, 2):  # Two rows against four at a time, since loading takes most of the time.
            next_k = min(k + 1, rank - 1)
            for i in range(len(left)):
                first[i], second[i] = weight[i] * rows[k, i], weight[i] * rows[next_k, i]
            for j in range(0, next_k + 2, 4):
                # The flux stands in for the rows beyond the last that is needed.
                a, b, c, d = (
                    rows[j] if j <= next_k else left,
                    rows[j + 1] if j + 1 <= next_k else left,
                    rows[j + 2] if j + 2 <= next_k else left,
                    rows[j + 3] if j + 3 <= next_k else left,
                )
                dots = _eight_dots(first, second, a, b, c, d)
                for place in range(4):
                    other = j + place if j + place <= next_k else -1
                    normal[k, other], normal[next_k, other] = dots[place], dots[place + 4]
        for k in range(rank):
            normal[k, k] += noise_gain / spread[model, k]
            for other in range(k):
                normal[other, k] = normal[k, other]
        _solve_within(normal, rank, limits[model], found)
        for k in range(rank):
            coefficient = found[k]
            for i in range(len(left)):
                left[i] -= coefficient * rows[k, i]
        for i in range(len(left)):
            left[i] = left[i] if weight[i] > zero else zero


@vector_kernel
def _eight_dots(x: Row, y: Row, a: Row, b: Row, c: Row, d: Row) -> tuple[np.float32, ...]:
    xa = xb = xc = xd = ya = yb = yc = yd = np.float32(0)
    for i in range(len(x)):
        xa, xb, xc, xd = xa + x[i] * a[i], xb + x[i] * b[i], xc + x[i] * c[i], xd + x[i] * d[i]
        ya, yb, yc, yd = ya + y[i] * a[i], yb + y[i] * b[i], yc + y[i] * c[i], yd + y[i] * d[i]
    return xa, xb, xc, xd, ya, yb, yc, yd


@vector_kernel
def _solve_within(
    normal: NDArray[np.float64], rank: int, limits: NDArray[np.float32], solution: NDArray[np.float32]
) -> None:
    # Projected Gauss-Seidel: the basis is orthonormal, so the system is nearly diagonal.
    for _ in range(_SWEEPS):
        for k in range(rank):
            pull = normal[k, -1]
            for other in range(rank):
                pull -= normal[k, other] * solution[other]
            solution[k] = min(max(solution[k] + pull / normal[k, k], limits[k, 0]), limits[k, 1])
