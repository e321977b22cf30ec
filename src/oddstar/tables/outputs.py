"""Files that a user asks for, which must never take the place of anything that could be missed.

Such a file holds `SEAL`, whose zeros become a checksum of the rest. So a file is known to be oddstar's own,
and unchanged since, without any list of what was written where.
"""

import mmap
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from oddstar.errors import InputError
from oddstar.tables.atomic import replacing
from oddstar.tables.escapes import PROVENANCE

FilePath = str | os.PathLike[str]

SEAL = "oddstar-crc-00000000"
"""Text for a file's header or a comment. In a picture, it can follow the last byte."""

_SEALED = re.compile(rb"oddstar-crc-([0-9a-f]{8})")
_CSV_WITHOUT_ROWS = re.compile(rf"[^\n]*,{PROVENANCE}\n".encode())


def check_output(path: FilePath, *, inputs: Iterable[FilePath | None] = (), force: bool = False) -> Path:
    """The file that writing to `path` would make or replace, if it may.

    Parameters
    ----------
    inputs : files that are never replaced, and folders in which only oddstar's own output is
    force : replace a file that oddstar did not write, or that has been changed since
    """
    target = Path(os.path.realpath(Path(path).expanduser()))
    try:
        if not target.exists():
            if not target.parent.is_dir():
                raise InputError(f"Cannot write {path}: there is no folder {target.parent}.")
            return target
        if not target.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        ours = is_output(target)
        places = [Path(path).expanduser().absolute(), target]
        around = [target, *(folder for place in places for folder in place.parents if not ours)]
        for given in (Path(one).expanduser() for one in inputs if one is not None):
            if os.path.exists(given) and any(map(given.samefile, around)):  # noqa: PTH110 - never raises
                what = f"lies in {given}, which oddstar reads" if given.is_dir() else "is an input"
                raise InputError(f"{path} {what}, so it is never written over. Choose another name.")
        if not target.stat().st_mode & 0o200:
            raise InputError(f"{path} is write-protected. Choose another name.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    if not ours and not force:
        raise InputError(
            f"{path} exists, and is not as oddstar wrote it. Choose another name, or replace it with "
            "`force=True`."
        )
    return target


@contextmanager
def output(
    path: FilePath, *, inputs: Iterable[FilePath | None] = (), force: bool = False
) -> Iterator[BinaryIO]:
    """A file to write `SEAL` and anything else in, after `check_output`. It appears whole or not at all."""
    with replacing(check_output(path, inputs=inputs, force=force)) as file:
        yield file
        file.flush()
        with mmap.mmap(file.fileno(), 0) as content:
            seal(content)


def seal(content: bytearray | mmap.mmap) -> None:
    """Put the checksum in place of the zeros of `SEAL`, if it is there."""
    if (start := content.find(SEAL.encode(), 0)) >= 0:
        stop = start + len(SEAL)
        content[stop - 8 : stop] = _checksum(content, stop - 8, stop)


def is_output(path: Path) -> bool:
    """Whether a file is as `output` left it, or empty."""
    with path.open("rb") as file:
        if not file.peek(1):
            return True
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            seals = [(found[1], *found.span(1)) for found in _SEALED.finditer(content)]
            intact = any(digits == _checksum(content, *span) for digits, *span in seals[:1] + seals[-1:])
            return intact or _CSV_WITHOUT_ROWS.fullmatch(content) is not None


def _checksum(content: bytearray | mmap.mmap, start: int, stop: int) -> bytes:
    with memoryview(content) as view:
        return b"%08x" % zlib.crc32(view[stop:], zlib.crc32(view[:start]))
