"""Saving a simulated survey, a batch at a time, as one .npz file or as a folder of Gaia's bulk files."""

import io
import shutil
import tempfile
import zipfile
from contextlib import ExitStack
from functools import partial
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from isal import igzip
from numpy.typing import NDArray
from rich.filesize import decimal

from oddstar.errors import InputError
from oddstar.progress import Advance, no_progress
from oddstar.simulate.absorbers import WAVELENGTH
from oddstar.simulate.catalog import UNITS
from oddstar.simulate.sky import pixel_range
from oddstar.simulate.survey import Survey
from oddstar.spectra.spectra import Spectra
from oddstar.tables.atomic import replacing
from oddstar.tables.catalog import CATALOG_NAME
from oddstar.tables.write import write_table
from oddstar.threads import map_threads

_BYTES_PER_STAR = 30_000
"""Disk needed while writing: an .npz holds 19 kB a star, and its errors wait in a scratch file."""
_ARRAY = "string, subtype: 'float32[null]'"
_BULK_TYPES = {
    "source_id": "int64",
    "solution_id": "int64",
    "ra": "float64, unit: deg",
    "dec": "float64, unit: deg",
    "flux": _ARRAY,
    "flux_error": _ARRAY,
    "combined_transits": "int32",
    "combined_ccds": "int32",
    "deblended_ccds": "int32",
}
_BULK_HEADER = "".join(
    f"# {line}\n"
    for line in (
        "%ECSV 1.0",
        "---",
        "delimiter: ','",
        "datatype:",
        *(f"- {{name: {name}, datatype: {kind}}}" for name, kind in _BULK_TYPES.items()),
        "meta:",
        "  simulated: true",
    )
)


def write_survey(
    out: str | PathLike[str],
    stars: int,
    seed: int = 0,
    *,
    min_snr: float = 50,
    defects: bool = False,
    rare_classes: bool = False,
    advance: Advance = no_progress,
) -> None:
    """Save the survey that `simulate` gives, without holding its spectra in memory.

    Parameters
    ----------
    out
        A name that ends in ``.npz`` gives one file with the catalog inside; it may replace an earlier
        simulation and nothing else. Any other name gives a new folder of Gaia bulk files and
        ``catalog.parquet``. Either appears whole or not at all.
    advance
        Called with the number of stars just written.
    """
    survey, path = Survey(stars, seed, min_snr, True, defects, rare_classes), Path(out).resolve()
    one_file = path.suffix.lower() == ".npz"
    try:
        if path.exists() and not (_is_simulation(path) if one_file else _is_empty_folder(path)):
            raise InputError(f"{out} already exists and would be lost. Remove it, or choose another name.")
        path.parent.mkdir(parents=True, exist_ok=True)
        needed, free = stars * _BYTES_PER_STAR, shutil.disk_usage(path.parent).free
        if needed > free:
            raise InputError(
                f"Writing {out} needs {decimal(needed)}, but {decimal(free)} is free. Ask for fewer stars."
            )
        (_write_npz if one_file else _write_bulk)(path, survey, advance)
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.") from error


def _is_simulation(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with np.load(path) as arrays:
        return np.array_equal(arrays.get("simulated"), True)


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _arrays(batch: Spectra) -> dict[str, NDArray[Any]]:
    assert batch.flux_error is not None
    return {"source_id": batch.source_id, "flux": batch.flux, "flux_error": batch.flux_error, **batch.columns}


def _open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    # A bare ZipInfo has a fixed date, so the same survey gives the same bytes.
    return archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True)


def _write_npz(path: Path, survey: Survey, advance: Advance) -> None:
    """A zip takes one member at a time: the flux goes straight in, and the rest wait in scratch files."""
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive, ExitStack() as scratch:
        for name, values in (("simulated", np.array(True)), ("wavelength", WAVELENGTH)):
            with _open_member(archive, name) as member:
                np.lib.format.write_array(member, values)
        with _open_member(archive, "flux") as flux:
            streams: dict[str, IO[bytes]] = {}
            for batch in map_threads(survey.batch, range(survey.batches)):
                for name, values in _arrays(batch).items():
                    if name not in streams:
                        streams[name] = (
                            flux
                            if name == "flux"
                            else scratch.enter_context(tempfile.TemporaryFile(dir=path.parent))
                        )
                        header = np.lib.format.header_data_from_array_1_0(values)
                        header["shape"] = (survey.stars, *values.shape[1:])
                        np.lib.format.write_array_header_1_0(streams[name], header)
                    streams[name].write(values.data)
                advance(len(batch))
        del streams["flux"]
        for name, stream in streams.items():
            stream.seek(0)
            with stream, _open_member(archive, name) as member:
                shutil.copyfileobj(stream, member, 2**22)


def _write_bulk_file(folder: Path, survey: Survey, index: int) -> pl.DataFrame:
    """Write one batch's spectra, and return its catalog."""
    table = pl.DataFrame(_arrays(survey.batch(index)))
    spectra = table.with_columns(
        *(
            pl.format("[{}]", pl.col(name).cast(pl.List(pl.String)).list.join(",")).alias(name)
            for name in ("flux", "flux_error")
        ),
        solution_id=0,
    )
    text = io.BytesIO()
    text.write(_BULK_HEADER.encode())
    spectra.select(list(_BULK_TYPES)).write_csv(text)
    first, last = pixel_range(index, survey.batches)
    (folder / f"RvsMeanSpectrum_{first:06}-{last:06}.csv.gz").write_bytes(
        igzip.compress(text.getbuffer(), compresslevel=1, mtime=0)
    )
    return table.drop("flux", "flux_error").fill_nan(None)


def _write_bulk(path: Path, survey: Survey, advance: Advance) -> None:
    with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as scratch:
        folder = Path(scratch, "survey")
        folder.mkdir()
        catalogs = []
        for catalog in map_threads(partial(_write_bulk_file, folder, survey), range(survey.batches)):
            catalogs.append(catalog)
            advance(len(catalog))
        meta = {"simulated": f"by oddstar, with seed {survey.seed}"}
        write_table(pl.concat(catalogs), folder / CATALOG_NAME, units=UNITS, meta=meta)
        if path.exists():
            path.rmdir()
        folder.rename(path)
