"""Spectra in VOTables.

They are decoded here, and not by Astropy, because an archive gives a file for each star, and Astropy
converts their cells one by one.
"""

import base64
import binascii
import html
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.column_names import Roles, medium_in, spectrum_roles
from oddstar.formats.from_table import Rows, spectra_in, stack_arrays
from oddstar.formats.limits import batch_stars
from oddstar.formats.options import ReadOptions
from oddstar.formats.sources import Contents
from oddstar.formats.text.cells import Cells
from oddstar.spectra.joining import with_missing
from oddstar.spectra.spectra import Spectra
from oddstar.threads import chunks

_TYPES = {
    "boolean": "S1", "char": "S1", "unicodeChar": "V2", "unsignedByte": "u1", "short": ">i2", "int": ">i4",
    "long": ">i8", "float": ">f4", "double": ">f8",
}  # fmt: skip
_CUT_SHORT = "its table of data is cut short or damaged. Download it again."
_COMMENT_OR_CDATA = re.compile(rb"<!--.*?(?:-->|$)|<!\[CDATA\[(.*?)(?:\]\]>|$)", re.DOTALL)

_Bodies = dict[str | None, tuple[bytes, int]]
"""The text of each TABLEDATA, and the line on which it starts."""


@dataclass(frozen=True)
class _Field:
    name: str
    datatype: str
    count: int | None
    """How many values each cell has, or None if that varies."""
    null: str | None
    """The integer that stands for a missing one."""

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(_TYPES[self.datatype])

    @property
    def is_text(self) -> bool:
        return self.dtype.kind in "SV"


def read_votable(contents: Contents, options: ReadOptions) -> Iterator[Spectra]:
    data = contents.whole().removeprefix(b"\xef\xbb\xbf").lstrip()
    data, bodies = _without_bodies(data)
    if b"<!ENTITY" in data:
        raise InputError("it defines XML entities, which no VOTable needs and which are never expanded.")
    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"it is cut short or damaged, and cannot be read as XML ({error}).") from error
    tables = root.findall(".//{*}TABLE") if root.tag.endswith("VOTABLE") else []
    if not tables:
        raise InputError("it is XML, but holds no VOTable table. Is it an archive's error page?")
    for table in tables:
        for rows in _rows(table, bodies):
            yield from spectra_in(rows, contents.source, options)


def _without_bodies(data: bytes) -> tuple[bytes, _Bodies]:
    """The document with a key in place of what each TABLEDATA holds, since an XML tree of cells is slow."""
    kept: list[bytes] = []
    bodies: _Bodies = {}
    at = counted = 0
    line = 1
    while (start := data.find(b"<TABLEDATA>", at)) >= 0 and (end := data.find(b"</TABLEDATA>", start)) >= 0:
        start += len(b"<TABLEDATA>")
        line, counted = line + data.count(b"\n", counted, start), start
        bodies[str(start)] = data[start:end], line
        kept += [data[at:start], b"%d" % start]
        at = end
    return b"".join([*kept, data[at:]]), bodies


def _rows(table: Element, bodies: _Bodies) -> Iterator[Rows]:
    elements = table.findall("{*}FIELD")
    names = [(element.get("name") or element.get("ID", "")).lower() for element in elements]
    roles = spectrum_roles(names)
    fields = [_field(name, element) for name, element in zip(names, elements, strict=True)]
    units = {name: element.get("unit", "") for name, element in zip(names, elements, strict=True)}
    meta = {param.get("name", "").lower(): param.get("value", "") for param in table.iterfind("{*}PARAM")}
    if roles.wavelength:
        meta.setdefault("medium", medium_in({}, elements[names.index(roles.wavelength)].get("ucd", "")))
    columns = _columns(table, fields, roles, bodies)
    flux = columns[roles.per_bin[0]]
    for batch in chunks(len(flux), batch_stars(flux.shape[1])) if flux.ndim == 2 else [slice(None)]:
        yield Rows({name: values[batch] for name, values in columns.items()}, units, meta)


def _field(name: str, element: Element) -> _Field:
    datatype, size = element.get("datatype", ""), element.get("arraysize", "1")
    if datatype not in _TYPES or not re.fullmatch(r"[0-9]{0,8}\*|[1-9][0-9]{0,7}", size):
        raise InputError(
            f"its column {name} is {datatype}[{size}], which is not read. Leave that column out."
        )
    values = element.find("{*}VALUES")
    return _Field(
        name, datatype, None if "*" in size else int(size), None if values is None else values.get("null")
    )


def _columns(table: Element, fields: list[_Field], roles: Roles, bodies: _Bodies) -> dict[str, NDArray[Any]]:
    data = table.find("{*}DATA/*")
    kind = "" if data is None else data.tag.rpartition("}")[2]
    stream = table.find("{*}DATA/*/{*}STREAM")
    kept = [f.is_text or f.count == 1 or f.name in roles.per_bin for f in fields]
    if data is None:
        raise InputError("its table has no rows.")
    if kind == "TABLEDATA":
        if len(data):
            raise InputError("its TABLEDATA tag has a prefix or attributes. Save it again, as with TOPCAT.")
        body, line = bodies.get(data.text, (b"", 0))
        tagged = _tagged_cells(body, len(fields), line)
        return {field.name: _from_cells(tagged, i, field) for i, field in enumerate(fields) if kept[i]}
    if kind not in ("BINARY", "BINARY2") or stream is None or stream.get("encoding") != "base64":
        raise InputError("its data is kept in another file or encoding. Save it as TABLEDATA or BINARY2.")
    try:
        packed = base64.b64decode(stream.text or "")
    except (binascii.Error, ValueError) as error:
        raise InputError(_CUT_SHORT) from error
    if not packed:
        raise InputError("its table has no rows.")
    flag_bytes = math.ceil(len(fields) / 8) if kind == "BINARY2" else 0
    fixed = all(field.count is not None for field in fields)
    flags, cells = (_fixed_cells if fixed else _varying_cells)(packed, fields, flag_bytes)
    null = np.unpackbits(flags, axis=1, count=len(fields)).astype(bool) if flag_bytes else None
    return {
        field.name: _from_binary(cells[i], field, np.zeros(len(flags), bool) if null is None else null[:, i])
        for i, field in enumerate(fields)
        if kept[i]
    }


