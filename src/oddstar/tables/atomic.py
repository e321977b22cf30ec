"""Files that appear whole or not at all."""

import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from oddstar.errors import InputError

DRAFTS = ".*.draft.part"
"""Matches what a killed process leaves beside the file that it was writing."""

_WINDOWS_PAUSES = (0.01, 0.05, 0.2, 0.5, 1, 2)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only if the block ends without an error."""
    draft = path.with_name(DRAFTS.replace("*", secrets.token_hex(6)))
    try:
        file = draft.open("w+b")
        try:
            with file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, draft)
            move(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def move(source: Path, target: Path) -> None:
    """Rename a file over another. Windows refuses that while any process reads it, so wait a while."""
    for pause in _WINDOWS_PAUSES if sys.platform == "win32" else ():
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(pause)
    source.replace(target)


def write_parquet(table: pl.DataFrame, file: Path | BinaryIO, **options: Any) -> None:
    """Write a table. A full disk is an `OSError`, which Polars would hide in an error of its own."""
    try:
        table.write_parquet(file, **options)
    except pl.exceptions.ComputeError as error:
        raise OSError(str(error).rpartition("IO error: ")[2]) from error
