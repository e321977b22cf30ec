"""Features and cosmic rays that are written into copies of real LAMOST files.

A feature is the change in units of the continuum, at rest wavelengths in vacuum nm. The scores were tuned on
`TUNING`; `HELD_OUT` was written after they were fixed.
"""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from astropy.io import fits
from numpy.random import Generator
from scipy.ndimage import median_filter

from benchmarks.discovery.kinds import Floats

Feature = Callable[[Floats, Generator], Floats]
COSMIC_RAY = "cosmic ray"

_NEBULA = {656.46: 1, 658.53: 0.5, 671.83: 0.35, 673.27: 0.25, 486.27: 0.3, 500.82: 0.4, 496.03: 0.13}
_CALCIUM = {393.48: 1, 396.96: 0.8, 850.04: 0.3, 854.44: 0.4, 866.45: 0.35}
_BALMER_AND_HELIUM = {656.46: 1, 486.27: 0.6, 434.17: 0.45, 587.73: 0.25, 668.0: 0.15}
_HEAVY = {407.89: 1, 421.67: 0.9, 455.53: 0.9, 614.34: 0.4, 649.87: 0.4}


def _lines(
    wavelength: Floats, heights: Mapping[float, float], width: float = 0, redshift: float = 0
) -> Floats:
    """`width` is at half height, in nm, beyond the spectrograph's."""
    center = np.c_[list(heights)] * (1 + redshift)
    return np.array(list(heights.values())) @ np.exp(
        -2.77 * ((wavelength - center) / np.hypot(width, center / 1800)) ** 2
    )


def _bands(wavelength: Floats, heads: Mapping[float, float], decay: float) -> Floats:
    """They fade to the red of their heads, or to the blue if `decay` is negative."""
    beyond = (wavelength - np.c_[list(heads)]) / decay
    return -np.array(list(heads.values())) @ (
        np.exp(-beyond.clip(0)) * (beyond * abs(decay) / 0.4 + 0.5).clip(0, 1)
    )


TUNING: dict[str, Feature] = {
    "H alpha emission": lambda w, rng: rng.uniform(0.4, 1.5) * _lines(w, {656.46: 1}, rng.uniform(0.1, 0.6)),
    "nebular lines": lambda w, rng: rng.uniform(0.2, 0.6) * _lines(w, _NEBULA),
    "a galaxy's lines": lambda w, rng: (
        rng.uniform(0.2, 0.6) * _lines(w, _NEBULA, 0.2, rng.uniform(0.02, 0.3))
    ),
    "Ca II emission": lambda w, rng: rng.uniform(0.3, 0.8) * _lines(w, _CALCIUM, 0.1),
    "lithium": lambda w, rng: -rng.uniform(0.1, 0.2) * _lines(w, {670.96: 1}),
    "broad He II": lambda w, rng: rng.uniform(0.15, 0.4) * _lines(w, {468.7: 1}, rng.uniform(1, 3)),
    "trough": lambda w, rng: (
        -rng.uniform(0.1, 0.25) * _lines(w, {rng.uniform(420, 750): 1}, rng.uniform(2, 4))
    ),
}
HELD_OUT: dict[str, Feature] = {
    "accretion disk": lambda w, rng: rng.uniform(0.3, 1) * _lines(w, _BALMER_AND_HELIUM, rng.uniform(1.5, 3)),
    "P Cygni profile": lambda w, rng: rng.uniform(0.4, 1) * _lines(w, {656.7: 1, 655.8: -0.4}, 0.4),
    "C2 bands": lambda w, rng: rng.uniform(0.15, 0.35) * _bands(w, {473.8: 0.8, 516.7: 1, 563.7: 0.6}, -5),
    "TiO of a companion": lambda w, rng: (
        rng.uniform(0.1, 0.25) * _bands(w, {615.9: 0.5, 705.6: 1, 843.4: 0.8}, 10)
    ),
    "Sr and Ba lines": lambda w, rng: -rng.uniform(0.15, 0.3) * _lines(w, _HEAVY),
}
FEATURES = TUNING | HELD_OUT


def write_into(source: Path, target: Path, kind: str, rng: Generator) -> None:
    """Copy a file with a feature, or a cosmic ray of one to three pixels, added to its flux."""
    with fits.open(source) as hdus:
        flux, wavelength = hdus["COADD"].data["FLUX"][0], hdus["COADD"].data["WAVELENGTH"][0] / 10
        if kind == COSMIC_RAY:
            pixels = np.arange(len(flux)) - rng.uniform(100, len(flux) - 100)
            change = rng.uniform(0.5, 3) * np.exp(-0.5 * (pixels / rng.uniform(0.4, 0.9)) ** 2)
        else:
            change = FEATURES[kind](wavelength / (1 + hdus[0].header["Z"]), rng)
        # Absorption takes a share of the flux, and emission adds to it.
        flux += np.where(change < 0, flux, median_filter(flux.astype(float), 151)) * change
        hdus.writeto(target, output_verify="ignore")
