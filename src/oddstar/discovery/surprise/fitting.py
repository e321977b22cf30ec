"""Learning from a sample of a survey what its ordinary stars look like."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from oddstar.analysis.noise import correlation_of, variance_of_sum
from oddstar.discovery.observed import UNMEASURED, observe, typical_variance
from oddstar.discovery.surprise.calibration import broad_gain, model_error, row_gains, row_redundancies
from oddstar.discovery.surprise.comparison import pattern_amplitudes
from oddstar.discovery.surprise.evidence import measure_noise
from oddstar.discovery.surprise.filters import apply_filters, filter_bank
from oddstar.discovery.surprise.local_models import (
    FOLDS,
    fit_neighborhood,
    fold_of,
    gather_neighborhoods,
    remoteness,
)
from oddstar.discovery.surprise.model import Scatter, SurpriseModel
from oddstar.discovery.surprise.patterns import broadening_of
from oddstar.discovery.surprise.prediction import LowRankModels, predict
from oddstar.discovery.surprise.survey_model import SurveyModel, fit_survey_model, without_spikes
from oddstar.metric.sampling import generator
from oddstar.progress import Advance
from oddstar.spectra.spectra import Spectra
from oddstar.threads import map_chunks, map_threads

_SURVEY_STARS = 4000
_CORRELATION_STARS = 600
_USUAL_RESOLUTION = 2.5  # Bins.
_SPIKE = 4.0  # Standard deviations.
_MOST_ABSORBED = 0.75  # Of a filter's noise, by the fit.
_MOST_OF_PATTERN = 0.97


@dataclass(frozen=True, eq=False)
class _Reference:
    """The stars that the model is fitted on."""

    flux: NDArray[np.float32]
    """(n, bins), drawn toward the survey model's prediction in gaps, noisy bins and spikes."""
    variance: NDArray[np.float32]
    """(n, bins)"""
    noise: NDArray[np.float64]
    """(n,) from `typical_variance`."""
    fold: NDArray[np.int64]
    place: NDArray[np.float32]
    """(n, rank)"""


def fit_surprise(sample: Spectra, seed: int, advance: Advance) -> tuple[SurpriseModel, NDArray[np.bool_]]:
    """Learn from stars in random order. `advance` is called with amounts that add up to 1.

    Also returns which of the stars only repeat others.
    """
    first = sample.take(slice(_SURVEY_STARS))
    survey = fit_survey_model(
        sample.wavelength, observe(first.flux, first.flux_error), generator(seed, "surprise")
    )
    stars, mended = _place_reference(survey, sample)
    centers, members = gather_neighborhoods(stars.place)
    advance(0.2)

    repeated = np.zeros(len(sample), bool)

    def fit(rows: NDArray[np.int64]) -> tuple[LowRankModels, NDArray[np.int64]]:
        models, kept, same = fit_neighborhood(
            mended[rows], stars.noise[rows], stars.fold[rows], survey.profile
        )
        repeated[rows[same]] = True
        return models, rows[kept]

    local, typical = [], []
    for models, rows in map_threads(fit, members):
        local.append(models)
        typical.append(rows)
        advance(0.5 / len(members))
    bins, correlation = len(sample.wavelength), _noise_correlation(stars, local, typical)
    unknown = Scatter(*np.empty((2, 0, 0), np.float32))
    model = SurpriseModel(
        np.asarray(sample.wavelength, float),
        _resolution(sample),
        survey,
        centers,
        LowRankModels.join(local),
        correlation,
        row_gains(bins, correlation),
        row_redundancies(bins, correlation),
        unknown,
        unknown,
    )
    measured = map_threads(lambda k: _measure_scatter(model, stars, k, typical[k]), range(len(local)))
    arrays = [np.stack(part) for part in zip(*measured, strict=True)]
    advance(0.3)
    return replace(model, filter_scatter=Scatter(*arrays[:2]), pattern_scatter=Scatter(*arrays[2:])), repeated


