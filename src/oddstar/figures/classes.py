"""The paper's blue giants, red dwarfs and red supergiants (figures 5 to 11), and the atlas's own groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import sub

import numpy as np

from oddstar.atlas.atlas import Atlas
from oddstar.atlas.compare import DESCRIBED_STARS
from oddstar.figures import views
from oddstar.figures.differences import comparison, histograms
from oddstar.figures.exhibits import Exhibit, Omission, Plate, Section, Table
from oddstar.figures.panels import Series, StackPanel
from oddstar.figures.paper import BLUE_GIANTS, CLASSES, StarClass
from oddstar.figures.splits import Split, saved_groups, split, split_on_map
from oddstar.figures.style import COLORS, DARK_GRAY, INK, PAGE_INCHES
from oddstar.figures.views import Subgroup, lettered_plate
from oddstar.spectra.spectra import Spectra

MAX_MODELS = 6

_FEWEST_STARS = 5
_SMALLEST_MAP_SHARE = 0.02


@dataclass(frozen=True)
class Model:
    """An outside spectrum for figure 7."""

    name: str
    spectrum: Spectra


def split_classes(atlas: Atlas) -> dict[StarClass, Split]:
    """Each of the paper's classes of which the atlas has enough stars, split into groups."""
    if views.without_diagram(atlas, ""):
        return {}
    saved, selections = saved_groups(atlas), {kind: atlas.select(kind.cut) for kind in CLASSES}
    return {
        kind: split(stars, kind.name, saved)
        for kind, stars in selections.items()
        if len(stars) >= _FEWEST_STARS
    }


def class_sections(atlas: Atlas, splits: Mapping[StarClass, Split], models: Sequence[Model]) -> list[Section]:
    if omission := views.without_diagram(atlas, "Figures 5 to 11"):
        return [Section("Blue giants, red dwarfs and red supergiants", [omission])]
    return [Section(kind.name, _class_exhibits(atlas, kind, splits.get(kind), models)) for kind in CLASSES]


def _class_exhibits(
    atlas: Atlas, kind: StarClass, parts: Split | None, models: Sequence[Model]
) -> list[Exhibit]:
    if parts is None:
        figures = f"Figures {kind.figure} " + ("to 7" if kind is BLUE_GIANTS else f"and {kind.figure + 1}")
        return [Omission(figures, f"Fewer than {_FEWEST_STARS} stars meet the cut {kind.cut}.")]
    groups, spectra = parts.groups, views.stacks(parts.groups)
    caption = (
        f"The {len(parts.whole):,} {kind.name.lower()} ({kind.cut}) on (a) the color-magnitude diagram and "
        f"(b) the map. {parts.how} (c) {views.stack_caption(groups)}"
    )
    rest = reduce(sub, (group.stars for group in groups), parts.whole)
    located = [*groups, Subgroup("In no group", DARK_GRAY, rest)] if len(rest) else groups
    panels = [*views.locators(atlas, located, diagram=True), spectra]
    exhibits: list[Exhibit] = [
        lettered_plate(str(kind.figure), caption, panels, "ab;ab;ab;cc;cc", (PAGE_INCHES, 5.6), located),
        histograms(atlas, kind, parts),
    ]
    if len(groups) > 1:
        exhibits.append(comparison(*groups[:2]))
    return [*exhibits, _overlays(atlas, spectra, models)] if kind is BLUE_GIANTS else exhibits


def _overlays(atlas: Atlas, spectra: StackPanel, models: Sequence[Model]) -> Exhibit:
    """Each model over the group that it matches best."""
    if not models:
        return Omission("Figure 7", "No model spectrum was given. Name one with --model.")
    panels = []
    for model in models:
        pairs = [(series, atlas.overlay(model.spectrum, onto=series.data)) for series in spectra.series]
        series, flux = min(pairs, key=lambda pair: np.nanmean((pair[1] - pair[0].data.median) ** 2))
        panels.append(StackPanel([series], models=[Series(model.name, INK, flux)]))
    caption = (
        "Model spectra, broadened to the survey's resolution. Each is scaled to the continuum of the group "
        "of blue giants that it matches best by least squares, and drawn over that group's stack."
    )
    return lettered_plate(
        "7", caption, panels, ";".join("abcdef"[: len(panels)]), (PAGE_INCHES, 2.2 * len(panels))
    )


def own_groups(atlas: Atlas) -> list[Exhibit]:
    """Figure A1, which needs no catalog: the largest saved groups, or else those found on the map."""
    if groups := saved_groups(atlas)[: len(COLORS)]:
        return [_groups_plate(atlas, groups, "The largest of the groups saved in the atlas.")]
    parts, descriptions = split_on_map(atlas.select(), "All stars", _SMALLEST_MAP_SHARE)
    if not descriptions:
        return [Omission("Figure A1", f"The atlas has no saved groups. {parts.how}")]
    table = Table(
        "What sets each group apart from the other stars. Numbers in parentheses are medians, or shares, "
        f"of at most {DESCRIBED_STARS} stars of each side.",
        ["Group", "Stars", "Description"],
        [[g.name, f"{len(g.stars):,}", text] for g, text in zip(parts.groups, descriptions, strict=True)],
    )
    return [_groups_plate(atlas, parts.groups, f"The largest groups in the atlas. {parts.how}"), table]


def _groups_plate(atlas: Atlas, groups: Sequence[Subgroup], how: str) -> Plate:
    spectra = views.stacks(groups)
    apart = [replace(spectra, series=[series], ylabel="Flux") for series in spectra.series]
    caption = f"{how} (a) Their places on the map. The other panels: {views.stack_caption(groups).lower()}"
    pairs = views.in_pairs("bcdefg"[: len(groups)])
    layout = ";".join(
        [".aaaa."] * 2 + ["".join(letter * (6 // len(pair)) for letter in pair) for pair in pairs]
    )
    panels = [*views.locators(atlas, groups, diagram=False), *apart]
    return lettered_plate("A1", caption, panels, layout, (PAGE_INCHES, 3.4 + 1.5 * len(pairs)), groups)
