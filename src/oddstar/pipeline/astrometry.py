"""Absolute magnitudes and Galactic positions from parallaxes."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

UNITS = {"abs_g": "mag", "galactic_x": "pc", "galactic_y": "pc", "galactic_z": "pc"}

Values = NDArray[np.float64]


def parallax_columns(
    table: pl.DataFrame, factor: Callable[[str, str], float], min_parallax_over_error: float
) -> dict[str, pl.Series]:
    """Those of ``abs_g`` and ``galactic_x/y/z`` that a table of Gaia's columns allows.

    With ``d = 1000 / parallax`` in pc, ``abs_g = phot_g_mean_mag + 5 - 5 log10(d)``, without extinction.
    Positions have the Sun at the origin, x toward the Galactic center and z toward the north Galactic pole.
    All are null unless the parallax is positive and at least `min_parallax_over_error` times its error.

    Parameters
    ----------
    factor : given a column's name and a unit, what converts the column to it
    """

    def numbers(name: str, unit: str | None = None) -> Values | None:
        if name not in table.columns:
            return None
        return table[name].cast(pl.Float64, strict=False).to_numpy() * (factor(name, unit) if unit else 1)

    parallax = numbers("parallax", "mas")
    if parallax is None:
        return {}
    quality = _quality(parallax, numbers("parallax_error", "mas"), numbers("parallax_over_error"))
    trusted = (parallax > 0) & ((quality >= min_parallax_over_error) | (min_parallax_over_error == 0))
    distance = 1000 / np.where(trusted, parallax, np.nan)
    columns = {}
    if (magnitude := numbers("phot_g_mean_mag")) is not None:
        columns["abs_g"] = magnitude + 5 - 5 * np.log10(distance)
    if (direction := _galactic_direction(numbers)) is not None:
        columns |= dict(zip(("galactic_x", "galactic_y", "galactic_z"), direction * distance, strict=True))
    return {name: pl.Series(name, values, nan_to_null=True) for name, values in columns.items()}


def _quality(parallax: Values, error: Values | None, listed: Values | None) -> Values:
    """Parallax over error: as listed, else computed, else NaN."""
    with np.errstate(divide="ignore", invalid="ignore"):
        computed = parallax / (np.nan if error is None else error)
    return computed if listed is None else np.where(np.isnan(listed), computed, listed)


def _galactic_direction(numbers: Callable[[str, str], Values | None]) -> Values | None:
    """(3, n) unit vectors from ICRS or Galactic coordinates, whichever the table has."""
    for is_icrs, names in ((True, ("ra", "dec")), (False, ("l", "b"))):
        longitude, latitude = (numbers(name, "deg") for name in names)
        if longitude is not None and latitude is not None:
            import erfa  # Astropy's own library for this, which loads far sooner than its frames do.

            angles = np.radians([longitude, np.where(np.abs(latitude) <= 90, latitude, np.nan)])
            with np.errstate(invalid="ignore"):
                return np.asarray(erfa.s2c(*(erfa.icrs2g(*angles) if is_icrs else angles)).T)
    return None
