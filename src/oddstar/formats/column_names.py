"""Which of a table's columns are the id, the wavelength, the flux and so on, by the words in their names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from oddstar.errors import InputError
from oddstar.formats.options import NO_COLUMN, ROLES, Chosen
from oddstar.formats.units import unit_name
from oddstar.tables.delimited import name_key
from oddstar.tables.id_lists import ID_NAMES

WAVELENGTH_WORDS = frozenset(
    {"wavelength", "wavelengths", "wave", "wavelen", "wav", "wvl", "wl", "lambda", "lam", "λ", "awav"}
)
MEDIUM_WORDS = {"air": True, "awav": True, "vac": False, "vacuum": False}
"""Whether each means air."""

_OTHER_AXES = frozenset({"wavenumber", "frequency", "freq", "energy"})
_LOGARITHMS = frozenset({"log", "log10", "ln"})
# Best first. "median" is what a stack calls its flux.
_FLUX = ("flux", "fluxes", "flam", "fnu", "spectrum", "spec", "sci", "intensity", "counts", "f", "median")
_ERRORS = {
    "error": {
        "error", "errors", "err", "errs", "e", "sigma", "sig", "unc", "uncert", "uncertainty", "noise", "std",
        "stdev", "stddev",
    },
    "ivar": {"ivar"},
    "variance": {"variance", "var"},
}  # fmt: skip
_MASKS = {
    "mask": ("mask", "andmask", "pixmask", "bpm", "bad", "badpix", "qual", "quality", "dq"),
    "good": ("good", "gpm", "dataqual"),
}
# Words that leave a column what it is.
_NEUTRAL = frozenset({"spectrum", "spec", "opt", "obs", "observed", "in", "stat", "bary", "helio"})
_KINDS_OF_FLUX = frozenset(
    {"norm", "normalized", "normalised", "reduced", "cal", "calibrated", "rel", "relative", "density", "jy"}
)
_COMPOUNDS = {
    "f lambda": "flam", "flambda": "flam", "f nu": "fnu", "and mask": "andmask", "inverse variance": "ivar",
    "invvar": "ivar", "inv var": "ivar", "fluxerr": "flux err", "fluxerror": "flux err", "eflux": "e flux",
    "nflux": "norm flux", "normflux": "norm flux", "staterror": "stat error", "waveobs": "wave obs",
    "loglam": "log lam", "logwave": "log wave", "loglambda": "log lam", "lnlam": "ln lam",
    "spectral axis": "wave", "scidata": "sci", "errdata": "err", "qualdata": "qual", "wavedata": "wave",
}  # fmt: skip
_COMPOUND = re.compile(rf"\b({'|'.join(_COMPOUNDS)})\b")
_BRACKETED = re.compile(r"[(\[](.*?)[)\]]?$")
_SURE_IDS = ("sourceid", "designation", "source")
_IDS = (*_SURE_IDS, "objectid", "sdssid", *map(name_key, ID_NAMES))
_HARMLESS = re.compile(
    r"sky|model|fit|cont|back|^bg|raw|net|gross|wav|lam|disp|fwhm|exp|order|index|^unnamed|_id$"
)
_DOUBTFUL = re.compile(r"err|sig|unc|noise|var|std|stat$|mask|flag|qual|dq|bad|weight|wht|snr|^(hdu )?\d+$")


@dataclass(frozen=True)
class Roles:
    """The name of the column that plays each of `ROLES`, or None."""

    id: str | None = None
    wavelength: str | None = None
    flux: str | None = None
    error: str | None = None
    ivar: str | None = None
    variance: str | None = None
    mask: str | None = None
    good: str | None = None
    sure_id: bool = False
    """Whether `id` holds ids whatever its values are. A column named ``id`` may just number the bins."""

    @property
    def per_bin(self) -> list[str]:
        """The columns that have a value for each bin, with the flux first."""
        return list(dict.fromkeys(filter(None, (self.flux, *(getattr(self, role) for role in ROLES[1:])))))


def words_of(name: str) -> list[str]:
    """The words of a name in lower case, without what stands in brackets."""
    plain = " ".join(re.findall(r"[^\W_]+", _BRACKETED.sub("", name.lower())))
    return _COMPOUND.sub(lambda found: _COMPOUNDS[found[1]], plain).split()


@lru_cache(maxsize=256)
def find_roles(names: tuple[str, ...], chosen: Chosen = (), arrays: frozenset[str] = frozenset()) -> Roles:
    """Give roles to lower-case names. A column that is `chosen` and absent is left without one.

    If the flux is among the columns of `arrays`, so is all else that has a value for each bin.
    """
    given = {role: _named(name, names) for role, name in chosen}
    free = [name for name in names if name not in given.values()]
    fluxes = sorted(filter(_flux_rank, free), key=lambda name: (name not in arrays, _flux_rank(name)))
    flux = given.get("flux", next(iter(fluxes), None))
    words = {n: set(words_of(n)) for n in free if (n in arrays) == (flux in arrays) and n != flux}
    rivals = [name for name in fluxes if name in words]
    # The other arrays of B_FLUX may start with B too.
    own = (set(words_of(flux or "")) - WAVELENGTH_WORDS) | _NEUTRAL
    keys = {name_key(name): name for name in reversed(free) if name not in arrays}
    found = {"id": next((keys[key] for key in _IDS if key in keys), None), "flux": flux}
    axes = [name for name in words if _is_wavelength(words[name] - own)]
    found["wavelength"] = min(axes, key=lambda name: _axis_rank(name, words[name] & own), default=None)
    if flux and not given.keys() & _ERRORS.keys():
        found |= {role: _error_of(flux, rivals, kinds, words) for role, kinds in _ERRORS.items()}
    if not given.keys() & _MASKS.keys():
        for role, kinds in _MASKS.items():
            found[role] = next((n for kind in kinds for n in words if words[n] - own == {kind}), None)
    found |= given
    return Roles(**found, sure_id=bool(given.get("id")) or name_key(found["id"] or "") in _SURE_IDS)


def roles_among(names: Sequence[str], chosen: Chosen, arrays: Iterable[str] = ()) -> Roles:
    """As `find_roles`, but raise `InputError` if a chosen column is absent, or one would replace another."""
    for _, name in chosen:
        if name != NO_COLUMN and _named(name, names) is None:
            raise InputError(f"it has no column {name[:40]!r} for `columns=`, only {listed(names)}.")
    roles = find_roles(tuple(names), chosen, frozenset(arrays))
    # Beside ids, every column is kept; without them, only those that play a part are read.
    refuse_repeats(name for name in names if (roles.flux and roles.id) or name in roles.per_bin)
    return roles


def _named(wanted: str, names: Sequence[str]) -> str | None:
    """The column with this name, or else this number, from 1."""
    if wanted in names or wanted == NO_COLUMN:
        return None if wanted == NO_COLUMN else wanted
    if wanted.isdecimal():
        return names[int(wanted) - 1] if 0 < int(wanted) <= len(names) else None
    return next((name for name in names if words_of(name) == words_of(wanted)), None)


def _flux_rank(name: str) -> tuple[int, ...]:
    """Lower for a plainer name of a flux; empty for any other name."""
    words = set(words_of(name))
    is_flux = words.intersection(_FLUX) and words <= {*_FLUX, *_NEUTRAL, *_KINDS_OF_FLUX}
    return (min(map(_FLUX.index, words.intersection(_FLUX))), len(words - _NEUTRAL)) if is_flux else ()


def _is_wavelength(words: set[str]) -> bool:
    rest = words - WAVELENGTH_WORDS - _OTHER_AXES
    return rest != words and all(w in {*MEDIUM_WORDS, *_LOGARITHMS, "rest"} or unit_name(w) for w in rest)


def _axis_rank(name: str, shared: set[str]) -> tuple[bool, int, int]:
    """Wavelengths before frequencies, and the flux's own before others; then vacuum, then air."""
    air = False if name == "loglam" else stated_air(name)
    return not is_length(name), -len(shared - _NEUTRAL), (False, True, None).index(air)


