"""Reading a table from CSV and its kin, ECSV, FITS, VOTable, Parquet, IPAC, MRT or Gaia's JSON."""

import gzip
import io
import json
import re
import warnings
import zlib
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddstar.errors import InputError
from oddstar.progress import warn
from oddstar.tables.columns import Table, as_column
from oddstar.tables.delimited import Layout, read_cells
from oddstar.tables.escapes import FITS_ESCAPED, PARQUET_UNITS, from_ascii, literal_name
from oddstar.tables.spelling import MISSING, without_missing

MAX_TABLE_BYTES = 2**32
"""The largest table that is read, unpacked."""

# Keywords, names between bars, and then their types or the rows.
_IPAC = rb"(?:\\[^\n]*\n\s*)*\|[^\n]*\|[ \r]*\n(?:\|[ -]*(?i:[cdfilr][a-z]{0,6})[ -]*\||[^|])"
_REACHES_OUT = re.compile(rb"""<!ENTITY|<!ATTLIST|STREAM\s(?:[^>"']|"[^"]*"|'[^']*')*?href""")


def read_table(path: Path) -> Table | str:
    """The table in a file that describes itself, told by content; for any other file, its text."""
    return parse_table(_read_bytes(path.expanduser()), str(path))


def parse_table(data: bytes, source: str) -> Table | str:
    """`read_table` for a file's unpacked bytes; `source` names them in messages."""
    start = data[:1024].removeprefix(b"\xef\xbb\xbf").lstrip()
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(
            f"{source} is a workbook or a zip file. Save its table as CSV, with the ids as text."
        )
    if start[:14].lower().startswith((b"<!doctype html", b"<html")):
        raise InputError(f"{source} is a web page, not a table. Download the table again.")
    if (kind := table_kind(data)) is None:
        return _decode(data, source)
    try:
        with warnings.catch_warnings(action="ignore"):
            return _READERS[kind][1](data, source)
    except InputError:
        raise
    # These libraries raise errors of many types on a damaged file.
    except (Exception, pl.exceptions.PanicException) as error:
        raise InputError(
            f"{source} is not a readable {kind} table ({cause_of(error)}). Is it damaged?"
        ) from error


def table_kind(data: bytes) -> str | None:
    """The format of a table that describes itself, by its first bytes."""
    start = data[: 2**16].removeprefix(b"\xef\xbb\xbf").lstrip()
    return next((kind for kind, (mark, _) in _READERS.items() if re.match(mark, start)), None)


def cause_of(error: BaseException) -> str:
    """A library's error in one short line."""
    return " ".join(str(error).strip().partition("\n")[0][:200].split()) or type(error).__name__


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            packed = file.peek(2)[:2] == b"\x1f\x8b"
            stream = gzip.GzipFile(fileobj=file) if packed else file
            data, size = io.BytesIO(), path.stat().st_size
            while max(size, data.tell()) <= MAX_TABLE_BYTES and (block := stream.read(2**24)):
                data.write(block)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    if max(size, data.tell()) > MAX_TABLE_BYTES:
        raise InputError(
            f"{path} is over {MAX_TABLE_BYTES / 2**30:g} GiB. Keep only the rows and columns needed."
        )
    return data.getvalue()


def _decode(data: bytes, source: str) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}, line {line} is not UTF-8 text. Save the file as UTF-8.") from error
    if "\0" in text:
        raise InputError(f"{source} is not a table or UTF-8 text. Save it as UTF-8 CSV, FITS or VOTable.")
    return text


def _read_parquet(data: bytes, source: str) -> Table:
    units = json.loads(pl.read_parquet_metadata(io.BytesIO(data)).get(PARQUET_UNITS, "{}"))
    return Table([c.alias(literal_name(c.name)) for c in pl.read_parquet(io.BytesIO(data))], dict(units))


def _read_fits(data: bytes, source: str) -> Table:
    from astropy.io import fits
    from astropy.table import Table as AstropyTable

    with fits.open(io.BytesIO(data)) as hdus:
        hdu = next((hdu for hdu in hdus if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)), None)
        if hdu is None:
            raise InputError(f"{source} is a FITS file without a table.")
        columns = _from_astropy(AstropyTable.read(hdu, unit_parse_strict="silent"))
        for index, column in enumerate(columns):
            if hdu.header.get(f"{FITS_ESCAPED}{index + 1}"):
                columns[index] = column.map_elements(from_ascii, return_dtype=pl.String)
        return Table(columns, {column.name: column.unit for column in hdu.columns if column.unit})


def parse_votable(data: bytes) -> Any:
    """Astropy's document, unless reading it would expand entities, open other files or blank a bad number."""
    from astropy.io import votable

    if _REACHES_OUT.search(data):
        raise ValueError("it defines XML entities or keeps its data in another file")
    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("error", votable.exceptions.W30)
        document = io.BytesIO(data.removeprefix(b"\xef\xbb\xbf").lstrip())
        return votable.parse(document, verify="warn" if b"TABLEDATA" in data else "ignore")


