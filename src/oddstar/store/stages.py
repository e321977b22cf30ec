"""Stage folders: each is named for what it was made from, and appears whole or not at all.

What a stage is made from includes the ``REVISION`` of its module, or the name of a stage that has one. Raise
the revision with any change to the results; then that stage and all that follow from it are redone.
"""

import hashlib
import json
import os
import secrets
import shutil
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.progress import Advance, say, track
from oddstar.store.manifest import RECORD, size_problem
from oddstar.tables import atomic

_DRAFT = "draft"
_SEALED_BYTES = 2**20
_SYNCED_AT_ONCE = 2**25


def to_json(value: Any, **options: Any) -> str:
    """JSON of values that may hold paths and NumPy's numbers, as settings from Python do."""
    return json.dumps(value, default=lambda x: str(x) if isinstance(x, Path) else x.tolist(), **options)


def digest(*things: Any) -> str:
    """A short hash of arrays and JSON values."""
    hasher = hashlib.sha256()
    for thing in things:
        is_array = isinstance(thing, np.ndarray) and thing.dtype != object
        hasher.update(thing.tobytes() if is_array else to_json(thing, sort_keys=True).encode())
        hasher.update(b"\0")
    return hasher.hexdigest()[:16]


def as_floats(settings: Any) -> dict[str, float]:
    """A dataclass of numbers, such that 1 and 1.0 name the same stage."""
    return {name: float(value) for name, value in asdict(settings).items()}


@dataclass(frozen=True)
class Stage:
    """A finished stage folder and its record."""

    folder: Path
    made_from: dict[str, Any]
    facts: dict[str, Any]
    """What the stage found out, as JSON values."""
    files: dict[str, int]
    """Size in bytes, by name."""
    seconds: float
    seal: int
    """A CRC of both ends of every file: of all headers and footers, and of small files whole."""

    @property
    def name(self) -> str:
        return self.folder.name


class Stages:
    """The ``stages`` folder of an atlas. Workers on a cluster use it too."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def load(self, name: str) -> Stage | None:
        """The stage of this name, unless it is absent or damaged."""
        folder = self.root / name
        try:
            stage = Stage(folder, **json.loads((folder / RECORD).read_bytes()))
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            return None
        return (
            None if size_problem(folder, stage.files) or _seal(folder, stage.files) != stage.seal else stage
        )

    def find(self, kind: str, made_from: dict[str, Any]) -> Stage | None:
        """The stage that was made from exactly this, if there is one."""
        return self.load(_name(kind, made_from))

    def of_kind(self, kind: str) -> list[Stage]:
        """Every whole stage of one kind, from this build or an earlier one."""
        found = (self.load(folder.name) for folder in sorted(self.root.glob(f"{kind}-*")))
        return [stage for stage in found if stage]

    def make(
        self,
        kind: str,
        made_from: dict[str, Any],
        write: Callable[[Path, Advance], dict[str, Any] | None],
        *,
        title: str,
        total: float = 1,
    ) -> Stage:
        """Find a stage, or else have `write` fill its folder and return its facts, showing progress."""
        if stage := self.find(kind, made_from):
            say(f"{title}: unchanged")
            return stage
        start = time.monotonic()
        with self.draft() as folder, track(title, total) as advance:
            facts = write(folder, advance) or {}
            return self.publish(folder, kind, made_from, facts, time.monotonic() - start)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder, which is deleted at the end unless it has been published."""
        folder = self._draft_name()
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def publish(
        self, draft: Path, kind: str, made_from: dict[str, Any], facts: dict[str, Any], seconds: float
    ) -> Stage:
        """Give a draft its record and its final name."""
        if stage := self.find(kind, made_from):  # A worker that was given up for lost may have finished.
            return stage
        files = sorted(file for file in draft.rglob("*") if file.is_file())
        sizes = {file.relative_to(draft).as_posix(): file.stat().st_size for file in files}
        record = {"made_from": made_from, "facts": facts, "files": sizes, "seconds": seconds}
        text = to_json(record | {"seal": _seal(draft, sizes)})
        (draft / RECORD).write_text(text, encoding="utf-8")
        for entry in (*draft.rglob("*"), draft):
            sync(entry)
        folder = self.root / _name(kind, made_from)
        self.delete([folder.name])
        return Stage(draft.rename(folder), **json.loads(text))

    def names(self) -> set[str]:
        """All folders, finished or not."""
        return {folder.name for folder in self.root.glob("*")}

    def delete(self, names: Iterable[str]) -> None:
        """Delete stages. One that another program holds open, on Windows, is left whole for later."""
        for name in names:
            with suppress(OSError):  # Windows renames no folder that holds an open file.
                shutil.rmtree((self.root / name).rename(self._draft_name()))

    def delete_drafts(self) -> None:
        """Delete what killed builds left unfinished."""
        self.delete([name for name in self.names() if name.startswith(_DRAFT)])

    def _draft_name(self) -> Path:
        return self.root / f"{_DRAFT}-{secrets.token_hex(8)}"


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    if path.is_file():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
        return
    with suppress(OSError):  # Windows and some network file systems cannot do that for a folder.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _name(kind: str, made_from: dict[str, Any]) -> str:
    return f"{kind}-{digest(made_from)}"


