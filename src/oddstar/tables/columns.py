"""The columns of tables, in the few types that every format has, with null for what is missing."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Header = Mapping[str, str]
"""Units by column, or facts about a table by their name."""


@dataclass(frozen=True)
class Table:
    """Columns as a file has them: names may be empty, repeated and in any case."""

    columns: list[pl.Series]
    units: dict[str, str] = field(default_factory=dict)
    lines: pl.Series | None = None
    """For text files, the line on which each row starts."""


def plain_column(column: pl.Series) -> pl.Series:
    """A column as one of the types that every format has: Boolean, Int64, Float32, Float64 or String."""
    if column.dtype in (pl.Boolean, pl.Float32, pl.Float64, pl.String):
        return column
    if column.dtype.is_nested():
        inner = column.to_list()
        return pl.Series(column.name, [None if v is None else json.dumps(v) for v in inner], dtype=pl.String)
    if column.dtype.is_integer():
        numbers = column.cast(pl.Int64, strict=False)
        return numbers if numbers.null_count() == column.null_count() else column.cast(pl.String)
    return column.cast(pl.Float64 if column.dtype.is_numeric() else pl.String)


def clean_column(column: pl.Series) -> pl.Series:
    """A `plain_column` with null for NaN and for blank text."""
    column = column.cast(pl.Float64) if column.dtype == pl.Null else plain_column(column)
    if column.dtype == pl.String:
        return column.replace("", None)
    return column.fill_nan(None) if column.dtype.is_float() else column


def as_column(name: str, values: Any) -> pl.Series:
    """A NumPy or Astropy array as a `clean_column`, with null also for what is masked."""
    if isinstance(values, pl.Series):
        return values
    array = np.ma.asanyarray(values)
    data = _plain_values(np.asarray(array.data, array.dtype.newbyteorder("=")))
    column = pl.Series(name, data, strict=False, nan_to_null=True)
    # Cleaning costs more than reading a file of one star, so it is left out where it has nothing to do.
    is_clean = not isinstance(data, list) and (data.dtype.kind != "U" or (data != "").all())
    column = plain_column(column) if is_clean else clean_column(column)
    return column.scatter(np.flatnonzero(array.mask), None) if np.ma.is_masked(array) else column


def _plain_values(data: NDArray[Any]) -> Any:
    """Values in a type that Polars takes. Those that no table format has, such as dates, become text."""
    match data.dtype.kind:
        case "b" | "i" | "u" | "U":
            return data
        case "f":
            return data.astype(np.float32 if data.dtype.itemsize <= 4 else np.float64, copy=False)
        case "S" | "O":
            return [v.decode(errors="replace") if isinstance(v, bytes) else v for v in data.tolist()]
    return data.astype(str)
