"""Predicting a star's spectrum from a low-rank model of stars like it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.surprise.filters import UNMEASURED
from oddstar.kernels import vector_kernel
from oddstar.metric.stored import StoredArrays

MAX_RANK = 16
_SWEEPS = 12
_ERROR_SMOOTHING = 4  # Bins on each side.
_LEAST_VARIANCE = 1e-10


@dataclass(frozen=True, eq=False)
class LowRankModels(StoredArrays):
    """Several models of the form ``flux = mean + coefficients @ basis``."""

    mean: NDArray[np.float32]
    """(models, bins)"""
    basis: NDArray[np.float32]
    """(models, MAX_RANK, bins) orthonormal rows, zero beyond the model's rank."""
    spread: NDArray[np.float32]
    """(models, MAX_RANK) variance of each coefficient among the model's stars, zero beyond its rank."""
    limits: NDArray[np.float32]
    """(models, MAX_RANK, 2) the range that each coefficient may take."""

    @classmethod
    def single(
        cls,
        mean: NDArray[np.floating],
        basis: NDArray[np.floating],
        spread: NDArray[np.floating],
        limits: NDArray[np.floating],
    ) -> Self:
        """One model, from arrays that hold only as many components as its rank."""
        spare = (0, MAX_RANK - len(basis))
        padded = mean, np.pad(basis, (spare, (0, 0))), np.pad(spread, spare), np.pad(limits, (spare, (0, 0)))
        return cls(*(np.ascontiguousarray(array[None], np.float32) for array in padded))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The models of all parts, in order."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def bin_variance(flux: NDArray[np.float32], flux_error: NDArray[np.float32] | None) -> NDArray[np.float32]:
    """A first estimate of each bin's noise variance, (n, bins); `UNMEASURED` in gaps.

    Quoted errors scatter from bin to bin, and a bin whose error is low by chance would pass for a feature, so
    they are averaged over nine bins; one that stands out from that average is kept. A star without errors
    gets one variance, from the median size of its second differences.
    """
    error = (
        np.full(flux.shape, np.nan, np.float32) if flux_error is None else np.array(flux_error, np.float32)
    )
    usable = (error > 0) & (error < np.inf)
    for star in np.flatnonzero(~usable.any(axis=1)):
        curvature = np.abs(np.diff(flux[star], 2))
        curvature = curvature[np.isfinite(curvature)]
        error[star] = max(np.median(curvature) / 0.6745 / 6**0.5 if len(curvature) else 1, 1e-5)
    variance = np.empty_like(error)
    _smooth_errors(flux, error, np.zeros((2, flux.shape[1] + 2 * _ERROR_SMOOTHING), np.float32), variance)
    return variance


@vector_kernel
def _smooth_errors(
    flux: NDArray[np.float32],
    error: NDArray[np.float32],
    work: NDArray[np.float32],
    variance: NDArray[np.float32],
) -> None:
    square, known = work[0], work[1]
    zero, one = np.float32(0), np.float32(1)
    for star in range(len(flux)):
        for i in range(flux.shape[1]):
            value = error[star, i]
            measured = (value > zero) & (value < np.float32(1e6)) & (abs(flux[star, i]) < UNMEASURED)
            square[i + _ERROR_SMOOTHING] = value * value if measured else zero
            known[i + _ERROR_SMOOTHING] = one if measured else zero
        for i in range(flux.shape[1]):
            total = count = zero
            for j in range(2 * _ERROR_SMOOTHING + 1):
                total += square[i + j]
                count += known[i + j]
            own = np.float32(0.5) * square[i + _ERROR_SMOOTHING]
            smooth = max(total / max(count, one), own, np.float32(_LEAST_VARIANCE))
            variance[star, i] = smooth if known[i + _ERROR_SMOOTHING] > zero else UNMEASURED


def typical_variance(variance: NDArray[np.float32]) -> NDArray[np.float64]:
    """(n,) the harmonic mean of each star's variances, which gaps and bad bins hardly move."""
    return 1 / (1 / variance).mean(axis=1).astype(float).clip(1e-6)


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
    coefficients : (n, MAX_RANK)
    residual : (n, bins) flux minus prediction, zero in gaps
    """
    coefficients = np.zeros((len(flux), MAX_RANK), np.float32)
    residual = np.empty_like(flux)
    work = np.empty((2, flux.shape[1]), np.float32)
    normal = np.empty((MAX_RANK, MAX_RANK + 1))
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
    weight, weighted = work[0], work[1]
    zero = np.float32(0)
    for star in range(len(flux)):
        model, left, found = which[star], residual[star], coefficients[star]
        for i in range(len(left)):
            measured = variance[star, i] < UNMEASURED
            weight[i] = np.float32(1) / variance[star, i] if measured else zero
            left[i] = flux[star, i] - mean[model, i] if measured else zero
        rank = 0
        while rank < MAX_RANK and spread[model, rank] > 0:
            for i in range(len(left)):
                weighted[i] = weight[i] * basis[model, rank, i]
            for other in range(rank + 1):
                normal[rank, other] = normal[other, rank] = _dot(weighted, basis[model, other])
            normal[rank, rank] += noise_gain / spread[model, rank]
            normal[rank, MAX_RANK] = _dot(weighted, left)
            rank += 1
        _solve_within(normal, rank, limits[model], found)
        for k in range(rank):
            coefficient = found[k]
            for i in range(len(left)):
                left[i] -= coefficient * basis[model, k, i] if weight[i] > zero else zero


@vector_kernel
def _dot(a: NDArray[np.float32], b: NDArray[np.float32]) -> np.float32:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@vector_kernel
def _solve_within(
    normal: NDArray[np.float64], rank: int, limits: NDArray[np.float32], solution: NDArray[np.float32]
) -> None:
    # Projected Gauss-Seidel: the basis is orthonormal, so the system is nearly diagonal.
    for _ in range(_SWEEPS):
        for k in range(rank):
            pull = normal[k, MAX_RANK]
            for other in range(rank):
                pull -= normal[k, other] * solution[other]
            solution[k] = min(max(solution[k] + pull / normal[k, k], limits[k, 0]), limits[k, 1])
