"""The panels that several of the report's figures share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oddstar.analysis.known_columns import first_present
from oddstar.atlas.atlas import Atlas
from oddstar.atlas.selection import Selection
from oddstar.cuts.formulas import as_floats
from oddstar.figures.exhibits import Omission, Plate
from oddstar.figures.panels import Panel, Series, StackPanel
from oddstar.figures.scatter import Axis, Category, ScatterPanel, swatch
from oddstar.figures.style import PAGE_INCHES, Formula, column_label, shown

STACKED_STARS = 10_000
"""A larger group's stack is made from a sample of this many."""


@dataclass(frozen=True)
class Subgroup:
    """Stars that the report shows in one color."""

    name: str
    color: str
    stars: Selection

    @property
    def title(self) -> str:
        return f"{self.name} ({len(self.stars):,})"

    def category(self) -> Category:
        return Category(self.title, self.color, self.stars.mask)


def without_diagram(atlas: Atlas, figures: str) -> Omission | None:
    """Why figures that need the color-magnitude diagram are left out, if they are."""
    absent = [name for name in ("abs_g", "bp_rp") if not first_present(atlas, [name])]
    reason = (
        f"The atlas has no {' or '.join(absent)}, and so no color-magnitude diagram. "
        "That needs a catalog with Gaia's phot_g_mean_mag, bp_rp and parallax."
    )
    return Omission(figures, reason) if absent else None


def axis(atlas: Atlas, name: str, *, log: bool = False, flipped: bool = False) -> Axis:
    """A column as an axis."""
    return Axis(as_floats(atlas.column(name)), column_label(name, atlas.units), log=log, flipped=flipped)


def map_axes(atlas: Atlas) -> tuple[Axis, Axis]:
    return axis(atlas, "map_x"), axis(atlas, "map_y")


def locators(atlas: Atlas, groups: Sequence[Subgroup], *, diagram: bool) -> list[Panel]:
    """Where groups lie on the color-magnitude diagram, if asked, and on the map."""
    planes = [(axis(atlas, "bp_rp"), axis(atlas, "abs_g", flipped=True))] if diagram else []
    categories = [group.category() for group in groups]
    return [ScatterPanel(x, y, categories, legend=False) for x, y in [*planes, map_axes(atlas)]]


def stacks(groups: Sequence[Subgroup]) -> StackPanel:
    series = [Series(group.title, group.color, group.stars.stack(STACKED_STARS)) for group in groups]
    return StackPanel(series, legend=False)


def stack_caption(groups: Sequence[Subgroup]) -> str:
    """Words for what `stacks` shows."""
    sampled = any(len(group.stars) > STACKED_STARS for group in groups)
    sample = f", from at most {STACKED_STARS:,} stars a group" if sampled else ""
    return f"Median spectra, in the band from the 2.5th to the 97.5th percentile of the stars{sample}."


def in_pairs(letters: str) -> list[str]:
    """Rows of a layout with two panels in each."""
    width = min(len(letters), 2)
    return [letters[start : start + 2].ljust(width, ".") for start in range(0, len(letters), 2)]


def lettered_plate(
    number: str,
    caption: str,
    panels: Sequence[Panel],
    layout: str,
    inches: tuple[float, float] = (PAGE_INCHES, 3),
    groups: Sequence[Subgroup] = (),
) -> Plate:
    """Panels a, b, c, ... laid out as by ``subplot_mosaic`` (``"ab;cc"``), under one legend of `groups`."""

    def draw(figure: Figure) -> None:
        mosaic: dict[str, Axes] = figure.subplot_mosaic(layout)
        for (letter, axes), panel in zip(sorted(mosaic.items()), panels, strict=True):
            panel.draw(axes)
            if len(panels) > 1:
                axes.set_title(Formula(f"({letter})"))
        if groups:
            names = [f"{shown(group.name, 40)} ({len(group.stars):,})" for group in groups]
            columns = int(np.clip(inches[0] / (0.4 + 0.06 * max(map(len, names))), 1, len(names)))
            figure.legend(
                [swatch(group.color) for group in groups], names, loc="outside upper center", ncols=columns
            )

    return Plate(number, caption, inches, draw)
