"""Learning from a sample of a survey what its ordinary stars look like."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from oddstar.analysis.noise import correlation_of
from oddstar.discovery.surprise.calibration import (
    broad_gain,
    filter_gains,
    model_error,
    noise_scale,
    row_gains,
    row_redundancies,
)
from oddstar.discovery.surprise.filters import UNMEASURED, apply_filters
from oddstar.discovery.surprise.local_models import (
    fit_neighborhood,
    fit_survey_model,
    fold_of,
    gather_neighborhoods,
    locate,
    remoteness,
)
from oddstar.discovery.surprise.model import Scatter, SurpriseModel
from oddstar.discovery.surprise.prediction import LowRankModels, bin_variance, predict, typical_variance
from oddstar.discovery.surprise.score import compare, evidence_of
from oddstar.metric.sampling import generator
from oddstar.progress import Advance, no_progress
from oddstar.threads import map_chunks, map_threads

REFERENCE_STARS = 16_000
"""Most stars that the model is fitted on."""

_SURVEY_STARS = 4000
_WILD = 20  # Times the range of flux in a typical star.
_CORRELATION_STARS = 600
_BASELINE_STARS = 3000
_STARS_PER_KNOT = 300


@dataclass(frozen=True, eq=False)
class _Reference:
    """The stars that the model is fitted on."""

    flux: NDArray[np.float32]
    """(n, bins) with the survey model's prediction in the gaps."""
    variance: NDArray[np.float32]
    """(n, bins)"""
    noise: NDArray[np.float64]
    """(n,) from `typical_variance`."""
    fold: NDArray[np.int64]
    place: NDArray[np.float32]
    """(n, MAX_RANK)"""


def fit_surprise(
    wavelength: NDArray[np.float64],
    flux: NDArray[np.float32],
    flux_error: NDArray[np.float32] | None,
    seed: int = 0,
    advance: Advance = no_progress,
) -> SurpriseModel:
    """Learn what a survey's ordinary stars look like.

    Parameters
    ----------
    wavelength : (bins,) vacuum nm
    flux, flux_error : (n, bins) of up to `REFERENCE_STARS` stars in random order, NaN in gaps
    advance : called with amounts that add up to 1
    """
    # BLAS rounds differently on different numbers of threads.
    with threadpool_limits(1):
        limits = _sane_range(flux[:_SURVEY_STARS])
        sample = _fill_with_means(flux[:_SURVEY_STARS].clip(*limits))
        survey = fit_survey_model(sample, generator(seed, "surprise"))
        stars = _place_reference(survey, flux, flux_error, limits)
        centers, members = gather_neighborhoods(stars.place)
        advance(0.2)

        def fit(rows: NDArray[np.int64]) -> tuple[LowRankModels, NDArray[np.int64]]:
            models, kept = fit_neighborhood(stars.flux[rows], stars.noise[rows], stars.fold[rows])
            return models, rows[kept]

        local, typical = [], []
        for models, rows in map_threads(fit, members):
            local.append(models)
            typical.append(rows)
            advance(0.5 / len(members))
        scatter = _measure_scatter(stars, local, typical)
    model = SurpriseModel(
        np.asarray(wavelength, float), survey, centers, LowRankModels.join(local), scatter, np.zeros((2, 1))
    )
    baseline = _measure_baseline(model, flux, flux_error)
    advance(0.3)
    return replace(model, baseline=baseline)


def _sane_range(flux: NDArray[np.float32]) -> tuple[float, float]:
    """Bounds far beyond any real feature. One wild value would otherwise swamp every sum that it enters."""
    low, high = np.nanmedian([np.fmin.reduce(flux, axis=1), np.fmax.reduce(flux, axis=1)], axis=1)
    return float(low - _WILD * (high - low)), float(high + _WILD * (high - low))


def _fill_with_means(flux: NDArray[np.float32]) -> NDArray[np.float32]:
    measured = np.ma.masked_invalid(flux)
    return np.where(np.ma.getmaskarray(measured), measured.mean(axis=0).filled(measured.mean()), flux).astype(
        np.float32
    )


