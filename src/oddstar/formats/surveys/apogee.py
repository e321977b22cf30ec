"""APOGEE's spectra: one visit (apVisit), a star's visits combined (apStar), and normalized (aspcapStar)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from oddstar.formats.assembly import Found, one_id
from oddstar.formats.fits.bintable import column_names
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import number
from oddstar.formats.sources import Source
from oddstar.formats.surveys.sdss import CREDIT
from oddstar.formats.wavelengths import Axis
from oddstar.spectra.spectra import Origin

_STAR = Origin("APOGEE", normalization="continuum", rest_frame=True, resolving_power=22_500, credit=CREDIT)
_VISIT = replace(_STAR, survey="APOGEE visit", rest_frame=False, observed_frame=True)
# Bits 0 to 7 mark bad pixels, 12 strong sky lines, and 14 too little of the profile. The rest only warn.
_BAD = 0xFF | 1 << 12 | 1 << 14


def matches(hdus: Any) -> bool:
    return len(hdus) > 4 and hdus[1].is_image and (_is_star(hdus) or _is_visit(hdus) or _is_aspcap(hdus))


def _is_star(hdus: Any) -> bool:
    return str(hdus[0].header.get("SFILE1")).startswith(("apVisit", "asVisit"))


def _is_visit(hdus: Any) -> bool:
    return "apogee" in str(hdus[0].header.get("SURVEY")) and "Wave" in str(hdus[4].header.get("BUNIT"))


def _is_aspcap(hdus: Any) -> bool:
    return "aspcapflag" in column_names(hdus[4])


def read(hdus: Any, source: Source, options: ReadOptions) -> Iterator[Found]:
    cards, velocity, origin = hdus[0].header, None, _STAR
    if _is_visit(hdus):
        flux, error, flags, angstroms = (hdu.data.ravel() for hdu in hdus[1:5])
        # A star has several visits, so the id says which this is.
        name = "-".join(
            str(cards[key]).strip() for key in ("OBJID", "PLATE", "MJD5", "FIBERID") if key in cards
        )
        # The wavelengths are as the telescope saw them, so the velocity is the one relative to it.
        velocity, origin = number(cards, "VRAD", "VREL"), _VISIT
        velocity = velocity if abs(velocity) < 9999 else np.nan
    else:
        flux, error, flags = (np.atleast_2d(hdu.data)[0] for hdu in hdus[1:4])
        angstroms = 10 ** (hdus[1].header["CRVAL1"] + hdus[1].header["CDELT1"] * np.arange(len(flux)))
        if not _is_star(hdus):  # The third image is then a model.
            cards, flags = {key.upper(): hdus[4].data[key][0] for key in hdus[4].data.names}, np.int64(0)
        name = cards.get("APOGEE_ID") or cards["OBJID"]
    bad = (flags & _BAD != 0) | (flux == 0) | ~(error > 0)
    columns = {key.lower(): number(cards, key) for key in ("RA", "DEC")}
    yield Found(
        one_id(name), Axis(angstroms, "angstrom", air=False), flux, error, origin, bad, columns, velocity
    )
