"""Neighborhoods of like stars, and a robust low-rank model of each.

A star must never help to predict itself. Stars are therefore dealt into `FOLDS` folds by their
noise, and each neighborhood has one model for each fold, fitted without that fold's stars.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.surprise.prediction import LowRankModels
from oddstar.discovery.surprise.trimming import MOST_TRIMMED, oddity, repeats
from oddstar.kernels import kernel

FOLDS = 4
MAX_RANK = 16
CONTINUUM_TERMS = 3

_SIZE = 320
_FEWEST = 160
_OVERLAP = 2.5  # Neighborhoods that hold a typical star.
_ABOVE_NOISE = 1.3  # A component is kept if its variance is this many times that of the first one left out.
_CONTINUUM_ERROR = 0.02  # Of the flux.
_CONTINUUM_REACH = 25.0  # In units of that error.
_NOISE_FLOOR = 0.1  # Of the median variance. It keeps a few very clean stars from ruling a fit.
_TRIM_ROUNDS = 2
_FRINGE = 0.06  # Of the members.
_RIM_GROWTH = 0.5
_MOST_REMOTE = 4.0  # A star farther out is odd, and must not be excused for it.
_REACH = 0.5  # How far a coefficient may go beyond the members' range, as a share of that range.


def fold_of(flux: NDArray[np.float32]) -> NDArray[np.int64]:
    """Each star's fold, (n,), from how often its flux rises at a few dozen places.

    Copies of one spectrum, in any unit, share a fold, and so cannot vouch for each other.
    """
    step = max(1, flux.shape[1] // 32)
    return np.count_nonzero(flux[:, 1::step] > flux[:, :-1:step], axis=1) % FOLDS


def gather_neighborhoods(places: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Cover the stars with overlapping neighborhoods of equal size, around the centers of k-means.

    The size is fixed so that a few dozen stars with one oddity are a minority wherever they fall.

    Parameters
    ----------
    places : (n, rank) in random order

    Returns
    -------
    centers : (neighborhoods, rank)
    members : (neighborhoods, size) rows, nearest to the center first
    """
    size = min(len(places), max(_FEWEST, min(_SIZE, len(places) // 8)))
    count = 1 if size == len(places) else round(_OVERLAP * len(places) / size)
    points = places.astype(np.float64)
    centers = points[:count].copy()
    for _ in range(12):
        apart = points @ (-2 * centers.T)
        nearest = np.add(apart, (centers**2).sum(axis=1), out=apart).argmin(axis=1)
        sizes = np.bincount(nearest, minlength=count)[:, None]
        sums = np.column_stack([np.bincount(nearest, axis, count) for axis in points.T])
        centers = np.where(sizes > 0, sums / sizes.clip(1), centers)
    members = []
    for apart in (points**2).sum(axis=1) - 2 * centers @ points.T:
        near = np.flatnonzero(apart <= np.partition(apart, size - 1)[size - 1])
        members.append(near[np.argsort(apart[near], kind="stable")[:size]])
    return centers.astype(np.float32), np.array(members)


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


def _largest(matrix: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The largest eigenvalues of a covariance and their vectors, by subspace iteration."""
    vectors = np.linalg.qr(matrix @ matrix[:, : MAX_RANK + 8])[0]
    for _ in range(2):
        vectors = np.linalg.qr(matrix @ (matrix @ vectors))[0]
    values, turn = np.linalg.eigh(vectors.T @ matrix @ vectors)
    return values[::-1], vectors @ turn[:, ::-1]


@kernel
def _covariance(
    gram: NDArray[np.float64], offset: NDArray[np.float64], used: NDArray[np.int64], root: NDArray[np.float64]
) -> NDArray[np.float64]:
    covariance = np.empty((len(used), len(used)))
    for i, one in enumerate(used):
        for j in range(len(used)):
            other = np.uint64(used[j])
            covariance[i, j] = (gram[one, other] - offset[one] - offset[other]) * root[i] * root[j]
    return covariance


def _components(gram: NDArray[np.float64], weight: NDArray[np.float64], bins: int) -> _Components:
    share = weight / weight.sum()
    offset = gram @ share
    offset -= share @ offset / 2  # About their mean, two members' product is less by both of their offsets.
    used = np.flatnonzero(weight)
    root = np.sqrt(share[used])
    values, vectors = _largest(_covariance(gram, offset, used, root))
    most = min(MAX_RANK - CONTINUUM_TERMS, len(used) // 4, bins // 4)
    noise = max(values[most], 1e-6 * values[0], 1e-12)
    rank = np.count_nonzero(values[:most] > _ABOVE_NOISE * noise)
    mixture = np.zeros((len(gram), rank))
    mixture[used] = vectors[:, :rank] * root[:, None] / np.sqrt(values[:rank])
    coefficients = gram @ mixture - np.outer(offset, mixture.sum(axis=0)) - offset @ mixture
    misfit = np.maximum(gram.diagonal() - 2 * offset - (coefficients**2).sum(axis=1), 1e-12)
    return _Components(share, mixture, values[:rank] - noise, coefficients, misfit)


def _rank_members(
    gram: NDArray[np.float64], weight: NDArray[np.float64], noise: NDArray[np.float64], bins: int
) -> tuple[NDArray[np.int64], int, NDArray[np.bool_]]:
    """The members from least to most odd, how many of them may shape the model, and which are `repeats`.

    A second round finds those that stronger oddities had hidden.
    """
    found = _components(gram, weight, bins)
    distinct = ~repeats(found.coefficients, noise)
    typical, worst = distinct, np.where(distinct, 0, np.inf)
    for _ in range(_TRIM_ROUNDS):
        if not typical.all():
            found = _components(gram, weight * typical, bins)
        odd = oddity(found.coefficients[distinct], found.misfit[distinct] / bins, noise[distinct])
        worst[distinct] = np.maximum(worst[distinct], odd)
        typical = worst <= max(1, np.quantile(worst[distinct], 1 - MOST_TRIMMED))
    return np.argsort(worst, kind="stable"), int(typical.sum()), ~distinct


@kernel
def remoteness(
    spread: NDArray[np.float32], which: NDArray[np.int64], coefficients: NDArray[np.float32]
) -> NDArray[np.float32]:
    """(n,) how much the model's error grows for stars toward the rim of their neighborhood; 1 within it.

    `spread` is that of the `LowRankModels`.
    """
    remote = np.empty(len(which), np.float32)
    for star, model in enumerate(which):
        distance, rank = 0.0, 0
        for k, variance in enumerate(spread[model]):
            if variance > 0:
                distance, rank = distance + coefficients[star, k] ** 2 / variance, rank + 1
        growth = _RIM_GROWTH * (distance / max(rank - CONTINUUM_TERMS, 1) - 1)
        remote[star] = min(max(1 + growth, 1.0), _MOST_REMOTE)
    return remote


def continuum_shapes(mean: NDArray[np.float32], terms: int = CONTINUUM_TERMS) -> NDArray[np.float32]:
    """(terms, bins) orthonormal changes of a spectrum's level, slope, curvature and so on."""
    terms = min(terms, len(mean) // 16)
    polynomials = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(mean)), terms)[:, :terms]
    return np.linalg.qr(mean[:, None] * polynomials)[0].T.astype(np.float32)


def _limits(coefficients: NDArray[np.floating], least: float = 0) -> NDArray[np.float64]:
    low, high = coefficients.min(axis=0), coefficients.max(axis=0)
    reach = np.maximum(_REACH * (high - low), least)
    return np.column_stack([low - reach, high + reach])


def fit_neighborhood(
    flux: NDArray[np.float32],
    noise: NDArray[np.float64],
    fold: NDArray[np.int64],
    profile: NDArray[np.float32],
) -> tuple[LowRankModels, NDArray[np.int64], NDArray[np.bool_]]:
    """The `FOLDS` models of one neighborhood, fitted without its odd members.

    Each model is free in its continuum, which normalization leaves uncertain in any survey.

    Parameters
    ----------
    flux : (members, bins), finite
    noise : (members,) mean variance of a bin
    fold : (members,) from `fold_of`
    profile : (bins,) the survey's usual noise in each bin, over that of a typical bin

    Returns
    -------
    The models, and the members on which to measure their error. Those include the least odd of the ones left
    out, or the error would look smaller than it is. Last, which members are `repeats`.
    """
    bins, centered = flux.shape[1], flux / profile
    origin = centered.mean(axis=0)
    centered -= origin
    continuum = continuum_shapes(origin)
    continuum_size = _CONTINUUM_ERROR * np.sqrt(origin @ origin + 1e-6)
    tilts = centered @ continuum.T
    centered -= tilts @ continuum
    gram = (centered @ centered.T).astype(np.float64)
    weight = 1 / (noise + _NOISE_FLOOR * np.median(noise))
    least_odd_first, count, repeated = _rank_members(gram, weight, noise, bins)
    typical = np.isin(np.arange(len(flux)), least_odd_first[:count])

    models = LowRankModels.blank(FOLDS, MAX_RANK, bins)
    for left_out in range(FOLDS):
        others = typical & (fold != left_out)
        used = others if others.any() else typical  # None is left only where all members are copies.
        found = _components(gram, weight * used, bins)
        parts = np.vstack([found.share, found.mixture.T - np.outer(found.mixture.sum(axis=0), found.share)])
        mean, *components = parts.astype(np.float32) @ centered
        basis = np.vstack([continuum, *components])
        spread = np.concatenate([np.full(len(continuum), continuum_size**2), found.spread])
        limits = np.vstack(
            [
                _limits(tilts[used], float(_CONTINUUM_REACH * continuum_size)),
                _limits(found.coefficients[used]),
            ]
        )
        models.put(
            left_out,
            LowRankModels.single((origin + mean) * profile, basis * profile, spread, limits, MAX_RANK),
        )
    return models, least_odd_first[: count + int(_FRINGE * len(flux))], repeated
