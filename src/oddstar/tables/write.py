"""Writing tables for other programs, with their units and how their rows were chosen."""

import csv
import io
import json
import os
import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from oddstar.errors import InputError
from oddstar.spectra.ids import designations
from oddstar.tables.atomic import replacing, write_parquet
from oddstar.tables.columns import Header, plain_column
from oddstar.tables.escapes import (
    PARQUET_UNITS,
    PROVENANCE,
    guard_formulas,
    header_cells,
    literal_name,
)
from oddstar.tables.fits_writer import write_fits
from oddstar.tables.journals import write_latex, write_mrt
from oddstar.tables.outputs import SEAL, FilePath, output, seal
from oddstar.tables.units import described
from oddstar.tables.votable_writer import write_votable

MEDIA_TYPES = {
    "csv": "text/csv",
    "ecsv": "text/plain",
    "fits": "application/fits",
    "parquet": "application/vnd.apache.parquet",
    "vot": "application/x-votable+xml",
}
"""The formats that hold a table exactly, by their suffix, with the media type of each."""

_SYNONYMS = {"fit": "fits", "votable": "vot", "xml": "vot"}
_ECSV_TYPES = {pl.Boolean: "bool", pl.Int64: "int64", pl.Float32: "float32", pl.Float64: "float64"}


def write_table(
    table: pl.DataFrame,
    path: str | os.PathLike[str],
    *,
    units: Header | None = None,
    meta: Header | None = None,
    release: str | None = None,
) -> None:
    """Write one of oddstar's own tables, in the format of the suffix. For a user's file, see `export_table`.

    Parameters
    ----------
    units : by column name; names that the table lacks are ignored
    meta : text for the file's header, such as how the rows were selected
    release : Gaia's, to add ``designation`` (``Gaia DR3 <source_id>``), which a spreadsheet cannot round
    """
    format = table_format(path)
    with replacing(Path(path).expanduser()) as file:
        _write(table, format, file, units or {}, meta or {}, release)


def export_table(
    table: pl.DataFrame,
    path: FilePath,
    *,
    units: Header | None = None,
    meta: Header | None = None,
    release: str | None = None,
    inputs: Iterable[FilePath | None] = (),
    force: bool = False,
) -> None:
    """`write_table` to a path that a user chose, if `check_output` allows it."""
    format = table_format(path)
    with output(path, inputs=inputs, force=force) as file:
        _write(table, format, file, units or {}, {"creator": SEAL, **(meta or {})}, release)


def table_bytes(
    table: pl.DataFrame,
    format: str,
    *,
    units: Header | None = None,
    meta: Header | None = None,
    release: str | None = None,
) -> bytes:
    """What `export_table` would write, for a format named by its suffix."""
    file = io.BytesIO()
    _write(table, table_format(format), file, units or {}, {"creator": SEAL, **(meta or {})}, release)
    seal(content := bytearray(file.getbuffer()))
    return bytes(content)


def table_format(name: str | os.PathLike[str]) -> str:
    """The usual suffix of the format that a file's name or a format's name stands for."""
    suffix = str(name).rpartition(".")[2].lower()
    format = _SYNONYMS.get(suffix, suffix)
    if format not in _WRITERS:
        raise InputError(f"Cannot tell the table format of {name}. Use one of .{', .'.join(_WRITERS)}.")
    return format


def to_astropy(table: pl.DataFrame, *, units: Header, meta: Header, release: str | None = None) -> Any:
    """What `write_table` would write, as an Astropy table. Missing values are masked."""
    from astropy.table import Column, MaskedColumn, Table

    columns = []
    for column in _plain(table, release):
        filler = "" if column.dtype == pl.String else np.nan if column.dtype.is_float() else False
        values = column.fill_null(filler).to_numpy()
        values = values.astype(str) if column.dtype == pl.String else values
        about = {"name": column.name, **described(units.get(column.name), "generic")}
        missing = column.is_null().to_numpy()
        columns.append(
            MaskedColumn(values, mask=missing, **about) if missing.any() else Column(values, **about)
        )
    return Table(columns, meta=dict(meta), copy=False)


def _plain(table: pl.DataFrame, release: str | None) -> pl.DataFrame:
    columns = [plain_column(column.alias(literal_name(column.name))) for column in table]
    if release and "source_id" in table.columns and "designation" not in table.columns:
        columns.insert(table.get_column_index("source_id") + 1, designations(table["source_id"], release))
    return pl.DataFrame(columns)


def _write(
    table: pl.DataFrame, format: str, file: BinaryIO, units: Header, meta: Header, release: str | None
) -> None:
    units = {name: units[name] for name in table.columns if units.get(name)}
    _WRITERS[format](_plain(table, release), file, units, {key: str(value) for key, value in meta.items()})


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
        field |= described(units.get(column.name), "generic")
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


_WRITERS: dict[str, Callable[[pl.DataFrame, BinaryIO, Header, Header], None]] = {
    "csv": _write_csv,
    "ecsv": _write_ecsv,
    "fits": write_fits,
    "parquet": _write_parquet,
    "vot": write_votable,
    "mrt": write_mrt,
    "tex": write_latex,
}
