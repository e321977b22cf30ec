"""How columns and wavelengths are written in figures and reports."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from oddstar.errors import InputError
from oddstar.figures.drawing.lettering import Formula
from oddstar.formats.units import unit_name

_LABELS = {
    "weirdness": "Weirdness",
    "surprise": "Surprise",
    "oddness": "Oddness",
    "rarity": "Rarity",
    "map_x": "Map x",
    "map_y": "Map y",
    "snr": "S/N",
    "abs_g": "$M_G$ (mag)",
    "bp_rp": "$G_{BP} - G_{RP}$ (mag)",
    "teff": "$T_{eff}$ (K)",
    "logg": "log g",
    "feh": "[Fe/H]",
    "rv_template_teff": "Template $T_{eff}$ (K)",
    "distance_gspphot": "GSP-Phot distance (pc)",
    "slope": "Continuum slope (nm$^{-1}$)",
    **{
        f"{name}_{suffix}": f"{pipeline} {label}"
        for suffix, pipeline in (("gspphot", "GSP-Phot"), ("gspspec", "GSP-Spec"))
        for name, label in (("teff", "$T_{eff}$ (K)"), ("logg", "log g"), ("mh", "[M/H]"))
    },
}
_IMPLIED_UNITS = (None, "", "dex", "1/nm", "log(cm.s**-2)")

_NUMBER = r"\d+(?:\.\d+)?"
_WAVELENGTHS = re.compile(rf"(?<![\w.])({_NUMBER}(?:(?: to | and |-){_NUMBER})*) nm\b")


def column_label(name: str, units: Mapping[str, str]) -> str:
    """A well-known column as a journal prints it, and any other by its name and unit."""
    unit, label = units.get(name), _LABELS.get(name)
    if label and (unit in _IMPLIED_UNITS or f"({unit})" in label):
        return Formula(label)
    return f"{name} ({unit})" if unit else name


@dataclass(frozen=True)
class WavelengthUnit:
    """A unit in which to show wavelengths, which are kept in nm."""

    symbol: str
    shift: int
    """How far the decimal point moves to the right."""

    @property
    def per_nm(self) -> float:
        return 10.0**self.shift

    def reword(self, text: str) -> str:
        """Text such as ``"from 650.0 to 660.1 nm"`` in this unit, with the same digits."""

        def moved(number: re.Match[str]) -> str:
            return f"{Decimal(number[0]).scaleb(self.shift):f}"

        return _WAVELENGTHS.sub(lambda found: f"{re.sub(_NUMBER, moved, found[1])} {self.symbol}", text)


NANOMETER = WavelengthUnit("nm", 0)
_UNITS = {"nm": NANOMETER, "angstrom": WavelengthUnit("Å", 1), "micron": WavelengthUnit("μm", -3)}


def unit_named(name: str) -> WavelengthUnit:
    """The unit that a user has asked for."""
    if unit := _UNITS.get(unit_name(name) or ""):
        return unit
    raise InputError(f"Wavelengths can be shown in nm, angstrom or micron, not {name!r}.")
