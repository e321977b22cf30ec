"""Rings and labels on a few stars of a scatter panel, placed so that they do not cover each other."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.patheffects import withStroke

from oddstar.figures.drawing.lettering import width_of
from oddstar.figures.drawing.plots import Floats, Plot

# Lengths are in points.
_FONT = 7.5
_TOGETHER = 7
_RING = 3.5
_LINE_CHARACTERS = 18
_LEADER_DOTS = 20


def draw_marks(plot: Plot, places: Floats, texts: Sequence[str]) -> None:
    """Ring the stars at (n, 2) places and label them. Stars too close to tell apart share a label."""
    plot.dots(places, 6, "none")
    points, size = 72 * plot.inches(places), 72 * np.array([plot.box.width, plot.box.height])
    labels, dots = np.empty((0, 4)), points
    for first, members in _knots(points).items():
        lines = textwrap.wrap(listed([texts[i] for i in members]), _LINE_CHARACTERS, max_lines=6) or [""]
        half = np.array([36 * max(width_of(line, _FONT) for line in lines), 0.62 * _FONT * len(lines)]) + 1
        spot = _clear_spot(points[first], half, labels, dots, size)
        labels = np.vstack([labels, [*spot, *half]])
        dots = np.vstack([dots, np.linspace(points[first], spot, _LEADER_DOTS)])
        way = spot - points[first]
        shares = [3 / np.linalg.norm(way), 1 - 1 / np.abs(way / half).max()]  # From the ring to the label.
        x, y = (points[first] + np.outer(shares, way)).T / 72
        plot.box.line(x, y, linewidth=0.4)
        halo = [withStroke(linewidth=2, foreground="white")]
        plot.box.text(
            spot[0] / 72, spot[1] / 72, "\n".join(lines), _FONT, ha="center", va="center", path_effects=halo
        )


def listed(texts: Sequence[str]) -> str:
    """Texts joined by commas, with three or more consecutive numbers as a range."""
    runs: list[list[str]] = []
    for text in texts:
        if runs and runs[-1][-1].isdecimal() and text == str(int(runs[-1][-1]) + 1):
            runs[-1].append(text)
        else:
            runs.append([text])
    return ", ".join(f"{run[0]}\N{EN DASH}{run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs)


def _knots(points: Floats) -> dict[int, list[int]]:
    """Each star that starts a label, with the stars that lie by it."""
    knots: dict[int, list[int]] = {}
    for star, point in enumerate(points):
        near = (first for first in knots if np.linalg.norm(points[first] - point) < _TOGETHER)
        knots.setdefault(next(near, star), []).append(star)
    return knots


def _clear_spot(star: Floats, half: Floats, labels: Floats, dots: Floats, size: Floats) -> Floats:
    """The nearest center for a label of size 2 `half` that lies inside the axes and covers the least.

    `labels` (x, y, half width, half height) are those placed; `dots` are the stars and the lines to them.
    """
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False) + np.pi / 3
    around = np.column_stack([np.cos(turns), np.sin(turns)])
    spots = star + np.concatenate([around * (half + gap) for gap in range(7, 70, 6)])
    on_label = (np.abs(spots[:, None] - labels[:, :2]) < half + labels[:, 2:]).all(axis=2).any(axis=1)
    on_dot = (np.abs(spots[:, None] - dots) < half + _RING).all(axis=2).any(axis=1)
    leaders = np.linspace(star, spots, _LEADER_DOTS)[:, :, None]
    crosses_label = np.any(np.all(np.abs(leaders - labels[:, :2]) < labels[:, 2:], axis=3), axis=(0, 2))
    inside = ((spots > half + 4) & (spots < size - half - 4)).all(axis=1)
    return spots[np.argmin(4 * (on_label | ~inside) + 2 * on_dot + crosses_label)]
