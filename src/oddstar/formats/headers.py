"""What a file's cards and comments say: of its wavelengths' unit and medium, and of its star."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from oddstar.formats.column_names import MEDIUM_WORDS, WAVELENGTH_WORDS
from oddstar.formats.units import unit_name

_MEDIUM_CARDS = ("AIRORVAC", "WAVETYPE", "MEDIUM")
_FILLER = {
    "all", "the", "are", "is", "in", "given", "unit", "units", "of", "scale", "column", "col", "x", "frame",
    "medium", "system", "airorvac",
}  # fmt: skip
_POSITIONS = (("RA", "DEC"), ("RA_TARG", "DEC_TARG"), ("TARG_RA", "TARG_DEC"), ("TCS_RA", "TCS_DEC"))
_SEXAGESIMAL = re.compile(r"\s*([+-]?)(\d{1,2})[: ](\d{1,2})[: ](\d{1,2}(?:\.\d*)?)\s*")


def number(cards: Any, *keys: str) -> float:
    """The value of the first of these cards that holds a number; NaN if none does, or it is -9999."""
    values = (cards.get(key) for key in keys)
    value = next(
        (v for v in values if isinstance(v, int | float | np.number) and not isinstance(v, bool)), np.nan
    )
    return np.nan if value == -9999 else float(value)


def date_of(cards: Any, *keys: str) -> str:
    """The day, as ``2011-10-27``, in the first of these cards that gives one; else empty."""
    found = (re.match(r"(\d{4})[-:/](\d\d)[-:/](\d\d)", str(cards.get(key))) for key in keys)
    return next(("-".join(day.groups()) for day in found if day), "")


def day_of(mjd: float) -> str:
    """The day of a modified Julian date, as `date_of` gives it."""
    return str(np.datetime64("1858-11-17") + int(mjd)) if 0 < mjd < 1e5 else ""


def star_columns(cards: Mapping[str, Any]) -> dict[str, Any]:
    """Whichever of ``object``, ``ra``, ``dec`` and ``date`` the usual cards give."""
    name = next(filter(None, map(cards.get, ("OBJECT", "TARGNAME", "TARGPROP"))), "")
    columns = {"object": str(name).strip(), "date": date_of(cards, "DATE-OBS", "DATE_OBS")}
    places = ((_degrees(cards, ra, 15), _degrees(cards, dec, 1)) for ra, dec in _POSITIONS)
    place = next(((ra, dec) for ra, dec in places if 0 <= ra < 360 and abs(dec) <= 90 and (ra or dec)), ())
    # A telescope's position may be for the equinox of its day.
    is_j2000 = not abs(number(cards, "EQUINOX", "EPOCH") - 2000) > 0.01
    position = dict(zip(("ra", "dec"), place, strict=False)) if is_j2000 else {}
    return {key: value for key, value in columns.items() if value} | position


def _degrees(cards: Mapping[str, Any], key: str, scale: float) -> float:
    if not (parts := _SEXAGESIMAL.fullmatch(str(cards.get(key)))):
        return number(cards, key)
    return scale * float(f"{parts[1]}1") * (int(parts[2]) + int(parts[3]) / 60 + float(parts[4]) / 3600)


def medium_in(cards: Mapping[str, Any]) -> bool | None:
    """Whether cards say air, vacuum or (None) nothing."""
    said = [MEDIUM_WORDS.get(str(cards.get(key)).lower()) for key in _MEDIUM_CARDS]
    said.append({"f": True, "t": False}.get(str(cards.get("VACUUM")).lower()[:1]))
    return next((air for air in said if air is not None), None)


def statement(comment: str) -> tuple[str | None, bool | None] | None:
    """The unit and medium in a comment that says nothing else, such as "Wavelength (nm), in vacuum".

    Prose is not read, since one word more can turn it around: "not converted to vacuum".
    """
    text = re.sub(r"\bconverted (from (air|vacuum) )?to\b", "", comment.lower())
    words = re.findall(r"\d+\.\d+|[^\W_]+|\?", re.split(r"\bflux", text)[0])
    rest = [w for w in words if w not in WAVELENGTH_WORDS and w not in _FILLER and w != "1"]
    units, media = set(map(unit_name, rest)) - {None}, {MEDIUM_WORDS[w] for w in rest if w in MEDIUM_WORDS}
    if not all(word in MEDIUM_WORDS or unit_name(word) for word in rest) or len(units) > 1 or len(media) > 1:
        return None
    if WAVELENGTH_WORDS.isdisjoint(words) and not any(len(word) > 1 for word in rest):
        return None
    return next(iter(units), None), next(iter(media), None)


def stated_in(comments: Iterable[str]) -> tuple[str | None, bool | None]:
    """The unit, and whether the medium is air, where the comments that are a `statement` agree."""
    relevant = re.compile(r"(?i)wav|lam|λ|air|vac|^.{0,24}$").search
    said = list(filter(None, map(statement, filter(relevant, comments))))
    units, media = ({pair[part] for pair in said} - {None} for part in (0, 1))
    return units.pop() if len(units) == 1 else None, media.pop() if len(media) == 1 else None  # type: ignore[return-value]
