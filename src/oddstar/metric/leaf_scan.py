"""Exact neighbors of a few stars, by comparing each with every star."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from oddstar.kernels import borrowing_kernel, kernel, read_only
from oddstar.metric.instructions import bit_of_each, count_bits
from oddstar.progress import Advance
from oddstar.threads import chunks, map_threads

ROW_BITS = 40
"""A candidate is one integer, ``differing trees << ROW_BITS | row``, so that ties go to the lower row."""
_STARS = 32_768
_IN_CACHE = 96
_LOW_BITS = 4


def no_candidates(queries: NDArray[np.uint16], k: int) -> NDArray[np.int64]:
    """(queries, k) entries that any star beats."""
    return np.full((len(queries), k), (queries.shape[1] + 1) << ROW_BITS, np.int64)


@kernel
def insert(found: NDArray[np.int64], candidate: np.int64) -> None:
    """Put a candidate that beats the last entry into its place in the sorted `found`."""
    at = len(found) - 1
    while at > 0 and found[at - 1] > candidate:
        found[at] = found[at - 1]
        at -= 1
    found[at] = candidate


def search(
    parts: Sequence[NDArray[np.uint16]], queries: NDArray[np.uint16], k: int, advance: Advance
) -> NDArray[np.int64]:
    """(queries, k) the best candidates, in order."""
    starts = np.cumsum([0, *map(len, parts)])
    blocks = [
        (start + rows.start, part[rows])
        for start, part in zip(starts, parts, strict=False)
        for rows in chunks(len(part), _STARS)
    ]
    best = no_candidates(queries, k)
    queries = np.array(queries, np.uint16, order="C")

    def search_block(block: tuple[int, NDArray[np.uint16]]) -> NDArray[np.int64]:
        # Only stars that beat the best so far can matter, however many blocks that has seen.
        leaves, found = read_only(block[1], np.uint16), best[:, -1:].repeat(k, axis=1)
        _scan(leaves, block[0], queries, found)
        return found

    for found in map_threads(search_block, blocks):
        best = np.sort(np.hstack([best, found]))[:, :k]
        advance(1 / len(blocks))
    return best


@kernel
def _scan(
    leaves: NDArray[np.uint16], first_row: int, queries: NDArray[np.uint16], found: NDArray[np.int64]
) -> None:
    """The leaves' lowest bits compare faster, and rule out nearly all stars."""
    words = -(-queries.shape[1] // 64)
    query_bits = np.empty((words, _LOW_BITS, len(queries)), np.uint64)
    star_bits, at_least = np.empty((words, _LOW_BITS, _IN_CACHE), np.uint64), np.empty(_IN_CACHE, np.int64)
    padded = np.zeros(64 * words, np.uint16)
    _low_bits(queries, padded, query_bits)
    for first in range(0, len(leaves), _IN_CACHE):
        group = leaves[first : first + _IN_CACHE]
        _low_bits(group, padded, star_bits)
        _sift(group, star_bits, first_row + first, queries, query_bits, at_least, found)


@borrowing_kernel
def _low_bits(leaves: NDArray[np.uint16], padded: NDArray[np.uint16], bits: NDArray[np.uint64]) -> None:
    """Fill (words, _LOW_BITS, stars) `bits`. A word holds one bit of a star's leaves in 64 trees."""
    for star in range(len(leaves)):
        for tree in range(leaves.shape[1]):
            padded[tree] = leaves[star, tree]
        for word in range(len(bits)):
            for bit in range(_LOW_BITS):
                bits[word, bit, star] = bit_of_each(padded, 64 * word, np.uint16(bit))


@borrowing_kernel
def _sift(
    leaves: NDArray[np.uint16],
    star_bits: NDArray[np.uint64],
    first_row: int,
    queries: NDArray[np.uint16],
    query_bits: NDArray[np.uint64],
    at_least: NDArray[np.int64],
    found: NDArray[np.int64],
) -> None:
    for q in range(len(queries)):
        at_least.fill(0)
        for word in range(len(star_bits)):
            own, theirs = query_bits[word, :, q], star_bits[word]
            a, b, c, d = own[0], own[1], own[2], own[3]
            for star in range(len(at_least)):
                unequal = (a ^ theirs[0, star]) | (b ^ theirs[1, star])
                at_least[star] += count_bits(unequal | (c ^ theirs[2, star]) | (d ^ theirs[3, star]))
        worst = found[q, -1] >> ROW_BITS
        for star in range(len(leaves)):
            if at_least[star] < worst:
                candidate = _differing(leaves[star], queries[q]) << ROW_BITS | (first_row + star)
                if candidate < found[q, -1]:
                    insert(found[q], candidate)
                    worst = found[q, -1] >> ROW_BITS


def count_differing(leaves: NDArray[np.uint16], query: NDArray[np.uint16]) -> NDArray[np.int64]:
    """(stars,) number of trees in which each star's leaf is not the query's."""
    differing = np.empty(len(leaves), np.int64)
    _count(read_only(leaves, np.uint16), np.array(query, np.uint16), differing)
    return differing


@borrowing_kernel
def _count(leaves: NDArray[np.uint16], query: NDArray[np.uint16], differing: NDArray[np.int64]) -> None:
    for star in range(len(leaves)):
        differing[star] = _differing(leaves[star], query)


@kernel
def _differing(a: NDArray[np.uint16], b: NDArray[np.uint16]) -> np.int64:
    count = np.uint16(0)
    for tree in range(len(a)):
        count = np.uint16(count + (a[tree] != b[tree]))
    return np.int64(count)
