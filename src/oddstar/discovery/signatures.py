"""A star's oddity as a vector, so that stars with the same oddity lie close whatever else they are."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.examining import examine
from oddstar.discovery.model import DiscoveryModel
from oddstar.discovery.observed import UNMEASURED, PerStar, batch_size
from oddstar.discovery.surprise.filters import filter_bank
from oddstar.spectra.spectra import PreparedSpectra
from oddstar.threads import map_chunks

_QUIET = 2.0  # Sigma. Smaller responses are mostly noise, and count as none.
_PLACES = 1100  # Most filters in the finest row that says where an oddity lies.
_SHAPE_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Signatures(PerStar):
    """What is odd about n stars."""

    residual: NDArray[np.float32]
    """(n, bins) flux minus prediction, NaN in gaps and defects."""
    signature: NDArray[np.float32]
    """(n, length) unit vectors, or zero for a star with nothing odd. Their dot product is a similarity."""


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    length: NDArray[np.float32] = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.divide(vectors, np.maximum(length, np.float32(1e-12)))


def signatures(sigma: NDArray[np.float32], bins: int) -> NDArray[np.float32]:
    """From the filters' significances, (n, filters).

    Four fifths of a signature say where the star departs, and in which direction. One fifth says only at
    which widths, so that spikes or bands at different wavelengths still resemble each other a little.
    """
    bank = filter_bank(bins)
    loud = sigma - sigma.clip(-_QUIET, _QUIET)
    rows = [row for row in range(1, len(bank.shapes), 2) if np.diff(bank.starts)[row] <= _PLACES]
    place = np.hstack([loud[:, bank.filters(row)] for row in rows])
    strongest = np.hstack([np.maximum.reduceat(side, bank.starts[:-1], axis=1) for side in (loud, -loud)])
    shape = np.maximum(strongest - np.maximum(strongest.max(axis=1, keepdims=True) / 2, 1), 0)
    return _unit(np.hstack([(1 - _SHAPE_SHARE) ** 0.5 * _unit(place), _SHAPE_SHARE**0.5 * _unit(shape)]))


def signatures_of(model: DiscoveryModel, spectra: PreparedSpectra) -> Signatures:
    """The residuals and signatures of at least one star."""

    def measure(rows: slice) -> Signatures:
        cleaned = examine(model, spectra.take(rows)).cleaned
        residual = np.where(cleaned.found.variance < UNMEASURED, cleaned.found.residual, np.float32(np.nan))
        return Signatures(
            residual * cleaned.stars.level[:, None], signatures(cleaned.response.sigma, len(model.wavelength))
        )

    return Signatures.join(map_chunks(measure, len(spectra), batch_size(spectra.flux)))
