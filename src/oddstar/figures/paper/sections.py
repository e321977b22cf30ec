"""The report of a whole atlas."""

from oddstar.atlas.atlas import Atlas
from oddstar.figures.exhibits import Contents, Section
from oddstar.figures.labels import WavelengthUnit
from oddstar.figures.methods import PAPER, methods
from oddstar.figures.paper import classes, findings, overview, weirdest
from oddstar.store.provenance import header
from oddstar.tables.journals import tabular
from oddstar.tables.write import table_bytes


def paper_contents(atlas: Atlas, models: classes.Models, unit: WavelengthUnit, *, notes: bool) -> Contents:
    """The paper's figures and Table 1 for an atlas, which go by weirdness."""
    listed, splits = weirdest.weirdest_stars(atlas, notes=notes), classes.split_classes(atlas)
    sections = [
        overview.overview(atlas),
        *classes.class_sections(atlas, splits, models, unit),
        overview.identical_stars(atlas, unit),
        weirdest.weirdest_section(atlas, listed, unit),
        findings.reproduction(atlas, splits),
        Section("Beyond the paper", [*classes.own_groups(atlas, unit), overview.calcium_widths(atlas)]),
        *methods(atlas, unit, simbad=any(star.simbad_name for star in listed)),
    ]
    (csv, tex), table = weirdest.TABLE_FILES, weirdest.as_table(atlas, listed)
    facts = header(atlas.stars, {"content": "the weirdest stars"})
    tables = {
        csv: table_bytes(weirdest.as_frame(listed), "csv", **facts),
        tex: tabular(table.caption, table.header, table.rows).encode(),
    }
    opening = (
        f"An oddstar atlas of {len(atlas):,} stars. Figures are numbered as their counterparts in "
        f"“{PAPER}”, whose figure 4 is a picture of its portal."
    )
    return Contents(atlas.path.resolve().name, opening, sections, tables)
