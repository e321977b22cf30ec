"""From likeness to the probability that a star is of the examples' class."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

_KNOTS = 300
_SIZES = 90
_STEEPNESS = np.geomspace(1.5, 16, 7)
_PURITY = np.array([1, 0.8, 0.6, 0.4, 0.25])
_STRAYS = 0.03
"""The share of labels that may be wrong."""
_REVIEW_WEIGHT = 5


def calibrate(
    likeness: NDArray[np.float64], examples: NDArray[np.int64], others: NDArray[np.int64]
) -> NDArray[np.float64]:
    """(2, knots) increasing likenesses and their probabilities, between which to interpolate.

    The probability falls with a star's rank r as ``purity / (1 + (r / size) ** steepness)``, averaged over
    the posterior of those three numbers. Its prior favors classes that are small and pure.

    Examples alone are taken to be drawn at random from the class, so their ranks tell its size. The more
    counterexamples lie among them, the more the labels are taken as verdicts on stars that someone picked,
    which tell the probability at those ranks.

    Parameters
    ----------
    likeness : (n,) of all stars; for examples and counterexamples, as found without them
    examples, others : their rows
    """
    ordered, count = np.sort(likeness), len(likeness)
    knots = np.unique(np.geomspace(1, count, _KNOTS).round())
    grid = np.meshgrid(np.geomspace(1, count, _SIZES), _STEEPNESS, _PURITY)
    size, steepness, purity = (values.reshape(-1, 1) for values in grid)

    def curves(rank: np.ndarray) -> NDArray[np.float64]:
        return purity * expit(steepness * np.log(size / rank))

    confirmed, refused = (count - np.searchsorted(ordered, likeness[rows]) for rows in (examples, others))
    at_knots, found = curves(knots), (1 - _STRAYS) * curves(confirmed)
    members = at_knots @ np.gradient(knots)
    as_draws = np.log(found / members[:, None] + _STRAYS / count).sum(axis=1)
    as_verdicts = np.log(found + _STRAYS / 2).sum(axis=1)
    near = np.count_nonzero(refused <= 3 * np.quantile(confirmed, 0.75))
    drawn = len(examples) / (len(examples) + _REVIEW_WEIGHT * near)
    evidence = (
        drawn * as_draws + (1 - drawn) * as_verdicts + np.log1p((_STRAYS - 1) * curves(refused)).sum(axis=1)
    )
    prior = purity[:, 0] ** 3 / members * np.minimum(1, count / 4 / members) ** 4
    odds = np.exp(evidence - evidence.max()) * prior
    return np.stack([ordered[count - knots.astype(int)], odds @ at_knots / odds.sum()])[:, ::-1]
