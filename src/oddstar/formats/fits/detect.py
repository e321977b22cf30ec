"""Telling what a FITS file holds, and handing it to the reader for that."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from oddstar.errors import InputError
from oddstar.formats.fits.bintable import Part, parts_of, rows_in
from oddstar.formats.from_table import spectra_in
from oddstar.formats.options import ReadOptions
from oddstar.formats.sources import Contents, Source
from oddstar.spectra.spectra import Spectra

# Python's warning filters are shared by all threads. Astropy holds the GIL, so taking turns costs nothing.
_TURN = threading.RLock()


def read_fits(contents: Contents, options: ReadOptions) -> Iterator[Spectra]:
    file, parts = _whole_file(contents)
    tables = [part for part in parts if part.names]
    # These two surveys' tables would pass for plain ones, but their headers say how to treat them.
    telescope, names = parts[0].cards.get("TELESCOP", ""), [table.cards.get("EXTNAME") for table in tables]
    of_survey = telescope == "LAMOST" or ("SDSS" in telescope and "COADD" in names)
    with_flux = [] if of_survey else [table for table in tables if table.has_flux]
    if with_flux or (tables and not of_survey and not any(map(_is_image, parts))):
        for rows in rows_in(with_flux or tables[:1], parts[0]):
            yield from spectra_in(rows, contents.source, options)
        return
    batches = _read_with_astropy(file, contents.source, options)
    while True:
        with _astropy():
            batch = next(batches, None)
        if batch is None:
            return
        yield batch


def _whole_file(contents: Contents) -> tuple[Path | io.BytesIO, list[Part]]:
    file = contents.seekable()
    mapped = np.memmap(file, mode="r") if isinstance(file, Path) else np.frombuffer(file.getvalue(), np.uint8)
    return file, parts_of(np.asarray(mapped))


def _is_image(part: Part) -> bool:
    # TOPCAT keeps a table's description in a primary image, marked VOTMETA.
    return (
        part.cards.get("XTENSION", "IMAGE") == "IMAGE" and len(part.data) > 0 and "VOTMETA" not in part.cards
    )


def _read_with_astropy(file: Path | io.BytesIO, source: Source, options: ReadOptions) -> Iterator[Spectra]:
    from astropy.io import fits  # slow to import, and Gaia's files do not need it

    from oddstar.formats.fits import image
    from oddstar.formats.surveys import galah, lamost, specutils_surveys

    with fits.open(file) as hdus:
        if lamost.is_lamost(hdus):
            yield lamost.spectrum(hdus)
        elif galah.is_galah(hdus):
            yield galah.arm(hdus, source)
        elif survey := specutils_surveys.reader_for(hdus):
            yield from survey(hdus, source)
        else:
            yield image.spectrum(hdus, source, options)


@contextmanager
def _astropy() -> Iterator[None]:
    """Silence complaints about untidy headers, and turn the many errors of a damaged file into one."""
    with _TURN, warnings.catch_warnings(action="ignore"):
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
            raise InputError(f"it is a FITS file that is damaged or laid out oddly ({cause}).") from error
