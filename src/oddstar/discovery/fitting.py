"""Learning from a sample of a survey what is ordinary in it, defects included."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from oddstar.discovery.defects.census import Census, take_census
from oddstar.discovery.defects.cleaning import MOST_PEAKS, Cleaner
from oddstar.discovery.defects.places import Places
from oddstar.discovery.examining import (
    UNCOMMON,
    coefficient_noise,
    free_peaks,
    surprise_statistics,
    with_strong_peaks,
)
from oddstar.discovery.model import DiscoveryModel
from oddstar.discovery.observed import PerStar, batch_size, observe
from oddstar.discovery.rarity import CROWD_STARS, Crowd, handicaps
from oddstar.discovery.surprise.comparison import compare, respond
from oddstar.discovery.surprise.fitting import fit_surprise
from oddstar.discovery.surprise.local_models import FOLDS
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.discovery.surprise.peaks import Peak, find_peaks
from oddstar.discovery.tails import Tails
from oddstar.discovery.velocities.correlation import Velocities, measure_velocities
from oddstar.discovery.velocities.templates import Templates, fit_templates
from oddstar.progress import Advance, no_progress
from oddstar.spectra.spectra import PreparedSpectra
from oddstar.threads import map_chunks

_REFERENCE_STARS = (600, 16_000)
_REFERENCE_VALUES = 2**26
_CENSUS_STARS = 2000
_CALIBRATION_STARS = 3000
_PEAK_SHARES = (0.4, 0.11)
_CLASS_SHARES = (0.5, 0.15)  # Rare classes and binaries may together be a tenth of a survey.
_PEAK_RATE, _SINGLE_RATE = 13.0, 7.0  # Of the `tempered` largest of many Gaussian values, and of one.
_MOST_UNCOMMON = 0.1  # Of the stars of an ordinary neighborhood.


def reference_stars(bins: int) -> int:
    """Most stars that the model is fitted on. Wide spectra get fewer, since fitting holds several copies."""
    return int(np.clip(_REFERENCE_VALUES // bins, *_REFERENCE_STARS))


def fit_discovery(sample: PreparedSpectra, seed: int = 0, advance: Advance = no_progress) -> DiscoveryModel:
    """From up to `reference_stars` stars in random order. `advance` gets amounts that add up to 1."""
    with threadpool_limits(1):  # BLAS rounds differently on different numbers of threads.
        model, repeated = fit_surprise(sample, seed, lambda amount: advance(0.6 * amount))
        templates = fit_templates(model)
        cleaner = Cleaner(model, templates, _census(model, templates, sample.take(slice(_CENSUS_STARS))))
        advance(0.15)
        calibrated = _calibrate(
            cleaner, sample.take(slice(_CALIBRATION_STARS)), repeated[:_CALIBRATION_STARS]
        )
    advance(0.25)
    return calibrated


def _census(model: SurpriseModel, templates: Templates, sample: PreparedSpectra) -> Census:
    def look(rows: slice) -> tuple[list[list[Peak]], Velocities]:
        some = sample.take(rows)
        stars = observe(some.flux, some.flux_error)
        found = compare(model, stars)
        return find_peaks(model, stars, found, respond(model, found), MOST_PEAKS), measure_velocities(
            templates, model, stars, found.coefficients
        )

    peaks, velocities = zip(*map_chunks(look, len(sample), batch_size(sample.flux)), strict=True)
    every = [its for some in peaks for its in some]
    return take_census(Places(model), every, sample.applied_velocity, Velocities.join(velocities))


@dataclass(frozen=True, eq=False)
class _Tested(PerStar):
    """How the tests turn out for some stars."""

    coefficients: NDArray[np.float32]
    log_noise: NDArray[np.float64]
    neighborhood: NDArray[np.int64]
    doubling: NDArray[np.float64]
    has_peaks: NDArray[np.bool_]
    searches: NDArray[np.float64]
    patterns: NDArray[np.float64]


def _test(cleaner: Cleaner, spectra: PreparedSpectra) -> _Tested:
    cleaned = cleaner.clean(spectra)
    found, has_peaks = cleaned.found, np.array([bool(peaks) for peaks in cleaned.peaks])
    before = (
        found.coefficients,
        found.log_noise,
        found.which // FOLDS,
        cleaner.census.doubling(cleaned.velocities),
    )
    free_peaks(cleaner, cleaned, with_strong_peaks(cleaner, cleaned))
    return _Tested(*before, has_peaks, *surprise_statistics(cleaner, cleaned))


def _calibrate(cleaner: Cleaner, sample: PreparedSpectra, repeated: NDArray[np.bool_]) -> DiscoveryModel:
    tested = _Tested.join(
        map_chunks(lambda rows: _test(cleaner, sample.take(rows)), len(sample), batch_size(sample.flux))
    )
    tested = tested.take(~(repeated & tested.has_peaks))  # Many visits must not make an oddity usual.
    coefficients, noise, neighborhood = tested.coefficients, tested.log_noise, tested.neighborhood
    searches, patterns, doubling = tested.searches, tested.patterns, tested.doubling
    rates = np.where(np.arange(searches.shape[1]) < 2 * len(cleaner.model.row_gain), _PEAK_RATE, _SINGLE_RATE)
    blur = coefficient_noise(cleaner, noise)
    crowd = Crowd.of(coefficients[:CROWD_STARS], blur[:CROWD_STARS], cleaner.model.survey.spread)
    distances = np.concatenate(
        map_chunks(lambda rows: crowd.statistics(coefficients[rows], blur[rows]), len(noise), 256)
    )
    rarity_tails = Tails.fit(distances, noise, _CLASS_SHARES, 50, handicaps(cleaner.model.survey.flat))
    uncommon = rarity_tails.evidence(distances, noise).max(axis=1) > UNCOMMON
    count = len(cleaner.model.centers)
    share = np.bincount(neighborhood, uncommon, count) / np.bincount(neighborhood, minlength=count).clip(1)
    return DiscoveryModel(
        cleaner,
        crowd,
        uncommon[:CROWD_STARS],
        crowd.departures(coefficients[:CROWD_STARS][uncommon[:CROWD_STARS]], ~uncommon[:CROWD_STARS]),
        share <= max(_MOST_UNCOMMON, np.median(share)),
        Tails.fit(searches, noise, _PEAK_SHARES, rates).rescaled(searches, noise),
        Tails.fit(patterns, noise, _PEAK_SHARES, _SINGLE_RATE).rescaled(patterns, noise),
        rarity_tails,
        Tails.fit(doubling, np.zeros(len(doubling)), _CLASS_SHARES, _SINGLE_RATE),
    )
