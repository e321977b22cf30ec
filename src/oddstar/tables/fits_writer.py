"""Writing a FITS table."""

import warnings
from typing import BinaryIO

import numpy as np
import polars as pl

from oddstar.errors import InputError
from oddstar.tables.columns import Header
from oddstar.tables.escapes import FITS_ESCAPED, to_ascii
from oddstar.tables.units import described

MAX_FITS_TEXT_BYTES = 2**30
MAX_FITS_COLUMNS = 999

_MAX_FITS_NAME = 68
_KEYWORDS = {"unit": "TUNIT", "description": "TCOMM"}


def write_fits(table: pl.DataFrame, file: BinaryIO, units: Header, meta: Header) -> None:
    from astropy.io import fits

    if table.width > MAX_FITS_COLUMNS:
        raise InputError(f"FITS holds {MAX_FITS_COLUMNS} columns, not {table.width:,}. Use Parquet.")
    cards: list[tuple[str, str | int]] = []
    arrays = []
    for number, column in enumerate(table, 1):
        if len(to_ascii(column.name).replace("'", "''")) > _MAX_FITS_NAME:
            raise InputError(f"The name of column {column.name!r} is too long for FITS. Use another format.")
        for key, value in described(units.get(column.name), "fits").items():
            cards.append((f"{_KEYWORDS[key]}{number}", to_ascii(value)))
        if column.dtype == pl.String:
            if column.str.contains("[^ -~]| $").any():
                column = column.map_elements(to_ascii, return_dtype=pl.String)
                cards.append((f"{FITS_ESCAPED}{number}", True))
            arrays.append(_fits_text(column))
        elif column.has_nulls() and not column.dtype.is_float():
            # Booleans become 0 and 1 here, since Astropy reads an undefined one as false.
            null = int(np.iinfo(np.int64).min)
            arrays.append(column.cast(pl.Int64).fill_null(null).to_numpy())
            cards.append((f"TNULL{number}", null))
        else:
            arrays.append(column.to_numpy())
    fields = [(to_ascii(name), array.dtype) for name, array in zip(table.columns, arrays, strict=True)]
    with warnings.catch_warnings(action="ignore", category=fits.verify.VerifyWarning):  # about odd names
        hdu = fits.BinTableHDU.from_columns(np.rec.fromarrays(arrays, dtype=fields), character_as_bytes=True)
    hdu.header.extend(cards)
    # TOPCAT passes over keys in lower case.
    hdu.header.extend((f"HIERARCH {key.upper()}", to_ascii(value)) for key, value in meta.items())
    fits.HDUList([fits.PrimaryHDU(), hdu]).writeto(file)


def _fits_text(column: pl.Series) -> np.ndarray:
    text = column.fill_null("")
    width = max(text.str.len_bytes().to_numpy().max(initial=0).item(), 1)
    if width * len(text) > MAX_FITS_TEXT_BYTES:
        raise InputError(
            f"FITS pads every row of {column.name!r} to its longest text ({width:,} characters), which "
            f"would take {width * len(text) / 1e9:.1f} GB. Select fewer stars, or use Parquet or VOTable."
        )
    return text.cast(pl.Binary).to_numpy().astype(f"S{width}")
