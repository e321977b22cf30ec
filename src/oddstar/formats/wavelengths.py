"""From the wavelengths that a file gives to vacuum nanometers, with a record of what had to be assumed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.limits import check_bins
from oddstar.formats.options import UNITS_PER_NM, ReadOptions, unit_name
from oddstar.spectra.air import air_to_vacuum

_PLAUSIBLE_NM = (10, 1e5)


@dataclass(frozen=True)
class Axis:
    """Wavelengths as a file has them, and what it says of them."""

    values: NDArray[Any]
    unit: str | None = None
    air: bool | None = None


def even_grid(first: float, last: float, bins: int) -> NDArray[np.float64]:
    """Evenly spaced wavelengths, equal to what the same numbers would be if read from text."""
    check_bins(bins)
    return np.linspace(first, last, bins).round(9)


def nanometers(axis: Axis, options: ReadOptions) -> tuple[NDArray[np.float64], str, tuple[str, ...]]:
    """The wavelengths in nm, in the file's order and medium; the unit that they were in; what was assumed."""
    values = _checked(axis.values)
    stated = axis.unit or options.wavelength_unit
    unit = unit_name(stated) if stated else _evident_unit(values.min(), values.max())
    if unit is None:
        raise InputError(f"its wavelengths are in {stated!r}. Convert them to {', '.join(UNITS_PER_NM)}.")
    wavelength = values / UNITS_PER_NM[unit]
    if wavelength.min() < _PLAUSIBLE_NM[0] or wavelength.max() > _PLAUSIBLE_NM[1]:
        raise InputError(
            f"its wavelengths run from {values.min():g} to {values.max():g} {unit}, "
            "which no stellar spectrum does. Check their unit."
        )
    assumed = f"The wavelength unit is not stated and was taken to be {unit}; `wavelength_unit=` sets it."
    return wavelength, unit, () if axis.unit else (assumed,)


def in_vacuum(axis: Axis, options: ReadOptions) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    """The wavelengths in vacuum nm, in the file's order, and what was assumed to get them."""
    wavelength, unit, assumptions = nanometers(axis, options)
    air = axis.air
    if air is None:
        # Optical spectra from the ground are by custom quoted in air, and in angstroms.
        air = unit == "angstrom" if options.air is None else options.air
        medium, other = ("air", "`air=False`") if air else ("vacuum", "`air=True`")
        assumptions += (
            f"Air or vacuum is not stated: wavelengths were taken to be in {medium}; see {other}.",
        )
    return air_to_vacuum(wavelength) if air else wavelength, assumptions


def like_angstroms(shortest: float, longest: float) -> bool:
    """Whether these numbers span a usual spectrum if they are angstroms, and none if they are nm."""
    return shortest >= 900 and 2600 < longest <= 60_000


def _checked(values: NDArray[Any]) -> NDArray[np.float64]:
    if values.ndim != 1 or values.dtype.kind not in "fiu":
        raise InputError(
            f"its wavelengths must be one row of numbers, not {values.dtype} of shape {values.shape}."
        )
    check_bins(len(values))
    values = values.astype(np.float64)
    if not np.isfinite(values).all():
        raise InputError(f"the wavelength of bin {np.isfinite(values).argmin() + 1} is missing.")
    wrong = np.diff(values if values[-1] > values[0] else -values) <= 0
    if wrong.any():
        i = wrong.argmax()
        raise InputError(
            f"its wavelengths are out of order: {values[i]:.10g} is followed by {values[i + 1]:.10g}, "
            f"in bin {i + 2}. Sort them, and merge orders or arms that overlap."
        )
    return values


def _evident_unit(shortest: float, longest: float) -> str:
    """The only unit in which these numbers could span an ultraviolet, optical or near-infrared spectrum."""
    if shortest >= 0.2 and longest <= 2.6:
        return "micron"
    if shortest >= 200 and (longest <= 1200 or (shortest < 900 and longest <= 2600)):
        return "nm"
    if like_angstroms(shortest, longest):
        return "angstrom"
    raise InputError(
        f"its wavelengths run from {shortest:g} to {longest:g}, in a unit neither stated nor evident. "
        "If it is a spectrum, give `wavelength_unit=`."
    )
