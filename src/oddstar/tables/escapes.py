"""How exported tables carry what their format has no place for, and how it is read back."""

import re

import polars as pl

PROVENANCE = "provenance"
"""A CSV file's last column. Its first cell holds the header as JSON, since many readers refuse comments."""

PARQUET_UNITS = "units"
"""The key of Parquet's metadata that holds the columns' units as JSON."""

FITS_ESCAPED = "TESC"
"""With a column's number, the FITS keyword that marks its text as escaped by `to_ascii`."""

_FORMULA = r"('*(?:\s*[=+\-@]|[\t\r]))"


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
