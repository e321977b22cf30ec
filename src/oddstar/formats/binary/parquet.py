"""Parquet tables."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from oddstar.errors import InputError
from oddstar.formats.column_names import roles_among
from oddstar.formats.limits import batch_stars, check_whole
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows, from_polars
from oddstar.formats.sources import Contents
from oddstar.spectra.ids import parse_ids
from oddstar.tables.read import cause_of


def read_parquet(contents: Contents, options: ReadOptions) -> Iterator[Rows]:
    try:
        table = _flattened(pl.scan_parquet(contents.seekable(), glob=False, hive_partitioning=False))
        types = table.collect_schema()
        names = [name.lower() for name in types]
        arrays = [name.lower() for name, dtype in types.items() if dtype.is_nested()]
        roles = roles_among(names, options.chosen, arrays)
        wanted = [name for name in types if name.lower() in roles.per_bin or name.lower() not in arrays]
        table = table.select(pl.selectors.by_name(wanted)).rename({name: name.lower() for name in wanted})
        start = 0
        for frame in _frames(table, roles.flux):
            sure_id = roles.sure_id and len(frame) and roles.id
            columns = {c.name: parse_ids(c) if c.name == sure_id else from_polars(c) for c in frame if len(c)}
            yield Rows(columns or dict.fromkeys(names, np.empty(0)), roles, names, start=start)
            start += len(frame)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"it is a Parquet file that is cut short or damaged ({cause_of(error)}).") from error


def _flattened(table: pl.LazyFrame) -> pl.LazyFrame:
    """With a column for each field of a struct or list of structs, under its own name if that is free."""
    types, columns = table.collect_schema(), {}
    for name, dtype in types.items():
        whole, inner = pl.selectors.by_name(name).as_expr(), getattr(dtype, "inner", dtype)
        if not isinstance(inner, pl.Struct):
            columns[name] = whole
            continue
        whole = whole.arr.to_list() if isinstance(dtype, pl.Array) else whole
        for field in inner.fields:
            taken = field.name in columns or (field.name in types and field.name != name)
            values = (whole if inner is dtype else pl.element()).struct.field(field.name)
            columns[f"{name}_{field.name}" if taken else field.name] = (
                values if inner is dtype else whole.list.eval(values)
            )
    return table.select(**columns)


def _frames(table: pl.LazyFrame, flux: str | None) -> Iterator[pl.DataFrame]:
    count, schema = table.select(pl.len()).collect().item(), table.collect_schema()
    if flux is None or count == 0:
        yield table.clear().collect()
    elif schema[flux].is_nested():
        first = table.head(1).collect()[flux][0]
        yield from table.collect_batches(chunk_size=batch_stars(0 if first is None else len(first)))
    else:
        check_whole(8 * count * len(schema))
        yield table.collect()
