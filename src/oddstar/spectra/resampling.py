"""Moving spectra to the rest frame and to another grid of wavelengths, conserving flux."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.kernels import kernel

SPEED_OF_LIGHT = 299_792.458
"""km/s"""
COVERAGE = 0.95
"""The share of spectra that must cover a wavelength for it to be in the default window."""

# A step this many times those beside it is a gap between arms or chips, not a wide bin.
_GAP = 3.5
# Grids agree within this share of a bin, which allows for wavelengths that were stored as float32.
_TOLERANCE = 0.01
# Steps that vary by this share of their mean are a spectrograph's own, which no even grid would suit.
_UNEVEN = 0.1

Grid = NDArray[np.float64]
Flux = NDArray[np.float32]


def rest_wavelength(wavelength: Grid, velocity: float) -> Grid:
    """``wavelength / (1 + v / c)``, with v in km/s and positive when receding."""
    return wavelength / (1 + velocity / SPEED_OF_LIGHT)


def same_grid(a: Grid, b: Grid) -> bool:
    """Whether two grids have the same bins, to a hundredth of a bin."""
    return len(a) == len(b) and bool(np.abs(a - b).max() <= _TOLERANCE * np.diff(a).min())


def find_bins(wavelength: Grid, part: Grid) -> slice | None:
    """The run of bins of `wavelength` that is the grid `part`, or None if there is no such run."""
    start = int(np.abs(wavelength - part[0]).argmin())
    bins = slice(start, start + len(part))
    return bins if same_grid(part, wavelength[bins]) else None


def bin_edges(wavelength: Grid) -> tuple[Grid, Grid]:
    """Each bin's lower and upper edge: halfway to its neighbors, but never far into a gap in the grid."""
    step = np.diff(wavelength)
    beside = np.minimum(np.append(step[1:], np.inf), np.append(np.inf, step[:-1]))
    half = np.where(step > _GAP * beside, beside, step) / 2
    lower = wavelength - np.append(half[0], half)
    upper = wavelength + np.append(half, half[-1])
    lower[1:] = np.where(half == step / 2, upper[:-1], lower[1:])  # Touching bins share an edge exactly.
    return lower, upper


def resample(
    wavelength: Grid,
    flux: NDArray[Any],
    flux_error: NDArray[Any] | None,
    new_wavelength: Grid,
    velocity: NDArray[np.float64] | None = None,
) -> tuple[Flux, Flux | None]:
    """Put spectra on another grid, conserving flux.

    A new bin holds ``sum(w * flux) / sum(w)`` and the error ``sqrt(sum(w^2 * flux_error^2)) / sum(w)``, where
    w is its overlap with each measured old bin. It is NaN if those cover less than half of it.
    Bins that the two grids share are copied unchanged.

    Parameters
    ----------
    wavelength : (bins,) increasing, nm
    flux, flux_error : (n, bins), NaN where nothing was measured
    new_wavelength : (new_bins,) increasing, nm
    velocity : (n,) km/s. Each star is first moved to its rest frame; one with NaN comes out all NaN.

    Returns
    -------
    flux, flux_error : (n, new_bins) float32
    """
    if velocity is None and (bins := find_bins(wavelength, new_wavelength)):
        return (
            np.array(flux[:, bins], np.float32),
            None if flux_error is None else np.array(flux_error[:, bins], np.float32),
        )
    stretch = np.ones(len(flux)) if velocity is None else 1 + np.asarray(velocity, float) / SPEED_OF_LIGHT
    values = np.require(flux, np.float32, ["C", "W", "E"])
    errors = values if flux_error is None else np.require(flux_error, np.float32, ["C", "W", "E"])
    new_flux, new_error = np.full((2, len(flux), len(new_wavelength)), np.nan, np.float32)
    old, new = (bin_edges(np.asarray(grid, np.float64)) for grid in (wavelength, new_wavelength))
    _rebin(*old, *new, stretch, values, errors, new_flux, new_error)
    return new_flux, None if flux_error is None else new_error


@kernel
def _rebin(
    lower: Grid,
    upper: Grid,
    new_lower: Grid,
    new_upper: Grid,
    stretch: Grid,
    flux: Flux,
    error: Flux,
    new_flux: Flux,
    new_error: Flux,
) -> None:
    for star in range(len(flux)):
        first = 0
        for new in range(len(new_lower)):
            low, high = new_lower[new] * stretch[star], new_upper[new] * stretch[star]
            while first < len(upper) and upper[first] <= low:
                first += 1
            covered = total = variance = 0.0
            old = first
            while old < len(lower) and lower[old] < high:
                if np.isfinite(flux[star, old]):
                    overlap = min(high, upper[old]) - max(low, lower[old])
                    covered += overlap
                    total += overlap * flux[star, old]
                    variance += (overlap * error[star, old]) ** 2
                old += 1
            if 2 * covered >= high - low > 0:
                new_flux[star, new] = total / covered
                new_error[star, new] = np.sqrt(variance) / covered


