"""Units in the spelling of each table format."""

import re
import warnings
from functools import lru_cache
from typing import Any


@lru_cache(256)
def parsed(unit: str) -> Any:
    """An Astropy unit from the spelling of any format or of Gaia's archive; None if it is none."""
    from astropy.units import Unit

    text = re.sub(r"^log\(", "dex(", unit.strip("'"))
    for format in ("generic", "cds", "fits"):
        try:
            with warnings.catch_warnings(action="ignore"):
                return Unit(text, format=format)
        except (ValueError, TypeError):
            continue
    return None


@lru_cache(256)
def spelled(unit: str, format: str) -> str | None:
    """A unit as one of Astropy's unit formats writes it, if that format has it."""
    from astropy.units import Unit

    if (known := parsed(unit)) is None:
        return None
    try:
        with warnings.catch_warnings(action="error"):
            text = str(known.to_string(format))
            return text if Unit(text, format=format) == known else None
    except (ValueError, TypeError, Warning):
        return None


def described(unit: str | None, format: str) -> dict[str, str]:
    """A column's ``unit``; or its ``description``, where the format has no such unit, as FITS has no dex."""
    if not unit:
        return {}
    text = spelled(unit, format)
    return {"description": f"in {unit}"} if text is None else {"unit": text}
