"""Spectra of listed stars from Gaia's DataLink service, saved as one CSV file for each."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from oddstar.archives.connection import MAX_REPLY_BYTES, Connection, Refused, TimedOut, Unavailable
from oddstar.progress import say
from oddstar.tables.atomic import replacing

SPECTRUM_BYTES = 300_000
"""About what one star's file takes."""

_BATCH_IDS = 50
_STRUCTURES = ("DATAMODEL_STANDARD", "INDIVIDUAL")  # one file for each star, and its name until October 2026


def saved_ids(folder: Path) -> list[int]:
    """The stars whose spectra are in the folder, in order."""
    names = (re.fullmatch(r"RVS_([0-9]+)\.csv", path.name) for path in folder.iterdir())
    return sorted(int(name[1]) for name in names if name)


def save_spectrum(folder: Path, source_id: int, content: bytes) -> None:
    """Save one star's file where `saved_ids` finds it."""
    with replacing(folder / f"RVS_{source_id}.csv") as file:
        file.write(content)


def download_spectra(connection: Connection, ids: Sequence[int]) -> Iterator[dict[int, bytes | None]]:
    """Yield, batch by batch, each star's file, or None if it has no spectrum."""
    size, structures, start = _BATCH_IDS, list(_STRUCTURES), 0
    while batch := ids[start : start + size]:
        try:
            spectra = _request(connection, batch, structures[0])
        except TimedOut:
            if len(batch) == 1:
                raise
            size = len(batch) // 2
            continue
        except Refused as error:
            limit = re.search(r"Source Ids reached \(max: (\d+)", str(error))
            if limit and 0 < int(limit[1]) < len(batch):
                size = int(limit[1])
                say(f"The archive takes {size} ids at a time.")
            elif "data structure" in str(error).lower() and len(structures) > 1:
                structures.pop(0)
            else:
                raise
            continue
        start += len(batch)
        yield {source_id: spectra.get(source_id) for source_id in batch}


def _request(connection: Connection, ids: Sequence[int], structure: str) -> dict[int, bytes]:
    settings = connection.settings
    form = {
        "ID": ",".join(map(str, ids)),
        "RELEASE": f"Gaia {settings.release}",
        "RETRIEVAL_TYPE": "RVS" if settings.release == "DR3" else "MEAN_SPECTRUM_RVS",
        "DATA_STRUCTURE": structure,
        "FORMAT": "csv",
        "USE_ZIP_ALWAYS": "true",
    }
    return connection.persist(
        lambda: _unpack(connection.ask("POST", settings.datalink_url, data=form), ids),
        retry_timeouts=len(ids) == 1,
    )


def _unpack(reply: bytes, ids: Sequence[int]) -> dict[int, bytes]:
    """The files in a reply, by the id inside each; the names in the zip change between archive versions."""
    if not reply:  # how the archive says that none of the stars has a spectrum
        return {}
    try:
        with zipfile.ZipFile(io.BytesIO(reply)) as files:
            if sum(member.file_size for member in files.infolist()) > MAX_REPLY_BYTES:
                raise Refused("the archive's reply is far larger than the spectra asked for")
            contents = [files.read(member) for member in files.infolist() if not member.is_dir()]
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError):
        raise Unavailable("the archive's reply is not a whole zip file") from None
    spectra = {_source_id(content): content for content in contents}
    if len(spectra) < len(contents) or not set(spectra) <= set(ids):
        raise Unavailable("the archive sent other spectra than those asked for")
    return spectra


def _source_id(content: bytes) -> int:
    first = next(csv.DictReader(content[:8192].decode(errors="replace").lower().splitlines()), {})
    if not {"wavelength", "flux"} <= set(first) or not (first.get("source_id") or "").isdecimal():
        raise Unavailable("the archive sent a file that is not a spectrum")
    return int(first["source_id"])
