"""The commands that make an atlas and its columns again."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from oddstar.metric.settings import MapSettings
from oddstar.option_names import as_flags
from oddstar.pipeline.rebuilding.remembered import stored_keywords
from oddstar.store.manifest import DEFAULT_MAP
from oddstar.store.stars import Stars
from oddstar.tables.outputs import FilePath
from oddstar.work.measurement_base import Measurement


def recipe(stars: Stars, measurements: Iterable[Measurement], into: FilePath | None = None) -> str:
    """A shell script, with a comment on whatever it cannot make. It builds `into` a folder, or in place."""
    manifest, path = stars.manifest, str(stars.path if into is None else into)
    inputs = manifest.inputs.paths or ["SPECTRA"]
    commands = [["build", *inputs, "-o", path, *_flags(stored_keywords(manifest))]]
    defaults = asdict(MapSettings())
    for name, settings in manifest.maps.items():
        if name != DEFAULT_MAP:
            commands.append(
                ["map", path, name, *_flags({k: v for k, v in asdict(settings).items() if v != defaults[k]})]
            )
    commands += [[name, path, *words] for name, *words in (one.command() for one in measurements)]
    lines = dict.fromkeys(shlex.join(["oddstar", *words]) for words in commands)
    return "\n".join([*(f"# {comment}" for comment in _comments(stars)), *lines])


def _comments(stars: Stars) -> Iterator[str]:
    manifest = stars.manifest
    yield f"Built with oddstar {manifest.libraries['oddstar']} on {manifest.created}."
    yield "Groups, labels and SIMBAD's answers are not made again, and a cut below may need them."
    if not manifest.inputs.paths:
        yield "The spectra were given in memory. Save them, and name the file in place of SPECTRA."
    for file in (*manifest.inputs.paths, *manifest.catalog.files):
        if not Path(file).exists():
            yield f"{file!r} is gone."
    if manifest.preparation.grid_is_inherited:
        yield "Files were added on an earlier build's grid, so a fresh build will differ slightly."


def _flags(keywords: Mapping[str, Any]) -> Iterator[str]:
    for name, value in keywords.items():
        for one in value if name in ("catalog", "id_column", "mask") else [value]:
            one = "" if one is None else one  # Among several id columns, that leaves one to be found.
            if isinstance(one, bool):
                yield as_flags(f"`{name}={one}`")
                continue
            yield as_flags(f"`{name}=`")
            yield from map(str, one if isinstance(one, list | tuple) else [one])
