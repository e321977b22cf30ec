"""Panels of an atlas's stars, and numbered figures made of several panels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddstar.analysis.known_columns import first_present
from oddstar.analysis.raster import Shading, category_shading
from oddstar.atlas.atlas import Atlas
from oddstar.atlas.selection import Selection
from oddstar.cuts.formulas import as_floats
from oddstar.figures.drawing.boxes import Box, Key
from oddstar.figures.drawing.plots import Floats
from oddstar.figures.drawing.rulers import Ruler, ends_around
from oddstar.figures.drawing.style import PAGE_INCHES
from oddstar.figures.exhibits import Omission, Plate
from oddstar.figures.labels import WavelengthUnit, column_label
from oddstar.figures.panels.curves import stack_curve
from oddstar.figures.panels.histograms import HistogramPanel
from oddstar.figures.panels.scatter import ColorBar, Coordinate, ScatterPanel
from oddstar.figures.panels.spectra import SpectraPanel

Panel = ScatterPanel | HistogramPanel | SpectraPanel

STACKED_STARS = 10_000
"""A larger group's stack is made from a sample of this many."""


@dataclass(frozen=True)
class Subgroup:
    """Stars that a report shows in one color."""

    name: str
    color: str
    stars: Selection

    @property
    def title(self) -> str:
        return f"{self.name[:40]} ({len(self.stars):,})"


def without_diagram(atlas: Atlas, figures: str) -> Omission | None:
    """Why figures that need the color-magnitude diagram are left out, if they are."""
    absent = [name for name in ("abs_g", "bp_rp") if not first_present(atlas, [name])]
    reason = (
        f"The atlas has no {' or '.join(absent)}, and so no color-magnitude diagram. "
        "That needs a catalog with Gaia's phot_g_mean_mag, bp_rp and parallax."
    )
    return Omission(figures, reason) if absent else None


def places_of(atlas: Atlas, column: str, *, log: bool = False) -> Floats:
    """(n,) a column's values, or their log10; NaN where there is none."""
    with np.errstate(divide="ignore", invalid="ignore"):
        places = np.log10(as_floats(atlas.column(column))) if log else as_floats(atlas.column(column))
    return np.where(np.isfinite(places), places, np.nan)


def coordinate(places: Floats, label: str, *, log: bool = False, flipped: bool = False) -> Coordinate:
    """Places on a ruler that holds them all."""
    low, high = ends_around(places)
    return Coordinate(places, Ruler(label, (high, low) if flipped else (low, high), log))


def plane(atlas: Atlas, x: str = "map_x", y: str = "map_y", *, down: bool = False) -> list[Coordinate]:
    """Two columns as coordinates, by default the map's. With `down`, y grows downward."""
    return [
        coordinate(places_of(atlas, name), column_label(name, atlas.units), flipped=flipped)
        for name, flipped in ((x, False), (y, down))
    ]


def shaded(plane: Sequence[Coordinate], values: Floats, bar: ColorBar) -> ScatterPanel:
    """Stars colored by a quantity, from its 1st to its 99th percentile."""
    known = values[np.isfinite(values)]
    low, high = np.percentile(known, [1, 99]) if len(known) else (0, 0)
    return ScatterPanel(
        plane[0], plane[1], Shading(values, (low, high) if low < high else ends_around(known)), bar
    )


def locators(atlas: Atlas, groups: Sequence[Subgroup], *, diagram: bool) -> list[ScatterPanel]:
    """Where groups lie on the color-magnitude diagram, if asked, and on the map."""
    planes = [plane(atlas, "bp_rp", "abs_g", down=True)] if diagram else []
    ordered = sorted(groups, key=lambda group: -len(group.stars))  # A shared star goes to the smallest.
    shading = category_shading(len(atlas), [group.stars.rows for group in ordered])
    colors, grouped = [group.color for group in ordered], np.any([g.stars.mask for g in groups], axis=0)
    # As a selection they get discs of their own size, so that a few do not vanish among many.
    return [
        ScatterPanel(x, y, shading, colors, selected=grouped, tint=0.5) for x, y in [*planes, plane(atlas)]
    ]


def stacks(atlas: Atlas, groups: Sequence[Subgroup], unit: WavelengthUnit) -> SpectraPanel:
    curves = [stack_curve(group.title, group.color, group.stars.stack(STACKED_STARS)) for group in groups]
    return SpectraPanel(atlas.stars.wavelength, curves, unit=unit, legend=False, cropped=True)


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
    """Panels a, b, c, ... laid out in rows of equal cells (``"ab;cc"``), under one legend of `groups`."""
    cells = np.array([list(row) for row in reversed(layout.split(";"))])

    def draw(box: Box) -> None:
        box = box.under_legend([Key(group.title, group.color) for group in groups])
        height, width = box.height / cells.shape[0], box.width / cells.shape[1]
        for letter, panel in zip(sorted(set(layout) - set(".;")), panels, strict=True):
            rows, columns = np.nonzero(cells == letter)
            own = replace(box, width=(columns.max() + 1) * width, height=(rows.max() + 1) * height)
            own = own.inset(left=columns.min() * width, bottom=rows.min() * height)
            panel.draw(own.under_title(f"({letter})" * (len(panels) > 1)))

    return Plate(number, caption, inches, draw)
