"""How text spells numbers and missing values, in spectra and in catalogs alike."""

import polars as pl

from oddstar.errors import InputError
from oddstar.progress import warn
from oddstar.tables.escapes import unguard_formulas

MISSING = ["", "null", "NULL", "NaN", "nan", "NAN"]
"""What means a missing value in any column."""

SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!")

MISSING_NUMBER = [
    *("", "null", "nan", "-nan", "none", "na", "n/a", "<na>", "indef", "\\n", "?"),
    *("-", "--", "---", "\u2013", "\u2014", *SPREADSHEET_ERRORS),
]
"""In lower case, what means it among numbers only: "NA" or "-" can be a flag or a note."""

NUMBER = r"[+\u2212-]?(?:(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[ed][+\u2212-]?[0-9]+)?|inf|infinity)"
"""In lower case, with either decimal mark."""

_DIGIT_STRINGS = ("flags_gspspec",)
_GROUPED = "[+-]?[1-9][0-9]{0,2}(?:[.,'\u2019 \u00a0\u202f\u2009][0-9]{3})+(?:[.,][0-9]*)?"
_TWOFOLD = "^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def without_missing(text: pl.Series, missing: list[str] = MISSING) -> pl.Series:
    """A text column with nulls for the words that mean a missing value."""
    return text.set(text.is_in(missing).fill_null(False), None)


def typed_columns(cells: list[pl.Series], lines: pl.Series, source: str) -> list[pl.Series]:
    """Each column as integers, floats or booleans if every cell is one or is missing; else as text."""
    texts = [without_missing(column.str.strip_chars()) for column in cells]
    comma = has_decimal_commas(texts)
    if comma:
        warn(f"{source}: the commas in its numbers are read as decimal commas.")
    columns = [typed(text, lines, source, comma=comma) for text in texts]
    for column in columns:
        if column.dtype == pl.String and column.name.strip().lower() not in _DIGIT_STRINGS:
            mention_stray_text(column, lines, source)
    return columns


def has_decimal_commas(texts: list[pl.Series]) -> bool:
    """Whether a column of numbers has a comma that cannot separate thousands."""
    if not texts or not pl.concat(texts).str.contains(",", literal=True).any():
        return False
    spelled = (_words(text) for text in texts if text.str.contains(",", literal=True).any())
    return any(
        _are(words, NUMBER).all() and (words.str.contains(",") & ~words.str.contains(_TWOFOLD)).any()
        for words in spelled
    )


def typed(text: pl.Series, lines: pl.Series, source: str, *, comma: bool) -> pl.Series:
    """One of the `typed_columns`, given whether its file `has_decimal_commas`."""
    if text.name.strip().lower() in _DIGIT_STRINGS:
        return text
    if not comma and (plain := _plain_numbers(text)) is not None:
        return plain
    words = _words(text)
    if words.count() and words.drop_nulls().is_in(["true", "false"]).all():
        return words == "true"
    if (words.count() or not text.count()) and _are(words, f"{NUMBER}|{_GROUPED}").all():
        plain = _plain_numbers(_with_points(words, lines, source, comma))
        return text if plain is None else plain
    return unguard_formulas(text)


def numbers(text: pl.Series, lines: pl.Series, source: str = "", *, comma: bool = False) -> pl.Series:
    """A column that must hold numbers, as Float64. A column of true and false is 1 and 0."""
    floats = text.cast(pl.Float64, strict=False)
    if not comma and floats.null_count() == text.null_count():
        return floats
    words = _words(text.str.strip_chars())
    if words.drop_nulls().is_in(["true", "false", "t", "f"]).all():
        return words.str.starts_with("t").cast(pl.Float64)
    _refuse(~_are(words, f"{NUMBER}|{_GROUPED}"), text, lines, source, "where a number belongs.")
    return _with_points(words, lines, source, comma).cast(pl.Float64)


def mention_stray_text(text: pl.Series, lines: pl.Series, source: str) -> None:
    """Say why a column that is mostly numbers is read as text."""
    words = _words(text)
    stray = words.is_not_null() & ~_are(words, NUMBER)
    if 0 < stray.sum() <= words.count() / 2:
        row = stray.arg_true()[0]
        warn(
            f"{source}: column {text.name!r} is read as text, since line {lines[row]} has {text[row][:40]!r}."
        )


def _words(text: pl.Series) -> pl.Series:
    words = text.str.to_lowercase().str.replace_all("\u2212", "-", literal=True)
    return without_missing(words, MISSING_NUMBER)


def _are(words: pl.Series, pattern: str) -> pl.Series:
    return words.str.contains(f"^(?:{pattern})$")


def _plain_numbers(text: pl.Series) -> pl.Series | None:
    floats = text.cast(pl.Float64, strict=False)
    if floats.null_count() > text.null_count():
        return None
    if not floats.count() or not text.str.contains(r"^[+-]?[0-9]+$").all():
        return floats
    integers = text.cast(pl.Int64, strict=False)
    # Codes with leading zeros, and ids too long for an integer, would not survive as numbers.
    exact = integers.null_count() == text.null_count() and not text.str.contains("^0[0-9]").any()
    return integers if exact else text


def _with_points(words: pl.Series, lines: pl.Series, source: str, comma: bool) -> pl.Series:
    """Numbers as Polars spells them. The mark that is not the file's own may separate thousands."""
    other = words.str.contains("." if comma else ",", literal=True)
    twofold = other & words.str.contains(_TWOFOLD)
    grouped = ~_are(words, NUMBER) | (twofold & (twofold.sum() == other.sum()))
    cause = "in column {!r}, which may have a thousands separator. Save it with decimal points only."
    _refuse(grouped, words, lines, source, cause.format(words.name))
    return words.str.replace(",", ".", literal=True).str.replace("d", "e", literal=True)


def _refuse(bad: pl.Series, text: pl.Series, lines: pl.Series, source: str, cause: str) -> None:
    if bad.any():
        row = bad.arg_true()[0]
        raise InputError(f"{line_of(source, lines[row])} has {text[row][:40]!r} {cause}")


def line_of(source: str, line: int) -> str:
    """A line's name in a message. Readers of spectra give no `source`, since their caller names the file."""
    return f"{source}, line {line}" if source else f"line {line}"
