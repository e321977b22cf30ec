"""A framed plot with two rulers, on which things are drawn by their places."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Bbox, BboxTransform, TransformedBbox
from numpy.typing import ArrayLike, NDArray

from oddstar.figures.drawing.boxes import Box
from oddstar.figures.drawing.lettering import fitted, width_of
from oddstar.figures.drawing.rulers import Ruler, Ticks
from oddstar.figures.drawing.style import INK, POINTS, SMALL_POINTS

Floats = NDArray[np.float64]
Point = tuple[float, float]

# Inches.
BELOW, RIGHT, ABOVE = 0.38, 0.14, 0.06
_TICK, _GAP, _LABEL = 0.04, 0.04, 0.22
_USUAL_NUMBER = 0.26  # Plots whose numbers are no longer than this line up.
_BETWEEN_ROWS, _BETWEEN_COLUMNS = 0.26, 0.45


def side_ticks(ruler: Ruler, height: float) -> Ticks:
    return ruler.ticks(int(np.clip(height / _BETWEEN_ROWS, 4, 9)))


def room_beside(ruler: Ruler, height: float, least: float = _USUAL_NUMBER) -> float:
    """How wide the numbers and the label of an upright ruler are."""
    numbers = [width_of(text, SMALL_POINTS) for _, text in side_ticks(ruler, height)]
    return max([least, *numbers]) + _GAP + _LABEL


@dataclass(frozen=True)
class Plot:
    """`box` is the inside of the frame, and the numbers and labels go around it."""

    box: Box
    x: Ruler
    y: Ruler

    @classmethod
    def within(cls, box: Box, x: Ruler, y: Ruler) -> "Plot":
        """The largest plot that fits in a box with its labels."""
        tall = box.inset(bottom=BELOW, top=ABOVE)
        return cls(tall.inset(left=room_beside(y, tall.height), right=RIGHT), x, y)

    def inches(self, places: ArrayLike) -> Floats:
        """Where (n, 2) places are in the box."""
        return self._to_inches.transform(places)

    def line(self, x: ArrayLike, y: ArrayLike, color: str, **style: Any) -> None:
        """Draw a line, broken at NaN."""
        self.box.line(x, y, color, **self._clipped, **style)

    def dots(self, places: ArrayLike, size: float, fill: str) -> None:
        """Draw a ring at each of (n, 2) places. `size` is in points."""
        x, y = np.transpose(places)
        self.line(x, y, INK, linestyle="none", marker="o", markersize=size, markerfacecolor=fill, mew=0.6)

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, color: str, opacity: float) -> None:
        """Shade between two curves, wherever both are known."""
        points = np.column_stack(np.broadcast_arrays(x, low, high))
        known = np.flatnonzero(np.isfinite(points).all(axis=1))
        runs = [points[run] for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(run)]
        if runs:
            rings = (Path(np.concatenate([run[:, [0, 1]], run[::-1, [0, 2]]])) for run in runs)
            style = {"facecolor": color, "alpha": opacity, "linewidth": 0}
            self.box.figure.add_artist(PathPatch(Path.make_compound_path(*rings), **style, **self._clipped))

    def frame(self, *, numbered: bool = True) -> None:
        """Draw the frame, ticks and labels; without `numbered`, nothing below the frame."""
        box, width, height = self.box, self.box.width, self.box.height
        strokes: list[tuple[Point, Point]] = [((0, 0), (width, 0)), ((width, 0), (width, height))]
        strokes += [((width, height), (0, height)), ((0, height), (0, 0))]
        for place, text in self._bottom_ticks():
            x = self.inches([place, 0])[0]
            strokes += [((x, 0), (x, _TICK)), ((x, height), (x, height - _TICK))]
            if numbered:
                box.text(x, -0.13, text, SMALL_POINTS, ha="center")
        for place, text in side_ticks(self.y, height):
            y = self.inches([0, place])[1]
            strokes += [((0, y), (_TICK, y)), ((width, y), (width - _TICK, y))] * (self.y.names is None)
            box.text(-_GAP, y - 0.035, text, SMALL_POINTS, ha="right")
        points = np.concatenate([[*stroke, (np.nan, np.nan)] for stroke in strokes])
        box.line(points[:, 0], points[:, 1], solid_capstyle="projecting", zorder=2.5)
        if numbered:
            box.text(width / 2, -0.3, fitted(self.x.label, POINTS, width + 0.3), ha="center")
        label_beside(box, 0.15 - room_beside(self.y, height), self.y.label)

    def _bottom_ticks(self) -> Ticks:
        ticks = self.x.ticks(int(np.clip(self.box.width / _BETWEEN_COLUMNS, 5, 10)))
        longest = max(width_of(text, SMALL_POINTS) for _, text in ticks) + 0.1
        fit = int(self.box.width / longest)
        return ticks if len(ticks) <= fit else self.x.ticks(max(fit, 2))

    @cached_property
    def _to_inches(self) -> BboxTransform:
        return BboxTransform(Bbox(np.transpose([self.x.ends, self.y.ends])), self._inside)

    @property
    def _inside(self) -> Bbox:
        return Bbox.from_bounds(0, 0, self.box.width, self.box.height)

    @cached_property
    def _clipped(self) -> dict[str, Any]:
        to_dots = self.box.transform
        return {"transform": self._to_inches + to_dots, "clip_box": TransformedBbox(self._inside, to_dots)}


def label_beside(box: Box, x: float, label: str) -> None:
    """Write upward, with the baseline at `x`."""
    text = fitted(label, POINTS, box.height + 0.4)
    box.text(x, box.height / 2, text, ha="center", rotation=90, rotation_mode="anchor")
