"""``manifest.json``: the one file that says which stage folders make up an atlas."""

import json
from pathlib import Path
from typing import Any

from oddstar.errors import InputError
from oddstar.store.manifest_shape import SHAPE, misfit

FORMAT = 1
MANIFEST = "manifest.json"
STAGES = "stages"
RECORD = "stage.json"
MARKER = "oddstar-atlas.txt"
"""Written before anything else, so that a folder whose first build was killed is known to be ours."""
COLUMNS = "columns.parquet"
DEFAULT_MAP = "default"

Manifest = dict[str, Any]

FORMAT_KEY = "oddstar_format"


def damaged(path: Path, what: str) -> InputError:
    """The error for an atlas whose files are not as its build left them."""
    return InputError(
        f"The atlas {path} is damaged: {what}. Delete its '{STAGES}' folder and run `oddstar build` into "
        "it again; groups, labels and notes are kept."
    )


def read_manifest(path: Path) -> Manifest:
    """The manifest of the atlas in a folder, or an `InputError` that says why there is none."""
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        version = int(manifest[FORMAT_KEY])
    except (FileNotFoundError, NotADirectoryError):
        raise _absent(path) from None
    except OSError as error:
        raise InputError(f"Cannot read the atlas {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError):
        if (path / MARKER).exists():
            raise damaged(path, f"{MANIFEST} cannot be read") from None
        raise InputError(f"{path} is not an atlas: its {MANIFEST} is not oddstar's.") from None
    if version > FORMAT:
        raise NewerFormatError(
            f"The atlas {path} has format {version}, newer than the format {FORMAT} that this release "
            "reads. Upgrade oddstar."
        )
    if field := misfit(manifest, SHAPE):
        raise damaged(path, f"{MANIFEST} has no valid {field}")
    if sum(part["stop"] - part["start"] for part in manifest["parts"]) != manifest["stars"]:
        raise damaged(path, f"{MANIFEST} lists parts that do not add up to its stars")
    return manifest


class NewerFormatError(InputError):
    """An atlas made by a later release, which this one must neither read nor build into."""


def _absent(path: Path) -> InputError:
    if (path / MARKER).exists():
        return InputError(
            f"The atlas {path} has no {MANIFEST}: its build has not finished, or it is damaged. "
            "Run `oddstar build` into it again; finished work is reused."
        )
    problem = "is not an atlas" if path.exists() else "does not exist"
    return InputError(f"{path} {problem}. Give the folder that `oddstar build -o` made.")


def stage_names(manifest: Manifest | None) -> frozenset[str]:
    """The stage folders that make up a build."""
    return frozenset(manifest["stages"].values() if manifest else ())


def check_files(path: Path, manifest: Manifest) -> None:
    """Refuse an atlas that has lost a file, or part of one."""
    if problem := size_problem(path / STAGES, manifest["files"]):
        raise damaged(path, problem)


def size_problem(folder: Path, sizes: dict[str, int]) -> str | None:
    """What is wrong with the first file that is missing or not of its recorded size, if any is."""
    for name, size in sizes.items():
        try:
            found = (folder / name).stat().st_size
        except (FileNotFoundError, NotADirectoryError):
            return f"{name} is missing"
        except PermissionError:
            raise InputError(f"Cannot read {folder / name}: permission denied.") from None
        if found != size:
            return f"{name} has {found:,} bytes instead of {size:,}"
    return None


def map_column(column: str, map_name: str) -> str:
    """The name of a map's column: ``map_x`` for the default map, ``map_x_NAME`` for another."""
    return column if map_name == DEFAULT_MAP else f"{column}_{map_name}"
