"""The weirdest stars: the paper's Table 1 and figures 13 to 18."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, fields, replace

import numpy as np
import polars as pl

from oddstar.analysis.stacks import Neighborhood
from oddstar.atlas.atlas import Atlas
from oddstar.atlas.crossmatch import MATCHED, NOT_ASKED, matches_of
from oddstar.figures import plates
from oddstar.figures.drawing.boxes import Box
from oddstar.figures.drawing.plots import BELOW
from oddstar.figures.drawing.style import PAGE_INCHES
from oddstar.figures.exhibits import Exhibit, Omission, Plate, Section, Table, number
from oddstar.figures.labels import WavelengthUnit
from oddstar.figures.panels.curves import neighborhood_panel
from oddstar.figures.panels.scatter import ColorBar, Mark
from oddstar.work.measurement_kinds import CALCIUM_LINES

LISTED = 20
NEIGHBORS = 100
TABLE_FILES = ("table-1.csv", "table-1.tex")

_FIRST_FIGURE = 14
_MOST_PANELS, _PANELS_BY_RANK = 6, 4


@dataclass(frozen=True)
class Listed:
    """A row of Table 1."""

    rank: int
    source_id: int | str
    weirdness: float
    weirdness_error: float | None
    surprise: float | None
    snr: float | None
    simbad_status: str
    simbad_name: str | None
    simbad_type: str | None
    label: str | None
    note: str | None

    @property
    def kind(self) -> str | None:
        return self.label or self.simbad_type


def weirdest_stars(atlas: Atlas, *, notes: bool = False) -> list[Listed]:
    """Table 1. SIMBAD's answers are those that `crossmatch` left in the atlas."""
    rows = atlas.select().ranked_rows("weirdness", limit=LISTED)
    table = atlas.table(rows, ["source_id", "weirdness", "weirdness_error", "surprise"])
    table = table.with_columns(snr=atlas.column("snr")[rows] if "snr" in atlas.column_names else None)
    simbad = matches_of(atlas.stars, rows).select(
        "simbad_status", "simbad_name", pl.coalesce("simbad_description", "simbad_type")
    )
    labels = map(atlas.labels.get, table["source_id"])
    return [
        Listed(rank, *values, *match, said.star_class or said.thumb or None, said.note * notes or None)  # type: ignore[call-arg]
        for rank, (values, match, said) in enumerate(zip(table.rows(), simbad.rows(), labels, strict=True), 1)
    ]


def as_frame(listed: Sequence[Listed]) -> pl.DataFrame:
    """Table 1 at full precision, for saving."""
    return pl.DataFrame(list(map(astuple, listed)), [field.name for field in fields(Listed)], orient="row")


def as_table(atlas: Atlas, listed: Sequence[Listed]) -> Table:
    """Table 1 for reading, without the columns that are empty."""
    asked = any(star.simbad_status != NOT_ASKED for star in listed)
    columns = {
        "Rank": [str(star.rank) for star in listed],
        "Source id": [str(star.source_id) for star in listed],
        "Weirdness": [
            "\xa0±\xa0".join(filter(None, [f"{star.weirdness:.3f}", number(star.weirdness_error, ".3f")]))
            for star in listed
        ],
        "Surprise": [number(star.surprise, ".1f") for star in listed],
        "S/N": [number(star.snr, ".0f") for star in listed],
        "SIMBAD name": [star.simbad_name or "" for star in listed],
        "SIMBAD type": [
            (star.simbad_type or "") if star.simbad_status == MATCHED else f"({star.simbad_status})" * asked
            for star in listed
        ],
        "Label": [star.label or "" for star in listed],
        "Note": [star.note or "" for star in listed],
    }
    filled = {name: cells for name, cells in columns.items() if any(cells)}
    what = "stars of a simulated survey" if atlas.stars.origin.simulated else "stars"
    caption = (
        f"The {len(listed)} weirdest of {len(atlas):,} {what}. Errors come from the forest's finite size."
    )
    return Table(caption, list(filled), list(zip(*filled.values(), strict=True)), TABLE_FILES)


