"""Writing tables for other programs, with their units and how their rows were chosen."""

import csv
import io
import json
import os
import re
import textwrap
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import BinaryIO
from xml.sax.saxutils import quoteattr

import numpy as np
import polars as pl

from oddstar.errors import InputError
from oddstar.spectra.ids import designations
from oddstar.tables.atomic import replacing, write_parquet
from oddstar.tables.columns import plain_column
from oddstar.tables.escapes import (
    FITS_ESCAPED,
    PARQUET_UNITS,
    PROVENANCE,
    guard_formulas,
    header_cells,
    literal_name,
    to_ascii,
)
from oddstar.tables.outputs import SEAL, FilePath, output, seal

Header = Mapping[str, str]

MEDIA_TYPES = {
    "csv": "text/csv",
    "ecsv": "text/plain",
    "fits": "application/fits",
    "parquet": "application/vnd.apache.parquet",
    "vot": "application/x-votable+xml",
}
"""The formats by their suffix, with the media type of each."""

MAX_FITS_TEXT_BYTES = 2**30
MAX_FITS_COLUMNS = 999

_MAX_FITS_NAME = 68
_SYNONYMS = {"fit": "fits", "votable": "vot", "xml": "vot"}
_ECSV_TYPES = {pl.Boolean: "bool", pl.Int64: "int64", pl.Float32: "float32", pl.Float64: "float64"}
_VOTABLE_TYPES = {pl.Boolean: "boolean", pl.Int64: "long", pl.Float32: "float", pl.Float64: "double"}
_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_XML_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}


def write_table(
    table: pl.DataFrame,
    path: str | os.PathLike[str],
    *,
    units: Header | None = None,
    meta: Header | None = None,
    gaia_ids: bool = False,
) -> None:
    """Write one of oddstar's own tables, in the format of the suffix. For a user's file, see `export_table`.

    Parameters
    ----------
    units : by column name; names that the table lacks are ignored
    meta : text for the file's header, such as how the rows were selected
    gaia_ids : add ``designation`` (``Gaia DR3 <source_id>``), which a spreadsheet cannot round
    """
    format = table_format(path)
    with replacing(Path(path).expanduser()) as file:
        _write(table, format, file, units or {}, meta or {}, gaia_ids)


def export_table(
    table: pl.DataFrame,
    path: FilePath,
    *,
    units: Header | None = None,
    meta: Header | None = None,
    gaia_ids: bool = False,
    inputs: Iterable[FilePath | None] = (),
    force: bool = False,
) -> None:
    """`write_table` to a path that a user chose, if `check_output` allows it."""
    format = table_format(path)
    with output(path, inputs=inputs, force=force) as file:
        _write(table, format, file, units or {}, {"creator": SEAL, **(meta or {})}, gaia_ids)


def table_bytes(
    table: pl.DataFrame,
    format: str,
    *,
    units: Header | None = None,
    meta: Header | None = None,
    gaia_ids: bool = False,
) -> bytes:
    """What `export_table` would write, for a format named as in `MEDIA_TYPES`."""
    file = io.BytesIO()
    _write(table, table_format(format), file, units or {}, {"creator": SEAL, **(meta or {})}, gaia_ids)
    seal(content := bytearray(file.getbuffer()))
    return bytes(content)


def table_format(name: str | os.PathLike[str]) -> str:
    """The key of `MEDIA_TYPES` that a file's name or a format's name stands for."""
    suffix = str(name).rpartition(".")[2].lower()
    format = _SYNONYMS.get(suffix, suffix)
    if format not in MEDIA_TYPES:
        raise InputError(f"Cannot tell the table format of {name}. Use one of .{', .'.join(MEDIA_TYPES)}.")
    return format


