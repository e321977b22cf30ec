"""Spectra over their differences: of stacks from the first, or of a star from what was expected."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from oddstar.figures.drawing.boxes import DASHES, Box, Key
from oddstar.figures.drawing.lettering import width_of
from oddstar.figures.drawing.plots import ABOVE, BELOW, RIGHT, Floats, Plot, room_beside
from oddstar.figures.drawing.rulers import Ruler, ends_around
from oddstar.figures.drawing.style import DARK_GRAY, GRAY
from oddstar.figures.labels import NANOMETER, WavelengthUnit
from oddstar.spectra.lines import BY_IMPORTANCE

Values = NDArray[np.floating]

_LOWER_SHARE = 0.3
_BINS_PER_DOT = 4
_NAME_POINTS, _NAME_ROOM = 7, 0.1


@dataclass(frozen=True, eq=False)
class Curve:
    """A value for each wavelength. It is in the legend if it has a name."""

    name: str
    color: str
    values: Values
    band: tuple[Values, Values] | None = None
    symbol: Literal["line", "dashes", "broad", "bar"] = "line"


@dataclass(frozen=True)
class Span:
    """Wavelengths to shade, in nm. The legend has each name once."""

    low: float
    high: float
    color: str
    name: str = ""


@dataclass(frozen=True, eq=False)
class SpectraPanel:
    """Curves on one grid of wavelengths, with a smaller plot below if there are `lower` ones."""

    wavelength: Floats
    """nm."""
    curves: Sequence[Curve]
    lower: Sequence[Curve] = ()
    lower_label: str = ""
    spans: Sequence[Span] = ()
    note: str = ""
    limits: tuple[float, float] | None = None
    """nm."""
    unit: WavelengthUnit = NANOMETER
    lines: bool = True
    """Whether known lines are marked and named."""
    legend: bool = True
    cropped: bool = False
    """Whether bands may leave the frame, where one wild star would else flatten the lines."""
    numbered: bool = True
    """Whether wavelengths are written below it."""

    @property
    def keys(self) -> list[Key]:
        keys = [Key(one.name, one.color, one.symbol) for one in (*self.curves, *self.lower)]
        keys += [Key(span.name, span.color, "shade") for span in self.spans]
        return [key for key in dict.fromkeys(keys) if key.name]

    def draw(self, box: Box) -> Plot:
        low, high = sorted(self.limits or self.wavelength[[0, -1]])
        first, stop = np.searchsorted(self.wavelength, [low, high])
        bins = slice(max(first - 1, 0), stop + 1)
        scale = self.unit.per_nm
        x = Ruler(f"Vacuum wavelength ({self.unit.symbol})", (low * scale, high * scale))

        box = box.under_legend(self.keys, self.note) if self.legend else box
        box = box.inset(bottom=BELOW, top=ABOVE + _NAME_ROOM * self.lines, right=RIGHT)
        split = _LOWER_SHARE * box.height * bool(self.lower)
        layers = [(box.inset(bottom=split), "Flux", self.curves)]
        layers += [(replace(box, height=split - 0.05), self.lower_label, self.lower)] * bool(self.lower)
        plots = [Plot(part, x, _fitting(label, curves, bins, self.cropped)) for part, label, curves in layers]
        left = max(room_beside(plot.y, plot.box.height) for plot in plots)
        plots = [replace(plot, box=plot.box.inset(left=left)) for plot in plots]

        named = self._name_lines(plots[0]) if self.lines else []
        for plot, (_, _, curves) in zip(plots, layers, strict=True):
            self._shade(plot, named)
            for curve in curves:
                _draw_curve(plot, self.wavelength[bins] * scale, curve, bins)
            plot.frame(numbered=self.numbered and plot is plots[-1])
        return plots[0]

    def _name_lines(self, plot: Plot) -> list[float]:
        """Name the lines whose names have room, and return their places."""
        named: list[tuple[float, float, float]] = []
        for line in BY_IMPORTANCE:
            place = line.wavelength * self.unit.per_nm
            x, half = plot.inches([place, 0])[0], width_of(line.name, _NAME_POINTS) / 2 + 0.03
            inside = 0 < x < plot.box.width and x + half < plot.box.width + RIGHT
            if inside and all(abs(x - other) > half + reach for _, other, reach in named):
                named.append((place, x, half))
                plot.box.text(
                    x, plot.box.height + 0.03, line.name, _NAME_POINTS, ha="center", color=DARK_GRAY
                )
        return [place for place, _, _ in named]

    def _shade(self, plot: Plot, lines: Sequence[float]) -> None:
        least = 0.02 * (plot.x.ends[1] - plot.x.ends[0]) / plot.box.width  # Or a narrow one would vanish.
        # One shape for each color, which overlaps do not darken.
        for color in dict.fromkeys(span.color for span in self.spans):
            low, high = self.unit.per_nm * np.transpose(
                [(s.low, s.high) for s in self.spans if s.color == color]
            )
            more = np.maximum(least - (high - low), 0) / 2
            x = np.column_stack([low - more, high + more, low * np.nan]).ravel()
            plot.band(x, *plot.y.ends, color, 0.2)
        if lines:
            ends = np.tile([*plot.y.ends, np.nan], len(lines))
            plot.line(np.repeat(lines, 3), ends, GRAY, linewidth=0.4, zorder=0.5)


def _fitting(label: str, curves: Sequence[Curve], bins: slice, cropped: bool) -> Ruler:
    drawn = np.array([values[bins] for curve in curves for values in (curve.values, *(curve.band or ()))])
    if cropped:
        drawn = drawn.clip(*ends_around([curve.values[bins] for curve in curves], 1))
    return Ruler(label, ends_around(drawn, 0.06))


def _draw_curve(plot: Plot, x: Floats, curve: Curve, bins: slice) -> None:
    """Where many bins share a dot, only their extremes are drawn, which looks the same."""
    values, dots = curve.values[bins], int(plot.box.width * plot.box.figure.dpi) + 1
    starts = np.arange(len(x))
    if len(x) > _BINS_PER_DOT * dots:
        starts = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], dots)))
    if curve.band:
        low, high = (
            np.fmin.reduceat(curve.band[0][bins], starts),
            np.fmax.reduceat(curve.band[1][bins], starts),
        )
        plot.band(x[starts], low, high, curve.color, 0.2)
    if len(starts) < len(x):
        extremes = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        x, values = np.repeat(x[starts], 2), np.column_stack(extremes).ravel()
    style: dict[str, dict[str, Any]] = {
        "line": {"linewidth": 0.45},
        "broad": {"linewidth": 1.1},
        "dashes": {"linewidth": 0.7, "linestyle": DASHES},
        "bar": {"linewidth": 0, "marker": "s", "markersize": 2, "markeredgewidth": 0},
    }
    plot.line(x, values, curve.color, **style[curve.symbol])
