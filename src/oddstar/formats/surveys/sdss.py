"""The optical spectra of the Sloan Digital Sky Survey: spec, and the older spSpec and spPlate."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from oddstar.formats.assembly import Found, Taken, assuming, from_inverse_variance, id_from_name, one_id
from oddstar.formats.fits.bintable import column_names, stored_columns
from oddstar.formats.headers import day_of, number
from oddstar.formats.limits import batch_stars
from oddstar.formats.options import ReadOptions
from oddstar.formats.sources import Source
from oddstar.formats.wavelengths import Axis
from oddstar.spectra.resampling import SPEED_OF_LIGHT
from oddstar.spectra.spectra import Origin
from oddstar.threads import chunks

CREDIT = "Spectra from the Sloan Digital Sky Survey; see sdss.org for the acknowledgement of each release."
BRIGHT_SKY = 1 << 23
"""The one bit that masks a bin. Lower ones describe a whole fiber or only warn; lost bins have no weight."""

_ORIGIN = Origin("SDSS", normalization="continuum", observed_frame=True, resolving_power=2000, credit=CREDIT)
_MASK = "the mask's BRIGHTSKY bit"
_OF_THE_FIT = ("SPECOBJID", "Z", "PLATE", "FIELD", "MJD", "FIBERID", "CLASS", "SUBCLASS", "ZWARNING")
_CLASSES = {1: "STAR", 2: "GALAXY", 3: "QSO", 4: "QSO", 6: "STAR"}


def matches(hdus: Any) -> bool:
    header = hdus[0].header
    if "SDSS" not in str(header.get("TELESCOP")) and "VERS2D" not in header:
        return False
    return "COADD" in hdus or _is_sp_spec(header) or _is_plate(hdus)


def _is_sp_spec(header: Any) -> bool:
    return header.get("ARRAY3") == "ERROR" and header["NAXIS"] == 2


def _is_plate(hdus: Any) -> bool:
    return (
        len(hdus[0].shape) == 2 and [hdu.is_image and hdu.shape for hdu in hdus[1:3]] == [hdus[0].shape] * 2
    )


def read(hdus: Any, source: Source, options: ReadOptions) -> Iterator[Found]:
    if "COADD" in hdus:
        return iter([_spec(hdus)])
    return iter([_sp_spec(hdus[0])]) if _is_sp_spec(hdus[0].header) else _plate(hdus, source)


def _observed(cards: Mapping[str, Any]) -> dict[str, Any]:
    keys = {"plate": ("PLATE", "PLATEID", "FIELD"), "fiber": ("FIBERID",), "mjd": ("MJD",)}
    values = {name: number(cards, *known) for name, known in keys.items()}
    return {name: int(v) for name, v in values.items() if v >= 0} | {"date": day_of(values["mjd"])}


def _spec(hdus: Any) -> Found:
    header, data = hdus[0].header, stored_columns(hdus["COADD"], ("LOGLAM", "FLUX", "IVAR", "AND_MASK"))
    fit = {name: values[0] for name, values in stored_columns(hdus[2], _OF_THE_FIT).items()}
    fit = {name: v.decode().strip() if isinstance(v, bytes) else v for name, v in fit.items()}
    columns = {name: number(header, f"PLUG_{name}") for name in ("ra", "dec")} | _observed(fit)
    error, bad = from_inverse_variance(data["IVAR"])
    return Found(
        one_id(fit["SPECOBJID"]) if "SPECOBJID" in fit else None,
        Axis(10 ** data["LOGLAM"], "angstrom", air=False),
        data["FLUX"],
        error,
        _ORIGIN,
        Taken(
            "SPECOBJID" if "SPECOBJID" in fit else "the file's name",
            "loglam",
            "flux",
            "ivar",
            f"ivar 0; {_MASK}",
        ),
        bad | (data["AND_MASK"] & BRIGHT_SKY != 0),
        columns | {key.lower(): fit[key] for key in ("CLASS", "SUBCLASS", "ZWARNING") if key in fit},
        SPEED_OF_LIGHT * number(fit, "Z"),
    )


def _axis(hdu: Any) -> Axis:
    start, step = number(hdu.header, "COEFF0", "CRVAL1"), number(hdu.header, "COEFF1", "CD1_1")
    return Axis(10 ** (start + step * np.arange(hdu.shape[-1])), "angstrom", air=False)


def _sp_spec(hdu: Any) -> Found:
    header, (flux, _, error, flags) = hdu.header, hdu.data[:4]
    columns = {"ra": number(header, "RAOBJ"), "dec": number(header, "DECOBJ")} | _observed(header)
    return Found(
        None,
        _axis(hdu),
        flux,
        error,
        _ORIGIN,
        Taken("the file's name", "the header", "row 1", "row 3", f"error 0; {_MASK}, in row 4"),
        ~(error > 0) | (flags.astype(np.int64) & BRIGHT_SKY != 0),
        columns | {"class": _CLASSES.get(header.get("SPEC_CLN"), "")},
        SPEED_OF_LIGHT * number(header, "Z"),
    )


def _plate(hdus: Any, source: Source) -> Iterator[Found]:
    columns = _observed(hdus[0].header)
    name = (
        f"{columns['plate']}-{columns['mjd']}"
        if {"plate", "mjd"} <= set(columns)
        else id_from_name(source)[0]
    )
    plugs = next((hdu.data for hdu in hdus if {"objtype", "ra", "dec"} <= set(column_names(hdu))), None)
    fibers = np.arange(hdus[0].shape[0]) if plugs is None else np.flatnonzero(plugs["OBJTYPE"] != "SKY")
    origin = _ORIGIN if plugs is None else assuming(_ORIGIN, "Fibers on the sky were left out.")
    taken = Taken("plate-MJD-fiber", "the header", "HDU 0", "HDU 1, an inverse variance", f"ivar 0; {_MASK}")
    for batch in chunks(len(fibers), batch_stars(hdus[0].shape[1])):
        rows = fibers[batch]
        error, bad = from_inverse_variance(hdus[1].data[rows])
        bad |= hdus[2].data[rows].astype(np.int64) & BRIGHT_SKY != 0
        place = {} if plugs is None else {key: plugs[key][rows].astype(np.float64) for key in ("ra", "dec")}
        ids, known = np.array([f"{name}-{row + 1}" for row in rows]), place | columns | {"fiber": rows + 1}
        yield Found(ids, _axis(hdus[0]), hdus[0].data[rows], error, origin, taken, bad, known, np.nan)
