"""Opening a FITS file, and finding its tables and images."""

import io
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from oddstar.errors import InputError
from oddstar.formats.column_names import find_roles, listed
from oddstar.formats.fits.bintable import column_names, table_rows
from oddstar.formats.fits.image import flux_images, image_rows
from oddstar.formats.limits import check_unpacked
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Extension, NoSpectrum, Rows
from oddstar.formats.sources import Contents


class Cards(Mapping[str, Any]):
    """The cards of an extension, and behind them the primary header's. One that is garbled is absent."""

    def __init__(self, *headers: Any) -> None:
        self._headers = headers

    def __getitem__(self, key: str) -> Any:
        from astropy.io.fits import VerifyError

        try:
            return next(header[key] for header in self._headers if key in header)
        except (StopIteration, VerifyError):
            raise KeyError(key) from None

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(key for header in self._headers for key in header))

    def __len__(self) -> int:
        return len(list(iter(self)))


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
        tiled = (hdu for hdu in hdus if isinstance(hdu, fits.CompImageHDU))
        check_unpacked(sum(4 * math.prod(hdu.shape) for hdu in tiled), contents.source.size)
        yield hdus


def fits_rows(hdus: Any, options: ReadOptions) -> Iterator[Rows]:
    """Every table and image that may be a spectrum. If there are several, each names its `Extension`."""
    among = list(hdus) if options.hdu is None else [_asked_for(hdus, options.hdu)]
    tables = [hdu for hdu in among if not hdu.is_image]
    with_flux = [
        hdu for hdu in tables if find_roles(tuple(column_names(hdu)), options.chosen).flux and hdu.size
    ]
    images = flux_images(hdus, among, options)
    if not (with_flux or images or tables):
        raise NoSpectrum("it has no image or table of flux. Choose an extension with `hdu=`, if it has one.")
    ranked = [(hdu, Extension.FLUX) for hdu in with_flux or ([] if images else tables[:1])] + images
    refusals = []
    for hdu, rank in ranked:
        name = f"HDU {hdus.index(hdu)} {hdu.name}".strip()
        extension = (
            Extension(name, Extension.LINES if "LINE" in hdu.name else rank) if len(ranked) > 1 else None
        )
        cards = Cards(hdu.header, hdus[0].header)
        comments = [
            str(line)
            for key in ("COMMENT", "HISTORY")
            for h in {hdus[0], hdu}
            for line in h.header.get(key, ())
        ]
        try:
            for rows in image_rows(hdu, hdus, cards, options) if hdu.is_image else table_rows(hdu, options):
                yield replace(rows, cards=cards, comments=[*rows.comments, *comments], extension=extension)
        except NoSpectrum as refusal:
            refusals.append(refusal)
    if len(refusals) == len(ranked):
        raise refusals[0]


def _asked_for(hdus: Any, wanted: int | str) -> Any:
    try:
        return hdus[wanted]
    except (KeyError, IndexError):
        names = listed(f"{index} {hdu.name}".strip() for index, hdu in enumerate(hdus))
        raise InputError(f"it has no extension {wanted!r} for `hdu=`, only {names}.") from None
