"""Taking an atlas folder for one build, and replacing its contents without a moment of damage."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from msgspec import json

from oddstar.errors import InputError
from oddstar.store.manifest import (
    MANIFEST,
    MARKER,
    STAGES,
    Manifest,
    NewerFormatError,
    read_manifest,
    stage_names,
)
from oddstar.store.stages import Stages, sync
from oddstar.store.stars import Stars
from oddstar.tables.atomic import replacing
from oddstar.work.map_history import keep_maps

_LOCK = "build.lock"
_MARKER_TEXT = """This folder is an oddstar atlas. `oddstar info` describes it and `oddstar serve` opens it.
The groups, labels and notes in user/ are yours: back them up. `oddstar build` can remake stages/.
"""
_WORTH_KEEPING = 100e6
"""Bytes. A refused build leaves no trace, unless it had done this much work that a rerun can use."""
_MAPPED_KINDS = ("spectra", "leaves")


class ResumableError(InputError):
    """A bad file or a failing cluster stopped the build. The work done so far is always kept."""


@contextmanager
def claim(path: Path) -> Iterator[Stages]:
    """Make or reuse an atlas folder, and keep other builds out of it meanwhile."""
    try:
        existed = path.exists()
        is_new = _check_folder(path)
        (path / STAGES).mkdir(exist_ok=True)
        stages = Stages(path / STAGES)
        try:
            with FileLock(path / _LOCK, timeout=0), _undo_if_refused(stages):
                stages.delete_drafts()
                yield stages
        except InputError:
            if is_new and not stages.names():
                _remove_empty_atlas(path, existed)
            raise
    except Timeout:
        raise InputError(
            f"Another build is writing to {path}. Wait for it to finish, or build into another folder."
        ) from None
    except OSError as error:
        cause = error.strerror or f"the disk may be full ({error})"  # NumPy and Polars drop the error's code.
        raise InputError(
            f"Cannot write the atlas {path}: {cause}. Finished work and any earlier atlas "
            "there are kept; with room and permission to write, the same command carries on."
        ) from error


def is_atlas(path: Path) -> bool:
    """Whether a build has ever taken this folder."""
    return (path / MARKER).exists()


def previous_manifest(path: Path) -> Manifest | None:
    """The manifest that a build will replace, unless there is none or it is damaged."""
    try:
        return read_manifest(path)
    except NewerFormatError:
        raise
    except InputError:
        return None


def publish(path: Path, manifest: Manifest) -> None:
    """Make a new build the atlas in one step, then delete the stages that nothing needs any more."""
    previous = previous_manifest(path)
    if any(name.startswith("places") for name in stage_names(previous) - stage_names(manifest)):
        _keep_maps(path)
    sync(path / STAGES)
    with replacing(path / MANIFEST) as file:
        file.write(json.format(json.encode(manifest), indent=1))
    sync(path)  # Or a power cut could bring back the old manifest, without the stages deleted below.
    _keep_maps(path)
    # Views of the previous build have mapped its large files, and may yet load its small ones.
    spared = {name for name in stage_names(previous) if not name.startswith(_MAPPED_KINDS)}
    stages = Stages(path / STAGES)
    stages.delete(stages.names() - stage_names(manifest) - spared)


def _keep_maps(path: Path) -> None:
    try:
        old = Stars(path)
        old.table(names=[name for name in old.column_names if name.startswith(("map_", "source_id"))])
    except InputError:
        return  # A damaged atlas has no map to keep, and building is how it is mended.
    keep_maps(old)


def _check_folder(path: Path) -> bool:
    """Refuse a folder that holds anything but an atlas, and mark an empty one. Tells whether it was empty."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. An atlas is a folder: give `path=` a new or empty one.")
    is_empty = not path.exists() or not any(path.iterdir())
    if not (is_empty or previous_manifest(path) or is_atlas(path)):
        raise InputError(f"{path} is not empty and is not an atlas. Give `path=` a new or empty folder.")
    if not (path / MARKER).exists():
        path.mkdir(parents=True, exist_ok=True)
        (path / MARKER).write_text(_MARKER_TEXT, encoding="utf-8")
    return is_empty


@contextmanager
def _undo_if_refused(stages: Stages) -> Iterator[None]:
    before = stages.names()
    try:
        yield
    except ResumableError:
        raise
    except InputError:
        new = [stage for name in stages.names() - before if (stage := stages.load(name))]
        if sum(sum(stage.files.values()) for stage in new) < _WORTH_KEEPING:
            stages.delete(stage.name for stage in new)
        raise


def _remove_empty_atlas(path: Path, existed: bool) -> None:
    with suppress(OSError):
        shutil.rmtree(path / STAGES)
        (path / _LOCK).unlink(missing_ok=True)
        (path / MARKER).unlink()
        if not existed:
            path.rmdir()
