"""Catalogs and lists of ids: tables with one row for each star."""

import io
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.progress import say
from oddstar.spectra.ids import parse_ids, split_ids
from oddstar.tables.columns import Table, clean_column
from oddstar.tables.delimited import find_layout, name_key, read_cells
from oddstar.tables.escapes import PROVENANCE, unguard_formulas
from oddstar.tables.read import read_table
from oddstar.tables.spelling import mention_stray_text, typed_columns, without_missing

CATALOG_NAME = "catalog.parquet"
"""The catalog that ``fetch`` and ``simulate`` save beside their spectra."""

_GAIA_NAMES = ("gaia_dr3_source_id", "dr3_source_id", "gaia_source_id", "gaia_dr3_id", "gaia_dr3", "gaia_id")
_SURVEY_NAMES = ("obsid", "apogee_id", "sobject_id", "targetid", "specobjid")
_VAGUE_NAMES = ("designation", "dr3name", "source", "id", "star_id", "name", "star_name", "star", "object")
ID_NAMES = ("source_id", *_SURVEY_NAMES, *_GAIA_NAMES, *_VAGUE_NAMES)
"""The names that a catalog's id column is looked for under, best first."""
GAIA_ID_NAMES = ("source_id", *_GAIA_NAMES, *_VAGUE_NAMES)
"""The same, where the ids must be Gaia's."""

_INDEX_NAME = r"|unnamed: \d+|__index_level_\d+__"


@dataclass(frozen=True, eq=False)
class Catalog:
    """Values known for each star."""

    table: pl.DataFrame
    """``source_id`` (Int64 or String, each once), then the other columns in lower case; missing is null."""
    units: dict[str, str] = field(default_factory=dict)
    id_column: str = "source_id"
    """The file's own name for the column that gave the ids."""


