"""Cutting delimited text, as people and spreadsheets save it, into a header and cells."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from oddstar.errors import InputError
from oddstar.tables.columns import Table
from oddstar.tables.escapes import literal_name
from oddstar.tables.spelling import SPREADSHEET_ERRORS, line_of
from oddstar.threads import chunks

MAX_LINE_CHARACTERS = 2**25
MAX_COLUMNS = 5000
HEADER_ROWS = 50
"""The header must be among this many first rows, not counting comments and blank rows."""

SEPARATORS = (";", "\t", "|", ",", " ")

_BATCH_CELLS = 500_000
_COUNTED_AT_ONCE = 2**20
_BLANK = "-+=:| \t"

# The module's own limit is too low for the header of an exported list of ids.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))


@dataclass(frozen=True)
class Layout:
    """Where a text table's header is, and what separates its cells."""

    separator: str
    names: list[str]
    line: int
    """The header's line, from 1; without a header, the line above the first row."""


def name_key(name: str) -> str:
    """What is left of a column's name when case, spaces and punctuation are ignored."""
    return "".join(filter(str.isalnum, name.lower())) or name


def find_layout(text: str, id_names: Sequence[str]) -> Layout | None:
    """Find the header: the row that names an id column and is as wide as the rows below it.

    Titles may stand above it, and it may itself be a comment. None if no row names an id column.
    """
    keys = [name_key(name) for name in id_names]
    candidates = [found for separator in SEPARATORS for found in _candidates(text, separator, keys)]
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _candidates(text: str, separator: str, keys: list[str]) -> Iterator[tuple[tuple[int, ...], Layout]]:
    """Each row that could be the header, after a key that sorts the likeliest first."""
    rows = _first_rows(text, separator)
    data = [(line, cells) for line, cells in rows if not is_comment(cells[0])]
    for line, cells in rows:
        ranks = [keys.index(key) for key in map(name_key, cells) if key in keys]
        # "Star 1" is a star's name, not two columns.
        if not ranks or (separator == " " and any(map(str.isdecimal, cells))):
            continue
        below = [row for number, row in data if number > line][:10]
        misfit = sum(not _fits(row, len(cells)) for row in below) > len(below) / 2
        if is_comment(cells[0]) and (misfit or (data and data[0][0] < line)):
            continue
        width = sum(bool(cell.strip()) for cell in cells)
        names = [cells[0].lstrip("# "), *cells[1:]]
        yield (
            (misfit, separator == " ", min(ranks), -width, is_comment(cells[0]), -len(cells)),
            Layout(separator, names, line),
        )


def _first_rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    """The first rows, each line cut alone so that a stray quote in a title spoils nothing."""
    rows, data_rows = [], 0
    for number, line in enumerate(io.StringIO(text[: 2**20], newline=""), 1):
        comment = is_comment(line)
        if separator == " ":
            line = ("#" + line.lstrip("# \t") if comment else line).strip().replace("\t", " ")
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        if any(map(str.strip, cells)):
            rows.append((number, cells))
            data_rows += not comment
        if data_rows > HEADER_ROWS + 10 or len(rows) > 5000:
            break
    return rows


def is_comment(start: str) -> bool:
    """A row whose first cell is a spreadsheet's #N/A is a star's, and must not vanish."""
    return start.startswith("#") and not start.lower().startswith(SPREADSHEET_ERRORS)


def _fits(cells: list[str], width: int) -> bool:
    return len(cells) >= width and not any(map(str.strip, cells[width:]))


def read_cells(text: str, layout: Layout, source: str) -> Table:
    """The rows below the header of a whole file's text, as `cut_rows` gives them."""
    start = sum(map(len, islice(io.StringIO(text, newline=""), layout.line)))
    return cut_rows(text[start:].encode(), layout, layout.line + 1, source)


