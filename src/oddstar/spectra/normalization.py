"""Dividing out a spectrum's brightness, or its continuum too. Each star's result depends on it alone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.kernels import kernel, vector_kernel
from oddstar.spectra.spectra import Normalization

# The continuum is a quadratic spline whose knots are 3% apart in wavelength. That is a single parabola over
# Gaia's band, and too stiff to sink into the Balmer lines of an A star.
_KNOT_SPACING = 0.03
# Bins this many standard deviations below or above the fit are lines, and sit out the next pass.
_CLIP_BELOW, _CLIP_ABOVE = 2.0, 3.0
_PASSES = 10
# Ties each spline coefficient to the next, which matters only where a gap leaves them free.
_STIFFNESS = 1e-3
_LEVELS_PER_PIECE = 3
_FLOOR = 0.98
_LOWEST_LEVEL = 0.1  # Of the typical level.

Floats = NDArray[np.float64]


def normalize(
    wavelength: Floats, flux: NDArray[Any], flux_error: NDArray[Any] | None, how: Normalization
) -> tuple[NDArray[np.float32], NDArray[np.float32] | None]:
    """Divide flux and error, each (n, bins), by 1, by each star's median, or by its `continuum`.

    Where the divisor is not positive, the result is NaN.
    """
    if how == "none":
        return flux, flux_error
    if how not in ("median", "continuum"):
        raise InputError(f"Unknown normalization {how!r}: choose none, median or continuum.")
    level = median_flux(flux)[:, None] if how == "median" else continuum(wavelength, flux)
    level = np.where(level > 0, level, np.nan).astype(np.float32)
    return (
        np.divide(flux, level, dtype=np.float32),
        None if flux_error is None else np.divide(flux_error, level, dtype=np.float32),
    )


def median_flux(flux: NDArray[Any]) -> NDArray[Any]:
    """Each star's median over its measured bins, (n,); NaN if it has none."""
    ordered = np.sort(flux, axis=1)  # NaN goes last. Far faster than np.nanmedian, and silent.
    count = np.count_nonzero(~np.isnan(ordered), axis=1)
    stars = np.arange(len(flux))
    return (ordered[stars, (count - 1) // 2] + ordered[stars, count // 2]) / 2


def continuum(wavelength: Floats, flux: NDArray[Any]) -> NDArray[np.float32]:
    """Each star's pseudo-continuum, (n, bins): a least-squares spline that lines are clipped from.

    Beside a huge hump a spline swings low, and dividing by it would invent a second hump. So misfit counts
    relative to the local median flux, and the continuum never lies 2% under three such medians in a row.
    """
    position = np.log(wavelength / wavelength[0])
    pieces = max(1, round(position[-1] / _KNOT_SPACING))
    position *= pieces / position[-1]
    piece = np.minimum(position.astype(np.int64), pieces - 1)
    t = position - piece
    basis = np.stack([(1 - t) ** 2 / 2, 0.5 + t * (1 - t), t**2 / 2])
    fitted = np.empty(flux.shape, np.float32)
    _fit_continua(position, piece, basis, np.require(flux, np.float32, ["C", "W", "E"]), fitted)
    return fitted


@kernel
def _fit_continua(
    position: Floats,
    piece: NDArray[np.int64],
    basis: Floats,
    flux: NDArray[np.float32],
    fitted: NDArray[np.float32],
) -> None:
    places = (np.arange(_LEVELS_PER_PIECE * (piece[-1] + 1)) + 0.5) / _LEVELS_PER_PIECE
    starts = np.searchsorted(position, places - 0.5 / _LEVELS_PER_PIECE)
    bounds = np.searchsorted(piece, np.arange(piece[-1] + 2))
    for star in range(len(flux)):
        used = np.isfinite(flux[star])
        levels = _local_medians(flux[star], starts)
        at, levels = places[np.isfinite(levels)], levels[np.isfinite(levels)]
        if len(levels) == 0 or np.median(levels) <= 0:
            fitted[star] = np.nan
            continue
        weight = np.interp(position, at, np.maximum(levels / np.median(levels), _LOWEST_LEVEL))
        weight = 1 / (weight * weight)
        for _ in range(_PASSES):
            _fit_spline(bounds, basis, flux[star], weight, used, fitted[star])
            _clip_lines(bounds, flux[star], fitted[star], used)
        lowest = np.array([levels[max(k - 1, 0) : k + 2].min() for k in range(len(levels))])
        floor = _FLOOR * np.interp(position, at, lowest)
        for i in range(len(piece)):
            if at[0] < position[i] < at[-1]:
                fitted[star, i] = max(fitted[star, i], floor[i])


@kernel
def _local_medians(flux: NDArray[np.float32], starts: NDArray[np.int64]) -> Floats:
    medians = np.full(len(starts), np.nan)
    for k in range(len(starts)):
        some = flux[starts[k] : starts[k + 1] if k + 1 < len(starts) else len(flux)]
        some = some[np.isfinite(some)]
        if len(some):
            medians[k] = np.median(some)
    return medians


@vector_kernel
def _fit_spline(
    bounds: NDArray[np.int64],
    basis: Floats,
    flux: NDArray[np.float32],
    weight: Floats,
    used: NDArray[np.bool_],
    fitted: NDArray[np.float32],
) -> None:
    """Piece k has the bins from ``bounds[k]`` to ``bounds[k + 1]``."""
    size = len(bounds) + 1
    band = np.zeros((size, 3))  # band[k, d] is element (k, k + d) of the symmetric normal equations.
    solution = np.zeros(size)
    for k in range(size - 1):
        band[k, 0] += _STIFFNESS
        band[k + 1, 0] += _STIFFNESS
        band[k, 1] -= _STIFFNESS
    for k in range(len(bounds) - 1):
        aa = ab = ac = bb = bc = cc = af = bf = cf = 0.0
        for i in range(np.uint64(bounds[k]), np.uint64(bounds[k + 1])):
            a, b, c, share, value = basis[0, i], basis[1, i], basis[2, i], weight[i], np.float64(flux[i])
            share, value = share if used[i] else 0.0, value if used[i] else np.float64(0)
            aa, ab, ac = aa + share * a * a, ab + share * a * b, ac + share * a * c
            bb, bc, cc = bb + share * b * b, bc + share * b * c, cc + share * c * c
            af, bf, cf = af + share * a * value, bf + share * b * value, cf + share * c * value
        for row, sums in enumerate(((af, aa, ab, ac), (bf, bb, bc, 0.0), (cf, cc, 0.0, 0.0))):
            solution[k + row] += sums[0]
            for d in range(3):
                band[k + row, d] += sums[d + 1]
    _solve_banded(band, solution)
    for k in range(len(bounds) - 1):
        first, second, third = solution[k], solution[k + 1], solution[k + 2]
        for i in range(np.uint64(bounds[k]), np.uint64(bounds[k + 1])):
            fitted[i] = basis[0, i] * first + basis[1, i] * second + basis[2, i] * third


@kernel
def _solve_banded(band: Floats, values: Floats) -> None:
    """Gaussian elimination in place: `values` is the right-hand side, and then the solution."""
    size = len(values)
    for k in range(size):
        for d in range(1, min(3, size - k)):
            factor = band[k, d] / band[k, 0]
            values[k + d] -= factor * values[k]
            for e in range(d, 3):
                band[k + d, e - d] -= factor * band[k, e]
    for k in range(size - 1, -1, -1):
        for d in range(1, min(3, size - k)):
            values[k] -= band[k, d] * values[k + d]
        values[k] /= band[k, 0]


@vector_kernel
def _clip_lines(
    bounds: NDArray[np.int64], flux: NDArray[np.float32], fitted: NDArray[np.float32], used: NDArray[np.bool_]
) -> None:
    # The scatter is measured piece by piece, since noise can vary tenfold along a spectrum.
    for k in range(len(bounds) - 1):
        square = count = 0.0
        for i in range(np.uint64(bounds[k]), np.uint64(bounds[k + 1])):
            offset = np.float64(flux[i]) - fitted[i]
            square, count = square + (offset * offset if used[i] else 0.0), count + (1.0 if used[i] else 0.0)
        sigma = np.sqrt(square / count)
        for i in range(np.uint64(bounds[k]), np.uint64(bounds[k + 1])):
            offset = np.float64(flux[i]) - fitted[i]
            used[i] = (offset >= -_CLIP_BELOW * sigma) & (offset <= _CLIP_ABOVE * sigma)
