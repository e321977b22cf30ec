"""Reading decimal numbers, correctly rounded: a kernel for the usual ones, and Python for the rest."""

import math
import re
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.kernels import borrowing_kernel, inline_kernel

MISSING = frozenset({"", "nan", "-nan", "null", "none", "na", "n/a", "#n/a", "--", "indef"})
NUMBER = re.compile(
    r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[ed][+-]?[0-9]+)?|inf|infinity)", re.IGNORECASE
)

Text = NDArray[np.uint8]
Offsets = NDArray[np.int32]

_TAB, _CR, _SPACE, _PLUS, _COMMA, _MINUS, _ZERO = b"\t\r +,-0"
_LOWER = 32  # the bit that makes a letter lower case
_A, _E, _N = b"aen"
_OPEN_ROUND, _CLOSE_ROUND, _OPEN_SQUARE, _CLOSE_SQUARE = b"()[]"
_POWERS = np.array([float(10**exponent) for exponent in range(80)])
_EXACT_POWERS = 22
_FULL = 10**17  # One more digit still fits in an int64; those after it are dropped.
_UNSETTLED = -1


def parse_slowly(item: str, point: str, single: bool, line: int) -> float:
    """The slow and general way to read a number, for what the kernel leaves unsettled."""
    text = item.strip().lower().replace("\N{MINUS SIGN}", "-")
    if text in MISSING:
        return math.nan
    if point != ".":
        text = text.replace(".", "?").replace(point, ".")
    if not NUMBER.fullmatch(text):
        raise InputError(f"line {line} has {item[:40]!r} where a number belongs.")
    text = text.replace("d", "e")
    value = float(text)
    if single and 0 < abs(value) < math.inf and Decimal(text) != Decimal(value):
        # Rounding twice can end on the wrong float32, unless the first rounding is to an odd last bit.
        odd = np.float64(value).view(np.int64) & 1
        return (
            value if odd else math.nextafter(value, math.inf if Decimal(text) > Decimal(value) else -math.inf)
        )
    return value


@borrowing_kernel
def parse_cells(
    text: Text,
    bounds: Offsets,
    column: int,
    point: int,
    single: bool,
    listed: bool,
    values: NDArray[np.float64],
    settled: NDArray[np.bool_],
) -> None:
    """Read the cells that are spelled in the usual way, and whose rounding is beyond doubt."""
    for row in range(len(bounds)):
        at, end = bounds[row, column, 0] + 0, bounds[row, column, 1] + 0  # as int64
        if at == end:
            for i in range(values.shape[1]):
                values[row, i] = np.nan
            settled[row] = True
            continue
        square = text[at] == _OPEN_SQUARE and text[end - 1] == _CLOSE_SQUARE
        if listed and (square or (text[at] == _OPEN_ROUND and text[end - 1] == _CLOSE_ROUND)):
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
            values[row, i], at = _number(text, at, end, point, single)
            if at == _UNSETTLED:
                break
        settled[row] = at == end and (commas == 0 or commas == values.shape[1] - 1)


@inline_kernel
def _number(text: Text, at: int, end: int, point: int, single: bool) -> tuple[float, int]:
    """The number at `at`, and where it ends."""
    if at + 3 <= end and text[np.uintp(at)] | _LOWER == _N:
        is_nan = text[at + 1] | _LOWER == _A and text[at + 2] | _LOWER == _N
        return np.nan, at + 3 if is_nan else _UNSETTLED
    sign = 1.0
    if at < end and text[np.uintp(at)] == _MINUS:
        sign, at = -1.0, at + 1
    start = at
    whole, digits, at = _digits(text, at, end, 0)
    exponent = at - start - digits
    if at < end and text[np.uintp(at)] == point:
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
    value = whole / _POWERS[-exponent] if exponent < 0 else whole * _POWERS[exponent]
    if single:
        # The value is off by under 4e-16 of itself, which matters only if it is that near to a tie.
        sure = np.float32(value * (1 - 1e-15)) == np.float32(value * (1 + 1e-15))
    else:
        # Both factors are exact, so the one operation on them rounded correctly (Clinger 1990).
        sure = whole < 2**53 and abs(exponent) <= _EXACT_POWERS
    return sign * value, at if sure else _UNSETTLED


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