def _read_votable(data: bytes, source: str) -> Table:
    document = parse_votable(data)
    if any(info.name == "QUERY_STATUS" and info.value == "OVERFLOW" for info in document.iter_info()):
        warn(f"{source}: the archive cut this result short at its row limit.")
    table = document.get_first_table()
    units = {field.name: str(field.unit) for field in table.fields if field.unit}
    return Table(_from_astropy(table.to_table(use_names_over_ids=True)), units)


def _from_astropy(table: Any) -> list[pl.Series]:
    return [_from_array(literal_name(name), table[name]) for name in table.colnames]


def _from_array(name: str, column: Any) -> pl.Series:
    values = np.asarray(column)
    if values.ndim > 1 or (values.dtype.kind == "O" and not all(isinstance(v, str | bytes) for v in values)):
        return _array_column(name, len(values))
    series = as_column(name, column)
    return series.str.strip_chars_end(" ") if series.dtype == pl.String else series


def _array_column(name: str, rows: int) -> pl.Series:
    """Stands for a column of arrays, of which a catalog needs only the name."""
    return pl.Series(name, [None] * rows, dtype=pl.List(pl.Float32))


def _read_json(data: bytes, source: str) -> Table:
    document = json.loads(_decode(data, source))
    if not {"metadata", "data"} <= set(document):
        raise InputError(f"{source} is JSON, but not as the Gaia archive writes it. Save the table as CSV.")
    fields = document["metadata"]
    cells = list(zip(*document["data"], strict=True)) or [()] * len(fields)
    columns = [
        pl.Series(literal_name(f["name"]), v, strict=False) for f, v in zip(fields, cells, strict=True)
    ]
    return Table(columns, {f["name"]: f["unit"] for f in fields if f.get("unit")})


@lru_cache(maxsize=8)  # An archive's files share their header.
def ecsv_header(comments: tuple[str, ...]) -> Any:
    """What the comments at the top of an ECSV file say, as text, lists and dictionaries only."""
    import yaml

    described = [line[2:].rstrip() for line in comments if line.startswith("# ") and "%ECSV" not in line[:8]]
    return yaml.load("\n".join(described), yaml.BaseLoader)


def _read_ecsv(data: bytes, source: str) -> Table:
    """Read here because Astropy refuses the ``null`` that Gaia writes for a missing value."""
    text = _decode(data, source)
    comments = tuple(
        takewhile(lambda line: line[0] == "#" or line.isspace(), io.StringIO(text, newline=None))
    )
    header = ecsv_header(comments)
    fields = header["datatype"]
    layout = Layout(header.get("delimiter", " "), [f["name"] for f in fields], len(comments) + 1)
    cells = read_cells(text, layout, source)
    assert cells.lines is not None
    columns = [_declared(c, f, cells.lines, source) for c, f in zip(cells.columns, fields, strict=True)]
    return Table(columns, {f["name"]: f["unit"] for f in fields if f.get("unit")}, cells.lines)


def _declared(cells: pl.Series, field: dict[str, str], lines: pl.Series, source: str) -> pl.Series:
    datatype, subtype = field["datatype"], field.get("subtype", "")
    text = without_missing(cells, MISSING if datatype != "string" else ["", "null"])
    if subtype == "json":
        values = [None if cell is None else json.loads(cell) for cell in text]
        plain = all(value is None or isinstance(value, str) for value in values)
        return pl.Series(cells.name, values, dtype=pl.String) if plain else text
    if "[" in subtype:
        return _array_column(cells.name, len(cells))
    if datatype == "bool":
        truth = {"true": True, "1": True, "false": False, "0": False}
        column = text.str.to_lowercase().replace_strict(truth, default=None, return_dtype=pl.Boolean)
    elif "int" in datatype:
        column = text.cast(pl.UInt64 if datatype == "uint64" else pl.Int64, strict=False)
    elif "float" in datatype:
        column = text.cast(pl.Float32 if datatype == "float32" else pl.Float64, strict=False)
    else:
        return text
    if (bad := column.is_null() & text.is_not_null()).any():
        row = bad.arg_true()[0]
        raise InputError(
            f"{source}, line {lines[row]}: {text[row][:40]!r} in column {cells.name!r} is not the {datatype} "
            "that the header declares. Was the file saved by a spreadsheet? Use the original."
        )
    return column


def _read_fixed_width(format: str, data: bytes, source: str) -> Table:
    from astropy.io import ascii as text_tables

    table = text_tables.read(_decode(data, source).splitlines(), format=format, guess=False)
    return Table(_from_astropy(table), {name: str(c.unit) for name, c in table.columns.items() if c.unit})


_READERS: dict[str, tuple[bytes, Callable[[bytes, str], Table]]] = {
    "Parquet": (rb"PAR1", _read_parquet),
    "FITS": (rb"SIMPLE  =", _read_fits),
    "VOTable": (rb"<\?xml|<VOTABLE", _read_votable),
    "ECSV": (rb"# %ECSV", _read_ecsv),
    "JSON": (rb"\{", _read_json),
    "IPAC": (_IPAC, partial(_read_fixed_width, "ipac")),
    "machine-readable": (rb"(?s).*?\nByte-by-byte Description", partial(_read_fixed_width, "mrt")),
}
