"""A Gaussian process with a length scale for each coordinate, which wrong labels do not bend.

Its covariance is Matern 3/2. A set of `settings` holds the logs of the inverse length scales, of the signal's
variance and of the labels' variance.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky
from scipy.linalg.lapack import dpotri

Doubles = NDArray[np.float64]

_PULL = 0.3  # Toward length scales that grow with the component's number.
_WILD = 4.0  # A label whose squared miss is more than this many variances gets a larger variance of its own.
_STEPS = (12, 8, 8)


def inverse_of(covariance: Doubles) -> tuple[Doubles, float]:
    """The inverse of a positive definite matrix, and the log of its determinant."""
    factor = cholesky(covariance, lower=True, check_finite=False)
    lower = np.tril(dpotri(factor, lower=True)[0])
    return lower + np.tril(lower, -1).T, 2 * float(np.log(factor.diagonal()).sum())


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(n, m) between the rows of two arrays."""
    apart = first @ (-2 * second.T)
    apart += (first**2).sum(axis=1)[:, None]
    apart += (second**2).sum(axis=1)
    return np.maximum(apart, 0, out=apart)


def correlation(squared: np.ndarray) -> np.ndarray:
    """At these squared distances between scaled coordinates."""
    apart = np.sqrt(squared)
    return (1 + apart) * np.exp(-apart)


def tune(x: Doubles, y: Doubles) -> Doubles:
    """The settings of the largest posterior, for (n, d) coordinates and (n,) labels of about unit scatter."""
    from scipy.optimize import minimize  # Slow to import, and likeness does not need it.

    usual = np.r_[-1 - 0.5 * np.log1p(np.arange(x.shape[1])), 0, -4]
    settings, doubt = usual, np.zeros(len(y))
    bounds = [(-12, 3)] * x.shape[1] + [(-6, 6), (-12, 2)]
    for steps in _STEPS:
        options = {"maxiter": steps}
        settings = minimize(
            _cost, settings, (x, y, doubt, usual), "L-BFGS-B", True, bounds=bounds, options=options
        ).x
        doubt = _reweigh(_covariance(settings, x), y, doubt)[2]
    return settings


def solve(settings: Doubles, x: Doubles, y: Doubles) -> tuple[Doubles, Doubles]:
    """Each star's weight in a prediction by `correlation`, and its label as predicted from all the others."""
    covariance, doubt = _covariance(settings, x), np.zeros(len(y))
    for _ in range(3):
        weights, miss, doubt = _reweigh(covariance, y, doubt)
    return weights * np.exp(settings[-2]), y - miss


def _covariance(settings: Doubles, x: Doubles) -> Doubles:
    scaled = x * np.exp(settings[:-2])
    return np.exp(settings[-2]) * correlation(squared_distances(scaled, scaled)) + np.exp(
        settings[-1]
    ) * np.eye(len(x))


def _reweigh(covariance: Doubles, y: Doubles, doubt: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """The weights, the misses when each star is left out, and the variance to add to each label next time."""
    inverse = inverse_of(covariance + np.diag(doubt))[0]
    weights = inverse @ y
    miss, variance = weights / inverse.diagonal(), np.maximum(1 / inverse.diagonal() - doubt, 1e-12)
    wildness = miss**2 / variance
    wildness /= max(np.median(wildness) / 0.455, 1e-12)
    return weights, miss, np.maximum(wildness / _WILD - 1, 0).clip(max=1e6) * variance


def _cost(settings: Doubles, x: Doubles, y: Doubles, doubt: Doubles, usual: Doubles) -> tuple[float, Doubles]:
    """Minus the log of the posterior, and its gradient."""
    scaled, noise = x * np.exp(settings[:-2]), np.exp(settings[-1])
    apart = np.sqrt(squared_distances(scaled, scaled))
    decay = np.exp(settings[-2] - apart)
    signal = (1 + apart) * decay
    inverse, log_determinant = inverse_of(signal + np.diag(noise + doubt))
    weights = inverse @ y
    slack = inverse - np.outer(weights, weights)
    pull = slack * decay
    by_scale = (scaled * (pull @ scaled)).sum(axis=0) - pull.sum(axis=1) @ scaled**2
    gradient = np.r_[by_scale, (slack * signal).sum() / 2, noise * slack.trace() / 2]
    offset = (settings - usual)[:-2]
    offset = np.r_[offset - offset.mean(), 0, 0]
    return (y @ weights + log_determinant + _PULL * offset @ offset) / 2, gradient + _PULL * offset
