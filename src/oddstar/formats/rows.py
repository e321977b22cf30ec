"""The one form that every kind of file is brought to before its spectra are looked for: named arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.column_names import Roles
from oddstar.formats.limits import check_bins, check_whole
from oddstar.formats.wavelengths import Axis
from oddstar.spectra.joining import with_missing
from oddstar.spectra.spectra import Origin


class NoSpectrum(InputError):
    """No spectrum was found, so another reader may try."""


@dataclass(frozen=True)
class Extension:
    """One of several extensions that may hold a spectrum."""

    FLUX: ClassVar = 0
    FIRST_IMAGE: ClassVar = 1
    OTHER: ClassVar = 2
    LINES: ClassVar = 3

    name: str
    rank: int
    """How much its name is that of a spectrum: one of the above."""

    @property
    def is_likely(self) -> bool:
        return self.rank < Extension.OTHER


@dataclass(frozen=True)
class Rows:
    """Some rows of a table: all of them if each is a bin, a batch if each is a star."""

    columns: dict[str, NDArray[Any]]
    """By lower-case name: (rows,), (rows, bins), or `ragged`. Missing numbers are NaN."""
    roles: Roles
    names: Sequence[str]
    """Those of all columns, also of those that were not read."""
    units: Mapping[str, str] = field(default_factory=dict)
    ucds: Mapping[str, str] = field(default_factory=dict)
    cards: Mapping[str, Any] = field(default_factory=dict)
    """What the header says, by upper-case key."""
    comments: Sequence[str] = ()
    start: int = 0
    """How many rows came before these."""
    numbered: bool = False
    """Whether rows without ids are stars, as those of an image may be."""
    extension: Extension | None = None
    axis: Axis | None = None
    """The wavelengths, where the kind of file defines them."""
    origin: Origin | None = None
    """What the kind of file implies, if it implies anything."""
    assumptions: tuple[str, ...] = ()


def rectangular(rows: Rows) -> Rows:
    """With one shape of numbers in all columns of bins. Short arrays are padded with NaN."""
    arrays = {name: rows.columns[name] for name in rows.roles.per_bin}
    if any(values.dtype == object and holds_arrays(values) for values in arrays.values()):
        arrays = _padded(arrays, may_differ=rows.roles.wavelength is not None)
    (first, flux), *_ = arrays.items()
    for name, values in arrays.items():
        if values.dtype.kind not in "fiub":
            raise InputError(f"its column {name} must be numbers. Choose another with `columns=`.")
        if values.shape != flux.shape or values.ndim > 2:
            raise InputError(
                f"its column {name} has shape {values.shape}, and {first} has {flux.shape}. "
                "Choose others with `columns=`."
            )
    return replace(rows, columns=rows.columns | arrays)


def _padded(arrays: dict[str, NDArray[Any]], *, may_differ: bool) -> dict[str, NDArray[Any]]:
    lengths = np.array([[np.size(cell) for cell in values] for values in arrays.values()])
    longest = lengths.max(axis=0) if may_differ else lengths.max()
    for name, wrong in zip(arrays, (lengths != longest) & (lengths > 0), strict=True):
        if wrong.any():
            row = wrong.argmax()
            raise InputError(
                f"its column {name} has {np.size(arrays[name][row])} values in row {row + 1}, and others "
                "have more. Without wavelengths of their own, all rows need the same number."
            )
    check_bins(int(lengths.max()))
    check_whole(8 * lengths.size * int(lengths.max()))
    padded = {name: np.full((len(values), lengths.max()), np.nan) for name, values in arrays.items()}
    for name, values in arrays.items():
        for row, cell in enumerate(values):
            if cell.dtype.kind not in "fiub":
                raise InputError(f"its column {name} must be numbers. Choose another with `columns=`.")
            padded[name][row, : cell.size] = cell.ravel()
    return padded


def ragged(cells: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """A column of arrays of any lengths."""
    return np.fromiter(cells, object, len(cells))


def holds_arrays(values: NDArray[Any]) -> bool:
    """Whether each cell of a column is an array."""
    return values.ndim > 1 or (values.dtype == object and isinstance(values[0], np.ndarray))


def from_astropy(values: NDArray[Any]) -> NDArray[Any]:
    """One of Astropy's columns, perhaps masked, as `Rows` holds it."""
    data, missing = np.asarray(np.ma.getdata(values)), np.ma.getmaskarray(values)
    if data.dtype == object and holds_arrays(data):
        return ragged([from_astropy(cell) for cell in data])
    if data.dtype.kind in "SUO":
        texts = [
            v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in data.ravel().tolist()
        ]
        return np.where(
            missing, "", np.array([text.strip()[:1000] for text in texts], str).reshape(data.shape)
        )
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
        return ragged(np.split(values, np.cumsum(lengths)[:-1]))
    if column.dtype.is_decimal() or (column.dtype == pl.Boolean and column.has_nulls()):
        return column.cast(pl.Float64).to_numpy()
    too_long = column.dtype.is_integer() and column.has_nulls() and (column.abs() > 2**53).any()
    if (column.dtype.is_numeric() or column.dtype == pl.Boolean) and not too_long:
        return column.to_numpy()
    return column.cast(pl.String, strict=False).fill_null("").str.head(1000).to_numpy().astype(str)
