"""Telling Gaia's RVS spectra from its other products, and their grid when a file has no wavelengths."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.options import ReadOptions
from oddstar.formats.wavelengths import even_grid
from oddstar.spectra.lines import CA_TRIPLET
from oddstar.spectra.normalization import median_flux
from oddstar.spectra.resampling import find_bins, same_grid
from oddstar.spectra.spectra import Origin
from oddstar.tables.credits import GAIA_CREDIT

RVS_BAND = (846.0, 870.0)
"""The first and last wavelength of Gaia's RVS spectra, in vacuum nm."""
DR3_BINS = 2401
RVS_COLUMNS = ("ra", "dec", "combined_transits", "combined_ccds", "deblended_ccds")
"""What the archive gives with each spectrum."""

_DR3_GRID = even_grid(*RVS_BAND, DR3_BINS)
_DR4_BINS = 961
_XP_GRID = even_grid(336, 1020, 343)
_PRODUCTS = {
    "bp_coefficients": "Gaia XP continuous spectra (BP/RP coefficients)",
    "g_transit_flux": "Gaia epoch photometry",
    "rejected_by_photometry": "Gaia epoch photometry",
    "transit_id": "Gaia epoch data, with a row for each transit",
    "log_pos": "Gaia MCMC samples of stellar parameters",
}
_XP_SAMPLED = "Gaia XP sampled spectra (BP/RP, 343 bins from 336 to 1020 nm)"


def rvs_origin(*, simulated: bool) -> Origin:
    real = Origin("Gaia RVS", gaia_rvs=True, rest_frame=True, resolving_power=11_500, credit=GAIA_CREDIT)
    return replace(real, survey="Simulated Gaia RVS", simulated=True, credit="") if simulated else real


def _refusal(product: str) -> InputError:
    return InputError(f"it holds {product}, not RVS spectra. Move it away, or pass it over with --skip-bad.")


def refuse_other_products(names: Collection[str]) -> None:
    """Raise `InputError` if these are the columns of another of Gaia's products."""
    for column, product in _PRODUCTS.items():
        if column in names:
            raise _refusal(product)


def check_archive_grid(wavelength: NDArray[np.float64]) -> None:
    """Raise `InputError` if a spectrum from Gaia's archive is an XP spectrum, or has lost its end."""
    if same_grid(_XP_GRID, wavelength):
        raise _refusal(_XP_SAMPLED)
    if len(wavelength) < DR3_BINS and same_grid(_DR3_GRID[: len(wavelength)], wavelength):
        raise InputError(
            f"it is cut short: the spectrum ends at {wavelength[-1]:g} nm, not {RVS_BAND[1]:g}. "
            "Download it again."
        )


def check_archive_ids(ids: NDArray[Any]) -> None:
    """Raise `InputError` if a table from Gaia's archive has gained a row that is no star, such as a total."""
    if ids.dtype.kind == "U" and (
        stray := next((text for text in ids.tolist() if not text[-1:].isdigit()), None)
    ):
        raise InputError(f"it is a Gaia table, but one row's id is {stray[:40]!r}. Remove that row.")


def is_rvs_grid(wavelength: NDArray[np.float64]) -> bool:
    """Whether these are even bins over the RVS band, or DR3's bins with no more than their ends trimmed."""
    if len(wavelength) >= 2000 and find_bins(_DR3_GRID, wavelength):
        return True
    return same_grid(even_grid(*RVS_BAND, len(wavelength)), wavelength)


def implied_grid(
    flux: NDArray[Any], names: Collection[str], options: ReadOptions
) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    """The wavelengths of a table that has none, and what was assumed to get them.

    Parameters
    ----------
    flux : (n, bins)
    names : the table's columns
    """
    bins = flux.shape[1]
    from_rvs = "combined_transits" in names
    if bins == len(_XP_GRID) and "solution_id" in names and not from_rvs:
        raise _refusal(_XP_SAMPLED)
    band = even_grid(*RVS_BAND, bins)
    if bins == DR3_BINS and from_rvs:
        return band, ()
    first, last = options.grid or RVS_BAND
    assumed = f"No wavelengths are given: the {bins} bins were spread evenly from {first:g} to {last:g} nm"
    if options.grid:
        return even_grid(first, last, bins), (f"{assumed}, as --grid says.",)
    if bins in (DR3_BINS, _DR4_BINS) or _shows_triplet(band, flux):
        return band, (f"{assumed}, the band of Gaia's RVS; --grid sets another range.",)
    raise InputError(
        f"it gives no wavelengths, and its {bins} bins are not a known Gaia RVS grid. "
        "Add a wavelength column, or give the first and last wavelength with --grid FIRST LAST."
    )


def _shows_triplet(wavelength: NDArray[np.float64], flux: NDArray[Any]) -> bool:
    """Whether the median spectrum is deepest, near each Ca II line, within a bin or so of that line."""
    spectrum = median_flux(flux.T)
    slack = max(0.02, wavelength[1] - wavelength[0])
    for line in CA_TRIPLET:
        near = (np.abs(wavelength - line) < 1.5) & np.isfinite(spectrum)
        if near.sum() < 20 or abs(wavelength[near][spectrum[near].argmin()] - line) > slack:
            return False
    return True
