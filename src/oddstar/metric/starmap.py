"""The UMAP map: shaped by a sample of the stars, with every other star placed on it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from oddstar.metric.graph import Graph, directed_graph, symmetric_graph
from oddstar.metric.layout import fit_curve, lay_out, settle
from oddstar.metric.neighbors import distances, nearest
from oddstar.metric.sampling import generator, hash_text, mix
from oddstar.metric.settings import MapSettings
from oddstar.metric.stored import StoredArrays
from oddstar.progress import Advance, no_progress
from oddstar.threads import chunks, map_threads

_LANDMARKS = 64
_SMOOTHING_STEPS = 60
_PLACED_AT_ONCE = 100_000
_FAR = 2.0
"""Map units. Linked stars settle within about one."""


@dataclass(frozen=True, eq=False)
class StarMap(StoredArrays):
    """The distinct stars that shaped a map, and where they lie."""

    leaves: NDArray[np.uint16]
    """(fitted, trees)"""
    xy: NDArray[np.float32]
    """(fitted, 2)"""
    neighbors: int
    a: float
    b: float
    """UMAP's curve, which follows from `min_dist`."""
    reach: float
    """99.9% of the fitted stars have another within this distance."""
    poor: NDArray[np.bool_] | None = None
    """(fitted,) as in a `Placement`. With it, fitted stars need no second search for their neighbors."""


@dataclass(frozen=True, eq=False)
class Placement:
    """Where stars lie on a map."""

    xy: NDArray[np.float32]
    """(stars, 2), always finite."""
    poor: NDArray[np.bool_]
    """(stars,) no other fitted star is within the map's `reach`, or most of its links end far from it."""


def fit_map(
    leaves: NDArray[np.uint16], settings: MapSettings, seed: int, advance: Advance = no_progress
) -> StarMap:
    """Lay out (stars, trees) leaves. Stars with identical leaves count once."""
    leaves = np.ascontiguousarray(leaves[np.sort(np.unique(_keys(leaves), return_index=True)[1])])
    a, b = fit_curve(settings.min_dist)
    if len(leaves) == 1:
        advance(1)
        return StarMap(leaves, np.zeros((1, 2), np.float32), settings.neighbors, a, b, 0.0, np.zeros(1, bool))
    rows, distance = nearest([leaves], leaves, settings.neighbors, lambda share: advance(0.3 * share))
    graph = symmetric_graph(links := directed_graph(rows[:, 1:], distance[:, 1:]))
    keys = _keys(leaves) ^ hash_text(f"{seed} layout")
    xy = lay_out(graph, _first_places(leaves, graph, seed), keys, a, b, lambda share: advance(0.7 * share))
    star_map = StarMap(leaves, xy, settings.neighbors, a, b, float(np.quantile(distance[:, 1], 0.999)))
    return replace(star_map, poor=_is_poor(star_map, links, xy, distance[:, 1]))


def place(star_map: StarMap, leaves: NDArray[np.uint16]) -> Placement:
    """Place stars by their (stars, trees) leaves. A star's place depends on that star alone.

    One whose leaves are those of a fitted star takes that star's place.
    """
    stars = len(leaves)
    placed = Placement(np.empty((stars, 2), np.float32), np.empty(stars, np.bool_))
    new = np.arange(stars)
    if star_map.poor is not None:
        twin = _twins(star_map.leaves, leaves)
        known, new = twin >= 0, np.flatnonzero(twin < 0)
        placed.xy[known], placed.poor[known] = star_map.xy[twin[known]], star_map.poor[twin[known]]
    for part in (new[some] for some in chunks(len(new), _PLACED_AT_ONCE)):
        found, apart = nearest([star_map.leaves], leaves[part], star_map.neighbors)
        # A fitted star finds itself first, and is judged like any other by its links to the rest.
        fitted, links = apart[:, 0] == 0, max(1, min(star_map.neighbors, len(star_map.leaves)) - 1)
        rows, distance = (
            np.where(fitted[:, None], one[:, -links:], one[:, :links]) for one in (found, apart)
        )
        graph = directed_graph(rows, distance)
        xy = settle(graph, star_map.xy, _keys(leaves[part]), star_map.a, star_map.b)
        xy[fitted] = star_map.xy[found[fitted, 0]]
        placed.xy[part], placed.poor[part] = xy, _is_poor(star_map, graph, xy, distance[:, 0])
    return placed


def _is_poor(
    star_map: StarMap, graph: Graph, xy: NDArray[np.float32], nearest_distance: NDArray[np.float32]
) -> NDArray[np.bool_]:
    rows, weight = graph.neighbor.reshape(len(xy), -1), graph.weight.reshape(len(xy), -1)
    far = np.hypot(*(star_map.xy[rows] - xy[:, None]).T).T > _FAR
    torn = (weight * far).sum(axis=1) > weight.sum(axis=1) / 2
    return np.asarray(torn | (nearest_distance > star_map.reach))


def _twins(fitted: NDArray[np.uint16], leaves: NDArray[np.uint16]) -> NDArray[np.int64]:
    """(stars,) the row in `fitted` that has each star's leaves, or -1."""
    keys, wanted = _keys(fitted), _keys(leaves)
    order = np.argsort(keys)
    twin = order[np.searchsorted(keys[order], wanted).clip(0, len(keys) - 1)]
    return np.where(keys[twin] == wanted, twin, -1)


def _keys(leaves: NDArray[np.uint16]) -> NDArray[np.uint64]:
    """A 64-bit hash of each star's leaves."""
    factors = mix(np.arange(1, leaves.shape[1] + 1, dtype=np.uint64))
    return mix(np.einsum("ij,j->i", leaves, factors))


def _first_places(leaves: NDArray[np.uint16], graph: Graph, seed: int) -> NDArray[np.float32]:
    """Where the layout starts.

    The two principal axes of the distances to a few stars arrange the clusters, linked or not. Averaging over
    neighbors then unfolds each cluster, as the first steps toward UMAP's spectral start.
    """
    profile = distances(leaves[:_LANDMARKS], leaves).T.astype(np.float64)
    profile -= profile.mean(axis=0)
    links = graph.matrix().astype(np.float64)
    total = links.sum(axis=1)[:, None]
    with threadpool_limits(1):  # Threads would change the rounding, and with it the map.
        xy = profile @ np.linalg.eigh(profile.T @ profile).eigenvectors[:, :-3:-1]
        for _ in range(_SMOOTHING_STEPS):
            xy = np.column_stack(list(map_threads(links.dot, xy.T))) / total
            xy = np.linalg.qr(xy - xy.mean(axis=0)).Q
    xy += generator(seed, "first places").normal(scale=1e-4 * np.ptp(xy), size=xy.shape)
    return np.ascontiguousarray(10 * (xy - xy.min(axis=0)) / np.ptp(xy, axis=0), np.float32)
