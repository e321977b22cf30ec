"""What users can tell the readers that a file cannot."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from oddstar.errors import InputError
from oddstar.formats.units import UNITS_PER_NM, spectral_unit, under_logarithm, unit_name

ROLES = ("id", "wavelength", "flux", "error", "ivar", "variance", "mask", "good")
"""The parts that a column can play. A mask is 0 in good bins, and ``good`` is 0 in bad ones."""
NO_COLUMN = "none"
"""In the place of a column's name: let no column play this part."""

Columns = str | Mapping[str, str | int | None]
Chosen = tuple[tuple[str, str], ...]
"""Pairs of a role and the lower-case name or number of its column."""

_OTHER_WORDS = {"source_id": "id", "wave": "wavelength", "flux_error": "error", "err": "error"}


@dataclass(frozen=True)
class ReadOptions:
    """See `oddstar.read`."""

    air: bool | None = None
    wavelength_unit: str | None = None
    grid: tuple[float, float] | None = None
    skip_bad: bool = False
    columns: Columns | None = None
    """Kept as text, in one order."""
    hdu: int | str | None = None
    wavelengths: str | os.PathLike[str] | None = None
    """Kept as an absolute path, in text."""

    def __post_init__(self) -> None:
        unit = self.wavelength_unit
        unit = unit and (under_logarithm(unit) or unit)
        if unit is not None and not (unit_name(unit) or spectral_unit(unit)):
            raise InputError(f"Unknown wavelength unit {unit!r}: choose from {', '.join(UNITS_PER_NM)}.")
        if self.grid is not None and not (len(self.grid) == 2 and 0 < self.grid[0] < self.grid[1] < math.inf):
            raise InputError(f"`grid=` needs the first and last wavelength in nm, in order, not {self.grid}.")
        if self.grid and self.wavelengths:
            raise InputError("Give `grid=` or `wavelengths=`, not both.")
        object.__setattr__(self, "columns", ",".join(map("=".join, _pairs(self.columns or ""))) or None)
        if isinstance(self.hdu, str) and self.hdu.isdecimal():
            object.__setattr__(self, "hdu", int(self.hdu))
        if self.wavelengths is not None:
            object.__setattr__(self, "wavelengths", str(Path(self.wavelengths).expanduser().absolute()))

    @property
    def chosen(self) -> Chosen:
        return _pairs(self.columns) if self.columns else ()

    @property
    def gives_wavelengths(self) -> bool:
        return bool(self.grid or self.wavelengths)


def _pairs(columns: Columns) -> Chosen:
    parts = columns.split(",") if isinstance(columns, str) else [f"{r}={n}" for r, n in columns.items()]
    chosen = {}
    for part in filter(str.strip, parts):
        role, _, name = (text.strip().lower() for text in part.partition("="))
        role = _OTHER_WORDS.get(role, role)
        if role not in ROLES or not name or role in chosen:
            raise InputError(
                f"`columns=` takes ROLE=NAME pairs, as in flux=fnu,error=3, not {part[:60]!r}. "
                f"The roles are {', '.join(ROLES)}, each once."
            )
        chosen[role] = name
    return tuple(sorted(chosen.items()))
