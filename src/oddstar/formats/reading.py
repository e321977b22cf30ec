"""Reading spectra from any file, told by its content. This is the readers' one door."""

import threading
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from lzma import LZMAError

import numpy as np
from isal.igzip_lib import IsalError

from oddstar.errors import InputError
from oddstar.formats.assembly import Found, assemble, assuming
from oddstar.formats.fits.read import fits_rows, open_fits
from oddstar.formats.from_table import spectra_in
from oddstar.formats.npz import read_npz
from oddstar.formats.options import ReadOptions as ReadOptions
from oddstar.formats.parquet import read_parquet
from oddstar.formats.rows import Rows
from oddstar.formats.sources import (
    ZIP_MARK,
    Contents,
    PathLike,
    find_files,
    open_source,
    path_list,
    with_arms,
)
from oddstar.formats.sources import Source as Source
from oddstar.formats.surveys.known import star_of_file, survey_of
from oddstar.formats.text.read import read_text
from oddstar.formats.votable import read_votable
from oddstar.progress import warn
from oddstar.spectra.joining import join_stars
from oddstar.spectra.resampling import common_grid, resample, same_grid
from oddstar.spectra.spectra import Spectra
from oddstar.tables.catalog import find_catalogs
from oddstar.tables.read import cause_of
from oddstar.threads import map_threads

Reader = Callable[[Contents, ReadOptions], Iterator[Rows]]

# Python's warning filters are shared by all threads. Astropy holds the GIL, so taking turns costs little.
_TURN = threading.RLock()

_NOT_READ = {
    (b"<!doctype html", b"<html"): "it is a web page, perhaps an archive's error page. Download it again.",
    (b"\x93numpy",): "it is a single NumPy array. Use numpy.savez to save source_id, wavelength and flux.",
    (
        b"\x80\x02",
        b"\x80\x03",
        b"\x80\x04",
        b"\x80\x05",
    ): "it is a pickle, which is never loaded. Save it as .npz.",
    (b"\x89hdf",): "it is HDF5, which is not read. Save its arrays as .npz.",
    (b"\xfd7zxz", b"bzh", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"\x1f\x8b"): "it is packed. Unpack it first.",
    (b"{", b"[{"): "it is JSON, from which no spectra are read. If it is a catalog, give it with `catalog=`.",
    (b"pk\x05\x06",): "it is an empty zip.",
}


def read(
    paths: PathLike | Iterable[PathLike],
    *,
    air: bool | None = None,
    wavelength_unit: str | None = None,
    grid: tuple[float, float] | None = None,
    skip_bad: bool = False,
) -> Spectra:
    """Read files, folders and zips of spectra into memory, in order of file name.

    Wavelengths are converted to vacuum nm and masked bins are NaN. Nothing is cut, shifted or normalized.
    Spectra on different grids are resampled to one, and ``origin.assumptions`` then says so.

    Parameters
    ----------
    air : whether wavelengths are in air, for files that do not say
    wavelength_unit : nm, angstrom, micron or m, for files that do not say
    grid : the first and last wavelength (vacuum nm) of evenly spaced bins, for files that give none
    skip_bad : name each file that cannot be read, and go on without it
    """
    options, paths = ReadOptions(air, wavelength_unit, grid, skip_bad), path_list(paths)

    def read_one(source: Source) -> list[Spectra]:
        try:
            return list(read_source(source, options))
        except InputError as error:
            if not skip_bad:
                raise
            warn(f"Skipped {error}")
            return []

    batches = [batch for found in map_threads(read_one, find_sources(paths)) for batch in found]
    if not batches:
        raise InputError("None of the files could be read.")
    catalogs = tuple(path.absolute() for path in find_catalogs(paths))
    return replace(join_stars(_on_one_grid(batches)), catalogs=catalogs)


def find_sources(paths: PathLike | Iterable[PathLike], ignore: Iterable[PathLike] = ()) -> list[Source]:
    """As `find_files`, with the files of one star's arms as one source."""
    return with_arms(find_files(paths, ignore), star_of_file)


def read_source(source: Source, options: ReadOptions) -> Iterator[Spectra]:
    """The spectra of one file, in batches of at most 4096 stars, each on its own grid.

    Raises
    ------
    InputError
        Naming the file and the cause, perhaps after some batches. Skipping bad files is up to the caller.
    """
    found: Iterable[Found] = _found_in(source, options)
    if source.arms:
        first, *rest = found = [arm for file in (source, *source.arms) for arm in _found_in(file, options)]
        found = [replace(first, arms=tuple(rest))] if first.source_id is not None else found
    for stars in found:
        with _naming(source):
            yield assemble(stars, source, options)


def _found_in(source: Source, options: ReadOptions) -> Iterator[Found]:
    with _naming(source), open_source(source) as contents:
        if contents.head.startswith(b"SIMPLE  ="):
            yield from _through_astropy(_in_fits(contents, options))
        else:
            reader = _reader(contents.head)
            found = _in_tables(reader(contents, options), source, options)
            yield from _through_astropy(found) if reader is read_votable else found


def _in_fits(contents: Contents, options: ReadOptions) -> Iterator[Found]:
    with open_fits(contents) as hdus:
        if survey := survey_of(hdus):
            yield from survey.read(hdus, contents.source, options)
        else:
            yield from _in_tables(fits_rows(hdus, options), contents.source, options)


def _in_tables(tables: Iterator[Rows], source: Source, options: ReadOptions) -> Iterator[Found]:
    for rows in tables:
        survey = survey_of(rows)
        yield from survey.read(rows, source, options) if survey else spectra_in(rows, options)


def _through_astropy(batches: Iterator[Found]) -> Iterator[Found]:
    """Silence complaints about untidy headers, and turn the many errors of a damaged file into one."""
    while True:
        with _TURN, warnings.catch_warnings(action="ignore"):
            try:
                found = next(batches, None)
            except (InputError, EOFError):
                raise
            except Exception as error:
                raise InputError(
                    f"it is cut short, damaged or laid out oddly ({cause_of(error)})."
                ) from error
        if found is None:
            return
        yield found


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from error
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, IsalError, LZMAError) as error:  # type: ignore[misc]
        cause = getattr(error, "strerror", None) or "it is cut short or damaged. Download or copy it again"
        raise InputError(f"{source.name}: {cause}.") from error


def _reader(head: bytes) -> Reader:
    start = head[:4096].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if not start and not head.removeprefix(b"\xef\xbb\xbf").strip():
        raise InputError("the file is empty.")
    for marks, cause in _NOT_READ.items():
        if start.startswith(marks):
            raise InputError(cause)
    if head[257:262] == b"ustar":
        raise InputError("it is a tar archive. Unpack it first.")
    if head.startswith(ZIP_MARK):
        return read_npz
    if head.startswith(b"PAR1"):
        return read_parquet
    if start.startswith((b"<?xml", b"<votable", b"<!--")):
        return read_votable
    return read_text


def _on_one_grid(batches: list[Spectra]) -> list[Spectra]:
    first = batches[0].wavelength
    if all(np.array_equal(first, b.wavelength) or same_grid(first, b.wavelength) for b in batches):
        return batches
    grids = [batch.wavelength for batch in batches]
    wavelength = common_grid(grids, (0, np.inf), [len(batch) for batch in batches])
    moved = []
    for batch in batches:
        flux, error = resample(batch.wavelength, batch.flux, batch.flux_error, wavelength)
        origin = assuming(
            batch.origin, "The files have different grids, and were resampled to one as they were read."
        )
        moved.append(replace(batch, wavelength=wavelength, flux=flux, flux_error=error, origin=origin))
    return moved
