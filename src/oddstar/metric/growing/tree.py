"""Growing one tree.

Real and fake rows have the same distribution in every bin, so most splits peel a few rows off a tail and
trees are long chains. The grower therefore follows the larger child and keeps its histograms, taking away
the rows peeled off. Smaller children wait on a stack, the largest of them with their own histograms.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddstar.kernels import kernel
from oddstar.metric.growing.histograms import Histogram, count_rows
from oddstar.metric.growing.pretext import BUCKETS, Counts, Pretext
from oddstar.metric.growing.splitter import Node, best_split
from oddstar.metric.instructions import random_below

_WORTH_KEEPING = 200
"""Counting this many rows twice costs more than putting their histogram aside."""
# Where a waiting node's histogram is.
_IN_PLACE, _SET_ASIDE, _NOWHERE = range(3)


class Tree(NamedTuple):
    """One tree's part of each `Forest` array, and its votes."""

    feature: NDArray[np.int32]
    threshold: NDArray[np.float32]
    children: NDArray[np.int32]
    real_share: NDArray[np.float32]
    """(leaves,) share of each leaf's training weight that is real."""


def grow_tree(
    pretext: Pretext,
    weight: NDArray[np.uint8],
    root: Histogram,
    spare: Histogram,
    tried: int,
    min_split: int,
    seed: np.uint64,
) -> Tree:
    """Grow a tree on rows drawn `weight` times each, trying `tried` bins at each split.

    `root` is their histogram, from `count_roots`, and `spare` is room for some more. Both are overwritten.
    """
    rows = np.flatnonzero(weight).astype(pretext.order.dtype)
    most = len(rows)
    tree = Tree(
        np.empty(most, np.int32),
        np.empty(most, np.float32),
        np.empty((most, 2), np.int32),
        np.empty(most, np.float32),
    )
    node = Node(weight.copy(), root)
    features = np.arange(len(pretext.rank), dtype=np.uint32)
    splits = _grow(pretext, node, spare, tree, rows, weight, features, tried, min_split, seed)
    return Tree(
        tree.feature[:splits].copy(),
        tree.threshold[:splits].copy(),
        tree.children[:splits].copy(),
        tree.real_share[: splits + 1].copy(),
    )


@kernel
def draw_features(features: NDArray[np.uint32], start: int, stop: int, seed: np.uint64, split: int) -> None:
    """Shuffle randomly chosen bins from ``features[start:]`` into ``features[start:stop]``."""
    for i in range(start, stop):
        j = i + random_below(seed, split * len(features) + i, len(features) - i)
        features[i], features[j] = features[j], features[i]


@kernel
def _split_node(
    pretext: Pretext, node: Node, features: NDArray[np.uint32], tried: int, seed: np.uint64, split: int
) -> tuple[np.int64, np.int64]:
    """`best_split` among `tried` random bins, and among further ones only while all have been constant."""
    start, stop = 0, tried
    feature = row = np.int64(-1)
    while feature < 0 and start < len(features):
        draw_features(features, start, stop, seed, split)
        feature, row = best_split(pretext, node, features[start:stop])
        start, stop = stop, stop + 1
    return feature, row


@kernel
def _partition(
    pretext: Pretext, feature: np.int64, rows: Counts, first_right: np.int64
) -> tuple[int, np.float32]:
    """Move the left side's rows to the front, keeping order. Return their number and the threshold."""
    rank, order = pretext.rank[feature], pretext.order[feature]
    right, limit = np.empty_like(rows), rank[first_right]
    lefts = rights = np.uint64(0)
    last = np.uint32(0)
    for row in rows:
        if rank[row] < limit:
            last = max(last, rank[row])
            rows[lefts] = row
            lefts += np.uint64(1)
        else:
            right[rights] = row
            rights += np.uint64(1)
    for i in range(rights):
        rows[lefts + i] = right[i]
    highest_left, lowest_right = pretext.flux[order[last], feature], pretext.flux[order[limit], feature]
    middle = np.float32(highest_left / 2 + lowest_right / 2)
    return int(np.int64(lefts)), middle if middle < lowest_right else highest_left


