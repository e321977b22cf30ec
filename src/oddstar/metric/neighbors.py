"""Exact nearest neighbors. The distance is the share of trees in which two stars' leaves differ."""

import sys
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from oddstar.progress import Advance, no_progress
from oddstar.threads import chunks

_FEW_QUERIES = 1500
"""Up to here, scanning the leaves costs less than indexing them."""
_SCAN_STARS = 2048


def distances(a: NDArray[np.uint16], b: NDArray[np.uint16]) -> NDArray[np.float32]:
    """(len(a), len(b)) distances between two sets of leaves, the first of them small."""
    # Loading Numba takes longer than NumPy does for a million stars, so a quick command does without it.
    if "numba" in sys.modules:
        from oddstar.metric.leaf_scan import count_differing
    else:
        count_differing = count_with_numpy
    differing = np.array([count_differing(b, query) for query in a]).reshape(len(a), len(b))
    return (differing / a.shape[1]).astype(np.float32)


def nearest(
    parts: Sequence[NDArray[np.uint16]], queries: NDArray[np.uint16], k: int, advance: Advance = no_progress
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The `k` nearest stars to each query, or all stars if there are fewer.

    Parameters
    ----------
    parts : (stars, trees) leaves of the stars to search, whose rows are numbered through all parts
    queries : (queries, trees) leaves. One that is among the stars finds itself.
    advance : called with shares of the work, which add up to 1

    Returns
    -------
    rows, distance : (queries, k), nearest first, ties by row
    """
    from oddstar.metric import leaf_index, leaf_scan

    method = leaf_scan if len(queries) <= _FEW_QUERIES else leaf_index
    found = method.search(parts, queries, min(k, sum(map(len, parts))), advance)
    differing, rows = np.divmod(found, 2**leaf_scan.ROW_BITS)
    return rows, (differing / queries.shape[1]).astype(np.float32)


def count_with_numpy(leaves: NDArray[np.uint16], query: NDArray[np.uint16]) -> NDArray[np.int64]:
    """(stars,) number of trees in which each star's leaf is not the query's."""
    trees = len(query)
    counts = np.empty(len(leaves), np.int64)
    # One byte for each tree, padded to whole words, so that eight trees are counted in each step.
    differs = np.zeros((min(len(leaves), _SCAN_STARS), -(-trees // 8) * 8), np.bool_)
    for rows in chunks(len(leaves), _SCAN_STARS):
        used = differs[: rows.stop - rows.start]
        np.not_equal(leaves[rows], query, out=used[:, :trees])
        counts[rows] = np.einsum("ij->i", np.bitwise_count(used.view(np.uint64)), dtype=np.uint16)
    return counts
