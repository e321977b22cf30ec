"""Neighborhoods of like stars, and a robust low-rank model of each.

A star must never help to predict itself. Stars are therefore dealt into `FOLDS` folds by a hash of their
flux, and each neighborhood has one model for each fold, fitted without that fold's stars.
"""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.surprise.prediction import MAX_RANK, LowRankModels
from oddstar.discovery.surprise.trimming import MOST_TRIMMED, oddity

FOLDS = 4
CONTINUUM_TERMS = 3

_SIZE = 384
_FEWEST = 100
_OVERLAP = 2.5  # Neighborhoods that hold a typical star.
_SURVEY_RANK = 12
_ABOVE_NOISE = 1.3  # A component is kept if its variance is this many times that of the first one left out.
_CONTINUUM_ERROR = 0.02  # Of the flux.
_CONTINUUM_REACH = 5.0  # In units of that error.
_NOISE_FLOOR = 0.1  # Of the median variance. It keeps a few very clean stars from ruling a fit.
_TRIM_ROUNDS = 2
_FRINGE = 0.06  # Of the members.
_RIM_GROWTH = 0.5
_MOST_REMOTE = 4.0  # A star farther out is odd, and must not be excused for it.
_REACH = 0.5  # How far a coefficient may go beyond the members' range, as a share of that range.


def fold_of(flux: NDArray[np.float32]) -> NDArray[np.int64]:
    """Each star's fold, (n,). Copies of one spectrum share a fold, and so cannot vouch for each other."""
    measured = np.where(np.isfinite(flux), flux, np.float32(0)).astype("<f4", order="C", copy=False)
    return np.array([zlib.crc32(star) % FOLDS for star in measured], np.int64)