def _resolution(sample: Spectra) -> NDArray[np.float64]:
    wavelength, power = sample.wavelength, sample.origin.resolving_power
    if not power:
        return np.full(len(wavelength), _USUAL_RESOLUTION)
    step = np.diff(wavelength)
    return np.maximum(wavelength / power / np.minimum(np.r_[step[0], step], np.r_[step, step[-1]]), 1)


def _place_reference(survey: SurveyModel, sample: Spectra) -> tuple[_Reference, NDArray[np.float32]]:
    flux, mended, variance = np.empty((3, *sample.flux.shape), np.float32)

    def place(rows: slice) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.float32]]:
        stars = observe(sample.flux[rows], None if sample.flux_error is None else sample.flux_error[rows])
        found, residual = predict(
            survey.components, np.zeros(len(stars.flux), np.int64), stars.flux, stars.variance
        )
        noise, smooth = typical_variance(stars.variance), without_spikes(without_spikes(residual))
        reach = _SPIKE * np.sqrt(stars.variance.clip(0, 1e6) + np.float32(survey.floor))
        expected = survey.components.mean + found @ survey.components.basis[0]
        mended[rows] = expected + survey.trust(stars) * (smooth + np.clip(residual - smooth, -reach, reach))
        flux[rows], variance[rows] = stars.flux, stars.variance
        return noise, fold_of(stars.flux), survey.place(found[:, survey.continuum_terms :])

    facts = map(np.concatenate, zip(*map_chunks(place, len(flux), 64), strict=True))
    return _Reference(flux, variance, *facts), mended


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
    model: SurpriseModel, stars: _Reference, neighborhood: int, rows: NDArray[np.int64]
) -> list[NDArray[np.float32]]:
    """The gain and the error of each filter, and then of each pattern, among a neighborhood's members."""
    local, broad, usual = model.local, broad_gain(model.correlation), model.survey.profile**2
    which = FOLDS * neighborhood + stars.fold[rows]
    coefficients, residual = predict(local, which, stars.flux[rows], stars.variance[rows], broad)
    variance, _ = measure_noise(residual, stars.variance[rows], model.row_gain[0])
    remote = remoteness(local, which, coefficients)[:, None]

    # The fit takes up some of the noise under each filter: the more, the more it resembles a component.
    folds = slice(FOLDS * neighborhood, FOLDS * (neighborhood + 1))
    basis, spread = local.basis[folds].reshape(-1, len(usual)), local.spread[folds].ravel()
    freedom = spread / (spread + broad * np.median(stars.noise[rows])) / FOLDS
    alike = np.tile(usual, (len(basis), 1))
    bank = filter_bank(len(usual))
    overlap, pooled = apply_filters(basis, alike)
    absorbed = freedom @ (overlap**2 / pooled) / np.array([shape @ shape for shape in bank.shapes])[bank.row]
    filter_gain = model.row_gain[bank.row] * (1 - np.minimum(absorbed, _MOST_ABSORBED))
    overlap, pooled, _ = pattern_amplitudes(model, np.full(len(basis), folds.start), basis, alike)
    broadening = broadening_of(local.mean[folds][:1], float(model.resolution[len(usual) // 2]))
    shapes = np.vstack([model.patterns.spectra(len(usual)), broadening])
    pattern_gain = variance_of_sum(shapes, model.correlation).clip(1e-20) / (shapes**2).sum(axis=1).clip(
        1e-20
    )
    pattern_gain *= 1 - np.minimum(freedom @ (overlap**2 / pooled), _MOST_OF_PATTERN)

    found = []
    for gain, (amplitude, noise, *_) in (
        (filter_gain.astype(np.float32), apply_filters(residual, variance)),
        (pattern_gain.astype(np.float32), pattern_amplitudes(model, which, residual, variance)),
    ):
        found += [gain, model_error(amplitude / remote**0.5, noise.clip(0, 1e12) * gain / remote)]
    return found
