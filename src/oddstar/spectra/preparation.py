"""Getting spectra ready for the method: one frame, one grid, one flux scale, and which stars can be used."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from isal.isal_zlib import crc32
from numpy.typing import NDArray

from oddstar.spectra.bad_bins import is_fill_velocity, spread_bins, without_bad_bins
from oddstar.spectra.normalization import median_flux, normalize
from oddstar.spectra.resampling import SPEED_OF_LIGHT, find_bins, resample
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

_MAD_TO_SIGMA = 1.4826
_LEAST_NOISE = 1e-6


@dataclass(frozen=True, eq=False)
class Preparation:
    """What is done to every spectrum. None leaves a choice to its format."""

    wavelength: NDArray[np.float64]
    """(bins,) the grid to end on, vacuum nm."""
    normalize: Normalization | None = None
    rest_frame: bool | None = None
    mask: Sequence[tuple[float, float]] = ()
    """Ranges of the grid, in nm, to leave out of every spectrum."""


@dataclass(frozen=True, eq=False)
class Prepared:
    """Spectra on a preparation's grid, and what was found on the way. Each array of facts is (n,)."""

    flux: NDArray[np.float32]
    """(n, bins), NaN where nothing was measured."""
    flux_error: NDArray[np.float32] | None
    """None if no star has errors. A star without them has a row of NaN."""
    has_errors: NDArray[np.bool_]
    gap_share: NDArray[np.float32]
    bad_bins: NDArray[np.int64]
    """How many bins `without_bad_bins` took, within the window or not."""
    snr: NDArray[np.float32]
    """Median of flux over error in the window, or without errors `estimate_snr`."""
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
    cleaned, bad_bins = without_bad_bins(spectra)
    flux, flux_error, grid = cleaned.flux, cleaned.flux_error, preparation.wavelength
    on_grid = find_bins(spectra.wavelength, grid) is not None
    counted = ~(masked := masked_bins(grid, preparation.mask))
    if preparation.mask:  # First of all, so that nothing in it reaches the continuum or the bins beside it.
        rest = spectra.wavelength / (1 + np.nan_to_num(shift)[:, None] / SPEED_OF_LIGHT)
        flux = np.where(masked_bins(rest, preparation.mask), np.float32(np.nan), flux)
        if moved is not None or not on_grid:
            step = np.median(np.diff(spectra.wavelength))
            counted = ~masked_bins(grid, [(low - step, high + step) for low, high in preparation.mask])
    # The continuum needs what lies around the window, which may hold only one line. The median is the
    # window's, so that spectra that reach differently far come out at one level.
    if how == "continuum":
        flux, flux_error = normalize(spectra.wavelength, flux, flux_error, how)
    flux, flux_error = resample(spectra.wavelength, flux, flux_error, grid, moved)
    flux[:, masked] = np.nan
    if how == "median":
        flux, flux_error = normalize(grid, flux, flux_error, how)
    gaps = ~np.isfinite(flux)
    np.copyto(flux, np.nan, where=gaps)
    gap_share = (np.count_nonzero(gaps & counted, axis=1) / max(counted.sum(), 1)).astype(np.float32)
    snr = np.full(len(flux), np.nan, np.float32)
    if flux_error is not None:
        np.copyto(flux_error, np.nan, where=gaps)
        with np.errstate(all="ignore"):
            snr = median_flux(flux / flux_error)
    has_errors = ~np.isnan(snr)
    snr[~has_errors] = estimate_snr(flux[~has_errors])
    problem = _problems(spectra, cleaned, gap_share, how == "none" and preparation.normalize is None)
    return Prepared(flux, flux_error, has_errors, gap_share, bad_bins, snr, shift, problem, how, on_grid)


def masked_bins(wavelength: NDArray[np.float64], mask: Sequence[tuple[float, float]]) -> NDArray[np.bool_]:
    """Which wavelengths lie in any of some ranges, ends included."""
    masked = np.zeros(wavelength.shape, bool)
    for low, high in mask:
        masked |= (wavelength >= low * (1 - 1e-9)) & (wavelength <= high * (1 + 1e-9))
    return masked


def estimate_snr(flux: NDArray[np.float32]) -> NDArray[np.float32]:
    """(n,) the S/N of a bin, from the flux alone: ``median(flux) / (1.4826 median|d| / sqrt(70))``.

    d is the fourth difference of every other bin. DER_SNR (Stoehr et al. 2008) takes the second, which lines
    inflate more. Noise that is correlated over more than two bins is underestimated.
    """
    d = flux
    for _ in range(4):
        d = d[:, 2:] - d[:, :-2]
    if not d.size:
        return np.full(len(flux), np.nan, np.float32)
    level = median_flux(flux)
    with np.errstate(invalid="ignore"):
        return level / np.maximum(
            _MAD_TO_SIGMA * median_flux(np.abs(d)) / 70**0.5, _LEAST_NOISE * np.abs(level)
        )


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
                shift = np.where(np.isfinite(given) & ~is_fill_velocity(given), given, shift)
    return shift


def flux_levels(spectra: Spectra) -> NDArray[Any]:
    """(n,) each star's median flux as it was read, from about a hundred of its bins."""
    return median_flux(spread_bins(spectra.flux))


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


def _problems(
    spectra: Spectra, cleaned: Spectra, gap_share: NDArray[np.float32], must_be_normal: bool
) -> NDArray[np.object_]:
    levels = flux_levels(cleaned)
    if (empty := np.isnan(levels)).any():
        levels[empty] = flux_levels(spectra)[empty]
    too_many_gaps = gap_share > np.float32(MAX_GAP_SHARE)
    problem = np.full(len(spectra), None, object)
    problem[must_be_normal & is_unnormalized(levels)] = NOT_NORMALIZED
    problem[too_many_gaps] = TOO_MANY_GAPS
    problem[(levels <= 0) & (must_be_normal | too_many_gaps)] = NO_FLUX
    return problem
