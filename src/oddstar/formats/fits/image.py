"""One-dimensional FITS images, whose wavelengths are a formula in the header."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from astropy.io import fits

from oddstar.errors import InputError
from oddstar.formats.assembly import assemble, assuming, id_from_name, zero_padding
from oddstar.formats.column_names import find_roles, medium_in, stated_air
from oddstar.formats.from_table import PLAIN_SPECTRUM, errors_and_mask
from oddstar.formats.limits import check_bins
from oddstar.formats.options import ReadOptions
from oddstar.formats.sources import Source
from oddstar.formats.surveys import indo_us
from oddstar.formats.wavelengths import Axis, even_grid, in_vacuum
from oddstar.spectra.spectra import Origin, Spectra

_STELIB = Origin(
    "STELIB",
    normalization="median",
    rest_frame=True,
    resolving_power=2000,
    credit="Spectra from the STELIB library (Le Borgne et al. 2003).",
)
# VHELIO is not among them: IRAF uses it for the correction for the Earth's motion.
_VELOCITY_CARDS = ("RV", "RADVEL", "VRAD")


def number(header: Any, *keys: str) -> float:
    """The value of the first of these cards that holds a number; NaN if none does, or it is -9999."""
    values = (header.get(key) for key in keys)
    value = next(
        (v for v in values if isinstance(v, int | float | np.number) and not isinstance(v, bool)), np.nan
    )
    return np.nan if value == -9999 else float(value)


def spectrum(hdus: fits.HDUList, source: Source, options: ReadOptions) -> Spectra:
    """The first image, with the errors and mask of any extensions that are named as such."""
    found = [hdu for hdu in hdus if hdu.is_image and hdu.size]
    if not found:
        raise InputError("it is a FITS file with no image or binary table. Is it cut short?")
    header, shape = found[0].header, found[0].shape
    if np.prod(shape) != shape[-1]:
        raise InputError(
            f"it holds an image of {' x '.join(map(str, shape[::-1]))} pixels, which is neither one "
            "spectrum nor the layout of a known survey. Save each spectrum as a 1-D image or a table."
        )
    check_bins(shape[-1])
    flux = found[0].data.ravel()
    beside = {hdu.name.lower(): hdu.data.ravel() for hdu in found[1:] if hdu.shape == shape}
    roles = replace(find_roles(tuple(beside)), flux="")
    if roles.wavelength:
        axis = Axis(beside[roles.wavelength], hdus[roles.wavelength].header.get("BUNIT"))
    elif options.grid and "CRVAL1" not in header:
        axis = Axis(even_grid(*options.grid, len(flux)), "nm", air=False)
    else:
        axis = header_axis(header, len(flux))
    if indo_us.is_indo_us(header):
        return indo_us.spectrum(header, axis.values, flux, source)
    is_stelib = "STARIDEN" in header and "ISEXTINC" in header
    wavelength, assumed = in_vacuum(replace(axis, air=True) if is_stelib else axis, options)
    error, bad = errors_and_mask(beside | {"": flux}, roles)
    return assemble(
        id_from_name(source),
        wavelength,
        flux,
        error,
        assuming(_STELIB if is_stelib else PLAIN_SPECTRUM, *assumed),
        bad=bad | zero_padding(flux),
        columns={"object": np.array([str(header.get("OBJECT", ""))])},
        velocity=None if is_stelib else number(header, *_VELOCITY_CARDS),
    )


def header_axis(header: fits.Header, bins: int) -> Axis:
    """Linear or logarithmic wavelengths, by the FITS standard or IRAF's custom."""
    kind = str(header.get("CTYPE1", "")).upper()
    start, step = number(header, "CRVAL1"), number(header, "CD1_1", "CDELT1")
    if "CD1_1" not in header and "PC1_1" in header:
        step *= number(header, "PC1_1")
    if (
        re.search(r"MULTISPE|FREQ|WAVN|ENER|VEL|VRAD|VOPT|^(WAVE|AWAV)-(?!LOG|WAV)", kind)
        or header.get("DC-FLAG") == 2
    ):
        raise InputError(f"its axis is {kind}, not linear or logarithmic in wavelength. Save it as a table.")
    if np.isnan(start + step):
        raise InputError(
            "its header gives no wavelengths (CRVAL1, and CDELT1 or CD1_1). "
            "Give the first and last with --grid FIRST LAST."
        )
    offset = step * (np.arange(1, bins + 1) - (number(header, "CRPIX1") if "CRPIX1" in header else 1))
    if re.fullmatch("(WAVE|AWAV)-LOG", kind):
        values = start * np.exp(offset / start)
    elif header.get("DC-FLAG") == 1 or "LOG" in kind:
        values = 10 ** (start + offset)
    else:
        values = start + offset
    iraf_unit = re.search(r"\bunits=(\S+)", str(header.get("WAT1_001")))
    # The standard keeps WAVE for vacuum, but files use it for air as often, so it tells nothing.
    air = kind.startswith("AWAV") or stated_air(medium_in(header))
    return Axis(values, header.get("CUNIT1") or (iraf_unit[1] if iraf_unit else None), air)
