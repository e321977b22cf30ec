"""Gaia's bulk files: listing them, choosing some, and downloading them whole."""

import hashlib
import os
import re
import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from oddstar.archives.connection import ArchiveError, Connection, Refused, Unavailable, refuse_page
from oddstar.progress import Advance
from oddstar.tables.atomic import move
from oddstar.threads import map_threads

HEALPIX_SHIFT = 43
"""A source_id shifted right by this is the level-8 HEALPix index that the files are named by."""

_NAME = r"([A-Za-z]\w*_(\d{6})-(\d{6})(?:\.\w+)+)"
_LINE = re.compile(rf"([0-9a-fA-F]{{32}})\s+\*?{_NAME}", re.ASCII)
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_SIZES_SAMPLED = 24
_TYPICAL_BYTES = 7_000_000
_MAX_FILE_BYTES = 2**35
_MAX_FAILED_FILES = 5


@dataclass(frozen=True)
class BulkFile:
    """One line of the archive's list."""

    name: str
    md5: str
    ids: range
    """Every source_id that can be in it."""


def is_bulk_name(name: str) -> bool:
    """Whether a file is named as the archive names its bulk files."""
    return re.fullmatch(_NAME, name) is not None


def list_files(connection: Connection) -> list[BulkFile]:
    """The files named by ``_MD5SUM.txt``, in order of source_id."""
    url = f"{connection.settings.bulk_folder}/_MD5SUM.txt"

    def attempt() -> list[BulkFile]:
        files = {}
        for line in filter(
            None, map(str.strip, connection.ask("GET", url).decode(errors="replace").splitlines())
        ):
            if match := _LINE.fullmatch(line):
                ids = range(int(match[3]) << HEALPIX_SHIFT, (int(match[4]) + 1) << HEALPIX_SHIFT)
                files[match[2]] = BulkFile(match[2], match[1].lower(), ids)
            elif not re.fullmatch(r"[0-9a-fA-F]{32}\s+\*?_\S+", line):
                raise Unavailable(f"it has a line that is no checksum and bulk file: {line[:80]!r}")
        if not files:
            raise Unavailable("it lists no files")
        return sorted(files.values(), key=lambda file: file.ids.start)

    try:
        return connection.persist(attempt)
    except ArchiveError as error:
        raise ArchiveError(
            f"Cannot read the list of files {url}: {error}. Try later, or set `bulk_url=`."
        ) from None


def spread(files: Sequence[BulkFile], count: int) -> list[BulkFile]:
    """`count` files at nearly even steps along the list, and so over the sky. A larger count keeps them."""
    chosen = sorted(range(len(files)), key=lambda index: index * _GOLDEN_RATIO % 1)[:count]
    return [files[index] for index in sorted(chosen)]


def unfinished(files: Sequence[BulkFile], folder: Path) -> list[BulkFile]:
    """The files that the folder lacks, or has with another checksum."""
    sums = map_threads(_md5, [folder / file.name for file in files])
    return [file for file, md5 in zip(files, sums, strict=True) if md5 != file.md5]


def bytes_left(connection: Connection, files: Sequence[BulkFile], folder: Path) -> int:
    """What remains to download, estimated from the sizes of up to 24 of the files."""
    sizes = []
    for file in spread(files, _SIZES_SAMPLED):
        try:
            with connection.stream("HEAD", _url(connection, file)) as response:
                sizes.append(int(response.headers["Content-Length"]))
        except (ArchiveError, KeyError, ValueError):
            break  # the download itself will retry, and say what is wrong
    begun = sum(_size(_part(folder, file)) for file in files)
    return max(round(statistics.mean(sizes or [_TYPICAL_BYTES]) * len(files)) - begun, 0)


def download_files(connection: Connection, files: Sequence[BulkFile], folder: Path, advance: Advance) -> None:
    """Download a few at a time, advancing by 1 for each. One that fails does not stop the others."""
    failures = []
    with ThreadPoolExecutor(connection.settings.downloads) as pool:
        jobs = {pool.submit(_download, connection, file, folder): file for file in files}
        try:
            for job in as_completed(jobs):
                try:
                    job.result()
                    advance(1)
                except ArchiveError as error:
                    failures.append(f"{jobs[job].name}: {error}")
                    if len(failures) == _MAX_FAILED_FILES:
                        break
        finally:
            if not all(job.done() for job in jobs):
                connection.stop()
    if failures:
        others = f" ({len(failures) - 1} more failed too)" if len(failures) > 1 else ""
        raise ArchiveError(
            f"Cannot download {min(failures)}{others}. Finished files are kept; run this again."
        )


def _download(connection: Connection, file: BulkFile, folder: Path) -> None:
    part = _part(folder, file)
    furthest = _size(part)

    def attempt() -> None:
        nonlocal furthest
        while _md5(part) != file.md5:
            try:
                _continue(connection, file, part)
            except Unavailable:
                # A connection that gets further each time is slow, not failing.
                if _size(part) <= furthest:
                    raise
                furthest = _size(part)
                connection.wait(connection.settings.pause)
            else:
                if _md5(part) != file.md5:
                    part.unlink(missing_ok=True)
                    raise Unavailable("its checksum is not the one listed")
                return

    connection.persist(attempt)
    move(part, folder / file.name)


def _continue(connection: Connection, file: BulkFile, part: Path) -> None:
    """Add the rest of the file to what `part` has."""
    have = _size(part)
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    try:
        with connection.stream("GET", _url(connection, file), headers=headers) as response:
            blocks = response.iter_raw()
            first = next(blocks, b"")
            refuse_page(first, response.url.netloc.decode())
            with part.open("ab" if response.status_code == 206 else "wb") as out:
                out.write(first)
                for block in blocks:
                    out.write(block)
                    connection.wait()
                    if out.tell() > _MAX_FILE_BYTES:
                        raise Refused(f"it is larger than {_MAX_FILE_BYTES // 2**30} GiB")
                out.flush()
                os.fsync(out.fileno())
    except Refused as error:
        if not have:
            raise
        part.unlink()  # the server may have refused only the range
        raise Unavailable(str(error)) from None


def _url(connection: Connection, file: BulkFile) -> str:
    return f"{connection.settings.bulk_folder}/{file.name}"


def _part(folder: Path, file: BulkFile) -> Path:
    return folder / f"{file.name}.part"


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _md5(path: Path) -> str | None:
    if not path.exists():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
