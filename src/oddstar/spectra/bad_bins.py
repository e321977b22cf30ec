"""Values that stand for "not measured" without being NaN. They become NaN before anything uses them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from oddstar.kernels import largest_size, read_only, vector_kernel
from oddstar.spectra.normalization import median_flux
from oddstar.spectra.spectra import Spectra

_NINES = np.array([whole + part for whole in (99, 999, 9999, 99_999, 999_999) for part in (0, 0.9, 0.99)])
_VELOCITY_NINES = _NINES[_NINES != 99.9].astype(np.float32)
_FILL_RATIO = 10
"""Nines that are this many times a star's typical value are no measurement."""
_IMPOSSIBLE_RATIO = 1e6
_PADDING_RUN = 5
"""Fewer zeros in a row than this could be measurements."""
_LEVEL_BINS = 101


def without_bad_bins(spectra: Spectra) -> tuple[Spectra, NDArray[np.int64]]:
    """Spectra in which flux and error are NaN wherever either is unusable, and (n,) how many bins that took.

    Unusable are fill values, runs of zero flux, and errors that are not positive and finite. A star that has
    no usable error at all is a star without errors, and keeps its flux.
    """
    flux, error = spectra.flux, spectra.flux_error
    bad = is_fill(flux) | zero_padding(flux)
    if error is not None:
        usable = (error > 0) & (error < np.inf) & ~is_fill(error)
        has_errors = usable.any(axis=1, keepdims=True)
        bad |= ~usable & has_errors
        error = np.where(usable, error, np.float32(np.nan)) if has_errors.any() else None
    bad &= np.isfinite(flux)
    flux = np.where(bad, np.float32(np.nan), flux) if bad.any() else flux
    return replace(spectra, flux=flux, flux_error=error), np.count_nonzero(bad, axis=1)


def zero_padding(flux: NDArray[Any]) -> NDArray[np.bool_]:
    """Which bins are in a run of exact zeros, as files without a mask mark their gaps. Bins come last."""
    zero = flux == 0
    if np.count_nonzero(zero) < _PADDING_RUN or flux.shape[-1] < _PADDING_RUN:
        return np.zeros(flux.shape, bool)
    starts = sliding_window_view(zero, _PADDING_RUN, axis=-1).all(axis=-1)
    padded = np.pad(starts, [(0, 0)] * (flux.ndim - 1) + [(_PADDING_RUN - 1,) * 2])
    return np.asarray(sliding_window_view(padded, _PADDING_RUN, axis=-1).any(axis=-1))


def is_fill_velocity(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Which velocities or redshifts stand for none: 99 and longer rows of nines, of either sign."""
    return np.asarray((np.abs(values).astype(np.float32)[..., None] == _VELOCITY_NINES).any(axis=-1))


def spread_bins(values: NDArray[Any]) -> NDArray[Any]:
    """About a hundred of each star's bins, which tell its level."""
    return values[:, :: max(1, values.shape[1] // _LEVEL_BINS)]


def is_fill(values: NDArray[Any]) -> NDArray[np.bool_]:
    """(n, bins): negative nines, positive ones far above the star's level, and any far above all others."""
    rows, fills = _may_hold_fills(read_only(values, np.float32)), np.zeros(values.shape, bool)
    if rows.any():
        size = np.abs(values[rows])
        nines = np.isin(size, _NINES.astype(size.dtype))
        level = median_flux(spread_bins(np.where(nines | (size == 0), np.nan, size)))[:, None]
        far = ~(size / _FILL_RATIO <= level)
        fills[rows] = nines & (far | (values[rows] < 0))
        # A spectrum from the ultraviolet to the far infrared spans many powers of ten, but without a jump.
        huge = size / _IMPOSSIBLE_RATIO > level
        for row, star in zip(
            np.flatnonzero(huge.any(axis=1)), np.flatnonzero(rows)[huge.any(axis=1)], strict=True
        ):
            rising = np.sort(np.append(size[row, huge[row]], np.nanmax(size[row, ~huge[row]])))
            beyond = rising[1:][rising[1:] / _IMPOSSIBLE_RATIO > rising[:-1]]
            fills[star] |= size[row] >= beyond.min(initial=np.inf)
    return fills


@vector_kernel
def _may_hold_fills(values: NDArray[np.float32]) -> NDArray[np.bool_]:
    """(n,) a quick first look: for nines, and for a value that is far above half of the `spread_bins`."""
    suspect, step = np.zeros(len(values), np.bool_), max(1, values.shape[1] // _LEVEL_BINS)
    for star in range(len(values)):
        row = values[star]
        top, found, dwarfed = largest_size(row), np.int32(0), 0
        for nines in _NINES:
            for i in range(len(row) if np.float32(nines) <= top else 0):
                found |= np.int32(abs(row[i]) == np.float32(nines))
        for value in row[::step]:
            dwarfed += int(abs(value) <= top / _IMPOSSIBLE_RATIO) - int(abs(value) > top / _IMPOSSIBLE_RATIO)
        suspect[star] = found > 0 or dwarfed >= 0
    return suspect
