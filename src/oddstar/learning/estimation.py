"""Carrying a number from the stars that have it to any star, with an error that cross-validation sets."""

from dataclasses import dataclass, replace

import numpy as np

from oddstar.learning.cells import Floats
from oddstar.learning.embedding import Embedded
from oddstar.learning.gaussian_process import Doubles, correlation, solve, squared_distances, tune
from oddstar.metric.stored import StoredArrays
from oddstar.progress import Advance, no_progress
from oddstar.threads import map_chunks, map_threads

MAX_LABELS = 1500
MIN_LABELS = 20
ONE_SIGMA = 0.6827

_RANK = 24
_FOLDS = 5
_TUNING_STARS = 550
_INSIDE = 0.99
_IN_CACHE = 64


@dataclass(frozen=True, eq=False)
class Estimator(StoredArrays):
    """A Gaussian process on m labeled stars, and a model of how far it misses."""

    logarithmic: bool
    middle: float
    spread: float
    """The process describes ``(label - middle) / spread``, or that of the label's logarithm."""
    scale: Floats
    """(d,) inverse length scales of the first coordinates."""
    places: Floats
    """(m, d) scaled coordinates."""
    direction: Floats
    weights: Floats
    log_miss: Floats
    """(m,) by how much each label was missed when it was left out."""
    error_law: Doubles
    """The log of the error is linear in the `_circumstances`."""
    limits: Doubles
    """How far from the labeled stars, by scaled coordinates and by type, a star is outside them."""
    held_out: Doubles
    """(3, m) what `of` gives the labeled stars, each without its own label."""

    def of(self, stars: Embedded) -> Doubles:
        """(3, n) each star's estimate, its standard error, and 1 if it is unlike any labeled star."""

        def predict(rows: slice) -> Doubles:
            some = stars.take(rows)
            squared = squared_distances(some.coordinates[:, : len(self.scale)] * self.scale, self.places)
            around = _circumstances(squared, some.noise, self.log_miss, some.direction @ self.direction.T)
            return self.express(correlation(squared) @ self.weights, around)

        return np.hstack(map_chunks(predict, len(stars), _IN_CACHE))

    def express(self, mean: np.ndarray, around: Doubles) -> Doubles:
        """`of`, from the process's mean and the `_circumstances`."""
        value = self.middle + self.spread * mean.astype(float)
        error = self.spread * np.exp(self.error_law @ around[:4])
        if self.logarithmic:
            value, error = np.exp(value), np.exp(value) * error
        return np.stack([value, error, (around[[3, 4]] > self.limits[:, None]).any(axis=0)])


def fit_estimator(stars: Embedded, labels: Doubles, advance: Advance = no_progress) -> Estimator:
    """From `MIN_LABELS` to `MAX_LABELS` stars in random order. `advance` is told of 1 in all.

    A star's held-out value comes from the other stars' labels, with settings tuned without its fold.
    """
    logarithmic = _is_more_normal_as_log(labels)
    y = np.log(labels) if logarithmic else labels
    middle, spread = float(np.median(y)), float(np.ptp(np.quantile(y, [0.1, 0.9])) / 2.56 or y.std())
    y, fold = (y - middle) / spread, np.arange(len(y)) % _FOLDS
    x = stars.coordinates[:, : min(_RANK, 2 + len(y) // 4)].astype(float)

    def without(number: int) -> tuple[Doubles, Doubles]:
        rest = np.flatnonzero(fold != number)[:_TUNING_STARS]
        settings = tune(x[rest], y[rest])
        return settings, solve(settings, x, y)[1]

    tuned, predicted = [], np.empty(len(y))
    for number, (settings, left_out) in enumerate(map_threads(without, range(_FOLDS))):
        tuned.append(settings)
        predicted[fold == number] = left_out[fold == number]
        advance(1 / _FOLDS)
    settings = np.mean(tuned, axis=0)
    scale, miss = np.exp(settings[:-2]), np.abs(y - predicted)
    places, log_miss = (
        (x * scale).astype(np.float32),
        np.log(miss + np.median(miss) / 4 + 1e-9).astype(np.float32),
    )
    itself = np.diag(np.full(len(y), 1e8, np.float32))
    around = _circumstances(
        squared_distances(places, places) + itself,
        stars.noise,
        log_miss,
        stars.direction @ stars.direction.T - itself,
    )
    weights = solve(settings, x, y)[0].astype(np.float32)
    law, limits = _error_law(around[:4], miss, log_miss), np.quantile(around[[3, 4]], _INSIDE, axis=1)
    model = Estimator(
        logarithmic,
        middle,
        spread,
        scale.astype(np.float32),
        places,
        stars.direction,
        weights,
        log_miss,
        law,
        limits,
        law,
    )
    return replace(model, held_out=model.express(predicted, around))


def _is_more_normal_as_log(labels: Doubles) -> bool:
    """By the likelihood of Box and Cox."""
    return bool(
        labels.min() > 0 and np.log(np.log(labels).std()) + np.log(labels).mean() < np.log(labels.std())
    )


def _circumstances(squared: Floats, noise: Floats, log_miss: Floats, cosine: Floats) -> Doubles:
    """(5, n): ones, the logs of the noise, the misses nearby and the distance, and unlikeness in type."""
    nearest = squared.min(axis=1, keepdims=True)
    # The floor keeps a star's twin from having the only say.
    floor = nearest + np.float32(0.01)
    weight = np.square(np.square(floor / (squared + floor)))
    total = weight.sum(axis=1)
    distance = np.log(floor[:, 0]) / 2 - np.log(total) / 8
    return np.array(
        [np.ones(len(noise)), np.log(noise), weight @ log_miss / total, distance, -cosine.max(axis=1)], float
    )


def _error_law(around: Doubles, miss: Doubles, log_miss: Floats) -> Doubles:
    """Errors rise with each circumstance, as the misses do, and 68% of the misses are within them."""
    from scipy.optimize import nnls

    centered = around[1:].T - around[1:].mean(axis=1)
    damping = np.diag(3 * centered.std(axis=0) + 1e-9)  # As of nine stars that showed no such rise.
    slopes = nnls(np.vstack([centered, damping]), np.r_[log_miss - log_miss.mean(), 0, 0, 0])[0]
    return np.r_[np.log(np.quantile(miss / np.exp(slopes @ around[1:]), ONE_SIGMA) + 1e-300), slopes]