def _write(table: pl.DataFrame, format: str, file: BinaryIO, units: Header, meta: Header, gaia: bool) -> None:
    columns = [plain_column(column.alias(literal_name(column.name))) for column in table]
    if gaia and "source_id" in table.columns and "designation" not in table.columns:
        columns.insert(table.get_column_index("source_id") + 1, designations(table["source_id"]))
    units = {name: units[name] for name in table.columns if units.get(name)}
    meta = {key: str(value) for key, value in meta.items()}
    _WRITERS[format](pl.DataFrame(columns), file, units, meta)


def _write_rows(table: pl.DataFrame, names: list[str], file: BinaryIO) -> None:
    line = io.StringIO()
    csv.writer(line).writerow(names)
    file.write(line.getvalue().removesuffix("\r\n").encode() + b"\n")
    # Quoting all text keeps a row that starts with # from being taken for a comment.
    table.write_csv(file, include_header=False, quote_style="non_numeric")


def _write_csv(table: pl.DataFrame, file: BinaryIO, units: Header, meta: Header) -> None:
    columns = [guard_formulas(column) if column.dtype == pl.String else column for column in table]
    if meta:
        name = PROVENANCE
        while name in table.columns:
            name += "_"
        columns.append(header_cells({**meta, "units": units} if units else meta, len(table)).alias(name))
    table = pl.DataFrame(columns)
    _write_rows(table, guard_formulas(pl.Series(table.columns, dtype=pl.String)).to_list(), file)


def _write_ecsv(table: pl.DataFrame, file: BinaryIO, units: Header, meta: Header) -> None:
    import yaml

    fields, columns = [], []
    for column in table:
        field = {"name": column.name, "datatype": _ECSV_TYPES.get(type(column.dtype), "string")}
        if column.name in units:
            field["unit"] = units[column.name]
        if column.dtype == pl.Boolean:
            column = column.cast(pl.String).str.to_titlecase()
        # Readers of ECSV split lines and trim cells before they look at quotes.
        elif column.dtype == pl.String and column.str.contains(r"[\p{Cc}\p{Zl}\p{Zp}]|^\s|\s$").any():
            field["subtype"] = "json"
            column = column.map_elements(json.dumps, return_dtype=pl.String)
        fields.append(field)
        columns.append(column)
    header = yaml.safe_dump({"delimiter": ",", "datatype": fields}, sort_keys=False, default_flow_style=None)
    if meta:
        pairs = yaml.safe_dump(meta, sort_keys=False, default_style='"', width=2**30)
        header += "meta:\n" + textwrap.indent(pairs, "  ")
    file.write("".join(f"# {line}\n" for line in ["%ECSV 1.0", "---", *header.splitlines()]).encode())
    _write_rows(pl.DataFrame(columns), table.columns, file)


def _write_parquet(table: pl.DataFrame, file: BinaryIO, units: Header, meta: Header) -> None:
    write_parquet(table, file, metadata={**meta, PARQUET_UNITS: json.dumps(units)})


def _write_votable(table: pl.DataFrame, file: BinaryIO, units: Header, meta: Header) -> None:
    """Written here because Astropy's writer converts cell by cell."""
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        '<VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">',
        '<RESOURCE type="results">',
        "<TABLE>",
        *(_xml_tag("PARAM", name=k, datatype="unicodeChar", arraysize="*", value=v) for k, v in meta.items()),
        *(_votable_field(column, units.get(column.name)) for column in table),
        "<DATA><TABLEDATA>\n",
    ]
    file.write("\n".join(lines).encode())
    for rows in table.iter_slices(50_000):
        cells = pl.DataFrame([_votable_cells(column) for column in rows])
        row = pl.lit("<TR><TD>") + pl.concat_str(pl.all(), separator="</TD><TD>") + pl.lit("</TD></TR>")
        cells.select(row).write_csv(file, include_header=False, quote_style="never")
    file.write(b"</TABLEDATA></DATA>\n</TABLE>\n</RESOURCE>\n</VOTABLE>\n")


def _xml_tag(tag: str, **attributes: str | None) -> str:
    pairs = (f"{key}={quoteattr(value)}" for key, value in attributes.items() if value is not None)
    return re.sub(_NOT_XML, "\ufffd", f"<{tag} {' '.join(pairs)}/>")


