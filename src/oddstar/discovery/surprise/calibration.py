"""How far filters respond in ordinary stars: a part from noise and a part from the model's error."""

import numpy as np
from numpy.typing import NDArray

from oddstar.analysis.noise import variance_of_sum
from oddstar.discovery.surprise.filters import UNMEASURED, apply_filters, filter_bank
from oddstar.discovery.surprise.prediction import LowRankModels
from oddstar.kernels import vector_kernel

_MOST_ABSORBED = 0.75
_CLIP = 2.5**2
_CLIPPED_MEAN = 0.9776  # Of min(z^2, _CLIP) for Gaussian z.
_TAIL = 4.0
_TAIL_CONSISTENCY = 6.35  # Makes the estimate of model error unbiased for Gaussian amplitudes.


def broad_gain(correlation: NDArray[np.float64]) -> float:
    """How much the correlation between bins raises the variance of a broad average."""
    return float(2 * correlation.sum() - 1)


def row_gains(bins: int, correlation: NDArray[np.float64]) -> NDArray[np.float32]:
    """(rows,) variance of each row's filters under noise of unit variance."""
    gains = [variance_of_sum(shape, correlation) for shape in filter_bank(bins).shapes]
    return np.maximum(gains, 1e-6).astype(np.float32)


def row_redundancies(bins: int, correlation: NDArray[np.float64]) -> NDArray[np.float32]:
    """(rows,) the sum of a filter's squared correlations with all filters of its row, under noise."""
    both_sides = np.concatenate([correlation[:0:-1], correlation])
    redundancies = []
    for row, shape in enumerate(filter_bank(bins).shapes):
        covariance = np.convolve(np.convolve(shape, shape), both_sides)
        onward = covariance[len(covariance) // 2 :: 2 ** (row // 2)]
        redundancies.append(2 * (onward @ onward) / max(onward[0] ** 2, 1e-12) - 1)
    return np.maximum(redundancies, 1).astype(np.float32)


def filter_gains(models: LowRankModels, gains: NDArray[np.float32], noise: float) -> NDArray[np.float32]:
    """(filters,) `row_gains`, less the share of noise that fitting a neighborhood's models takes away.

    `noise` is the variance that noise gives to a coefficient.
    """
    bins = models.mean.shape[1]
    bank = filter_bank(bins)
    basis, spread = models.basis.reshape(-1, bins), models.spread.ravel()
    overlap, _ = apply_filters(basis, np.ones_like(basis))
    length = np.array([shape @ shape for shape in bank.shapes])[bank.row]
    absorbed = (spread / (spread + noise)) @ overlap**2 / (len(models.mean) * length)
    return (gains[bank.row] * (1 - np.minimum(absorbed, _MOST_ABSORBED))).astype(np.float32)


def noise_scale(
    amplitude: NDArray[np.float32], variance: NDArray[np.float32], bins: int, gain: float
) -> NDArray[np.float32]:
    """(n,) each star's noise variance over the first estimate, from the finest contrasts of its residual.

    Real features are wider than that, so a star whose errors are too small is not thereby surprising.
    """
    scale = np.empty(len(amplitude), np.float32)
    _clipped_mean_square(amplitude, variance, bins, scale)
    return np.maximum(scale / np.float32(gain), np.float32(1e-4))


@vector_kernel
def _clipped_mean_square(
    amplitude: NDArray[np.float32], variance: NDArray[np.float32], count: int, out: NDArray[np.float32]
) -> None:
    zero, one = np.float32(0), np.float32(1)
    for star in range(len(out)):
        ceiling = UNMEASURED
        for _ in range(4):
            total = measured = zero
            for i in range(count):
                total += min(amplitude[star, i] ** 2 / variance[star, i], ceiling)
                measured += one if variance[star, i] < np.float32(1e20) else zero
            out[star] = total / measured / _CLIPPED_MEAN if measured > zero else one
            ceiling = np.float32(_CLIP) * out[star]


def model_error(amplitude: NDArray[np.float32], noise: NDArray[np.float32]) -> NDArray[np.float32]:
    """(filters,) the variance that must be added to `noise` to account for the members' amplitudes.

    It is a maximum-likelihood estimate under Student's t, so clean stars count most and odd ones little.

    Parameters
    ----------
    amplitude, noise : (members, filters)
    """
    error = np.zeros(amplitude.shape[1], np.float32)
    for _ in range(8):
        excess, weight = np.zeros((2, len(error)), np.float32)
        _weigh_excess(amplitude, noise, error, excess, weight)
        error = np.maximum(excess / np.maximum(weight, np.float32(1e-30)), np.float32(0))
    return error


@vector_kernel
def _weigh_excess(
    amplitude: NDArray[np.float32],
    noise: NDArray[np.float32],
    error: NDArray[np.float32],
    excess: NDArray[np.float32],
    weight: NDArray[np.float32],
) -> None:
    for star in range(len(amplitude)):
        for i in range(len(error)):
            precision = np.float32(1) / min(noise[star, i] + error[i], np.float32(1e6))
            square = amplitude[star, i] ** 2
            tamed = square * np.float32(_TAIL_CONSISTENCY) / (np.float32(_TAIL) + square * precision)
            trust = precision * precision if noise[star, i] < np.float32(1e6) else np.float32(0)
            excess[i] += trust * (tamed - noise[star, i])
            weight[i] += trust
