"""LAMOST's spectra: low resolution as an image (to DR7) or a table (from DR8), and medium resolution."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.assembly import Found, Taken, from_inverse_variance, one_id
from oddstar.formats.fits.bintable import stored_columns
from oddstar.formats.headers import date_of, number
from oddstar.formats.options import ReadOptions
from oddstar.formats.sources import Source
from oddstar.formats.wavelengths import Axis
from oddstar.spectra.resampling import SPEED_OF_LIGHT
from oddstar.spectra.spectra import Origin

_CREDIT = "Spectra from LAMOST, which the National Astronomical Observatories of China operate."
_LOW = Origin("LAMOST", normalization="continuum", observed_frame=True, resolving_power=1800, credit=_CREDIT)
_MEDIUM = Origin(
    "LAMOST medium resolution",
    normalization="continuum",
    observed_frame=True,
    resolving_power=7500,
    assumptions=("Only the coadded arms were read, not the single exposures.",),
    credit=_CREDIT,
)
_TEXT_CARDS = {"plate": "PLANID", "class": "CLASS", "subclass": "SUBCLASS"}
_COLUMNS = ("FLUX", "IVAR", "WAVELENGTH", "ANDMASK", "LOGLAM")


def matches(hdus: Any) -> bool:
    # A spectrum that a user has reduced to one row may still carry the telescope's header.
    return hdus[0].header.get("TELESCOP") == "LAMOST" and hdus[0].header["NAXIS"] != 1


def read(hdus: Any, source: Source, options: ReadOptions) -> Iterator[Found]:
    header = hdus[0].header
    if header["NAXIS"] == 2:
        rows = dict(zip(_COLUMNS[:4], hdus[0].data, strict=False))
        if not (
            np.diff(rows["WAVELENGTH"]) > 0
        ).all():  # In the first releases, that row is a normalized flux.
            rows["LOGLAM"] = header["COEFF0"] + header["COEFF1"] * np.arange(len(rows.pop("WAVELENGTH")))
        yield _arm(header, rows, _LOW)
    elif "COADD" in hdus:
        yield _arm(header, stored_columns(hdus["COADD"], _COLUMNS), _LOW)
    elif names := [name for name in ("COADD_B", "COADD_R") if name in hdus]:
        first, *rest = (_arm(header, stored_columns(hdus[name], _COLUMNS), _MEDIUM) for name in names)
        yield replace(first, arms=tuple(rest))
    else:
        raise InputError("it is a LAMOST file without a coadded spectrum. Is it cut short?")


def _arm(header: Any, data: Mapping[str, NDArray[Any]], origin: Origin) -> Found:
    angstroms = data["WAVELENGTH"] if "WAVELENGTH" in data else 10 ** data["LOGLAM"].astype(np.float64)
    error, bad = from_inverse_variance(data["IVAR"])
    bad |= (data["ANDMASK"] != 0) | (data["FLUX"] == 0)  # Some lost bins are zero and yet have weight.
    columns: dict[str, Any] = {"ra": number(header, "RA"), "dec": number(header, "DEC")}
    columns |= {name: str(header[key]) for name, key in _TEXT_CARDS.items() if key in header}
    columns["date"] = date_of(header, "DATE-OBS")
    # Each of the 16 spectrographs numbers its 250 fibers from 1.
    if (fiber := 250 * (number(header, "SPID") - 1) + number(header, "FIBERID")) > 0:
        columns["fiber"] = int(fiber)
    name = header.get("OBSID") or re.sub(r"\.fits.*", "", header.get("FILENAME", ""))
    taken = Taken(
        "OBSID" if "OBSID" in header else "the file's original name",
        "WAVELENGTH" if "WAVELENGTH" in data else "logarithms",
        "FLUX",
        "IVAR, an inverse variance",
        "IVAR 0; ANDMASK not 0; flux 0",
    )
    axis, velocity = Axis(angstroms.ravel(), "angstrom", air=False), SPEED_OF_LIGHT * number(header, "Z")
    return Found(
        one_id(name) if name else None, axis, data["FLUX"], error, origin, taken, bad, columns, velocity
    )