@kernel
def _weigh(node: Node, rows: Counts, weight: NDArray[np.uint8], inside: np.int64) -> None:
    for row in rows:
        node.weight[row] = weight[row] * inside


@kernel
def _real_share(pretext: Pretext, rows: Counts, weight: NDArray[np.uint8]) -> float:
    real = total = 0
    for row in rows:
        real += weight[row] * (row < pretext.real)
        total += weight[row]
    return real / total


@kernel
def _is_open(pretext: Pretext, rows: Counts, min_split: int) -> bool:
    """Whether a node has enough rows to split, and both kinds."""
    return bool(len(rows) >= min_split and rows[0] < pretext.real <= rows[-1])


@kernel
def _set_aside(pretext: Pretext, node: Node, rows: Counts, aside: Histogram) -> None:
    """Move some rows from the node's histogram to one of their own."""
    aside.fill(0)
    count_rows(pretext, aside, rows, node.weight, np.int64(1))
    for b in range(len(aside)):
        for bucket in range(BUCKETS):
            node.histogram[b, bucket] -= aside[b, bucket]


@kernel
def _take_back(node: Node, aside: Histogram) -> None:
    for b in range(len(aside)):
        for bucket in range(BUCKETS):
            node.histogram[b, bucket] = aside[b, bucket]


@kernel
def _grow(
    pretext: Pretext,
    node: Node,
    spare: Histogram,
    tree: Tree,
    rows: Counts,
    weight: NDArray[np.uint8],
    features: NDArray[np.uint32],
    tried: int,
    min_split: int,
    seed: np.uint64,
) -> int:
    """Fill `tree` and return its number of splits. A node is a run of `rows`, kept in increasing order."""
    splits = leaves = aside = 0
    # Each entry: the node's run, its place in `children.flat`, and where its histogram is.
    stack = [(0, len(rows), -1, _IN_PLACE)]
    while stack:
        start, stop, slot, source = stack.pop()
        mine = rows[start:stop]
        feature = row = np.int64(-1)
        if _is_open(pretext, mine, min_split):
            if source == _SET_ASIDE:
                aside -= 1
                _take_back(node, spare[aside])
            elif source == _NOWHERE:
                node.histogram.fill(0)
                count_rows(pretext, node.histogram, mine, weight, np.int64(1))
            if source != _IN_PLACE:
                _weigh(node, mine, weight, np.int64(1))
            feature, row = _split_node(pretext, node, features, tried, seed, splits)
        if slot >= 0:
            tree.children[slot // 2, slot % 2] = splits if feature >= 0 else ~leaves
        if feature < 0:
            _weigh(node, mine, weight, np.int64(0))
            tree.real_share[leaves] = _real_share(pretext, mine, weight)
            leaves += 1
            continue
        lefts, tree.threshold[splits] = _partition(pretext, feature, mine, row)
        tree.feature[splits] = feature
        left, right = (start, start + lefts, 2 * splits), (start + lefts, stop, 2 * splits + 1)
        smaller, larger = (left, right) if 2 * lefts < len(mine) else (right, left)
        peeled, source = rows[smaller[0] : smaller[1]], _NOWHERE
        if _is_open(pretext, rows[larger[0] : larger[1]], min_split):
            if aside < len(spare) and _is_open(pretext, peeled, max(min_split, _WORTH_KEEPING)):
                _set_aside(pretext, node, peeled, spare[aside])
                aside, source = aside + 1, _SET_ASIDE
            else:
                count_rows(pretext, node.histogram, peeled, weight, np.int64(-1))
        _weigh(node, peeled, weight, np.int64(0))
        stack.append((smaller[0], smaller[1], smaller[2], source))
        stack.append((larger[0], larger[1], larger[2], _IN_PLACE))
        splits += 1
    return splits
