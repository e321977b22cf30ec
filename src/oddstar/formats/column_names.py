"""Which of a table's columns are the id, the wavelength, the flux and so on, by their names."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from oddstar.errors import InputError
from oddstar.formats.options import unit_name

_WAVELENGTH = {
    "wavelength", "wavelengths", "wave", "wav", "wvl", "wl", "lambda", "lam", "λ", "awav", "loglam",
}  # fmt: skip
_AIR = {"air": True, "awav": True, "vac": False, "vacuum": False, "loglam": False}
_QUALIFIERS = {"obs", "observed", "rest", "in"}
_NAMES = {
    "source_id": ("source_id", "sourceid", "designation", "source"),
    "flux": (
        "flux", "fluxes", "normalized_flux", "norm_flux", "flux_norm", "flam", "f_lambda", "spectrum", "spec",
        "intensity", "counts", "median",
    ),
    "flux_error": (
        "flux_error", "flux_errors", "flux_err", "fluxerr", "fluxerror", "e_flux", "eflux", "err_flux",
        "flux_unc", "flux_uncertainty", "flux_sigma", "error", "errors", "err", "sigma", "uncertainty", "unc",
        "noise",
    ),
    "inverse_variance": ("ivar", "flux_ivar", "invvar", "inverse_variance"),
    "variance": ("variance", "var", "flux_var"),
    "mask": ("mask", "and_mask", "andmask", "qual", "dq"),
}  # fmt: skip
_BRACKETED = re.compile(r"[(\[].*")


@dataclass(frozen=True)
class Roles:
    """The name of the column that plays each part, or None."""

    source_id: str | None = None
    wavelength: str | None = None
    flux: str | None = None
    flux_error: str | None = None
    inverse_variance: str | None = None
    variance: str | None = None
    mask: str | None = None

    @property
    def per_bin(self) -> list[str]:
        """The columns that have a value for each bin."""
        names = (self.flux, self.wavelength, self.flux_error, self.inverse_variance, self.variance, self.mask)
        return [name for name in names if name is not None]


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def _is_wavelength(name: str) -> bool:
    words = [word for word in _words(_BRACKETED.sub("", name)) if word not in _QUALIFIERS]
    rest = [word for word in words if word not in _WAVELENGTH]
    return len(rest) < len(words) and all(word in _AIR or unit_name(word) for word in rest)


@lru_cache(maxsize=64)
def find_roles(names: tuple[str, ...]) -> Roles:
    """Match names in any case, with or without a unit in brackets. Of wavelengths, vacuum wins, then air."""
    keys = {"_".join(_words(_BRACKETED.sub("", name))): name for name in reversed(names)}
    found = {role: next((keys[key] for key in known if key in keys), None) for role, known in _NAMES.items()}
    axes = sorted(filter(_is_wavelength, names), key=lambda name: (False, True, None).index(stated_air(name)))
    return Roles(wavelength=axes[0] if axes else None, **found)


def roles_among(names: Sequence[str]) -> Roles:
    """As `find_roles`, but raise `InputError` if a column of spectra would replace another."""
    roles = find_roles(tuple(names))
    # Beside ids, every column is kept; without them, only those that play a part are read.
    refuse_repeats(name for name in names if (roles.flux and roles.source_id) or name in roles.per_bin)
    return roles


def refuse_repeats(names: Iterable[str], subject: str = "it") -> None:
    """Raise `InputError` if one column would replace another, as B would b once in lower case."""
    for name, count in Counter(map(str.lower, filter(None, names))).items():
        if count > 1:
            raise InputError(
                f"{subject} has two columns named {name[:40]!r}, in any case. Rename or remove one."
            )


def stated_unit(name: str) -> str | None:
    """The unit in a name such as ``wave_nm`` or ``Wavelength [Angstrom]``."""
    known = next(filter(None, map(unit_name, _words(name))), None)
    unknown = [word for word in _words(name) if word not in {*_WAVELENGTH, *_AIR, *_QUALIFIERS}]
    return known or " ".join(unknown) or None


def stated_air(text: str) -> bool | None:
    """Whether a name or comment says air, vacuum, or (None) neither or both."""
    said = {_AIR[word] for word in _words(text) if word in _AIR}
    return said.pop() if len(said) == 1 else None


def medium_in(cards: Mapping[str, Any], ucd: str = "") -> bool | None:
    """Whether FITS cards, or the wavelength column's UCD, say air, vacuum or (None) nothing."""
    said, vacuum = str(cards.get("AIRORVAC")).lower(), str(cards.get("VACUUM"))
    # obs.atmos is the IVOA's word for air, which ESO's spectra use.
    if "obs.atmos" in ucd or said == "air" or vacuum in ("F", "False"):
        return True
    return False if said.startswith("vac") or vacuum in ("T", "True") else None
