"""The paper's blue giants, red dwarfs and red supergiants (figures 5 to 11), and the atlas's own groups."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import sub

import numpy as np
from numpy.typing import NDArray

from oddstar.analysis.overlay import match_level
from oddstar.atlas.atlas import Atlas
from oddstar.atlas.compare import DESCRIBED_STARS
from oddstar.figures import plates
from oddstar.figures.drawing.style import COLORS, DARK_GRAY, INK, PAGE_INCHES
from oddstar.figures.exhibits import Exhibit, Omission, Plate, Section, Table
from oddstar.figures.labels import WavelengthUnit
from oddstar.figures.panels.curves import model_curve
from oddstar.figures.panels.spectra import SpectraPanel
from oddstar.figures.paper.differences import comparison, histograms
from oddstar.figures.paper.findings import BLUE_GIANTS, CLASSES, StarClass
from oddstar.figures.paper.splits import Split, saved_groups, split, split_on_map
from oddstar.figures.plates import Panel, Subgroup, lettered_plate

MAX_MODELS = 6

_FEWEST_STARS = 5
_SMALLEST_MAP_SHARE = 0.02


Models = Sequence[tuple[str, NDArray[np.float64]]]
"""For figure 7: each one's name, and its flux as the survey would see it."""


def split_classes(atlas: Atlas) -> dict[StarClass, Split]:
    """Each of the paper's classes of which the atlas has enough stars, split into groups."""
    if plates.without_diagram(atlas, ""):
        return {}
    saved, selections = saved_groups(atlas), {kind: atlas.select(kind.cut) for kind in CLASSES}
    return {
        kind: split(stars, kind.name, saved)
        for kind, stars in selections.items()
        if len(stars) >= _FEWEST_STARS
    }


def class_sections(
    atlas: Atlas, splits: Mapping[StarClass, Split], models: Models, unit: WavelengthUnit
) -> list[Section]:
    if omission := plates.without_diagram(atlas, "Figures 5 to 11"):
        return [Section("Blue giants, red dwarfs and red supergiants", [omission])]
    return [
        Section(kind.name, _class_exhibits(atlas, kind, splits.get(kind), models, unit)) for kind in CLASSES
    ]


def _class_exhibits(
    atlas: Atlas, kind: StarClass, parts: Split | None, models: Models, unit: WavelengthUnit
) -> list[Exhibit]:
    if parts is None:
        figures = f"Figures {kind.figure} " + ("to 7" if kind is BLUE_GIANTS else f"and {kind.figure + 1}")
        return [Omission(figures, f"Fewer than {_FEWEST_STARS} stars meet the cut {kind.cut}.")]
    groups, spectra = parts.groups, plates.stacks(atlas, parts.groups, unit)
    caption = (
        f"The {len(parts.whole):,} {kind.name.lower()} ({kind.cut}) on (a) the color-magnitude diagram and "
        f"(b) the map. {parts.how} (c) {plates.stack_caption(groups)}"
    )
    rest = reduce(sub, (group.stars for group in groups), parts.whole)
    located = [*groups, Subgroup("In no group", DARK_GRAY, rest)] if len(rest) else groups
    panels: list[Panel] = [*plates.locators(atlas, located, diagram=True), spectra]
    exhibits: list[Exhibit] = [
        lettered_plate(str(kind.figure), caption, panels, "ab;ab;ab;cc;cc", (PAGE_INCHES, 5.6), located),
        histograms(atlas, kind, parts),
    ]
    if len(groups) > 1:
        exhibits.append(comparison(*groups[:2]))
    return [*exhibits, _overlays(spectra, models)] if kind is BLUE_GIANTS else exhibits


def _overlays(spectra: SpectraPanel, models: Models) -> Exhibit:
    """Each model over the group that it matches best."""
    if not models:
        return Omission("Figure 7", "No model spectrum was given.", "Name one with `models=`.")
    panels = []
    for name, model in models:
        pairs = [
            (one, match_level(spectra.wavelength, model, one.values, "continuum")) for one in spectra.curves
        ]
        stack, flux = min(pairs, key=lambda pair: np.nanmean((pair[1] - pair[0].values) ** 2))
        panels.append(replace(spectra, curves=[stack, model_curve(name, flux, INK)], legend=True))
    caption = (
        "Model spectra, broadened to the survey's resolution. Each is scaled to the continuum of the group "
        "of blue giants that it matches best by least squares, and drawn over that group's stack."
    )
    return lettered_plate(
        "7", caption, panels, ";".join("abcdef"[: len(panels)]), (PAGE_INCHES, 2.2 * len(panels))
    )


def own_groups(atlas: Atlas, unit: WavelengthUnit) -> list[Exhibit]:
    """Figure A1, which needs no catalog: the largest saved groups, or else those found on the map."""
    if groups := saved_groups(atlas)[: len(COLORS)]:
        return [_groups_plate(atlas, groups, "The largest of the groups saved in the atlas.", unit)]
    parts, descriptions = split_on_map(atlas.select(), "All stars", _SMALLEST_MAP_SHARE)
    if not descriptions:
        return [Omission("Figure A1", f"The atlas has no saved groups. {parts.how}")]
    table = Table(
        "What sets each group apart from the other stars. Numbers in parentheses are medians, or shares, "
        f"of at most {DESCRIBED_STARS} stars of each side.",
        ["Group", "Stars", "Description"],
        [[g.name, f"{len(g.stars):,}", text] for g, text in zip(parts.groups, descriptions, strict=True)],
    )
    return [_groups_plate(atlas, parts.groups, f"The largest groups in the atlas. {parts.how}", unit), table]


def _groups_plate(atlas: Atlas, groups: Sequence[Subgroup], how: str, unit: WavelengthUnit) -> Plate:
    spectra = plates.stacks(atlas, groups, unit)
    apart = [replace(spectra, curves=[curve]) for curve in spectra.curves]
    caption = f"{how} (a) Their places on the map. The other panels: {plates.stack_caption(groups).lower()}"
    pairs = plates.in_pairs("bcdefg"[: len(groups)])
    layout = ";".join(
        [".aaaa."] * 2 + ["".join(letter * (6 // len(pair)) for letter in pair) for pair in pairs]
    )
    panels: list[Panel] = [*plates.locators(atlas, groups, diagram=False), *apart]
    return lettered_plate("A1", caption, panels, layout, (PAGE_INCHES, 3.4 + 1.5 * len(pairs)), groups)
