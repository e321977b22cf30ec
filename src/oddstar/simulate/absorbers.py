"""What absorbs light in the RVS band: each species' opacity by wavelength, and its amount in each star.

This is a caricature of a stellar atmosphere. The stronger lines are at their real places, the forests of weak
and molecular lines are random, and all strengths were set by eye. It is not fit for measuring real stars.
"""

from functools import cache

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from oddstar.formats.surveys.gaia import DR3_BINS, RVS_BAND
from oddstar.formats.wavelengths import even_grid
from oddstar.simulate.population import Population, curve
from oddstar.simulate.sky import Floats
from oddstar.spectra.lines import CA_TRIPLET, PASCHEN, TIO_HEADS, VO_HEADS

STEP = 0.01
MARGIN = 110
"""Bins computed beyond each end of the band, for the broadening to draw on."""
WAVELENGTH = even_grid(*RVS_BAND, DR3_BINS)
_PADDED = WAVELENGTH[0] + STEP * np.arange(-MARGIN, len(WAVELENGTH) + MARGIN)

# Vacuum nm: central opacity in a star where the species' amount is 1.
# fmt: off
_IRON_LOW = {847.074: 1.5, 851.641: 1.5, 851.745: 0.75, 858.462: 0.62, 861.417: 0.95, 862.397: 0.55,
             866.428: 1.6, 867.713: 1.15, 869.101: 4.2}
_IRON_HIGH = {847.407: 0.26, 848.431: 0.14, 849.932: 0.2, 852.901: 0.45, 854.036: 0.2, 857.415: 0.2,
              859.531: 0.32, 860.119: 0.36, 860.944: 0.11, 861.297: 0.17, 861.631: 0.2, 861.865: 0.27,
              863.478: 0.11, 868.202: 0.25, 870.184: 0.5}
_TITANIUM = {846.948: 0.35, 847.080: 0.4, 852.037: 0.35, 852.069: 0.55, 854.170: 0.2, 855.044: 0.6,
             857.205: 0.12, 858.076: 0.12, 860.326: 0.14, 867.775: 1.5, 868.536: 1.3, 869.472: 0.7}
_SILICON = {847.603: 0.1, 850.389: 0.26, 850.456: 0.4, 853.850: 0.4, 855.913: 0.8, 859.832: 0.24,
            859.942: 0.2, 865.085: 0.85, 866.975: 0.15, 868.874: 0.26}
_SULFUR = {867.298: 0.12, 867.368: 0.1, 868.128: 0.12, 868.284: 0.5, 869.629: 0.2, 869.701: 0.45}
_NITROGEN = {857.009: 0.25, 859.636: 0.4, 863.161: 0.8, 865.827: 0.3, 868.266: 1.5, 868.579: 1, 868.854: 0.6}
_HEAVY = {846.698: 0.5, 851.610: 0.4, 857.340: 0.4, 858.656: 0.5, 859.389: 0.3}
# fmt: on
_CALCIUM = dict(zip(CA_TRIPLET, (0.3, 1, 0.76), strict=True))
_CALCIUM_CORES = dict(zip(CA_TRIPLET, (0.6, 1, 0.85), strict=True))
_HYDROGEN = {wavelength: (14 / upper) ** 5.5 for upper, wavelength in PASCHEN.items() if upper >= 12}


def _offsets(lines: dict[float, float]) -> tuple[Floats, Floats]:
    return _PADDED - np.array(list(lines))[:, None], np.array(list(lines.values()))[:, None]


def _gaussians(lines: dict[float, float], sigma: float = 0.012) -> Floats:
    offset, strength = _offsets(lines)
    return (strength * np.exp(-0.5 * (offset / sigma) ** 2)).sum(axis=0)


def _winged(lines: dict[float, float], width: float, power: float, reach: float) -> Floats:
    offset, strength = _offsets(lines)
    return (strength * (1 + (offset / width) ** 2) ** -power * np.exp(-((offset / reach) ** 2))).sum(axis=0)


def _metal(lines: dict[float, float]) -> Floats:
    return _gaussians(lines) + 0.06 * _winged(lines, 0.03, 1, 0.5)


def _forest(seed: int, count: int) -> Floats:
    """Many weak lines. They are the same in every survey, whatever its seed."""
    rng = np.random.default_rng(seed)
    return _gaussians(dict(zip(rng.uniform(845, 871, count), rng.exponential(1, count), strict=True)))


