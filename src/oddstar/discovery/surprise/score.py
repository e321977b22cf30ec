"""Surprise: how badly a star is predicted by stars like it, given its own errors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.surprise.calibration import broad_gain, noise_scale
from oddstar.discovery.surprise.evidence import standardize, weigh_evidence
from oddstar.discovery.surprise.filters import apply_filters
from oddstar.discovery.surprise.local_models import FOLDS, fold_of, locate, remoteness
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.discovery.surprise.prediction import bin_variance, predict, typical_variance
from oddstar.threads import chunks, map_chunks

_CANDIDATES = 3
_IN_CACHE = 32
_LARGEST_FLUX = 1e9  # The square of a larger one, over a small variance, could overflow.


@dataclass(frozen=True, eq=False)
class Comparison:
    """n stars set against their predictions."""

    which: NDArray[np.int64]
    """(n,) the model in `SurpriseModel.local` that predicts each."""
    coefficients: NDArray[np.float32]
    """(n, MAX_RANK)"""
    variance: NDArray[np.float32]
    """(n, bins) from `bin_variance`."""
    scale: NDArray[np.float32]
    """(n,) the noise's variance as measured, over `variance`."""
    residual: NDArray[np.float32]
    """(n, bins) flux minus prediction, zero in gaps."""
    sigma: NDArray[np.float32]
    """(n, filters) each filter's signed significance."""
    model_share: NDArray[np.float32]
    """(n, filters) the part of each filter's variance that is the model's error and not noise."""

    @property
    def log_noise(self) -> NDArray[np.float64]:
        """(n,) the log of each star's typical noise variance."""
        return np.log(self.scale * typical_variance(self.variance))


def compare(
    model: SurpriseModel, flux: NDArray[np.float32], flux_error: NDArray[np.float32] | None
) -> Comparison:
    """Predict each star from the three neighborhoods nearest to it, and keep the closest prediction."""
    flux = np.clip(flux, -_LARGEST_FLUX, _LARGEST_FLUX, dtype=np.float32, order="C")
    variance = bin_variance(flux, flux_error)
    place = locate(model.survey, predict(model.survey, np.zeros(len(flux), np.int64), flux, variance)[0])
    distance = ((place[:, None] - model.centers) ** 2).sum(axis=2)
    candidates = FOLDS * np.argsort(distance, axis=1, kind="stable")[:, :_CANDIDATES].T + fold_of(flux)
    gain = broad_gain(model.scatter.correlation)
    fits = [predict(model.local, np.array(which), flux, variance, gain) for which in candidates]
    best = np.argmin([(residual**2 / variance).sum(axis=1) for _, residual in fits], axis=0)
    stars = np.arange(len(flux))
    coefficients, residual = (np.stack(part)[best, stars] for part in zip(*fits, strict=True))
    return _filter(model, candidates[best, stars], coefficients, residual, variance)


def compare_with(
    model: SurpriseModel, which: NDArray[np.int64], flux: NDArray[np.float32], variance: NDArray[np.float32]
) -> Comparison:
    """Like `compare`, but with given models and variances, so that chosen bins can be left out."""
    coefficients, residual = predict(
        model.local, which, flux, variance, broad_gain(model.scatter.correlation)
    )
    return _filter(model, which, coefficients, residual, variance)


def _filter(
    model: SurpriseModel,
    which: NDArray[np.int64],
    coefficients: NDArray[np.float32],
    residual: NDArray[np.float32],
    variance: NDArray[np.float32],
) -> Comparison:
    scatter = model.scatter
    amplitude, noise = apply_filters(residual, variance)
    scale = noise_scale(amplitude, noise, residual.shape[1], scatter.row_gain[0])
    remote = remoteness(model.local, which, coefficients)
    sigma, share = standardize(amplitude, noise, scale, remote, which // FOLDS, scatter.gain, scatter.error)
    return Comparison(which, coefficients, variance, scale, residual, sigma, share)


def evidence_of(model: SurpriseModel, comparison: Comparison) -> NDArray[np.float64]:
    """(n,) the strongest evidence at any width, on the scale of chi-square."""
    bins = len(model.wavelength)
    return weigh_evidence(comparison.sigma, comparison.model_share, bins, model.scatter.row_redundancy)


def surprise_of(model: SurpriseModel, comparison: Comparison) -> NDArray[np.float64]:
    """(n,) ``sqrt(log(1 + exp(E)))``, where E is the evidence beyond that of a typical star as noisy."""
    beyond = evidence_of(model, comparison) - np.interp(comparison.log_noise, *model.baseline)
    return np.sqrt(np.logaddexp(0, beyond))


def surprise(
    model: SurpriseModel, flux: NDArray[np.float32], flux_error: NDArray[np.float32] | None
) -> NDArray[np.float64]:
    """How badly stars are predicted by stars like them, in sigma, allowing for the many places searched.

    An ordinary star gives about 1, and seldom over 3.5. The value depends on star and model alone.

    Parameters
    ----------
    flux, flux_error : (n, bins) on the model's grid, NaN in gaps. Without errors the noise is estimated.
    """
    values = np.empty(len(flux))

    def score(task: slice) -> None:
        for rows in chunks(task.stop - task.start, _IN_CACHE):
            error = None if flux_error is None else flux_error[task][rows]
            values[task][rows] = surprise_of(model, compare(model, flux[task][rows], error))

    map_chunks(score, len(flux), 8 * _IN_CACHE)
    return values
