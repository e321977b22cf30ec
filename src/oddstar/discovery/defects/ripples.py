"""Ripples: a wave of one period that runs through a spectrum, as fringes and pickup do."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from oddstar.discovery.observed import fft_rows
from oddstar.kernels import vector_kernel

_FEWEST_WAVES = 10  # Fewer may be a series of broad lines.
_SURROUNDINGS = 20  # Frequencies on each side.
_CLIP = 4.0
_STANDS_OUT = 25.0  # Times the median power there, which noise passes at one frequency in 30 million.


def find_ripples(residual: NDArray[np.float32], variance: NDArray[np.float32]) -> NDArray[np.float64]:
    """(n,) the period of each star's ripple, in bins; zero if it has none."""
    count, bins = residual.shape
    size = fft.next_fast_len(bins, real=True)
    if size // 2 < _FEWEST_WAVES + 2 * _SURROUNDINGS:
        return np.zeros(count)
    scaled = fft_rows(count, size)
    _clip_outliers(residual, variance, scaled)
    power = _power(fft.rfft(scaled)[:count])
    top = _FEWEST_WAVES + power[:, _FEWEST_WAVES:].argmax(axis=1)
    # Each side by itself, since a broad feature's power falls steeply with frequency.
    sides = (top[:, None, None] + np.outer([-1, 1], np.arange(3, _SURROUNDINGS))).clip(1, power.shape[1] - 1)
    sides[:, 0] = np.where(
        sides[:, 0] > 1, sides[:, 0], np.maximum(top[:, None] - 3 - np.arange(sides.shape[2]) % 3, 1)
    )
    around = np.median(power[np.arange(count)[:, None, None], sides], axis=2).max(axis=1)
    return np.where(power[np.arange(count), top] > _STANDS_OUT * around, size / top, 0)


@vector_kernel
def _clip_outliers(
    residual: NDArray[np.float32], variance: NDArray[np.float32], scaled: NDArray[np.float32]
) -> None:
    """Write residuals in sigma into the corner of `scaled`, cut off at a few times their mean size."""
    for star in range(len(residual)):
        row, total = scaled[star], np.float32(0)
        for i in range(residual.shape[1]):
            row[i] = residual[star, i] / np.sqrt(variance[star, i])
            total += abs(row[i])
        limit = np.float32(_CLIP * total / residual.shape[1])
        for i in range(residual.shape[1]):
            row[i] = min(max(row[i], -limit), limit)


@vector_kernel
def _power(waves: NDArray[np.complex64]) -> NDArray[np.float32]:
    power = np.empty(waves.shape, np.float32)
    for star in range(len(waves)):
        for i in range(waves.shape[1]):
            wave = waves[star, i]
            power[star, i] = wave.real * wave.real + wave.imag * wave.imag
    return power


def ripple_of(
    period: float, residual: NDArray[np.float32], variance: NDArray[np.float32]
) -> NDArray[np.float32]:
    """(bins,) the wave that fits one star's residual best. Its height and phase may drift."""
    envelopes = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(residual)), 3)
    phase = 2 * np.pi * np.arange(len(residual))[:, None] / period
    terms = np.hstack([envelopes * np.sin(phase), envelopes * np.cos(phase)])
    scaled = np.empty((1, len(residual)), np.float32)
    _clip_outliers(residual[None], variance[None], scaled)
    found = np.linalg.lstsq(terms / np.sqrt(variance)[:, None], scaled[0], rcond=1e-6)[0]
    return np.asarray(terms @ found, np.float32)
