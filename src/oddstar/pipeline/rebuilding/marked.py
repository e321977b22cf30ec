"""The ids that the user has labeled, grouped or given as examples, which a rebuild must not move."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from oddstar.formats.sources import Source
from oddstar.pipeline.ingest.inputs import Input, identity
from oddstar.pipeline.ingest.spectra_folders import KIND
from oddstar.store.manifest import Manifest, stage_names
from oddstar.store.stages import Stages
from oddstar.work.database import DamagedWorkError, UserWork

_MARKED = (
    "SELECT source_id FROM labels",
    "SELECT value FROM groups JOIN members ON members.key = groups.members, json_each(source_ids)",
    "SELECT value FROM measurements, json_each(definition, '$.example_ids')",
    "SELECT value FROM measurements, json_each(definition, '$.counterexample_ids')",
)


def marked_ids(path: Path) -> list[str]:
    """As text, whether or not the atlas has them now."""
    with suppress(DamagedWorkError):
        work = UserWork(path)
        return [source_id for query in _MARKED for (source_id,) in work.read(query)]
    return []


def with_marked_names(
    sources: Sequence[Input], path: Path, previous: Manifest | None, stages: Stages
) -> list[Input]:
    """The sources, of which those that named marked stars do so still, whatever namesakes come or go."""
    published = stage_names(previous)
    read = {key for one in stages.of_kind(KIND) if one.name in published for key in one.made_from["sources"]}
    # The rows of a file are NAME/1, NAME/2 and so on.
    marked = {name for one in marked_ids(path) for name in (one, one.rpartition("/")[0]) if name}
    claims: dict[str, list[tuple[Source, Source]]] = {}
    for source in sources:
        if marked and isinstance(source, Source):
            for name, called in _names(source):
                if name in marked and identity(before := source.called(called)) in read:
                    claims.setdefault(name, []).append((source, before))
    kept: dict[Input, Input] = dict(files[0] for files in claims.values() if len(files) == 1)
    return [kept.get(source, source) for source in sources]


def _names(source: Source) -> Iterator[tuple[str, str]]:
    """Each id that a file's path may have given, with the `distinct_name` that gives it."""
    yield source.stem, ""
    *folders, file = Path(os.path.abspath(source.name.removesuffix(".gz"))).parts  # noqa: PTH100
    for start in range(len(folders) + 1):
        for end in (source.stem, file):
            yield (name := "/".join([*folders[start:], end])), name
