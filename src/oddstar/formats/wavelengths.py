"""From the wavelengths that a file gives to vacuum nanometers, with a record of what had to be assumed."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.limits import check_bins
from oddstar.formats.options import ReadOptions
from oddstar.formats.units import UNITS_PER_NM, spectral_unit, under_logarithm, unit_name
from oddstar.spectra.air import air_to_vacuum
from oddstar.spectra.origin import Origin

Floats = NDArray[np.float64]

_PLAUSIBLE_NM = (10, 1e6)
_OPAQUE_NM = 200
_MEDIA = {True: "air", False: "vacuum"}
_NO_UNIT, _OTHER_UNIT = "The wavelength unit is not stated", "The wavelength unit is stated as"
_NO_MEDIUM, _OTHER_MEDIUM = "Air or vacuum is not stated", "Wavelengths are stated to be in"
_OVERRIDES = {"wavelength_unit": (_NO_UNIT, _OTHER_UNIT), "air": (_NO_MEDIUM, _OTHER_MEDIUM)}
_HOW = "as a column named 'wave_air [nm]' or the cards VACUUM and CUNIT1 do"


@dataclass(frozen=True)
class Axis:
    """Wavelengths as a file has them, and what it says of them."""

    values: NDArray[Any]
    unit: str | None = None
    air: bool | None = None
    assumptions: tuple[str, ...] = ()
    fixed: bool = False
    """Whether no option changes them, since they are what the spectra were recognized by."""


def even_grid(first: float, last: float, bins: int) -> Floats:
    """Evenly spaced wavelengths, equal to what the same numbers would be if read from text."""
    check_bins(bins)
    return np.linspace(first, last, bins).round(9)


def from_logarithms(values: NDArray[Any], name: str) -> tuple[Floats, tuple[str, ...]]:
    """Wavelengths from logarithms that are called `name`, and what was assumed of their base."""
    stated = "ln" in name or "10" in name
    # To base 10, the logarithms would then be of over 30 microns in angstroms.
    natural = "ln" in name or (not stated and np.nanmax(values, initial=0) > 5.5)
    base = "natural" if natural else "decimal"
    assumed = f"The logarithms of the wavelengths were taken to be {base}, by their size."
    with np.errstate(over="ignore"):
        return (np.e if natural else 10) ** values.astype(np.float64), () if stated else (assumed,)


def in_vacuum(axis: Axis, options: ReadOptions) -> tuple[Floats, tuple[str, ...]]:
    """The wavelengths in vacuum nm, in the file's order, and what was assumed. Padding becomes NaN."""
    assumed = list(axis.assumptions)
    if axis.fixed and (options.air or options.wavelength_unit):
        assumed.append("`air=` and `wavelength_unit=` were not applied to spectra on their survey's grid.")
        options = ReadOptions()
    values = _without_padding(axis.values)
    shortest, longest = np.fmin.reduce(values), np.fmax.reduce(values)
    unit = options.wavelength_unit or axis.unit or _evident_unit(shortest, longest)
    unit = unit_name(unit) or unit
    if not axis.unit:
        assumed.append(f"{_NO_UNIT} and was taken to be {unit}; `wavelength_unit=` sets it.")
    elif unit != (stated := unit_name(axis.unit) or axis.unit):
        assumed.append(f"{_OTHER_UNIT} {stated}, but `wavelength_unit=` made it {unit}.")
    if plain := under_logarithm(unit):
        unit = unit_name(plain) or plain
        values = (
            from_logarithms(values, "log10")[0] if longest < 8 else values
        )  # A header may have undone it.
    wavelength, is_length = _nanometers(values, unit)
    if np.fmin.reduce(wavelength) < _PLAUSIBLE_NM[0] or np.fmax.reduce(wavelength) > _PLAUSIBLE_NM[1]:
        raise InputError(
            f"its wavelengths run from {shortest:g} to {longest:g} {unit}, which no stellar spectrum does. "
            "Give their unit with `wavelength_unit=`, or the wavelengths with `wavelengths=`."
        )
    stated_air = axis.air if is_length or axis.air is not None else False
    air = stated_air if options.air is None else options.air
    if air is None:  # Spectra from the ground are by custom quoted in air, and in angstroms.
        air = unit == "angstrom" and bool(np.fmin.reduce(wavelength) >= _OPAQUE_NM)
    if stated_air is None:
        assumed.append(f"{_NO_MEDIUM}: wavelengths were taken to be in {_MEDIA[air]}; see `air={not air}`.")
    elif air != stated_air:
        assumed.append(f"{_OTHER_MEDIUM} {_MEDIA[stated_air]}, but `air={air}` overrode that.")
    return air_to_vacuum(wavelength) if air else wavelength, tuple(assumed)


