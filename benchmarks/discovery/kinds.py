"""The kinds of oddity that the discovery benchmark plants.

A kind gives the shape of a change in flux, for one star. Its size is set elsewhere. The scores were tuned on
`TUNING` alone; `HELD_OUT` was written after the method was fixed. Whoever changes the method after seeing
the results on those must move them to `TUNING` and write new ones.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtr

from oddstar.spectra.lines import CA_TRIPLET, PASCHEN

Floats = NDArray[np.float64]

LINE_WIDTH = 0.035
"""nm: the Gaussian sigma of a line that Gaia RVS does not resolve."""
_KM_S_PER_BIN = 3.5


@dataclass(frozen=True)
class Kind:
    name: str
    shape: Callable[[Floats, Floats, Generator], Floats]
    """From wavelength, the star's flux (finite) and a random stream."""
    narrow: bool = False
    """Confined to a few stretches under 1 nm wide."""
    sized: bool = True
    """Whether its size is set by a significance, or by its own physics."""
    hottest: float = np.inf
    """K. In hotter stars it would be nothing unusual."""


def _gaussian(wavelength: Floats, center: float, width: float) -> Floats:
    return np.exp(-0.5 * ((wavelength - center) / width) ** 2)


def _core_emission(wavelength: Floats, flux: Floats, rng: Generator) -> Floats:
    width, shift = rng.uniform(0.04, 0.08), rng.normal(0, 0.015)
    strengths = zip(CA_TRIPLET, (0.8, 1, 0.9), strict=True)
    return sum(strength * _gaussian(wavelength, line + shift, width) for line, strength in strengths)


def _extra_line(wavelength: Floats, flux: Floats, rng: Generator) -> Floats:
    return -flux * _gaussian(wavelength, rng.normal(853.27, 0.005), LINE_WIDTH * rng.uniform(1, 1.4))


def _broad_trough(wavelength: Floats, flux: Floats, rng: Generator) -> Floats:
    return -flux * _gaussian(wavelength, rng.normal(857.3, 0.3), rng.uniform(0.4, 1))


def _band_head(wavelength: Floats, flux: Floats, rng: Generator) -> Floats:
    beyond = wavelength - rng.normal(863.6, 0.02)
    return -flux * ndtr(beyond / LINE_WIDTH) * np.exp(-beyond.clip(0) / rng.uniform(1, 3))


def _line_forest(wavelength: Floats, flux: Floats, rng: Generator) -> Floats:
    molecule = np.random.default_rng(1)  # All stars of the kind share one list of lines.
    lines = zip(molecule.uniform(847.5, 868.5, 60), molecule.exponential(1, 60), strict=True)
    return -flux * sum(
        depth * rng.uniform(0.7, 1.3) * _gaussian(wavelength, at, LINE_WIDTH) for at, depth in lines
    )


def _double_lined(wavelength: Floats, flux: Floats, rng: Generator) -> Floats:
    velocity = rng.choice([-1, 1]) * rng.uniform(50, 150)
    return np.interp(wavelength * (1 - velocity / 299_792.458), wavelength, flux) - flux


def _p_cygni(wavelength: Floats, flux: Floats, rng: Generator) -> Floats:
    line, width = PASCHEN[14], rng.uniform(0.06, 0.15)
    return _gaussian(wavelength, line + width, width) - flux * _gaussian(wavelength, line - width, width)


def _broad_lines(wavelength: Floats, flux: Floats, rng: Generator) -> Floats:
    """A v sin i of 15 to 60 km/s."""
    return gaussian_filter1d(flux, rng.uniform(15, 60) / 2 / _KM_S_PER_BIN) - flux


TUNING = (
    Kind("core emission", _core_emission, narrow=True),
    Kind("extra line", _extra_line, narrow=True),
    Kind("broad trough", _broad_trough),
    Kind("band head", _band_head),
    Kind("line forest", _line_forest),
    Kind("double-lined binary", _double_lined),
    Kind("P Cygni profile", _p_cygni, narrow=True),
    Kind("broad lines", _broad_lines, hottest=5500, sized=False),
)


def _shell(wavelength: Floats, flux: Floats, rng: Generator) -> Floats:
    outflow = 1 - rng.uniform(40, 200) / 299_792.458
    return -flux * sum(_gaussian(wavelength, line * outflow, 1.3 * LINE_WIDTH) for line in CA_TRIPLET)


def _emission_pair(wavelength: Floats, flux: Floats, rng: Generator) -> Floats:
    first, width = rng.uniform(849, 865), LINE_WIDTH * rng.uniform(1, 3)
    return _gaussian(wavelength, first, width) + _gaussian(wavelength, first + rng.uniform(0.5, 2), width) / 3


def _missing_line(wavelength: Floats, flux: Floats, rng: Generator) -> Floats:
    return (np.quantile(flux, 0.8) - flux) * _gaussian(
        wavelength, rng.choice(CA_TRIPLET), rng.uniform(0.1, 0.4)
    )


HELD_OUT = (
    Kind("shell absorption", _shell, narrow=True),
    Kind("emission pair", _emission_pair, narrow=True),
    Kind("one weak Ca II line", _missing_line, narrow=True),
)
KINDS = TUNING + HELD_OUT
