"""The SQLite file that holds what the user made, which no build touches."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl

from oddstar.errors import InputError
from oddstar.spectra.ids import same_ids
from oddstar.tables.atomic import replacing
from oddstar.work import schema

USER_FOLDER = "user"

LABEL_COLUMNS = ("label", "thumb", "star_class", "note")
_WAIT_SECONDS = 30


class DamagedWorkError(InputError):
    """The file cannot be read. What needs nothing from it can go on."""


class UserWork:
    """Reads and writes, each in a transaction on a connection of its own, from any thread or process.

    SQLite's default journal is kept on purpose: its write-ahead log fails on network file systems and in
    read-only folders. If `hidden`, every read finds no groups and no labels.
    """

    def __init__(self, atlas: Path, *, read_only: bool = False, hidden: bool = False) -> None:
        self.folder = atlas.absolute() / USER_FOLDER
        self._file = self.folder / "work.sqlite"
        self._read_only = read_only or hidden
        self.hidden = schema.PERSONAL if hidden else ()

    @property
    def writable(self) -> bool:
        """Whether anything may be saved."""
        places = [place for place in (self._file, self.folder) if place.exists()] or [self.folder.parent]
        return not self._read_only and all(os.access(place, os.W_OK) for place in places)

    def require_writable(self) -> None:
        """Refuse to go on in a read-only atlas."""
        if not self.writable:
            raise InputError(f"{self.folder.parent} is read-only, so nothing can be saved in it.")

    def read(self, query: str, *values: object) -> list[Any]:
        """The rows that a query gives. Nothing is created: there are none before the first write."""
        if not self._file.exists():
            return []
        with self._connect() as database:
            database.executescript("PRAGMA temp_store = MEMORY; BEGIN")
            schema.prepare_reading(database, self._format(database), self.hidden)
            return database.execute(query, values).fetchall()

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is on disk when the block ends, or leaves no trace. Other writers wait."""
        self.require_writable()
        try:
            if not self._file.exists():
                self._create()
        except OSError as error:
            raise InputError(f"Cannot make {self.folder}: {error.strerror}. Nothing was saved.") from None
        with self._connect() as database:
            database.execute("BEGIN IMMEDIATE")
            if self._format(database) < schema.FORMAT:
                schema.migrate(database)
            yield database
            database.execute("COMMIT")

    def revision(self, table: str = "%") -> str:
        """A token that changes whenever that table does, or any table, whoever writes to it."""
        rows = self.read("SELECT name, token FROM revisions WHERE name LIKE ? ORDER BY name", table)
        return "".join(token for name, token in rows if name not in self.hidden)

    def _create(self) -> None:
        """The file appears with its tables, so that an empty one is known to have lost them."""
        from filelock import FileLock

        self.folder.mkdir(exist_ok=True)
        with FileLock(self.folder / ".lock"), closing(sqlite3.connect(":memory:")) as database:
            if not self._file.exists():
                schema.create(database)
                database.commit()
                with replacing(self._file) as file:
                    file.write(database.serialize())

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        # Never read-only, which could not undo the half-written change of a process that was killed.
        try:
            with closing(
                sqlite3.connect(self._file, timeout=_WAIT_SECONDS, isolation_level=None)
            ) as database:
                yield database
        except UnicodeEncodeError as error:
            raise InputError(f"{error.object!r} holds a character that is not text.") from None
        except sqlite3.OperationalError as error:
            raise InputError(f"Cannot use {self._file}: {error}. Nothing in it was changed.") from None
        except sqlite3.DatabaseError as error:
            raise DamagedWorkError(
                f"{self._file}, which holds your groups and labels, is damaged: {error}. "
                "Restore it from a backup, or move it aside to start without them."
            ) from None

    def _format(self, database: sqlite3.Connection) -> int:
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if not found:
            raise sqlite3.DatabaseError("it is empty")
        if found > schema.FORMAT:
            raise InputError(f"{self._file} was written by a newer oddstar. Upgrade oddstar to use it.")
        return found


def check_text(what: str, text: str, limit: int) -> str:
    """Refuse what is too long to be `what`, or could not be written in a cut."""
    if len(text) > limit:
        raise InputError(f"{what} may have {limit:,} characters, not {len(text):,}.")
    if "\0" in text:
        raise InputError(f"{what} holds a character that is not text.")
    return text


def by_row(table: pl.DataFrame, source_id: pl.Series) -> pl.DataFrame:
    """A table that is keyed by ``source_id``, laid out on an atlas's rows, with nulls for stars it lacks."""
    keyed = table.with_columns(same_ids(table["source_id"], source_id))
    rows = source_id.to_frame("source_id")
    return rows.join(keyed, "source_id", "left", maintain_order="left").drop("source_id")


def names_in_use(atlas: Path) -> set[str]:
    """The columns that hold the user's work, which a new catalog must not hide."""
    work, names = UserWork(atlas), set()
    with suppress(DamagedWorkError):
        names |= {name for (name,) in work.read("SELECT name FROM measurements")}
        names |= set(LABEL_COLUMNS) if work.read("SELECT 1 FROM labels LIMIT 1") else set()
    for file in work.folder.glob("measurements/*.parquet"):
        with suppress(OSError, pl.exceptions.PolarsError):
            names |= set(pl.scan_parquet(file, glob=False).collect_schema())
    return names
