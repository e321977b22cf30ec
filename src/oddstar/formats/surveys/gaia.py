"""Telling Gaia's RVS spectra from its other products, and their grid when a file has no wavelengths."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.assembly import Found, assuming, one_id
from oddstar.formats.from_table import spectra_in
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows
from oddstar.formats.sources import Source
from oddstar.formats.units import unit_name
from oddstar.formats.wavelengths import Axis, even_grid
from oddstar.spectra.lines import CA_TRIPLET
from oddstar.spectra.normalization import median_flux
from oddstar.spectra.resampling import find_bins, same_grid
from oddstar.spectra.spectra import Origin
from oddstar.tables.credits import GAIA_CREDIT

RVS_BAND = (846.0, 870.0)
"""The first and last wavelength of Gaia's RVS spectra, in vacuum nm."""
DR3_BINS = 2401

_COUNTS = ("combined_transits", "combined_ccds", "deblended_ccds")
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
_BY_GRID = "Spectra on the grid of Gaia's RVS were taken to be Gaia's: in vacuum, normalized and at rest."
_XP_SAMPLED = "Gaia XP sampled spectra (BP/RP, 343 bins from 336 to 1020 nm)"


def rvs_origin(*, simulated: bool) -> Origin:
    real = Origin("Gaia RVS", gaia_rvs=True, rest_frame=True, resolving_power=11_500, credit=GAIA_CREDIT)
    return replace(real, survey="Simulated Gaia RVS", simulated=True, credit="") if simulated else real


def matches(rows: Rows) -> bool:
    """Any table may be Gaia's, since people save its spectra with nothing but their grid to show it."""
    return True


def read(rows: Rows, source: Source, options: ReadOptions) -> Iterator[Found]:
    for column, product in _PRODUCTS.items():
        if column in rows.names:
            raise _refusal(product)
    from_archive = "solution_id" in rows.names or "SOLUTION_ID" in rows.cards or "SOLUTION" in rows.cards
    for found in spectra_in(rows, source, options):
        found = _from_archive(found, rows) if from_archive else found
        grid, assumed = _rvs_grid(found, options, from_archive)
        if grid is not None:
            origin = assuming(rvs_origin(simulated=found.origin.simulated), *assumed)
            unused = [line for line in found.origin.assumptions if "`columns=`" in line or "unnamed" in line]
            taken = (
                found.taken._replace(wavelength="the grid of Gaia's RVS")
                if found.axis is None
                else found.taken
            )
            axis = Axis(grid, "nm", air=False, fixed=True)
            found = replace(found, axis=axis, origin=assuming(origin, *unused), taken=taken)
        yield found


def _refusal(product: str) -> InputError:
    return InputError(f"it holds {product}, not RVS spectra. Move it away, or add `skip_bad=True`.")


def _from_archive(found: Found, rows: Rows) -> Found:
    """With what the archive puts in the header of a file for one star."""
    ids = one_id(rows.cards["SOURCEID"]) if "SOURCEID" in rows.cards else found.source_id
    texts = ids.tolist() if ids is not None and ids.dtype.kind == "U" else []
    if stray := next((text for text in texts if not text[-1:].isdigit()), None):  # such as a row of totals
        raise InputError(f"it is a Gaia table, but one row's id is {stray[:40]!r}. Remove that row.")
    counts = {name: str(rows.cards.get(name.upper())) for name in _COUNTS}
    columns: dict[str, Any] = {name: int(n) for name, n in counts.items() if re.fullmatch("[0-9]{1,9}", n)}
    with suppress(ValueError):
        place = rows.cards.get("SPATIALLOCATION", rows.cards.get("POS", ""))
        cells = re.findall(r"[^\s,()\[\]]+", place) if isinstance(place, str) else np.ravel(place)
        columns["ra"], columns["dec"] = map(float, cells)
    columns |= {name: values for name, values in found.columns.items() if name != "solution_id"}
    taken = found.taken._replace(id="SOURCEID") if "SOURCEID" in rows.cards else found.taken
    return replace(found, source_id=ids, columns=columns, taken=taken)


def _rvs_grid(found: Found, options: ReadOptions, from_archive: bool) -> tuple[Any, tuple[str, ...]]:
    """The wavelengths if these are RVS spectra, else None; and what was assumed to get them."""
    counted, axis = "combined_transits" in found.columns, found.axis
    if axis is None:
        has_ids = (found.source_id is not None and found.taken.id != "the file's name") or from_archive
        implied = has_ids and not (options.wavelengths and not counted)
        return _implied_grid(found.flux, options, from_archive, counted) if implied else (None, ())
    if axis.values.dtype.kind != "f" or len(axis.values) < 2 or axis.air or found.arms:
        return None, ()
    in_angstroms = unit_name(axis.unit or "") == "angstrom" or axis.values[0] > 8000
    if in_angstroms and axis.air is None and options.air is not False and not (from_archive or counted):
        return None, ()  # They are in air, by custom.
    values = axis.values.astype(np.float64) / (10 if in_angstroms else 1)
    rising = values if values[0] < values[-1] else values[::-1]
    if from_archive and same_grid(_XP_GRID, rising):
        raise _refusal(_XP_SAMPLED)
    if from_archive and len(rising) < DR3_BINS and same_grid(_DR3_GRID[: len(rising)], rising):
        raise InputError(
            f"it is cut short: the spectrum ends at {rising[-1]:g} nm, not 870. Download it again."
        )
    if not RVS_BAND[0] - 1 < rising[0] < rising[-1] < RVS_BAND[1] + 1:
        return None, ()
    on_grid = _is_rvs_grid(rising) and not (options.air and found.source_id is None)
    if from_archive or counted or (on_grid and found.origin.simulated):
        return values, ()
    return values if on_grid else None, (_BY_GRID,)


def _is_rvs_grid(wavelength: NDArray[np.float64]) -> bool:
    """Whether these are even bins over the RVS band, or DR3's bins with no more than their ends trimmed."""
    if len(wavelength) >= 2000 and find_bins(_DR3_GRID, wavelength):
        return True
    return same_grid(even_grid(*RVS_BAND, len(wavelength)), wavelength)


def _implied_grid(
    flux: NDArray[Any], options: ReadOptions, from_archive: bool, counted: bool
) -> tuple[Any, tuple[str, ...]]:
    bins = flux.shape[1]
    if bins == len(_XP_GRID) and from_archive and not counted:
        raise _refusal(_XP_SAMPLED)
    if bins == DR3_BINS and counted:
        return _DR3_GRID, ()
    first, last = options.grid or RVS_BAND
    grid = even_grid(first, last, bins)
    assumed = f"No wavelengths are given: the {bins} bins were spread evenly from {first:g} to {last:g} nm"
    if options.grid:
        return grid if counted or _is_rvs_grid(grid) else None, (f"{assumed}, as `grid=` says.",)
    known = bins in (DR3_BINS, _DR4_BINS) or _shows_triplet(grid, flux)
    return grid if known else None, (f"{assumed}, the band of Gaia's RVS; `grid=` sets another range.",)


def _shows_triplet(wavelength: NDArray[np.float64], flux: NDArray[Any]) -> bool:
    """Whether the median spectrum is deepest, near each Ca II line, within a bin or so of that line."""
    spectrum = median_flux(flux.T)
    slack = max(0.02, wavelength[1] - wavelength[0])
    for line in CA_TRIPLET:
        near = (np.abs(wavelength - line) < 1.5) & np.isfinite(spectrum)
        if near.sum() < 20 or abs(wavelength[near][spectrum[near].argmin()] - line) > slack:
            return False
    return True
