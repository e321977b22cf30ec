"""Spectra in text: Gaia's bulk ECSV, CSV and ECSV from DataLink or anywhere, and bare columns of numbers."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.assembly import one_id
from oddstar.formats.column_names import Roles, spectrum_roles
from oddstar.formats.from_table import Rows, spectra_in
from oddstar.formats.limits import MAX_BINS, MAX_LINE_BYTES, batch_stars, check_bins, check_whole
from oddstar.formats.options import ReadOptions
from oddstar.formats.sources import Contents
from oddstar.formats.surveys import gaia, indo_us
from oddstar.formats.text.cells import Cells, split_cells
from oddstar.formats.text.decimals import MISSING, NUMBER
from oddstar.formats.text.header import Header, find_header
from oddstar.spectra.ids import parse_ids
from oddstar.spectra.spectra import Spectra
from oddstar.tables.spelling import MISSING as NO_VALUE
from oddstar.threads import chunks

_META = re.compile(
    r"\b(source_id|solution_id|spatialLocation|simulated|combined_transits|combined_ccds|deblended_ccds)"
    r":[ \t]*(\[[^\]]*\]|[^,}\n]*)"
)
_ITEM = rf"(?:{NUMBER.pattern}|nan|null|true|false)"
_ARRAY = re.compile(rf"[(\[]\s*{_ITEM}?[,\s)\]]|(?:{_ITEM}\s+){{3}}", re.IGNORECASE)
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}(,[0-9]{3})+")


def read_text(contents: Contents, options: ReadOptions) -> Iterator[Spectra]:
    if b"\0" in contents.head:
        raise InputError("it is in no format that holds spectra. If it is text, save it as UTF-8.")
    header = find_header(contents.head)
    roles = spectrum_roles(header.names)
    blocks = filter(len, _cell_blocks(contents, header))
    first = next(blocks, None)
    if first is None:
        raise InputError("its table has no rows.")
    described = _describe(header, roles)
    read = _star_rows if _has_arrays(first, header.names.index(roles.per_bin[0])) else _bin_rows
    for columns in read(chain([first], blocks), header.names, roles):
        cards = indo_us.cards_in(header.above)
        if indo_us.is_indo_us(cards) and roles.wavelength:
            yield indo_us.spectrum(
                cards, columns[roles.wavelength], columns[roles.per_bin[0]], contents.source
            )
        else:
            yield from spectra_in(replace(described, columns=columns), contents.source, options)


def _cell_blocks(contents: Contents, header: Header) -> Iterator[Cells]:
    """The rows, a block of whole lines at a time."""
    blocks = contents.blocks()
    rest, line = next(blocks)[header.offset :], header.line
    for block in blocks:
        # A carriage return at the very end may be half of a line end.
        cut = (block.rfind(b"\n") + 1) or (block.rfind(b"\r", 0, -1) + 1)
        if cut:
            cells, line = split_cells(
                b"".join([rest, memoryview(block)[:cut]]), header.separator, len(header.names), line
            )
            yield cells
        rest = block[cut:] if cut else rest + block
        if len(rest) > MAX_LINE_BYTES:
            raise InputError(f"a line is longer than {MAX_LINE_BYTES // 2**20} MiB, the limit.")
    yield split_cells(rest, header.separator, len(header.names), line)[0]


def _describe(header: Header, roles: Roles) -> Rows:
    """What the lines above the table say, as `Rows` without columns."""
    if "%ECSV" not in header.above[:12]:
        about = [line for line in header.above.lower().splitlines() if "wave" in line or "lambda" in line]
        return Rows({}, header.units, {"medium": " ".join(about)}, header.assumptions)
    columns, _, table_meta = header.above.partition("\n# meta:")
    meta = {key.lower(): value.strip(" '\"") for key, value in _META.findall(table_meta)}
    units = {}
    for column in re.split(r"\bname: ", columns)[1:]:
        name, unit = re.match(r"[^,}\n]*", column), re.search(r"\bunit: ([^,}\n]*)", column)
        if name and unit and name[0].strip(" '\"").lower() == roles.wavelength:
            units[roles.wavelength] = unit[1].strip(" '\"")
    return Rows({}, units, meta)


def _has_arrays(cells: Cells, column: int) -> bool:
    texts = (cells.text(row, column) for row in range(len(cells)))
    first = next((text for text in texts if text.lower() not in MISSING), "")
    return bool(_ARRAY.match(first[:1000].lstrip()))


def _star_rows(
    blocks: Iterator[Cells], names: tuple[str, ...], roles: Roles
) -> Iterator[dict[str, NDArray[Any]]]:
    bins = None
    for block in blocks:
        for rows in chunks(len(block), batch_stars(bins or 0)):
            cells = block.take(rows)
            columns = {}
            for name in roles.per_bin:
                columns[name] = cells.arrays(names.index(name), _dtype(name, roles), bins)
                bins = columns[name].shape[1]
            for index, name in enumerate(names):
                if name not in columns and not _has_arrays(cells, index):
                    columns[name] = _ids(cells, index) if name == roles.source_id else _scalars(cells, index)
            yield columns


def _bin_rows(
    blocks: Iterator[Cells], names: tuple[str, ...], roles: Roles
) -> Iterator[dict[str, NDArray[Any]]]:
    parts: list[dict[str, NDArray[Any]]] = []
    point, size, bins = "", 0, 0
    for cells in blocks:
        size += len(cells.data)
        check_whole(size)
        starts = cells.changes(names.index(roles.source_id)) if roles.source_id else [0]
        bins = bins + len(cells) if len(starts) == 1 else 0
        if bins > MAX_BINS:
            check_bins(bins)
        point = point or _decimal_mark(cells, [names.index(name) for name in roles.per_bin])
        part = {
            name: cells.numbers(names.index(name), _dtype(name, roles), point=point) for name in roles.per_bin
        }
        if roles.source_id:
            part[roles.source_id] = _ids(cells, names.index(roles.source_id))
        for name in {*gaia.RVS_COLUMNS, "solution_id"}.intersection(names):
            part[name] = _scalars(cells, names.index(name))
        parts.append(part)
    yield {name: np.concatenate([part[name] for part in parts]) for name in sorted(parts[0])}


def _dtype(name: str, roles: Roles) -> type:
    # Variances of fluxes in physical units are too small or too large for float32.
    return np.float32 if name in (roles.flux, roles.flux_error) else np.float64


def _decimal_mark(cells: Cells, columns: list[int]) -> str:
    """A comma if the numbers have commas and no points, unless those commas could mark thousands."""
    texts = []
    for row in range(min(len(cells), 100)):
        texts += [cells.text(row, column) for column in columns]
        if any("." in text for text in texts[-len(columns) :]):
            return "."
    return "," if any("," in text and not _THOUSANDS.fullmatch(text) for text in texts) else "."


def _ids(cells: Cells, column: int) -> NDArray[Any]:
    starts = cells.changes(column)
    texts = [cells.text(row, column) for row in starts]
    if len(texts) == 1 and texts[0].isdecimal():
        ids = one_id(texts[0])
    else:
        ids = parse_ids(texts, lines=cells.lines[starts].tolist())
    return _spread(ids, starts, len(cells))


def _scalars(cells: Cells, column: int) -> NDArray[Any]:
    """A column as integers if it can be, else as floats, else as text."""
    starts = cells.changes(column)
    distinct = cells.take(starts)
    texts = [distinct.text(row, column) for row in range(len(distinct))]
    filled = [text for text in texts if text.lower() not in MISSING]
    whole = all(re.fullmatch(r"-?[0-9]+", text) for text in filled)
    # Leading zeros, and integers too long for their type, would be lost.
    limit = 2**63 if len(filled) == len(texts) else 2**53
    exact = whole and all(
        len(text) <= 20 and abs(int(text)) < limit and str(int(text)) == text for text in filled
    )
    values = np.array(["" if text in NO_VALUE else text[:1000] for text in texts])
    if exact and len(filled) == len(texts):
        values = values.astype(np.int64)
    elif exact or not whole:
        with suppress(InputError):
            values = distinct.numbers(column, np.float64, point=_decimal_mark(distinct, [column]))
    return _spread(values, starts, len(cells))


def _spread(values: NDArray[Any], starts: NDArray[np.int64], rows: int) -> NDArray[Any]:
    """Each value from the row where it starts to the row where the next does."""
    return values.repeat(rows if len(starts) == 1 else np.diff(starts, append=rows))
