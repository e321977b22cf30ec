"""Histograms of one column with the same bins, overlaid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oddstar.analysis.histograms import Histogram
from oddstar.figures.drawing.boxes import Box, Key
from oddstar.figures.drawing.lettering import fitted
from oddstar.figures.drawing.plots import Floats, Plot
from oddstar.figures.drawing.rulers import Ruler
from oddstar.figures.drawing.style import SMALL_POINTS

_FEWEST = 0.6  # Where a logarithmic count starts.
_LONGEST_NAME = 1.8  # Inches.


@dataclass(frozen=True)
class Tally:
    """The histogram of one set of stars."""

    name: str
    color: str
    histogram: Histogram


@dataclass(frozen=True)
class HistogramPanel:
    """Numbers are drawn as steps, and categories as rows of bars."""

    label: str
    tallies: Sequence[Tally]
    log: bool = False
    log_counts: bool = False
    legend: bool = True
    """Whether it names the sets, and says how many of their stars it leaves out."""

    @property
    def left_out(self) -> str:
        """A sentence on the stars that are in no bar, if there are any."""
        beyond = "beyond the axis" if self.tallies[0].histogram.categories is None else "in rarer categories"
        clauses = []
        for tally in self.tallies:
            histogram = tally.histogram
            counts = {"without a value": histogram.missing, beyond: histogram.below + histogram.above}
            if said := " and ".join(f"{count:,} {why}" for why, count in counts.items() if count):
                clauses.append(said + f" ({tally.name})" * (len(self.tallies) > 1))
        return f"Not shown: {'; '.join(clauses)}." if clauses else ""

    def draw(self, box: Box) -> Plot:
        if self.legend:
            box = box.under_legend([Key(one.name, one.color, "bar") for one in self.tallies], self.left_out)
        highest = max(float(one.histogram.counts.max(initial=1)) for one in self.tallies)
        ends = (np.log10(_FEWEST), np.log10(1.5 * highest)) if self.log_counts else (0, 1.06 * highest)
        stars, first = Ruler("Stars", ends, self.log_counts, whole=True), self.tallies[0].histogram
        if first.edges is None:
            plot = self._bars(box, stars, first.categories or ())
        else:
            plot = self._steps(box, stars, np.log10(first.edges) if self.log else first.edges)
        plot.frame()
        return plot

    def _lengths(self, counts: NDArray[np.int64]) -> Floats:
        return np.log10(np.maximum(counts, _FEWEST)) if self.log_counts else counts.astype(np.float64)

    def _steps(self, box: Box, stars: Ruler, edges: Floats) -> Plot:
        plot = Plot.within(box, Ruler(self.label, (edges[0], edges[-1]), self.log), stars)
        for tally in self.tallies:
            x, y = np.repeat(edges, 2), self._lengths(np.pad(np.repeat(tally.histogram.counts, 2), 1))
            plot.band(x, stars.ends[0], y, tally.color, 0.25)
            plot.line(x, y, tally.color, linewidth=0.8)
        return plot

    def _bars(self, box: Box, stars: Ruler, categories: Sequence[str]) -> Plot:
        names = [fitted(name, SMALL_POINTS, _LONGEST_NAME) for name in categories]
        plot = Plot.within(box, stars, Ruler(self.label, (max(len(names), 1) - 0.4, -0.6), names=names))
        thickness = 0.8 / len(self.tallies)
        for order, tally in enumerate(self.tallies):
            lengths = self._lengths(tally.histogram.counts)
            x = np.column_stack(np.broadcast_arrays(stars.ends[0], lengths, np.nan)).ravel()
            top = np.repeat(np.arange(len(names)), 3) - 0.4 + order * thickness
            plot.band(x, top, top + thickness, tally.color, 1)
        return plot
