"""What the paper selected and found, and the check of a Gaia DR3 atlas against it."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from oddstar.analysis.known_columns import DIAGRAM_CUTS
from oddstar.atlas.atlas import Atlas
from oddstar.figures.exhibits import Exhibit, Omission, Section, Table
from oddstar.figures.paper.splits import Split

STARS = 312_295
IDENTICAL_STARS = 474


@dataclass(frozen=True)
class StarClass:
    """A region of the color-magnitude diagram that the paper studies."""

    name: str
    figure: int
    """Where it is shown. Its histograms are in the next figure."""
    slope: bool
    columns: tuple[tuple[str, ...], ...]
    """For each histogram besides the slope's, the paper's column and then others that may stand in."""
    counts: str
    """The paper's sizes of its groups."""

    @property
    def cut(self) -> str:
        """What the paper means: it prints each inequality on the magnitude backwards."""
        return DIAGRAM_CUTS[self.name]


BLUE_GIANTS = StarClass(
    "Blue giants",
    figure=5,
    slope=False,
    columns=(("teff_gspspec", "teff_gspphot", "teff"), ("mh_gspspec", "mh_gspphot", "feh")),
    counts="about 30,000; about 8,000; a few hundred",
)
CLASSES = (
    BLUE_GIANTS,
    StarClass(
        "Red dwarfs",
        figure=8,
        slope=True,
        columns=(("teff_gspspec", "teff_gspphot", "teff"), ("rv_template_teff",)),
        counts="about 1,500; about 500",
    ),
    StarClass(
        "Red supergiants",
        figure=10,
        slope=True,
        columns=(("teff_gspphot", "teff"), ("rv_template_teff",)),
        counts="about 10,000; about 10,000",
    ),
)

WEIRDEST = {
    4296238438875177600: "Mira",
    3453437075044849408: "S star",
    2808855804962475776: "Mira",
    160026083402696448: "Mira",
    4657630731032546176: "Yellow supergiant",
    6654541175020312704: "None (noisy)",
    4662293897281149824: "Blue supergiant in the LMC",
    6746809304604808320: "None (noisy)",
    4066740537925096064: "Yellow-white supergiant",
    5305186798527480064: "None (slightly noisy)",
    4049882207145302912: "None (deeper lines)",
    4659451968980169984: "Yellow supergiant",
    5264710854914674944: "None (noisy)",
    4318129195634230912: "S star",
    5342074481609304832: "None (noisy)",
    5313996871648315904: "S star",
    6363620500071779584: "Cool carbon star",
    6162222229360137344: "Cool carbon star",
    5235055239624830336: "S star",
    4660251348288638848: "Classical Cepheid",
}
"""The paper's Table 1, in its order: Gaia DR3 ids and their SIMBAD types."""


def reproduction(atlas: Atlas, splits: Mapping[StarClass, Split]) -> Section:
    title = "Check against the paper"
    if not (atlas.stars.gaia_ids and atlas.stars.gaia_release == "DR3"):
        what = "simulated" if atlas.stars.origin.simulated else "not of Gaia DR3 stars"
        return Section(title, [Omission("The paper's counts and ranks", f"This atlas is {what}.")])
    exhibits: list[Exhibit] = [
        "The paper's forest and map were random and cannot be made again exactly, so expect like counts and "
        "high ranks, not equal ones. An atlas of part of the survey has fewer stars of every kind.",
        _counts(atlas, splits),
        _ranks(atlas),
    ]
    return Section(title, exhibits)


def _counts(atlas: Atlas, splits: Mapping[StarClass, Split]) -> Table:
    rows = [["Stars", f"{STARS:,}", f"{len(atlas):,}"]]
    for kind in CLASSES:
        ours = "too few, or no photometry"
        if parts := splits.get(kind):
            sizes = "; ".join(f"{len(group.stars):,}" for group in parts.groups)
            ours = f"{sizes} (of {len(parts.whole):,})"
        rows.append([f"{kind.name}, by group", kind.counts, ours])
    identical = atlas.identical_groups(limit=1)["stars"]
    largest = f"{identical[0]:,}" if len(identical) else "none"
    rows.append(["Largest group with identical leaves", f"{IDENTICAL_STARS}", largest])
    return Table("The paper's counts beside this atlas's.", ["Count", "Paper", "This atlas"], rows)


def _ranks(atlas: Atlas) -> Table:
    everyone, present = atlas.select(), set(atlas.select_ids(WEIRDEST).source_id.tolist())
    dropped = atlas.stars.dropped.filter(pl.col("source_id").cast(pl.String).is_in(list(map(str, WEIRDEST))))
    reasons = dict(dropped.select(pl.col("source_id").cast(pl.String), "reason").iter_rows())
    rows = []
    for place, (star, kind) in enumerate(WEIRDEST.items(), 1):
        if star in present:
            ours = [f"{everyone.rank_of(star, by):,}" for by in ("weirdness", "surprise")]
        else:
            ours = [f"dropped: {reasons[str(star)]}" if str(star) in reasons else "not in the input", ""]
        rows.append([str(place), str(star), kind, *ours])
    return Table(
        f"The paper's 20 weirdest stars, of which this atlas has {len(present)}, and their ranks among its "
        f"{len(atlas):,} stars.",
        ["Paper's rank", "Gaia DR3 id", "Paper's type", "Rank by weirdness", "Rank by surprise"],
        rows,
    )
