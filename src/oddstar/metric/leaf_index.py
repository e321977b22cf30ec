"""Exact neighbors of many stars at once, from one bitmap for each leaf.

A leaf's bitmap marks the stars in it. Adding up the bitmaps of a query's leaves counts, for every star, the
trees that it shares with the query. Similar queries agree in most trees, so each starts from the sums of
its group's commonest leaves and corrects them for the other trees.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddstar.kernels import aligned, borrowing_kernel, kernel
from oddstar.metric.binary_sums import add_all, invert, mark_at_least
from oddstar.metric.instructions import trailing_zeros
from oddstar.metric.leaf_scan import ROW_BITS, insert, no_candidates
from oddstar.progress import Advance
from oddstar.threads import map_chunks, map_threads

_STARS = 12_800
"""Stars indexed at a time: few enough that the bitmaps of common leaves stay in cache."""
_QUERIES = 1024
_GROUP = 128


class _Index(NamedTuple):
    first_row: int
    stars: int
    slot: NDArray[np.int32]
    """(trees, leaves) each leaf's row in `bitmaps`. Row 0 is empty, for the leaves without stars."""
    bitmaps: NDArray[np.uint64]
    """(occupied leaves + 1, words)"""


def search(
    parts: Sequence[NDArray[np.uint16]], queries: NDArray[np.uint16], k: int, advance: Advance
) -> NDArray[np.int64]:
    """(queries, k) the best candidates, in order, as from `leaf_scan.search`."""
    # Similar queries side by side reuse the same bitmaps.
    order = np.lexsort(queries[:, :16].T)
    queries = np.ascontiguousarray(queries[order], np.uint16)
    found, stars, query_leaves = no_candidates(queries, k), sum(map(len, parts)), int(queries.max()) + 1

    commonest = np.concatenate(
        map_chunks(lambda rows: _commonest_leaves(queries[rows]), len(queries), 8 * _QUERIES)
    )

    def make_index(block: tuple[int, NDArray[np.uint16]]) -> _Index:
        number, leaves = block
        slot = np.zeros((queries.shape[1], max(query_leaves, int(leaves.max()) + 1)), np.int32)
        bitmaps = aligned((_number_leaves(leaves, slot), -(-len(leaves) // 512) * 8), np.uint64)
        bitmaps.fill(0)
        _mark_stars(leaves, slot, bitmaps)
        return _Index(number * _STARS, len(leaves), slot, bitmaps)

    def search_block(index: _Index, rows: slice) -> None:
        trees, words = queries.shape[1], index.bitmaps.shape[1]
        levels = -(-(trees + 1).bit_length() // 3)
        carries, digits = (
            aligned((levels, trees // 8 + 2, words), np.uint64),
            aligned((2, 3 * levels, words), np.uint64),
        )
        _search(index, queries[rows], commonest[rows.start // _GROUP :], carries, digits, found[rows])

    for index in map_threads(make_index, enumerate(_blocks(parts))):
        map_chunks(partial(search_block, index), len(queries), _QUERIES)
        advance(index.stars / stars)
    return found[np.argsort(order)]


def _blocks(parts: Sequence[NDArray[np.uint16]]) -> Iterator[NDArray[np.uint16]]:
    """The same rows in blocks of `_STARS`, however they were parted."""
    pieces, room = [], _STARS
    for part in parts:
        while len(part):
            pieces.append(part[:room])
            part, room = part[room:], room - len(pieces[-1])
            if not room:
                yield np.concatenate(pieces)
                pieces, room = [], _STARS
    if pieces:
        yield np.concatenate(pieces)


@kernel
def _commonest_leaves(queries: NDArray[np.uint16]) -> NDArray[np.uint16]:
    """(groups, trees) the leaf that most of a group is in, if there is one (Boyer and Moore's vote)."""
    commonest = np.zeros((-(-len(queries) // _GROUP), queries.shape[1]), np.uint16)
    for group in range(len(commonest)):
        leader, lead = commonest[group], np.zeros(queries.shape[1], np.int16)
        for q in range(group * _GROUP, min((group + 1) * _GROUP, len(queries))):
            for tree in range(len(leader)):
                own, held, votes = queries[np.uint64(q), tree], leader[tree], lead[tree]
                chosen = held if votes else own
                leader[tree], lead[tree] = chosen, votes + 2 * (chosen == own) - 1
    return commonest


@kernel
def _number_leaves(leaves: NDArray[np.uint16], slot: NDArray[np.int32]) -> int:
    """Give each occupied leaf a bitmap, and return the number of bitmaps."""
    used = 1
    for star in range(len(leaves)):
        for tree in range(leaves.shape[1]):
            if slot[tree, leaves[star, tree]] == 0:
                slot[tree, leaves[star, tree]] = used
                used += 1
    return used


@kernel
def _mark_stars(leaves: NDArray[np.uint16], slot: NDArray[np.int32], bitmaps: NDArray[np.uint64]) -> None:
    for star in range(len(leaves)):
        for tree in range(leaves.shape[1]):
            bitmaps[slot[tree, leaves[star, tree]], star // 64] |= np.uint64(1) << np.uint64(star % 64)


@borrowing_kernel
def _add_leaves(
    index: _Index,
    leaves: NDArray[np.uint16],
    trees: NDArray[np.uint32],
    picks: NDArray[np.uint32],
    carries: NDArray[np.uint64],
    digits: NDArray[np.uint64],
) -> None:
    """Add to each star's number in `digits` how many of some `trees` have it in the given leaf."""
    count = 0
    for tree in trees:
        picks[count] = index.slot[tree, leaves[tree]]
        count += picks[count] > 0
    add_all(index.bitmaps, picks, count, carries, digits)


@borrowing_kernel
def _keep_nearest(
    index: _Index, digits: NDArray[np.uint64], trees: int, marks: NDArray[np.uint64], found: NDArray[np.int64]
) -> None:
    """Insert into the sorted `found` every star that is nearer than its last entry."""
    least, too_high = trees + 1 - (found[-1] >> ROW_BITS), trees + 1
    marked = mark_at_least(digits, least, marks)
    if marked > 2 * len(found):  # Raising the bar by bisection costs less than inserting them all.
        while marked > 1.5 * len(found) and least + 1 < too_high:
            middle = (least + too_high) // 2
            count = mark_at_least(digits, middle, marks)
            if count < len(found):
                too_high = middle
            else:
                least, marked = middle, count
        mark_at_least(digits, least, marks)
    for w, enough in enumerate(marks):
        while enough:
            bit = trailing_zeros(enough)
            enough &= enough - np.uint64(1)
            star, shared = 64 * w + np.int64(bit), np.int64(0)
            for digit in range(len(digits)):
                shared |= np.int64(digits[digit, w] >> bit & np.uint64(1)) << digit
            candidate = (trees - shared) << ROW_BITS | (index.first_row + star)
            if star < index.stars and candidate < found[-1]:
                insert(found, candidate)


@kernel
def _search(
    index: _Index,
    queries: NDArray[np.uint16],
    commonest: NDArray[np.uint16],
    carries: NDArray[np.uint64],
    sums: NDArray[np.uint64],
    found: NDArray[np.int64],
) -> None:
    trees, group_digits, digits = queries.shape[1], sums[0], sums[1]
    every, differing = np.arange(trees).astype(np.uint32), np.empty(trees, np.uint32)
    picks, marks = np.empty(trees + 8, np.uint32), np.empty(digits.shape[1], np.uint64)
    carries[:, 0] = 0
    for q in range(len(queries)):
        query, common = queries[q], commonest[q // _GROUP]
        if q % _GROUP == 0:
            group_digits.fill(0)
            _add_leaves(index, common, every, picks, carries, group_digits)
        count = 0
        for tree in range(trees):
            differing[np.uint64(count)] = tree
            count += query[tree] != common[tree]
        if 2 * count < trees:
            invert(group_digits, digits)  # Adding to inverted digits subtracts.
            _add_leaves(index, common, differing[:count], picks, carries, digits)
            invert(digits, digits)
            _add_leaves(index, query, differing[:count], picks, carries, digits)
        else:
            digits.fill(0)
            _add_leaves(index, query, every, picks, carries, digits)
        _keep_nearest(index, digits, trees, marks, found[q])
