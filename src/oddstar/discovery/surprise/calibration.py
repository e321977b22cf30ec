"""How far filters respond in ordinary stars: a part from noise and a part from the model's error."""

import numpy as np
from numpy.typing import NDArray

from oddstar.analysis.noise import variance_of_sum
from oddstar.discovery.surprise.filters import filter_bank
from oddstar.kernels import vector_kernel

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
        size = 2 * len(shape) - 1
        itself = np.fft.irfft(np.fft.rfft(shape, 2 ** size.bit_length()) ** 2)[:size]
        covariance = np.convolve(itself, both_sides)
        onward = covariance[len(covariance) // 2 :: 2 ** (row // 2)]
        redundancies.append(2 * (onward @ onward) / max(onward[0] ** 2, 1e-12) - 1)
    return np.maximum(redundancies, 1).astype(np.float32)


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
