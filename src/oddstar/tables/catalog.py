"""Catalogs: tables with one row for each star."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from oddstar.progress import warn
from oddstar.spectra.releases import named_release
from oddstar.tables.columns import clean_column
from oddstar.tables.escapes import PROVENANCE, from_ascii, unguard_formulas
from oddstar.tables.fill_values import without_fill_values
from oddstar.tables.id_lists import key_ids, keyed_table
from oddstar.tables.read import read_table
from oddstar.tables.spelling import typed_columns

CATALOG_NAME = "catalog.parquet"
"""The catalog that ``fetch`` and ``simulate`` save beside their spectra."""
RECORD_NAME = "fetch.json"
"""What ``fetch`` notes about a folder, such as its release."""

_INDEX_NAME = r"|unnamed: \d+|__index_level_\d+__"
_FITS_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-c][0-9a-f]{3}|U000[0-9a-f]{5})")


@dataclass(frozen=True, eq=False)
class Catalog:
    """Values known for each star."""

    table: pl.DataFrame
    """``source_id`` (Int64 or String, each once), then the other columns in lower case; missing is null."""
    units: dict[str, str] = field(default_factory=dict)
    id_column: str = "source_id"
    """The file's own name for the column that gave the ids."""
    release: str | None = None
    """The Gaia release that its designations name, if they are those of its ids."""


def find_catalogs(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The catalogs that ``fetch`` or ``simulate`` saved in the folders among `paths`, or in subfolders.

    Files that ``fetch`` saved bring its catalog too.
    """
    given = list(map(Path, paths))
    beside = dict.fromkeys(path.parent for path in given if not path.is_dir())
    fetched = [folder for folder in beside if (folder / RECORD_NAME).exists()]
    found = (
        path
        for folder in [*given, *fetched]
        for path in sorted(folder.rglob(CATALOG_NAME))
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    return list(dict.fromkeys(found))


def read_catalog(path: str | os.PathLike[str], id_column: str | None = None) -> Catalog:
    """Read a catalog in any table format. Without `id_column`, the first of `ID_NAMES` holds the ids.

    Rows without an id and columns of arrays are left out, with a message. So are fill values and repeats.
    """
    content = read_table(Path(path))
    table, key = keyed_table(content, str(path), id_column)
    release = named_release(key)
    # Earlier releases have no RVS spectra, and their ids would pass for those of DR3.
    ids, has_id = key_ids(table, key, str(path), max(release or "DR3", "DR3"))
    others = [column.filter(has_id) for column in table.columns if column is not key]
    if isinstance(content, str) and table.lines is not None:
        typed = typed_columns(others, table.lines.filter(has_id), str(path))
        others = list(map(_as_exported, others, typed)) if any(map(_is_provenance, others)) else typed
    columns = _by_lower_name([column for column in others if _is_wanted(column, str(path))], str(path))
    cleaned, fills = without_fill_values([clean_column(c).alias(name) for name, c in columns.items()])
    if fills:
        warn(f"{path}: took {fills}.")
    frame = pl.DataFrame([ids.alias("source_id"), *cleaned])
    if "designation" in frame.columns and not release:
        release = named_release(frame["designation"], frame["source_id"])
    units = {name: str(table.units[c.name]) for name, c in columns.items() if c.name in table.units}
    return Catalog(_each_star_once(frame, str(path)), units, key.name.strip(), release)


def _is_wanted(column: pl.Series, source: str) -> bool:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        warn(f"{source}: left out column {column.name!r}, which holds arrays.")
        return False
    return not _is_provenance(column) and not re.fullmatch(_INDEX_NAME, column.name.strip().lower())


def _is_provenance(column: pl.Series) -> bool:
    return column.name == PROVENANCE and column.dtype == pl.String and column.str.starts_with('{"').any()


def _as_exported(cells: pl.Series, typed: pl.Series) -> pl.Series:
    """In oddstar's own CSV files only an empty cell is missing, and text is exact."""
    text = cells.replace("", None)
    is_text = typed.dtype == pl.String or (text.filter(typed.is_null()) != "NaN").any()
    return unguard_formulas(text) if is_text else typed


def _by_lower_name(columns: list[pl.Series], source: str) -> dict[str, pl.Series]:
    """Where names differ only in case, as B and b do, the one already in lower case keeps its name."""
    reserved = {"source_id", *(column.name.strip() for column in columns)}
    named: dict[str, pl.Series] = {}
    for column in columns:
        own = _FITS_ESCAPE.sub(lambda found: from_ascii(found[0]), column.name).strip()
        name, number = own.lower(), 1
        while name in named or name == "source_id" or (name != own and name in reserved):
            number += 1
            name = f"{own.lower()}_{number}"
        if number > 1:
            warn(f"{source}: column {own!r} is called {name!r}, since {own.lower()!r} is taken.")
        named[name] = column
    return named


def _each_star_once(table: pl.DataFrame, source: str) -> pl.DataFrame:
    if table["source_id"].n_unique() == len(table):
        return table
    distinct = table.unique(maintain_order=True)
    repeated = distinct["source_id"].filter(distinct["source_id"].is_duplicated())
    if repeated.is_empty():
        warn(f"{source}: left out {len(table) - len(distinct):,} rows that repeat another.")
        return distinct
    warn(
        f"{source} gives {repeated.n_unique():,} stars several rows that differ, such as {repeated[0]}. Of "
        "each star's rows, the first with the fewest missing values is used."
    )
    gaps = distinct.select(pl.sum_horizontal(pl.all().is_null()).alias("gaps"), "source_id").with_row_index()
    return distinct[gaps.sort("gaps", "index").unique("source_id", keep="first")["index"].sort()]
