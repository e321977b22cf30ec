"""The best Gini split of a node: exactly the one that sorting every bin would find, without sorting.

A node's histograms count its real and fake rows in each bucket of each bin. They give the gain of a split
between buckets, and a ceiling on the gain of any split inside one. Only the few buckets whose ceiling
reaches the best gain so far are then walked row by row, in the order that all trees share.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddstar.kernels import kernel, vector_kernel
from oddstar.metric.growing.histograms import Histogram, unpack
from oddstar.metric.growing.pretext import BUCKETS, Pretext
from oddstar.metric.instructions import LANES, prefetch, running_sum

_SLACK = 1e-3
"""Covers float32 rounding in the first pass, so that it never rules out the best split."""

_STRIDE = 64
"""Rows that a walk takes before it asks again whether it can still gain."""

Weights = NDArray[np.float32]
"""(2, BUCKETS + 1) real and fake weight below each edge. They are whole numbers under 2**24, so exact."""


class Node(NamedTuple):
    """The node being split. The arrays are reused from node to node."""

    weight: NDArray[np.uint8]
    """(rows,) times that the bootstrap drew each row; zero for rows outside the node."""
    histogram: Histogram


@vector_kernel
def _gain(real_left: Any, fake_left: Any, real: Any, fake: Any) -> tuple[Any, Any]:
    """Fall in Gini impurity as a fraction, up to a factor that is the same for all splits of a node."""
    left = real_left + fake_left
    imbalance = real_left * fake - fake_left * real
    return imbalance * imbalance, max(left * (real + fake - left), np.float32(1))


@vector_kernel
def _corners(below: Weights, b: int) -> tuple[Any, Any, Any]:
    """The `_gain` before bucket `b`, and then after all of its real rows alone, and all of its fakes alone.

    The gain is convex in the real and fake weight on the left, so inside the bucket it cannot exceed these.
    """
    real, fake = below[0, BUCKETS], below[1, BUCKETS]
    real_0, real_1, fake_0, fake_1 = below[0, b], below[0, b + 1], below[1, b], below[1, b + 1]
    return (
        _gain(real_0, fake_0, real, fake),
        _gain(real_1, fake_0, real, fake),
        _gain(real_0, fake_1, real, fake),
    )


@kernel
def _sum_below(histogram: Histogram, feature: int, sums: Histogram, below: Weights) -> None:
    """Fill in the weight below each of a bin's edges, by way of its running `sums`."""
    total = sums.dtype.type(0)
    for b in range(0, BUCKETS, LANES):
        total = running_sum(sums, b, histogram, feature * BUCKETS + b, total)
    for b in range(BUCKETS):
        below[0, b + 1], below[1, b + 1] = unpack(sums, b)


@vector_kernel
def _may_reach(below: Weights, gain: np.float32) -> bool:
    """Whether any bucket's ceiling reaches `gain`. Few bins pass this, and it needs no division."""
    signs = np.int32(-1)
    for b in range(BUCKETS):
        _, first, second = _corners(below, b)
        signs = np.int32(
            signs
            & np.float32(first[0] - gain * first[1]).view(np.int32)
            & np.float32(second[0] - gain * second[1]).view(np.int32)
        )
    return bool(signs >= 0)


@vector_kernel
def _bound_gains(below: Weights, ceiling: NDArray[np.float32]) -> tuple[np.float32, np.float32]:
    """Fill each bucket's `ceiling`; return the best gain between buckets, and the highest ceiling."""
    # Gains are never negative, so their bit patterns order as they do, and an integer maximum vectorizes.
    reached = highest = np.int32(0)
    for b in range(BUCKETS):
        before, first, second = _corners(below, b)
        limit = max(first[0] / first[1], second[0] / second[1])
        ceiling[b] = limit
        highest = max(highest, np.float32(limit).view(np.int32))
        reached = max(reached, np.float32(before[0] / before[1]).view(np.int32))
    return np.int32(reached).view(np.float32), np.int32(highest).view(np.float32)


@kernel
def _exact_gain(real_left: np.int64, fake_left: np.int64, real: np.int64, fake: np.int64) -> float:
    left, imbalance = real_left + fake_left, float(real_left * fake - fake_left * real)
    return imbalance * imbalance / max(float(left * (real + fake - left)), 1.0)


@kernel
def _walk_bucket(
    pretext: Pretext, node: Node, feature: int, bucket: int, below: Weights, best: float
) -> tuple[float, np.int64]:
    """Try a split before each of the node's rows in one bucket, for as long as one may still beat `best`.

    Returns the best gain and the first row on its right, or `best` and -1 if no split beats it.
    """
    real, fake = np.int64(below[0, BUCKETS]), np.int64(below[1, BUCKETS])
    real_left, fake_left = np.int64(below[0, bucket]), np.int64(below[1, bucket])
    real_end, fake_end = np.int64(below[0, bucket + 1]), np.int64(below[1, bucket + 1])
    order, rank = pretext.order[feature], pretext.rank[feature]
    found = previous = np.int64(-1)
    inside, stop = np.empty(_STRIDE, np.uint32), int(np.int64(pretext.edges[feature, bucket + 1]))
    for start in range(np.int64(pretext.edges[feature, bucket]), stop, _STRIDE):
        ceiling = max(
            _exact_gain(real_end, fake_left, real, fake), _exact_gain(real_left, fake_end, real, fake)
        )
        if ceiling <= best or real_left + fake_left == real_end + fake_end:
            break
        count = np.uint64(0)
        for position in range(start, min(start + _STRIDE, stop)):
            inside[count] = row = order[np.uint64(position)]
            count += np.uint64(node.weight[row] > 0)
        for k in range(count):
            row = inside[k]
            gain = _exact_gain(real_left, fake_left, real, fake)
            if gain > best and real_left + fake_left > 0 and (previous < 0 or rank[previous] < rank[row]):
                best, found = gain, np.int64(row)
            previous, weight = np.int64(row), np.int64(node.weight[row])
            real_weight = weight * (row < pretext.real)
            real_left += real_weight
            fake_left += weight - real_weight
    return best, found


@kernel
def best_split(pretext: Pretext, node: Node, features: NDArray[np.uint32]) -> tuple[np.int64, np.int64]:
    """The best of `features` to split on, and the lowest row of its right side; -1 if all are constant.

    Of equally good splits, the first feature and the lowest threshold win.
    """
    histogram = node.histogram
    sums, below = np.empty(BUCKETS, histogram.dtype), np.zeros((2, BUCKETS + 1), np.float32)
    ceiling = np.empty(BUCKETS, np.float32)
    highest = np.full(len(features), -np.inf, np.float32)
    best = -_SLACK
    for i in range(len(features)):
        for b in range(0, BUCKETS, LANES):
            prefetch(histogram, np.int64(features[min(i + 2, len(features) - 1)]) * BUCKETS + b)
        _sum_below(histogram, features[i], sums, below)
        if _may_reach(below, np.float32(best * (1 - _SLACK))):
            reached, highest[i] = _bound_gains(below, ceiling)
            best = max(best, float(reached) * (1 - _SLACK) - _SLACK)
    best_feature = best_row = np.int64(-1)
    for i, feature in enumerate(features):
        if highest[i] * (1 + _SLACK) < best:
            continue
        _sum_below(histogram, feature, sums, below)
        _bound_gains(below, ceiling)
        for b in range(BUCKETS):
            if ceiling[b] * (1 + _SLACK) >= best and histogram[feature, b]:
                best, row = _walk_bucket(pretext, node, feature, b, below, best)
                if row >= 0:
                    best_feature, best_row = np.int64(feature), row
    return best_feature, best_row
