"""``manifest.json``: the one file that says which stage folders make up an atlas."""

import json
from pathlib import Path
from typing import Any

from msgspec import Struct, ValidationError, convert

from oddstar.errors import InputError
from oddstar.metric.settings import ForestSettings, MapSettings
from oddstar.spectra.origin import Normalization, Origin

FORMAT = 2
MANIFEST = "manifest.json"
STAGES = "stages"
RECORD = "stage.json"
MARKER = "oddstar-atlas.txt"
"""Written before anything else, so that a folder whose first build was killed is known to be ours."""
COLUMNS = "columns.parquet"
DEFAULT_MAP = "default"


class StoredSettings(Struct):
    """What was asked for. None left the choice to the format."""

    window: tuple[float, float] | None
    min_snr: float | None
    normalize: Normalization | None
    rest_frame: bool | None
    velocity_column: str | None
    read: dict[str, Any]
    """The fields of `ReadOptions`."""
    forest: ForestSettings
    seed: int
    mask: tuple[tuple[float, float], ...] = ()
    catalogs: list[str] | None = None
    """Those that were named. Format 1 does not tell."""
    id_columns: list[str | None] = []


class PreparationFacts(Struct):
    window: tuple[float, float]
    resampled: bool
    grid_is_inherited: bool
    normalization: list[Normalization]
    snr_source: str | None
    min_snr: float


class InputFacts(Struct):
    paths: list[str]
    files: int
    skipped: list[str]


class CatalogFacts(Struct):
    files: list[str]
    id_column: str | None
    stars_matched: int | None
    min_parallax_over_error: float
    stars_left_empty: dict[str, int]


class Counts(Struct):
    read: int
    dropped: dict[str, int]
    shifted: int
    with_gaps: int


class ForestFacts(Struct):
    training_stars: int
    held_out_accuracy: float | None


class PartPlace(Struct):
    folder: str
    start: int
    stop: int


class Manifest(Struct):
    """The content of the file, which docs/atlas-format.md describes. A later format's field has a default."""

    oddstar_format: int
    build_id: str
    created: str
    stars: int
    bins: int
    gaia_ids: bool
    has_errors: bool
    origin: Origin
    settings: StoredSettings
    preparation: PreparationFacts
    inputs: InputFacts
    catalog: CatalogFacts
    counts: Counts
    notes: list[str]
    forest: ForestFacts
    maps: dict[str, MapSettings]
    stages: dict[str, str]
    parts: list[PartPlace]
    columns: dict[str, str]
    units: dict[str, str]
    files: dict[str, int]
    seconds: dict[str, float]
    reused: list[str]
    libraries: dict[str, str]
    additions: list[str] = []
    """When each build that added stars was made."""

    def __post_init__(self) -> None:
        if sum(part.stop - part.start for part in self.parts) != self.stars:
            raise ValueError("Its parts do not add up to its stars")
        roles = {"columns", "forest", "leaves", f"map:{DEFAULT_MAP}"} - self.stages.keys()
        columns = {"source_id", "weirdness", "map_x", "map_y"} - self.columns.keys()
        if lacking := roles | columns | {DEFAULT_MAP} - self.maps.keys():
            raise ValueError(f"It lacks {min(lacking)}")


def damaged(path: Path, what: str) -> InputError:
    """The error for an atlas whose files are not as its build left them."""
    return InputError(
        f"The atlas {path} is damaged: {what}. Run `oddstar build` into it again, and if that does not "
        f"mend it, once more without its '{STAGES}' folder; groups, labels and notes are kept."
    )


def read_manifest(path: Path) -> Manifest:
    """The manifest of the atlas in a folder, or an `InputError` that says why there is none."""
    try:
        content = json.loads((path / MANIFEST).read_bytes())
        version = int(content["oddstar_format"])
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
    try:
        return convert(content, Manifest, strict=False)
    except ValidationError as error:
        raise damaged(path, f"{MANIFEST} is not valid ({error})") from None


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
    return frozenset(manifest.stages.values() if manifest else ())


def check_files(path: Path, manifest: Manifest) -> None:
    """Refuse an atlas that has lost a file, or part of one."""
    if problem := size_problem(path / STAGES, manifest.files):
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
