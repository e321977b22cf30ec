"""Telling a file's kind by its content, and handing it to the reader of that kind or of its survey."""

import threading
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from lzma import LZMAError

from isal.igzip_lib import IsalError

from oddstar.errors import InputError
from oddstar.formats.assembly import Found, assuming
from oddstar.formats.binary.hdf5 import read_hdf5
from oddstar.formats.binary.npz import read_npz
from oddstar.formats.binary.parquet import read_parquet
from oddstar.formats.fits.extensions import choose
from oddstar.formats.fits.other_loaders import by_specutils
from oddstar.formats.fits.read import fits_rows, open_fits
from oddstar.formats.from_table import spectra_in
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Extension, NoSpectrum, Rows
from oddstar.formats.sources import ZIP_MARK, Contents, Source, open_source
from oddstar.formats.surveys.known import survey_of
from oddstar.formats.text.read import read_text
from oddstar.formats.votable import read_votable
from oddstar.tables.read import cause_of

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
    (b"\xfd7zxz", b"bzh", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"\x1f\x8b"): "it is packed. Unpack it first.",
    (b"{", b"[{"): "it is JSON, from which no spectra are read. If it is a catalog, give it with `catalog=`.",
    (b"pk\x05\x06",): "it is an empty zip.",
}


def found_in(source: Source, options: ReadOptions) -> Iterator[Found]:
    """The stars of one file, as it has them."""
    with naming(source), open_source(source) as contents:
        if contents.head.startswith(b"SIMPLE  ="):
            yield from _through_a_library(_in_fits(contents, options))
        else:
            reader = _reader(contents.head)
            found = _in_tables(reader(contents, options), source, options)
            yield from _through_a_library(found) if reader in (read_votable, read_hdf5) else found


@contextmanager
def naming(source: Source) -> Iterator[None]:
    """Start the message of whatever goes wrong with the file's name."""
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
    for mark, reader in ((ZIP_MARK, read_npz), (b"PAR1", read_parquet), (b"\x89HDF", read_hdf5)):
        if head.startswith(mark):
            return reader
    return read_votable if start.startswith((b"<?xml", b"<votable", b"<!--")) else read_text


def _in_fits(contents: Contents, options: ReadOptions) -> Iterator[Found]:
    source, steered = contents.source, options.hdu is not None or options.columns
    with open_fits(contents) as hdus:
        survey = survey_of(hdus)
        if survey and not steered:
            yield from survey.read(hdus, source, options)
            return
        found = _in_tables(fits_rows(hdus, options), source, options)
        try:
            first = list(islice(found, 1))
        except NoSpectrum:
            if steered or not (rows := by_specutils(hdus)):
                raise
            first = list(_in_tables([rows], source, options))
        if (
            first[0].axis is None
            and not (steered or options.gives_wavelengths)
            and (rows := by_specutils(hdus))
        ):
            first, found = [], _in_tables([rows], source, options)
        plain = ("With `hdu=` or `columns=`, a survey's files are read without its masks and velocities.",)
        for stars in chain(first, found):
            yield replace(stars, origin=assuming(stars.origin, *plain)) if survey else stars


def _in_tables(tables: Iterable[Rows], source: Source, options: ReadOptions) -> Iterator[Found]:
    extensions: list[tuple[Extension, Found]] = []
    for rows in tables:
        survey = survey_of(rows)
        found = (survey.read if survey else spectra_in)(rows, source, options)
        if rows.extension is None:
            yield from found
        else:
            extensions += [(rows.extension, stars) for stars in found]
    yield from choose(extensions, options)


def _through_a_library(batches: Iterator[Found]) -> Iterator[Found]:
    """Silence complaints about untidy headers, and turn the many errors of a damaged file into one."""
    while True:
        with _TURN, warnings.catch_warnings(action="ignore"):
            try:
                found = next(batches, None)
            except (InputError, EOFError):
                raise
            except Exception as error:
                cause = cause_of(error)
                raise InputError(f"it is cut short, damaged or laid out oddly ({cause}).") from error
        if found is None:
            return
        yield found