def _fixed_cells(packed: bytes, fields: list[_Field], flag_bytes: int) -> tuple[NDArray[np.uint8], list[Any]]:
    """Each row's null flags, and each column as (rows, count)."""
    ends = np.cumsum([flag_bytes, *((field.count or 0) * field.dtype.itemsize for field in fields)])
    if len(packed) % ends[-1]:
        raise InputError(_CUT_SHORT)
    flags, *cells = np.split(np.frombuffer(packed, np.uint8).reshape(-1, ends[-1]), ends[:-1], axis=1)
    return flags, [cell.view(field.dtype) for cell, field in zip(cells, fields, strict=True)]


def _varying_cells(
    packed: bytes, fields: list[_Field], flag_bytes: int
) -> tuple[NDArray[np.uint8], list[Any]]:
    """Each row's null flags, and each column as a list of arrays."""
    flags, at = [], 0
    cells: list[list[NDArray[Any]]] = [[] for _ in fields]
    while at < len(packed):
        flags.append(list(packed[at : at + flag_bytes]))
        at += flag_bytes
        for field, column in zip(fields, cells, strict=True):
            count = field.count
            if count is None:
                count, at = int.from_bytes(packed[at : at + 4], "big"), at + 4
            if at + count * field.dtype.itemsize > len(packed):
                raise InputError(_CUT_SHORT)
            column.append(np.frombuffer(packed, field.dtype, count, at))
            at += column[-1].nbytes
    return np.array(flags, np.uint8), cells


def _from_binary(cells: Any, field: _Field, null: NDArray[np.bool_]) -> NDArray[Any]:
    if field.is_text:
        encoding = "utf-16-be" if field.datatype == "unicodeChar" else "utf-8"
        texts = [cell.tobytes().decode(encoding, "replace").partition("\0")[0] for cell in cells]
        return _from_strings(
            ["" if missing else text for text, missing in zip(texts, null, strict=True)], field
        )
    values = np.asarray(cells)[:, 0] if field.count == 1 else stack_arrays(cells, field.name)
    return _with_nulls(values.astype(values.dtype.newbyteorder("=")), field, null)


def _from_strings(texts: list[str], field: _Field) -> NDArray[Any]:
    if field.datatype == "boolean" and field.count == 1:
        return np.array([text.strip()[:1] in ("T", "t", "1") for text in texts])
    return np.array([text.strip()[:1000] for text in texts])


def _from_cells(cells: Cells, column: int, field: _Field) -> NDArray[Any]:
    if field.is_text:
        return _from_strings([html.unescape(cells.text(row, column)) for row in range(len(cells))], field)
    dtype = np.float32 if field.datatype == "float" else np.float64
    if field.count != 1:
        return cells.arrays(column, dtype)
    if field.dtype.kind == "f":
        return cells.numbers(column, dtype)
    texts = [cells.text(row, column).strip() for row in range(len(cells))]
    try:
        values = np.array([int(text or 0) for text in texts], np.int64)
    except (ValueError, OverflowError) as error:
        raise InputError(f"its column {field.name} holds something other than integers.") from error
    return _with_nulls(values, field, np.array([not text for text in texts]))


def _tagged_cells(body: bytes, width: int, first_line: int) -> Cells:
    """The cells of ``<TR><TD>...</TD>...</TR>``, found all at once from where the tags open and close."""
    if b"<!" in body:
        body = _COMMENT_OR_CDATA.sub(
            lambda m: html.escape((m[1] or b"").decode(errors="replace")).encode(), body
        )
    text = np.frombuffer(body + b"<  ", np.uint8)
    opens, closes = np.flatnonzero(text == ord("<")), np.flatnonzero(text == ord(">"))
    letter = np.where(text[opens + 1] == ord("T"), text[opens + 2], 0)
    rows, tags = np.flatnonzero(letter == ord("R")), np.flatnonzero(letter == ord("D"))
    if not len(rows):
        raise InputError("its table has no rows.")
    after = np.searchsorted(closes, opens[tags])
    counts = np.diff(np.searchsorted(tags, rows), append=len(tags))
    if (counts != width).any() or len(tags) != len(rows) * width or after[-1] == len(closes):
        raise InputError(_CUT_SHORT)
    starts = closes[after] + 1
    ends = np.where(text[starts - 2] == ord("/"), starts, opens[tags + 1])
    if (ends < starts).any():
        raise InputError(_CUT_SHORT)
    lines = first_line + np.searchsorted(np.flatnonzero(text == ord("\n")), opens[rows])
    return Cells(body, np.stack([starts, ends], axis=1).astype(np.int32).reshape(-1, width, 2), lines)


def _with_nulls(values: NDArray[Any], field: _Field, null: NDArray[np.bool_]) -> NDArray[Any]:
    if values.ndim == 2:
        return with_missing(values, np.broadcast_to(null[:, None], values.shape))
    marked = field.null and values.dtype.kind != "f"
    return with_missing(values, null | (values.astype(str) == field.null) if marked else null)
