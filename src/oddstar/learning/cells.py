"""Spectra in a few hundred cells, and their projection on components despite gaps and defects."""

import numpy as np
from numpy.typing import NDArray

from oddstar.spectra.preparation import fill_gaps

Floats = NDArray[np.float32]

MAX_CELLS = 600

_KNEE = 5.0  # Flux over a fifth of the survey's median counts by its logarithm, and lower flux as it is.
_SWEEPS = 3
_CLIP = 4.0
_NOISY = 3.0  # A cell whose variance is this many times the star's typical one counts for less.


def to_cells(flux: Floats, flux_error: Floats | None, level: float) -> tuple[Floats, Floats | None]:
    """(n, cells) ``asinh(5 flux / level)`` of the mean of a few bins, NaN in gaps, and its variance."""
    gain = np.float32(_KNEE / level)
    mean = (_binned(flux) * gain).clip(-1e9, 1e9)
    if flux_error is None:
        return np.arcsinh(mean), None
    return np.arcsinh(mean), (_binned(flux_error) * gain).clip(1e-9, 1e9) ** 2 / (1 + mean**2)


def project(cells: Floats, variance: Floats | None, basis: Floats) -> tuple[Floats, Floats, Floats]:
    """Fit orthonormal components, replacing gaps, noisy cells and spikes by the fit in each of a few sweeps.

    Returns
    -------
    coefficients : (n, rank)
    residual : (n, cells) zero in gaps, and scaled down in noisy cells
    mended : (n, cells) what was fitted in the end
    """
    gaps, mended = np.isnan(cells), fill_gaps(cells)
    weight = (~gaps).astype(np.float32)
    if variance is not None:
        precision = np.fmax(1 / variance, 0)
        typical = np.sort(precision[:, ::4], axis=1)[:, [precision.shape[1] // 7]]
        with np.errstate(invalid="ignore", divide="ignore"):  # A star without errors has equal weights.
            weight *= np.fmin(_NOISY * precision / typical, 1)
    known = mended
    for _ in range(_SWEEPS):
        fit = (mended @ basis.T) @ basis
        residual = (known - fit) * weight
        limit = (_CLIP * typical_size(residual)) ** 2
        mended = fit + residual * (limit / np.maximum(residual**2, limit))
    coefficients = mended @ basis.T
    return coefficients, (known - coefficients @ basis) * weight, mended


def typical_size(residual: Floats) -> Floats:
    """(n, 1) the standard deviation, were it Gaussian. By the mean root, which a few spikes hardly move."""
    return np.maximum(np.sqrt(np.abs(residual)).mean(axis=1, keepdims=True) ** 2 * 1.479, np.float32(1e-6))


def pyramid(residual: Floats) -> Floats:
    """(n, filters) the cells smoothed over 2, 4, 8, ... of them, each row half as long as the one before."""
    rows: list[Floats] = []
    row = residual
    while not rows or row.shape[1] >= 4:
        smooth = 2 * row
        smooth[:, 1:] += row[:, :-1]
        smooth[:, :-1] += row[:, 1:]
        rows.append(smooth)
        row = smooth[:, ::2]
    return np.hstack(rows)


def row_starts(cells: int) -> NDArray[np.int64]:
    """Where each row of the `pyramid` of so many cells begins."""
    lengths = [cells]
    while lengths[-1] >= 7:
        lengths.append((lengths[-1] + 1) // 2)
    return np.cumsum([0, *lengths[:-1]])


def _binned(values: Floats) -> Floats:
    """The mean of the measured bins in each cell."""
    step = -(-values.shape[1] // MAX_CELLS)
    total, count = np.zeros((2, len(values), -(-values.shape[1] // step)), np.float32)
    for offset in range(step):
        some = values[:, offset::step].copy()
        known = np.isfinite(some)
        some[~known] = 0
        total[:, : some.shape[1]] += some
        count[:, : some.shape[1]] += known
    with np.errstate(invalid="ignore"):
        return total / count
