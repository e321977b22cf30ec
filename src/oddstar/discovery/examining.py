"""The evidence that stars are odd: surprise, rarity and double lines, and from them oddness.

Evidence is the log of the odds against an ordinary star of the survey's showing as much.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from oddstar.discovery.defects.cleaning import Cleaned, Cleaner
from oddstar.discovery.defects.places import PILED
from oddstar.discovery.model import DiscoveryModel
from oddstar.discovery.observed import UNMEASURED
from oddstar.discovery.stretches import is_emission
from oddstar.discovery.surprise.calibration import broad_gain
from oddstar.discovery.surprise.comparison import Residuals, apart_from, respond
from oddstar.discovery.surprise.evidence import row_peaks, row_spreads, search_price
from oddstar.discovery.surprise.filters import filter_bank
from oddstar.discovery.surprise.peaks import LEAST_EVIDENCE, Peak, find_peaks
from oddstar.discovery.tails import Floats, tempered
from oddstar.spectra.spectra import PreparedSpectra

UNCOMMON = 2.0
"""The evidence of rarity from which a star is also set against ordinary stars alone."""

_STRONG = 6.0  # Sigma.
_MOST_FREED = 6  # Peaks that are kept from pulling on the prediction.
_MOST_FREED_SHARE = 0.4  # Of the bins.
_IN_EMISSION = 0.3  # Of a star's whole difference from ordinary stars.
_SPOILS_SPREAD = ("normalization fault", "arm join", "noisy end", "noisy stretch", "ripple")
_MANY_DEFECTS = 6
_ABOVE_ALL = 0.05  # Of the level.
_MISFIT = 2.5  # The evidence that a poor fit gives some ordinary stars of any real survey.


@dataclass(frozen=True, eq=False)
class Examined:
    """n stars, and the evidence about each."""

    cleaned: Cleaned
    tests: Floats
    """(n, tests) the evidence of each of the tests of surprise; see `surprise_statistics`."""
    rarity: Floats
    double: Floats
    emitting: NDArray[np.int64]
    """The rows of the rare stars that are ordinary but for emission."""
    from_ordinary: dict[int, list[Peak]]
    """By row, the peaks of `UNCOMMON` stars when only neighborhoods of ordinary stars may predict them."""

    @property
    def surprise(self) -> Floats:
        return np.asarray(self.tests.max(axis=1))

    @property
    def oddness(self) -> Floats:
        """The strongest evidence. A little surprise or doubling is mostly a poor fit, and counts for less."""
        fitted = np.maximum(self.surprise, self.double)
        return np.maximum(self.rarity, np.minimum(fitted, 1.5 * (fitted - _MISFIT)))


def examine(model: DiscoveryModel, spectra: PreparedSpectra) -> Examined:
    """Each star's result depends on that star and the model alone."""
    cleaned = model.cleaner.clean(spectra)
    noise = cleaned.found.log_noise
    rarity = model.rarity_tails.evidence(
        model.crowd.statistics(cleaned.found.coefficients, coefficient_noise(model.cleaner, noise)), noise
    ).max(axis=1)
    rarity = np.minimum(rarity, rarity * _trust(cleaned))
    double = model.double_evidence(cleaned.velocities)
    emitting, from_ordinary = _emitting(model, cleaned, np.flatnonzero(rarity > UNCOMMON))
    free_peaks(model.cleaner, cleaned, emitting, model.ordinary)
    free_peaks(model.cleaner, cleaned, np.setdiff1d(with_strong_peaks(model.cleaner, cleaned), emitting))
    searches, patterns = surprise_statistics(model.cleaner, cleaned)
    tests = np.hstack(
        [model.search_tails.evidence(searches, noise), model.pattern_tails.evidence(patterns, noise)]
    )
    tests -= np.log(2)  # Each family has half of the chance.
    tests[emitting] += rarity[emitting, None]  # That few stars are like these is a second witness.
    return Examined(cleaned, tests, rarity, double, emitting, from_ordinary)


def _trust(cleaned: Cleaned) -> Floats:
    """(n,) up to 1. In a spectrum with many defects, what else is odd at no known line is likely another."""
    count = np.array([sum(fault.kind not in PILED for fault in faults) for faults in cleaned.faults])
    return np.asarray(1 / np.hypot(1, count / _MANY_DEFECTS))


def coefficient_noise(cleaner: Cleaner, log_noise: Floats) -> NDArray[np.float32]:
    """(n,) the variance that noise gives to each of a star's coefficients."""
    return np.asarray(broad_gain(cleaner.model.correlation) * np.exp(log_noise), np.float32)


def _against_ordinary(
    model: DiscoveryModel, cleaned: Cleaned, rows: NDArray[np.int64]
) -> tuple[Residuals, list[list[Peak]]]:
    """Some stars' residuals and peaks, when only neighborhoods of ordinary stars may predict them."""
    fits, stars = model.cleaner.model, cleaned.stars.take(rows)
    # Emission would bend the prediction into emission, by turning a line that varies among stars inside out.
    size = 2 * round(float(np.median(fits.resolution))) + 1
    above = maximum_filter1d(
        uniform_filter1d(stars.flux - model.highest_ordinary, size) > _ABOVE_ALL, 3 * size
    )
    found = apart_from(
        fits, stars, above & (above.mean(axis=1, keepdims=True) < _MOST_FREED_SHARE), model.ordinary
    )
    return found, find_peaks(fits, stars, found, respond(fits, found).without_widest(), _MOST_FREED)


