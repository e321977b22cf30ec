"""The pretext task's rows: real spectra and fakes, sorted and bucketed once for all trees."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddstar.kernels import aligned, kernel, read_only
from oddstar.metric.sampling import generator
from oddstar.threads import map_chunks

BUCKETS = 96
"""Each bin's fluxes are grouped in this many buckets, to bound the gain of splits inside them."""
BLOCK = 64
"""Bins handled together: one cache line of bucket numbers, whose histograms fit the fastest cache."""

Counts = NDArray[np.unsignedinteger[Any]]
"""Rows, ranks or weights: uint16 if that can hold the number of rows, else uint32."""


class Pretext(NamedTuple):
    """Training rows: the real spectra first, then the fakes. Trees need only the order of their fluxes."""

    real: int
    """Number of real rows."""
    flux: NDArray[np.float32]
    """(real, bins) the real rows, whose values are those of the fakes too."""
    order: Counts
    """(bins, rows) the rows by increasing flux in each bin. Equal fluxes begin with a real row."""
    rank: Counts
    """(bins, rows) where each row's flux first appears in `order`."""
    edges: Counts
    """(bins, BUCKETS + 1) where each bucket begins in `order`. Equal fluxes share a bucket."""
    bucket: NDArray[np.uint8]
    """(rows, bins padded to whole blocks) each row's bucket in each bin."""


def make_pretext(real: NDArray[np.float32], fakes: int, seed: int) -> Pretext:
    """Add `fakes` rows to the (stars, bins) real spectra, and index them all.

    Each bin of each fake is drawn independently from the real fluxes in that bin.
    """
    stars, bins = real.shape
    rows = stars + fakes
    count = np.uint16 if rows < 2**16 else np.uint32
    pretext = Pretext(
        real=stars,
        flux=read_only(real, np.float32),
        order=np.empty((bins, rows), count),
        rank=np.empty((bins, rows), count),
        edges=np.empty((bins, BUCKETS + 1), count),
        bucket=aligned((rows, bins + -bins % BLOCK), np.uint8),
    )
    # The noise of a split's gain grows as the square root of the rows on its smaller side. Buckets whose
    # widths grow in the same way bound the gain equally well everywhere, tails included.
    starts = (np.sin(np.linspace(0, np.pi / 2, BUCKETS + 1)[:-1]) ** 2 * rows).astype(np.int64)

    def index(block: slice) -> None:
        keys = _sort_keys(pretext.flux.view(np.int32), block.start, block.stop)
        keys.sort()
        donors = generator(seed, f"fakes {block.start}").integers(stars, size=(len(keys), fakes))
        _index_block(pretext, block.start, keys, donors, starts)

    map_chunks(index, bins, BLOCK)
    return pretext


@kernel
def spectra_of(pretext: Pretext, rows: NDArray[np.int64]) -> NDArray[np.float32]:
    """(rows, bins) the flux of some rows, real or fake."""
    spectra = np.empty((len(rows), len(pretext.rank)), np.float32)
    for b in range(len(pretext.rank)):
        for i, row in enumerate(rows):
            donor = row if row < pretext.real else np.int64(pretext.order[b, pretext.rank[b, row]])
            spectra[i, b] = pretext.flux[donor, b]
    return spectra


@kernel
def _sort_keys(bits: NDArray[np.int32], start: int, stop: int) -> NDArray[np.int64]:
    """(bins, stars) integers that order as the fluxes do, each with its row in the low 32 bits."""
    keys = np.empty((stop - start, len(bits)), np.int64)
    for first in range(0, len(bits), BLOCK):
        for i in range(stop - start):
            for row in range(first, min(first + BLOCK, len(bits))):
                size = bits[row, start + i] & 0x7FFFFFFF
                keys[i, row] = (-size if bits[row, start + i] < 0 else size) << 32 | row
    return keys


@kernel
def _index_block(
    pretext: Pretext,
    first: int,
    keys: NDArray[np.int64],
    donors: NDArray[np.int64],
    starts: NDArray[np.int64],
) -> None:
    """Fill in some bins from their sorted `keys`, and the real row that each fake copies in each."""
    rows = pretext.order.shape[1]
    buckets = np.zeros((BLOCK, rows), np.uint8)
    for i in range(len(keys)):
        order, rank, edges = pretext.order[first + i], pretext.rank[first + i], pretext.edges[first + i]
        _rank_rows(keys[i], donors[i], order, rank)
        edges[BUCKETS] = rows
        for b in range(BUCKETS - 1, -1, -1):
            edges[b] = rank[order[starts[b]]]
            for position in range(edges[b], edges[b + 1]):
                buckets[i, order[np.uint64(position)]] = b
    for row in range(rows):
        for i in range(BLOCK):
            pretext.bucket[row, np.uint64(first + i)] = buckets[i, row]


@kernel
def _rank_rows(keys: NDArray[np.int64], donors: NDArray[np.int64], order: Counts, rank: Counts) -> None:
    """Put each fake straight after the real row that it copies."""
    free = np.zeros(len(keys), order.dtype)  # First each row's number of copies, then where the next goes.
    for donor in donors:
        free[donor] += 1
    position = lowest = 0
    for i in range(len(keys)):
        row = np.uint32(keys[i])
        lowest = lowest if i and keys[i] >> 32 == keys[i - 1] >> 32 else position
        order[position], rank[row] = row, lowest
        free[row], position = position + 1, position + 1 + free[row]
    for fake, donor in enumerate(donors):
        order[free[donor]], rank[len(keys) + fake] = len(keys) + fake, rank[donor]
        free[donor] += 1
