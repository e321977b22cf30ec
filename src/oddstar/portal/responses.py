"""The parts that answers are made of. The page's types are generated from them."""

from typing import Annotated, Any, Self

import numpy as np
import polars as pl
from fastapi import Response
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, WithJsonSchema

from oddstar.analysis import stacks

_LARGEST_EXACT = 2**53

Cell = Annotated[Any, WithJsonSchema({"type": ["string", "boolean", "number", "null"]})]
"""As `cells` gives it. Checking each against a union of types would double the time of a table."""
Curve = list[float | None]
"""A value for each wavelength. NaN and infinity are sent as null."""


class Answer(BaseModel):
    """What a route returns. Ids are always text: a Gaia id does not fit a JavaScript number."""

    model_config = ConfigDict(from_attributes=True, json_schema_serialization_defaults_required=True)

    @classmethod
    def each(cls, table: pl.DataFrame) -> list[Self]:
        """One for each row of a table."""
        return [cls.model_validate(row) for row in records(table)]


class Download(Response):
    """The ``response_class`` of a route that returns a file."""

    media_type = "application/octet-stream"


class Message(Answer):
    message: str


class Row(Answer, extra="allow"):
    """A star with the columns that were asked for."""

    __pydantic_extra__: dict[str, Cell]
    rank: int
    source_id: str


class Found(Answer):
    """Stars that a tool found, and the cut that selects them."""

    description: str
    cut: str
    size: int


class Stack(Answer):
    median: Curve
    low: Curve
    high: Curve
    stars: int
    selected: int

    @classmethod
    def of(cls, stack: stacks.Stack) -> Self:
        median, low, high = map(curve, (stack.median, stack.low, stack.high))
        return cls(median=median, low=low, high=high, stars=stack.stars, selected=stack.selected)


def cells(column: pl.Series) -> list[Any]:
    """A column's values. Ids, and whole numbers that JavaScript would round, are text."""
    if column.dtype == pl.Float32:  # By its shortest decimal, so that 0.1 does not show as 0.10000000149.
        return column.cast(pl.String).cast(pl.Float64).to_list()
    if column.dtype.is_float() or column.dtype in (pl.Boolean, pl.String):
        return column.to_list()
    exact = column.dtype.is_integer() and column.name not in ("source_id", "other_id")
    return [v if v is None or (exact and abs(v) < _LARGEST_EXACT) else str(v) for v in column.to_list()]


def records(table: pl.DataFrame) -> list[dict[str, Any]]:
    """A table's rows."""
    return [dict(zip(table.columns, row, strict=True)) for row in zip(*map(cells, table), strict=True)]


def curve(values: NDArray[np.floating]) -> Curve:
    """A value for each wavelength, in single precision."""
    return cells(pl.Series(values.astype(np.float32)))
