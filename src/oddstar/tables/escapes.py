"""How exported tables carry what their format has no place for, and how it is read back."""

import json
import re
from collections.abc import Mapping

import polars as pl

PROVENANCE = "provenance"
"""A CSV file's last column. It holds the header, since many readers refuse comments: see `header_cells`."""

PARQUET_UNITS = "units"
"""The key of Parquet's metadata that holds the columns' units as JSON."""

FITS_ESCAPED = "TESC"
"""With a column's number, the FITS keyword that marks its text as escaped by `to_ascii`."""

_FORMULA = r"('*(?:\s*[=+\-@]|[\t\r]))"
_CELL_WIDTH = 60
_MAX_CELL_WIDTH = 10_000
"""Even with every character escaped, a spreadsheet's cell and Python's ``csv`` hold that many."""


def header_cells(header: Mapping[str, object], rows: int) -> pl.Series:
    """A header as a column of a CSV file: ``json.loads(urllib.parse.unquote("".join(cells)))`` undoes it.

    The cells are short, since NumPy pads all to the longest. They hold no comma and no ``#``, since
    ``genfromtxt`` knows nothing of quotes. What a table has too few rows for is cut short.
    """
    entries = dict(header)
    while len(text := json.dumps(entries)) > max(rows, 1) * _MAX_CELL_WIDTH:
        key = max(entries, key=lambda key: len(str(entries[key])))
        entries[key] = str(entries[key])[: len(str(entries[key])) // 2] + " ... (cut short)"
    width = max(_CELL_WIDTH, -(-len(text) // max(rows, 1)))
    cells = [
        re.sub(r"[%,#]|^[ '=+@-]| $", lambda found: f"%{ord(found[0]):02X}", text[start : start + width])
        for start in range(0, len(text), width)
    ][:rows]
    return pl.Series(PROVENANCE, cells, pl.String).extend_constant(None, rows - len(cells))


def literal_name(name: str) -> str:
    """A column's name, with ``_`` added if Polars would take it for a pattern, as it does ``*``."""
    return f"{name}_" if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def guard_formulas(text: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return text.str.replace(f"^{_FORMULA}", "'${1}")


def unguard_formulas(text: pl.Series) -> pl.Series:
    """Undo `guard_formulas`."""
    return text.str.replace(f"^'{_FORMULA}", "${1}")


def to_ascii(text: str) -> str:
    """Printable ASCII with Python's backslash escapes, which is all that FITS allows."""
    escaped = text.encode("unicode_escape").decode("ascii")
    # FITS drops a final space, and takes a final & in a header for a continuation mark.
    return re.sub(r"[ &]$", lambda match: f"\\x{ord(match[0]):02x}", escaped)


def from_ascii(text: str) -> str:
    """Undo `to_ascii`."""
    return text.encode("ascii").decode("unicode_escape")
