"""One-dimensional FITS images, whose wavelengths are a formula in the header."""

import re
from typing import Any

import numpy as np

from oddstar.errors import InputError
from oddstar.formats.column_names import medium_in
from oddstar.formats.limits import check_bins
from oddstar.formats.rows import Rows, number
from oddstar.formats.wavelengths import Axis


def image_rows(images: list[Any]) -> Rows:
    """The first image as a column of flux, beside the others of its shape under their names."""
    header, shape = images[0].header, images[0].shape
    if np.prod(shape) != shape[-1]:
        raise InputError(
            f"it holds an image of {' x '.join(map(str, shape[::-1]))} pixels, which is neither one "
            "spectrum nor the layout of a known survey. Save each spectrum as a 1-D image or a table."
        )
    check_bins(shape[-1])
    named = {hdu.name.lower(): hdu for hdu in images[1:] if hdu.shape == shape} | {"flux": images[0]}
    columns = {name: hdu.data.ravel() for name, hdu in named.items()}
    units = {name: hdu.header.get("BUNIT", "") for name, hdu in named.items()}
    return Rows(columns, units, header, axis=header_axis(header, shape[-1]) if "CRVAL1" in header else None)


def header_axis(header: Any, bins: int) -> Axis:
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
        raise InputError("its header gives no wavelengths (CRVAL1, and CDELT1 or CD1_1).")
    offset = step * (np.arange(1, bins + 1) - (number(header, "CRPIX1") if "CRPIX1" in header else 1))
    if re.fullmatch("(WAVE|AWAV)-LOG", kind):
        values = start * np.exp(offset / start)
    elif header.get("DC-FLAG") == 1 or "LOG" in kind:
        values = 10 ** (start + offset)
    else:
        values = start + offset
    iraf_unit = re.search(r"\bunits=(\S+)", str(header.get("WAT1_001")))
    # The standard keeps WAVE for vacuum, but files use it for air as often, so it tells nothing.
    air = kind.startswith("AWAV") or medium_in(header)
    return Axis(values, header.get("CUNIT1") or (iraf_unit[1] if iraf_unit else None), air)
