"""Learning from a sample of a survey what its ordinary stars look like."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from oddstar.analysis.noise import correlation_of, variance_of_sum
from oddstar.discovery.observed import UNMEASURED, Observed, batch_size, observe, typical_variance
from oddstar.discovery.surprise.calibration import broad_gain, model_error, row_gains, row_redundancies
from oddstar.discovery.surprise.evidence import measure_noise
from oddstar.discovery.surprise.filters import apply_filters, filter_bank
from oddstar.discovery.surprise.local_models import (
    FOLDS,
    MAX_RANK,
    fit_neighborhood,
    fold_of,
    gather_neighborhoods,
    remoteness,
)
from oddstar.discovery.surprise.model import Scatter, SurpriseModel
from oddstar.discovery.surprise.patterns import apply_patterns
from oddstar.discovery.surprise.prediction import LowRankModels, predict
from oddstar.discovery.surprise.survey_model import SurveyModel, fit_survey_model, without_spikes
from oddstar.kernels import vector_kernel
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

    sample: Spectra
    noise: NDArray[np.float64]
    """(n,) from `typical_variance`."""
    fold: NDArray[np.int64]
    place: NDArray[np.float32]
    """(n, rank)"""


def fit_surprise(sample: Spectra, seed: int, advance: Advance) -> tuple[SurpriseModel, NDArray[np.bool_]]:
    """Learn from stars in random order. `advance` is called with amounts that add up to 1.

    Also returns which of the stars only repeat others.
    """
    survey = fit_survey_model(
        sample.wavelength, _observed(sample, slice(_SURVEY_STARS)), generator(seed, "surprise")
    )
    stars, mended = _place_reference(survey, sample)
    centers, members = gather_neighborhoods(stars.place)
    advance(0.2)
    bins, repeated = len(sample.wavelength), np.zeros(len(sample), bool)
    values = members.shape[1] * bins
    local, typical = LowRankModels.blank(FOLDS * len(centers), MAX_RANK, bins), []
    fits = map_threads(partial(_fit_members, stars, mended, survey), members, bytes_each=20 * values)
    for number, (rows, (models, kept, same)) in enumerate(zip(members, fits, strict=True)):
        local.put(FOLDS * number, models)
        typical.append(rows[kept])
        repeated[rows[same]] = True
        advance(0.5 / len(members))
    del mended
    correlation = _noise_correlation(stars, local, typical)
    unknown = Scatter(*np.empty((2, 0, 0), np.float32))
    model = SurpriseModel(
        np.asarray(sample.wavelength, float),
        _resolution(sample),
        survey,
        centers,
        local,
        correlation,
        row_gains(bins, correlation),
        row_redundancies(bins, correlation),
        unknown,
        unknown,
    )
    measured = map_threads(
        lambda k: _measure_scatter(model, stars, k, typical[k]), range(len(centers)), bytes_each=48 * values
    )
    arrays = [np.stack(part) for part in zip(*measured, strict=True)]
    advance(0.3)
    return replace(model, filter_scatter=Scatter(*arrays[:2]), pattern_scatter=Scatter(*arrays[2:])), repeated


def _observed(sample: Spectra, rows: slice | NDArray[np.int64]) -> Observed:
    return observe(sample.flux[rows], None if sample.flux_error is None else sample.flux_error[rows])


def _fit_members(
    stars: _Reference, mended: NDArray[np.float32], survey: SurveyModel, rows: NDArray[np.int64]
) -> tuple[LowRankModels, NDArray[np.int64], NDArray[np.bool_]]:
    return fit_neighborhood(mended[rows], stars.noise[rows], stars.fold[rows], survey.profile)


def _resolution(sample: Spectra) -> NDArray[np.float64]:
    wavelength, power = sample.wavelength, sample.origin.resolving_power
    if not power:
        return np.full(len(wavelength), _USUAL_RESOLUTION)
    step = np.diff(wavelength)
    return np.maximum(wavelength / power / np.minimum(np.r_[step[0], step], np.r_[step, step[-1]]), 1)


def _place_reference(survey: SurveyModel, sample: Spectra) -> tuple[_Reference, NDArray[np.float32]]:
    """Also returns their flux, drawn toward the survey model's prediction in gaps, noisy bins and spikes."""
    mended = np.empty(sample.flux.shape, np.float32)

    def place(rows: slice) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.float32]]:
        stars = _observed(sample, rows)
        which, found, residual = predict(
            survey.components, np.zeros(len(stars.flux), np.int64), stars.flux, stars.variance
        )
        expected, smooth = survey.components.spectra(which, found), without_spikes(without_spikes(residual))
        _tame(residual, smooth, stars.variance, np.float32(survey.floor), expected)
        mended[rows] = survey.blend(residual, stars.variance, expected)
        noise = typical_variance(stars.variance)
        return noise, fold_of(stars.flux), survey.place(found[:, survey.continuum_terms :])

    facts = map(np.concatenate, zip(*map_chunks(place, len(mended), batch_size(mended)), strict=True))
    return _Reference(sample, *facts), mended


