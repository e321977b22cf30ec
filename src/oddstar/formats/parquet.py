"""Parquet tables."""

from collections.abc import Iterator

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
        table = pl.scan_parquet(contents.seekable(), glob=False, hive_partitioning=False)
        schema = table.collect_schema()
        roles = roles_among([name.lower() for name in schema])
        wanted = [
            name for name, dtype in schema.items() if name.lower() in roles.per_bin or not dtype.is_nested()
        ]
        table = table.select(pl.selectors.by_name(wanted)).rename({name: name.lower() for name in wanted})
        for frame in _frames(table, roles.flux):
            yield Rows({c.name: parse_ids(c) if c.name == roles.source_id else from_polars(c) for c in frame})
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"it is a Parquet file that is cut short or damaged ({cause_of(error)}).") from error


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
