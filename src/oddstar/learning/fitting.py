"""Fitting an `Embedding` on a sample of a survey, so that neither defects nor odd stars shape it."""

import warnings
from dataclasses import replace

import numpy as np
from scipy.cluster.vq import kmeans2

from oddstar.learning.cells import Floats, project, to_cells, typical_size
from oddstar.learning.embedding import Embedding, typical_radius
from oddstar.spectra.preparation import fill_gaps

SAMPLE = 6000
RANK = 32

_REGIONS = 32
_REGION_STARS = 80
_USUAL_RANK = 7
_STARS_PER_RANK = 12
_EXTREME = 5.0  # Median absolute deviations.
_BORROWED_STARS = 30  # A region's scatter starts from the survey's, with the weight of this many stars.


def fit_embedding(flux: Floats, flux_error: Floats | None) -> Embedding:
    """From (n, bins) prepared spectra in random order; `SAMPLE` of them are enough."""
    level = float(np.nanmedian(np.abs(flux[:, ::7]))) or 1.0
    cells, variance = to_cells(flux, flux_error, level)
    mean, scale = _median(cells, 0), _cell_scale(cells, variance)
    scaled = None if variance is None else variance / scale**2
    basis, coefficients, residual = _components((cells - mean) / scale, scaled)
    middle = np.median(coefficients, axis=0)
    spread = np.maximum(1.4826 * np.median(np.abs(coefficients - middle), axis=0), np.float32(1e-6))
    radius = typical_radius((coefficients - middle) / spread, spread)
    model = Embedding(level, mean, scale, basis, middle, spread, radius, *_regions(coefficients), mean)
    region, _, response = model.respond(coefficients, residual)
    size = np.sqrt(np.abs(response))
    overall = size.mean(axis=0)
    local = [
        (size[members].sum(axis=0) + _BORROWED_STARS * overall) / (members.sum() + _BORROWED_STARS)
        for members in region == np.arange(len(model.centers))[:, None]
    ]
    return replace(model, scatter=np.maximum(1.479 * np.array(local, np.float32) ** 2, np.float32(1e-3)))


def _median(values: Floats, fallback: float) -> Floats:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # A cell that no star has.
        return np.nan_to_num(np.nanmedian(values, axis=0), nan=fallback)


def _cell_scale(cells: Floats, variance: Floats | None) -> Floats:
    """(cells,) the typical error of each, relative to that of all."""
    if variance is None or not np.isfinite(variance).any():
        return np.ones(cells.shape[1], np.float32)
    error = np.sqrt(_median(variance, np.nan))
    return np.nan_to_num(error / np.nanmedian(error), nan=1).clip(0.2)


def _components(cells: Floats, variance: Floats | None) -> tuple[Floats, Floats, Floats]:
    """The basis, and the sample's coefficients and residuals. Noisy and extreme stars count for less."""
    rank = max(1, min(RANK, len(cells) // 5, cells.shape[1] // 4))
    mended = fill_gaps(cells)
    mended, residual = (
        mended.clip(*np.quantile(mended, [0.005, 0.995], axis=0).astype(np.float32)),
        np.diff(mended),
    )
    for _ in range(2):
        noise, length = typical_size(residual), np.linalg.norm(mended, axis=1, keepdims=True)
        weight = np.maximum(noise / np.median(noise), 1) * np.maximum(
            length / (np.quantile(length, 0.9) + 1e-9), 1
        )
        basis = _principal(mended / weight, rank)
        coefficients, residual, mended = project(cells, variance, basis)
    return basis, coefficients, residual


def _regions(coefficients: Floats) -> tuple[Floats, Floats]:
    """Centers by k-means, and for each the projection that removes its stars' main directions."""
    count, rank = int(np.clip(len(coefficients) // _REGION_STARS, 1, _REGIONS)), coefficients.shape[1]
    # Starting from random stars, and not from far ones, keeps odd stars from getting a region of their own.
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # An empty region.
        label = kmeans2(coefficients, coefficients[:count], iter=4, minit="matrix")[1]
    sizes = np.bincount(label)
    centers, unusual = [], []
    for region in np.flatnonzero(sizes >= min(sizes.max(), _REGION_STARS // 4)):
        members = coefficients[label == region]
        centers.append(np.median(members, axis=0))
        usual = _usual(members - centers[-1], min(_USUAL_RANK, len(members) // _STARS_PER_RANK, rank // 2))
        unusual.append(np.eye(rank, dtype=np.float32) - usual.T @ usual)
    return np.array(centers), np.array(unusual)


def _usual(offset: Floats, rank: int) -> Floats:
    """The directions along which most stars vary, without those that a few stars with one feature make."""
    unit, kept = (
        offset / (np.linalg.norm(offset, axis=1, keepdims=True) + 1e-9),
        np.ones(len(offset), np.bool_),
    )
    for _ in range(2):
        along = np.abs(offset @ _principal(unit[kept], rank).T)
        extreme = (along / (np.median(along, axis=0) + 1e-9)).max(axis=1, initial=0)
        kept &= extreme <= max(_EXTREME, np.quantile(extreme, 0.85))
    return _principal(unit[kept], rank)


def _principal(rows: Floats, rank: int) -> Floats:
    vectors = np.linalg.eigh((rows.T @ rows).astype(float))[1]
    return np.ascontiguousarray(vectors[:, ::-1][:, :rank].T, np.float32)
