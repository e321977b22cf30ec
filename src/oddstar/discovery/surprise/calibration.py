"""How far filters respond in ordinary stars: a part from noise and a part from the model's error."""

import numpy as np
from numpy.typing import NDArray

from oddstar.analysis.noise import variance_of_sum
from oddstar.discovery.surprise.filters import filter_bank
from oddstar.kernels import vector_kernel

_ROUNDS = 8
_TOGETHER = 128  # Filters, whose amplitudes in all members stay in the cache.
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


@vector_kernel
def model_error(
    amplitude: NDArray[np.float32],
    noise: NDArray[np.float32],
    gain: NDArray[np.float32],
    remoteness: NDArray[np.float32],
) -> NDArray[np.float32]:
    """(filters,) the `error` with which ``gain * noise + remoteness * error`` accounts for the amplitudes.

    It is a maximum-likelihood estimate under Student's t, so clean stars count most and odd ones little.

    Parameters
    ----------
    amplitude, noise : (members, filters)
    gain : (filters,)
    remoteness : (members,)
    """
    error = np.zeros(len(gain), np.float32)
    square, variance = (
        np.empty((len(noise), _TOGETHER), np.float32),
        np.empty((len(noise), _TOGETHER), np.float32),
    )
    for first in range(0, len(gain), _TOGETHER):
        some, gains = error[first : first + _TOGETHER], gain[first:]
        for star, remote in enumerate(remoteness):
            signal, pooled, near = amplitude[star, first:], noise[star, first:], np.float32(1) / remote
            for i in range(len(some)):
                square[star, i] = signal[i] * signal[i] * near
                variance[star, i] = min(pooled[i], np.float32(1e12)) * gains[i] * near
        for _ in range(_ROUNDS):
            _improve(square, variance, some)
    return error


@vector_kernel
def _improve(square: NDArray[np.float32], noise: NDArray[np.float32], error: NDArray[np.float32]) -> None:
    excess, weight = np.zeros(len(error), np.float32), np.zeros(len(error), np.float32)
    zero, most = np.float32(0), np.float32(1e6)
    for star in range(len(square)):
        for i in range(len(error)):
            own, from_noise = square[star, i], noise[star, i]
            precision = np.float32(1) / min(from_noise + error[i], most)
            tamed = own * np.float32(_TAIL_CONSISTENCY) / (np.float32(_TAIL) + own * precision)
            trust = precision * precision if from_noise < most else zero
            excess[i] += trust * (tamed - from_noise)
            weight[i] += trust
    for i in range(len(error)):
        error[i] = max(excess[i] / max(weight[i], np.float32(1e-30)), zero)
