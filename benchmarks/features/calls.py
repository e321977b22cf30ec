"""Every feature that works on a built atlas, as each of the three doors asks for it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import oddstar
from oddstar.atlas.atlas import Atlas


class Feature(NamedTuple):
    name: str
    command: list[object] | None
    """The command's name, then what follows the atlas."""
    python: Callable[[Atlas], object] | None
    request: tuple[str, dict[str, Any]] | None
    """The path under the portal's API, and the body to post."""


def features(atlas: Atlas, scratch: Path) -> list[Feature]:
    """The cut selects a tenth of the stars, and the star is the most surprising one."""
    cut = f"weirdness_rank <= {len(atlas) // 10}"
    ids = [str(star) for star in atlas.top(8, by="surprise")["source_id"]]
    star, where, series = ids[0], {"where": cut}, {"name": "", "color": "#000000", "cut": cut}
    one = {"source_id": star}
    low, high = (float(atlas.stars.wavelength[int(len(atlas.stars.wavelength) * at)]) for at in (0.4, 0.45))
    frame = {"x": [-10, 20], "y": [-10, 20], "width": 600, "height": 400}
    picture = {
        "x": {"column": "map_x"},
        "y": {"column": "map_y"},
        "frame": frame,
        "color": {"kind": "column"},
    }
    table = scratch / "table.fits"
    teff = next(name for name in ("teff_gspphot", "teff") if name in atlas.stars.column_names)
    hot, odd = f"{teff} > {8000 if atlas.stars.origin.simulated else 6500}", "surprise > 4"
    return [
        Feature("Info", ["info"], lambda a: a.info(), None),
        Feature("Top 20", ["top"], lambda a: a.top(), ("table", {"limit": 20})),
        Feature("Cut", ["top", "--where", cut], lambda a: a.top(where=cut), ("table", where | {"limit": 20})),
        Feature("Neighbors", ["neighbors", star], lambda a: a.neighbors(star), ("star", one)),
        Feature("Map picture", None, None, ("picture", picture)),
        Feature("Map as PDF", None, None, ("figures/scatter", picture | {"format": "pdf"})),
        Feature(
            "Histogram",
            None,
            lambda a: a.select(cut).histogram("surprise"),
            ("histogram", {"column": "surprise", "series": [series]}),
        ),
        Feature(
            "Stack",
            ["stack", table, "--where", cut],
            lambda a: a.select(cut).stack(),
            ("stacks", {"series": [series]}),
        ),
        Feature(
            "Export",
            ["export", table, "--where", cut],
            lambda a: a.export(table, cut),
            ("exports/stars", where | {"format": "fits"}),
        ),
        Feature(
            "Compare", ["compare", cut], lambda a: a.select(cut).compare(), ("comparison", {"first": series})
        ),
        Feature("Find groups", ["find-groups"], lambda a: a.find_groups(), ("found-groups", {})),
        Feature("Identical", ["identical"], lambda a: a.identical_groups(), ("identical-groups", {})),
        Feature("Mutual ranks", ["mutual", *ids], lambda a: a.mutual_ranks(ids), ("mutual-ranks", {})),
        Feature("Explain", ["explain", star], lambda a: a.explain(star), ("explanation", one)),
        Feature("Families", ["families"], lambda a: a.families(), ("families", {})),
        Feature(
            "More like",
            ["more-like", star],
            lambda a: a.more_like(star),
            ("more-like", {"where": f"source_id = '{star}'"}),
        ),
        Feature("Queue", ["queue"], lambda a: a.queue(), ("queue", {"by": None})),
        Feature(
            "Classify",
            ["classify", "hot", "--examples", hot],
            lambda a: a.classify("hot", hot),
            ("classify", {"name": "hot", "examples": hot}),
        ),
        Feature(
            "Estimate",
            ["estimate", teff],
            lambda a: a.estimate(teff),
            ("estimate", {"column": teff}),
        ),
        Feature(
            "Audit", ["audit", "--where", odd], lambda a: a.select(odd).audit(), ("audit", {"where": odd})
        ),
        Feature(
            "Slope", ["measure", "--slope"], lambda a: a.measure_slope(), ("measurements", {"kind": "slope"})
        ),
        Feature(
            "Width",
            ["measure", "--width", low, high],
            lambda a: a.measure_width(low, high),
            ("measurements", {"kind": "width", "low": low, "high": high}),
        ),
        Feature(
            "Velocities",
            ["measure", "--velocities"],
            lambda a: a.measure_velocities(),
            ("measurements", {"kind": "velocities"}),
        ),
        Feature(
            "Map quality",
            ["measure", "--map-quality"],
            lambda a: a.measure_map_quality(),
            ("measurements", {"kind": "map_quality"}),
        ),
        Feature(
            "Report",
            ["report", "-o", scratch / "report"],
            lambda a: oddstar.report(a, scratch / "report"),
            None,
        ),
    ]
