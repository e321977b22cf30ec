"""Opening a FITS file, and finding its tables and images."""

import io
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from oddstar.errors import InputError
from oddstar.formats.column_names import find_roles
from oddstar.formats.fits.bintable import column_names, table_rows
from oddstar.formats.fits.image import image_rows
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows
from oddstar.formats.sources import Contents


@contextmanager
def open_fits(contents: Contents) -> Iterator[Any]:
    """Astropy's `HDUList`. Astropy only warns of a file that is cut short, and reads what is left of it."""
    from astropy.io import fits  # slow to import

    file = contents.seekable()
    size = file.getbuffer().nbytes if isinstance(file, io.BytesIO) else contents.source.path.stat().st_size
    with fits.open(file) as hdus:
        last = hdus[len(hdus) - 1].fileinfo()
        end = last["datLoc"] + last["datSpan"]
        if end < size:
            last["file"].seek(end)
        # Some programs leave out the padding of the last block.
        if (end < size and last["file"].read(8) == b"XTENSION") or (
            end > size and last["datLoc"] + hdus[-1].size > size
        ):
            raise EOFError
        yield hdus


def fits_rows(hdus: Any, options: ReadOptions) -> Iterator[Rows]:
    tables = [hdu for hdu in hdus if not hdu.is_image]
    with_flux = [hdu for hdu in tables if find_roles(tuple(column_names(hdu))).flux]
    # TOPCAT keeps a table's description in a primary image, marked VOTMETA.
    images = [hdu for hdu in hdus if hdu.is_image and hdu.size and "VOTMETA" not in hdu.header]
    if len(with_flux) > 1 and not all("SOURCEID" in hdu.header for hdu in with_flux):
        raise InputError(f"it has {len(with_flux)} tables with a flux column. Save one on its own.")
    if with_flux or (tables and not images):
        for hdu in with_flux or tables[:1]:
            yield from table_rows(hdu, ChainMap(hdu.header, hdus[0].header))
    elif images:
        yield image_rows(images)
    else:
        raise InputError("it is a FITS file with no image or table. Is it cut short?")
