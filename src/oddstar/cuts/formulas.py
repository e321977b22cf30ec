"""The values in a cut: columns, literals and arithmetic on them, with missing values as nulls."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from oddstar.cuts.text import Term, unquote
from oddstar.errors import InputError

FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.absolute,
    "sqrt": np.sqrt,
    "log10": np.log10,
    "ln": np.log,
    "exp": np.exp,
    "pow": np.power,
    "power": np.power,
    "hypot": np.hypot,
    "floor": np.floor,
    "ceil": np.ceil,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "radians": np.radians,
    "degrees": np.degrees,
}
_OPERATORS: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": np.mod,
}
_EXACT: dict[str, Callable[[Any, Any], Any]] = {"+": operator.add, "-": operator.sub, "%": operator.mod}
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")


def plain(values: pl.Series) -> pl.Series:
    """A column as numbers, flags or text, with NaN as null: Polars would rank NaN above every number."""
    if values.dtype.is_float():
        return values.fill_nan(None)
    if values.dtype.is_decimal() or values.dtype == pl.Null:
        return values.cast(pl.Float64)
    if values.dtype.is_integer() or values.dtype == pl.Boolean:
        return values
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object, pl.Duration):
        raise InputError(f"The column {values.name} holds neither numbers nor text.")
    return values.cast(pl.String)


def literals(words: Sequence[str]) -> pl.Series:
    """Numbers, or quoted texts, as they were typed. Whole numbers stay exact."""
    texts = sum(word[0] == "'" for word in words)
    name = words[0][:40]
    if texts == len(words):
        return pl.Series(name, [unquote(word) for word in words], pl.String)
    if texts:
        raise InputError(f"The list that starts with {name} mixes numbers and text.")
    if all(map(_INTEGER.fullmatch, words)):
        return pl.Series(name, [int(word) for word in words], pl.Int128)
    return pl.Series(name, [float(word) for word in words], pl.Float64)


def value_of(term: Term, column: Callable[[str], pl.Series]) -> pl.Series:
    """A formula's value for every star, or a single value if it names no column."""
    if term.operation == "column":
        return plain(column(*term.arguments))
    if term.operation == "literal":
        return literals(term.arguments)
    operands = [as_numbers(value_of(argument, column)) for argument in term.arguments]
    name = operands[0].name
    # Ids do not fit in a float, and `source_id % 10 = 0` is a common way to draw a sample.
    if term.operation in _EXACT and all(operand.dtype.is_integer() for operand in operands):
        first, second = (pl.lit(operand.cast(pl.Int128)) for operand in operands)
        return pl.select(_EXACT[term.operation](first, second)).to_series().alias(name)
    with np.errstate(all="ignore"):
        result = (FUNCTIONS | _OPERATORS)[term.operation](*map(as_floats, operands))
    return pl.Series(name, np.where(np.isfinite(result), result, np.nan), nan_to_null=True)


def as_numbers(values: pl.Series) -> pl.Series:
    """Numbers unchanged and flags as 0 or 1. Text is refused."""
    if values.dtype == pl.String:
        raise InputError(f"{values.name} is text, but a number is needed here.")
    return values.cast(pl.Int8) if values.dtype == pl.Boolean else values


def as_floats(values: pl.Series) -> np.ndarray:
    """(n,) float64, NaN where missing."""
    return as_numbers(values).cast(pl.Float64).to_numpy()


def comparable(first: pl.Series, second: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Two values in one type.

    Beside a single-precision column a number is rounded likewise, so that ``bp_rp <= 0.1`` holds for a star
    whose table shows 0.1.
    """
    kinds = {first.dtype, second.dtype}
    if pl.String in kinds:
        if len(kinds) == 1:
            return first, second
        text, number = (first, second) if first.dtype == pl.String else (second, first)
        raise InputError(
            f"{text.name} is text and {number.name} is a number, so they cannot be compared. "
            "Write text in 'single quotes' and numbers without."
        )
    first, second = as_numbers(first), as_numbers(second)
    common: type[pl.DataType] = pl.Float64
    if first.dtype.is_integer() and second.dtype.is_integer():
        common = pl.Int128
    elif pl.Float32 in kinds:
        common = pl.Float32
    return first.cast(common), second.cast(common)
