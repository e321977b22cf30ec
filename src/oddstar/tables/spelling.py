"""Giving types to the columns of a text table, and refusing numbers that can be read in two ways."""

import polars as pl

from oddstar.errors import InputError
from oddstar.progress import say
from oddstar.tables.escapes import unguard_formulas

MISSING = ["", "null", "NULL", "NaN", "nan", "NAN"]
"""What means a missing value in any column."""

SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!")

# These mean it only among numbers: "NA" or "-" can be a flag or a note.
_MISSING_NUMBER = [
    *("null", "nan", "none", "na", "n/a", "<na>", "\\n", "?", "-", "--", "---", "\u2013", "\u2014"),
    *SPREADSHEET_ERRORS,
]
_DIGIT_STRINGS = ("flags_gspspec",)
_SPACING = "[ '\u2019\u00a0\u202f\u2009]"
_TWOFOLD_FIX = "Save the table with decimal points and without thousands separators."


def _number_pattern(decimal: str, grouping: str) -> str:
    whole = f"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:(?:[{grouping}]|{_SPACING})[0-9]{{3}})+)"
    return f"^(?:[+-]?{whole}(?:[{decimal}][0-9]*)?(?:e[+-]?[0-9]+)?|[+-]?inf)$"


_WITH_POINT, _WITH_COMMA = _number_pattern(".", ","), _number_pattern(",", ".")


def without_missing(text: pl.Series, missing: list[str] = MISSING) -> pl.Series:
    """A text column with nulls for the words that mean a missing value."""
    return text.set(text.is_in(missing).fill_null(False), None)


def typed_columns(cells: list[pl.Series], lines: pl.Series, source: str) -> list[pl.Series]:
    """Each column as integers, floats or booleans if every cell is one or is missing; else as text."""
    texts = [without_missing(column.str.strip_chars()) for column in cells]
    commas = [text.name for text in texts if _proves_decimal_comma(text)]
    if commas:
        say(f"{source}: the commas in {commas[0]!r} and columns like it are read as decimal commas.")
        for text in texts:
            _refuse_grouping_points(text, lines, source)
    return [_typed(text, bool(commas), lines, source) for text in texts]


def mention_stray_text(text: pl.Series, lines: pl.Series, source: str) -> None:
    """Say why a column that is mostly numbers is read as text."""
    words = _words(text)
    stray = words.is_not_null() & ~words.str.contains(f"{_WITH_POINT}|{_WITH_COMMA}")
    if 0 < stray.sum() <= words.count() / 2:
        row = stray.arg_true()[0]
        say(
            f"{source}: column {text.name!r} is read as text, since line {lines[row]} has {text[row][:40]!r}."
        )


def _typed(text: pl.Series, decimal_comma: bool, lines: pl.Series, source: str) -> pl.Series:
    if text.name.strip().lower() in _DIGIT_STRINGS:
        return text
    if (numbers := _plain_numbers(text)) is not None:
        return numbers
    words = _words(text)
    if words.count():
        if words.drop_nulls().is_in(["true", "false"]).all():
            return words == "true"
        if (numbers := _spelled_numbers(words, decimal_comma, lines, source)) is not None:
            return numbers
        mention_stray_text(text, lines, source)
    return unguard_formulas(text)


def _words(text: pl.Series) -> pl.Series:
    words = text.str.to_lowercase().str.replace_all("\u2212", "-", literal=True)
    return without_missing(words, _MISSING_NUMBER)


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


def _spelled_numbers(
    words: pl.Series, decimal_comma: bool, lines: pl.Series, source: str
) -> pl.Series | None:
    """Numbers with decimal commas or grouped thousands. ``1,234`` is settled by the file's other numbers."""
    with_point, with_comma = (words.str.contains(pattern).all() for pattern in (_WITH_POINT, _WITH_COMMA))
    if with_comma and (decimal_comma or not with_point):
        return _plain_numbers(words.str.replace_all(f"[.]|{_SPACING}", "").str.replace(",", "."))
    if with_comma and (twofold := words.str.contains(",")).any():
        row = twofold.arg_true()[0]
        raise InputError(
            f"{source}, line {lines[row]}: {words[row]!r} in column {words.name!r} may have a decimal comma "
            f"or a thousands separator. {_TWOFOLD_FIX}"
        )
    return _plain_numbers(words.str.replace_all(f",|{_SPACING}", "")) if with_point else None


def _proves_decimal_comma(text: pl.Series) -> bool:
    if not text.str.contains("[0-9],[0-9]").any():
        return False
    words = _words(text)
    return words.str.contains(_WITH_COMMA).all() and not words.str.contains(_WITH_POINT).all()


def _refuse_grouping_points(text: pl.Series, lines: pl.Series, source: str) -> None:
    """Beside decimal commas, a column of only ``5.866`` and the like may mean 5866."""
    words = _words(text)
    pointed = words.str.contains(".", literal=True)
    if pointed.any() and all(words.str.contains(pattern).all() for pattern in (_WITH_POINT, _WITH_COMMA)):
        row = pointed.arg_true()[0]
        raise InputError(
            f"{source}, line {lines[row]}: the point in {text[row]!r} (column {text.name!r}) may separate "
            f"thousands, since other columns have decimal commas. {_TWOFOLD_FIX}"
        )
