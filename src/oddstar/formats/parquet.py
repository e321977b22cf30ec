"""Spectra in Parquet tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.column_names import Roles, spectrum_roles
from oddstar.formats.from_table import Rows, spectra_in, stack_arrays
from oddstar.formats.limits import batch_stars, check_bins, check_whole
from oddstar.formats.options import ReadOptions
from oddstar.formats.sources import Contents
from oddstar.spectra.ids import parse_ids
from oddstar.spectra.spectra import Spectra


def read_parquet(contents: Contents, options: ReadOptions) -> Iterator[Spectra]:
    try:
        table = pl.scan_parquet(contents.seekable(), glob=False, hive_partitioning=False)
        schema = table.collect_schema()
        roles = spectrum_roles([name.lower() for name in schema])
        types = {name.lower(): dtype for name, dtype in schema.items()}
        wanted = [
            name for name, dtype in schema.items() if name.lower() in roles.per_bin or not dtype.is_nested()
        ]
        table = table.select(pl.selectors.by_name(wanted)).rename({name: name.lower() for name in wanted})
        for frame in _frames(table, roles.per_bin[0], per_star=types[roles.per_bin[0]].is_nested()):
            columns = {column.name: _values(column, roles) for column in frame}
            yield from spectra_in(Rows(columns), contents.source, options)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"it is cut short or damaged, and cannot be read as Parquet ({cause}).") from error


def _frames(table: pl.LazyFrame, flux: str, *, per_star: bool) -> Iterator[pl.DataFrame]:
    count = table.select(pl.len()).collect().item()
    if count == 0:
        raise InputError("its table has no rows.")
    if not per_star:
        check_whole(8 * count * len(table.collect_schema()))
        yield table.collect()
        return
    first = table.head(1).collect()[flux][0]
    yield from table.collect_batches(chunk_size=batch_stars(0 if first is None else len(first)))


def _values(column: pl.Series, roles: Roles) -> NDArray[Any]:
    if column.name == roles.source_id:
        return parse_ids(column)
    if isinstance(column.dtype, pl.List | pl.Array):
        lists = column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
        lengths = lists.list.len().fill_null(0).to_numpy()
        check_bins(int(lengths.max()))
        values = lists.filter(lengths > 0).explode().to_numpy()
        if (lengths == lengths[0]).all():
            return values.reshape(len(column), -1)
        return stack_arrays(np.split(values, np.cumsum(lengths)[:-1]), column.name)
    if column.dtype == pl.Boolean and column.has_nulls():
        return column.cast(pl.Float64).to_numpy()
    too_long = column.dtype.is_integer() and column.has_nulls() and (column.abs() > 2**53).any()
    if (column.dtype.is_integer() or column.dtype.is_float() or column.dtype == pl.Boolean) and not too_long:
        return column.to_numpy()
    if column.dtype.is_decimal():
        return column.cast(pl.Float64).to_numpy()
    return column.cast(pl.String, strict=False).fill_null("").to_numpy().astype(str)
