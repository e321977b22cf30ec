"""Ripples: a wave of one period that runs through a spectrum, as fringes and pickup do."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from oddstar.discovery.observed import FFT_LANES

_FEWEST_WAVES = 10  # Fewer may be a series of broad lines.
_SURROUNDINGS = 20  # Frequencies on each side.
_STANDS_OUT = 25.0  # Times the median power there, which noise passes at one frequency in 30 million.


def find_ripples(residual: NDArray[np.float32], variance: NDArray[np.float32]) -> NDArray[np.float64]:
    """(n,) the period of each star's ripple, in bins; zero if it has none."""
    count, bins = residual.shape
    size = fft.next_fast_len(bins, real=True)
    if size // 2 < _FEWEST_WAVES + 2 * _SURROUNDINGS:
        return np.zeros(count)
    scaled = residual / np.sqrt(variance)
    limit = 4 * np.abs(scaled).mean(axis=1, keepdims=True)
    waves = fft.rfft(np.pad(np.clip(scaled, -limit, limit), ((0, -count % FFT_LANES), (0, 0))), size)[:count]
    power = waves.real**2 + waves.imag**2
    top = _FEWEST_WAVES + power[:, _FEWEST_WAVES:].argmax(axis=1)
    # Each side by itself, since a broad feature's power falls steeply with frequency.
    sides = (top[:, None, None] + np.outer([-1, 1], np.arange(3, _SURROUNDINGS))).clip(1, power.shape[1] - 1)
    sides[:, 0] = np.where(
        sides[:, 0] > 1, sides[:, 0], np.maximum(top[:, None] - 3 - np.arange(sides.shape[2]) % 3, 1)
    )
    around = np.median(power[np.arange(count)[:, None, None], sides], axis=2).max(axis=1)
    return np.where(power[np.arange(count), top] > _STANDS_OUT * around, size / top, 0)


def ripple_of(
    period: float, residual: NDArray[np.float32], variance: NDArray[np.float32]
) -> NDArray[np.float32]:
    """(bins,) the wave that fits one star's residual best. Its height and phase may drift."""
    envelopes = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(residual)), 3)
    phase = 2 * np.pi * np.arange(len(residual))[:, None] / period
    terms = np.hstack([envelopes * np.sin(phase), envelopes * np.cos(phase)])
    weight = variance.astype(float) ** -0.5
    limit = 4 * np.abs(residual * weight).mean()
    found = np.linalg.lstsq(terms * weight[:, None], np.clip(residual * weight, -limit, limit), rcond=1e-6)[0]
    return np.asarray(terms @ found, np.float32)
