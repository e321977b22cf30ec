"""Everything that a build can be told."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, get_args

import numpy as np

from oddstar.errors import InputError
from oddstar.formats.reading import ReadOptions
from oddstar.metric.settings import ForestSettings, MapSettings
from oddstar.spectra.spectra import Normalization
from oddstar.store.manifest import DEFAULT_MAP

WAVELENGTH_OPTIONS = frozenset({"grid", "wavelengths"})
"""Either, when given, takes the place of the one that an atlas remembers."""


@dataclass(frozen=True)
class BuildSettings:
    """The keywords of `oddstar.build`, which describes them. None leaves a choice to the data's format."""

    catalog: Sequence[Path] = ()
    id_column: Sequence[str | None] = ()
    """One for each catalog."""
    window: tuple[float, float] | None = None
    mask: Sequence[tuple[float, float]] = ()
    min_snr: float | None = None
    normalize: Normalization | None = None
    rest_frame: bool | None = None
    velocity_column: str | None = None
    min_parallax_over_error: float = 5.0
    read: ReadOptions = field(default_factory=ReadOptions)
    forest: ForestSettings = field(default_factory=ForestSettings)
    map: MapSettings = field(default_factory=MapSettings)
    map_name: str = DEFAULT_MAP
    seed: int = 0
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name, values in zip(
            ("catalog", "id_column"), with_id_columns(self.catalog, self.id_column), strict=True
        ):
            object.__setattr__(self, name, values)
        if self.window is not None:
            object.__setattr__(self, "window", _range("The window", self.window))
        ranges: Any = [self.mask] if len(self.mask) and np.isscalar(self.mask[0]) else self.mask
        object.__setattr__(self, "mask", tuple(sorted({_range("Each mask", pair) for pair in ranges})))
        for name, value in (
            ("The S/N cut", self.min_snr),
            ("The parallax cut", self.min_parallax_over_error),
        ):
            if value is not None and not 0 <= value < math.inf:
                raise InputError(f"{name} must be a number from 0 up, but is {value}.")
        if self.normalize not in (None, *get_args(Normalization)):
            raise InputError(f"`normalize=` must be none, median or continuum, not {self.normalize!r}.")
        if self.velocity_column and self.rest_frame is False:
            raise InputError(
                "`velocity_column=` asks for a shift that `rest_frame=False` forbids. Give only one."
            )
        if not (isinstance(self.seed, int | np.integer) and 0 <= self.seed < 2**32):
            raise InputError(f"The seed must be a whole number from 0 to {2**32 - 1}, but is {self.seed}.")
        check_map_name(self.map_name)
        if self.velocity_column:
            object.__setattr__(self, "velocity_column", self.velocity_column.strip().lower())

    @property
    def shift(self) -> bool | None:
        """`rest_frame`, which naming a velocity column also asks for."""
        return True if self.velocity_column else self.rest_frame


def as_list(values: Any) -> list[Any]:
    """None, one text or path, or several, as a list."""
    return [] if values is None else [values] if isinstance(values, str | os.PathLike) else list(values)


def with_id_columns(catalog: Any, id_column: Any) -> tuple[tuple[Path, ...], tuple[str | None, ...]]:
    """Catalogs' paths, and an id column for each, from one name for all or one for each."""
    files, names = tuple(Path(file).expanduser().absolute() for file in as_list(catalog)), as_list(id_column)
    if names and not files:
        raise InputError("`id_column=` names a column of a catalog: give `catalog=` too.")
    if len(names) not in (0, 1, len(files)):
        raise InputError(f"Give one `id_column=` for all {len(files)} catalogs, or one for each, in order.")
    return files, tuple(
        name or None for name in (names if len(names) > 1 else (names or [None]) * len(files))
    )


def _range(what: str, pair: Any) -> tuple[float, float]:
    if not (np.shape(pair) == (2,) and 0 < pair[0] < pair[1] < math.inf):
        raise InputError(f"{what} must be two wavelengths in nm, in order, not {pair}.")
    return float(pair[0]), float(pair[1])


def settings_from(keywords: dict[str, Any]) -> BuildSettings:
    """Give each keyword that is not None to the settings that have a field of its name."""
    given = {name: value for name, value in keywords.items() if value is not None}
    for name, section in (("read", ReadOptions), ("forest", ForestSettings), ("map", MapSettings)):
        given[name] = section(
            **{one.name: given.pop(one.name) for one in fields(section) if one.name in given}
        )
    return BuildSettings(**given)


def check_map_name(name: str) -> None:
    """Refuse a name that could not be part of a column's."""
    if not re.fullmatch(r"[a-z0-9_]{1,40}", name):
        raise InputError(
            f"A map's name is up to 40 lower-case letters, digits and underscores, not {name!r}."
        )
