"""From likeness to the probability that a star is of the examples' class."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

_KNOTS = 300
_STEEPNESS = np.geomspace(1.5, 16, 8)
_STRAYS = 0.03
"""The share of labels that may be wrong."""


def calibrate(
    likeness: NDArray[np.float64], examples: NDArray[np.int64], others: NDArray[np.int64]
) -> NDArray[np.float64]:
    """(2, knots) increasing likenesses and their probabilities, between which to interpolate.

    The probability falls with a star's rank r as ``1 / (1 + (r / size) ** steepness)``. The examples are
    taken to be drawn at random from the class, so their ranks tell its size. Counterexamples tell where it is
    impure. The curve is the mean over the posterior of both numbers.

    Parameters
    ----------
    likeness : (n,) of all stars; for examples and counterexamples, as found without them
    examples, others : their rows
    """
    ordered = np.sort(likeness)
    count = len(ordered)
    knots = np.unique(np.geomspace(1, count, _KNOTS).round())
    size, steepness = np.meshgrid(np.geomspace(1, count, 120), _STEEPNESS)

    def curves(rank: NDArray[np.float64]) -> NDArray[np.float64]:
        return expit(steepness.reshape(-1, 1) * np.log(size.reshape(-1, 1) / rank))

    at_knots = curves(knots)
    members = at_knots @ np.gradient(knots)
    found, refused = (curves(count - np.searchsorted(ordered, likeness[rows])) for rows in (examples, others))
    evidence = np.log((1 - _STRAYS) * found / members[:, None] + _STRAYS / count).sum(axis=1)
    evidence += np.log(1 - (1 - _STRAYS) * refused).sum(axis=1)
    # Most stars are taken to be others.
    odds = np.exp(evidence - evidence.max()) * np.minimum(1, count / 4 / members) ** 4
    return np.stack([ordered[count - knots.astype(int)], odds @ at_knots / odds.sum()])[:, ::-1]