def _bands(heads: dict[float, float], fading: float, seed: int) -> Floats:
    """Molecular bands: a sharp head, then crowded lines that fade to the red."""
    offset, strength = _offsets(heads)
    envelope = strength * (1 + np.tanh(offset / 0.04)) / 2 * np.exp(-offset.clip(0) / fading)
    return envelope.sum(axis=0) * (0.65 + 0.22 * _forest(seed, 1300))


@cache
def _opacity_by_species() -> dict[str, Floats]:
    return {
        "calcium wings": _winged(_CALCIUM, 0.1, 0.78, 2.2),
        "calcium cores": _gaussians(_CALCIUM_CORES, 0.027),
        "turbulent calcium": _gaussians(_CALCIUM_CORES, 0.085),
        "narrow Paschen": _winged(_HYDROGEN, 0.2, 1.1, 3),
        "broad Paschen": _winged(_HYDROGEN, 0.7, 0.9, 3),
        "iron, low levels": _metal(_IRON_LOW),
        "iron, high levels": _metal(_IRON_HIGH),
        "titanium": _metal(_TITANIUM),
        "silicon": _gaussians(_SILICON, 0.016),
        "sulfur": _gaussians(_SULFUR, 0.016),
        "nitrogen": _gaussians(_NITROGEN, 0.02),
        "heavy elements": _metal(_HEAVY),
        "weak warm lines": _forest(1, 110),
        "weak cool lines": _forest(2, 130),
        "CN": _forest(3, 260),
        "FeH": _forest(4, 200),
        "TiO": _bands(dict(zip(TIO_HEADS, (0.4, 0.4, 0.4, 0.3, 0.12, 0.16), strict=True)), 6, seed=5),
        "VO": _bands(dict(zip(VO_HEADS, (0.6, 0.8, 0.8, 0.6, 1, 0.5, 0.5), strict=True)), 1.2, seed=6),
        "S-star trough": _bands({861.2: 1, 862.1: 0.5}, 2.2, seed=7),
    }


@cache
def opacities() -> NDArray[np.float32]:
    """(species, padded bins), in the order of the columns of `amounts`."""
    table = np.array(list(_opacity_by_species().values()))
    return np.where(table < 1e-8, 0, table).astype(np.float32)  # Subnormal numbers are slow to multiply.


@cache
def calcium_emission() -> NDArray[np.float32]:
    """(padded bins,) profile of emission in the triplet, whose lines are nearly equal when thick."""
    return _gaussians(dict(zip(CA_TRIPLET, (0.9, 1, 0.85), strict=True)), 0.035).round(8).astype(np.float32)


def _trend(teff: Floats, points: dict[float, float]) -> Floats:
    """A positive quantity that changes exponentially between the given temperatures."""
    return np.exp(np.interp(teff, list(points), np.log(list(points.values()))))


def _calcium_and_hydrogen(stars: Population) -> dict[str, Floats]:
    teff, logg = stars.teff, stars.logg
    calcium = 10 ** (0.48 * (stars.metallicity + 0.7 * stars.alpha))
    calcium *= 1 - 0.99 * stars.peculiarity("mira_weak_calcium", "mira_emission") ** 0.15
    calcium *= 1 - 0.5 * stars.peculiarity("s_star", "carbon_star")
    wings = _trend(
        teff, {3000: 0.3, 3600: 0.75, 4300: 1.15, 5700: 1.2, 6500: 0.85, 7500: 0.4, 9500: 0.04, 12000: 0.003}
    )
    cores = _trend(teff, {3000: 0.8, 4000: 1.6, 6500: 2.4, 8000: 3.4, 9700: 1.3, 12000: 0.25, 15000: 0.03})
    paschen = _trend(
        teff, {4000: 1e-4, 5200: 0.005, 6000: 0.03, 7000: 0.12, 8200: 0.25, 9700: 0.32, 15000: 0.2}
    )
    supergiant = stars.peculiarity("yellow_supergiant", "blue_supergiant", "cepheid", "deep_lines")
    return {
        "calcium wings": calcium * wings * curve(logg, {0: 2, 1.5: 1.65, 2.5: 1.1, 4.4: 1, 5: 0.75}),
        "calcium cores": calcium * cores * curve(logg, {0: 5, 2.5: 3.5, 4.4: 1, 5: 0.6}),
        "turbulent calcium": calcium * cores * (curve(logg, {0: 0.5, 1.5: 0.2, 3: 0}) + 1.6 * supergiant),
        "narrow Paschen": paschen * curve(logg, {1: 3.6, 2.5: 1.7, 3.6: 0.45, 4.4: 0.1}),
        "broad Paschen": paschen * curve(logg, {1: 0.15, 3: 0.85, 3.8: 1, 4.5: 0.8}),
    }


