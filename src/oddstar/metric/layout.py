"""UMAP's stochastic gradient descent, arranged so that each star moves by itself.

In each epoch a star sees the others where the previous epoch left them. The same kernel therefore lays out
the map on any number of threads with one result, and places a new star on a map that stays fixed.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddstar.kernels import borrowing_kernel, kernel
from oddstar.metric.graph import Graph
from oddstar.metric.instructions import random_below, random_bits
from oddstar.progress import Advance
from oddstar.threads import map_chunks

_PULLS = 2
"""UMAP samples a link once from each end, and moves both ends each time."""
_REPULSIONS = 5
"""Random stars that push, each time that a link is sampled."""
_MAX_STEP = np.float32(4)
_STARS = 4096
_TOGETHER = 128


class _Forces(NamedTuple):
    """Gradient factors, tabulated by the top 16 bits of the float32 squared distance."""

    pull: NDArray[np.float32]
    push: NDArray[np.float32]


class _Turns(NamedTuple):
    """The links that pull some stars in one epoch. No star has two in one turn."""

    size: NDArray[np.int64]
    """(turns,)"""
    links: NDArray[np.uint32]
    """(turns, _TOGETHER, 2) a star, and which of its links."""


def fit_curve(min_dist: float) -> tuple[float, float]:
    """UMAP's a and b: ``1 / (1 + a d**(2b))`` stays near 1 up to `min_dist`, then falls as ``exp(-d)``."""
    from scipy.optimize import curve_fit

    d = np.linspace(0, 3, 300)
    (a, b), _ = curve_fit(lambda d, a, b: 1 / (1 + a * d ** (2 * b)), d, np.minimum(1, np.exp(min_dist - d)))
    return float(a), float(b)


def lay_out(
    graph: Graph, start: NDArray[np.float32], keys: NDArray[np.uint64], a: float, b: float, advance: Advance
) -> NDArray[np.float32]:
    """Optimize (stars, 2) places from `start`. `keys` seed each star's random numbers."""
    epochs = 500 if len(start) <= 10_000 else 300
    forces, xy = _tabulate(a, b), start.copy()

    def move(others: NDArray[np.float32], epoch: int, rows: slice) -> None:
        _descend(graph, forces, keys, others, xy, rows.start, rows.stop, epoch, epoch + 1, epochs, 1.0)

    for epoch in range(epochs):
        map_chunks(partial(move, xy.copy(), epoch), len(xy), _STARS)
        advance(1 / epochs)
    return xy


def settle(
    graph: Graph, fixed: NDArray[np.float32], keys: NDArray[np.uint64], a: float, b: float
) -> NDArray[np.float32]:
    """(stars, 2) places of new stars, each optimized alone among the `fixed` stars that it links to."""
    epochs = 60
    forces, xy = _tabulate(a, b), np.empty((len(keys), 2), np.float32)

    def move(rows: slice) -> None:
        _start_among_neighbors(graph, fixed, xy, rows.start, rows.stop)
        _descend(graph, forces, keys, fixed, xy, rows.start, rows.stop, 0, epochs, epochs, 0.1)

    map_chunks(move, len(xy), _STARS)
    return xy


def _tabulate(a: float, b: float) -> _Forces:
    bits = np.arange(0x7F80, dtype=np.uint32) << 16 | 0x8000
    squared = np.maximum(bits.view(np.float32).astype(np.float64), 1e-12)
    closeness = 1 / (1 + a * squared**b)
    pull = -2 * a * b * squared ** (b - 1) * closeness
    push = 2 * b / (0.001 + squared) * closeness
    return _Forces(pull.astype(np.float32), push.astype(np.float32))


@kernel
def _step(table: NDArray[np.float32], dx: np.float32, dy: np.float32) -> tuple[np.float32, np.float32]:
    factor = table[np.float32(dx * dx + dy * dy).view(np.uint32) >> np.uint32(16)]
    return min(max(factor * dx, -_MAX_STEP), _MAX_STEP), min(max(factor * dy, -_MAX_STEP), _MAX_STEP)


