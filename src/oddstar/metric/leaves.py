"""The leaf in which each star ends up in each tree."""

import numpy as np
from numpy.typing import NDArray

from oddstar.kernels import aligned, kernel, read_only
from oddstar.metric.forest import Forest
from oddstar.metric.instructions import at_most, trailing_zeros
from oddstar.threads import map_chunks

MAX_LEAVES = 2**16
_GROUP = 64
"""Stars that go down a tree together, a bit for each. Their flux, turned on its side, stays in cache."""


def find_leaves(forest: Forest, flux: NDArray[np.floating]) -> NDArray[np.uint16]:
    """(stars, trees) leaf numbers of (stars, bins) finite spectra."""
    if flux.ndim != 2 or flux.shape[1] != forest.bins:
        raise ValueError(
            f"The forest takes spectra of {forest.bins} bins, not an array of shape {flux.shape}."
        )
    leaves = np.empty((len(flux), forest.trees), np.uint16)

    def descend(rows: slice) -> None:
        spectra, turned = read_only(flux[rows], np.float32), aligned((forest.bins, _GROUP), np.float32)
        _descend(
            forest.start, forest.feature, forest.threshold, forest.children, spectra, turned, leaves[rows]
        )

    map_chunks(descend, len(flux), 8 * _GROUP)
    return leaves


@kernel
def _descend(
    start: NDArray[np.int64],
    feature: NDArray[np.int32],
    threshold: NDArray[np.float32],
    children: NDArray[np.int32],
    flux: NDArray[np.float32],
    turned: NDArray[np.float32],
    leaves: NDArray[np.uint16],
) -> None:
    """Walking one star waits on memory at every step, so a whole group is tested at each split at once."""
    # The stars that reach each split, and from the far end each leaf, as `children` numbers them.
    reach = np.empty(2 * np.diff(start).max() + 1, np.uint64)
    for first in range(0, len(flux), _GROUP):
        group = flux[first : first + _GROUP]
        _turn(group, turned)
        for tree in range(len(start) - 1):
            splits = slice(start[tree], start[tree + 1])
            reach[0 if splits.stop > splits.start else -1] = ~np.uint64(0) >> np.uint64(_GROUP - len(group))
            _share_out(turned, feature[splits], threshold[splits], children[splits], reach)
            for leaf in range(splits.stop - splits.start + 1):
                stars = reach[~leaf]
                while stars:
                    leaves[np.uint64(first) + trailing_zeros(stars), tree] = leaf
                    stars &= stars - np.uint64(1)


@kernel
def _turn(group: NDArray[np.float32], turned: NDArray[np.float32]) -> None:
    """Transpose, sixteen stars at a time; a short group is padded with its last star."""
    last = len(group) - 1
    for first in range(0, _GROUP, 16):
        for b in range(len(turned)):
            for i in range(16):
                turned[b, np.uint64(first + i)] = group[np.uint64(min(first + i, last)), b]


@kernel
def _share_out(
    turned: NDArray[np.float32],
    feature: NDArray[np.int32],
    threshold: NDArray[np.float32],
    children: NDArray[np.int32],
    reach: NDArray[np.uint64],
) -> None:
    """Hand the stars of each of a tree's splits to its children, which come after it."""
    for split in range(len(feature)):
        stars = reach[split]
        left = stars & at_most(turned, feature[split] * _GROUP, threshold[split]) if stars else stars
        reach[children[split, 0]], reach[children[split, 1]] = left, stars ^ left