def _error_of(flux: str, rivals: list[str], kinds: set[str], words: dict[str, set[str]]) -> str | None:
    """The error that goes with this flux, and not better with a rival: ERR is FLUX's, not NORM_FLUX's."""

    def distance(of: str, about: set[str]) -> int:
        said = set(words_of(of)) - _NEUTRAL - {"flux"}
        return len(said - about) if about <= said else 99

    found = []
    for name, parts in words.items():
        about = parts - kinds - _NEUTRAL - {"flux"}
        if parts & kinds and parts != {"e"}:
            apart = distance(flux, about)
            if apart < 99 and all(apart <= distance(rival, about) for rival in rivals):
                found.append((apart, "flux" not in parts, name))
    return min(found)[-1] if found else None


def plays_a_part(name: str) -> bool:
    """Whether a name is that of wavelengths, errors or a mask, of any flux."""
    kinds = {kind for known in (*_ERRORS.values(), *_MASKS.values()) for kind in known}
    return name.startswith("wave") or not (kinds | WAVELENGTH_WORDS).isdisjoint(words_of(name))


def is_doubtful(name: str) -> bool:
    """Whether a column that is not used may be errors, a mask or a better flux."""
    return bool(_DOUBTFUL.search(name) or _flux_rank(name))


def is_harmless(name: str) -> bool:
    """Whether a column that is not used is surely neither errors nor a mask."""
    return bool(_HARMLESS.search(name)) and not is_doubtful(name)


def is_length(name: str) -> bool:
    """Whether a column of the spectral axis holds wavelengths, and not wavenumbers or frequencies."""
    return _OTHER_AXES.isdisjoint(words_of(name))


def stated_unit(name: str) -> str | None:
    """The unit in a name such as ``wave_nm`` or ``Wavelength [Angstrom, vacuum]``."""
    bracketed = _BRACKETED.search(name)
    inside = re.sub(r"(?i)\b(in|air|vac|vacuum|rest|obs|observed)\b", "", bracketed[1]) if bracketed else ""
    return inside.strip(" ,;()[]") or next(filter(None, map(unit_name, words_of(name))), None)


def stated_air(name: str) -> bool | None:
    """Whether a column's name says air, vacuum, or (None) neither or both."""
    said = {MEDIUM_WORDS[word] for word in re.findall(r"[^\W_]+", name.lower()) if word in MEDIUM_WORDS}
    return said.pop() if len(said) == 1 else None


def refuse_repeats(names: Iterable[str], subject: str = "it") -> None:
    """Raise `InputError` if one column would replace another, as B would b once in lower case."""
    for name, count in Counter(map(str.lower, filter(None, names))).items():
        if count > 1:
            raise InputError(
                f"{subject} has two columns named {name[:40]!r}, in any case. Rename or remove one."
            )


def listed(names: Iterable[str]) -> str:
    """A few of a file's names, for a message."""
    shown = [" ".join(name[:24].split()) for name in names if name]
    return ", ".join(shown[:8]) + " and others" * (len(shown) > 8)