@kernel
def _descend(
    graph: Graph,
    forces: _Forces,
    keys: NDArray[np.uint64],
    others: NDArray[np.float32],
    xy: NDArray[np.float32],
    first_star: int,
    stop_star: int,
    first_epoch: int,
    stop_epoch: int,
    epochs: int,
    learning_rate: float,
) -> None:
    """Each step of a star waits for its last, so many stars take their first link, then their second..."""
    most = np.diff(graph.start[first_star : stop_star + 1]).max()
    turns = _Turns(np.empty(most + 1, np.int64), np.empty((most + 1, _TOGETHER, 2), np.uint32))
    due, seeds = np.empty(most + 1, np.uint32), np.empty(stop_star - first_star, np.uint64)
    for first in range(first_star, stop_star, _TOGETHER):
        for epoch in range(first_epoch, stop_epoch):
            rate = np.float32(learning_rate * (1 - epoch / epochs) ** 2)
            stars = slice(first, min(first + _TOGETHER, stop_star))
            for i, key in enumerate(keys[stars]):
                seeds[i] = random_bits(key, epoch)
            starts = graph.start[stars.start : stars.stop + 1]
            _take_turns(starts, graph.weight, epoch, due, turns)
            _move(starts, graph.neighbor, forces, turns, seeds, others, rate, xy[stars])


@borrowing_kernel
def _take_turns(
    starts: NDArray[np.int64], weight: NDArray[np.float32], epoch: int, due: NDArray[np.uint32], turns: _Turns
) -> None:
    """Deal out to successive turns the links of each star that pull in this epoch."""
    turns.size.fill(0)
    for star in range(len(starts) - 1):
        count = np.uint64(0)
        for link, share in enumerate(weight[starts[star] : starts[star + 1]]):
            due[count] = link
            count += np.uint64(int((epoch + 1) * share) != int(epoch * share))
        for turn in range(count):
            at = np.uint64(turns.size[turn])
            turns.links[turn, at, 0], turns.links[turn, at, 1] = star, due[turn]
            turns.size[turn] += 1


@borrowing_kernel
def _move(
    starts: NDArray[np.int64],
    neighbor: NDArray[np.uint32],
    forces: _Forces,
    turns: _Turns,
    seeds: NDArray[np.uint64],
    others: NDArray[np.float32],
    rate: np.float32,
    xy: NDArray[np.float32],
) -> None:
    for turn, count in enumerate(turns.size):
        if not count:
            break
        links = turns.links[turn]
        for _ in range(_PULLS):
            for at in range(count):
                star = links[at, 0]
                x, y, other = xy[star, 0], xy[star, 1], neighbor[np.uint64(starts[star] + links[at, 1])]
                dx, dy = _step(forces.pull, x - others[other, 0], y - others[other, 1])
                xy[star, 0], xy[star, 1] = x + rate * dx, y + rate * dy
        for at in range(count):
            star = links[at, 0]
            x, y = xy[star, 0], xy[star, 1]
            push_x = push_y = np.float32(0)
            for i in range(_REPULSIONS):
                pusher = np.uint64(random_below(seeds[star], links[at, 1] * _REPULSIONS + i, len(others)))
                dx, dy = _step(forces.push, x - others[pusher, 0], y - others[pusher, 1])
                push_x, push_y = push_x + dx, push_y + dy
            xy[star, 0], xy[star, 1] = x + rate * push_x, y + rate * push_y


@kernel
def _start_among_neighbors(
    graph: Graph, fixed: NDArray[np.float32], xy: NDArray[np.float32], first_star: int, stop_star: int
) -> None:
    """Start at the neighbor that has the most weight around it. A mean could fall between two clusters."""
    for star in range(first_star, stop_star):
        best = -1.0
        for candidate in range(graph.start[star], graph.start[star + 1]):
            x, y = fixed[graph.neighbor[candidate], 0], fixed[graph.neighbor[candidate], 1]
            support = 0.0
            for link in range(graph.start[star], graph.start[star + 1]):
                dx, dy = x - fixed[graph.neighbor[link], 0], y - fixed[graph.neighbor[link], 1]
                support += graph.weight[link] / (np.float32(1) + dx * dx + dy * dy)
            if support > best:
                best, xy[star, 0], xy[star, 1] = support, x, y