def _emitting(
    model: DiscoveryModel, cleaned: Cleaned, rows: NDArray[np.int64]
) -> tuple[NDArray[np.int64], dict[int, list[Peak]]]:
    """Those of some stars that are ordinary but for emission, which is added to their peaks.

    A class of such stars predicts itself, and so would show no feature. Also returns `from_ordinary`.
    """
    emitting, places = np.zeros(len(rows), bool), model.cleaner.places
    if not len(rows):
        return rows, {}
    found, peaks = _against_ordinary(model, cleaned, rows)
    for k, row in enumerate(rows.tolist()):
        if not (bumps := [peak for peak in peaks[k] if peak.sigma >= _STRONG - 1]):
            continue
        residual, measured = found.residual[k], found.variance[k] < UNMEASURED
        flux = np.where(measured, cleaned.stars.flux[row], np.nan)
        if not (bumps := [peak for peak in bumps if is_emission(places, peak, flux, flux - residual)]):
            continue
        emission = [
            peak for peak in model.cleaner.sort(cleaned, row, peaks[k], residual).real if peak in bumps
        ]
        excess = np.where(measured, residual**2 / found.variance[k] - 1, 0)
        if emission and sum(excess[peak.wings].sum() for peak in emission) >= _IN_EMISSION * excess.sum():
            cleaned.peaks[row] = emission + [
                peak for peak in cleaned.peaks[row] if not any(peak.overlaps(other) for other in emission)
            ]
            emitting[k] = True
    return rows[emitting], dict(zip(rows.tolist(), peaks, strict=True))


def bins_of(peaks: Sequence[Sequence[Peak]], bins: int) -> NDArray[np.bool_]:
    """(n, bins) those of each star's strongest peaks, as long as enough are left to pin a prediction down."""
    left_out = np.zeros((len(peaks), bins), bool)
    for row, its_peaks in zip(left_out, peaks, strict=True):
        for peak in its_peaks[:_MOST_FREED]:
            if row.sum() + len(row[peak.wings]) <= _MOST_FREED_SHARE * bins:
                row[peak.wings] = True
    return left_out


def with_strong_peaks(cleaner: Cleaner, cleaned: Cleaned) -> NDArray[np.int64]:
    """The stars that have a peak beyond any doubt. Freeing a doubtful one would only exaggerate it."""
    return np.flatnonzero([any(_is_strong(cleaner, peak) for peak in peaks) for peaks in cleaned.peaks])


def _is_strong(cleaner: Cleaner, peak: Peak) -> bool:
    return abs(peak.sigma) >= _STRONG and cleaner.places.shape(peak) < cleaner.places.BROAD


def free_peaks(
    cleaner: Cleaner, cleaned: Cleaned, rows: NDArray[np.int64], among: NDArray[np.bool_] | None = None
) -> None:
    """Predict some stars again without their peaks, in place, since a fit takes up much of a strong one."""
    model, places = cleaner.model, cleaner.places
    if len(rows):
        local = [[peak for peak in cleaned.peaks[row] if places.shape(peak) < places.BROAD] for row in rows]
        found = apart_from(model, cleaned.stars.take(rows), bins_of(local, len(model.wavelength)), among)
        found.coefficients[:] = cleaned.found.coefficients[rows]
        widest = filter_bank(len(model.wavelength)).widest
        before = cleaned.response.sigma[rows, widest]
        cleaned.put(model, rows, found)
        cleaned.response.sigma[rows, widest] = before  # See `Response.without_widest`.


def surprise_statistics(cleaner: Cleaner, cleaned: Cleaned) -> tuple[Floats, Floats]:
    """The statistics of the two families of tests for surprise, each (n, tests).

    The searches are the peaks of each row of filters, alone and together, and the mean squares of the longer
    rows. The others are each pattern, upward and then downward.
    """
    model, response, faults = cleaner.model, cleaned.response, cleaned.faults
    bins, signs = len(model.wavelength), np.append(model.patterns.signs, 1)
    trust = _trust(cleaned)[:, None]
    sound = np.c_[[not any(fault.kind in _SPOILS_SPREAD for fault in its) for its in faults]]
    # A filter may respond beside a gap, where there is no peak.
    has_peaks = np.c_[[bool(peaks) for peaks in cleaned.peaks]]
    most = np.where(has_peaks, np.inf, np.sqrt(search_price(bins) + LEAST_EVIDENCE))
    peaks = np.minimum(row_peaks(response.sigma, bins), most) * trust
    spreads = row_spreads(response.square, response.model_share, bins, model.row_redundancy) * sound * trust
    upward, downward = cleaned.pattern_sigma * (signs >= 0), -cleaned.pattern_sigma * (signs <= 0)
    return tempered(np.hstack([*peaks, spreads])), tempered(np.hstack([upward, downward]))
