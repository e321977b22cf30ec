"""Getting spectra ready for the method: one frame, one grid, one flux scale, and which stars can be used."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from isal.isal_zlib import crc32
from numpy.typing import NDArray

from oddstar.spectra.normalization import median_flux, normalize
from oddstar.spectra.resampling import find_bins, resample
from oddstar.spectra.spectra import Normalization, Origin, Spectra

RVS_WINDOW = (847.5, 868.5)
"""The paper's window, in vacuum nm."""
RVS_MIN_SNR = 50.0
MAX_GAP_SHARE = 0.2
"""A star that misses more of the window than this is dropped."""
NORMAL_LEVELS = (0.2, 5.0)
"""The median of a normalized spectrum lies within these."""

NO_FLUX = "flux is zero or negative"
TOO_MANY_GAPS = f"over {MAX_GAP_SHARE:.0%} of the window is missing"
NOT_NORMALIZED = "flux is not normalized"

_LEVEL_BINS = 101


@dataclass(frozen=True, eq=False)
class Preparation:
    """What is done to every spectrum. None leaves a choice to its format."""

    wavelength: NDArray[np.float64]
    """(bins,) the grid to end on, vacuum nm."""
    normalize: Normalization | None = None
    rest_frame: bool | None = None


@dataclass(frozen=True, eq=False)
class Prepared:
    """Spectra on a preparation's grid, and what was found on the way. Each array of facts is (n,)."""

    flux: NDArray[np.float32]
    """(n, bins), NaN where nothing was measured."""
    flux_error: NDArray[np.float32] | None
    gap_share: NDArray[np.float32]
    snr: NDArray[np.float32]
    """Median of flux over error in the window; NaN without errors."""
    velocity: NDArray[np.float64]
    """The shift that was applied, km/s; NaN for none."""
    problem: NDArray[np.object_]
    """Why the star cannot be used, or None."""
    normalization: Normalization
    on_grid: bool
    """Whether the spectra came with the preparation's wavelengths among theirs."""


def prepare(
    spectra: Spectra, preparation: Preparation, velocity: NDArray[np.float64] | None = None
) -> Prepared:
    """Shift, resample and normalize spectra. Each star's result depends on that star alone.

    Parameters
    ----------
    velocity : (n,) km/s from a catalog. Where it is not NaN, it overrides the header's.
    """
    how = preparation.normalize or spectra.origin.normalization
    shift = velocities_to_apply(spectra, preparation.rest_frame, velocity)
    moved = None if np.isnan(shift).all() else np.nan_to_num(shift)
    flux, flux_error = spectra.flux, spectra.flux_error
    # The continuum needs what lies around the window, which may hold only one line. The median is the
    # window's, so that spectra that reach differently far come out at one level.
    if how == "continuum":
        flux, flux_error = normalize(spectra.wavelength, flux, flux_error, how)
    flux, flux_error = resample(spectra.wavelength, flux, flux_error, preparation.wavelength, moved)
    if how == "median":
        flux, flux_error = normalize(preparation.wavelength, flux, flux_error, how)
    gap_share = _mask_gaps(flux, flux_error)
    snr = _signal_to_noise(flux, flux_error)
    problem = _problems(spectra, gap_share, must_be_normal=how == "none" and preparation.normalize is None)
    on_grid = find_bins(spectra.wavelength, preparation.wavelength) is not None
    return Prepared(flux, flux_error, gap_share, snr, shift, problem, how, on_grid)


def wants_shift(origin: Origin, rest_frame: bool | None) -> bool:
    """Whether spectra of this origin are moved to the rest frame, given what the user asked."""
    return not origin.rest_frame and (origin.observed_frame if rest_frame is None else rest_frame)


def velocities_to_apply(
    spectra: Spectra, rest_frame: bool | None, velocity: NDArray[np.float64] | None
) -> NDArray[np.float64]:
    """(n,) km/s by which each star is shifted: `velocity`, else the header's; NaN if it is not shifted."""
    shift = np.full(len(spectra), np.nan)
    if wants_shift(spectra.origin, rest_frame):
        for given in (spectra.velocity, velocity):
            if given is not None:
                shift = np.where(np.isfinite(given), given, shift)
    return shift


def flux_levels(spectra: Spectra) -> NDArray[Any]:
    """(n,) each star's median flux as it was read, from about a hundred of its bins."""
    return median_flux(spectra.flux[:, :: max(1, len(spectra.wavelength) // _LEVEL_BINS)])


def is_unnormalized(levels: NDArray[Any]) -> NDArray[np.bool_]:
    """Which of the `flux_levels` are positive and far from 1."""
    return (levels > 0) & ((levels < NORMAL_LEVELS[0]) | (levels > NORMAL_LEVELS[1]))


def fill_gaps(flux: NDArray[np.float32]) -> NDArray[np.float32]:
    """(n, bins) flux with straight lines across its NaN gaps, and level at the ends.

    The input is never changed, and is itself returned if it has no gap. A star with no bin at all becomes 1.
    """
    gaps = np.isnan(flux)
    if not gaps.any():
        return flux
    filled = flux.copy()
    for star in np.flatnonzero(gaps.any(axis=1)):
        holes, measured = np.flatnonzero(gaps[star]), np.flatnonzero(~gaps[star])
        filled[star, holes] = np.interp(holes, measured, flux[star, measured]) if len(measured) else 1
    return filled


def checksums(flux: NDArray[np.float32], flux_error: NDArray[np.float32] | None) -> NDArray[np.uint32]:
    """(n,) a CRC of each star's flux and errors, which tells whether a rebuild has the same spectra."""
    sums = [crc32(row) for row in np.ascontiguousarray(flux)]
    if flux_error is not None:
        sums = [crc32(row, start) for row, start in zip(np.ascontiguousarray(flux_error), sums, strict=True)]
    return np.array(sums, np.uint32)


def _mask_gaps(flux: NDArray[np.float32], flux_error: NDArray[np.float32] | None) -> NDArray[np.float32]:
    """Make NaN, in place, the one mark of what was not measured. Returns each star's share of such bins."""
    gaps = ~np.isfinite(flux)
    np.copyto(flux, np.nan, where=gaps)
    if flux_error is not None:
        np.copyto(flux_error, np.nan, where=gaps | ~((flux_error > 0) & (flux_error < np.inf)))
    return (np.count_nonzero(gaps, axis=1) / flux.shape[1]).astype(np.float32)


def _signal_to_noise(
    flux: NDArray[np.float32], flux_error: NDArray[np.float32] | None
) -> NDArray[np.float32]:
    if flux_error is None:
        return np.full(len(flux), np.nan, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        return median_flux(flux / flux_error)


def _problems(
    spectra: Spectra, gap_share: NDArray[np.float32], *, must_be_normal: bool
) -> NDArray[np.object_]:
    levels = flux_levels(spectra)
    too_many_gaps = gap_share > np.float32(MAX_GAP_SHARE)
    problem = np.full(len(spectra), None, object)
    problem[must_be_normal & is_unnormalized(levels)] = NOT_NORMALIZED
    problem[too_many_gaps] = TOO_MANY_GAPS
    problem[(levels <= 0) & (must_be_normal | too_many_gaps)] = NO_FLUX
    return problem
