"""Building an atlas, or bringing one up to date. Only the stages whose inputs have changed are redone."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from oddstar.errors import InputError
from oddstar.formats.wavelengths import refuse_remembered_override
from oddstar.metric.settings import MapSettings
from oddstar.pipeline import publish
from oddstar.pipeline.build_notes import announce, notes_on
from oddstar.pipeline.catalog_cache import CatalogCache
from oddstar.pipeline.catalog_join import load_catalogs
from oddstar.pipeline.columns_stage import columns_stage
from oddstar.pipeline.forest_stages import forest_stages
from oddstar.pipeline.ingest.inputs import Input, Inputs, find_inputs, saved_catalogs
from oddstar.pipeline.ingest.quality_cuts import QualityCuts, apply_cuts
from oddstar.pipeline.ingest.room import check_before_reading, check_room
from oddstar.pipeline.ingest.snr import FROM_SPECTRUM, SNR_COLUMNS, require_fetched_snr
from oddstar.pipeline.ingest.spectra_stage import plan_ingest
from oddstar.pipeline.kept_stars import KeptStars
from oddstar.pipeline.manifest_facts import facts_of_stars, manifest_of, now
from oddstar.pipeline.maps import map_stages
from oddstar.pipeline.rebuilding.changes import announce_changes, check_losses
from oddstar.pipeline.rebuilding.marked import with_marked_names
from oddstar.pipeline.rebuilding.previous import additions, compare_with_previous
from oddstar.pipeline.rebuilding.remembered import paths_for, settings_for
from oddstar.pipeline.score_stages import StarFacts, score_stages
from oddstar.pipeline.scores import SCORES
from oddstar.pipeline.settings import BuildSettings, check_map_name
from oddstar.pipeline.workers import Workers, connect
from oddstar.progress import warn
from oddstar.spectra.ids import ids_to_numpy
from oddstar.spectra.spectra import Spectra
from oddstar.store.arrays import allow_open_files, stored_parts
from oddstar.store.manifest import DEFAULT_MAP, MANIFEST, Manifest, damaged
from oddstar.store.stages import Stage, Stages, digest
from oddstar.store.stars import Stars
from oddstar.threads import chunks
from oddstar.work.database import names_in_use

PART_STARS = 32_768
"""Most stars in one part: the unit of memory use, and of work on a cluster."""


@dataclass(frozen=True, eq=False)
class _Request:
    """What a build was asked for, with what the atlas remembers filled in."""

    path: Path
    paths: Sequence[Path]
    sources: Sequence[Input]
    saved_catalogs: Sequence[Path]
    settings: BuildSettings
    given: Sequence[str]
    """The keywords that are not remembered ones."""
    replace: bool
    any_snr: bool
    """Whether the user has accepted a cut by flux over error."""


def build_atlas(
    inputs: Inputs | None,
    path: str | os.PathLike[str],
    *,
    add: bool = False,
    replace: bool = False,
    forget: str | Iterable[str] | None = None,
    **keywords: Any,
) -> None:
    """`oddstar.build`. An atlas that is there stays usable until the new one is whole."""
    path = Path(path).expanduser().absolute()
    previous = publish.previous_manifest(path)
    if previous is None and (path / MANIFEST).exists() and publish.is_atlas(path):
        warn(f"Note: {MANIFEST} is damaged, so the atlas's settings, catalogs and named maps are forgotten.")
    if isinstance(inputs, Spectra) and (add or keywords.get("air") or keywords.get("wavelength_unit")):
        raise InputError(
            "`add=`, `air=` and `wavelength_unit=` apply to files. Give all spectra, in vacuum nm."
        )
    settings = settings_for(keywords, previous, add, forget)
    paths = [] if isinstance(inputs, Spectra) else paths_for(inputs, previous, add)
    if settings.scheduler:  # Workers have working directories of their own.
        paths = [given.absolute() for given in paths]
    given = inputs if isinstance(inputs, Spectra) else paths
    sources = find_inputs(given, [path, *settings.catalog], settings.read)
    accepted = previous is not None and previous.preparation.snr_source in FROM_SPECTRUM
    any_snr = (
        settings.min_snr == 0 or keywords.get("min_snr") is not None or (accepted and bool(settings.min_snr))
    )
    asked = [name for name, value in keywords.items() if value is not None]
    request = _Request(path, paths, sources, saved_catalogs(given, paths), settings, asked, replace, any_snr)
    with connect(settings.scheduler) as workers, publish.claim(path) as stages:
        _build(request, stages, workers)


def _build(request: _Request, stages: Stages, workers: Workers) -> None:
    path, settings = request.path, request.settings
    previous, existing = publish.previous_manifest(path), stages.names()
    cache = CatalogCache(stages)
    catalogs = load_catalogs(settings.catalog, settings.id_column, request.saved_catalogs, cache.read)
    if not request.any_snr and set(SNR_COLUMNS).isdisjoint(catalogs.names):
        require_fetched_snr(source.name for source in request.sources)

    readers = workers if request.paths else Workers()
    sources = with_marked_names(request.sources, path, previous, stages)
    ingest = plan_ingest(stages, readers, sources, settings, catalogs, previous)
    check_before_reading(stages.root, ingest.unread(), ingest.reading, settings)
    spectra, skipped = ingest.gather()
    cuts = apply_cuts(spectra, ingest.sources, catalogs, settings, request.any_snr)
    before = compare_with_previous(path, previous, stages, cuts.kept) if previous else None
    if before:
        refuse_remembered_override(cuts.origin, before.manifest.origin, request.given)
        check_losses(before, cuts, request.paths, request.replace)
    spectra = ingest.settle(spectra, cuts.keep_by_stage)

    preparation = ingest.reading.preparation
    stars = _kept_stars(stages, workers, spectra, cuts, preparation.wavelength, settings.seed)
    added, dates = additions(before, len(cuts.kept), now())
    users = names_in_use(path) - set(previous.columns if previous else ())
    columns = columns_stage(stages, cuts, spectra, catalogs, settings, added, users)
    facts = facts_of_stars(ingest, cuts, catalogs, columns, settings) | {
        "inputs": {
            "paths": [str(given.absolute()) for given in request.paths],
            "files": len(request.sources) - len(skipped) if request.paths else 0,
            "skipped": skipped,
        },
        "additions": dates,
        "notes": [*notes_on(cuts, stars, ingest, settings), *catalogs.notes, *columns.facts["notes"]],
        "parts": [
            {"folder": part.folder.name, "start": part.start, "stop": part.stop} for part in stars.parts
        ],
    }
    announce(facts)
    if before:
        announce_changes(before, facts, columns.facts["columns"])
    if (
        previous is None
        or previous.stages["columns"] != columns.name
        or previous.settings.forest != settings.forest
    ):
        check_room(stages.root, len(cuts.kept), len(preparation.wavelength), cuts.has_errors, settings)

    made = cache.used | {f"spectra:{number}": stage for number, stage in enumerate(spectra)}
    made |= {"columns": columns} | forest_stages(stars, settings.forest)
    velocity = cuts.kept["velocity"].fill_nan(0).to_numpy()
    for_scores = StarFacts(stars.source_id, preparation.wavelength, velocity, cuts.origin, cuts.has_errors)
    for score in SCORES:
        made |= score_stages(stars, for_scores, score)
    maps = _maps_of(previous) | {settings.map_name: settings.map}
    for name, map_settings in maps.items():
        made |= map_stages(stars, made["leaves"], name, map_settings)
    publish.publish(
        path, manifest_of(facts | {"build_id": digest(made["forest"].name)}, made, maps, existing)
    )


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
        publish.publish(path, manifest_of(to_builtins(stars.manifest), made, maps, existing))


def _kept_stars(
    stages: Stages, workers: Workers, spectra: Sequence[Stage], cuts: QualityCuts, wavelength: Any, seed: int
) -> KeptStars:
    places = (
        (stage.folder, rows.start, rows.stop)
        for stage, kept in zip(spectra, cuts.keep_by_stage, strict=True)
        for rows in chunks(int(kept.sum()), PART_STARS)
    )
    allow_open_files(2 * len(cuts.kept) // PART_STARS + 2 * len(spectra))
    ids = ids_to_numpy(cuts.kept["source_id"])
    key = digest(ids, cuts.kept["checksum"].to_numpy(), wavelength, cuts.has_errors)
    return KeptStars(stages, workers, stored_parts(places, cuts.has_errors), ids, key, seed)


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
