"""A scatter panel that shows every star, however many there are, as the portal's panels do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import matplotlib
import numpy as np
from matplotlib.colors import to_rgba_array
from numpy.typing import NDArray

from oddstar.analysis import raster
from oddstar.analysis.pixels import Frame
from oddstar.figures.drawing.boxes import DASHES, Box, Key
from oddstar.figures.drawing.plots import Floats, Plot, label_beside, room_beside, side_ticks
from oddstar.figures.drawing.rulers import Ruler
from oddstar.figures.drawing.style import GRAY, INK, SMALL_POINTS, WARM
from oddstar.figures.panels.marks import draw_marks

_PAGE_PIXELS_PER_INCH = 150
_BAR_GAP, _BAR_WIDTH, _BAR_ROOM = 0.06, 0.1, 0.6  # Inches.


@dataclass(frozen=True, eq=False)
class Coordinate:
    """Each star's place along a ruler."""

    places: Floats
    ruler: Ruler


@dataclass(frozen=True)
class ColorBar:
    """What shades stand for, if that is a quantity."""

    label: str
    log: bool = False
    colormap: str = "viridis"
    whole: bool = False
    """Whether it counts stars."""

    def colors(self) -> Floats:
        """(shades, 4), without the end that would vanish on white."""
        low, high = (0.05, 0.95) if self.colormap == "RdBu" else (0, 0.92)
        return np.asarray(matplotlib.colormaps[self.colormap](np.linspace(low, high, raster.SHADES)))


@dataclass(frozen=True)
class Mark:
    """A ringed star with a few characters beside it, such as its rank."""

    row: int
    text: str


@dataclass(frozen=True, eq=False)
class ScatterPanel:
    """Stars on two rulers. Those without a value to color by are gray."""

    x: Coordinate
    y: Coordinate
    shading: raster.Shading
    colors: ColorBar | Sequence[str]
    """A bar, or the color of each category."""
    keys: Sequence[Key] = ()
    selected: NDArray[np.bool_] | None = None
    tint: float = 0.1
    """How much of their color the stars outside `selected` keep."""
    marks: Sequence[Mark] = ()
    around: Sequence[int] = ()
    """The rows of one star and then of its neighbors."""
    outlines: Sequence[Floats] = ()
    sun: bool = False
    """Marks the origin as the Sun."""
    page_size: tuple[float, float] | None = None
    """The pixels that it has on the page, whose shape and size of discs it keeps."""

    def draw(self, box: Box) -> Plot:
        box = box.under_legend(self.keys).inset(right=_BAR_ROOM * isinstance(self.colors, ColorBar))
        plot = Plot.within(box, self.x.ruler, self.y.ruler)
        ratio = box.figure.dpi / _PAGE_PIXELS_PER_INCH
        if self.page_size:
            (width, height), room = self.page_size, plot.box
            scale = min(room.width / width, room.height / height)
            plot = replace(plot, box=replace(room, width=scale * width, height=scale * height))
            ratio = box.figure.dpi * scale
        limits = self._paint(plot, ratio)
        self._mark(plot)
        plot.frame()
        if isinstance(self.colors, ColorBar):
            _draw_bar(plot.box, self.colors, limits)
        return plot

    def _paint(self, plot: Plot, ratio: float) -> tuple[float, float]:
        frame = Frame(plot.x.ends, plot.y.ends, *_dots(plot.box))
        picture = raster.draw(frame, self.x.places, self.y.places, self.shading, self.selected, ratio)
        given = self.colors.colors() if isinstance(self.colors, ColorBar) else to_rgba_array(self.colors)
        table = np.repeat(to_rgba_array(GRAY), raster.FADED, axis=0)
        table[1 : len(given) + 1] = given
        faded = self.tint * table + (1 - self.tint) * (0.3 * table[0] + 0.7)
        packed = _bytes(np.vstack([table, faded])).view(np.uint32)[:, 0]
        # Dots are too fine to need soft edges, and with few colors a PDF is quick to write.
        pixels = np.where(picture.pixels[..., 1] > 127, packed[picture.pixels[..., 0]], np.uint32(2**32 - 1))
        plot.box.fill(pixels[..., None].view(np.uint8))
        return picture.limits

    def _mark(self, plot: Plot) -> None:
        for outline in self.outlines:
            x, y = np.vstack([outline, outline[:1]]).T
            plot.line(x, y, INK, linestyle=DASHES)
        if self.sun:
            plot.dots([(0, 0)], 7, "white")
            plot.dots([(0, 0)], 1, INK)
        if len(self.around):
            star, neighbors = np.split(self._places(self.around), [1])
            plot.dots(neighbors, 3, "white")
            plot.dots(star, 7, WARM)
        if self.marks:
            places = self._places([mark.row for mark in self.marks])
            inches = plot.inches(places)
            seen = np.flatnonzero(((inches >= 0) & (inches <= [plot.box.width, plot.box.height])).all(axis=1))
            draw_marks(plot, places[seen], [self.marks[i].text for i in seen.tolist()])

    def _places(self, rows: Sequence[int]) -> Floats:
        return np.column_stack([self.x.places[list(rows)], self.y.places[list(rows)]])


def _dots(box: Box) -> tuple[int, int]:
    return max(round(box.width * box.figure.dpi), 1), max(round(box.height * box.figure.dpi), 1)


def _bytes(colors: Floats) -> NDArray[np.uint8]:
    return np.round(255 * colors).astype(np.uint8)


def _draw_bar(beside: Box, bar: ColorBar, limits: tuple[float, float]) -> None:
    box = replace(beside, left=beside.left + beside.width + _BAR_GAP, width=_BAR_WIDTH)
    ruler, (width, height) = Ruler(bar.label, limits, bar.log, bar.whole), _dots(box)
    shades = np.linspace(raster.SHADES - 1, 0, height).round().astype(int)
    box.fill(np.repeat(_bytes(bar.colors())[shades, None], width, axis=1))
    x, y = [0, box.width, box.width, 0, 0], [0, 0, box.height, box.height, 0]
    for place, text in side_ticks(ruler, box.height):
        at = box.height * (place - limits[0]) / (limits[1] - limits[0])
        x, y = [*x, np.nan, box.width, box.width + 0.025], [*y, np.nan, at, at]
        box.text(box.width + 0.045, at - 0.035, text, SMALL_POINTS)
    box.line(x, y)
    room = box.figure.get_figwidth() - box.left - 0.04
    label_beside(box, min(box.width + room_beside(ruler, box.height, 0) - 0.05, room), bar.label)