def weirdest_section(atlas: Atlas, listed: Sequence[Listed], unit: WavelengthUnit) -> Section:
    # In a small atlas a hundred stars would be no neighborhood.
    k = min(NEIGHBORS, len(atlas) // 5)
    around = {star.rank: atlas.neighborhood(star.source_id, k) for star in listed}
    exhibits: list[Exhibit] = [as_table(atlas, listed)]
    if all(star.simbad_status == NOT_ASKED for star in listed):
        unasked = Omission(
            "SIMBAD types",
            "These stars have not been crossmatched.",
            f"Crossmatch the top {LISTED} by weirdness.",
        )
        simulated = atlas.stars.origin.simulated
        exhibits.append(Omission("SIMBAD types", "The stars are simulated.") if simulated else unasked)
    exhibits.append(_on_the_map(atlas, listed))
    for figure, (title, stars) in enumerate(gather(listed), _FIRST_FIGURE):
        exhibits.append(
            _against_neighbors(str(figure), title, [(star, around[star.rank]) for star in stars], unit)
        )
    return Section("The weirdest stars", [*exhibits, _relations(atlas, listed, around)])


def gather(listed: Sequence[Listed]) -> Iterator[tuple[str, Sequence[Listed]]]:
    """The title and stars of each figure: by the user's label, else by SIMBAD's type, else by rank."""
    by_kind = defaultdict(list)
    for star in listed:
        by_kind[star.kind].append(star)
    unknown = by_kind.pop(None, [])
    sets = [(str(kind), stars) for kind, stars in by_kind.items() if len(stars) > 1]
    if alone := [stars[0] for stars in by_kind.values() if len(stars) == 1]:
        sets.append(("the only ones of their label or type", alone))
    for title, stars in sets:
        yield from ((title, some) for some in _evenly(stars, _MOST_PANELS))
    for some in _evenly(unknown, _MOST_PANELS if sets else _PANELS_BY_RANK):
        yield ("no label or type" if sets else f"ranks {some[0].rank} to {some[-1].rank}"), some


def _evenly(stars: Sequence[Listed], most: int) -> list[Sequence[Listed]]:
    parts = -(-len(stars) // most)
    return [stars[i * len(stars) // parts : (i + 1) * len(stars) // parts] for i in range(parts)]


def _on_the_map(atlas: Atlas, listed: Sequence[Listed]) -> Plate:
    panel = replace(
        plates.shaded(plates.plane(atlas), plates.places_of(atlas, "weirdness"), ColorBar("Weirdness")),
        marks=[Mark(atlas.row_of(star.source_id), str(star.rank)) for star in listed],
    )
    caption = (
        f"The {len(listed)} weirdest stars, ringed and numbered by rank, on the map colored by weirdness. "
        "Two dimensions cannot keep every distance, so a weird star may lie among ordinary ones."
    )
    return plates.lettered_plate("13", caption, [panel], "a", (5.6, 4.6))


def _against_neighbors(
    figure_number: str, title: str, stars: Sequence[tuple[Listed, Neighborhood]], unit: WavelengthUnit
) -> Plate:
    panels = [replace(neighborhood_panel(around), unit=unit, legend=False) for _, around in stars]

    def draw(box: Box) -> None:
        box = box.under_legend(panels[0].keys)
        height = (box.height - BELOW) / len(stars)
        for place, ((star, _), panel) in enumerate(zip(stars, panels, strict=True)):
            own = box.inset(top=place * height, bottom=(len(stars) - 1 - place) * height)
            name = f"{star.rank}. {star.source_id}" + (f": {star.kind}" if star.kind else "")
            replace(panel, lines=place == 0, numbered=place == len(stars) - 1).draw(own.under_title(name))

    caption = (
        f"The weirdest stars: {title}. Each spectrum (black) lies over the median and the 2.5th to 97.5th "
        f"percentiles of its {len(stars[0][1].rows)} nearest neighbors in the forest (blue)."
    )
    return Plate(figure_number, caption, (PAGE_INCHES, 0.6 + 1.35 * len(stars)), draw)


def _relations(atlas: Atlas, listed: Sequence[Listed], around: dict[int, Neighborhood]) -> Table:
    """The paper's remarks on its weirdest stars: which are each other's neighbors, and their Ca II widths."""
    rank_of = {star.source_id: star.rank for star in listed}
    nearest = atlas.mutual_ranks(rank_of).sort("rank").unique("source_id", keep="first")
    closest = {row["source_id"]: row for row in nearest.iter_rows(named=True)}
    lines = [line for line in CALCIUM_LINES if atlas.measurements.possible(line)]
    rows = np.array([[atlas.row_of(star.source_id), *around[star.rank].rows] for star in listed])
    widths = [line.measure_rows(atlas.columns, rows.ravel()).reshape(rows.shape) for line in lines]
    cells = []
    for i, star in enumerate(listed):
        other = closest[star.source_id]
        pairs = [(width[i, 0], np.ma.median(np.ma.masked_invalid(width[i, 1:]))) for width in widths]
        cells.append(
            [
                str(star.rank),
                str(rank_of[other["other_id"]]),
                f"{other['distance']:.3f}",
                f"{other['rank']:,}",
            ]
            + [
                f"{number(own, '.2f')} ({number(float(np.ma.filled(usual, np.nan)), '.2f')})"
                for own, usual in pairs
            ]
        )
    caption = (
        "For each of these stars, the closest of the others, and its place among all the star's neighbors."
    )
    if lines:
        caption += (
            " Ca II equivalent widths are in nm, with the median of the star's neighbors in parentheses."
        )
    header = ["Rank", "Closest", "Distance", "Place", *(f"Ca II {line.name[-3:]}" for line in lines)]
    return Table(caption, header, cells)
