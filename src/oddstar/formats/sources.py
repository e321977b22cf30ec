"""Finding the files that hold spectra, in folders and zips, and getting at their bytes."""

import io
import os
import re
import stat
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from fnmatch import translate
from functools import lru_cache
from itertools import count, groupby
from pathlib import Path, PurePosixPath
from typing import IO

from isal import igzip

from oddstar.errors import InputError
from oddstar.formats.limits import check_unpacked, check_whole
from oddstar.progress import warn
from oddstar.tables.outputs import SEAL

PathLike = str | os.PathLike[str]

ZIP_MARK = b"PK\x03\x04"

# What lies beside spectra in a folder or zip. A file that the user names is read whatever its name.
_BESIDE = (
    ".*", "~$*", "*~", "__macosx", "__pycache__", "thumbs.db", "desktop.ini", "*.part", "*.crdownload",
    "*.lock", "catalog.parquet", "fetch.json", "_md5sum.txt", "*.md5", "*.sha1sum", "*.sha256", "readme*",
    "licen[cs]e*", "*.md", "*.pdf", "*.png", "*.jpg", "*.py", "*.ipynb", "*.sh", "*.log",
)  # fmt: skip
_NOT_SPECTRA = re.compile("|".join(map(translate, _BESIDE)), re.IGNORECASE)
_SUFFIXES = re.compile(r"(?<=.)(\.[a-z]\w{0,6})?(\.gz|\.fz)?$", re.IGNORECASE)
_ENDS_BYTES = 2**14
_HEAD_BYTES = 2**20
_BLOCK_BYTES = 2**24


@dataclass(frozen=True)
class Source:
    """A file, or a member of a zip, that should hold spectra."""

    path: Path
    size: int
    """Bytes on disk, with those of `arms`."""
    fingerprint: str
    """Changes when the file does."""
    member: str | None = None
    arms: tuple["Source", ...] = ()
    """The files that hold the rest of the same star's spectrum."""
    distinct_name: str = ""
    """If other files have the same `stem`, as much of its path as tells it from them."""

    @property
    def name(self) -> str:
        return str(self.path) if self.member is None else f"{self.path}/{self.member}"

    @property
    def file_name(self) -> str:
        return self.path.name if self.member is None else PurePosixPath(self.member).name

    @property
    def stem(self) -> str:
        """The file's name, less its suffixes."""
        return _SUFFIXES.sub("", self.file_name)

    def called(self, name: str) -> "Source":
        """The same file with another `distinct_name`, which counts as a change to it."""
        old, new = (one and f"{one}:" for one in (self.distinct_name, name))
        return replace(self, distinct_name=name, fingerprint=new + self.fingerprint.removeprefix(old))


