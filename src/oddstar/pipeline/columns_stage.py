"""The columns stage: ids, S/N, and everything that comes from a catalog."""

import re
from collections.abc import Sequence, Set
from pathlib import Path
from typing import Any

import polars as pl

from oddstar.pipeline import astrometry
from oddstar.pipeline.catalog_join import Catalogs, with_files
from oddstar.pipeline.forest_stages import WEIRDNESS_COLUMNS
from oddstar.pipeline.ingest.quality_cuts import QualityCuts
from oddstar.pipeline.rebuilding.previous import ADDED
from oddstar.pipeline.scores import SCORES
from oddstar.pipeline.settings import BuildSettings
from oddstar.progress import Advance
from oddstar.simulate.catalog import UNITS as GAIA_UNITS
from oddstar.spectra.ids import ids_to_numpy
from oddstar.store.arrays import DROPPED
from oddstar.store.manifest import COLUMNS
from oddstar.store.stages import Stage, Stages, digest, write_parquet
from oddstar.tables.fill_values import without_fill_values

REVISION = 3

_OUR_NAMES = (
    *("snr", "gap_share", "applied_velocity", "survey", "file", ADDED, *WEIRDNESS_COLUMNS),
    *(name for score in SCORES for name in (*score.columns, *(f"{column}_rank" for column in score.ranked))),
)
_OURS = re.compile("|".join([*_OUR_NAMES, "map_(x|y|poor)(_.*)?"]))
"""A catalog's column of such a name gets ``catalog_`` before it, so that it cannot pass for ours."""


def columns_stage(
    stages: Stages,
    cuts: QualityCuts,
    spectra: Sequence[Stage],
    catalogs: Catalogs,
    settings: BuildSettings,
    added: pl.Series,
    users: Set[str],
) -> Stage:
    """The table of the kept stars, and the list of the dropped ones. No column hides one of the `users`."""
    kept = cuts.kept

    def write(folder: Path, advance: Advance) -> dict[str, Any]:
        # A column that only dropped rows have a value in is theirs alone.
        own = cuts.own_columns.drop("source_id")
        own_kept, fills = without_fill_values(
            [some for column in own if (some := column.filter(cuts.keep)).count() or not column.count()]
        )
        listed = catalogs.join(ids_to_numpy(kept["source_id"]), with_files(pl.DataFrame(own_kept), kept))
        derived = astrometry.parallax_columns(listed, catalogs.factor, settings.min_parallax_over_error)
        renamed = _renamed(listed.columns, {*derived, *users})
        table = pl.DataFrame(
            [
                *_filled(
                    kept["source_id"],
                    kept["snr"],
                    kept["gap_share"],
                    kept["velocity"].fill_nan(None).alias("applied_velocity"),
                ),
                *derived.values(),
                *(c.alias(renamed.get(c.name, c.name)) for c in listed),
                *_filled(kept["survey"], kept["short_file"].alias("file"), added),
            ]
        )
        write_parquet(table, folder / COLUMNS)
        write_parquet(cuts.dropped, folder / DROPPED)
        stated = (GAIA_UNITS if kept["gaia_rvs"].any() else {}) | catalogs.units
        units = {renamed.get(name, name): unit for name, unit in stated.items() if name in listed.columns}
        ours = {name: astrometry.UNITS[name] for name in derived} | {"applied_velocity": "km/s"}
        return {
            "columns": table.columns,
            "units": units | {name: unit for name, unit in ours.items() if name in table.columns},
            "notes": [f"The catalog's column {old} is called {new}." for old, new in renamed.items()]
            + [f"Took {fills}, which came with the spectra."] * bool(fills),
            "empty": {name: column.null_count() for name, column in derived.items()},
        }

    made_from = {
        "revision": REVISION,
        "reserved": [*_OUR_NAMES, *sorted(users & {*catalogs.names, *cuts.own_columns.columns})],
        "spectra": [stage.name for stage in spectra],
        "catalog": catalogs.digest(),
        "origins": digest(kept.select("short_file", added).hash_rows().to_numpy()),
        "min_snr": settings.min_snr and float(settings.min_snr),
        "min_parallax_over_error": float(settings.min_parallax_over_error),
    }
    return stages.make("columns", made_from, write, title="Columns")


def _filled(*columns: pl.Series) -> list[pl.Series]:
    return [column for column in columns if column.count()]


def _renamed(names: Sequence[str], taken: Set[str]) -> dict[str, str]:
    renamed = {}
    for name in names:
        if name in taken or _OURS.fullmatch(name):
            renamed[name] = f"catalog_{name}"
            while renamed[name] in names or renamed[name] in taken:
                renamed[name] = f"catalog_{renamed[name]}"
    return renamed
