"""Building an atlas, or bringing one up to date. Only the stages whose inputs have changed are redone."""

import json
import os
import platform
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from msgspec import convert, to_builtins
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.metric.settings import MapSettings
from oddstar.pipeline import publish
from oddstar.pipeline.build_notes import announce, describe_stars
from oddstar.pipeline.catalog_join import load_catalogs
from oddstar.pipeline.columns_stage import columns_stage
from oddstar.pipeline.forest_stages import forest_stages
from oddstar.pipeline.ingest.inputs import Inputs, describe, find_inputs, input_paths, saved_catalogs
from oddstar.pipeline.ingest.quality_cuts import apply_cuts
from oddstar.pipeline.ingest.spectra_stage import plan_ingest
from oddstar.pipeline.kept_stars import KeptStars
from oddstar.pipeline.maps import map_stages
from oddstar.pipeline.score_stages import StarFacts, score_stages
from oddstar.pipeline.scores import FIRST_COLUMNS, SCORES
from oddstar.pipeline.settings import BuildSettings, check_map_name, settings_from
from oddstar.pipeline.workers import Workers, connect
from oddstar.spectra.ids import ids_to_numpy
from oddstar.spectra.spectra import Spectra
from oddstar.store.arrays import StoredPart, stored_parts
from oddstar.store.manifest import DEFAULT_MAP, FORMAT, Manifest, damaged
from oddstar.store.stages import Stage, Stages, digest, to_json
from oddstar.store.stars import Stars
from oddstar.threads import chunks

PART_STARS = 32_768
"""Most stars in one part: the unit of memory use, and of work on a cluster."""

_LIBRARIES = ("oddstar", "numpy", "numba", "scipy", "polars", "astropy", "specutils")


def build_atlas(inputs: Inputs, path: str | os.PathLike[str], **keywords: Any) -> None:
    """Build the atlas of some files, or of spectra in memory, in the folder `path`.

    An atlas that is already there stays usable until the new one is whole, and keeps the user's work.
    """
    settings = settings_from(keywords)
    path, paths = Path(path).expanduser().absolute(), input_paths(inputs)
    if isinstance(inputs, Spectra) and (settings.read.air or settings.read.wavelength_unit):
        raise InputError("`air=` and `wavelength_unit=` apply to files. Give spectra in vacuum nm.")
    if settings.scheduler:  # Workers have working directories of their own.
        paths = [given.absolute() for given in paths]
    sources = find_inputs(inputs if isinstance(inputs, Spectra) else paths, path, settings.catalog)
    catalogs = load_catalogs(settings.catalog, settings.id_column, saved_catalogs(inputs, paths))
    with connect(settings.scheduler) as workers, publish.claim(path) as stages:
        previous, existing = publish.previous_manifest(path), stages.names()
        ingest = plan_ingest(stages, workers if paths else Workers(), sources, settings, catalogs, previous)
        spectra_stages, skipped = ingest.gather()
        cuts = apply_cuts(spectra_stages, catalogs, settings, describe(sources))
        spectra_stages = ingest.settle(spectra_stages, cuts.keep_by_stage)
        columns = columns_stage(stages, cuts, spectra_stages, catalogs, settings)
        manifest = describe_stars(ingest, cuts, catalogs, columns, settings)
        announce(manifest, skipped)

        wavelength, ids = ingest.reading.preparation.wavelength, ids_to_numpy(cuts.kept["source_id"])
        parts = _parts(spectra_stages, cuts.keep_by_stage, cuts.has_errors)
        key = digest(ids, cuts.kept["checksum"].to_numpy(), wavelength, cuts.has_errors)
        stars = KeptStars(stages, workers, parts, ids, key, settings.seed)
        facts = StarFacts(ids, wavelength, cuts.kept["velocity"].fill_nan(0).to_numpy(), cuts.origin)
        maps = _maps_of(previous) | {settings.map_name: settings.map}
        made = {f"spectra:{number}": stage for number, stage in enumerate(spectra_stages)} | {
            "columns": columns
        }
        made |= forest_stages(stars, settings.forest)
        for score in SCORES:
            made |= score_stages(stars, facts, score)
            manifest["units"] |= score.units
        for name, map_settings in maps.items():
            made |= map_stages(stars, made["leaves"], name, map_settings)
        manifest |= {
            "oddstar_format": FORMAT,
            "build_id": digest(made["forest"].name),
            "settings": _settings_json(settings),
            "inputs": {
                "paths": [str(given.absolute()) for given in paths],
                "files": len(sources) - len(skipped) if paths else 0,
                "skipped": skipped,
            },
            "forest": made["forest"].facts,
            "parts": [{"folder": part.folder.name, "start": part.start, "stop": part.stop} for part in parts],
        }
        publish.publish(path, _manifest(manifest, made, maps, existing))


