"""Finding groups of points on a map, each as an outline that a cut can state."""

import numpy as np
from contourpy import contour_generator
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree

SAMPLE = 20_000
"""Most points to cluster."""

_CELLS = (128, 320)
_CORE = 15
_CONTRAST, _SIGMAS = 0.4, 1.2
_STRAY = 10
"""A point is left out of its cluster if its reach is this many times that of nine in ten of the members."""


def find_outlines(xy: NDArray[np.float64], min_size: int) -> list[NDArray[np.float64]]:
    """Cluster points by their density, and draw a polygon around each cluster.

    Parameters
    ----------
    xy : (n, 2) at most `SAMPLE` points
    min_size : the fewest points in a cluster

    Returns
    -------
    Each cluster's (m, 2) vertices, for the even-odd rule. They do not overlap. There are none if the points
    do not split.
    """
    if len(xy) < 2 * min_size or not np.ptp(xy, axis=0).any():
        return []
    core = min(_CORE, min_size - 1)
    labels = _clusters(xy, min_size, core)
    if labels.max() < 1:
        return []
    x, y, owner = _territories(xy, labels, core)
    return [_outline(x, y, owner == label) for label in np.unique(owner[owner >= 0])]


def _clusters(xy: NDArray[np.float64], min_size: int, core: int) -> NDArray[np.int64]:
    """(n,) labels, -1 for none. Points are joined from the densest down, as in HDBSCAN.

    Two sets stay apart if each holds clearly more points than it would at the density where they meet: by
    40%, and by 1.2 standard deviations more. So a peninsula is a cluster, and a chance clump is not.
    """
    apart, near = KDTree(xy).query(xy, min(2 * _CORE + 1, len(xy)))
    area = np.maximum(apart[:, core], 1e-6 * np.ptp(xy)) ** 2  # The inverse of the density.
    reach = np.maximum(np.maximum(area[:, None], area[near]), apart**2)
    first = np.repeat(np.arange(len(xy)), near.shape[1])
    tree = minimum_spanning_tree(coo_array((reach.ravel(), (first, near.ravel())), (len(xy),) * 2)).tocoo()
    parent, size, total = list(range(len(xy))), [1] * len(xy), area.tolist()

    def root(point: int) -> int:
        while parent[point] != point:
            point = parent[point]
        return point

    def stands_out(one: int, level: float) -> bool:
        count = size[one]
        return count >= min_size and count - total[one] / level > _CONTRAST * count + _SIGMAS * count**0.5

    for level, *ends in sorted(zip(tree.data.tolist(), tree.row.tolist(), tree.col.tolist(), strict=True)):
        small, large = sorted(map(root, ends), key=size.__getitem__)
        if not (stands_out(small, level) and stands_out(large, level)):
            parent[small] = large
            size[large] += size[small]
            total[large] += total[small]
    roots = np.array([one if size[one] >= min_size else -1 for one in map(root, range(len(xy)))])
    return np.unique(np.append(roots, -1), return_inverse=True)[1][:-1] - 1


def _territories(
    xy: NDArray[np.float64], labels: NDArray[np.int64], core: int
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.int64]]:
    """A grid on which each cell has the label of the nearest point, if it is within that point's reach."""
    # A step of a power of two keeps the vertices exact in a few decimals, and so the cut short.
    cells = np.clip(4 * np.sqrt(len(xy)), *_CELLS)
    step = 2.0 ** np.ceil(np.log2(np.ptp(xy, axis=0).max() / cells))
    low, high = np.floor(xy.min(axis=0) / step) - 8, np.ceil(xy.max(axis=0) / step) + 9
    x, y = (np.arange(low[axis], high[axis]) * step for axis in (0, 1))
    tree = KDTree(xy)
    reach = np.maximum(tree.query(xy, [core])[0][:, 0], 2 * step)
    labels = _without_strays(labels, reach)
    apart, nearest = tree.query(np.stack(np.meshgrid(x, y), axis=-1), distance_upper_bound=reach.max())
    owner = np.where(apart <= np.append(reach, 0)[nearest], np.append(labels, -1)[nearest], -1)
    owner[[0, -1]] = owner[:, [0, -1]] = -1
    return x, y, owner


def _without_strays(labels: NDArray[np.int64], reach: NDArray[np.float64]) -> NDArray[np.int64]:
    """A cluster is given every lone point that is closer to it than the next cluster is, however far."""
    usual = np.array([np.quantile(reach[labels == label], 0.9) for label in range(labels.max() + 1)])
    return np.where(reach > _STRAY * usual[labels], -1, labels)


def _outline(x: NDArray[np.float64], y: NDArray[np.float64], cells: NDArray[np.bool_]) -> NDArray[np.float64]:
    """All of a region's rings as one polygon: the way to each ring is traced back, and so cancels."""
    rings = [_corners(np.asarray(ring)) for ring in contour_generator(x, y, cells.astype(float)).lines(0.5)]
    home = rings[0][:1]
    return np.concatenate([rings[0], *(np.concatenate([ring, home]) for ring in rings[1:])])


def _corners(ring: NDArray[np.float64]) -> NDArray[np.float64]:
    """A closed line without the points at which it runs straight on."""
    direction = np.sign(np.diff(ring, axis=0))
    return ring[np.r_[True, (direction[1:] != direction[:-1]).any(axis=1), True]]
