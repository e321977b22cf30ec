"""What differs between the groups of a class: the paper's figures 6, 9 and 11, and a table of columns."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.analysis.effects import rounded
from oddstar.analysis.histograms import bin_column
from oddstar.analysis.known_columns import first_present
from oddstar.atlas.atlas import Atlas
from oddstar.figures.drawing.style import COLUMN_INCHES, PAGE_INCHES
from oddstar.figures.exhibits import Exhibit, Omission, Table
from oddstar.figures.labels import column_label
from oddstar.figures.panels.histograms import HistogramPanel, Tally
from oddstar.figures.paper.findings import StarClass
from oddstar.figures.paper.splits import Split
from oddstar.figures.plates import Subgroup, lettered_plate
from oddstar.work.measurement_kinds import SLOPE

_LISTED_COLUMNS = 6
_SPIKE = 0.25
"""If one bin holds this share of the stars, only a logarithmic scale shows the others."""
_NEARLY_APART = 0.02


def histograms(atlas: Atlas, kind: StarClass, parts: Split) -> Exhibit:
    """The class's slopes and stellar parameters, by group."""
    number, rows = str(kind.figure + 1), parts.whole.rows
    columns = [atlas.column(name)[rows] for names in kind.columns if (name := first_present(atlas, names))]
    if kind.slope:
        columns.insert(0, pl.Series("slope", SLOPE.measure_rows(atlas.columns, rows), nan_to_null=True))
    columns = [values for values in columns if values.count()]
    if not columns:
        return Omission(f"Figure {number}", "These stars have no temperatures or metallicities.")
    members = [np.searchsorted(rows, group.stars.rows) for group in parts.groups]
    panels = [
        _panel(values, column_label(values.name, atlas.units), parts.groups, members) for values in columns
    ]
    letters = "abc"[: len(panels)]
    sentences = (
        f"({letter}) {_summary(values, members, panel)}"
        for letter, values, panel in zip(letters, columns, panels, strict=True)
    )
    by_group = ", by group" * (len(parts.groups) > 1)
    caption = f"The {kind.name.lower()} of figure {kind.figure}{by_group}. {' '.join(sentences)}"
    inches = (min(PAGE_INCHES, COLUMN_INCHES * len(panels)), 2.8)
    return lettered_plate(number, caption, panels, letters, inches, parts.groups)


def _panel(
    values: pl.Series, label: str, groups: Sequence[Subgroup], members: Sequence[NDArray[np.int64]]
) -> HistogramPanel:
    """Far outliers are left off the axis, or they would squeeze the groups into one bin."""
    known = values.drop_nulls().to_numpy()
    low, high = np.percentile(known, [2, 98])
    near = known[np.abs(known - (low + high) / 2) <= 1.5 * (high - low)]
    limits = (float(near.min()), float(near.max())) if len(near) and np.ptp(near) > 0 else None
    binning = bin_column(values, int(np.clip(2 * np.sqrt(len(values)), 15, 60)), limits)
    tallies = [Tally(g.title, g.color, binning.count(rows)) for g, rows in zip(groups, members, strict=True)]
    spike = max(one.histogram.counts.max() for one in tallies) > max(_SPIKE * len(known), 50)
    return HistogramPanel(label, tallies, log_counts=bool(spike), legend=False)


def _summary(values: pl.Series, members: Sequence[NDArray[np.int64]], panel: HistogramPanel) -> str:
    groups = [values[rows].drop_nulls().to_numpy() for rows in members]
    medians = " and ".join(rounded(float(np.median(group))) if len(group) else "none" for group in groups)
    name = "Slope of the line of least absolute deviation" if values.name == "slope" else values.name
    clauses = [f"{name}: median {medians}"]
    if len(groups) > 1 and len(groups[0]) and len(groups[1]):
        strays, pair = crossing(*groups[:2]), "the first two groups" if len(groups) > 2 else "the groups"
        if strays <= _NEARLY_APART * min(len(groups[0]), len(groups[1])):
            clauses.append(f"{pair} do not overlap" + f" but for {strays:,} of their stars" * bool(strays))
    if outside := sum(one.histogram.below + one.histogram.above for one in panel.tallies):
        clauses.append(f"{outside:,} beyond the axis")
    if missing := sum(one.histogram.missing for one in panel.tallies):
        clauses.append(f"{missing:,} without a value")
    return "; ".join(clauses) + "."


def crossing(first: NDArray[np.floating], second: NDArray[np.floating]) -> int:
    """The fewest values that any one threshold leaves on the other group's side: 0 if they do not overlap."""
    thresholds = np.concatenate([first, second])
    under_first, under_second = (
        np.searchsorted(np.sort(group), thresholds, "right") for group in (first, second)
    )
    wrong = len(first) - under_first + under_second
    return int(min(wrong.min(), (len(thresholds) - wrong).min()))


def comparison(first: Subgroup, second: Subgroup) -> Table:
    """The columns that best separate two groups. The atlas's own scores explain nothing, and are left out."""
    found = first.stars.compare(second.stars)
    best = found.columns.filter(~pl.col("column").str.contains("^(weirdness|surprise|oddness|rarity)")).head(
        _LISTED_COLUMNS
    )
    return Table(
        f"What best separates {first.name} from {second.name}. The effect is Cliff's delta, which is 1 or -1 "
        "if the groups do not overlap. Numbers in parentheses are medians, or shares of the stars."
        + found.sampling,
        ["Column", "Effect", f"{first.name} has"],
        [[row["column"], f"{row['effect']:+.2f}", row["summary"]] for row in best.iter_rows(named=True)],
    )
