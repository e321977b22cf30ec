"""Exact neighbors of a few stars, by comparing each with every star."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from oddstar.kernels import borrowing_kernel, kernel, read_only
from oddstar.metric.instructions import BYTES, unequal_bytes
from oddstar.progress import Advance
from oddstar.threads import chunks, map_threads

ROW_BITS = 40
"""A candidate is one integer, ``differing trees << ROW_BITS | row``, so that ties go to the lower row."""
_STARS = 32_768
_IN_CACHE = 32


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
        leaves, found = read_only(block[1], np.uint16), no_candidates(queries, k)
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
    """The leaves' low bytes compare faster, and rule out nearly all stars."""
    width = -(-queries.shape[1] // BYTES) * BYTES
    query_bytes, star_bytes = (
        np.zeros((len(queries), width), np.uint8),
        np.zeros((_IN_CACHE, width), np.uint8),
    )
    _low_bytes(queries, query_bytes)
    for first in range(0, len(leaves), _IN_CACHE):
        group = leaves[first : first + _IN_CACHE]
        _low_bytes(group, star_bytes)
        _sift(group, star_bytes, first_row + first, queries, query_bytes, found)


@kernel
def _low_bytes(leaves: NDArray[np.uint16], out: NDArray[np.uint8]) -> None:
    for star in range(len(leaves)):
        for tree in range(leaves.shape[1]):
            out[star, tree] = leaves[star, tree]


@borrowing_kernel
def _sift(
    leaves: NDArray[np.uint16],
    star_bytes: NDArray[np.uint8],
    first_row: int,
    queries: NDArray[np.uint16],
    query_bytes: NDArray[np.uint8],
    found: NDArray[np.int64],
) -> None:
    width = star_bytes.shape[1]
    for q in range(len(queries)):
        worst = found[q, -1] >> ROW_BITS
        for star in range(len(leaves)):
            at_least = 0
            for at in range(0, width, BYTES):
                at_least += unequal_bytes(star_bytes, star * width + at, query_bytes, q * width + at)
            if at_least < worst:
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
