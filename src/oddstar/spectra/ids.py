"""Star ids: 64-bit integers or text, and never floats, which cannot hold a Gaia id."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError

MAX_ID_LENGTH = 500

_SLIGHT_WASTE, _WASTE_PER_ID = 2**25, 100  # Bytes.

# DR3 kept EDR3's ids. '123 and ="123" are the two ways to keep a number as text in a spreadsheet.
_DRESSED_NUMBER = r"""^(?:(?i:gaia[\s_]*e?dr\s?RELEASE)[\s_]*([0-9]+)|'([0-9]+)|="([0-9]+)")$"""
_OTHER_RELEASE = r"^(?i:gaia[\s_]*dr\s?[0-9])[\s_]*[0-9]+$"
_INTEGER = r"^(?:0|-?[1-9][0-9]*)$"
_FLOAT = r"^[+-]?(?:[0-9]+[.,][0-9]*|[.,][0-9]+|[0-9]+(?:[.,][0-9]*)?[eE][+-]?[0-9]+)$"
_GROUPED = r"^[0-9]{1,3}(?:[,.'\s][0-9]{3}){2,}$"
_LOST = "digits may have been lost. Save the ids as integers or text, such as 'Gaia DR3 4296238438875177600'"


def parse_ids(values: Any, lines: pl.Series | None = None) -> NDArray[Any]:
    """`id_series` in NumPy, where each text id takes the room of the longest."""
    ids = id_series(values, lines=lines)
    return np.require(ids_to_numpy(ids), str if ids.dtype == pl.String else None, "W")


def id_series(
    values: Any,
    *,
    source: str = "",
    lines: Sequence[int] | pl.Series | None = None,
    release: str | None = None,
) -> pl.Series:
    """Check ids and give them their one form.

    Parameters
    ----------
    values : one id, or (n,) integers or text. ``Gaia DR3 123`` is the integer 123.
    source : the file that they came from, for messages
    lines : (n,) the line of that file that each came from, for messages
    release : the Gaia release whose designations stand for bare numbers; by default ``"DR3"``

    Returns
    -------
    (n,) int64 if every id is an integer that fits, without leading zeros; else (n,) text

    Raises
    ------
    InputError
        For an empty id, a float, text that looks like a float, or ids of another Gaia release.
    """
    ids = _series(values, f"{source}: " if source else "")

    def refuse(bad: pl.Series, cause: str) -> None:
        if bad.any():
            row = int(bad.arg_true()[0])
            place = [source] if source else []
            if lines is not None or len(ids) > 1:
                place.append(f"row {row + 1}" if lines is None else f"line {lines[row]}")
            value = str(ids[row])[:60]
            raise InputError(f"{', '.join(place)}{': ' if place else ''}{cause.format(repr(value))}.")

    refuse(ids.is_null(), "an id is empty. Give every star an id")
    if ids.dtype == pl.Int64:
        return ids
    release = release or "DR3"
    text = ids.str.strip_chars().str.replace(_DRESSED_NUMBER.replace("RELEASE", release[-1]), "${1}${2}${3}")
    integers = text.str.contains(_INTEGER)
    numbers = text.cast(pl.Int64, strict=False)
    if integers.all() and not numbers.has_nulls():
        return numbers
    refuse(text == "", "an id is empty. Give every star an id")
    refuse(text.str.contains(f"{_FLOAT}|{_GROUPED}"), "the id {} went through a float, so " + _LOST)
    refuse(text.str.len_chars() > MAX_ID_LENGTH, f"the id {{}} has over {MAX_ID_LENGTH} characters")
    other_release = text.str.contains(_OTHER_RELEASE)
    if (integers | other_release).all():
        refuse(
            other_release,
            f"{{}} is not a {release} id, and Gaia's releases number their stars differently. Use "
            f"{release} ids, or bare numbers if the spectra are from that same release",
        )
    return text


def ids_to_numpy(ids: pl.Series) -> NDArray[Any]:
    """A column of ids as an int64 or a text array.

    There each id takes the room of the longest. If that would waste a great deal, they are Python strings.
    """
    if ids.dtype != pl.String:
        return ids.to_numpy()
    lengths = ids.str.len_chars().to_numpy()
    wasted = 4 * np.sum(lengths.max(initial=0) - lengths, dtype=np.int64)
    return (
        ids.to_numpy()
        if wasted > max(_SLIGHT_WASTE, _WASTE_PER_ID * len(ids))
        else ids.to_numpy().astype(str)
    )


def same_ids(given: pl.Series, present: pl.Series) -> pl.Series:
    """Ids in the type of an atlas's; null where that would name another star, as 7 would for 007."""
    typed = given.cast(present.dtype, strict=False)
    return typed.set(typed.cast(pl.String).ne_missing(given.cast(pl.String)), None)


def designations(ids: pl.Series, release: str) -> pl.Series:
    """Gaia ids as text that a spreadsheet cannot round, such as ``Gaia DR3 123``."""
    return (f"Gaia {release} " + ids.cast(pl.String)).alias("designation")


def split_ids(line: str) -> list[str]:
    """The ids between commas, semicolons or tabs. Spaces part only numbers: ``HD 5394`` is one id."""
    items = (" ".join(item.split()).strip("\ufeff'\"[]()") for item in re.split(r"[\r\n,;\t]+", line))
    return [one for item in items for one in (item.split() if re.fullmatch(r"[\d ]*", item) else [item])]


def _series(values: Any, place: str) -> pl.Series:
    """The ids as Int64 or String, with nothing rounded on the way."""
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__"):
        values = [values]
    if hasattr(values, "__array__") and not isinstance(values, pl.Series):
        array = np.ma.ravel(np.ma.asanyarray(values))
        if array.dtype.kind in "iuU" and not np.ma.is_masked(array):
            values = pl.Series(np.asarray(array.data, array.dtype.newbyteorder("=")))
        else:
            values = array.tolist()
    if isinstance(values, pl.Series) and (values.dtype.is_integer() or values.dtype == pl.String):
        numbers = values.cast(pl.Int64, strict=False) if values.dtype.is_integer() else None
        fits = numbers is not None and numbers.null_count() == values.null_count()
        return values.cast(pl.Int64 if fits else pl.String)
    return pl.Series([_text(value, place) for value in values], dtype=pl.String)


def _text(value: object, place: str) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, float | np.floating):
        raise InputError(f"{place}the id {float(value)!r} is stored as a float, so {_LOST}.")
    raise InputError(f"{place}an id must be an integer or text, not {str(value)[:60]!r}.")