def change_map(path: str | os.PathLike[str], name: str, settings: MapSettings | None) -> None:
    """Add a map to a built atlas, lay one out anew, or remove it if `settings` is None.

    The input files are not needed.
    """
    check_map_name(name)
    path = Stars(path).path
    with publish.claim(path) as stages:
        stars, existing = Stars(path), stages.names()
        maps = _maps_of(stars.manifest)
        if settings is not None:
            maps[name] = settings
        elif name == DEFAULT_MAP or maps.pop(name, None) is None:
            others = ", ".join(stars.maps[1:]) or "none"
            raise InputError(f"Cannot remove the map {name!r}. The maps that can be removed are: {others}.")
        made = _published_stages(stages, stars, without=(f"map:{name}", f"places:{name}"))
        if settings is not None:
            key, seed = made["forest"].made_from["stars"], stars.manifest.settings.seed
            kept = KeptStars(stages, Workers(), stars.stored_parts, stars.source_id, key, seed)
            made |= map_stages(kept, made["leaves"], name, settings)
        publish.publish(path, _manifest(to_builtins(stars.manifest), made, maps, existing))


def _parts(
    spectra_stages: Sequence[Stage], keep: Sequence[NDArray[Any]], has_errors: bool
) -> list[StoredPart]:
    places = (
        (stage.folder, rows.start, rows.stop)
        for stage, kept in zip(spectra_stages, keep, strict=True)
        for rows in chunks(int(kept.sum()), PART_STARS)
    )
    return stored_parts(places, has_errors)


def _maps_of(manifest: Manifest | None) -> dict[str, MapSettings]:
    return dict(manifest.maps) if manifest else {DEFAULT_MAP: MapSettings()}


def _published_stages(stages: Stages, stars: Stars, without: Sequence[str]) -> dict[str, Stage]:
    made = {}
    for role, name in stars.manifest.stages.items():
        if role not in without:
            if (stage := stages.load(name)) is None:
                raise damaged(stars.path, f"the record of {name} cannot be read")
            made[role] = stage
    return made


def _manifest(
    facts: dict[str, Any], made: dict[str, Stage], maps: dict[str, MapSettings], existing: set[str]
) -> Manifest:
    """The manifest of some facts about the stars, and of stages given by their roles."""
    seconds: dict[str, float] = {}
    fresh = set()
    for role, stage in made.items():
        step = "reading" if role.startswith("spectra:") else role
        seconds[step] = round(seconds.get(step, 0) + stage.seconds, 3)
        if stage.name not in existing:
            fresh.add(step)
    columns = {name: stage.name for stage in made.values() for name in stage.facts.get("columns", ())}
    contents = {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "libraries": {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()},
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


def _settings_json(settings: BuildSettings) -> dict[str, Any]:
    """What was asked for, but for what the manifest holds elsewhere and what cannot change the result."""
    elsewhere = ("catalog", "id_column", "map", "map_name", "min_parallax_over_error", "scheduler")
    return {name: value for name, value in asdict(settings).items() if name not in elsewhere}
