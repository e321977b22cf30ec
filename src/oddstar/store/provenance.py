"""Tables that leave an atlas, with a header that says where they came from."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from oddstar.store.stars import Stars
from oddstar.tables.outputs import FilePath, check_output
from oddstar.tables.write import export_table, table_format


def header(stars: Stars, meta: Mapping[str, str], units: Mapping[str, str] | None = None) -> dict[str, Any]:
    """The keywords that the table writers take: `meta` with the atlas's own facts, units and kind of id."""
    facts = {"atlas": stars.path.name, "build": stars.build_id, "survey": stars.origin.survey}
    if stars.origin.simulated:
        facts["simulated"] = "true"
    if stars.origin.credit:
        facts["credit"] = stars.origin.credit
    return {"meta": {**meta, **facts}, "units": units, "release": stars.gaia_release}


def check(
    stars: Stars, path: FilePath, *, inputs: Iterable[FilePath | None] = (), force: bool = False
) -> None:
    """Refuse at once a path that `write` would refuse after the work is done."""
    table_format(path)
    check_output(path, inputs=[*atlas_inputs(stars), *inputs], force=force)


def write(
    stars: Stars,
    table: pl.DataFrame,
    path: FilePath,
    meta: Mapping[str, str],
    units: Mapping[str, str] | None = None,
    *,
    inputs: Iterable[FilePath | None] = (),
    force: bool = False,
) -> None:
    """Write a table under that header, but never over the atlas, its inputs or the other `inputs`."""
    protected = [*atlas_inputs(stars), *inputs]
    export_table(table, path, **header(stars, meta, units), inputs=protected, force=force)


def atlas_inputs(stars: Stars) -> list[FilePath]:
    """An atlas's own folder, and the spectra and catalogs that it was built from."""
    facts = stars.info()
    wavelengths = filter(None, [stars.manifest.settings.read.get("wavelengths")])
    return [stars.path, *facts["inputs"], *facts["catalog"]["files"], *wavelengths]


def describe_groups(cuts: Mapping[str, str]) -> dict[str, str]:
    """For a header: the cuts that some groups were saved from, by name, as JSON."""
    return {"groups": json.dumps(cuts, ensure_ascii=False)} if cuts else {}
