"""Arrays and tables as JSON that a browser reads without loss."""

from typing import Any

import numpy as np
import polars as pl
from fastapi import Response
from numpy.typing import NDArray
from pydantic_core import to_json

from oddstar.analysis.stacks import Stack

_LARGEST_EXACT = 2**53


def answer(content: Any) -> Response:
    """NaN and infinity become null."""
    return Response(to_json(content, inf_nan_mode="null"), media_type="application/json")


def cells(column: pl.Series) -> list[Any]:
    """A column's values. Ids, and whole numbers that JavaScript would round, are text."""
    if (
        column.dtype == pl.Float32
    ):  # By way of its shortest decimal, so that 0.1 does not show as 0.10000000149.
        return column.cast(pl.String).cast(pl.Float64).to_list()
    if column.dtype.is_float() or column.dtype in (pl.Boolean, pl.String):
        return column.to_list()
    exact = column.dtype.is_integer() and column.name not in ("source_id", "other_id")
    return [v if v is None or (exact and abs(v) < _LARGEST_EXACT) else str(v) for v in column.to_list()]


def records(table: pl.DataFrame) -> list[dict[str, Any]]:
    """A table's rows."""
    return [dict(zip(table.columns, row, strict=True)) for row in zip(*map(cells, table), strict=True)]


def curve(values: NDArray[np.floating]) -> list[float]:
    """A value for each wavelength, in single precision."""
    return cells(pl.Series(values.astype(np.float32)))


def stack_record(stack: Stack) -> dict[str, Any]:
    curves = {name: curve(getattr(stack, name)) for name in ("median", "low", "high")}
    return curves | {"stars": stack.stars, "selected": stack.selected}
