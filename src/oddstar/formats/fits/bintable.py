"""Spectra in FITS binary tables.

They are viewed in place, and not through Astropy, because an archive gives a file for each star, and
Astropy takes longer to describe a table's columns than to read them.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.column_names import find_roles, medium_in, spectrum_roles
from oddstar.formats.from_table import Rows, stack_arrays
from oddstar.formats.limits import batch_stars
from oddstar.spectra.joining import with_missing
from oddstar.threads import chunks

Bytes = NDArray[np.uint8]

_BLOCK = 2880
_MAX_HEADER_BLOCKS = 1000
_CARD = re.compile(r"(.{8})= *(?:'((?:[^']|'')*)'|([^/]*))", re.DOTALL)
_FORM = re.compile(r"([0-9]{0,9})([PQ]?)([LXBIJKAEDCM]).*")
_TYPES = dict(zip("LXBIJKAEDCMPQ", "S1 u1 u1 >i2 >i4 >i8 S1 >f4 >f8 >c8 >c16 >u4 >u8".split(), strict=True))  # noqa: SIM905
_META = {"SOURCEID": "source_id", "SOLUTION": "solution_id", "POS": "spatiallocation"}
_DAMAGED = "it is a FITS file that is cut short or damaged. Download or copy it again."


@dataclass(frozen=True)
class Part:
    """A header, with its values as text, and the bytes that it describes."""

    cards: dict[str, str]
    data: Bytes

    @property
    def names(self) -> list[str]:
        """The columns in lower case; none unless this is a binary table."""
        count = _count(self.cards, "TFIELDS") if self.cards.get("XTENSION") == "BINTABLE" else 0
        return [self.cards.get(f"TTYPE{number}", "").lower() for number in range(1, min(count, 999) + 1)]

    @property
    def has_flux(self) -> bool:
        return find_roles(tuple(self.names)).flux is not None


def parts_of(file: Bytes) -> list[Part]:
    """Each header and its data. Raises `InputError` unless all of them are whole."""
    parts: list[Part] = []
    at = 0
    while not parts or (at < len(file) and b"XTENSION".startswith(file[at : at + 8].tobytes())):
        cards, at = _header(file, at)
        axes = [_count(cards, f"NAXIS{axis + 1}") for axis in range(min(_count(cards, "NAXIS"), 999))]
        values = (math.prod(axes) if axes else 0) + _count(cards, "PCOUNT", "0")
        size = values * _count({"BITPIX": cards.get("BITPIX", "").lstrip("-")}, "BITPIX") // 8
        if at + size > len(file):
            raise InputError(_DAMAGED)
        parts.append(Part(cards, file[at : at + size]))
        at += size + -size % _BLOCK
    return parts


def _header(file: Bytes, start: int) -> tuple[dict[str, str], int]:
    cards: dict[str, str] = {}
    for at in range(start, min(len(file) - _BLOCK + 1, start + _MAX_HEADER_BLOCKS * _BLOCK), _BLOCK):
        block = file[at : at + _BLOCK].tobytes().decode("latin-1")
        for offset in range(0, _BLOCK, 80):
            if block.startswith("END     ", offset):
                return cards, at + _BLOCK
            if card := _CARD.match(block, offset, offset + 80):
                cards.setdefault(card[1].rstrip(), (card[2] or card[3] or "").replace("''", "'").strip())
    raise InputError(_DAMAGED)


def _count(cards: dict[str, str], key: str, default: str = "") -> int:
    text = cards.get(key, default).removeprefix("+")
    if not text.isdecimal():
        raise InputError(_DAMAGED)
    return int(text)


@dataclass(frozen=True)
class _Column:
    name: str
    number: int
    letter: str
    """The FITS type of its values."""
    cells: NDArray[Any]
    """(rows, values in each); for arrays of varying length, (rows, 2) lengths and places in the heap."""
    varying: bool

    @property
    def has_arrays(self) -> bool:
        return self.letter != "A" and (self.varying or self.cells.shape[1] != 1)


def rows_in(tables: Sequence[Part], primary: Part) -> Iterator[Rows]:
    if len(tables) > 1 and not all("SOURCEID" in table.cards for table in tables):
        raise InputError(
            f"it has {len(tables)} tables with a flux column. Save the one that you want on its own."
        )
    for table in tables:
        cards, roles = table.cards, spectrum_roles(table.names)
        columns = {column.name: column for column in _columns(table)}
        meta = {name: cards[key] for key, name in _META.items() if key in cards}
        units = {name: cards.get(f"TUNIT{column.number}", "") for name, column in columns.items()}
        if roles.wavelength:
            ucd = cards.get(f"TUCD{columns[roles.wavelength].number}", "")
            meta["medium"] = medium_in(cards, ucd) or medium_in(primary.cards)
        flux = columns[roles.per_bin[0]]
        bins = int(flux.cells[:, 0].max()) if flux.varying else flux.cells.shape[1]
        wanted = [
            c for c in columns.values() if c.name in roles.per_bin or not (c.has_arrays or c.letter in "XCM")
        ]
        for rows in chunks(len(flux.cells), batch_stars(bins)) if flux.has_arrays else [slice(None)]:
            yield Rows({column.name: _values(table, column, rows) for column in wanted}, units, meta)


def _columns(table: Part) -> Iterator[_Column]:
    width, count = _count(table.cards, "NAXIS1"), _count(table.cards, "NAXIS2")
    if not count:
        raise InputError("its table has no rows.")
    if not 0 < width * count <= len(table.data):
        raise InputError(_DAMAGED)
    rows, start = table.data[: width * count].reshape(count, width), 0
    for number, name in enumerate(table.names, 1):
        form = _FORM.fullmatch(table.cards.get(f"TFORM{number}", "").upper())
        if form is None:
            raise InputError(_DAMAGED)
        repeat, pointer, letter = int(form[1] or 1), form[2], form[3]
        dtype = np.dtype(_TYPES[pointer or letter])
        end = start + dtype.itemsize * (2 if pointer else math.ceil(repeat / 8) if letter == "X" else repeat)
        if end > width:
            raise InputError(_DAMAGED)
        yield _Column(name, number, letter, rows[:, start:end].view(dtype), bool(pointer))
        start = end
    if start != width:
        raise InputError(_DAMAGED)


def _values(table: Part, column: _Column, rows: slice) -> NDArray[Any]:
    cells: Any = list(_from_heap(table, column, rows)) if column.varying else column.cells[rows]
    if column.letter == "A":
        return np.array(
            [cell.tobytes().partition(b"\0")[0].decode(errors="replace").strip() for cell in cells]
        )
    values = (
        stack_arrays(cells, column.name) if column.varying else cells if column.has_arrays else cells[:, 0]
    )
    if column.letter == "L":
        return values == b"T"
    return _physical(values.astype(values.dtype.newbyteorder("=")), table.cards, column.number)


def _from_heap(table: Part, column: _Column, rows: slice) -> Iterator[NDArray[Any]]:
    dtype = np.dtype(_TYPES[column.letter])
    heap = _count(table.cards, "THEAP", str(len(column.cells) * _count(table.cards, "NAXIS1")))
    for length, place in column.cells[rows].tolist():
        start, end = heap + place, heap + place + length * dtype.itemsize
        if length and end > len(table.data):
            raise InputError(_DAMAGED)
        yield table.data[start:end].view(dtype)


def _physical(stored: NDArray[Any], cards: dict[str, str], number: int) -> NDArray[Any]:
    """``TZERO + TSCAL * stored``, with TNULL as missing."""
    try:
        scale = float(cards.get(f"TSCAL{number}", "1").replace("D", "E"))
        zero = float(cards.get(f"TZERO{number}", "0").replace("D", "E"))
        null = (
            int(cards[f"TNULL{number}"]) if f"TNULL{number}" in cards and stored.dtype.kind in "iu" else None
        )
    except ValueError as error:
        raise InputError(_DAMAGED) from error
    if scale == 1 and zero == 0:
        values = stored
    elif scale == 1 and stored.dtype.kind == "i" and zero == -np.iinfo(stored.dtype).min:
        unsigned = np.dtype(f"u{stored.itemsize}")  # This is how FITS holds unsigned integers.
        values = stored.view(unsigned) + unsigned.type(zero)
    else:
        with np.errstate(all="ignore"):
            values = zero + scale * stored.astype(np.float64)
    return values if null is None else with_missing(values, stored == null)