def _metals(stars: Population) -> dict[str, Floats]:
    teff = stars.teff
    iron = 0.52 * 10 ** (0.75 * stars.metallicity) * (1 + 2 * stars.peculiarity("deep_lines"))
    alpha = iron * 10 ** (0.75 * stars.alpha)
    luminous = curve(stars.logg, {0: 3, 1.5: 2.1, 2.5: 1.4, 4.4: 1})
    low = _trend(teff, {3000: 0.45, 3800: 1.25, 4600: 1.4, 5770: 0.8, 6500: 0.45, 7500: 0.2, 10000: 0.004})
    high = _trend(teff, {3000: 0.08, 3800: 0.45, 4800: 1, 5770: 0.85, 6500: 0.5, 7500: 0.25, 10000: 0.01})
    cool = _trend(teff, {3000: 1.1, 3700: 1.2, 4200: 0.8, 4800: 0.33, 5770: 0.06, 7000: 0.005, 9000: 1e-4})
    silicon = _trend(
        teff, {3400: 0.03, 4200: 0.3, 5000: 0.62, 6000: 0.75, 7500: 0.5, 10000: 0.02, 15000: 0.002}
    )
    return {
        "iron, low levels": iron * low * luminous,
        "iron, high levels": iron * high * luminous**0.7,
        "titanium": alpha * cool * luminous,
        "silicon": 1.15 * alpha * silicon * luminous**0.6,
        "sulfur": alpha
        * luminous
        * _trend(teff, {4000: 0.02, 5770: 0.5, 7200: 1, 10000: 0.05, 15000: 0.005}),
        "nitrogen": luminous**1.7
        * _trend(teff, {4500: 1e-4, 6000: 0.02, 7500: 0.15, 9500: 0.25, 15000: 0.06}),
        "heavy elements": iron * cool * luminous * (0.1 + stars.peculiarity("s_star", "carbon_star")),
        "weak warm lines": 0.055 * iron * high * luminous,
        "weak cool lines": 0.065 * iron * cool * luminous,
    }


def _molecules(stars: Population) -> dict[str, Floats]:
    teff = stars.teff
    metals = 10 ** (0.5 * stars.metallicity)
    giant = curve(stars.logg, {1: 1, 2.5: 0.75, 4.4: 0.15})
    carbon, s_star = stars.peculiarity("carbon_star"), stars.peculiarity("s_star")
    # Carbon locks up the oxygen that TiO and VO need.
    oxides = metals * (carbon == 0) * (1 - 0.8 * s_star) * (0.3 + 0.7 * giant)
    cyanogen = _trend(teff, {3000: 0.015, 3700: 0.04, 4300: 0.06, 5000: 0.035, 6000: 0.003, 7000: 1e-4})
    return {
        "CN": metals**2 * giant * cyanogen + 0.9 * carbon,
        "FeH": metals * (1 - giant) * _trend(teff, {3000: 0.1, 3600: 0.03, 4200: 0.003, 5000: 1e-5}),
        "TiO": oxides * _trend(teff, {2900: 2.2, 3200: 0.9, 3450: 0.28, 3700: 0.06, 4000: 0.008, 4800: 1e-5}),
        "VO": oxides * _trend(teff, {2900: 0.3, 3200: 0.05, 3500: 0.004, 4000: 1e-5}),
        "S-star trough": 0.55 * s_star,
    }


def amounts(stars: Population, rng: Generator) -> NDArray[np.float32]:
    """(n, species): what multiplies each row of `opacities`, with 4% of scatter from star to star."""
    by_species = _calcium_and_hydrogen(stars) | _metals(stars) | _molecules(stars)
    table = np.column_stack([by_species[species] for species in _opacity_by_species()])
    return (table * rng.lognormal(0, 0.04, table.shape)).astype(np.float32)
