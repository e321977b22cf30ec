"""Putting a build's manifest together."""

import json
import platform
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from msgspec import convert

from oddstar.metric.settings import MapSettings
from oddstar.pipeline.catalog_join import Catalogs, are_gaia_ids
from oddstar.pipeline.ingest.quality_cuts import QualityCuts
from oddstar.pipeline.ingest.spectra_stage import Ingest
from oddstar.pipeline.scores import FIRST_COLUMNS, SCORES
from oddstar.pipeline.settings import BuildSettings
from oddstar.store.manifest import FORMAT, Manifest, StoredSettings
from oddstar.store.stages import Stage, to_json

_LIBRARIES = ("oddstar", "numpy", "numba", "scipy", "polars", "astropy", "specutils")


def now() -> str:
    """The time, as a manifest gives it."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def facts_of_stars(
    ingest: Ingest, cuts: QualityCuts, catalogs: Catalogs, columns: Stage, settings: BuildSettings
) -> dict[str, Any]:
    """The entries that describe the stars and their preparation, which are known before the long stages."""
    kept, wavelength = cuts.kept, ingest.reading.preparation.wavelength
    asked = asdict(settings) | {"catalogs": settings.catalog, "id_columns": settings.id_column}
    return {
        "oddstar_format": FORMAT,
        "stars": len(kept),
        "bins": len(wavelength),
        "gaia_ids": are_gaia_ids(kept["source_id"], cuts.origin),
        "has_errors": cuts.has_errors,
        "origin": asdict(cuts.origin),
        "settings": {name: asked[name] for name in StoredSettings.__struct_fields__},
        "preparation": {
            "window": [round(float(wavelength[0]), 6), round(float(wavelength[-1]), 6)],
            "resampled": any(treatment.resampled for treatment in cuts.treatments),
            "grid_is_inherited": ingest.grid_is_inherited,
            "normalization": sorted({treatment.normalization for treatment in cuts.treatments}),
            "snr_source": cuts.snr_source,
            "min_snr": cuts.min_snr,
        },
        "counts": {
            "read": len(cuts.log),
            "dropped": cuts.dropped_counts(),
            "shifted": int(kept["velocity"].is_not_nan().sum()),
            "with_gaps": int((kept["gap_share"] > 0).sum()),
        },
        "catalog": {
            "files": [str(file.absolute()) for file in catalogs.files],
            "id_column": catalogs.id_column,
            "stars_matched": catalogs.matches(*cuts.kept_keys) if catalogs.files else None,
            "min_parallax_over_error": settings.min_parallax_over_error,
            "stars_left_empty": columns.facts["empty"],
        },
        "units": columns.facts["units"] | {name: unit for one in SCORES for name, unit in one.units.items()},
    }


def manifest_of(
    facts: dict[str, Any], made: Mapping[str, Stage], maps: Mapping[str, MapSettings], existing: set[str]
) -> Manifest:
    """From facts about the stars, and stages by their roles, of which some were `existing` before."""
    seconds: dict[str, float] = {}
    fresh = set()
    for role, stage in made.items():
        step = "reading" if role.startswith("spectra:") else role
        seconds[step] = round(seconds.get(step, 0) + stage.seconds, 3)
        if stage.name not in existing:
            fresh.add(step)
    columns = {name: stage.name for stage in made.values() for name in stage.facts.get("columns", ())}
    contents = {
        "created": now(),
        "libraries": {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()},
        "forest": made["forest"].facts,
        "maps": {name: asdict(settings) for name, settings in maps.items()},
        "seconds": seconds,
        "reused": [step for step in seconds if step not in fresh],
        "columns": {name: columns[name] for name in FIRST_COLUMNS if name in columns} | columns,
        "stages": {role: stage.name for role, stage in made.items()},
        "files": {
            f"{stage.name}/{name}": size for stage in made.values() for name, size in stage.files.items()
        },
    }
    return convert(json.loads(to_json(facts | contents)), Manifest, strict=False)
