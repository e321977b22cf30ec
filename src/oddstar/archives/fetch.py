"""Gaia's RVS spectra and their catalog, downloaded into a folder that ``build`` reads."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import filelock
import polars as pl

from oddstar.archives import bulk, datalink
from oddstar.archives.connection import ArchiveError, Connection
from oddstar.archives.gaia_catalog import UNITS, download_catalog, slices_of
from oddstar.archives.settings import ArchiveSettings
from oddstar.errors import InputError
from oddstar.progress import say, track, warn
from oddstar.spectra.ids import id_series
from oddstar.tables.atomic import DRAFTS, replacing
from oddstar.tables.catalog import CATALOG_NAME, RECORD_NAME
from oddstar.tables.credits import GAIA_CREDIT
from oddstar.tables.id_lists import GAIA_ID_NAMES, read_ids
from oddstar.tables.write import write_table

MAX_IDS = 50_000

_WORK = ".fetch"
_MANY_IDS = 2000
_ID_LIMIT = (12 * 4**8) << bulk.HEALPIX_SHIFT
_SPARE_BYTES = 200_000_000  # for the catalog and its slices

Ids = str | os.PathLike[str] | Iterable[int | str]


@dataclass(frozen=True)
class Fetched:
    """What a folder holds after `fetch`. It can be passed wherever a path can."""

    folder: Path
    bulk_files: int
    single_spectra: int
    no_spectrum: list[int]
    """The ids asked for that the archive has no spectrum of."""
    catalog_rows: int

    def __fspath__(self) -> str:
        return str(self.folder)


@dataclass(frozen=True)
class _Record:
    """The content of ``fetch.json``."""

    release: str
    credit: str = GAIA_CREDIT
    no_spectrum: list[str] = field(default_factory=list)
    interrupted: bool = False
    """While a list of ids is unfinished, those in `no_spectrum` are not asked for again."""


def fetch(
    folder: str | os.PathLike[str],
    *,
    files: int | None = None,
    ids: Ids | None = None,
    all: bool = False,
    id_column: str | None = None,
    settings: ArchiveSettings | None = None,
) -> Fetched:
    """Download Gaia RVS spectra and their catalog columns. Run again, it gets only what is missing.

    Parameters
    ----------
    files : this many bulk files, of about 300 stars each, spread over the sky
    ids : or these stars, as a file or a list
    all : or every bulk file
    id_column : the column of the file `ids` that holds them
    settings : the release, the addresses and the patience; by default from the environment

    Raises
    ------
    InputError
        If some spectra or the catalog could not be downloaded. What was finished is kept.
    """
    if (files is not None) + (ids is not None) + all != 1:
        raise InputError("Say what to fetch, with exactly one of `files=`, `ids=` and `all=True`.")
    if files is not None and files < 1:
        raise InputError(f"The number of files must be at least 1, not {files}.")
    settings = settings or ArchiveSettings()
    if ids is None and settings.release != "DR3":
        raise InputError(
            f"oddstar knows the bulk files of Gaia DR3, not those of {settings.release}. "
            "Fetch a list of stars with `ids=`."
        )
    wanted = None if ids is None else _gaia_ids(ids, id_column, settings.release)
    folder = Path(folder).expanduser()
    with _claimed(folder, settings.release) as record, Connection(settings) as connection:
        listing = []
        if wanted is None or any(bulk.is_bulk_name(path.name) for path in folder.iterdir()):
            listing = bulk.list_files(connection)
        if wanted is None:
            _fetch_files(connection, bulk.spread(listing, files or len(listing)), folder, record)
        absent = [] if wanted is None else _fetch_ids(connection, wanted, folder, record)
        saved = {file.name for file in listing if (folder / file.name).exists()}
        say(f"Publications that use these data must say:\n{GAIA_CREDIT}")
        rows = _fetch_catalog(connection, listing, saved, folder)
        return Fetched(folder, len(saved), len(datalink.saved_ids(folder)), absent, rows)


def _gaia_ids(ids: Ids, id_column: str | None, release: str) -> list[int]:
    if isinstance(ids, str | os.PathLike):
        source, values = (
            f"{ids}: ",
            read_ids(ids, id_column, id_names=GAIA_ID_NAMES, release=release).tolist(),
        )
    else:
        source, values = "", id_series(ids, release=release).to_list()
    for value in map(str, values):
        if not re.fullmatch("[1-9][0-9]{0,18}", value) or int(value) >= _ID_LIMIT:
            raise InputError(f"{source}{value[:60]!r} is not a Gaia source_id, such as 4296238438875177600.")
    if not 0 < len(values) <= MAX_IDS:
        raise InputError(
            f"{source}{len(values):,} ids cannot be fetched one by one, only 1 to {MAX_IDS:,}. "
            "For more, the bulk files (`all=True`) are far quicker."
        )
    return sorted(set(values))


@contextmanager
def _claimed(folder: Path, release: str) -> Iterator[_Record]:
    """Keep other fetches out of the folder, and clear away what a killed one left."""
    try:
        (folder / _WORK).mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / _WORK / "lock", timeout=0):
            record = _read_record(folder, release)
            for draft in [*folder.glob(DRAFTS), *(folder / _WORK).glob(DRAFTS)]:
                draft.unlink()
            yield record
    except filelock.Timeout:
        raise InputError(f"Another fetch is writing to {folder}. Wait for it to end.") from None
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. Finished files are kept."
        ) from error


def _read_record(folder: Path, release: str) -> _Record:
    path = folder / RECORD_NAME
    if not path.exists():
        if (folder / CATALOG_NAME).exists():
            raise InputError(
                f"{folder} has a {CATALOG_NAME} that fetch did not write. Choose another folder."
            )
        return _Record(release)
    try:
        record = _Record(**json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged. Delete it and {CATALOG_NAME}, and run this again.") from None
    if record.release != release:
        raise InputError(
            f"{folder} holds Gaia {record.release}, whose ids are not those of {release}. Use another folder."
        )
    return record


def _write_record(folder: Path, record: _Record) -> None:
    with replacing(folder / RECORD_NAME) as file:
        file.write(json.dumps(asdict(record), indent=1).encode())


def _make_room(folder: Path, what: str, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if size + _SPARE_BYTES > free:
        raise InputError(
            f"{what} and their catalog need about {_bytes(size + _SPARE_BYTES)}, but {folder} has "
            f"{_bytes(free)} free. Make room, choose another folder, or fetch fewer."
        )
    say(f"To download: {what}, about {_bytes(size)} ({_bytes(free)} free).")


def _bytes(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def _fetch_files(
    connection: Connection, files: Sequence[bulk.BulkFile], folder: Path, record: _Record
) -> None:
    missing = bulk.unfinished(files, folder)
    if len(missing) < len(files):
        say(f"Already in {folder}: {len(files) - len(missing):,} of {len(files):,} files.")
    _write_record(folder, record)
    if missing:
        _make_room(folder, f"{len(missing):,} bulk files", bulk.bytes_left(connection, missing, folder))
        _withdraw_catalog(folder)
        with track("Downloading spectra", len(missing)) as advance:
            bulk.download_files(connection, missing, folder, advance)


def _fetch_ids(connection: Connection, wanted: list[int], folder: Path, record: _Record) -> list[int]:
    """Download the listed stars, and return those without a spectrum."""
    absent = set(map(int, record.no_spectrum)).intersection(wanted) if record.interrupted else set()
    missing = sorted(set(wanted) - set(datalink.saved_ids(folder)) - absent)

    def note(interrupted: bool) -> None:
        _write_record(
            folder, replace(record, no_spectrum=list(map(str, sorted(absent))), interrupted=interrupted)
        )

    if missing:
        _make_room(folder, f"{len(missing):,} spectra", len(missing) * datalink.SPECTRUM_BYTES)
        if len(missing) > _MANY_IDS:
            say("The archive may give less than one star a second. Bulk files (`all=True`) can be quicker.")
        note(interrupted=True)
        if record.release != "DR3":
            _write_designations(folder, [*datalink.saved_ids(folder), *missing], record.release)
        try:
            with track("Downloading spectra", len(missing)) as advance:
                for batch in datalink.download_spectra(connection, missing):
                    absent.update(_save_batch(batch, folder, record.release))
                    note(interrupted=True)
                    advance(len(batch))
        except ArchiveError as error:
            raise ArchiveError(
                f"Cannot download spectra: {error}. Finished ones are kept; run this again."
            ) from None
    note(interrupted=False)
    if absent:
        message = f"No RVS spectrum for {len(absent):,} of {len(wanted):,} ids: {_some(sorted(absent))}."
        message += f" {folder / RECORD_NAME} lists them."
        if len(absent) == len(wanted):
            raise InputError(f"{message} Are they Gaia {record.release} ids?")
        warn(message)
    return sorted(absent)


def _save_batch(batch: dict[int, bytes | None], folder: Path, release: str) -> list[int]:
    for source_id, content in batch.items():
        if content is not None:
            if release == "DR3":
                _withdraw_catalog(folder)
            datalink.save_spectrum(folder, source_id, content)
    return [source_id for source_id, content in batch.items() if content is None]


def _some(ids: Sequence[int]) -> str:
    return ", ".join(map(str, ids[:20])) + (" and more" if len(ids) > 20 else "")


def _withdraw_catalog(folder: Path) -> None:
    """A catalog that lacks some of the stars would make a build drop them. Its slices are kept."""
    (folder / CATALOG_NAME).unlink(missing_ok=True)


def _write_designations(folder: Path, ids: Sequence[int], release: str) -> None:
    """In place of the catalog until that is whole, so that the ids never pass for those of DR3."""
    write_table(pl.DataFrame({"source_id": ids}), folder / CATALOG_NAME, release=release)


def _fetch_catalog(
    connection: Connection, listing: list[bulk.BulkFile], saved: set[str], folder: Path
) -> int:
    ids = datalink.saved_ids(folder)
    try:
        table = download_catalog(connection, slices_of(listing, saved, ids), folder / _WORK)
    except ArchiveError as error:
        raise ArchiveError(
            f"The spectra are in {folder}, but their catalog is not complete: {error}. Run this again to add "
            "it. To build without it, choose a cut on flux over error with `min_snr=`."
        ) from None
    meta = {"release": f"Gaia {connection.settings.release}", "credit": GAIA_CREDIT}
    write_table(table, folder / CATALOG_NAME, units=UNITS, meta=meta)
    if unlisted := sorted(set(ids).difference(table["source_id"])):
        warn(f"No catalog row for {len(unlisted):,} of the stars: {_some(unlisted)}.")
    return len(table)