def find_catalogs(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The catalogs that ``fetch`` or ``simulate`` saved in the folders among `paths`, or in subfolders."""
    found = (
        path
        for folder in map(Path, paths)
        for path in sorted(folder.rglob(CATALOG_NAME))
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    return list(dict.fromkeys(found))


def read_catalog(path: str | os.PathLike[str], id_column: str | None = None) -> Catalog:
    """Read a catalog in any table format. Without `id_column`, the first of `ID_NAMES` holds the ids.

    Rows without an id and columns of arrays are left out, with a message. Rows that repeat an id must agree.
    """
    id_names = [id_column] if id_column else ID_NAMES
    content = read_table(Path(path))
    table = _text_table(content, id_names, str(path)) if isinstance(content, str) else content
    if table is None:
        first = next(
            (line for line in io.StringIO(str(content), None) if line.strip() and line[0] != "#"), ""
        )
        raise _no_id_column(str(path), id_column, f"It starts with {first.strip()[:200]!r}")
    key = _id_column(table, id_names, str(path), id_column)
    ids, has_id = _ids(table, key, str(path))
    others = [column.filter(has_id) for column in table.columns if column is not key]
    if isinstance(content, str) and table.lines is not None:
        others = typed_columns(others, table.lines.filter(has_id), str(path))
    columns = _by_lower_name([column for column in others if _is_wanted(column, str(path))], str(path))
    frame = pl.DataFrame(
        {"source_id": ids} | {name: clean_column(column) for name, column in columns.items()}
    )
    units = {name: str(table.units[c.name]) for name, c in columns.items() if c.name in table.units}
    return Catalog(_each_star_once(frame, str(path)), units, key.name.strip())


def read_ids(
    path: str | os.PathLike[str], id_column: str | None = None, *, id_names: Iterable[str] = ID_NAMES
) -> NDArray[Any]:
    """The ids in a table or a bare list, each once, in the file's order: (n,) int64 or text."""
    id_names = [id_column] if id_column else list(id_names)
    content = read_table(Path(path))
    table = _text_table(content, id_names, str(path)) if isinstance(content, str) else content
    if table is None:
        if id_column:
            raise _no_id_column(str(path), id_column, "It has no header with that name")
        table = _bare_list(str(content), str(path))
    alone = len(table.columns) == 1 and not id_column
    key = table.columns[0] if alone else _id_column(table, id_names, str(path), id_column)
    return parse_ids(pl.Series(_ids(table, key, str(path))[0]).unique(maintain_order=True))


def _text_table(text: str, id_names: Iterable[str], source: str) -> Table | None:
    if not text.strip():
        raise InputError(f"{source} is empty.")
    layout = find_layout(text, list(id_names))
    if layout is None:
        return None
    cells = read_cells(text, layout, source)
    names = unguard_formulas(pl.Series([column.name for column in cells.columns]))
    return Table([c.alias(name) for c, name in zip(cells.columns, names, strict=True)], lines=cells.lines)


def _bare_list(text: str, source: str) -> Table:
    """Ids without a header: one on each line, or long numbers with commas or spaces between them."""
    ids: list[str] = []
    lines: list[int] = []
    numbered = re.search(r"\d{10}", text) is not None
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if numbered and not ids and line.strip() and line[0] != "#" and not re.search(r"\d", line):
            say(f"{source}: line {number}, {line.strip()[:40]!r}, is taken for a title.")
            continue
        cells = split_ids(re.sub(r"(^|\s)#.*", "", line))
        if len(cells) > 1 and not all(re.fullmatch(r"(?i)(gaia\D*\d\D)?\d{10,}", cell) for cell in cells):
            raise InputError(
                f"{source}, line {number} has several values: {line.strip()[:80]!r}. Put one id on each "
                "line, or add a header that calls the ids source_id, or name their column with --id-column."
            )
        ids += cells
        lines += [number] * len(cells)
    return Table([pl.Series("source_id", ids, dtype=pl.String)], lines=pl.Series(lines, dtype=pl.Int64))


def _id_column(table: Table, id_names: Iterable[str], source: str, asked: str | None) -> pl.Series:
    for wanted in id_names:
        found = [column for column in table.columns if name_key(column.name) == name_key(wanted)]
        found = [column for column in found if column.name == asked] or found
        if not all(column.equals(found[0]) for column in found):
            raise InputError(
                f"{source} has {len(found)} different columns called {wanted!r}. Rename all but one."
            )
        if found:
            return found[0]
    raise _no_id_column(source, asked, f"It has {', '.join(column.name for column in table.columns)[:300]}")


def _no_id_column(source: str, asked: str | None, found: str) -> InputError:
    wanted = f"column {asked!r}" if asked else "column of ids, such as source_id"
    return InputError(f"{source} has no {wanted}. {found}. Name the column of ids with --id-column.")


def _ids(table: Table, key: pl.Series, source: str) -> tuple[NDArray[Any], pl.Series]:
    """The ids, and which rows have one."""
    if key.dtype == pl.String:
        key = unguard_formulas(without_missing(key.str.strip_chars()))
    has_id = key.is_not_null()
    if not has_id.any():
        raise InputError(f"{source} has no stars: there is no id in its column {key.name!r}.")
    lines = None if table.lines is None else table.lines.filter(has_id)
    try:
        ids = parse_ids(key.filter(has_id), source=source, lines=lines)
        _refuse_rounded(ids, source, lines)
    except InputError as error:
        if any(column.name.lower() == "designation" != key.name.lower() for column in table.columns):
            raise InputError(f"{error} Or use the file's text ids, with --id-column designation.") from None
        raise
    if ids.dtype.kind == "U" and lines is not None:
        mention_stray_text(pl.Series(key.name, ids), lines, source)
    if not has_id.all():
        say(f"{source}: left out {key.null_count():,} of {len(key):,} rows, which have no id.")
    return ids, has_id


def _refuse_rounded(ids: NDArray[Any], source: str, lines: pl.Series | None) -> None:
    """A spreadsheet keeps 15 digits of a number, and writes zeros for the rest."""
    if ids.dtype.kind != "i" or lines is None:
        return
    long = ids >= 10**17
    if len(set(ids[long][:100].tolist())) >= 3 and not (ids[long] % 1000).any():
        row = int(long.argmax())
        raise InputError(
            f"{source}, line {lines[row]}: the id {ids[row]} ends in zeros, like every long id in the file, "
            "so a spreadsheet has rounded them and digits were lost. Import the original's ids as text."
        )


def _is_wanted(column: pl.Series, source: str) -> bool:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        say(f"{source}: left out column {column.name!r}, which holds arrays.")
        return False
    if column.name == PROVENANCE and column.dtype == pl.String and column.str.starts_with('{"').any():
        return False
    return not re.fullmatch(_INDEX_NAME, column.name.strip().lower())


def _by_lower_name(columns: list[pl.Series], source: str) -> dict[str, pl.Series]:
    """Where names differ only in case, as B and b do, the one already in lower case keeps its name."""
    reserved = {"source_id", *(column.name.strip() for column in columns)}
    named: dict[str, pl.Series] = {}
    for column in columns:
        own = column.name.strip()
        name, number = own.lower(), 1
        while name in named or name == "source_id" or (name != own and name in reserved):
            number += 1
            name = f"{own.lower()}_{number}"
        if number > 1:
            say(f"{source}: column {own!r} is called {name!r}, since {own.lower()!r} is taken.")
        named[name] = column
    return named


def _each_star_once(table: pl.DataFrame, source: str) -> pl.DataFrame:
    if table["source_id"].n_unique() == len(table):
        return table
    distinct = table.unique(maintain_order=True)
    repeated = distinct["source_id"].filter(distinct["source_id"].is_duplicated())
    if len(repeated):
        raise InputError(
            f"{source} gives the star {repeated[0]} several rows that differ ({repeated.n_unique():,} such "
            "in all). Keep one row for each star."
        )
    say(f"{source}: left out {len(table) - len(distinct):,} rows that repeat another.")
    return distinct
