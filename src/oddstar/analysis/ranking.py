"""Putting stars in order of a column. Ties go by id, and missing values come last either way."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.cuts.formulas import plain
from oddstar.errors import InputError


def ranked(
    values: pl.Series, ids: pl.Series, rows: NDArray[np.int64], *, descending: bool, offset: int, limit: int
) -> NDArray[np.int64]:
    """One page of `rows`, which must be increasing, in order of their `values`."""
    if offset < 0 or limit < 0:
        raise InputError(f"A page's start and length cannot be negative, but are {offset} and {limit}.")
    end = min(offset + limit, len(rows))
    if offset >= end:
        return rows[:0]
    chosen = _of(values, rows)
    near, ahead = np.arange(len(rows)), 0
    if chosen.dtype.is_numeric() and end <= chosen.count():
        near, ahead = _near_page(chosen, descending, offset, end)
    page = pl.DataFrame({"value": _of(chosen, near), "id": _of(ids, rows[near]), "row": rows[near]})
    page = page.sort(["value", "id"], descending=[descending, False], nulls_last=True)
    return page["row"][offset - ahead : end - ahead].to_numpy()


def rank_of(
    values: pl.Series, ids: pl.Series, rows: NDArray[np.int64], row: int, *, descending: bool
) -> int | None:
    """The place of `row` in that order, counted from 1, or None if it is not among `rows`."""
    place = int(np.searchsorted(rows, row))
    if place == len(rows) or rows[place] != row:
        return None
    chosen, names = _of(values, rows), _of(ids, rows)
    own = chosen.slice(place, 1)
    ahead = chosen.is_not_null() if own.has_nulls() else chosen > own if descending else chosen < own
    return int(ahead.sum()) + int((chosen.eq_missing(own) & (names < names.slice(place, 1))).sum()) + 1


def _near_page(values: pl.Series, descending: bool, offset: int, end: int) -> tuple[NDArray[np.int64], int]:
    """The places whose values lie between a page's first and last, and how many values come before them.

    Only those need a full sort, which on a million stars is ten times slower than this.
    """
    keys = values.cast(pl.Float64).to_numpy() * (-1 if descending else 1)
    first, last = np.sort(keys)[[offset, end - 1]]
    return np.flatnonzero((first <= keys) & (keys <= last)), int(np.count_nonzero(keys < first))


def _of(values: pl.Series, rows: NDArray[np.int64]) -> pl.Series:
    return plain(values if len(rows) == len(values) else values.gather(rows))
