"""The optical spectra of the Sloan Digital Sky Survey."""

from collections.abc import Iterator
from typing import Any

from oddstar.formats.assembly import Found, from_inverse_variance, one_id
from oddstar.formats.fits.bintable import stored_columns
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import number
from oddstar.formats.sources import Source
from oddstar.formats.wavelengths import Axis
from oddstar.spectra.resampling import SPEED_OF_LIGHT
from oddstar.spectra.spectra import Origin

CREDIT = "Spectra from the Sloan Digital Sky Survey; see sdss.org for the acknowledgement of each release."

_ORIGIN = Origin("SDSS", normalization="continuum", observed_frame=True, resolving_power=2000, credit=CREDIT)
_KEPT = ("PLATE", "MJD", "FIBERID", "CLASS", "SUBCLASS", "ZWARNING")


def matches(hdus: Any) -> bool:
    return "SDSS" in str(hdus[0].header.get("TELESCOP")) and "COADD" in hdus


def read(hdus: Any, source: Source, options: ReadOptions) -> Iterator[Found]:
    data = stored_columns(hdus["COADD"], ("LOGLAM", "FLUX", "IVAR", "AND_MASK"))
    fit = {name: values[0] for name, values in stored_columns(hdus[2], (*_KEPT, "SPECOBJID", "Z")).items()}
    fit = {name: v.decode().strip() if isinstance(v, bytes) else v for name, v in fit.items()}
    keys = [key for key in _KEPT if key in fit]
    position = {name: number(hdus[0].header, f"PLUG_{name}") for name in ("ra", "dec")}
    error, bad = from_inverse_variance(data["IVAR"])
    yield Found(
        one_id(fit["SPECOBJID"]) if "SPECOBJID" in fit else None,
        Axis(10 ** data["LOGLAM"], "angstrom", air=False),
        data["FLUX"],
        error,
        _ORIGIN,
        bad | (data["AND_MASK"] != 0),
        position | {key.lower(): fit[key] for key in keys},
        SPEED_OF_LIGHT * number(fit, "Z"),
    )