def cut_rows(data: bytes, layout: Layout, first_line: int, source: str = "") -> Table:
    """Whole lines of a table as columns of text, without blank rows, comments and repeats of the header."""
    width = len(layout.names)
    if width > MAX_COLUMNS:
        raise InputError(f"{source or 'it'} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    schema = {str(number): pl.String for number in range(width)}
    if (frame := _tidy_rows(data, layout, schema)) is not None:
        lines = pl.int_range(first_line, first_line + len(frame), eager=True)
    else:
        records = _records(data.decode(errors="replace"), layout, first_line, source)
        frames, numbers = [pl.DataFrame(schema=schema)], []
        while batch := list(islice(records, _BATCH_CELLS // width)):
            numbers += [line for line, _ in batch]
            cells = list(zip(*(row for _, row in batch), strict=True))
            frames.append(pl.DataFrame(cells, schema, orient="col"))
        frame, lines = pl.concat(frames), pl.Series(numbers, dtype=pl.Int64)
    columns = [c.alias(literal_name(name)) for c, name in zip(frame, layout.names, strict=True)]
    return Table(columns, lines=lines)


def _tidy_rows(data: bytes, layout: Layout, schema: Mapping[str, Any]) -> pl.DataFrame | None:
    """The rows as Polars cuts them, far faster than `_records`; None unless each line is a full row."""
    quoted = b'"' in data
    if layout.separator == " " and not quoted:
        data = b"\n".join(b" ".join(line.split()) for line in data.splitlines()) + b"\n"
    elif layout.separator == " " or (b"\r" in data and data.count(b"\r") != data.count(b"\r\n")):
        return None
    try:
        frame = pl.read_csv(data, has_header=False, separator=layout.separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    first, last = pl.first(), pl.last()
    untidy = last.is_null() | first.str.starts_with("#") | (first.str.strip_chars(_BLANK) == "")
    if quoted:  # Polars keeps a quote that follows padding, and takes one that is open to the end.
        untidy |= pl.any_horizontal(pl.all().str.starts_with(" ") | pl.all().str.contains('["\n]'))
    if frame.select((untidy | (first == layout.names[0])).any()).item():
        return None
    return frame if len(frame) == count_lines(data) + (not data.endswith(b"\n")) else None


def count_lines(data: bytes) -> int:
    """How many line ends there are."""
    text = np.frombuffer(data, np.uint8)
    found = (np.count_nonzero(text[some] == ord("\n")) for some in chunks(len(text), _COUNTED_AT_ONCE))
    return int(sum(found)) or data.count(b"\r")


def _records(text: str, layout: Layout, first_line: int, source: str) -> Iterator[tuple[int, list[str]]]:
    start = 0  # the line on which the row being read began; 0 between rows

    def data_lines() -> Iterator[str]:
        nonlocal start
        for number, line in enumerate(io.StringIO(text, newline=""), first_line):
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{line_of(source, number)} is over {MAX_LINE_CHARACTERS:,} characters long."
                )
            if start or not is_comment(line.lstrip(" ")):
                start = start or number
                yield line.strip().replace("\t", " ") + "\n" if layout.separator == " " else line
        if start:
            raise InputError(f'{line_of(source, start)}: a quote (") is never closed. Is the file cut short?')

    named = max((index + 1 for index, name in enumerate(layout.names) if name.strip()), default=0)
    width = len(layout.names)
    try:
        for cells in csv.reader(data_lines(), delimiter=layout.separator, skipinitialspace=True):
            line, start = start, 0
            if cells == layout.names or not any(cell.strip(_BLANK) for cell in cells):
                continue
            if len(cells) != width:
                if len(cells) < named or any(map(str.strip, cells[width:])):
                    cause = "Is the file cut short?" if len(cells) < named else "Is a separator unquoted?"
                    raise InputError(
                        f"{line_of(source, line)} has {len(cells)} cells where {named} belong. {cause}"
                    )
                cells = (cells + [""] * width)[:width]
            yield line, cells
    except csv.Error as error:
        raise InputError(f'{line_of(source, start)}: {error}. Is a quote (") left open?') from error
