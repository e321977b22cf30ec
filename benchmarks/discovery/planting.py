"""Planting oddities of known significance in simulated and in real spectra."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solveh_banded

from benchmarks.discovery.kinds import Floats, Kind
from oddstar.simulate.pipeline import NOISE_TAPS
from oddstar.simulate.population import ORDINARY
from oddstar.simulate.survey import add_noise, simulate
from oddstar.spectra.spectra import Spectra

SIGNIFICANCE = (8, 50)
"""Each planted feature's matched-filter significance is drawn log-uniformly from this range."""
WINDOW = (847.5, 868.5)
NOISE_CORRELATION = np.correlate(NOISE_TAPS, NOISE_TAPS, "full")[len(NOISE_TAPS) - 1 :] / np.dot(
    NOISE_TAPS, NOISE_TAPS
)


@dataclass(frozen=True)
class Planted:
    """Spectra, and the truth about the K stars that were changed."""

    spectra: Spectra
    rows: NDArray[np.int64]
    kind: NDArray[np.str_]
    significance: Floats
    change: Floats
    """(K, bins) what was added to the flux."""


def matched_significance(change: Floats, error: Floats, correlation: Floats) -> float:
    """``sqrt(change' C^-1 change)``, where C is the covariance of the noise in the measured bins."""
    scaled = (change / error)[np.isfinite(error)]
    banded = np.repeat(correlation[:, None], len(scaled), axis=1)
    return float(np.sqrt(scaled @ solveh_banded(banded, scaled, lower=True)))


def plant(
    spectra: Spectra, error: Floats, correlation: Floats, kinds: Sequence[Kind], each: int, seed: int
) -> Planted:
    """Give each kind to `each` stars picked at random. `error` is the true noise, (n, bins)."""
    rng = np.random.default_rng([seed, 1])
    rows, teff = np.empty(0, np.int64), spectra.columns.get("rv_template_teff", np.zeros(len(spectra)))
    for kind in kinds:
        free = np.setdiff1d(np.flatnonzero(teff <= kind.hottest), rows)
        rows = np.concatenate([rows, rng.choice(free, each, replace=False)])
    significance = np.exp(rng.uniform(*np.log(SIGNIFICANCE), len(rows)))
    planted = [kind for kind in kinds for _ in range(each)]
    change = np.empty((len(rows), len(spectra.wavelength)))
    for index, (row, kind) in enumerate(zip(rows, planted, strict=True)):
        shape = kind.shape(spectra.wavelength, np.nan_to_num(spectra.flux[row].astype(float), nan=1), rng)
        own = matched_significance(shape, error[row], correlation)
        significance[index] = significance[index] if kind.sized else own
        change[index] = shape * significance[index] / own
    flux = spectra.flux.copy()
    flux[rows] += change
    names = np.array([kind.name for kind in planted], str)
    return Planted(replace(spectra, flux=flux), rows, names, significance, change)


def in_window(spectra: Spectra) -> Spectra:
    bins = slice(*np.searchsorted(spectra.wavelength, WINDOW))
    error = None if spectra.flux_error is None else spectra.flux_error[:, bins].copy()
    return replace(
        spectra, wavelength=spectra.wavelength[bins], flux=spectra.flux[:, bins].copy(), flux_error=error
    )


def clean_survey(stars: int, seed: int, *, min_snr: float = 50, rare: bool = False) -> Spectra:
    """Simulated stars in random order and without noise. `rare` keeps the simulator's own rare stars."""
    clean = simulate(stars + stars // 100 + 2, seed, min_snr=min_snr, noise=False)
    wanted = np.flatnonzero(rare | (clean.columns["truth"] == ORDINARY))
    return in_window(clean.take(np.random.default_rng([seed, 0]).permutation(wanted)[:stars]))


def planted_survey(stars: int, kinds: Sequence[Kind], each: int, seed: int) -> Planted:
    """Ordinary simulated stars, with oddities planted before the noise is added."""
    clean = clean_survey(stars, seed)
    planted = plant(clean, clean.flux_error, NOISE_CORRELATION, kinds, each, seed)
    return replace(planted, spectra=add_noise(planted.spectra, seed))


def estimated_error(flux: NDArray[np.float32]) -> Floats:
    """(n, bins) each star's noise from the median of its second differences at a lag of two bins."""
    curvature = np.abs(2 * flux[:, 2:-2] - flux[:, :-4] - flux[:, 4:])
    return np.broadcast_to(np.median(curvature, axis=1, keepdims=True) * 1.4826 / 6**0.5, flux.shape)


def planted_library(library: Spectra, kinds: Sequence[Kind], each: int, seed: int) -> Planted:
    """Real stars with oddities added, sized as if the noise were `estimated_error` and uncorrelated."""
    return plant(library, estimated_error(library.flux), np.ones(1), kinds, each, seed)


def ranks(score: NDArray[np.floating]) -> NDArray[np.int64]:
    """0 for the highest score."""
    return np.argsort(np.argsort(-score, kind="stable"))
