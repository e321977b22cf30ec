"""Every star as a few numbers: what type it is, and what is left over once its type is accounted for."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from oddstar.learning.cells import Floats, project, pyramid, row_starts, to_cells, typical_size
from oddstar.metric.stored import StoredArrays
from oddstar.threads import chunks

PEAKS = 24
"""Entries that a signature keeps."""

_QUIET = 2.0  # Sigma. Smaller responses are mostly noise, and count as none.
_LOUD = 3.5
_WIDTHS = 4
_SHAPE_SHARE = 0.4
_WHITENING = 0.6  # 0 would leave temperature in charge, and 1 would give the last component as much say.
_NOISE_GAIN = 2.0
_LIFT = 1.0
_IN_CACHE = 128


@dataclass(frozen=True, eq=False)
class Embedded(StoredArrays):
    """n stars."""

    coordinates: Floats
    """(n, rank) along the survey's components, each in units of its spread."""
    noise: Floats
    """(n,) the typical size of what the components leave."""
    region: NDArray[np.int8]
    """(n,) which of `Embedding.centers` is nearest."""
    direction: Floats
    """(n, rank + 1) unit vectors. Their dot product says how alike two stars are in type."""
    peak: NDArray[np.int32]
    height: Floats
    """(n, PEAKS) each: the places and values of the star's signature, a sparse vector of at most unit length.
    The dot product of two says how alike the stars' residual features are."""
    strength: Floats
    """(n,) the strongest of those features, in sigma."""

    def __len__(self) -> int:
        return len(self.noise)

    def take(self, rows: slice | NDArray[np.int64]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


@dataclass(frozen=True, eq=False)
class Embedding(StoredArrays):
    """A survey's robust principal components, and the few of them along which each region's stars vary."""

    level: float
    """The survey's median flux."""
    mean: Floats
    scale: Floats
    """(cells,) each. The components describe ``(cells - mean) / scale``."""
    basis: Floats
    """(rank, cells) orthonormal rows."""
    middle: Floats
    spread: Floats
    """(rank,) each: the median and the robust deviation of the coefficients."""
    radius: float
    """The median length of the partly whitened coefficients."""
    centers: Floats
    """(regions, rank)"""
    unusual: Floats
    """(regions, rank, rank) projections that remove what is usual in a region."""
    scatter: Floats
    """(regions, filters) of each filter of the `pyramid` among a region's stars."""

    def embed(self, flux: Floats, flux_error: Floats | None) -> Embedded:
        """Stars from their (n, bins) prepared spectra. Up to rounding, each depends on that star alone."""
        return Embedded.join(
            [
                self._embed(flux[rows], None if flux_error is None else flux_error[rows])
                for rows in chunks(len(flux), _IN_CACHE)
            ]
        )

    def respond(self, coefficients: Floats, residual: Floats) -> tuple[NDArray[np.int8], Floats, Floats]:
        """Each star's region, noise and (n, filters) responses to what its region does not account for."""
        region = ((self.centers**2).sum(axis=1) - 2 * coefficients @ self.centers.T).argmin(axis=1)
        left = np.einsum("nij,nj->ni", self.unusual[region], coefficients - self.centers[region])
        noise = typical_size(residual)
        return region.astype(np.int8), noise[:, 0], pyramid((residual + left @ self.basis) / noise)

    def _embed(self, flux: Floats, flux_error: Floats | None) -> Embedded:
        cells, variance = to_cells(flux, flux_error, self.level)
        scaled = None if variance is None else variance / self.scale**2
        coefficients, residual, _ = project((cells - self.mean) / self.scale, scaled, self.basis)
        region, noise, response = self.respond(coefficients, residual)
        coordinates = (coefficients - self.middle) / self.spread
        trusted = self.spread**2 / (self.spread**2 + (_NOISE_GAIN * noise[:, None]) ** 2)
        shrunk = coordinates * trusted * (self.spread ** (1 - _WHITENING) / np.float32(self.radius))
        direction = _unit(np.hstack([shrunk, np.full((len(flux), 1), _LIFT, np.float32)]))
        return Embedded(
            coordinates,
            noise,
            region,
            direction,
            *_signatures(response / self.scatter[region], len(self.mean)),
        )


def typical_radius(coordinates: Floats, spread: Floats) -> float:
    """`Embedding.radius`, from a sample's coordinates."""
    return max(float(np.median(np.linalg.norm(coordinates * spread ** (1 - _WHITENING), axis=1))), 1e-9)


def _signatures(sigma: Floats, cells: int) -> tuple[NDArray[np.int32], Floats, Floats]:
    """Most of a signature says where a star departs and in which direction.

    A few entries say only at which widths, so that spikes or bands at different wavelengths still resemble
    each other a little. Those have the first places, and count only if they stand above the noise.
    """
    starts = row_starts(cells)
    by_width = np.hstack(
        [np.maximum.reduceat(sigma, starts, axis=1), -np.minimum.reduceat(sigma, starts, axis=1)]
    )
    strength = by_width.max(axis=1, keepdims=True)
    width, size = _largest(np.maximum(by_width - np.maximum(strength / 2, _LOUD), 0), _WIDTHS)
    peak, height = _largest(sigma, PEAKS - _WIDTHS)
    shape = size / np.sqrt((size**2).sum(axis=1, keepdims=True) + 1) * np.float32(_SHAPE_SHARE**0.5)
    place = _unit(height - height.clip(-_QUIET, _QUIET)) * np.float32((1 - _SHAPE_SHARE) ** 0.5)
    return (
        np.hstack([width, peak + by_width.shape[1]], dtype=np.int32),
        np.hstack([shape, place]),
        strength[:, 0],
    )


def _largest(values: Floats, count: int) -> tuple[NDArray[np.int64], Floats]:
    """The places and values of each row's largest in size."""
    places = np.argpartition(np.abs(values), -min(count, values.shape[1]), axis=1)[:, -count:]
    return places, np.take_along_axis(values, places, axis=1)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))
