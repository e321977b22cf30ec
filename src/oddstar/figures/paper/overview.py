"""The whole atlas at a glance: the paper's figures 1 to 3 and 12, and the Ca II triplet's width."""

from dataclasses import replace

import numpy as np

from oddstar.analysis.known_columns import GRAVITIES, METALLICITIES, TEMPERATURES, first_present
from oddstar.atlas.atlas import Atlas
from oddstar.cuts.formulas import as_floats
from oddstar.figures import plates
from oddstar.figures.drawing.style import COLORS, PAGE_INCHES
from oddstar.figures.exhibits import Exhibit, Omission, Plate, Section
from oddstar.figures.labels import WavelengthUnit, column_label
from oddstar.figures.panels.histograms import HistogramPanel, Tally
from oddstar.figures.panels.scatter import ColorBar, Mark
from oddstar.figures.plates import Subgroup, coordinate, lettered_plate, places_of, shaded
from oddstar.work.measurement_kinds import CALCIUM_SUM

MAIN_SEQUENCE = "abs_g >= 3 AND abs_g > 3.2 * bp_rp + 0.3"
"""The paper does not give its cut. This one starts where its blue giants end, and passes below the giants."""

_MEASURED_STARS = 20_000

# What figure 2 is colored by: the columns that may hold it, and whether its scale is logarithmic.
_PROPERTIES = {
    "absolute magnitude": (("abs_g",), False),
    "temperature": (TEMPERATURES, True),
    "color": (("bp_rp",), False),
    "distance": (("distance_gspphot",), True),
    "surface gravity": (GRAVITIES, False),
    "metallicity": (METALLICITIES, False),
}


def overview(atlas: Atlas) -> Section:
    return Section("Weirdness and the map", [_weirdness(atlas), _properties(atlas), _main_sequence(atlas)])


def _weirdness(atlas: Atlas) -> Plate:
    histogram = atlas.select().histogram("weirdness", int(np.clip(np.sqrt(len(atlas)), 20, 150)))
    panel = HistogramPanel("Weirdness", [Tally("All stars", COLORS[0], histogram)], legend=False)
    median, tail = np.percentile(as_floats(atlas.column("weirdness")), [50, 99])
    caption = (
        f"The weirdness of all {len(atlas):,} stars, on (a) a linear and (b) a logarithmic scale. "
        f"Its median is {median:.3f} and its 99th percentile {tail:.3f}."
    )
    return lettered_plate("1", caption, [panel, replace(panel, log_counts=True)], "ab", (PAGE_INCHES, 2.7))


def _properties(atlas: Atlas) -> Exhibit:
    found = {what: (first_present(atlas, names), log) for what, (names, log) in _PROPERTIES.items()}
    present = {what: (name, log) for what, (name, log) in found.items() if name}
    if not present:
        return Omission(
            "Figure 2", "The atlas has no magnitudes, colors or stellar parameters to color the map by."
        )
    plane = plates.plane(atlas)
    panels = [
        shaded(plane, places_of(atlas, name, log=log), ColorBar(column_label(name, atlas.units), log))
        for name, log in present.values()
    ]
    letters = "abcdef"[: len(panels)]
    rows = plates.in_pairs(letters)
    listed = ", ".join(f"({letter}) {what}" for letter, what in zip(letters, present, strict=True))
    absent = [what for what in found if what not in present]
    caption = (
        f"The map, colored by {listed}. Its axes have no physical meaning. Colors span the 1st to the 99th "
        "percentile, and stars without a value are gray."
        + (f" The atlas has no column for {', '.join(absent)}." if absent else "")
    )
    inches = (PAGE_INCHES * (1 if len(panels) > 1 else 0.55), 2.7 * len(rows))
    return lettered_plate("2", caption, panels, ";".join(rows), inches)


def _main_sequence(atlas: Atlas) -> Exhibit:
    if omission := plates.without_diagram(atlas, "Figure 3"):
        return omission
    groups = [Subgroup("Main sequence", COLORS[0], atlas.select(MAIN_SEQUENCE))]
    caption = (
        f"Main-sequence stars ({MAIN_SEQUENCE}) on (a) the color-magnitude diagram and (b) the map. "
        "The other stars are gray. Magnitudes and colors are not corrected for extinction."
    )
    return lettered_plate(
        "3", caption, plates.locators(atlas, groups, diagram=True), "ab", (PAGE_INCHES, 3.4), groups
    )


def identical_stars(atlas: Atlas, unit: WavelengthUnit) -> Section:
    title = "Stars with identical leaves"
    found = atlas.identical_groups(limit=1)
    if found.is_empty():
        return Section(title, [Omission("Figure 12", "No two stars share all their leaves.")])
    largest = found.row(0, named=True)
    groups = [Subgroup("Identical leaves", COLORS[1], atlas.select(largest["cut"]))]
    (place,), spectra = plates.locators(atlas, groups, diagram=False), plates.stacks(atlas, groups, unit)
    caption = (
        f"The largest group of stars that share every leaf: {largest['stars']:,} stars, all of weirdness "
        f"{largest['weirdness']:.4f}. (a) Their one place on the map. (b) {plates.stack_caption(groups)} "
        f"The cut {largest['cut']} selects them."
    )
    ringed = replace(place, marks=[Mark(int(groups[0].stars.rows[0]), f"{largest['stars']:,} stars")])
    return Section(title, [lettered_plate("12", caption, [ringed, spectra], "aabbb", (PAGE_INCHES, 2.8))])


def calcium_widths(atlas: Atlas) -> Exhibit:
    temperature, gravity = (first_present(atlas, names) for names in (TEMPERATURES, GRAVITIES))
    if not (temperature and gravity and atlas.measurements.possible(CALCIUM_SUM)):
        return Omission(
            "Figure A2", "It needs temperatures, gravities and spectra that cover the Ca II triplet."
        )
    known = atlas.select(f"{temperature} > 0")
    rows = known.sample(_MEASURED_STARS)
    heat = places_of(atlas, temperature, log=True)[rows]
    plane = [
        coordinate(heat, column_label(temperature, atlas.units), log=True, flipped=True),
        coordinate(CALCIUM_SUM.measure_rows(atlas.columns, rows), "Ca II triplet equivalent width (nm)"),
    ]
    panel = shaded(plane, places_of(atlas, gravity)[rows], ColorBar(column_label(gravity, atlas.units)))
    sample = f" A sample of {len(rows):,} stars is shown." if len(rows) < len(known) else ""
    caption = (
        "The summed equivalent width of the Ca II triplet against temperature, colored by surface gravity. "
        f"In hot stars the same windows hold Paschen lines.{sample}"
    )
    return lettered_plate("A2", caption, [panel], "a", (5, 3.6))
