"""FITS tables."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.formats.column_names import Roles, medium_in, roles_among
from oddstar.formats.limits import batch_stars
from oddstar.formats.rows import Rows, from_astropy, holds_arrays
from oddstar.threads import chunks


def column_names(hdu: Any) -> list[str]:
    """A table's columns in lower case; none for an image."""
    count = hdu.header.get("TFIELDS", 0)
    return [str(hdu.header.get(f"TTYPE{index + 1}", "")).lower() for index in range(count)]


def table_rows(hdu: Any, cards: Mapping[str, Any]) -> Iterator[Rows]:
    names = column_names(hdu)
    units, ucds, nulls = (
        {name: hdu.header.get(f"{key}{index}", "") for index, name in enumerate(names, 1)}
        for key in ("TUNIT", "TUCD", "TNULL")
    )
    for roles, columns in in_batches(hdu.data, names, nulls):
        yield Rows(columns, units, cards, medium_in(cards, ucds.get(roles.wavelength or "", "")))


def in_batches(
    records: Any, names: list[str], nulls: Mapping[str, Any] | None = None
) -> Iterator[tuple[Roles, dict[str, NDArray[Any]]]]:
    """The columns of one of Astropy's record arrays, but for arrays that play no part."""
    roles = roles_among(names)
    if roles.flux is None or not len(records):
        yield roles, dict.fromkeys(names, np.empty(0))
        return
    fields = dict(zip(names, records.dtype.names, strict=True))
    first = records[:1][fields[roles.flux]]
    for rows in chunks(len(records), batch_stars(first[0].size)) if holds_arrays(first) else [slice(None)]:
        batch, columns = records[rows], {}
        for name, field in fields.items():
            values, null = batch[field], (nulls or {}).get(name)
            if isinstance(null, int) and values.dtype.kind in "iu":
                values = np.ma.masked_equal(values, null)
            if name in roles.per_bin or not (holds_arrays(values) or values.dtype.kind == "c"):
                columns[name] = from_astropy(values, name)
        yield roles, columns


def stored_columns(hdu: Any) -> dict[str, NDArray[Any]]:
    """A survey's table by upper-case name.

    Describing the columns takes Astropy most of the time that it needs for a small file. A survey's files
    share a few layouts, so it describes each only once.
    """
    layout = tuple((key, hdu.header[key]) for key in hdu.header if key.startswith(("TTYPE", "TFORM")))
    dtype = _stored_type(layout)
    if dtype is None or dtype.itemsize != hdu.header["NAXIS1"] or _is_scaled(hdu.header):
        return {name.upper(): hdu.data[name] for name in hdu.data.names}
    place = hdu.fileinfo()
    place["file"].seek(place["datLoc"])
    records = np.frombuffer(place["file"].read(dtype.itemsize * hdu.header["NAXIS2"]), dtype)
    return {name.upper(): records[name] for name in dtype.names or ()}


def _is_scaled(header: Any) -> bool:
    return any(key.startswith(("TSCAL", "TZERO")) for key in header)


@lru_cache(maxsize=256)
def _stored_type(layout: tuple[tuple[str, str], ...]) -> np.dtype[Any] | None:
    from astropy.io import fits

    cards = dict(layout)
    forms = [(cards[key.replace("TFORM", "TTYPE")], form) for key, form in layout if "TFORM" in key]
    if any("P" in form or "Q" in form for _, form in forms):  # arrays of varying length
        return None
    return fits.ColDefs([fits.Column(name, form) for name, form in forms]).dtype.newbyteorder(">")
