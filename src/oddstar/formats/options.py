"""What users can tell the readers that a file cannot."""

import math
from dataclasses import dataclass

from oddstar.errors import InputError

UNITS_PER_NM = {"nm": 1.0, "angstrom": 10.0, "micron": 1e-3, "m": 1e-9}

_SPELLINGS = {
    "nm": ("nm", "nanometer", "nanometre"),
    "angstrom": ("angstrom", "ångström", "angstroem", "ang", "aa", "a", "å", "0.1nm", "0.1 nm"),
    "micron": ("micron", "um", "µm", "μm", "micrometer", "micrometre"),
    "m": ("m", "meter", "metre"),
}


def unit_name(spelling: str) -> str | None:
    """The key of `UNITS_PER_NM` for a unit as files and people spell it, or None."""
    word = spelling.strip().lower().removesuffix("s")
    return next((name for name, words in _SPELLINGS.items() if word in words), None)


@dataclass(frozen=True)
class ReadOptions:
    """Each of the first three applies only to files that do not say it themselves."""

    air: bool | None = None
    """Whether wavelengths are in air. By default angstroms are, and other units are in vacuum."""
    wavelength_unit: str | None = None
    """nm, angstrom, micron or m. By default it is told from the size of the numbers."""
    grid: tuple[float, float] | None = None
    """The first and last wavelength of evenly spaced bins, in vacuum nm."""
    skip_bad: bool = False
    """Name each file that cannot be read, and go on without it."""

    def __post_init__(self) -> None:
        if self.wavelength_unit is not None and unit_name(self.wavelength_unit) is None:
            raise InputError(
                f"Unknown wavelength unit {self.wavelength_unit!r}: choose from {', '.join(UNITS_PER_NM)}."
            )
        if self.grid is not None and not (len(self.grid) == 2 and 0 < self.grid[0] < self.grid[1] < math.inf):
            raise InputError(f"`grid=` needs the first and last wavelength in nm, in order, not {self.grid}.")