def fit_survey_model(flux: NDArray[np.float32], rng: np.random.Generator) -> LowRankModels:
    """One coarse model of all stars, whose coefficients say which stars are alike. `flux` is finite."""
    mean = flux.mean(axis=0)
    centered = flux - mean
    directions = rng.standard_normal((flux.shape[1], 2 * _SURVEY_RANK), np.float32)
    for _ in range(3):
        directions = np.linalg.qr(centered.T @ (centered @ directions))[0]
    _, size, turn = np.linalg.svd(centered @ directions, full_matrices=False)
    rank = min(_SURVEY_RANK, max(1, flux.shape[1] // 4), len(size))
    unlimited = np.tile([-np.inf, np.inf], (rank, 1))
    return LowRankModels.single(mean, turn[:rank] @ directions.T, size[:rank] ** 2 / len(flux), unlimited)


def locate(survey: LowRankModels, coefficients: NDArray[np.float32]) -> NDArray[np.float32]:
    """Stars' places, (n, MAX_RANK): coefficients in the survey's model, half way to being standardized.

    Unscaled, temperature would be all that counts; fully standardized, noise would count as much.
    """
    return np.asarray(coefficients / np.sqrt(np.sqrt(survey.spread + np.float32(1e-12))), np.float32)


def gather_neighborhoods(places: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Cover the stars with overlapping neighborhoods of equal size, around the centers of k-means.

    The size is fixed so that a few dozen stars with one oddity are a minority wherever they fall.

    Parameters
    ----------
    places : (n, MAX_RANK) from `locate`, in random order

    Returns
    -------
    centers : (neighborhoods, MAX_RANK)
    members : (neighborhoods, size) rows, nearest to the center first
    """
    size = min(len(places), max(_FEWEST, min(_SIZE, len(places) // 8)))
    count = 1 if size == len(places) else round(_OVERLAP * len(places) / size)
    points = places.astype(np.float64)
    centers = points[:count].copy()
    for _ in range(12):
        nearest = ((centers**2).sum(axis=1) - 2 * points @ centers.T).argmin(axis=1)
        for center in np.unique(nearest):
            centers[center] = points[nearest == center].mean(axis=0)
    distance = (points**2).sum(axis=1) - 2 * centers @ points.T
    return centers.astype(np.float32), np.argsort(distance, axis=1, kind="stable")[:, :size]


@dataclass(frozen=True)
class _Components:
    """Principal components of some members, as mixtures of those members."""

    share: NDArray[np.float64]
    """(members,) each one's part in the mean."""
    mixture: NDArray[np.float64]
    """(members, rank) each centered member's part in each component."""
    spread: NDArray[np.float64]
    """(rank,) variance along each component, less that of noise."""
    coefficients: NDArray[np.float64]
    """(members, rank)"""
    misfit: NDArray[np.float64]
    """(members,) sum of squared residuals."""


def _components(gram: NDArray[np.float64], weight: NDArray[np.float64], bins: int) -> _Components:
    share = weight / weight.sum()
    with_mean = gram @ share
    centered = gram - with_mean[:, None] - with_mean + share @ with_mean
    used = np.flatnonzero(weight)
    root = np.sqrt(share[used])
    values, vectors = np.linalg.eigh((centered[np.ix_(used, used)] * root[:, None] * root).astype(np.float32))
    values, vectors = values[::-1], vectors[:, ::-1]
    most = min(MAX_RANK - CONTINUUM_TERMS, len(used) // 4, bins // 4)
    noise = max(values[most], 1e-6 * values[0], 1e-12)
    rank = np.count_nonzero(values[:most] > _ABOVE_NOISE * noise)
    mixture = np.zeros((len(gram), rank))
    mixture[used] = vectors[:, :rank] * root[:, None] / np.sqrt(values[:rank])
    coefficients = centered @ mixture
    misfit = np.maximum(centered.diagonal() - (coefficients**2).sum(axis=1), 1e-12)
    return _Components(share, mixture, values[:rank] - noise, coefficients, misfit)


def _rank_members(
    gram: NDArray[np.float64], weight: NDArray[np.float64], noise: NDArray[np.float64], bins: int
) -> tuple[NDArray[np.int64], int]:
    """The members from least to most odd, and how many of them may shape the model.

    A second round finds those that stronger oddities had hidden.
    """
    typical, worst = np.ones(len(gram), bool), np.zeros(len(gram))
    for _ in range(_TRIM_ROUNDS):
        found = _components(gram, weight * typical, bins)
        worst = np.maximum(worst, oddity(found.coefficients, found.misfit / bins, noise))
        typical = worst <= max(1, np.quantile(worst, 1 - MOST_TRIMMED))
    return np.argsort(worst, kind="stable"), int(typical.sum())


def remoteness(
    models: LowRankModels, which: NDArray[np.int64], coefficients: NDArray[np.float32]
) -> NDArray[np.float32]:
    """(n,) how much the model's error grows for stars toward the rim of their neighborhood; 1 within it."""
    spread = models.spread[which]
    distance = (coefficients**2 / np.where(spread > 0, spread, 1)).sum(axis=1)
    expected = np.maximum(np.count_nonzero(spread, axis=1) - CONTINUUM_TERMS, 1)
    return (1 + _RIM_GROWTH * (distance / expected - 1)).clip(1, _MOST_REMOTE).astype(np.float32)


def _continuum_shapes(mean: NDArray[np.float32]) -> NDArray[np.float32]:
    """Orthonormal changes of the mean spectrum's level, slope and curvature."""
    terms = min(CONTINUUM_TERMS, len(mean) // 16)
    polynomials = np.vander(np.linspace(-1, 1, len(mean)), terms, increasing=True)
    return np.linalg.qr(mean[:, None] * polynomials)[0].T.astype(np.float32)


def _limits(coefficients: NDArray[np.floating], least: float = 0) -> NDArray[np.float64]:
    low, high = coefficients.min(axis=0), coefficients.max(axis=0)
    reach = np.maximum(_REACH * (high - low), least)
    return np.column_stack([low - reach, high + reach])


def fit_neighborhood(
    flux: NDArray[np.float32], noise: NDArray[np.float64], fold: NDArray[np.int64]
) -> tuple[LowRankModels, NDArray[np.int64]]:
    """The `FOLDS` models of one neighborhood, fitted without its odd members.

    Each model is free in its continuum, which normalization leaves uncertain in any survey.

    Parameters
    ----------
    flux : (members, bins), finite
    noise : (members,) mean variance of a bin
    fold : (members,) from `fold_of`

    Returns
    -------
    The models, and the members on which to measure their error. Those include the least odd of the ones left
    out, or the error would look smaller than it is.
    """
    bins = flux.shape[1]
    origin = flux.mean(axis=0)
    continuum = _continuum_shapes(origin)
    continuum_size = _CONTINUUM_ERROR * np.sqrt(origin @ origin + 1e-6)
    tilts = (flux - origin) @ continuum.T
    centered = flux - origin - tilts @ continuum
    gram = (centered @ centered.T).astype(np.float64)
    weight = 1 / (noise + _NOISE_FLOOR * np.median(noise))
    least_odd_first, count = _rank_members(gram, weight, noise, bins)
    typical = np.isin(np.arange(len(flux)), least_odd_first[:count])

    models = []
    for left_out in range(FOLDS):
        others = typical & (fold != left_out)
        used = others if others.any() else typical  # None is left only where all members are copies.
        found = _components(gram, weight * used, bins)
        mean = found.share.astype(np.float32) @ centered
        basis = np.vstack([continuum, found.mixture.T.astype(np.float32) @ (centered - mean)])
        spread = np.concatenate([np.full(len(continuum), continuum_size**2), found.spread])
        limits = np.vstack(
            [
                _limits(tilts[used], float(_CONTINUUM_REACH * continuum_size)),
                _limits(found.coefficients[used]),
            ]
        )
        models.append(LowRankModels.single(origin + mean, basis, spread, limits))
    return LowRankModels.join(models), least_odd_first[: count + int(_FRINGE * len(flux))]
