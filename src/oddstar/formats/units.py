"""Units of wavelength, as files and people spell them."""

import re
from functools import lru_cache
from typing import Any

UNITS_PER_NM = {"nm": 1.0, "angstrom": 10.0, "micron": 1e-3, "m": 1e-9}

_SPELLINGS = {
    "nm": ("nm", "nanometer", "nanometre"),
    "angstrom": ("angstrom", "ångström", "angstroem", "ang", "aa", "a", "å", "0.1nm", "0.1 nm"),
    "micron": ("micron", "um", "µm", "μm", "micrometer", "micrometre"),
    "m": ("m", "meter", "metre"),
}


def unit_name(spelling: str) -> str | None:
    """The key of `UNITS_PER_NM` for a unit, in any case and number, or None."""
    word = spelling.strip().lower().removesuffix("s")
    return next((name for name, words in _SPELLINGS.items() if word in words), None)


def under_logarithm(spelling: str) -> str | None:
    """The unit in ``log(Angstrom)``; None if there is no logarithm to base 10."""
    found = re.fullmatch(r"(?i)(?:log|log10|dex) ?[(\[ ](.*?)[)\]]?", spelling.strip())
    return found[1] if found else None


@lru_cache(maxsize=64)
def spectral_unit(spelling: str) -> Any:
    """Astropy's unit, if it is one of length, wavenumber, frequency or energy; else None."""
    from astropy import units  # slow to import, and `unit_name` knows the usual ones

    for standard in ("generic", "cds"):
        unit = units.Unit(spelling, format=standard, parse_strict="silent")
        if isinstance(unit, units.UnitBase) and unit.is_equivalent("nm", units.spectral()):
            return unit
    return None
