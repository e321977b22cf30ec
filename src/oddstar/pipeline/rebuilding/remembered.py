"""An atlas's stored settings and inputs, which are the defaults of its next build."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from oddstar.errors import InputError
from oddstar.metric.settings import MapSettings
from oddstar.pipeline.ingest.inputs import Inputs, input_paths
from oddstar.pipeline.settings import WAVELENGTH_OPTIONS, BuildSettings, as_list, settings_from
from oddstar.progress import say, warn
from oddstar.store.manifest import DEFAULT_MAP, Manifest
from oddstar.store.stages import to_json
from oddstar.tables.catalog import CATALOG_NAME

_FOR_ONE_RUN = ("map_name", "scheduler")
_OTHER_NAMES = {"map_neighbors": "neighbors", "vacuum": "air"}


def stored_keywords(manifest: Manifest, map_name: str = DEFAULT_MAP) -> dict[str, Any]:
    """The keywords of `oddstar.build` that made an atlas and one of its maps, but for those at defaults."""
    stored, catalog = manifest.settings, manifest.catalog
    named, id_columns = stored.catalogs, stored.id_columns
    if named is None:  # Format 1 lists the catalog that was named, if any, before those that were found.
        named = [file for file in catalog.files[:1] if not _was_found(Path(file), manifest.inputs.paths)]
        id_columns = [catalog.id_column] * len(named)
    plain = ("window", "mask", "min_snr", "normalize", "rest_frame", "velocity_column", "seed")
    keywords = {name: getattr(stored, name) for name in plain} | stored.read | asdict(stored.forest)
    keywords |= {"catalog": named, "id_column": id_columns if any(id_columns) else None}
    keywords["min_parallax_over_error"] = catalog.min_parallax_over_error
    return _not_default(settings_from(keywords | asdict(manifest.maps.get(map_name, MapSettings()))))


def settings_for(
    keywords: Mapping[str, Any], previous: Manifest | None, add: bool, forget: str | Iterable[str] | None
) -> BuildSettings:
    """The keywords that are not None, over those that the atlas remembers. Says which is which."""
    given = {name: value for name, value in keywords.items() if value is not None}
    stored = stored_keywords(previous, given.get("map_name", DEFAULT_MAP)) if previous else {}
    forgotten = _forgotten(forget)
    if given.get("rest_frame") is False or "velocity_column" in given:
        forgotten |= {"rest_frame", "velocity_column"}
    if given.keys() & WAVELENGTH_OPTIONS:
        forgotten |= WAVELENGTH_OPTIONS
    kept = {name: value for name, value in stored.items() if name not in forgotten}
    if "catalog" in given:
        given |= _catalogs(settings_from(given), settings_from(kept), add)
        kept.pop("id_column", None)
    settings = settings_from(kept | given)
    if previous:
        _announce(stored, _not_default(settings), given)
    for file in settings.catalog:
        if not file.exists() and file in stored.get("catalog", ()):
            raise InputError(
                f"The atlas's catalog {file} is gone. Name its new place with `catalog=`, or do without its "
                "columns with `forget='catalog'`."
            )
    return settings


def paths_for(inputs: Inputs | None, previous: Manifest | None, add: bool) -> list[Path]:
    """The files and folders to build from: those given, after the atlas's own if `add` or if None."""
    given = [] if inputs is None else input_paths(inputs)
    if previous is None or not (inputs is None or add):
        return given
    stored = [Path(path) for path in previous.inputs.paths]
    if not stored:
        raise InputError(
            "The atlas was built from spectra in memory, which it cannot read again. Give all spectra."
        )
    if gone := [path for path in stored if not path.exists()]:
        raise InputError(
            f"The atlas was built from {gone[0]}, which is gone. Name all inputs as they are now."
        )
    return list(dict.fromkeys([*stored, *(path.absolute() for path in given)]))


def in_words(value: Any) -> str:
    """A setting's value, for a message."""
    if isinstance(value, list | tuple):
        numbers = all(isinstance(item, int | float) for item in value)
        return (" to " if numbers else " and ").join(map(in_words, value))
    return "its default" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def _flat(settings: BuildSettings) -> dict[str, Any]:
    keywords = asdict(settings)
    for section in ("read", "forest", "map"):
        keywords |= keywords.pop(section)
    return {name: value for name, value in keywords.items() if name not in _FOR_ONE_RUN}


def _not_default(settings: BuildSettings) -> dict[str, Any]:
    defaults = _flat(BuildSettings())
    keywords = _flat(settings) | ({} if any(settings.id_column) else {"id_column": ()})
    return {name: value for name, value in keywords.items() if value != defaults[name]}


def _forgotten(forget: str | Iterable[str] | None) -> set[str]:
    known = set(_flat(BuildSettings()))
    names = {
        _OTHER_NAMES.get(name, name)
        for name in (one.lstrip("-").replace("-", "_") for one in as_list(forget))
    }
    if unknown := names - known - {"all"}:
        raise InputError(f"Cannot forget {min(unknown)!r}. Choose all, or from: {', '.join(sorted(known))}.")
    return known if "all" in names else names | ({"id_column"} if "catalog" in names else set())


def _catalogs(given: BuildSettings, stored: BuildSettings, add: bool) -> dict[str, Any]:
    """The catalogs given, before the atlas's own if `add`. Each keeps the id column that it had."""
    before = dict(zip(stored.catalog, stored.id_column, strict=True))
    now = {file: name or before.get(file) for file, name in zip(given.catalog, given.id_column, strict=True)}
    now |= {file: name for file, name in before.items() if add and file not in now}
    return {"catalog": list(now), "id_column": list(now.values())}


def _was_found(catalog: Path, inputs: Sequence[str]) -> bool:
    return catalog.name == CATALOG_NAME and (not inputs or any(map(catalog.is_relative_to, inputs)))


def _announce(old: Mapping[str, Any], new: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    if kept := [f"`{name}=` {in_words(value)}" for name, value in new.items() if name not in given]:
        say(f"As in the last build: {', '.join(kept)}")
    defaults = {name: value for name, value in _flat(BuildSettings()).items() if value != ()}
    for name in {**old, **new}:
        before, after = (keywords.get(name, defaults.get(name)) for keywords in (old, new))
        if to_json(before) != to_json(after) and before != after:
            warn(f"Changed: `{name}=` is now {in_words(after)}, and was {in_words(before)}")