@vector_kernel
def _tame(
    residual: NDArray[np.float32],
    smooth: NDArray[np.float32],
    variance: NDArray[np.float32],
    floor: np.float32,
    expected: NDArray[np.float32],
) -> None:
    """Turn `residual` back into flux, with its spikes cut off a little beyond the `smooth` one."""
    for star in range(len(residual)):
        for i in range(residual.shape[1]):
            reach = np.float32(_SPIKE) * np.sqrt(min(variance[star, i], np.float32(1e6)) + floor)
            spike = min(max(residual[star, i] - smooth[star, i], -reach), reach)
            residual[star, i] = expected[star, i] + smooth[star, i] + spike


def _noise_correlation(
    stars: _Reference, local: LowRankModels, members: list[NDArray[np.int64]]
) -> NDArray[np.float64]:
    """Measured on the noisier members of each neighborhood, whose residuals hold little but noise."""
    count = min(len(members[0]) // 3, -(-_CORRELATION_STARS // len(members)))

    def residuals_of(neighborhood: int) -> NDArray[np.float32]:
        rows = members[neighborhood]
        noisy = rows[np.argsort(-stars.noise[rows], kind="stable")[: max(count, 1)]]
        seen = _observed(stars.sample, noisy)
        *_, residual = predict(local, FOLDS * neighborhood + stars.fold[noisy], seen.flux, seen.variance)
        return np.where(seen.variance < UNMEASURED, residual / np.sqrt(seen.variance), np.nan)

    residuals = list(map(residuals_of, range(len(members))))
    return correlation_of(np.concatenate(residuals))


def _measure_scatter(
    model: SurpriseModel, stars: _Reference, neighborhood: int, rows: NDArray[np.int64]
) -> list[NDArray[np.float32]]:
    """The gain and the error of each filter, and then of each pattern, among a neighborhood's members."""
    local, broad, usual = model.local, broad_gain(model.correlation), model.survey.profile**2
    which = FOLDS * neighborhood + stars.fold[rows]
    seen = _observed(stars.sample, rows)
    _, coefficients, residual = predict(local, which, seen.flux, seen.variance, broad)
    variance, _ = measure_noise(residual, seen.variance, model.row_gain[0])
    remote = remoteness(local.spread, which, coefficients)
    del seen

    # The fit takes up some of the noise under each filter: the more, the more it resembles a component.
    folds = slice(FOLDS * neighborhood, FOLDS * (neighborhood + 1))
    used = local.spread[folds] > 0
    basis, spread = local.basis[folds][used], local.spread[folds][used]
    freedom = spread / (spread + broad * np.median(stars.noise[rows])) / FOLDS
    alike = np.tile(usual, (len(basis), 1))
    bank = filter_bank(len(usual))
    overlap, pooled = apply_filters(basis, alike)
    absorbed = freedom @ (overlap**2 / pooled) / np.array([shape @ shape for shape in bank.shapes])[bank.row]
    filter_gain = model.row_gain[bank.row] * (1 - np.minimum(absorbed, _MOST_ABSORBED))
    patterns = partial(apply_patterns, model.patterns, model.broadening)
    overlap, pooled, _ = patterns(np.full(len(basis), folds.start), basis, alike)
    shapes = np.vstack([model.patterns.spectra(len(usual)), model.broadening[folds.start]])
    pattern_gain = variance_of_sum(shapes, model.correlation).clip(1e-20) / (shapes**2).sum(axis=1).clip(
        1e-20
    )
    pattern_gain *= 1 - np.minimum(freedom @ (overlap**2 / pooled), _MOST_OF_PATTERN)

    found = []
    for gain, (amplitude, noise, *_) in (
        (filter_gain.astype(np.float32), apply_filters(residual, variance)),
        (pattern_gain.astype(np.float32), patterns(which, residual, variance)),
    ):
        found += [gain, model_error(amplitude, noise, gain, remote)]
    return found
