"""Cutting delimited text into cells without copying it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.limits import check_bins
from oddstar.formats.text.decimals import MISSING, Offsets, Text, parse_cells, parse_slowly
from oddstar.kernels import inline_kernel, kernel

_TAB, _LF, _CR, _SPACE, _QUOTE, _HASH = b'\t\n\r "#'


@dataclass(frozen=True)
class Cells:
    """Where each cell of some rows lies in their text."""

    data: bytes
    bounds: Offsets
    """(rows, columns, 2) start and end, without quotes and padding."""
    lines: NDArray[np.int64]
    """(rows,) the line of the file that each row is on."""

    def __len__(self) -> int:
        return len(self.bounds)

    def take(self, rows: slice | NDArray[np.int64]) -> "Cells":
        return Cells(self.data, self.bounds[rows], self.lines[rows])

    def text(self, row: int, column: int) -> str:
        start, end = self.bounds[row, column].tolist()
        return self.data[start:end].decode(errors="replace").replace('""', '"')

    def changes(self, column: int) -> NDArray[np.int64]:
        """The rows whose cell differs from the one above it, the first row included."""
        differs = np.ones(len(self), np.bool_)
        _mark_changes(np.frombuffer(self.data, np.uint8), self.bounds, column, differs)
        return np.flatnonzero(differs)

    def numbers(self, column: int, dtype: Any, *, point: str = ".") -> NDArray[Any]:
        """A column of numbers as (rows,) float32 or float64; `point` is the decimal mark."""
        return self._parse(column, 1, dtype, point, listed=False)[:, 0]

    def arrays(self, column: int, dtype: Any, bins: int | None = None) -> NDArray[Any]:
        """A column of ``[1,2]``, ``(1, 2)`` or ``1 2`` as (rows, bins). An empty cell is a row of NaN."""
        if bins is None:
            filled = (_items(self.text(row, column)) for row in range(len(self)))
            bins = len(next((items for items in filled if len(items) > 1), [""]))
        check_bins(bins)
        if len(self) * bins > 2**24 + len(self.data):
            raise InputError(f"most rows from line {self.lines[0]} on lack the {bins} values of the first.")
        return self._parse(column, bins, dtype, ".", listed=True)

    def _parse(self, column: int, count: int, dtype: Any, point: str, *, listed: bool) -> NDArray[Any]:
        values, settled = np.empty((len(self), count)), np.empty(len(self), np.bool_)
        single = np.dtype(dtype) == np.float32
        text = np.frombuffer(self.data, np.uint8)
        parse_cells(text, self.bounds, column, ord(point), single, listed, values, settled)
        for row in np.flatnonzero(~settled).tolist():
            cell = self.text(row, column)
            items = _items(cell) if listed else [cell]
            if len(items) != count and (len(items) > 1 or items[0].lower() not in MISSING):
                raise InputError(
                    f"line {self.lines[row]} has an array of {len(items)} values, but others have {count}. "
                    "A file must have one grid."
                )
            values[row] = [parse_slowly(item, point, single, self.lines[row]) for item in items]
        with np.errstate(over="ignore"):
            return values.astype(dtype, copy=False)


def split_cells(data: bytes, separator: str, width: int, first_line: int) -> tuple[Cells, int]:
    """The rows of whole lines of text, and the number of the next line. A space separates by any padding.

    Comments and rows with nothing in them are passed over.
    """
    text = np.frombuffer(data, np.uint8)
    room = min(len(data) // width, _count_breaks(text)) + 2
    bounds, lines = np.empty((room, width, 2), np.int32), np.empty(room, np.int64)
    rows, line, found = _split(text, ord(separator), first_line, bounds, lines)
    if found < 0:
        raise InputError(f'line {line} has a quote (") that is not closed. Is the file cut short?')
    if found != width:
        cause = "Is the file cut short?" if found < width else "Is there a stray separator?"
        raise InputError(f"line {line} has {found} value{'s' * (found != 1)} where {width} belong. {cause}")
    return Cells(data, bounds[:rows], lines[:rows]), line


def _items(cell: str) -> list[str]:
    inner = cell.strip()
    if inner[:1] + inner[-1:] in ("[]", "()"):
        inner = inner[1:-1]
    return [item.strip() for item in inner.split(",")] if "," in inner else inner.split() or [""]


@kernel
def _count_breaks(text: Text) -> int:
    count = 0
    for at in range(len(text)):
        count += (text[at] == _LF) | (text[at] == _CR)
    return count


@kernel
def _split(
    text: Text, separator: int, line: int, bounds: Offsets, lines: NDArray[np.int64]
) -> tuple[int, int, int]:
    """Returns the rows found, the line reached, and how many cells that line has if they are wrong."""
    width = bounds.shape[1]
    rows = at = 0
    while at < len(text):
        at = _skip_padding(text, at, separator)
        found = filled = 0
        more = at < len(text) and not _is_comment(text, at)
        while more:
            start, end, at = _next_cell(text, at, separator)
            if start < 0:
                return rows, line, -1
            if found < width:
                bounds[rows, found, 0], bounds[rows, found, 1] = start, end
            found += 1
            filled = found if end > start else filled
            more = at < len(text) and text[at] != _LF and text[at] != _CR
            if more:
                at = _skip_padding(text, at + 1, separator)
        if filled > width or 0 < filled <= found < width:
            return rows, line, max(filled, min(found, width))
        if filled:
            lines[rows] = line
            rows += 1
        while at < len(text) and text[at] != _LF and text[at] != _CR:
            at += 1
        at += 2 if at + 1 < len(text) and text[at] == _CR and text[at + 1] == _LF else 1
        line += 1
    return rows, line, width


@inline_kernel
def _is_comment(text: Text, at: int) -> bool:
    """A row that starts with a spreadsheet's #N/A or #DIV/0! is no comment, and must not vanish."""
    if text[at] != _HASH or at + 2 >= len(text):
        return text[at] == _HASH
    return not (
        ord("A") <= text[at + 1] <= ord("Z")
        and (ord("A") <= text[at + 2] <= ord("Z") or text[at + 2] == ord("/"))
    )


