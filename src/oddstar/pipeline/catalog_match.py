"""Which row of a catalog belongs to a spectrum: by its id, by a column that it came with, or by its file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.tables.columns import as_column
from oddstar.tables.delimited import name_key

Rows = NDArray[np.int64]
Own = Mapping[str, Any]
"""The columns that came with some spectra, and under `FILE` the file of each, where that is known."""

FILE = "\0file"
"""No column of a file has this name."""

_SUFFIX = r"(?i)\.(fits?|fts|txt|dat|asc|ascii|csv|ecsv|tsv|tbl|vot|xml|npz|parquet|h5|hdf5)(\.(gz|fz|bz2))?$"
_MAX_FOLDERS = 4


class IdIndex:
    """Finds ids in a column of them. A number and the same digits as text are one id."""

    def __init__(self, ids: pl.Series) -> None:
        self._ids = ids
        self._sorted: dict[Any, tuple[Rows, pl.Series]] = {}

    def rows(self, ids: NDArray[Any] | pl.Series) -> Rows:
        """(n,) the row of each id, or -1."""
        wanted = pl.Series(ids)
        if self._ids.is_empty():
            return np.full(len(wanted), -1)
        kind = pl.Int64 if wanted.dtype == self._ids.dtype == pl.Int64 else pl.String
        if kind not in self._sorted:  # Text stays in Polars: in NumPy each id takes the room of the longest.
            order = self._ids.cast(kind).arg_sort()
            self._sorted[kind] = order.cast(pl.Int64).to_numpy(), self._ids.cast(kind).gather(order)
        (rows, known), wanted = self._sorted[kind], wanted.cast(kind)
        place = np.minimum(known.search_sorted(wanted).to_numpy(), len(known) - 1)
        return np.where((known.gather(place) == wanted).fill_null(False).to_numpy(), rows[place], -1)


@dataclass(frozen=True, eq=False)
class Listing:
    """One catalog. Its ``source_id`` holds the values of the file's `id_column`."""

    file: Path
    table: pl.DataFrame
    id_column: str
    matched_to: str | None = None
    """The spectra's column that the user paired with it."""

    def rows(self, ids: NDArray[Any], own: Own) -> Rows:
        """(n,) the row of each spectrum, or -1."""
        paired = name_key(self.matched_to or self.id_column)
        values = next((own[name] for name in own if name_key(name) == paired and name != FILE), None)
        tries = [] if self.matched_to else [self._index.rows(ids)]
        if values is not None and paired != "sourceid":
            column = as_column("", values)
            column = column.str.strip_chars() if column.dtype == pl.String else column
            # A plate's or a field's number could equal some star's id by chance.
            tries = [*tries * (not column.dtype.is_integer()), self._index.rows(column)]
        if self._by_file and not self.matched_to:
            index, folders = self._by_file
            names = [*([own[FILE]] if FILE in own else []), pl.Series(ids).cast(pl.String)]
            tries += [index.rows(_file_keys(name, folders)) for name in names]
        rows = np.full(len(ids), -1)
        for found in tries:
            rows = np.where(rows < 0, found, rows)
        return rows

    def require_match(self, ids: NDArray[Any], own: Own) -> None:
        """Refuse a catalog that knows none of these spectra, and name a column of it that would."""
        if (self.rows(ids, own) >= 0).any():
            return
        listed = self.table["source_id"]
        theirs = f"has values such as {listed[0]}" if len(listed) else "is empty"
        columns = ", ".join(name for name in own if name not in (FILE, "source_id"))
        advice = "Name the right column with `id_column=`"
        if better := self._better_column(ids, own):
            advice = f"Use `id_column='{better}'`"
        elif columns:
            advice += f", or pair it with one of the spectra's ({columns[:200]}): `id_column='NAME=THEIRS'`"
        raise InputError(
            f"{self.file} matches none of the {len(ids):,} spectra that are kept: its column "
            f"{self.id_column} {theirs}, and they have ids such as {ids[0]}. {advice}."
        )

    def _better_column(self, ids: NDArray[Any], own: Own) -> str | None:
        for column in self.table.drop("source_id"):
            if column.dtype in (pl.Int64, pl.String) and column.count():
                trial = Listing(self.file, column.drop_nulls().to_frame("source_id"), column.name)
                if (trial.rows(ids, own) >= 0).mean() > 0.5:
                    return column.name
        return None

    @cached_property
    def _index(self) -> IdIndex:
        return IdIndex(self.table["source_id"])

    @cached_property
    def _by_file(self) -> tuple[IdIndex, int] | None:
        """If the ids are names of files: their index, and how many folders it takes to tell them apart."""
        names = self.table["source_id"]
        if names.dtype != pl.String or not names.str.contains(_SUFFIX).any():
            return None
        folders = max(range(_MAX_FOLDERS + 1), key=lambda count: _file_keys(names, count).n_unique())
        return IdIndex(_file_keys(names, folders)), folders


def _file_keys(paths: pl.Series, folders: int) -> pl.Series:
    """Names without their suffix, and with only their last folders."""
    parts = paths.str.replace(_SUFFIX, "").str.replace_all(r"[\\:]", "/").str.split("/")
    return parts.list.tail(folders + 1).list.join("/")
