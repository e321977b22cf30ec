"""APOGEE's spectra: one visit (apVisit), a star's visits combined (apStar), and normalized (aspcapStar)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from oddstar.formats.assembly import Found, Taken, assuming, one_id
from oddstar.formats.fits.bintable import column_names
from oddstar.formats.headers import date_of, number
from oddstar.formats.options import ReadOptions
from oddstar.formats.sources import Source
from oddstar.formats.surveys.sdss import CREDIT
from oddstar.formats.wavelengths import Axis
from oddstar.spectra.spectra import Origin

BAD_BITS = 0xFF | 1 << 12 | 1 << 14
"""Bits 0 to 7 mark bad pixels, 12 strong sky lines, and 14 too little of the profile. The rest only warn."""

_STAR = Origin("APOGEE", normalization="continuum", rest_frame=True, resolving_power=22_500, credit=CREDIT)
_VISIT = replace(_STAR, survey="APOGEE visit", rest_frame=False, observed_frame=True)
_NO_VELOCITY = (
    "Visits from DR17 on have no velocity. Join allVisit with `id_column='file'`, and shift by its "
    "`velocity_column='vrel'`: VHELIO would be off by up to 30 km/s."
)
_MASK = "flux or error 0; bits 0-7, 12 and 14 of HDU 3"


def matches(hdus: Any) -> bool:
    return len(hdus) > 4 and hdus[1].is_image and (_is_visit(hdus) or _is_star(hdus) or _is_aspcap(hdus))


def _is_visit(hdus: Any) -> bool:
    has_chips = hdus[4].is_image and hdus[4].shape[:-1] == (3,) and "Wave" in str(hdus[4].header.get("BUNIT"))
    return has_chips and any(key in hdus[0].header for key in ("OBJID", "MJD5", "SURVEY"))


def _is_star(hdus: Any) -> bool:
    header = hdus[0].header
    return str(header.get("SFILE1")).startswith(("apVisit", "asVisit")) or (
        "APRED" in header and "NVISITS" in header and not _is_aspcap(hdus)
    )


def _is_aspcap(hdus: Any) -> bool:
    return "aspcapflag" in column_names(hdus[4])


def read(hdus: Any, source: Source, options: ReadOptions) -> Iterator[Found]:
    yield _visit(hdus) if _is_visit(hdus) else _star(hdus)


def _position(cards: Any) -> dict[str, Any]:
    return {key.lower(): number(cards, key) for key in ("RA", "DEC")}


def _visit(hdus: Any) -> Found:
    cards = hdus[0].header
    flux, error, flags, angstroms = (hdu.data.ravel() for hdu in hdus[1:5])
    # A star has several visits, so the id says which this is.
    name = "-".join(str(cards[key]).strip() for key in ("OBJID", "PLATE", "MJD5", "FIBERID") if key in cards)
    # The wavelengths are as the telescope saw them, so the velocity is the one relative to it.
    velocity = number(cards, "VRAD", "VREL")
    observed = {"apogee_id": "OBJID", "plate": "PLATE", "fiber": "FIBERID"}
    columns = {column: cards[key] for column, key in observed.items() if key in cards}
    return Found(
        one_id(name) if name else None,
        Axis(angstroms, "angstrom", air=False),
        flux,
        error,
        _VISIT if abs(velocity) < 9999 else assuming(_VISIT, _NO_VELOCITY),
        Taken("OBJID-PLATE-MJD5-FIBERID", "HDU 4", "HDU 1", "HDU 2", _MASK),
        (flags & BAD_BITS != 0) | (flux == 0) | ~(error > 0),
        _position(cards) | columns | {"date": date_of(cards, "DATE-OBS")},
        velocity if abs(velocity) < 9999 else np.nan,
    )


def _star(hdus: Any) -> Found:
    flux, error, flags = (np.atleast_2d(hdu.data)[0] for hdu in hdus[1:4])
    angstroms = 10 ** (hdus[1].header["CRVAL1"] + hdus[1].header["CDELT1"] * np.arange(len(flux)))
    if _is_star(hdus):
        cards, key, bad, mask = hdus[0].header, "OBJID", flags & BAD_BITS != 0, _MASK
    else:
        # The third image is a model. A bad pixel has a flux of 0.0001 and an error of about a million.
        cards = {name.upper(): hdus[4].data[name][0] for name in hdus[4].data.names}
        key, bad, mask = "APOGEE_ID", error >= 1, "flux or error 0; an error as large as the continuum"
    axis, taken = Axis(angstroms, "angstrom", air=False), Taken(key, "the header", "HDU 1", "HDU 2", mask)
    bad = bad | (flux == 0) | ~(error > 0)
    return Found(one_id(cards[key]), axis, flux, error, _STAR, taken, bad, _position(cards))
