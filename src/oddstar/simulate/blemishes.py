"""What real surveys have: defects, and rare classes that are common enough to clump."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from oddstar.simulate.absorbers import WAVELENGTH
from oddstar.simulate.population import ORDINARY
from oddstar.simulate.sky import Floats
from oddstar.spectra.lines import CA_TRIPLET
from oddstar.spectra.resampling import SPEED_OF_LIGHT
from oddstar.spectra.spectra import Spectra

CLASS_SHARE = 0.02
"""Of the stars belong to each of the `RARE_CLASSES`."""

_BINS = np.arange(len(WAVELENGTH))
_SKY_LINES = (849.6, 850.7, 862.9, 865.3)  # Made up, like the columns.
_BAD_COLUMNS = (560, 1130, 1785)
_ENRICHED_LINES = (852.6, 853.3, 857.3, 861.0, 863.9)

Change = Callable[[Floats, float, Generator], Floats]
"""Gives a star's new flux, from its flux and its noise."""


def _lines(centers: tuple[float, ...], heights: Floats, width: float) -> Floats:
    return np.asarray(heights @ np.exp(-0.5 * ((WAVELENGTH - np.c_[list(centers)]) / width) ** 2))


def _cosmic_ray(flux: Floats, noise: float, rng: Generator) -> Floats:
    hit = np.exp(-0.5 * ((_BINS - rng.uniform(160, len(_BINS) - 160)) / rng.uniform(0.5, 1.2)) ** 2)
    return np.asarray(flux + noise * 10 ** rng.uniform(1, 2.3) * hit)


def _sky_residual(flux: Floats, noise: float, rng: Generator) -> Floats:
    return flux + _lines(_SKY_LINES, noise * rng.normal(0, 8, len(_SKY_LINES)), 0.035)


def _bad_column(flux: Floats, noise: float, rng: Generator) -> Floats:
    column = rng.choice(_BAD_COLUMNS)
    return np.where(np.isin(_BINS, column + np.arange(rng.integers(1, 5))), flux * rng.uniform(0, 0.6), flux)


def _ripple(flux: Floats, noise: float, rng: Generator) -> Floats:
    wave = np.sin(2 * np.pi * (WAVELENGTH / rng.uniform(0.3, 1.6) + rng.random()))
    return np.asarray(flux * (1 + noise * rng.uniform(1, 4) * wave))


def _noisy_end(flux: Floats, noise: float, rng: Generator) -> Floats:
    reach = rng.permutation([_BINS, _BINS[::-1]])[0] / rng.uniform(300, 500)
    return np.asarray(flux + rng.normal(0, rng.uniform(8, 20) * noise * (1 - reach).clip(0)))


def _wrong_velocity(flux: Floats, noise: float, rng: Generator) -> Floats:
    shift = round(
        rng.choice([-1, 1]) * rng.uniform(25, 250) / SPEED_OF_LIGHT * 858 / (WAVELENGTH[1] - WAVELENGTH[0])
    )
    return np.interp(_BINS - shift, _BINS, flux, np.nan, np.nan)


def _emission(flux: Floats, noise: float, rng: Generator) -> Floats:
    return flux + _lines(CA_TRIPLET, rng.uniform(0.8, 2) * np.array([0.8, 1, 0.9]), rng.uniform(0.06, 0.09))


def _enriched(flux: Floats, noise: float, rng: Generator) -> Floats:
    return flux * (
        1 - _lines(_ENRICHED_LINES, rng.uniform(0.3, 0.5) * np.array([1, 0.6, 0.8, 0.7, 0.9]), 0.04)
    )


DEFECTS: dict[str, tuple[float, Change]] = {
    "cosmic_ray": (0.08, _cosmic_ray),
    "sky_residual": (0.08, _sky_residual),
    "bad_column": (0.03, _bad_column),
    "ripple": (0.02, _ripple),
    "noisy_end": (0.03, _noisy_end),
    "wrong_velocity": (0.01, _wrong_velocity),
}
"""Each with the share of stars that get it. A star gets one at most."""

RARE_CLASSES: dict[str, tuple[float, Change]] = {
    "calcium_emitter": (CLASS_SHARE, _emission),
    "enriched": (CLASS_SHARE, _enriched),
}


def _changed(
    stars: Spectra, kinds: dict[str, tuple[float, Change]], free: NDArray[np.bool_], rng: Generator
) -> tuple[Spectra, NDArray[np.str_]]:
    assert stars.flux_error is not None
    shares, changes = zip(*kinds.values(), strict=True)
    drawn = np.where(free, np.searchsorted(np.cumsum(shares), rng.random(len(stars))), len(kinds))
    flux = stars.flux.copy()
    for row in np.flatnonzero(drawn < len(kinds)):
        flux[row] = changes[drawn[row]](
            flux[row].astype(float), float(np.nanmedian(stars.flux_error[row])), rng
        )
    error = np.where(np.isnan(flux), np.float32(np.nan), stars.flux_error)
    return replace(stars, flux=flux, flux_error=error), np.array([*kinds, ""])[drawn]


def with_rare_classes(stars: Spectra, rng: Generator) -> Spectra:
    """Turn some ordinary stars into members of the `RARE_CLASSES`, which the column ``truth`` then names."""
    truth = stars.columns["truth"]
    changed, kind = _changed(stars, RARE_CLASSES, truth == ORDINARY, rng)
    return replace(
        changed, columns=stars.columns | {"truth": np.where(kind == "", truth, kind).astype(truth.dtype)}
    )


def with_defects(stars: Spectra, rng: Generator) -> Spectra:
    """Give some stars one of the `DEFECTS`, of which their errors do not tell. ``true_defect`` names it."""
    changed, kind = _changed(stars, DEFECTS, np.ones(len(stars), bool), rng)
    return replace(changed, columns=stars.columns | {"true_defect": kind})