def refuse_mixed_override(origins: Collection[Origin]) -> None:
    """Refuse an option that some files need, where it also overrides what another survey's files state."""
    for option, (unstated, overridden) in _OVERRIDES.items():
        needing = _surveys(origins, unstated)
        if needing and (others := _surveys(origins, overridden) - needing):
            raise InputError(
                f"`{option}=` is needed by some spectra ({min(needing)}), but would also change others, "
                f"which state their own ({min(others)}). Leave it out, and let the first state theirs, "
                f"{_HOW}."
            )


def refuse_remembered_override(new: Origin, before: Origin, given: Collection[str]) -> None:
    """Refuse to let an option that is not `given` now override files for the first time."""
    for option, (_, overridden) in _OVERRIDES.items():
        if option not in given and _surveys([new], overridden) and not _surveys([before], overridden):
            raise InputError(
                f"The atlas's `{option}=` would override what the new spectra state. Give it again if that "
                "is meant. Else give what they state to score them; to add them, forget it, and let the "
                f"atlas's files state their own, {_HOW}."
            )


def _surveys(origins: Collection[Origin], assumed: str) -> set[str]:
    return {one.survey for one in origins if any(line.startswith(assumed) for line in one.assumptions)}


def like_angstroms(shortest: float, longest: float) -> bool:
    """Whether these numbers span a usual spectrum if they are angstroms, and none if they are nm."""
    return shortest >= 900 and 2600 < longest <= 60_000


def _without_padding(values: NDArray[Any]) -> Floats:
    if values.ndim != 1 or values.dtype.kind not in "fiu":
        raise InputError(
            f"its wavelengths must be one row of numbers, not {values.dtype} of shape {values.shape}."
        )
    check_bins(len(values))
    if values[0] in (0, 1) and (np.diff(values) == 1).all():
        raise InputError("its wavelengths only count the bins. Give them with `wavelengths=` or `grid=`.")
    usable = (values > 0) & (values < np.inf)
    check_bins(int(np.count_nonzero(usable)))
    return np.where(usable, values.astype(np.float64), np.nan)


def _nanometers(values: Floats, unit: str) -> tuple[Floats, bool]:
    """The wavelengths in nm, and whether their unit is one of length."""
    if unit in UNITS_PER_NM:
        return values / UNITS_PER_NM[unit], True
    if (parsed := spectral_unit(unit)) is None:
        raise InputError(f"the unit of its wavelengths is {unit[:40]!r}. Give it with `wavelength_unit=`.")
    from astropy.units import spectral

    return parsed.to("nm", values, spectral()), parsed.is_equivalent("nm")


def _evident_unit(shortest: float, longest: float) -> str:
    """The only unit in which these numbers could span an ultraviolet, optical or infrared spectrum."""
    if 0.2 <= shortest < 2.3 and longest <= 30:
        return "micron"
    if 200 <= shortest < 900 and longest <= 2600:  # From 900 on, they could be far-ultraviolet angstroms.
        return "nm"
    if like_angstroms(shortest, longest):
        return "angstrom"
    raise InputError(
        f"its wavelengths run from {shortest:g} to {longest:g}, in a unit neither stated nor evident. "
        "If it is a spectrum, give `wavelength_unit=`, such as nm, angstrom, micron, cm-1 or log(angstrom)."
    )