def path_list(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """One path or several, as a list, with ``~`` expanded."""
    return [Path(path).expanduser() for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def find_files(paths: PathLike | Iterable[PathLike], ignore: Iterable[PathLike] = ()) -> list[Source]:
    """The files in `paths`, with folders and zips opened up, each once and in order of name.

    Files and folders in `ignore` are passed over when they turn up inside a folder.
    """
    paths, seen = path_list(paths), {os.path.realpath(path) for path in ignore}
    files: dict[str, Path] = {}
    for path in paths:
        try:
            found = list(_walk(path, set(seen))) if path.is_dir() else [(os.path.realpath(path), path)]
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}.") from error
        if not found:
            raise InputError(f"{path}: the folder holds no spectra.")
        files |= found
    if not files:
        raise InputError("No files were given: name a file, folder or zip of spectra.")
    named = set(paths)
    sources = [source for path in files.values() for source in _sources_in(path, named=path in named)]
    if not sources:
        raise InputError(f"{next(iter(named))}: the folder holds no spectra, only what oddstar wrote.")
    return _told_apart(sorted(sources, key=lambda source: source.name))


def _told_apart(sources: list[Source]) -> list[Source]:
    """Files such as star1/spectrum.txt and star2/spectrum.txt, which would give one id, get their own."""
    namesakes: dict[str, list[Source]] = {}
    for source in sources:
        namesakes.setdefault(source.stem, []).append(source)
    names: dict[Source, str] = {}
    for group in (group for group in namesakes.values() if len(group) > 1):
        paths = [Path(os.path.abspath(source.name.removesuffix(".gz"))) for source in group]  # noqa: PTH100
        stems = [path.with_name(group[0].stem) for path in paths]
        paths = stems if len(set(stems)) == len(set(paths)) else paths
        depth = next(n for n in count(1) if len({path.parts[-n:] for path in paths}) == len(set(paths)))
        if len(set(paths)) > 1:
            names |= {
                source: "/".join(path.parts[-depth:]) for source, path in zip(group, paths, strict=True)
            }
    return [source.called(names[source]) if source in names else source for source in sources]


def _walk(folder: Path, seen: set[str]) -> Iterator[tuple[str, Path]]:
    """Each file's real path and its path as the user would write it. Links are followed, but only once."""
    real_folder = os.path.realpath(folder)
    seen.add(real_folder)
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        real = os.path.realpath(entry) if entry.is_symlink() else f"{real_folder}{os.sep}{entry.name}"
        if real in seen or _NOT_SPECTRA.match(entry.name):
            continue
        if entry.is_dir():
            yield from _walk(folder / entry.name, seen)
        else:
            yield real, folder / entry.name


def _sources_in(path: Path, *, named: bool) -> list[Source]:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: this is a pipe or a device. Save the spectra to a file first.")
    whole = Source(path, status.st_size, _stamp(status))
    try:
        with path.open("rb", buffering=0) as file:
            ends = file.read(_ENDS_BYTES)
            if ends.startswith(b"PAR1"):  # Parquet's header is at its end.
                file.seek(max(0, whole.size - _ENDS_BYTES))
                ends += file.read()
            if not named and SEAL.rstrip("0").encode() in ends:
                warn(f"Passed over {path}, which oddstar wrote. Name it to have it read.")
                return []
            if not ends.startswith(ZIP_MARK):
                return [whole]
        members = [info for info in _open_zip(path, whole.fingerprint).infolist() if not info.is_dir()]
        check_unpacked(sum(info.file_size for info in members), whole.size)
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return [whole]  # Reading it will name the fault, where it can be skipped like any other.
    if any(info.filename.endswith(".npy") or info.filename == "[Content_Types].xml" for info in members):
        return [whole]
    return [
        Source(path, info.compress_size, f"{info.file_size}-{info.CRC:08x}", info.filename)
        for info in members
        if not any(map(_NOT_SPECTRA.match, PurePosixPath(info.filename).parts))
    ] or [whole]


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size}-{status.st_mtime_ns}"


@lru_cache(maxsize=2)
def _open_zip(path: Path, stamp: str) -> zipfile.ZipFile:
    """Kept open, because listing a zip anew for each of its members would take quadratic time."""
    return zipfile.ZipFile(path)


def with_arms(sources: list[Source], star: Callable[[str], str]) -> list[Source]:
    """One source for each run of files whose names give the same `star`."""
    joined = []
    for _, group in groupby(sources, key=lambda source: star(source.name)):
        first, *arms = files = list(group)
        if arms:
            size, fingerprint = sum(f.size for f in files), "+".join(f.fingerprint for f in files)
            first = replace(first, size=size, fingerprint=fingerprint, arms=tuple(arms))
        joined.append(first)
    return joined


class Contents:
    """A source's bytes, unpacked within the limits. They can be taken once, in one of three ways."""

    def __init__(self, source: Source, stream: IO[bytes], *, plain: bool) -> None:
        self.source = source
        self.head = stream.read(_HEAD_BYTES)
        self._stream = stream
        self._plain = plain

    def blocks(self) -> Iterator[bytes]:
        """The bytes a block at a time, starting with `head`."""
        block, total = self.head, 0
        while block:
            total += len(block)
            check_unpacked(total, self.source.size)
            yield block
            block = self._stream.read(_BLOCK_BYTES) if total >= _HEAD_BYTES else b""

    def whole(self) -> bytes:
        check_whole(self.source.size)
        blocks = []
        for block in self.blocks():
            blocks.append(block)
            check_whole(sum(map(len, blocks)))
        return b"".join(blocks)

    def seekable(self) -> Path | io.BytesIO:
        """The file itself if it is large and not packed, so that it need not fit in memory."""
        return self.source.path if self._plain and len(self.head) == _HEAD_BYTES else io.BytesIO(self.whole())


@contextmanager
def open_source(source: Source) -> Iterator[Contents]:
    with ExitStack() as stack:
        if source.member is None:
            stream: IO[bytes] = stack.enter_context(source.path.open("rb"))
        else:
            archive = _open_zip(source.path, _stamp(source.path.stat()))
            stream = stack.enter_context(open_member(archive, source.member))
        gzipped = stream.peek(2)[:2] == b"\x1f\x8b"  # type: ignore[attr-defined]
        if gzipped:
            stream = stack.enter_context(igzip.open(stream))
        yield Contents(source, stream, plain=source.member is None and not gzipped)


def open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    try:
        return archive.open(name)
    except (
        RuntimeError,
        KeyError,
        ValueError,
    ) as error:  # a password, or a method of packing that Python lacks
        raise InputError(f"it cannot be unpacked ({error}).") from error
