"""A rectangle of a figure, and the text and legends that are put in it. Lengths are in inches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Transform
from numpy.typing import ArrayLike, NDArray

from oddstar.figures.drawing.lettering import Formula, families, fitted, width_of, wrapped
from oddstar.figures.drawing.style import DARK_GRAY, INK, POINTS, SMALL_POINTS

LINE_INCHES = 0.15
DASHES = (0, (4, 2))

_SYMBOL_INCHES, _KEY_GAP, _LONGEST_KEY = 0.2, 0.14, 3.2
_SYMBOLS: dict[str, dict[str, Any]] = {
    "dot": {"marker": "o", "markevery": [1], "markersize": 4, "linestyle": "none"},
    "line": {"linewidth": 1},
    "dashes": {"linewidth": 1, "linestyle": DASHES},
    "broad": {"linewidth": 1.4},
    "bar": {"linewidth": 2},
    "shade": {"linewidth": 6, "alpha": 0.3},
}


@dataclass(frozen=True)
class Key:
    """One entry of a legend."""

    name: str
    color: str
    symbol: Literal["dot", "line", "dashes", "broad", "bar", "shade"] = "dot"


@dataclass(frozen=True)
class Box:
    """Where something is to be drawn. Positions within it are from its lower left corner."""

    figure: Figure
    left: float
    bottom: float
    width: float
    height: float

    @property
    def transform(self) -> Transform:
        return Affine2D().translate(self.left, self.bottom) + self.figure.dpi_scale_trans

    def inset(self, *, left: float = 0, bottom: float = 0, right: float = 0, top: float = 0) -> Self:
        """What is left within margins."""
        width, height = max(self.width - left - right, 0.05), max(self.height - bottom - top, 0.05)
        return replace(self, left=self.left + left, bottom=self.bottom + bottom, width=width, height=height)

    def text(self, x: float, y: float, text: str, size: float = POINTS, **style: Any) -> None:
        """Write text. `style` is Matplotlib's."""
        style |= {"fontfamily": families(text), "parse_math": isinstance(text, Formula)}
        self.figure.add_artist(Text(x, y, text, fontsize=size, transform=self.transform, **style))

    def line(self, x: ArrayLike, y: ArrayLike, color: str = INK, **style: Any) -> None:
        """Draw a line, broken at NaN."""
        usual: dict[str, Any] = {"linewidth": 0.6, "solid_capstyle": "butt", "transform": self.transform}
        self.figure.add_artist(Line2D(x, y, color=color, **usual | style))

    def fill(self, pixels: NDArray[np.uint8]) -> None:
        """Put (rows, columns, 4) colors at its corner, one to each dot of the figure, with row 0 on top."""
        self.figure.add_artist(_Bitmap(pixels, self.transform))

    def under_title(self, title: str) -> Self:
        """Write a line at the top, and return the rest."""
        if not title:
            return self
        self.text(0.04, self.height - 0.13, fitted(title, POINTS, self.width - 0.1))
        return self.inset(top=LINE_INCHES)

    def under_legend(self, keys: Sequence[Key], note: str = "") -> Self:
        """Put a legend and a remark at the top, where they can hide no data, and return the rest."""
        rest, x = self, np.inf
        for key in keys:
            name = fitted(key.name, SMALL_POINTS, min(_LONGEST_KEY, self.width - 0.6))
            length = _SYMBOL_INCHES + width_of(name, SMALL_POINTS)
            if x + length > self.width:
                rest, x = rest.inset(top=LINE_INCHES), 0.1
            xs = x + np.linspace(0, _SYMBOL_INCHES - 0.05, 3)
            rest.line(xs, [rest.height + 0.055] * 3, key.color, **_SYMBOLS[key.symbol])
            rest.text(x + _SYMBOL_INCHES, rest.height + 0.02, name, SMALL_POINTS)
            x += length + _KEY_GAP
        for line in wrapped(note, SMALL_POINTS, self.width - 0.2):
            rest = rest.inset(top=LINE_INCHES)
            rest.text(0.1, rest.height + 0.02, line, SMALL_POINTS, color=DARK_GRAY)
        return rest


class _Bitmap(Artist):
    """An image that needs no resampling, which is most of the cost of Matplotlib's own."""

    def __init__(self, pixels: NDArray[np.uint8], transform: Transform) -> None:
        super().__init__()
        self._pixels = pixels[::-1].copy()
        self.set_transform(transform)

    def draw(self, renderer: RendererBase) -> None:
        context = renderer.new_gc()
        x, y = self.get_transform().transform((0, 0))
        renderer.draw_image(context, x, y, self._pixels)
        context.restore()
