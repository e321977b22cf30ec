"""Finding the ids in a table or a bare list."""

import io
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.progress import warn
from oddstar.spectra.ids import id_series, parse_ids, split_ids
from oddstar.tables.columns import Table
from oddstar.tables.delimited import find_layout, name_key, read_cells
from oddstar.tables.escapes import unguard_formulas
from oddstar.tables.read import read_table
from oddstar.tables.spelling import mention_stray_text, without_missing

_GAIA_NAMES = ("gaia_dr3_source_id", "dr3_source_id", "gaia_source_id", "gaia_dr3_id", "gaia_dr3", "gaia_id")
_SURVEY_NAMES = ("obsid", "apogee_id", "sobject_id", "targetid", "specobjid")
_VAGUE_NAMES = ("designation", "dr3name", "source", "id", "star_id", "name", "star_name", "star", "object")
_FILE_NAMES = ("file", "filename", "data_file")
ID_NAMES = ("source_id", *_SURVEY_NAMES, *_GAIA_NAMES, *_VAGUE_NAMES, *_FILE_NAMES)
"""The names that a catalog's id column is looked for under, best first."""
GAIA_ID_NAMES = ("source_id", *_GAIA_NAMES, *_VAGUE_NAMES)
"""The same, where the ids must be Gaia's."""


def read_ids(
    path: str | os.PathLike[str],
    id_column: str | None = None,
    *,
    id_names: Iterable[str] = ID_NAMES,
    release: str | None = None,
) -> NDArray[Any]:
    """The ids in a table or a bare list, each once, in the file's order: (n,) int64 or text.

    Gaia's designations must be of `release`, by default DR3.
    """
    id_names = [id_column] if id_column else list(id_names)
    content = read_table(Path(path))
    table = _text_table(content, id_names, str(path)) if isinstance(content, str) else content
    if table is None:
        if id_column:
            raise _no_id_column(str(path), id_column, "It has no header with that name")
        table = _bare_list(str(content), str(path))
    alone = len(table.columns) == 1 and not id_column
    key = table.columns[0] if alone else _id_column(table, id_names, str(path), id_column)
    ids, _ = key_ids(*_with_unit_row(table, key), str(path), release)
    return parse_ids(ids.unique(maintain_order=True))


def keyed_table(content: Table | str, source: str, id_column: str | None) -> tuple[Table, pl.Series]:
    """What `read_table` gave as a table, and its column of ids: `id_column`, or the first of `ID_NAMES`."""
    id_names = [id_column] if id_column else ID_NAMES
    table = _text_table(content, id_names, source) if isinstance(content, str) else content
    if table is None:
        lines = (line for line in io.StringIO(str(content), None) if line.strip() and line[0] != "#")
        raise _no_id_column(source, id_column, f"It starts with {next(lines, '').strip()[:200]!r}")
    return _with_unit_row(table, _id_column(table, id_names, source, id_column))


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
            warn(f"{source}: line {number}, {line.strip()[:40]!r}, is taken for a title.")
            continue
        cells = split_ids(bare := re.sub(r"(^|\s)#.*", "", line))
        if len(cells) == 1 and not cells[0].isdecimal():  # A name is taken letter for letter.
            cells = [bare.strip().strip(",; \t").strip('"')]
        if len(cells) > 1 and not all(re.fullmatch(r"(?i)(gaia\D*\d\D)?\d{10,}", cell) for cell in cells):
            raise InputError(
                f"{source}, line {number} has several values: {line.strip()[:80]!r}. Put one id on each "
                "line, or add a header that calls the ids source_id, or name their column with `id_column=`."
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
    return InputError(f"{source} has no {wanted}. {found}. Name the column of ids with `id_column=`.")


def _with_unit_row(table: Table, key: pl.Series) -> tuple[Table, pl.Series]:
    """Take a first row without an id or a number for the columns' units, which VizieR puts there."""
    if table.lines is None or len(key) < 2 or any(column.dtype != pl.String for column in table.columns):
        return table, key
    first = {column.name: (column[0] or "").strip() for column in table.columns}
    if first[key.name] or pl.Series(list(first.values())).cast(pl.Float64, strict=False).count():
        return table, key
    columns = [column[1:] for column in table.columns]
    place = next(number for number, column in enumerate(table.columns) if column is key)
    return Table(columns, {name: unit for name, unit in first.items() if unit}, table.lines[1:]), columns[
        place
    ]


def key_ids(table: Table, key: pl.Series, source: str, release: str | None) -> tuple[pl.Series, pl.Series]:
    """The ids, and which rows have one."""
    if key.dtype == pl.String:
        key = unguard_formulas(without_missing(key.str.replace_all("\u00a0", " ").str.strip_chars()))
    has_id = key.is_not_null()
    if not has_id.any():
        raise InputError(f"{source} has no stars: there is no id in its column {key.name!r}.")
    lines = None if table.lines is None else table.lines.filter(has_id)
    try:
        ids = id_series(key.filter(has_id), source=source, lines=lines, release=release)
        _refuse_rounded(ids, source, lines)
    except InputError as error:
        if any(column.name.lower() == "designation" != key.name.lower() for column in table.columns):
            raise InputError(f"{error} Or use the file's text ids, with `id_column='designation'`.") from None
        raise
    if ids.dtype == pl.String and lines is not None:
        mention_stray_text(ids.alias(key.name), lines, source)
    if not has_id.all():
        warn(f"{source}: left out {key.null_count():,} of {len(key):,} rows, which have no id.")
    return ids, has_id


def _refuse_rounded(ids: pl.Series, source: str, lines: pl.Series | None) -> None:
    """A spreadsheet keeps 15 digits of a number, and writes zeros for the rest."""
    if ids.dtype != pl.Int64 or lines is None:
        return
    long = ids >= 10**17
    if ids.filter(long).head(100).n_unique() >= 3 and (ids.filter(long) % 1000 == 0).all():
        row = long.arg_true()[0]
        raise InputError(
            f"{source}, line {lines[row]}: the id {ids[row]} ends in zeros, like every long id in the file, "
            "so a spreadsheet has rounded them and digits were lost. Import the original's ids as text."
        )
