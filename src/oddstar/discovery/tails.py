"""From test statistics to significance, by the survey's own distribution of each.

A statistic's tail is taken to fall exponentially, at the rate that it shows between two of its quantiles
among stars that are as noisy. So a test that defects often trip counts for little, and one that is quiet in
this survey counts for much. Oddities themselves hardly move the quantiles.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_expit, ndtri_exp

from oddstar.metric.stored import StoredArrays

Floats = NDArray[np.float64]

_STARS_PER_TAIL = 500
_STARS_PER_MEDIAN = 120
_MOST_KNOTS = 10
_FREEDOM = 12.0
_RESCALING = (0.7, 1.3)


def tempered(sigma: NDArray[np.floating]) -> Floats:
    """``ln(1 + sigma^2 / 12)``, whose tail is near exponential for Gaussian noise and for power laws."""
    return np.log1p(np.maximum(sigma, 0).astype(float) ** 2 / _FREEDOM)


def _by_noise(log_noise: Floats, stars: int) -> list[NDArray[np.int64]]:
    if np.ptp(log_noise) == 0:
        return [np.arange(len(log_noise))]
    return np.array_split(
        np.argsort(log_noise, kind="stable"), np.clip(len(log_noise) // stars, 1, _MOST_KNOTS)
    )


def _at(log_noise: Floats, knots: Floats, values: Floats) -> Floats:
    """(n, tests) `values`, which are (knots, tests), at each star's noise."""
    place = np.interp(log_noise, knots, np.arange(len(knots)))
    below = place.astype(int)
    return values[below] + (place - below)[:, None] * (values[np.ceil(place).astype(int)] - values[below])


@dataclass(frozen=True, eq=False)
class Tails(StoredArrays):
    """How some tests turn out in a survey, by the log of a star's noise variance."""

    knots: Floats
    start: Floats
    """(knots, tests) where each tail begins."""
    rate: Floats
    """(knots, tests) how fast the log of the share of stars falls from there."""
    median_knots: Floats
    median: Floats
    """(median_knots, 1) of a star's strongest evidence."""

    @classmethod
    def fit(
        cls,
        statistics: Floats,
        log_noise: Floats,
        shares: tuple[float, float],
        fastest: ArrayLike,
        handicap: ArrayLike = 0,
    ) -> Self:
        """From the (n, tests) statistics of a fair sample.

        Parameters
        ----------
        shares : of the stars above the two quantiles
        fastest : the highest rate that is believed
        handicap : the evidence that each test must give before it counts as much as the others
        """
        groups = _by_noise(log_noise, _STARS_PER_TAIL)
        knots = np.array([np.median(log_noise[rows]) for rows in groups])
        start, end = np.stack(
            [np.quantile(statistics[rows], 1 - np.array(shares), axis=0) for rows in groups], 1
        )
        rate = np.minimum(np.log(shares[0] / shares[1]) / np.maximum(end - start, 1e-9), fastest)
        start = start + np.asarray(handicap) / rate
        strongest = (
            cls(knots, start, rate, knots, np.zeros((len(knots), 1)))
            .evidence(statistics, log_noise)
            .max(axis=1)
        )
        groups = _by_noise(log_noise, _STARS_PER_MEDIAN)
        middles = np.array([np.median([log_noise[rows], strongest[rows]], axis=1) for rows in groups])
        return cls(knots, start, rate, middles[:, 0], middles[:, 1:])

    def rescaled(self, statistics: Floats, log_noise: Floats) -> Self:
        """With the evidence stretched so that a tenth of the sample has odds of nine to one or more."""
        tenth = np.quantile(self.evidence(statistics, log_noise).max(axis=1), 0.9)
        factor = np.clip(np.log(9) / max(tenth, 1e-9), *_RESCALING)
        return replace(self, rate=factor * self.rate, median=factor * self.median)

    def evidence(self, statistics: Floats, log_noise: Floats) -> Floats:
        """(n, tests) the log of the odds against an ordinary star's passing any of the tests so far."""
        start, rate = (_at(log_noise, self.knots, values) for values in (self.start, self.rate))
        return (statistics - start) * rate - _at(log_noise, self.median_knots, self.median)


def as_sigma(evidence: Floats) -> Floats:
    """The size that a Gaussian variable exceeds as seldom: 0.67 for the median star, 3.3 for 1 in 1,000."""
    return np.asarray(-ndtri_exp(log_expit(-evidence) - np.log(2)))
