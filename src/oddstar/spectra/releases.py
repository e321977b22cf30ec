"""Which of Gaia's releases some ids belong to. Each numbers its stars anew, though many ids coincide."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError

EPOCHS = {"DR2": 2015.5, "DR3": 2016.0, "DR4": 2017.5}
"""The year of each release's positions."""

_DESIGNATION = r"^(?i:gaia[\s_]*e?dr\s?([0-9]))[\s_]*([0-9]+)$"
_DR3_STEP = 0.01
_HEALPIX_BITS = 35
_CELL_BITS = 12
_CELL_ARCSEC = 120
"""An id holds the level-12 HEALPix cell, 52 arcsec wide, where the star was first seen."""


def named_release(text: pl.Series, ids: pl.Series | None = None) -> str | None:
    """The release that designations such as ``Gaia DR4 123`` name, if they are those of `ids`."""
    if text.dtype != pl.String:
        return None
    parts = text.str.strip_chars().str.extract_groups(_DESIGNATION).struct
    if ids is not None and not (parts[1] == ids.cast(pl.String)).all():
        return None
    named = [f"DR{number}" for number in parts[0].drop_nulls().unique().sort()]
    if len(named) > 1:
        raise InputError(f"These stars are of Gaia {' and '.join(named)}, whose ids differ. Use one release.")
    return named[0] if named else None


def grid_release(wavelength: NDArray[np.float64]) -> str | None:
    """DR3 for RVS spectra that have its bins. Others may be of any release."""
    return "DR3" if np.allclose(np.diff(wavelength), _DR3_STEP, rtol=0.05, atol=0) else None


def lie_at(ids: NDArray[np.int64], ra: NDArray[np.float64], dec: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether each number, read as a Gaia id of any release, encodes its star's position (degrees)."""
    alpha, sine = _cell_centers(ids >> _HEALPIX_BITS)
    across = np.sqrt(1 - sine**2) * np.cos(np.radians(dec)) * np.cos(alpha - np.radians(ra))
    near = sine * np.sin(np.radians(dec)) + across > np.cos(np.radians(_CELL_ARCSEC / 3600))
    return near & (ids >= 2**32) & (ids < 12 << (2 * _CELL_BITS + _HEALPIX_BITS))


def _cell_centers(cells: NDArray[np.int64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Longitude and sine of latitude of nested HEALPix cells (Gorski et al. 2005, section 4.2)."""
    face = np.clip(cells >> 2 * _CELL_BITS, 0, 11)
    x, y = (sum((cells >> 2 * bit + odd & 1) << bit for bit in range(_CELL_BITS)) for odd in (0, 1))
    ring = face // 4 + 2 - (x + y + 1) / 2**_CELL_BITS
    width = np.minimum(np.minimum(ring, 4 - ring), 1)
    sine = np.where(width < 1, np.sign(2 - ring) * (1 - width**2 / 3), (2 - ring) * 2 / 3)
    middle = 2 * (face % 4) + (face // 4 != 1)
    return np.pi / 4 * (middle + (x - y) / 2**_CELL_BITS / width), sine
