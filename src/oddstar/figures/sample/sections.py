"""The report of a sample."""

from dataclasses import replace

import numpy as np

from oddstar.cuts.text import quote_text
from oddstar.figures import plates
from oddstar.figures.drawing.style import COLORS, DARK_GRAY, PAGE_INCHES
from oddstar.figures.exhibits import Code, Contents, Exhibit, Plate, Section, Table
from oddstar.figures.labels import WavelengthUnit, column_label
from oddstar.figures.methods import methods
from oddstar.figures.panels.curves import differences
from oddstar.figures.panels.histograms import HistogramPanel, Tally
from oddstar.figures.panels.scatter import Mark
from oddstar.figures.plates import Panel, Subgroup, lettered_plate
from oddstar.figures.sample.audit import audit_section
from oddstar.figures.sample.choice import Sample
from oddstar.figures.sample.listing import listing, listing_files
from oddstar.figures.sample.sheet import sheet

_MARKED = 10


def sample_contents(sample: Sample, unit: WavelengthUnit) -> Contents:
    """The table, the map, the audit, the spectra and the methods of a sample."""
    atlas, table = sample.atlas, listing(sample, unit)
    simbad = any(name.startswith("simbad_") for name in sample.saved_columns)
    sections = [
        Section("The sample", [*_definition(sample, unit), table]),
        Section("Among all stars", [_places(sample), _stacks(sample, unit)]),
        audit_section(sample, unit),
        *([sheet(sample, unit)] if sample.spectra else []),
        *methods(atlas, unit, simbad=simbad),
    ]
    name = atlas.path.resolve().name
    share = f"{100 * len(sample.stars) / len(atlas):.3g}%"
    opening = f"A sample of {len(sample.stars):,} ({share}) of the {len(atlas):,} stars of an oddstar atlas."
    return Contents(f"A sample of {name}", opening, sections, listing_files(sample, table))


def _definition(sample: Sample, unit: WavelengthUnit) -> list[Exhibit]:
    atlas, stars = sample.atlas, sample.stars
    cut: list[Exhibit] = ["It is the stars that meet this cut:", Code(stars.expression)]
    exhibits = cut if stars.expression else []
    for group in atlas.groups.list():
        if quote_text(group.name) in stars.expression:
            exhibits += [
                f"The group “{group.name}” was saved from this cut:",
                Code(group.expression or "TRUE"),
            ]
    if stars.missing_ids:
        exhibits.append(f"The cut lists {len(stars.missing_ids):,} ids that the atlas lacks.")
    if "verdict" in atlas.column_names:
        counts = stars.table(["verdict"])["verdict"].drop_nulls().value_counts(sort=True).iter_rows()
        exhibits.append(f"Verdicts: {'; '.join(f'{count:,} {verdict}' for verdict, count in counts)}.")
    measured = atlas.measurements.by_column()
    if rules := [[name, unit.reword(str(measured[name]))] for name in sample.columns if name in measured]:
        exhibits.append(Table("How the table's columns were made.", ["Column", "Definition"], rules))
    return exhibits


def _places(sample: Sample) -> Plate:
    atlas, groups = sample.atlas, [Subgroup("The sample", COLORS[1], sample.stars)]
    diagram = not plates.without_diagram(atlas, "")
    marks = [Mark(row, str(place)) for place, row in enumerate(sample.rows[:_MARKED], 1)]
    located = plates.locators(atlas, groups, diagram=diagram)
    panels: list[Panel] = [replace(panel, marks=marks) for panel in reversed(located)]
    bins = int(np.clip(np.sqrt(len(atlas)), 15, 60))
    tallies = [
        Tally("all stars", DARK_GRAY, atlas.select().histogram(sample.by, bins)),
        Tally("the sample", COLORS[1], sample.stars.histogram(sample.by, bins)),
    ]
    histogram = HistogramPanel(column_label(sample.by, atlas.units), tallies, log_counts=True, legend=False)
    caption = (
        f"The sample on (a) the map{' and (b) the color-magnitude diagram' * diagram}. All other stars are "
        f"gray. The first {len(marks)} of the table are numbered. The map's axes have no physical meaning. "
        f"({'bc'[diagram]}) The histogram of {sample.by} for it and for all stars. {histogram.left_out}"
    )
    layout, height = ("ab;ab;ab;cc;cc", 5.6) if diagram else ("aaabb", 3.8)
    return lettered_plate("1", caption.strip(), [*panels, histogram], layout, (PAGE_INCHES, height), groups)


def _stacks(sample: Sample, unit: WavelengthUnit) -> Plate:
    groups = [Subgroup("The rest", DARK_GRAY, ~sample.stars), Subgroup("The sample", COLORS[1], sample.stars)]
    groups = [group for group in groups if len(group.stars)]
    panel = plates.stacks(sample.atlas, groups, unit)
    panel = replace(panel, lower=differences(panel.curves), lower_label="Difference")
    below = " Below is the sample's median minus that of the rest." * bool(panel.lower)
    return lettered_plate("2", plates.stack_caption(groups) + below, [panel], "a", (PAGE_INCHES, 3.4), groups)
