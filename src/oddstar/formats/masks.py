"""Bins that hold a number and yet were not measured."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

NEARLY_ALL = 0.9
"""A mask that hides a larger share of the bins is named as the cause."""

# Fewer zeros in a row than this could be measurements.
_PADDING_RUN = 5
_FILLS = np.array(
    [9.99, 9.999, 99, 99.9, 99.99, 99.999, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999, 32768],
    np.float32,
)


def from_inverse_variance(inverse_variance: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Standard deviations, and which bins have no weight."""
    bad = ~(inverse_variance > 0)
    return 1 / np.sqrt(np.where(bad, np.nan, inverse_variance).astype(np.float64)), bad


def zero_padding(flux: NDArray[Any]) -> NDArray[np.bool_]:
    """Which of (n, bins) are in a run of exact zeros, as files without a mask mark their gaps."""
    zero, run = flux == 0, np.ones(_PADDING_RUN, np.int64)
    padding = np.zeros(flux.shape, bool)
    for star in np.flatnonzero(zero.sum(axis=1) >= _PADDING_RUN):
        padding[star] = np.convolve(np.convolve(zero[star], run, "valid") == _PADDING_RUN, run) > 0
    return padding


def blank_fill_values(flux: NDArray[np.float32]) -> list[float]:
    """Make NaN, in (n, bins), the likes of -9999 and 1e30 that lie beyond all else. Returns those found."""
    found: set[float] = set()
    extremes = np.abs([np.fmin.reduce(flux, axis=1), np.fmax.reduce(flux, axis=1)])
    for star in np.flatnonzero(
        ((extremes[..., None] == _FILLS).any(axis=2) | (extremes >= 1e30)).any(axis=0)
    ):
        values = flux[star]
        suspect = np.isin(np.abs(values), _FILLS) | (np.abs(values) >= 1e30)
        others = values[~suspect & ~np.isnan(values)]
        if len(others) and np.abs(others).max() < 1e20:
            fill = suspect & ((values < min(others.min(), 0)) | (values > 5 * np.abs(others).max()))
            found.update(values[fill].tolist())
            values[fill] = np.nan
    return sorted(found)