def _place_reference(
    survey: LowRankModels,
    flux: NDArray[np.float32],
    flux_error: NDArray[np.float32] | None,
    limits: tuple[float, float],
) -> _Reference:
    filled = np.clip(flux, *limits, dtype=np.float32, order="C")
    variance, noise = np.empty_like(filled), np.empty(len(flux))

    def place(rows: slice) -> NDArray[np.float32]:
        variance[rows] = bin_variance(filled[rows], None if flux_error is None else flux_error[rows])
        found, _ = predict(survey, np.zeros(len(filled[rows]), np.int64), filled[rows], variance[rows])
        measured = variance[rows] < UNMEASURED
        filled[rows] = np.where(measured, filled[rows], survey.mean + found @ survey.basis[0])
        noise[rows] = typical_variance(variance[rows])
        return locate(survey, found)

    fold = np.concatenate(map_chunks(lambda rows: fold_of(flux[rows]), len(flux), 256))
    return _Reference(filled, variance, noise, fold, np.concatenate(map_chunks(place, len(flux), 256)))


def _noise_correlation(
    stars: _Reference, local: list[LowRankModels], members: list[NDArray[np.int64]]
) -> NDArray[np.float64]:
    """Measured on the noisier members of each neighborhood, whose residuals hold little but noise."""
    count = min(len(members[0]) // 3, -(-_CORRELATION_STARS // len(local)))
    residuals = []
    for models, rows in zip(local, members, strict=True):
        noisy = rows[np.argsort(-stars.noise[rows], kind="stable")[: max(count, 1)]]
        variance = stars.variance[noisy]
        _, residual = predict(models, stars.fold[noisy], stars.flux[noisy], variance)
        residuals.append(np.where(variance < UNMEASURED, residual / np.sqrt(variance), np.nan))
    return correlation_of(np.concatenate(residuals))


def _measure_scatter(
    stars: _Reference, local: list[LowRankModels], members: list[NDArray[np.int64]]
) -> Scatter:
    bins = stars.flux.shape[1]
    correlation = _noise_correlation(stars, local, members)
    row_gain, broad = row_gains(bins, correlation), broad_gain(correlation)

    def measure(neighborhood: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        models, rows = local[neighborhood], members[neighborhood]
        variance = stars.variance[rows]
        coefficients, residual = predict(models, stars.fold[rows], stars.flux[rows], variance, broad)
        remote = remoteness(models, stars.fold[rows], coefficients)[:, None]
        amplitude, noise = apply_filters(residual, variance)
        gain = filter_gains(models, row_gain, broad * float(np.median(stars.noise[rows])))
        noise *= noise_scale(amplitude, noise, bins, row_gain[0])[:, None] / remote
        noise *= gain
        amplitude /= np.sqrt(remote)
        return gain, model_error(amplitude, noise)

    gain, error = map(np.stack, zip(*map_threads(measure, range(len(local))), strict=True))
    return Scatter(correlation, row_gain, row_redundancies(bins, correlation), gain, error)


def _measure_baseline(
    model: SurpriseModel, flux: NDArray[np.float32], flux_error: NDArray[np.float32] | None
) -> NDArray[np.float64]:
    """Ordinary clean stars show a little less evidence than ordinary noisy ones; this levels the two."""

    def measure(rows: slice) -> NDArray[np.float64]:
        comparison = compare(model, flux[rows], None if flux_error is None else flux_error[rows])
        return np.stack([comparison.log_noise, evidence_of(model, comparison)])

    stars = np.hstack(map_chunks(measure, min(len(flux), _BASELINE_STARS), 32))
    by_noise = np.array_split(np.argsort(stars[0], kind="stable"), max(1, stars.shape[1] // _STARS_PER_KNOT))
    return np.column_stack([np.median(stars[:, rows], axis=1) for rows in by_noise])
