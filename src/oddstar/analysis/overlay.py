"""A model or an outside spectrum, as the survey would have seen it."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from oddstar.errors import InputError
from oddstar.spectra.normalization import continuum, median_flux
from oddstar.spectra.resampling import resample, rest_wavelength
from oddstar.spectra.spectra import Spectra

Match = Literal["continuum", "median", "none"]

_FWHM = math.sqrt(8 * math.log(2))
_STEPS_PER_SIGMA = 8
_REACH_SIGMAS = 5
_MAX_STEPS = 2_000_000


def overlay(
    model: Spectra,
    grid: NDArray[np.float64],
    resolving_power: float | None,
    model_resolving_power: float | None = None,
    *,
    target: NDArray[np.float64] | None = None,
    match: Match = "continuum",
) -> NDArray[np.float64]:
    """`observe` one spectrum, in its rest frame if its file tells that, then `match_level`."""
    if len(model) != 1:
        raise InputError(f"An overlay is one spectrum, but the model has {len(model):,}.")
    if resolving_power is None:
        raise InputError(
            "The survey's files do not tell its resolving power (wavelength / FWHM). Give `resolving_power=`."
        )
    wavelength = model.wavelength
    if model.origin.observed_frame and model.velocity is not None and np.isfinite(model.velocity[0]):
        wavelength = rest_wavelength(wavelength, model.velocity[0])
    sharpness = model.origin.resolving_power if model_resolving_power is None else model_resolving_power
    return match_level(
        grid, observe(wavelength, model.flux[0], grid, resolving_power, sharpness), target, match
    )


def observe(
    wavelength: NDArray[np.float64],
    flux: NDArray[np.floating],
    grid: NDArray[np.float64],
    resolving_power: float,
    model_resolving_power: float | None = None,
) -> NDArray[np.float64]:
    """Broaden a spectrum by a Gaussian and resample it, conserving flux.

    The Gaussian has ``FWHM / wavelength = sqrt(1 / R^2 - 1 / R_model^2)``. A model is taken to be
    infinitely sharp unless its own resolving power is given; one that is no sharper is only resampled.

    Returns
    -------
    (len(grid),) NaN where the spectrum does not reach
    """
    sharpness = math.inf if model_resolving_power is None else model_resolving_power
    if not (1 <= resolving_power <= 1e7 and sharpness >= 1):
        raise InputError("A resolving power is wavelength over FWHM, from 1 to 10,000,000, such as 11500.")
    sigma = math.sqrt(max(resolving_power**-2 - sharpness**-2, 0)) / _FWHM
    finest = float(np.diff(np.log(grid)).min())
    if sigma > finest / 20:
        wavelength, flux = _broaden(wavelength, flux, grid, sigma, finest)
    observed = resample(wavelength, flux[None], None, grid)[0][0]
    if np.count_nonzero(np.isfinite(observed)) < 3:
        raise InputError(
            f"The model has no flux from {grid[0]:g} to {grid[-1]:g} nm. Check its range and its unit."
        )
    return observed.astype(np.float64)


def match_level(
    grid: NDArray[np.float64], flux: NDArray[np.float64], target: NDArray[np.floating] | None, how: Match
) -> NDArray[np.float64]:
    """Scale a spectrum to the continuum or the median of `target`, or of a flat spectrum at 1."""
    if how not in ("continuum", "median", "none"):
        raise InputError(f"A model is matched by continuum, median or none, not {how!r}.")
    if how == "none":
        return flux
    pair = np.stack([flux, np.ones(len(grid)) if target is None else target])
    pair[:, np.isnan(pair).any(axis=0)] = np.nan
    own, wanted = continuum(grid, pair) if how == "continuum" else median_flux(pair)
    if not np.any(own > 0):
        raise InputError("The model's flux is not positive, so it cannot be scaled.")
    return flux * wanted / np.where(own > 0, own, np.nan)


def _broaden(
    wavelength: NDArray[np.float64],
    flux: NDArray[np.floating],
    grid: NDArray[np.float64],
    sigma: float,
    finest: float,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """On a grid even in log wavelength, where one resolving power is one width."""
    margin = _REACH_SIGMAS * sigma + 2 * finest
    start, stop = math.log(grid[0]) - margin, math.log(grid[-1]) + margin
    step = max(sigma / _STEPS_PER_SIGMA, (stop - start) / _MAX_STEPS)
    even = np.exp(np.arange(start, stop, step))
    values = resample(wavelength, flux[None], None, even)[0][0].astype(np.float64)
    known = np.isfinite(values)
    total, weight = gaussian_filter1d(
        np.stack([np.where(known, values, 0), known]), sigma / step, truncate=_REACH_SIGMAS
    )
    return even, total / np.where(known, weight, np.nan)
