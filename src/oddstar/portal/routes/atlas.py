"""What the atlas holds."""

from typing import Any

import polars as pl
from fastapi import APIRouter, Request, Response

from oddstar.atlas.atlas import Atlas
from oddstar.cuts.text import quote_text
from oddstar.portal import presets
from oddstar.portal.dependencies import IsOwner
from oddstar.portal.responses import answer
from oddstar.portal.session import is_numeric
from oddstar.spectra.lines import CA_TRIPLET, LINES
from oddstar.spectra.spectra import Origin
from oddstar.work.groups import COLORS

router = APIRouter()


@router.get("/atlas")
def describe(request: Request, owner: IsOwner) -> Response:
    """The atlas's columns, plots, groups and wavelengths, and what this visitor may do."""
    served = request.app.state.served
    revision = served.revision()  # Before the atlas is read, so that the page never takes old for new.
    atlas: Atlas = served.current().atlas
    origin = atlas.stars.origin
    return answer(
        {
            "revision": revision,
            "name": atlas.path.resolve().name,
            "stars": len(atlas),
            "survey": "" if origin.survey == Origin.survey else origin.survey,
            "simulated": origin.simulated,
            "credit": origin.credit,
            "owner": owner and atlas.writable,
            "reports_selection": owner and request.app.state.access.embedded,
            "columns": _columns(atlas),
            "presets": presets.presets(atlas),
            "table_columns": presets.table_columns(atlas),
            "examples": presets.example_cuts(atlas),
            "groups": _groups(atlas),
            "labels": _labels(atlas),
            "palette": COLORS,
            "wavelength": atlas.stars.wavelength.tolist(),
            "lines": sorted(LINES, key=lambda line: (line.wavelength not in CA_TRIPLET, line.approximate)),
        }
    )


def _columns(atlas: Atlas) -> list[dict[str, Any]]:
    units, measured = atlas.units, atlas.measurements.by_column()
    return [
        {
            "name": name,
            "unit": units.get(name, ""),
            # After a rebuild, loading a measurement would mean making it again.
            "numeric": name in measured or is_numeric(atlas.column(name)),
            "term": atlas.columns.pin(name),
        }
        for name in atlas.column_names
    ]


def _groups(atlas: Atlas) -> list[dict[str, Any]]:
    """``origin`` outlasts a change of name, so that a page can follow one."""
    return [
        {
            "name": g.name,
            "color": g.color,
            "cut": f"in_group({quote_text(g.name)})",
            "size": g.present,
            "origin": str(hash((g.expression, g.size))),
        }
        for g in atlas.groups.list()
    ]


def _labels(atlas: Atlas) -> list[dict[str, Any]]:
    column = next(iter(atlas.columns.user_names))
    counts = atlas.labels.table().filter("in_atlas", pl.col("label").is_not_null())["label"].value_counts()
    return [
        {"label": label, "size": size, "cut": f"{column} = {quote_text(label)}"}
        for label, size in counts.sort("label").iter_rows()
    ]
