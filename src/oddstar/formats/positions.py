"""Roles for columns that have no names: wavelength, flux and error, where their values bear that out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.column_names import Roles, roles_among
from oddstar.formats.options import ReadOptions

_NOT_A_DEVIATION = re.compile(r"(?i)\bi?var(iance)?\b|\bweights?\b|\bs/?nr?\b")


def by_position(
    columns: Mapping[str, NDArray[Any]], options: ReadOptions, *, gridded: bool, comments: Sequence[str] = ()
) -> tuple[Roles, tuple[str, ...]]:
    """The roles of columns named 1, 2 and so on, and what was assumed.

    Parameters
    ----------
    gridded : whether the wavelengths can come from elsewhere
    """
    roles, chosen = roles_among(list(columns), options.chosen), dict(options.chosen)
    free = [name for name in columns if name not in chosen.values()]
    has_axis = len(columns) > 1 and "1" in free and (not gridded or like_wavelengths(columns["1"]))
    if has_axis and "wavelength" not in chosen:
        roles = replace(roles, wavelength=free.pop(0))
    if "flux" in chosen or not free:
        return roles, ()
    if len(free) > 2:
        raise InputError(
            f"it has {len(columns)} columns of numbers and no names for them. "
            "Say which is which, as in `columns='wavelength=1,flux=2,error=3'`."
        )
    roles, third = replace(roles, flux=free[0]), free[-1]
    if len(free) == 1 or chosen.keys() & {"error", "ivar", "variance"}:
        return roles, ()
    if any(map(_NOT_A_DEVIATION.search, comments)) or not _like_errors(columns[third], columns[free[0]]):
        return roles, ()
    assumed = f"The unnamed column or row {third} was taken to be the standard deviation of the flux."
    return replace(roles, error=third), (assumed,)


def like_wavelengths(values: NDArray[Any]) -> bool:
    """Whether numbers are positive and run one way, but for padding and the jumps between orders."""
    steps = np.diff(values[values > 0].astype(np.float64))
    one_way = max(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))
    return bool(one_way >= 0.9 * len(steps) and 2 * one_way >= values.size - 1 > 0)


def _like_errors(values: NDArray[Any], flux: NDArray[Any]) -> bool:
    """Not a flag, nor an inverse variance, a sky or a continuum that dwarfs the flux's scatter."""
    both = np.isfinite(values) & np.isfinite(flux) & (flux != 0)
    values, flux = values[both].astype(np.float64), flux[both].astype(np.float64)
    if len(values) < 2 or np.isin(values, (0, 1)).all() or np.mean(values < 0) > 0.25:
        return False
    return bool(
        np.median(values) <= max(20 * np.median(np.abs(np.diff(flux))), 0.3 * np.median(np.abs(flux)))
    )
