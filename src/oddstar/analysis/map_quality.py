"""How well a map keeps each star's true neighbors near it."""

import math

import numpy as np
from numpy.typing import NDArray

from oddstar.kernels import kernel
from oddstar.metric.neighbors import nearest
from oddstar.threads import map_chunks

REFERENCE_STARS = 10_000
"""Neighbors are sought among this many stars, so that the cost is linear in the size of the atlas."""
TRUE_NEIGHBORS = 15
MAP_NEIGHBORS = 60
_TILE = 64
"""Stars close together on the map, which share one list of the reference stars around them."""


def kept_neighbors(
    leaves: NDArray[np.uint16],
    xy: NDArray[np.floating],
    own: NDArray[np.int64],
    reference_leaves: NDArray[np.uint16],
    reference_xy: NDArray[np.floating],
) -> NDArray[np.float64]:
    """The share of each star's 15 nearest reference stars in the forest that are among its 60 on the map.

    Parameters
    ----------
    leaves, xy : (n, trees) and (n, 2)
    own : (n,) each star's row among the reference stars, or -1: a star is not its own neighbor
    reference_leaves, reference_xy : (m, trees) and (m, 2). Under 240 stars, the 60 shrinks to m / 4.
    """
    from scipy.spatial import KDTree

    on_map = min(MAP_NEIGHBORS, len(reference_xy) // 4)
    true = min(TRUE_NEIGHBORS, on_map)
    rows, _ = nearest([reference_leaves], leaves, true + 1)
    counted = rows != own[:, None]
    counted[counted.all(axis=1), -1] = False
    reference, xy = np.array(reference_xy, np.float64), np.array(xy, np.float64)
    tiles = _tiles(xy)
    centers = xy[tiles].mean(axis=1)
    # No star's nearest lie further from its tile's center than the center's own, plus the way there and back.
    spread = np.linalg.norm(xy[tiles] - centers[:, None], axis=2).max(axis=1)
    radii = (KDTree(reference).query(centers, [on_map + 1])[0][:, 0] + 2 * spread) * (1 + 1e-6)
    room, near = on_map + (own >= 0), np.empty(rows.shape, np.bool_)
    map_chunks(
        lambda part: _are_near(xy, tiles[part], centers[part], radii[part], reference, rows, room, near),
        len(tiles),
        64,
    )
    return (near & counted).sum(axis=1) / true


def _tiles(xy: NDArray[np.float64]) -> NDArray[np.int64]:
    """(tiles, _TILE) rows of stars, by strips across the map. The last star fills up the last tile."""
    strip = np.empty(len(xy), np.int64)
    strip[np.argsort(xy[:, 0])] = np.arange(len(xy)) // (_TILE * (1 + math.isqrt(len(xy) // _TILE)))
    return np.pad(np.lexsort((xy[:, 1], strip)), (0, -len(xy) % _TILE), "edge").reshape(-1, _TILE)


@kernel
def _are_near(
    xy: NDArray[np.float64],
    tiles: NDArray[np.int64],
    centers: NDArray[np.float64],
    radii: NDArray[np.float64],
    reference: NDArray[np.float64],
    rows: NDArray[np.int64],
    room: NDArray[np.int64],
    near: NDArray[np.bool_],
) -> None:
    """Tell for each of a star's `rows` whether fewer than `room` reference stars are closer on the map."""
    around, squares = np.empty_like(reference), np.empty(len(reference))
    for tile in range(len(tiles)):
        count = 0
        for other in range(len(reference)):
            if _square(centers, tile, reference, other) <= radii[tile] ** 2:
                around[count, 0], around[count, 1] = reference[other, 0], reference[other, 1]
                count += 1
        for star in tiles[tile]:
            for other in range(count):
                squares[other] = _square(xy, star, around, other)
            for place in range(rows.shape[1]):
                own, closer = _square(xy, star, reference, rows[star, place]), 0
                for other in range(count):
                    closer += squares[other] < own
                near[star, place] = closer < room[star]


@kernel
def _square(a: NDArray[np.float64], i: int, b: NDArray[np.float64], j: int) -> float:
    return float((a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2)