def _votable_field(column: pl.Series, unit: str | None) -> str:
    # TOPCAT and Aladin find a table's positions by these.
    ucd = {"source_id": "meta.id;meta.main", "ra": "pos.eq.ra;meta.main", "dec": "pos.eq.dec;meta.main"}
    text = column.dtype == pl.String
    return _xml_tag(
        "FIELD",
        name=column.name,
        datatype="unicodeChar" if text else _VOTABLE_TYPES[type(column.dtype)],
        arraysize="*" if text else None,
        unit=unit,
        ucd=ucd.get(column.name),
    )


def _votable_cells(column: pl.Series) -> pl.Series:
    cells = column.cast(pl.String)
    if column.dtype == pl.String:
        cells = cells.str.replace_all(_NOT_XML, "\ufffd").str.replace_many(_XML_ESCAPES)
    elif column.dtype.is_float() and column.is_infinite().any():
        cells = cells.replace({"inf": "+Inf", "-inf": "-Inf"})
    return cells.fill_null("")


def _write_fits(table: pl.DataFrame, file: BinaryIO, units: Header, meta: Header) -> None:
    from astropy.io import fits

    if table.width > MAX_FITS_COLUMNS:
        raise InputError(f"FITS holds {MAX_FITS_COLUMNS} columns, not {table.width:,}. Use Parquet.")
    cards: list[tuple[str, str | int]] = []
    arrays = []
    for number, column in enumerate(table, 1):
        if len(to_ascii(column.name).replace("'", "''")) > _MAX_FITS_NAME:
            raise InputError(f"The name of column {column.name!r} is too long for FITS. Use another format.")
        if column.name in units:
            cards.append((f"TUNIT{number}", to_ascii(units[column.name])))
        if column.dtype == pl.String:
            if column.str.contains("[^ -~]| $").any():
                column = column.map_elements(to_ascii, return_dtype=pl.String)
                cards.append((f"{FITS_ESCAPED}{number}", True))
            arrays.append(_fits_text(column))
        elif column.has_nulls() and not column.dtype.is_float():
            # Booleans become 0 and 1 here, since Astropy reads an undefined one as false.
            null = int(np.iinfo(np.int64).min)
            arrays.append(column.cast(pl.Int64).fill_null(null).to_numpy())
            cards.append((f"TNULL{number}", null))
        else:
            arrays.append(column.to_numpy())
    fields = [(to_ascii(name), array.dtype) for name, array in zip(table.columns, arrays, strict=True)]
    with warnings.catch_warnings(action="ignore", category=fits.verify.VerifyWarning):  # about odd names
        hdu = fits.BinTableHDU.from_columns(np.rec.fromarrays(arrays, dtype=fields), character_as_bytes=True)
    hdu.header.extend(cards)
    hdu.header.extend((f"HIERARCH {key.upper()}", to_ascii(value)) for key, value in meta.items())
    fits.HDUList([fits.PrimaryHDU(), hdu]).writeto(file)


def _fits_text(column: pl.Series) -> np.ndarray:
    text = column.fill_null("")
    width = max(text.str.len_bytes().to_numpy().max(initial=0).item(), 1)
    if width * len(text) > MAX_FITS_TEXT_BYTES:
        raise InputError(
            f"FITS pads every row of {column.name!r} to its longest text ({width:,} characters), which "
            f"would take {width * len(text) / 1e9:.1f} GB. Select fewer stars, or use Parquet or VOTable."
        )
    return text.cast(pl.Binary).to_numpy().astype(f"S{width}")


_WRITERS: dict[str, Callable[[pl.DataFrame, BinaryIO, Header, Header], None]] = {
    "csv": _write_csv,
    "ecsv": _write_ecsv,
    "fits": _write_fits,
    "parquet": _write_parquet,
    "vot": _write_votable,
}