@inline_kernel
def _skip_padding(text: Text, at: int, separator: int) -> int:
    while at < len(text) and (text[at] == _SPACE or (text[at] == _TAB and separator != _TAB)):
        at += 1
    return at


@inline_kernel
def _next_cell(text: Text, at: int, separator: int) -> tuple[int, int, int]:
    """A cell's start and end, and where the separator or line end after it is. -1 if a quote stays open."""
    start = at
    quoted = at < len(text) and text[at] == _QUOTE
    while at < len(text) and text[at] == _QUOTE and quoted:  # A doubled quote closes and opens again.
        at += 1
        while at < len(text) and text[np.uintp(at)] != _QUOTE and text[np.uintp(at)] != _LF:
            at += 1
        if at == len(text) or text[at] != _QUOTE:
            return -1, at, at
        at += 1
    also = _TAB if separator == _SPACE else separator
    while at < len(text):
        character = text[np.uintp(at)]
        if character == separator or character == also or character == _LF or character == _CR:  # noqa: SIM109
            break
        at += 1
    end = at
    while end > start and (text[end - 1] == _SPACE or text[end - 1] == _TAB):
        end -= 1
    if quoted and text[end - 1] == _QUOTE:
        return start + 1, end - 1, at
    return start, end, at


@kernel
def _mark_changes(text: Text, bounds: Offsets, column: int, differs: NDArray[np.bool_]) -> None:
    for row in range(1, len(bounds)):
        start, above = bounds[row, column, 0], bounds[row - 1, column, 0]
        length = bounds[row, column, 1] - start
        if length == bounds[row - 1, column, 1] - above:
            bits = 0
            for i in range(length):
                bits |= text[np.uintp(start + i)] ^ text[np.uintp(above + i)]
            differs[row] = bits != 0