def _seal(folder: Path, sizes: dict[str, int]) -> int:
    seal = 0
    for name, size in sizes.items():
        with (folder / name).open("rb") as file:
            seal = zlib.crc32(file.read(_SEALED_BYTES), seal)
            file.seek(max(_SEALED_BYTES, size - _SEALED_BYTES))
            seal = zlib.crc32(file.read(), seal)
    return seal


def write_parquet(table: pl.DataFrame, path: Path) -> None:
    """Write a table of a stage, packed so that a column loads quickly."""
    atomic.write_parquet(table, path, compression="lz4", statistics=False)


def read_parquet(path: Path) -> pl.DataFrame:
    """Read a table whose path may hold characters that Polars would take for a pattern."""
    return pl.read_parquet(path, glob=False)


class GrowingArray:
    """A float32 ``.npy`` file that is written a few rows at a time, without knowing how many will come."""

    def __init__(self, path: Path, columns: int) -> None:
        self.rows = 0
        self._path, self._columns = path, columns
        # The disk works while the next rows are made, and not only when the stage is published.
        self._disk, self._unsynced = ThreadPoolExecutor(1), 0
        path.touch()
        self._syncing: Future[None] = self._disk.submit(lambda: None)
        self._start = self.finish()

    def append(self, rows: NDArray[np.float32]) -> None:
        # Plain writes, not a memory map: on a full disk they raise an error instead of killing the process.
        with self._path.open("ab") as file:
            file.write(np.ascontiguousarray(rows, "<f4").data)
        self.rows += len(rows)
        self._unsynced += rows.nbytes
        if self._unsynced > _SYNCED_AT_ONCE and self._syncing.done():
            self._syncing.result()
            self._syncing, self._unsynced = self._disk.submit(sync, self._path), 0

    def pad(self, rows: int) -> None:
        """Add rows of NaN until there are `rows`."""
        while self.rows < rows:
            self.append(np.full((min(rows - self.rows, 1024), self._columns), np.nan, np.float32))

    def truncate(self, rows: int) -> None:
        """Forget all rows after the first `rows`."""
        self.rows = rows
        with self._path.open("r+b") as file:
            file.truncate(self._start + rows * self._columns * 4)

    def finish(self) -> int:
        """Write the header, for which NumPy leaves room to grow. Returns its length."""
        self._syncing.result()
        header = {"descr": "<f4", "fortran_order": False, "shape": (self.rows, self._columns)}
        with self._path.open("r+b") as file:
            np.lib.format.write_array_header_1_0(file, header)
            return file.tell()
