"""FITS tables."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.formats.column_names import roles_among
from oddstar.formats.limits import batch_stars
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows, from_astropy, holds_arrays
from oddstar.threads import chunks


def column_names(hdu: Any) -> list[str]:
    """A table's columns in lower case; none for an image."""
    count = hdu.header.get("TFIELDS", 0)
    return [str(hdu.header.get(f"TTYPE{index + 1}", "")).lower() for index in range(count)]


def table_rows(hdu: Any, options: ReadOptions) -> Iterator[Rows]:
    names = column_names(hdu)
    units, ucds, nulls, comments = (
        {name: hdu.header.get(f"{key}{index}", "") for index, name in enumerate(names, 1)}
        for key in ("TUNIT", "TUCD", "TNULL", "TCOMM")
    )
    for rows in in_batches(hdu.data, names, options, nulls):
        yield replace(rows, units=units, ucds=ucds, comments=[str(comments.get(rows.roles.wavelength or ""))])


def in_batches(
    records: Any, names: list[str], options: ReadOptions, nulls: Mapping[str, Any] | None = None
) -> Iterator[Rows]:
    """The columns of a record array, but for arrays that play no part."""
    fields = dict(zip(names, records.dtype.names, strict=True)) if len(records) else {}
    first = records[:1]
    arrays = [name for name, field in fields.items() if holds_arrays(first[field])]
    roles = roles_among(names, options.chosen, arrays)
    if roles.flux is None or not fields:
        yield Rows(dict.fromkeys(names, np.empty(0)), roles, names)
        return
    size = batch_stars(first[fields[roles.flux]][0].size) if roles.flux in arrays else len(records)
    for rows in chunks(len(records), size):
        batch, columns = records[rows], {}
        for name, field in fields.items():
            values, null = batch[field], (nulls or {}).get(name)
            if isinstance(null, int) and values.dtype.kind in "iu":
                values = np.ma.masked_equal(values, null)
            if name in roles.per_bin or not (name in arrays or values.dtype.kind in "cV"):
                columns[name] = from_astropy(values)
        if len(records) == 1 and (flux := columns[roles.flux]).ndim == 3:  # orders in one cell
            columns = {
                n: v[0] if v.ndim == 3 else v.repeat(flux.shape[1], axis=0) for n, v in columns.items()
            }
        yield Rows(columns, roles, names, start=rows.start)


def stored_columns(hdu: Any, wanted: Collection[str]) -> dict[str, NDArray[Any]]:
    """Those of the `wanted` upper-case names that a survey's table has.

    Describing the columns takes Astropy most of the time that it needs for a small file. A survey's files
    share a few layouts, so it describes each only once.
    """
    header = hdu.header
    forms = [(header[f"TTYPE{n + 1}"].upper(), header[f"TFORM{n + 1}"]) for n in range(header["TFIELDS"])]
    found = {name: n for n, (name, _) in enumerate(forms, 1) if name in wanted}
    dtype = _stored_type(tuple(forms))
    zeros = {name: header.get(f"TZERO{n}", 0) for name, n in found.items()}
    scaled = any(
        header.get(f"TSCAL{n}", 1) != 1 or zeros[name] not in (0, 2**63) for name, n in found.items()
    )
    if dtype is None or scaled or dtype.itemsize != header["NAXIS1"]:
        return {name: hdu.data[name] for name in found}
    place = hdu.fileinfo()
    place["file"].seek(place["datLoc"])
    records = np.frombuffer(place["file"].read(dtype.itemsize * hdu.header["NAXIS2"]), dtype)
    # That offset is how FITS holds the unsigned integers of long ids.
    return {n: records[n].astype(np.uint64) + np.uint64(z) if z else records[n] for n, z in zeros.items()}


@lru_cache(maxsize=256)
def _stored_type(forms: tuple[tuple[str, str], ...]) -> np.dtype[Any] | None:
    from astropy.io import fits

    if any("P" in form or "Q" in form for _, form in forms):  # arrays of varying length
        return None
    return fits.ColDefs([fits.Column(name, form) for name, form in forms]).dtype.newbyteorder(">")
