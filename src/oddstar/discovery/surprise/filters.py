"""A bank of filters of every width, which turns a residual into the amplitudes of bumps and dips.

The bank is a pyramid. Level 0 has one filter per bin, and each level above has filters twice as wide and
half as many. A level holds two rows: *contrast* filters (a place against its two sides), then *mean*
filters (a near-Gaussian average). Together they cost a few operations per bin.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.observed import UNMEASURED
from oddstar.kernels import vector_kernel

_BINOMIAL = np.array([1, 4, 6, 4, 1]) / 16
_CONTRAST = np.array([-0.5, 1, -0.5])
_FEWEST_FILTERS = 6


@dataclass(frozen=True, eq=False)
class FilterBank:
    """Where each filter lies. Row ``2 * level`` holds contrasts and row ``2 * level + 1`` means."""

    starts: NDArray[np.int64]
    """(rows + 1,) index of each row's first filter."""
    row: NDArray[np.int64]
    """(filters,) the row of each filter."""
    center: NDArray[np.int64]
    """(filters,) the bin at the middle of each filter."""
    shapes: tuple[NDArray[np.float64], ...]
    """Each row's weights on consecutive bins."""

    def __len__(self) -> int:
        return len(self.row)

    @property
    def widest(self) -> slice:
        """The filters of the last two levels."""
        return slice(self.starts[max(len(self.shapes) - 4, 2)], None)

    def filters(self, row: int) -> slice:
        """The filters of one row."""
        return slice(self.starts[row], self.starts[row + 1])


def _widen(shape: NDArray[np.float64], taps: NDArray[np.float64], step: int) -> NDArray[np.float64]:
    """`shape` convolved with `taps` that lie `step` bins apart."""
    wider = np.zeros(len(shape) + (len(taps) - 1) * step)
    for number, tap in enumerate(taps):
        wider[number * step :][: len(shape)] += tap * shape
    return wider


@cache
def filter_bank(bins: int) -> FilterBank:
    """The bank for spectra of this many bins."""
    centers: list[NDArray[np.int64]] = []
    shapes = [np.ones(1)]
    step = 1
    while step == 1 or bins >= step * _FEWEST_FILTERS:
        centers += 2 * [np.arange(0, bins, step)]
        shapes += [_widen(shapes[-1], taps, step) for taps in (_CONTRAST, _BINOMIAL)]
        step *= 2
    sizes = [len(row) for row in centers]
    rows = np.repeat(np.arange(len(sizes)), sizes)
    return FilterBank(np.cumsum([0, *sizes]), rows, np.concatenate(centers), tuple(shapes[1:]))


def apply_filters(
    residual: NDArray[np.float32], variance: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Pass residuals through the bank, weighing each bin by its inverse variance.

    Parameters
    ----------
    residual, variance : (n, bins), finite

    Returns
    -------
    amplitude : (n, filters), in units of flux
    variance : (n, filters), the harmonic mean of the bins' variances under each filter
    """
    bank = filter_bank(residual.shape[1])
    amplitude, pooled = np.empty((2, len(residual), len(bank)), np.float32)
    climb(residual, variance, bank.starts, amplitude, pooled)
    return amplitude, pooled


@vector_kernel
def climb(
    residual: NDArray[np.float32],
    variance: NDArray[np.float32],
    starts: NDArray[np.int64],
    amplitude: NDArray[np.float32],
    pooled: NDArray[np.float32],
) -> None:
    """The kernel of `apply_filters`, which fills the last two arrays."""
    work = np.zeros((2, residual.shape[1] + 4), np.float32)
    total, weight = work[0], work[1]  # Two empty cells pad each end.
    for star in range(len(residual)):
        for i in range(residual.shape[1]):
            weight[i + 2] = np.float32(1) / variance[star, i]
            total[i + 2] = residual[star, i] * weight[i + 2]
        for row in range(0, len(starts) - 1, 2):
            first, middle, last = starts[row], starts[row + 1], starts[row + 2]
            size = middle - first
            total[size + 2] = total[size + 3] = weight[size + 2] = weight[size + 3] = 0
            _contrast(total, weight, amplitude[star, first:middle], pooled[star, first:middle])
            mean, mean_variance = amplitude[star, middle:last], pooled[star, middle:last]
            _average(total, weight, mean, mean_variance)
            for i in range((size + 1) // 2):
                weight[i + 2] = np.float32(1) / mean_variance[2 * i]
                total[i + 2] = mean[2 * i] * weight[i + 2]


@vector_kernel
def _contrast(
    total: NDArray[np.float32],
    weight: NDArray[np.float32],
    amplitude: NDArray[np.float32],
    variance: NDArray[np.float32],
) -> None:
    least = np.float32(1) / UNMEASURED
    for i in range(len(amplitude)):
        left, here, right = weight[i + 1] + least, weight[i + 2] + least, weight[i + 3] + least
        amplitude[i] = total[i + 2] / here - np.float32(0.5) * (total[i + 1] / left + total[i + 3] / right)
        variance[i] = np.float32(1) / min(left, here, right)


@vector_kernel
def _average(
    total: NDArray[np.float32],
    weight: NDArray[np.float32],
    amplitude: NDArray[np.float32],
    variance: NDArray[np.float32],
) -> None:
    four, six = np.float32(4), np.float32(6)
    for i in range(len(amplitude)):
        pooled = weight[i] + weight[i + 4] + four * (weight[i + 1] + weight[i + 3]) + six * weight[i + 2]
        summed = total[i] + total[i + 4] + four * (total[i + 1] + total[i + 3]) + six * total[i + 2]
        amplitude[i] = summed / pooled
        variance[i] = np.float32(16) / pooled
