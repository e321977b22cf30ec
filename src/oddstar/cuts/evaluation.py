"""Which stars meet a parsed cut.

A comparison with a missing value is false, and NOT gives exactly the other stars. So selections obey the
laws of sets, and subtracting one never loses a star for lack of a value.
"""

import operator
import re
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.cuts.formulas import as_floats, comparable, literals, value_of
from oddstar.cuts.text import Term, unquote
from oddstar.errors import InputError

_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}


class Subject(Protocol):
    """The stars that a cut is evaluated on."""

    def __len__(self) -> int: ...

    def column(self, name: str) -> pl.Series: ...

    def rows_with_ids(self, ids: Sequence[str]) -> NDArray[np.int64]:
        """Rows of those ids that are present."""

    def rows_related(self, term: Term) -> NDArray[np.int64]:
        """Rows for ``neighbors``, ``same_leaves`` or ``in_group``."""

    def mask(self, term: Term) -> NDArray[np.bool_]:
        """`evaluate`, perhaps remembered from an earlier call."""


def evaluate(term: Term, stars: Subject) -> NDArray[np.bool_]:
    """(n,) whether each star meets a condition."""
    if (ids := listed_ids(term)) is not None:
        listed = mask_of(stars.rows_with_ids(ids), len(stars))
        return ~listed if term.operation == "!=" else listed
    match term.operation:
        case "and" | "or":
            mask = np.full(len(stars), term.operation == "and")
            join = np.logical_and if term.operation == "and" else np.logical_or
            for part in term.arguments:
                join(mask, stars.mask(part), out=mask)
            return mask
        case "not":
            return ~stars.mask(term.arguments[0])
        case "neighbors" | "same_leaves" | "in_group":
            return mask_of(stars.rows_related(term), len(stars))
        case "polygon":
            return _polygon(stars, *term.arguments)
    values = [value_of(part, stars.column) if isinstance(part, Term) else part for part in term.arguments]
    holds = _test(term.operation, *values).fill_null(False).to_numpy()
    return np.broadcast_to(holds, len(stars))


def listed_ids(term: Term) -> list[str] | None:
    """The ids in ``source_id IN (...)``, ``source_id = ...`` or ``source_id != ...``, else None."""
    if term.operation not in ("in", "=", "!="):
        return None
    for first, second in (term.arguments, term.arguments[::-1]):
        if (
            isinstance(first, Term)
            and first.operation == "column"
            and first.arguments[0].lower() == "source_id"
        ):
            if term.operation == "in":
                return [unquote(word) for word in second]
            if second.operation == "literal":
                return [unquote(second.arguments[0])]
    return None


def _test(operation: str, values: pl.Series, other: pl.Series | tuple[str, ...] | str = "") -> pl.Series:
    if isinstance(other, pl.Series):
        return _COMPARE[operation](*comparable(values, other))
    if isinstance(other, tuple):
        values, listed = comparable(values, literals(other))
        return values.is_in(listed.implode())
    if operation == "missing":
        return values.is_null()
    if operation == "flag":
        if values.dtype != pl.Boolean:
            raise InputError(f"{values.name} is a value, not a condition. Compare it, as in bp_rp < 1.")
        return values
    return _like(values, other, ignore_case=operation == "ilike")


def _like(values: pl.Series, pattern: str, *, ignore_case: bool) -> pl.Series:
    if values.dtype != pl.String:
        raise InputError(f"LIKE needs text, but {values.name} is a number.")
    if len(pattern) > 200:
        raise InputError(f"A LIKE pattern may have 200 characters, not {len(pattern):,}.")
    wildcards = {"%": ".*", "_": "."}
    regex = re.sub(r"(?s)[\W_]", lambda sign: wildcards.get(sign[0], rf"\x{{{ord(sign[0]):x}}}"), pattern)
    return values.str.contains(f"(?s{'i' if ignore_case else ''})^{regex}$")


def _polygon(stars: Subject, x: Term, y: Term, corners: tuple[float, ...]) -> NDArray[np.bool_]:
    from oddstar.cuts.polygons import inside_polygon  # Numba takes half a second to import.

    axes = [as_floats(value_of(axis, stars.column)) for axis in (x, y)]
    if any(len(axis) != len(stars) for axis in axes):
        raise InputError("A polygon starts with its two columns: polygon(map_x, map_y, x1, y1, ...).")
    return inside_polygon(axes[0], axes[1], np.reshape(corners, (-1, 2)))


def mask_of(rows: NDArray[np.int64], count: int) -> NDArray[np.bool_]:
    """(count,) true in these rows."""
    mask = np.zeros(count, np.bool_)
    mask[rows] = True
    return mask
