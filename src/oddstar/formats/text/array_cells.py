"""Cells that hold a whole spectrum, as in Gaia's bulk files. A kernel reads them twice as fast as Polars."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.limits import check_bins
from oddstar.formats.rows import ragged
from oddstar.kernels import borrowing_kernel, inline_kernel
from oddstar.tables.spelling import MISSING_NUMBER, numbers

Text = NDArray[np.uint8]
Aside = dict[bytes, memoryview]

_TAB, _CR, _SPACE, _PLUS, _COMMA, _POINT, _MINUS, _ZERO = b"\t\r +,.-0"
_LOWER = 32  # the bit that makes a letter lower case
_A, _E, _N = b"aen"
_OPEN_ROUND, _CLOSE_ROUND, _OPEN_SQUARE, _CLOSE_SQUARE = b"()[]"
_POWERS = np.array([float(10**exponent) for exponent in range(80)])
_FULL = 10**17  # One more digit still fits in an int64; those after it are dropped.
_SHORT = 16
_KEPT_BYTES = 1000  # As much as a column of text keeps of a cell.
_LOOKED_AT = 2**16
_UNSETTLED = -1


def set_aside(data: bytes) -> tuple[bytes, Aside]:
    """Lines of text with their long quoted arrays cut short, and those arrays by what stands in for them.

    They are nearly all of a bulk file, which would take as long to cut into cells as they take to read.
    """
    kept: list[bytes | memoryview] = []
    aside: Aside = {}
    view, done, stop = memoryview(data), 0, -1
    while (start := data.find(b'"', stop + 1) + 1) and (stop := data.find(b'"', start)) >= 0:
        if stop - start < 2 * _KEPT_BYTES:
            if not aside and stop > _LOOKED_AT:
                break
        elif data[start] in b"[(" and all(data.find(blank, start, stop) < 0 for blank in b"\n\r\t"):
            stand_in = data[start : start + _KEPT_BYTES] + b" and more, at %d" % start
            kept += view[done:start], stand_in
            aside[stand_in], done = view[start:stop], stop
    return b"".join([*kept, view[done:]]) if aside else data, aside


def read_arrays(
    cells: pl.Series,
    lines: pl.Series,
    bins: int | None = None,
    *,
    may_differ: bool = False,
    aside: Aside | None = None,
) -> NDArray[Any]:
    """A column of ``[1,2]``, ``(1, 2)`` or ``1 2`` as (rows, bins). An empty cell is a row of NaN.

    Numbers are exact to two bits of a float64. If rows `may_differ` in length and do, they are `ragged`.
    """
    encoded = [
        aside.get(cell, cell) if aside else cell for cell in cells.fill_null("").cast(pl.Binary).to_list()
    ]
    bins = bins or len(next((items for items in map(_items, encoded) if len(items) > 1), [""]))
    check_bins(bins)
    ends = np.cumsum([0, *map(len, encoded)])
    if len(cells) * bins > 2**24 + ends[-1]:
        raise InputError(f"most rows from line {lines[0]} on lack the {bins} values of the first.")
    values, settled = np.empty((len(cells), bins)), np.empty(len(cells), np.bool_)
    _parse(np.frombuffer(b"".join(encoded), np.uint8), ends, values, settled)
    rows = list(values)
    for row in np.flatnonzero(~settled).tolist():
        items = _items(encoded[row])
        empty = len(items) == 1 and items[0].lower() in MISSING_NUMBER
        if len(items) != bins and not empty and not may_differ:
            raise InputError(
                f"line {lines[row]} has an array of {len(items)} values, but others have {bins}. "
                "Without wavelengths of their own, all rows need the same number."
            )
        found = numbers(pl.Series(items), pl.Series([lines[row]] * len(items))).to_numpy()
        if empty or len(items) == bins:
            values[row] = found
        else:
            rows[row] = found
    return values if all(len(row) == bins for row in rows) else ragged(rows)


def _items(cell: bytes | memoryview) -> list[str]:
    inner = str(cell, errors="replace").strip()
    if inner[:1] + inner[-1:] in ("[]", "()"):
        inner = inner[1:-1]
    return [item.strip() for item in inner.split(",")] if "," in inner else inner.split() or [""]


@borrowing_kernel
def _parse(
    text: Text, ends: NDArray[np.int64], values: NDArray[np.float64], settled: NDArray[np.bool_]
) -> None:
    """Read the cells that are spelled in the usual way."""
    for row in range(len(values)):
        at, end = ends[row], ends[row + 1]
        if at == end:
            settled[row] = False
            continue
        square = text[at] == _OPEN_SQUARE and text[end - 1] == _CLOSE_SQUARE
        if square or (text[at] == _OPEN_ROUND and text[end - 1] == _CLOSE_ROUND):
            at, end = at + 1, end - 1
        commas = 0
        for i in range(values.shape[1]):
            before = at
            if i > 0 and at < end and text[np.uintp(at)] == _COMMA:
                commas += 1
                at += 1
            while at < end and (text[np.uintp(at)] == _SPACE or _TAB <= text[np.uintp(at)] <= _CR):
                at += 1
            if i > 0 and at == before:
                at = _UNSETTLED
                break
            values[row, i], at = _number(text, at, end)
            if at == _UNSETTLED:
                break
        settled[row] = at == end and (commas == 0 or commas == values.shape[1] - 1)


@inline_kernel
def _number(text: Text, at: int, end: int) -> tuple[float, int]:
    """The number at `at`, and where it ends."""
    if at + _SHORT < end and text[np.uintp(at + 1)] == _POINT and 0 <= text[np.uintp(at)] - _ZERO <= 9:
        # As nearly all of a normalized spectrum's numbers are written, which needs fewer questions.
        whole, stop = text[np.uintp(at)] - _ZERO, at + 2
        while 0 <= text[np.uintp(stop)] - _ZERO <= 9 and stop < at + _SHORT:
            whole, stop = whole * 10 + (text[np.uintp(stop)] - _ZERO), stop + 1
        if text[np.uintp(stop)] == _COMMA:
            return whole / _POWERS[np.uintp(stop - at - 2)], stop
    if at + 3 <= end and text[np.uintp(at)] | _LOWER == _N:
        is_nan = text[at + 1] | _LOWER == _A and text[at + 2] | _LOWER == _N
        return np.nan, at + 3 if is_nan else _UNSETTLED
    sign = 1.0
    if at < end and text[np.uintp(at)] == _MINUS:
        sign, at = -1.0, at + 1
    start = at
    whole, digits, at = _digits(text, at, end, 0)
    exponent = at - start - digits
    if at < end and text[np.uintp(at)] == _POINT:
        whole, decimals, at = _digits(text, at + 1, end, whole)
        digits += decimals
        exponent -= decimals
    if digits == 0:
        return np.nan, _UNSETTLED
    if at + 1 < end and text[np.uintp(at)] | _LOWER == _E:
        negative = text[at + 1] == _MINUS
        at += 2 if negative or text[at + 1] == _PLUS else 1
        power, digits, at = _digits(text, at, end, 0)
        if not 0 < digits <= 3:
            return np.nan, _UNSETTLED
        exponent += -power if negative else power
    if abs(exponent) >= len(_POWERS):
        return np.nan, _UNSETTLED
    return sign * (whole / _POWERS[-exponent] if exponent < 0 else whole * _POWERS[exponent]), at


@inline_kernel
def _digits(text: Text, at: int, end: int, whole: int) -> tuple[int, int, int]:
    """Append a run of digits to `whole`. Returns it, how many of them it had room for, and their end."""
    start = at
    while at < end and whole < _FULL and 0 <= text[np.uintp(at)] - _ZERO <= 9:
        whole = whole * 10 + (text[np.uintp(at)] - _ZERO)
        at += 1
    taken = at - start
    while at < end and 0 <= text[np.uintp(at)] - _ZERO <= 9:
        at += 1
    return whole, taken, at
