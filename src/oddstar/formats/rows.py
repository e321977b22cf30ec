"""The one form that every kind of file is brought to before its spectra are looked for: named arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.limits import check_bins
from oddstar.formats.wavelengths import Axis
from oddstar.spectra.joining import with_missing
from oddstar.spectra.spectra import Origin


@dataclass(frozen=True)
class Rows:
    """Some rows of a table: all of them if each is a bin, a batch if each is a star."""

    columns: dict[str, NDArray[Any]]
    """By lower-case name: (rows,), or (rows, bins) for a column of arrays. Missing numbers are NaN."""
    units: Mapping[str, str] = field(default_factory=dict)
    cards: Mapping[str, Any] = field(default_factory=dict)
    """What the header says, by upper-case key."""
    air: bool | None = None
    """The medium, if the file states it."""
    axis: Axis | None = None
    """The wavelengths, if the header gives them."""
    origin: Origin | None = None
    """What the kind of file implies, if it implies anything."""
    assumptions: tuple[str, ...] = ()


def number(cards: Any, *keys: str) -> float:
    """The value of the first of these cards that holds a number; NaN if none does, or it is -9999."""
    values = (cards.get(key) for key in keys)
    value = next(
        (v for v in values if isinstance(v, int | float | np.number) and not isinstance(v, bool)), np.nan
    )
    return np.nan if value == -9999 else float(value)


def stack_arrays(arrays: Sequence[NDArray[Any]], name: str) -> NDArray[Any]:
    """A column of arrays as (rows, bins). An empty cell becomes a row of NaN."""
    lengths = sorted({len(array) for array in arrays} - {0}) or [0]
    if len(lengths) > 1:
        raise InputError(
            f"{name} has {lengths[0]} values in one row and {lengths[-1]} in another. "
            "A file must have one grid."
        )
    check_bins(lengths[0])
    empty = np.full(lengths[0], np.nan, np.float32)
    return np.stack([array if len(array) else empty for array in arrays])


def holds_arrays(values: NDArray[Any]) -> bool:
    """Whether each cell of one of Astropy's columns is an array."""
    return values.ndim > 1 or (values.dtype == object and isinstance(values[0], np.ndarray))


def from_astropy(values: NDArray[Any], name: str) -> NDArray[Any]:
    """One of Astropy's columns, perhaps masked, as `Rows` holds it."""
    data, missing = np.asarray(np.ma.getdata(values)), np.ma.getmaskarray(values)
    if data.dtype == object and holds_arrays(data):
        return stack_arrays([from_astropy(cell, name) for cell in data], name)
    if data.dtype.kind in "SUO":
        texts = [v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in data.tolist()]
        return np.where(missing, "", np.array([text.strip()[:1000] for text in texts], str))
    return with_missing(data.astype(data.dtype.newbyteorder("=")), missing)


def from_polars(column: pl.Series) -> NDArray[Any]:
    """One of Polars' columns as `Rows` holds it."""
    if isinstance(column.dtype, pl.List | pl.Array):
        lists = column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
        lengths = lists.list.len().fill_null(0).to_numpy()
        check_bins(int(lengths.max()))
        values = lists.filter(lengths > 0).explode().to_numpy()
        if (lengths == lengths[0]).all():
            return values.reshape(len(column), -1)
        return stack_arrays(np.split(values, np.cumsum(lengths)[:-1]), column.name)
    if column.dtype.is_decimal() or (column.dtype == pl.Boolean and column.has_nulls()):
        return column.cast(pl.Float64).to_numpy()
    too_long = column.dtype.is_integer() and column.has_nulls() and (column.abs() > 2**53).any()
    if (column.dtype.is_numeric() or column.dtype == pl.Boolean) and not too_long:
        return column.to_numpy()
    return column.cast(pl.String, strict=False).fill_null("").str.head(1000).to_numpy().astype(str)
