"""Spectra as the discovery scores take them: free of the flux's unit, and with a variance for every bin."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from oddstar.kernels import kernel, read_only, vector_kernel
from oddstar.spectra.normalization import median_flux
from oddstar.spectra.resampling import SPEED_OF_LIGHT

UNMEASURED = np.float32(1e30)
"""The variance of a bin or filter that holds no data."""

_FFT_LANES = 16
_LEVEL_BINS = 200
_WILD = 1e3  # Times the level. The square of a much larger flux, over a small variance, could overflow.
_WILDEST_ERROR = 1e6
_ERROR_SMOOTHING = 4  # Bins on each side.
_LEAST_VARIANCE = 1e-10


@dataclass(frozen=True, eq=False)
class PerStar:
    """Base of results whose fields all have one row for each star."""

    def take(self, rows: Any) -> Self:
        """Some of the stars."""
        return replace(self, **{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The stars of all parts, in order."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def put(self, rows: Any, others: Self) -> None:
        """Replace some of the stars, in place."""
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(others, field.name)


@dataclass(frozen=True, eq=False)
class Observed(PerStar):
    """n stars, each in units of its own level."""

    flux: NDArray[np.float32]
    """(n, bins), zero in gaps."""
    variance: NDArray[np.float32]
    """(n, bins) a first estimate of the noise; `UNMEASURED` in gaps."""
    level: NDArray[np.float32]
    """(n,) what the flux was divided by."""

    def moved(self, wavelength: NDArray[np.float64], velocity: NDArray[np.float64]) -> Self:
        """At rest, if they recede at `velocity`. Whole bins are moved, so that the noise stays as it is."""
        at = wavelength * (1 + velocity[:, None] / SPEED_OF_LIGHT)
        source = np.interp(at, wavelength, np.arange(len(wavelength)), -1, -1).round().astype(int)
        flux, variance = (np.take_along_axis(values, source, axis=1) for values in (self.flux, self.variance))
        return replace(self, flux=flux, variance=np.where(source < 0, UNMEASURED, variance))


def batch_size(flux: NDArray[np.floating]) -> int:
    """How many of these (n, bins) spectra are worked on together, so that memory stays small."""
    return int(np.clip(605_000 // flux.shape[1], 4, 288))


def fft_rows(count: int, size: int) -> NDArray[np.float32]:
    """At least `count` rows of zeros. A transform takes several at once, and rounds the rest otherwise."""
    return np.zeros((count + -count % _FFT_LANES, size), np.float32)


def observe(flux: NDArray[np.floating], flux_error: NDArray[np.floating] | None) -> Observed:
    """From (n, bins) prepared spectra, NaN in gaps. Errors may be absent, or NaN for some stars.

    Quoted errors scatter from bin to bin, and a bin whose error is low by chance would pass for a feature, so
    they are averaged over nine bins; one that stands out from that average is kept. A star without errors
    gets one variance, from the median size of its second differences.
    """
    level = _levels(flux)
    given = np.full(flux.shape, np.nan, np.float32) if flux_error is None else flux_error
    scaled, error = np.empty(flux.shape, np.float32), np.empty(flux.shape, np.float32)
    with np.errstate(over="ignore"):
        without = _scale(read_only(flux, np.float32), read_only(given, np.float32), level, scaled, error)
    if without.any():
        curvature = np.diff(scaled[without], 2, append=np.full((without.sum(), 1), np.nan, np.float32))
        scatter = median_flux(np.abs(curvature)) / (0.6745 * 6**0.5)
        error[without] = np.fmax(scatter, 1e-5)[:, None]
    variance = np.empty_like(error)
    _smooth_errors(scaled, error, np.zeros((2, flux.shape[1] + 2 * _ERROR_SMOOTHING), np.float32), variance)
    return Observed(scaled, variance, level)


def _levels(flux: NDArray[np.floating]) -> NDArray[np.float32]:
    """The mean size of the flux, less its extremes. The median will not do where most bins are dark."""
    ordered = np.sort(np.abs(flux[:, :: max(1, flux.shape[1] // _LEVEL_BINS)]), axis=1)
    place = (np.arange(ordered.shape[1]) + 0.5) / np.isfinite(ordered).sum(axis=1, keepdims=True).clip(1)
    inner = (place > 0.05) & (place < 0.95)
    level = np.where(inner, ordered, 0).sum(axis=1, dtype=float) / inner.sum(axis=1).clip(1)
    return np.where(level > 0, level, 1).astype(np.float32)


@kernel
def _scale(
    flux: NDArray[np.float32],
    flux_error: NDArray[np.float32],
    level: NDArray[np.float32],
    scaled: NDArray[np.float32],
    error: NDArray[np.float32],
) -> NDArray[np.bool_]:
    """Fill the last two with the first two over the `level`. Returns which stars have no usable error."""
    without, wild = np.empty(len(level), np.bool_), np.float32(_WILD)
    for star, unit in enumerate(level):
        usable = np.int32(0)
        for i in range(flux.shape[1]):
            value, noise = flux[star, i] / unit, flux_error[star, i] / unit
            scaled[star, i], error[star, i] = (
                wild if value > wild else -wild if value < -wild else value,
                noise,
            )
            usable = np.int32(usable | ((noise > np.float32(0)) & (noise < np.float32(_WILDEST_ERROR))))
        without[star] = not usable
    return without


@vector_kernel
def _smooth_errors(
    flux: NDArray[np.float32],
    error: NDArray[np.float32],
    work: NDArray[np.float32],
    variance: NDArray[np.float32],
) -> None:
    square, known = work[0], work[1]
    zero, one = np.float32(0), np.float32(1)
    for star in range(len(flux)):
        for i in range(flux.shape[1]):
            value = error[star, i]
            measured = (
                (value > zero) & (value < np.float32(_WILDEST_ERROR)) & (abs(flux[star, i]) < UNMEASURED)
            )
            square[i + _ERROR_SMOOTHING] = value * value if measured else zero
            known[i + _ERROR_SMOOTHING] = one if measured else zero
            flux[star, i] = flux[star, i] if measured else zero
        for i in range(flux.shape[1]):
            total = count = zero
            for j in range(2 * _ERROR_SMOOTHING + 1):
                total += square[i + j]
                count += known[i + j]
            own = np.float32(0.5) * square[i + _ERROR_SMOOTHING]
            smooth = max(total / max(count, one), own, np.float32(_LEAST_VARIANCE))
            variance[star, i] = smooth if known[i + _ERROR_SMOOTHING] > zero else UNMEASURED


@vector_kernel
def typical_variance(variance: NDArray[np.float32]) -> NDArray[np.float64]:
    """(n,) the harmonic mean of each star's variances, which gaps and bad bins hardly move."""
    typical = np.empty(len(variance))
    for star in range(len(variance)):
        weight = np.float32(0)
        for i in range(variance.shape[1]):
            weight += np.float32(1) / variance[star, i]
        typical[star] = 1 / max(weight / variance.shape[1], 1e-6)
    return typical
