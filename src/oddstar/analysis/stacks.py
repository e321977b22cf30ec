"""The median spectrum of many stars, and one star beside such a stack."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.spectra.spectra import Spectra
from oddstar.threads import chunks, map_chunks

SomeRows = tuple[NDArray[np.float32], NDArray[np.int64]]
"""An (n, bins) array, perhaps memory-mapped, and the rows of it to use."""

UNITS = {"wavelength": "nm"}

_QUANTILES = (0.025, 0.158655, 0.5, 0.841345, 0.975)
_BLOCK_VALUES = 1 << 22
_MIN_BLOCK_BINS = 32
_TILE_ROWS = 256


@dataclass(frozen=True, eq=False, repr=False)
class Stack:
    """Statistics over stars in each wavelength bin. Bins that a star lacks are left out, never filled.

    Attributes
    ----------
    wavelength : (bins,) vacuum nm
    median : (bins,) NaN where no star was measured
    low, high : (bins,) the 2.5th and 97.5th percentiles of the stars: their range, not the median's error
    scatter : (bins,) half the range from the 15.9th to the 84.1st percentile, which is sigma for a Gaussian
    count : (bins,) stars measured in each bin
    stars : how many stars were stacked
    selected : how many they were drawn from; equal to `stars` unless a sample was asked for
    """

    wavelength: NDArray[np.float64]
    median: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    scatter: NDArray[np.float64]
    count: NDArray[np.int64]
    stars: int
    selected: int

    def __repr__(self) -> str:
        return f"<Stack: {self.stars:,} of {self.selected:,} stars, {len(self.wavelength):,} bins>"

    def table(self) -> pl.DataFrame:
        """One row for each bin."""
        columns = {
            "wavelength": self.wavelength,
            "median": self.median,
            "percentile_2_5": self.low,
            "percentile_97_5": self.high,
            "stars": self.count,
        }
        return pl.DataFrame(columns, nan_to_null=True)


@dataclass(frozen=True, eq=False, repr=False)
class Neighborhood:
    """One star beside the stack of its nearest neighbors.

    Attributes
    ----------
    wavelength, flux : (bins,)
    flux_error : (bins,), or None if the data has none
    stack : of the neighbors, without the star
    sigma : (bins,) how far the star may be expected to lie from their median:
        ``sqrt(error^2 + max(scatter^2 - the neighbors' median error^2, 0))``, or the scatter without errors.
        Their noise is taken out, or it would hide the features of a star that is cleaner than they are.
    rows, distance : (k,) the neighbors, nearest first
    """

    wavelength: NDArray[np.float64]
    flux: NDArray[np.float32]
    flux_error: NDArray[np.float32] | None
    stack: Stack
    sigma: NDArray[np.float64]
    rows: NDArray[np.int64]
    distance: NDArray[np.float32]

    @property
    def residual(self) -> NDArray[np.float64]:
        """(bins,) ``(flux - median) / sigma``, NaN where either is unknown."""
        return (self.flux - self.stack.median) / np.where(self.sigma > 0, self.sigma, np.nan)


def stack(wavelength: NDArray[np.float64], parts: Sequence[SomeRows], selected: int | None = None) -> Stack:
    """Stack spectra exactly, as ``np.nanpercentile`` would, a few bins at a time."""
    stars = sum(len(rows) for _, rows in parts)
    (low, below, median, above, high), count = quantiles(parts, len(wavelength), _QUANTILES)
    return Stack(wavelength, median, low, high, (above - below) / 2, count, stars, selected or stars)


def quantiles(
    parts: Sequence[SomeRows], bins: int, shares: Sequence[float]
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """(shares, bins) quantiles over the stars in each bin, and (bins,) how many stars were measured."""
    stars = sum(len(rows) for _, rows in parts)
    values, count = np.full((len(shares), bins), np.nan), np.zeros(bins, np.int64)

    def fill(block: slice) -> None:
        ordered = _by_bin(parts, block, stars)
        ordered.sort(axis=1)  # NumPy's vectorized sort beats its selection of several ranks. NaN goes last.
        count[block] = stars
        for gappy in np.flatnonzero(np.isnan(ordered[:, -1])):
            count[block.start + gappy] = ordered[gappy].searchsorted(np.float32(np.nan))
        values[:, block] = _interpolate(ordered, count[block], shares)

    if stars:
        map_chunks(fill, bins, max(_MIN_BLOCK_BINS, _BLOCK_VALUES // stars))
    return values, count


def neighborhood(
    star: Spectra, others: Spectra, rows: NDArray[np.int64], distance: NDArray[np.float32]
) -> Neighborhood:
    """Set one spectrum beside those of its neighbors."""
    every = np.arange(len(others))
    around = stack(star.wavelength, [(others.flux, every)])
    error, sigma = None, around.scatter
    if star.flux_error is not None and others.flux_error is not None and np.isfinite(star.flux_error).any():
        error = star.flux_error[0]
        (noise,), _ = quantiles([(others.flux_error, every)], len(error), [0.5])
        known = np.sqrt(error**2 + np.maximum(around.scatter**2 - noise**2, 0))
        sigma = np.where(np.isnan(known), sigma, known)
    return Neighborhood(star.wavelength, star.flux[0], error, around, sigma, rows, distance)


def _by_bin(parts: Sequence[SomeRows], block: slice, stars: int) -> NDArray[np.float32]:
    """(bins in block, stars), transposed in tiles that stay in the cache."""
    by_bin = np.empty((block.stop - block.start, stars), np.float32)
    start = 0
    for flux, rows in parts:
        window = np.asarray(flux)[:, block]
        for tile in chunks(len(rows), _TILE_ROWS):
            by_bin[:, start + tile.start : start + tile.stop] = window[rows[tile]].T
        start += len(rows)
    return by_bin


def _interpolate(
    ordered: NDArray[np.float32], count: NDArray[np.int64], shares: Sequence[float]
) -> NDArray[np.float64]:
    position = np.outer(shares, np.maximum(count - 1, 0))
    each = np.arange(len(ordered))
    below = ordered[each, np.floor(position).astype(np.int64)].astype(np.float64)
    above = ordered[each, np.ceil(position).astype(np.int64)]
    return below + (above - below) * (position % 1)