def common_grid(
    grids: Sequence[Grid], window: tuple[float, float] | None = None, counts: Sequence[int] | None = None
) -> Grid:
    """One grid for spectra that come on several. Their order makes no difference.

    If most of them share a grid, it is kept. Otherwise the result has their median step, and is even in
    wavelength or in its logarithm, as most of them are. If they are even in neither, as a prism's are, it
    is the median one of the grids. Gaps between arms are left out.

    Parameters
    ----------
    grids : each (bins,) increasing, nm, in the frame that the spectra will be compared in
    window : keep ``lo <= wavelength < hi`` (nm), but for parts that few of the spectra cover.
        By default, keep what 95% of them cover.
    counts : how many spectra are on each grid; by default one
    """
    weights = np.ones(len(grids)) if counts is None else np.asarray(counts, float)
    order = sorted(range(len(grids)), key=lambda i: (len(grids[i]), grids[i][0], grids[i].sum(), weights[i]))
    grids, weights = [grids[i] for i in order], weights[order]
    typical = grids[int(_median(np.arange(len(grids)), weights))]
    same = np.array([same_grid(typical, grid) for grid in grids])
    grid = (
        grids[same.argmax()]
        if 2 * weights[same].sum() > weights.sum()
        else _even_grid(typical, grids, weights)
    )
    share = np.ones(len(grid)) if same.all() else _coverage(grid, grids, weights)
    if window is None:
        keep = share >= COVERAGE - 1e-9
        problem = f"{COVERAGE:.0%} of the spectra have no wavelengths in common"
    else:
        slack = _TOLERANCE * np.diff(grid).min()
        inside = (grid >= window[0] - slack) & (grid < window[1] - slack)
        keep = inside & (share > 0) & (share >= share[inside].max(initial=0) / 2)
        problem = f"The spectra have {keep.sum()} bins in the window {window[0]:g} to {window[1]:g} nm"
    if keep.sum() < 2:
        raise InputError(
            f"{problem}. Together they run from {grid[0]:g} to {grid[-1]:g} nm: "
            "choose a `window=` within that, in vacuum nm."
        )
    return grid[keep]


def _even_grid(typical: Grid, grids: Sequence[Grid], weights: Grid) -> Grid:
    """A grid that spans all the others, with their median step, and starts a bin where `typical` does."""
    linear = np.array([_step(grid) for grid in grids])
    logarithmic = np.array([_step(np.log(grid)) for grid in grids])
    # A short grid is about as even one way as the other, and then either will do.
    in_log = 2 * weights[logarithmic[:, 1] < linear[:, 1]].sum() > weights.sum()
    step, variation = (_median(values, weights) for values in (logarithmic if in_log else linear).T)
    if variation > _UNEVEN:
        return typical
    span = np.array([typical[0], min(grid[0] for grid in grids), max(grid[-1] for grid in grids)])
    anchor, *ends = np.log(span) if in_log else span
    first, last = (np.array(ends) - anchor) / step
    even = anchor + step * np.arange(np.ceil(first - _TOLERANCE), np.floor(last + _TOLERANCE) + 1)
    return np.exp(even) if in_log else even


def _median(values: NDArray[Any], weights: Grid) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _step(axis: Grid) -> tuple[float, float]:
    """The typical step of an axis, and how much its steps vary, relative to that. Gaps do not count."""
    lower, upper = bin_edges(axis)
    # Sums over long runs of bins hide the rounding of wavelengths that were stored with few digits.
    steps = np.array([run.mean() for run in np.array_split(upper - lower, min(8, len(axis)))])
    return float(steps.mean()), float(steps.std() / steps.mean())


def _coverage(wavelength: Grid, grids: Sequence[Grid], weights: Grid) -> Grid:
    """The share of the spectra that have a bin at each wavelength."""
    total = np.zeros(len(wavelength))
    for grid, weight in zip(grids, weights, strict=True):
        lower, upper = bin_edges(grid)
        below = np.searchsorted(lower, wavelength, side="right") - 1
        total += weight * ((below >= 0) & (wavelength <= upper[below]))
    return total / weights.sum()
