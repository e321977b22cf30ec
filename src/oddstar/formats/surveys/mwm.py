"""SDSS-V's Milky Way Mapper (mwmStar): a table for each spectrograph and telescope, most of them empty."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from oddstar.formats.assembly import Found, Taken, assuming, from_inverse_variance, one_id
from oddstar.formats.fits.bintable import column_names, stored_columns
from oddstar.formats.headers import number
from oddstar.formats.options import ReadOptions
from oddstar.formats.sources import Source
from oddstar.formats.surveys.apogee import BAD_BITS
from oddstar.formats.surveys.sdss import BRIGHT_SKY, CREDIT
from oddstar.formats.wavelengths import Axis
from oddstar.spectra.spectra import Origin

_ORIGIN = Origin("SDSS-V Milky Way Mapper", normalization="continuum", rest_frame=True, credit=CREDIT)


def matches(hdus: Any) -> bool:
    return "V_ASTRA" in hdus[0].header and "SDSS_ID" in hdus[0].header and bool(_filled(hdus))


def _filled(hdus: Any) -> list[Any]:
    return [hdu for hdu in hdus if {"wavelength", "flux", "ivar"} <= set(column_names(hdu)) and hdu.size]


def read(hdus: Any, source: Source, options: ReadOptions) -> Iterator[Found]:
    first, *rest = (_spectrum(hdus[0].header, hdu) for hdu in _filled(hdus))
    joined = ["A star's spectra from several spectrographs or telescopes were joined."] * bool(rest)
    yield replace(first, arms=tuple(rest), origin=assuming(_ORIGIN, *joined))


def _spectrum(header: Any, hdu: Any) -> Found:
    data = {k: v[0] for k, v in stored_columns(hdu, ("WAVELENGTH", "FLUX", "IVAR", "PIXEL_FLAGS")).items()}
    error, bad = from_inverse_variance(data["IVAR"])
    flags = np.asarray(data.get("PIXEL_FLAGS", 0)).astype(np.int64)
    return Found(
        one_id(header["SDSS_ID"]),
        Axis(data["WAVELENGTH"], "angstrom", air=False),
        data["FLUX"],
        error,
        _ORIGIN,
        Taken(
            "SDSS_ID",
            "wavelength",
            f"flux, in {hdu.name}",
            "ivar",
            "ivar 0; pixel_flags, as for SDSS or APOGEE",
        ),
        bad | (flags & (BAD_BITS if "APOGEE" in hdu.name else BRIGHT_SKY) != 0),
        {key.lower(): number(header, key) for key in ("RA", "DEC")},
    )
