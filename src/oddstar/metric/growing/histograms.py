"""Counting a node's real and fake rows in each bucket of each bin, which is most of the work of training."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.kernels import CACHE_LINE, aligned, borrowing_kernel, kernel
from oddstar.metric.growing.pretext import BLOCK, BUCKETS, Counts, Pretext
from oddstar.metric.instructions import LANES, add_lanes, prefetch

Histogram = NDArray[np.unsignedinteger[Any]]
"""(padded bins, BUCKETS) integers twice as wide as `Counts`: the fakes' weight above the real rows'."""

_ROWS_AHEAD = 8
_ROWS_AT_ONCE = 512
"""Few enough that the processor remembers their pages from one block of bins to the next."""
_ROOT_BINS = 8
"""Bins whose counts for `LANES` trees fit the fastest cache."""
_BYTES_AT_ONCE = 2**27
_CACHED_BYTES = 2**23


def new_histograms(pretext: Pretext, count: int) -> Histogram:
    """(count, padded bins, BUCKETS), not yet filled."""
    return aligned((count, pretext.bucket.shape[1], BUCKETS), f"u{2 * pretext.order.itemsize}")


def histograms_at_once(pretext: Pretext, room: int = _BYTES_AT_ONCE) -> int:
    """As many as `count_roots` can make, or fewer if the spectra are very wide."""
    return min(LANES, max(1, room // new_histograms(pretext, 1).nbytes))


def count_roots(pretext: Pretext, weights: NDArray[np.uint8]) -> Histogram:
    """Each tree's first histogram, from the (trees, rows) weights of its bootstrap.

    All roots hold the same rows, so one instruction counts a row for up to `LANES` trees.
    """
    lanes = np.zeros((weights.shape[1], LANES), pretext.order.dtype)
    lanes[:, : len(weights)] = weights.T
    histograms = new_histograms(pretext, len(weights))
    _count_roots(pretext, lanes, histograms)
    return histograms


@kernel
def unpack(histogram: Histogram, b: int) -> tuple[np.int32, np.int32]:
    """The real and the fake weight in entry `b` of one bin."""
    half = np.uint64(np.iinfo(histogram.dtype).bits // 2)
    real = histogram[b] & ((np.uint64(1) << half) - np.uint64(1))
    return np.int32(real), np.int32(histogram[b] >> half)


@kernel
def _count_roots(pretext: Pretext, weights: Counts, histograms: Histogram) -> None:
    sums = np.empty((2, _ROOT_BINS, BUCKETS, LANES), weights.dtype)
    every, words = pretext.bucket.view(np.uint64), np.empty((len(weights), BLOCK // 8), np.uint64)
    for first in range(0, histograms.shape[1], _ROOT_BINS):
        if first % BLOCK == 0:
            for row in range(len(weights)):
                prefetch(every, min(row + 2 * _ROWS_AHEAD, len(weights) - 1) * every.shape[1] + first // 8)
                for w in range(BLOCK // 8):
                    words[row, w] = every[row, np.uint64(first // 8 + w)]
        sums.fill(0)
        for row in range(len(weights)):
            word, kind = words[row, first % BLOCK // 8], row >= pretext.real
            for i in range(_ROOT_BINS):
                bucket = np.int64(word >> np.uint64(8 * i)) & 255
                add_lanes(sums, ((kind * _ROOT_BINS + i) * BUCKETS + bucket) * LANES, weights, row * LANES)
        for i in range(_ROOT_BINS):
            for tree in range(len(histograms)):
                counts = histograms[tree, first + i]
                for b in range(BUCKETS):
                    counts[b] = sums[0, i, b, tree] | sums[1, i, b, tree] << np.iinfo(weights.dtype).bits


@kernel
def count_rows(
    pretext: Pretext, histogram: Histogram, rows: Counts, weight: NDArray[np.uint8], sign: np.int64
) -> None:
    """Add rows to a histogram (`sign` 1), or take them away (-1)."""
    changes = np.empty(len(rows), histogram.dtype)
    for at, row in enumerate(rows):
        changes[at] = sign * weight[row] << (row >= pretext.real) * np.iinfo(rows.dtype).bits
    words, blocks = pretext.bucket.view(np.uint64), histogram.reshape(-1, BLOCK * BUCKETS)
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        _count_blocks(words, blocks, rows[first : first + _ROWS_AT_ONCE], changes[first:])


@borrowing_kernel
def _count_blocks(words: NDArray[np.uint64], blocks: Histogram, rows: Counts, changes: Histogram) -> None:
    # The row to fetch early may belong to a later block.
    early_block, early = divmod(_ROWS_AHEAD, len(rows))
    # Counts are touched in no order, so if no cache holds them, each row fetches some of the next block's.
    line = CACHE_LINE // blocks.itemsize
    share = min(-(-blocks.shape[1] // line // len(rows)), BLOCK) * line * (blocks.nbytes > _CACHED_BYTES)
    for block in range(len(blocks)):
        counts, following = blocks[block], (block + 1) * blocks.shape[1]
        for at, row in enumerate(rows):
            for offset in range(at * share, min((at + 1) * share, blocks.shape[1]), line):
                prefetch(blocks, following + offset)
            prefetch(words, rows[early] * words.shape[1] + early_block * (BLOCK // 8))
            early_block, early = (early_block, early + 1) if early + 1 < len(rows) else (early_block + 1, 0)
            change = changes[at]
            for w in range(BLOCK // 8):
                word = words[row, np.uint64(block * (BLOCK // 8) + w)]
                for i in range(8):
                    bucket = word >> np.uint64(8 * i) & np.uint64(255)
                    counts[np.uint64((8 * w + i) * BUCKETS) + bucket] += change
