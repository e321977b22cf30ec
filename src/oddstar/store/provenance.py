"""Tables that leave an atlas, with a header that says where they came from."""

import json
from collections.abc import Mapping
from os import PathLike
from typing import Any

import polars as pl

from oddstar.store.stars import Stars
from oddstar.tables.write import write_table


def header(stars: Stars, meta: Mapping[str, str], units: Mapping[str, str] | None = None) -> dict[str, Any]:
    """The keywords that the table writers take: `meta` with the atlas's own facts, units and kind of id."""
    facts = {"atlas": stars.path.name, "build": stars.build_id, "survey": stars.origin.survey}
    if stars.origin.simulated:
        facts["simulated"] = "true"
    if stars.origin.credit:
        facts["credit"] = stars.origin.credit
    return {"meta": {**meta, **facts}, "units": units, "gaia_ids": stars.gaia_ids}


def write(
    stars: Stars,
    table: pl.DataFrame,
    path: str | PathLike[str],
    meta: Mapping[str, str],
    units: Mapping[str, str] | None = None,
) -> None:
    """Write a table under that header."""
    write_table(table, path, **header(stars, meta, units))


def describe_groups(cuts: Mapping[str, str]) -> dict[str, str]:
    """For a header: the cuts that some groups were saved from, by name, as JSON."""
    return {"groups": json.dumps(cuts, ensure_ascii=False)} if cuts else {}
