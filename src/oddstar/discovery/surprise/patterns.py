"""Filters where physics says to look: at a species' lines, or at all of the star's own made broader.

Such a test pays no price for searching. And each line of a multiplet may be lost in the noise, or taken up by
the fit, while their sum stands out.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from oddstar.kernels import vector_kernel
from oddstar.spectra.species import MULTIPLETS, SOLITARY

BROADENING = "broadening"

_WIDTHS = (1.2, 4.5)  # Of a multiplet's lines, in units of the resolution.
_ALWAYS_SHARP = ("[", "Li I", "Sr II", "Mg I")
_REACH = 6.0  # Standard deviations.
_BASE = 2.5  # Times as wide as a line is the base against which it is measured.


@dataclass(frozen=True, eq=False)
class Patterns:
    """A window's solitary lines, and its multiplets that have two or more lines, sharp and broad."""

    names: tuple[str, ...]
    """(patterns,)"""
    signs: NDArray[np.int64]
    """(patterns,) +1 if it is only seen in emission, and -1 if only in absorption."""
    starts: NDArray[np.int64]
    """(patterns + 1,) index of each pattern's first line."""
    center: NDArray[np.float64]
    """(lines,) in bins."""
    width: NDArray[np.float64]
    """(lines,) at half height, in bins."""
    first: NDArray[np.int64]
    """(lines,) the bin at which each line's row of `shape` begins."""
    shape: NDArray[np.float32]
    """(lines, length) padded with zeros."""

    @cached_property
    def multiplets(self) -> NDArray[np.bool_]:
        """(patterns,) which have several lines."""
        return np.diff(self.starts) > 1

    def lines(self, pattern: int) -> range:
        """The lines of one pattern."""
        return range(self.starts[pattern], self.starts[pattern + 1])

    def spectra(self, bins: int) -> NDArray[np.float32]:
        """(patterns, bins)"""
        whole = np.zeros((len(self.names), bins + self.shape.shape[1]), np.float32)
        for pattern, row in enumerate(whole):
            for line in self.lines(pattern):
                row[self.first[line] :][: self.shape.shape[1]] += self.shape[line]
        return whole[:, :bins]


def patterns_in(wavelength: NDArray[np.float64], resolution: NDArray[np.float64]) -> Patterns:
    """The patterns on a grid, whose `resolution` is in bins."""
    groups = [(name, lines, 1 if name.startswith("[") else 0) for name, lines in MULTIPLETS.items()]
    groups += [(line.name, (line.wavelength,), line.sign) for line in SOLITARY if line.name != "Na I D"]
    bins, names, signs, centers, widths = np.arange(len(wavelength)), [], [], [], []
    for name, lines, sign in groups:
        center = np.interp(np.sort(lines), wavelength, bins, left=-1, right=-1)
        center = center[center >= 0]
        for factor in _WIDTHS[: 1 if name.startswith(_ALWAYS_SHARP) else None]:
            width = factor * np.interp(center, bins, resolution)
            apart = np.diff(center, prepend=-np.inf) > 2 * width
            if apart.sum() >= min(len(lines), 2):
                names.append(name)
                signs.append(sign)
                centers.append(center[apart])
                widths.append(width[apart])
    center, width = (np.concatenate([[], *parts]) for parts in (centers, widths))
    sigma = width[:, None] / 2.355
    first = np.ceil(center - _REACH * sigma[:, 0]).clip(0).astype(np.int64)
    offset = (
        first[:, None] + np.arange(int(2 * _REACH * sigma.max(initial=0)) + 1) - center[:, None]
    ) / sigma
    shape = np.where(
        np.abs(offset) <= _REACH, np.exp(-0.5 * offset**2) - np.exp(-0.5 * (offset / _BASE) ** 2) / _BASE, 0
    ).astype(np.float32)
    return Patterns(
        tuple(names),
        np.array(signs, np.int64),
        np.cumsum([0, *map(len, centers)]),
        center,
        width,
        first,
        shape,
    )


def broadening_of(mean: NDArray[np.float32], resolution: float) -> NDArray[np.float32]:
    """(n, bins) how spectra change when their lines grow broader."""
    lag = max(1, min(round(resolution / 2), mean.shape[1] // 4))
    padded = np.pad(mean, ((0, 0), (lag, lag)), "reflect", reflect_type="odd")
    return padded[:, : -2 * lag] + padded[:, 2 * lag :] - 2 * mean


def apply_patterns(
    patterns: Patterns,
    broadening: NDArray[np.float32],
    which: NDArray[np.int64],
    residual: NDArray[np.float32],
    variance: NDArray[np.float32],
) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
    """Fit each multiplet, and last ``broadening[which]``, to (n, bins) residuals.

    Returns
    -------
    amplitude, variance : (n, patterns + 1), the latter as if the bins were independent
    agreed : (n, patterns + 1) the amplitude, but for a multiplet at most twice
        what is left without its strongest line, so that one cosmic ray makes no pattern
    """
    found = np.zeros((3, len(residual), len(patterns.names) + 1), np.float32)
    _apply(patterns.starts, patterns.first, patterns.shape, broadening, which, residual, variance, *found)
    return found[0], found[1], found[2]


@vector_kernel
def _apply(
    starts: NDArray[np.int64],
    first: NDArray[np.int64],
    shape: NDArray[np.float32],
    broadening: NDArray[np.float32],
    which: NDArray[np.int64],
    residual: NDArray[np.float32],
    variance: NDArray[np.float32],
    amplitude: NDArray[np.float32],
    pooled: NDArray[np.float32],
    agreed: NDArray[np.float32],
) -> None:
    for star in range(len(residual)):
        for pattern in range(len(starts) - 1):
            total = highest = lowest = 0.0
            weight = 1e-30
            for line in range(starts[pattern], starts[pattern + 1]):
                part, its_weight = _weigh(
                    shape[line], residual[star, first[line] :], variance[star, first[line] :]
                )
                total, weight = total + np.float64(part), weight + np.float64(its_weight)
                highest, lowest = max(highest, np.float64(part)), min(lowest, np.float64(part))
            amplitude[star, pattern], pooled[star, pattern] = total / weight, 1 / weight
            if starts[pattern + 1] - starts[pattern] == 1:
                highest = lowest = 0.0
            agreed[star, pattern] = (
                min(max(total, 2 * min(total - lowest, 0)), 2 * max(total - highest, 0)) / weight
            )
        part, its_weight = _weigh(broadening[which[star]], residual[star], variance[star])
        pooled[star, -1] = 1 / (its_weight + 1e-30)
        amplitude[star, -1] = agreed[star, -1] = part * pooled[star, -1]


@vector_kernel
def _weigh(
    shape: NDArray[np.float32], residual: NDArray[np.float32], variance: NDArray[np.float32]
) -> tuple[np.float32, np.float32]:
    total = weight = np.float32(0)
    for i in range(min(len(shape), len(residual))):
        weighted = shape[i] / variance[i]
        total += weighted * residual[i]
        weight += weighted * shape[i]
    return total, weight
