"""The columns stage: ids, S/N, and everything that comes from a catalog."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from oddstar.pipeline import astrometry
from oddstar.pipeline.catalog_join import Catalogs
from oddstar.pipeline.forest_stages import WEIRDNESS_COLUMNS
from oddstar.pipeline.ingest.quality_cuts import QualityCuts
from oddstar.pipeline.scores import SCORES
from oddstar.pipeline.settings import BuildSettings
from oddstar.progress import Advance
from oddstar.simulate.catalog import UNITS as GAIA_UNITS
from oddstar.spectra.ids import ids_to_numpy
from oddstar.store.arrays import DROPPED
from oddstar.store.manifest import COLUMNS
from oddstar.store.stages import Stage, Stages, digest, write_parquet

REVISION = 1

_OUR_NAMES = (
    *("snr", "gap_share", "applied_velocity", *WEIRDNESS_COLUMNS),
    *(name for score in SCORES for name in (*score.columns, *(f"{column}_rank" for column in score.ranked))),
)
_OURS = re.compile("|".join([*_OUR_NAMES, "map_(x|y|poor)(_.*)?"]))
"""A catalog's column of such a name gets ``catalog_`` before it, so that it cannot pass for ours."""


def columns_stage(
    stages: Stages,
    cuts: QualityCuts,
    spectra_stages: Sequence[Stage],
    catalogs: Catalogs,
    settings: BuildSettings,
) -> Stage:
    """The table of the kept stars, and the list of the dropped ones."""

    def write(folder: Path, advance: Advance) -> dict[str, Any]:
        kept = cuts.kept
        ids = ids_to_numpy(kept["source_id"])
        listed = catalogs.join(ids, cuts.own_columns.filter(cuts.keep).drop("source_id"))
        derived = astrometry.parallax_columns(listed, catalogs.factor, settings.min_parallax_over_error)
        renamed = _renamed(listed.columns, list(derived))
        table = pl.DataFrame(
            [
                *_prepared_columns(kept),
                *derived.values(),
                *(c.alias(renamed.get(c.name, c.name)) for c in listed),
            ]
        )
        write_parquet(table, folder / COLUMNS)
        write_parquet(cuts.dropped, folder / DROPPED)
        stated = (GAIA_UNITS if cuts.origin.gaia_rvs else {}) | catalogs.units
        units = {renamed.get(name, name): unit for name, unit in stated.items() if name in listed.columns}
        ours = {name: astrometry.UNITS[name] for name in derived} | {"applied_velocity": "km/s"}
        return {
            "columns": table.columns,
            "units": units | {name: unit for name, unit in ours.items() if name in table.columns},
            "renamed": renamed,
            "matched": catalogs.matches(kept["source_id"]),
            "empty": {name: column.null_count() for name, column in derived.items()},
        }

    made_from = {
        "revision": REVISION,
        "reserved": _OUR_NAMES,
        "spectra_stages": [stage.name for stage in spectra_stages],
        "catalog": digest(catalogs.table.columns, catalogs.table.hash_rows().to_numpy(), catalogs.units),
        "named_rows": catalogs.named_rows,
        "min_snr": cuts.min_snr,
        "min_parallax_over_error": float(settings.min_parallax_over_error),
    }
    return stages.make("columns", made_from, write, title="Columns")


def _prepared_columns(kept: pl.DataFrame) -> list[pl.Series]:
    """What preparation found, but for columns that would be empty."""
    velocity = kept["velocity"].fill_nan(None).alias("applied_velocity")
    columns = [kept["source_id"], kept["snr"], kept["gap_share"], velocity]
    return [column for column in columns if column.null_count() < len(column)]


def _renamed(names: Sequence[str], derived: Sequence[str]) -> dict[str, str]:
    renamed = {}
    for name in names:
        if name in derived or _OURS.fullmatch(name):
            renamed[name] = f"catalog_{name}"
            while renamed[name] in names:
                renamed[name] = f"catalog_{renamed[name]}"
    return renamed
