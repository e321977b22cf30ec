"""Everything that a build can be told."""

import math
import os
import re
from dataclasses import dataclass, field, fields
from typing import Any, get_args

import numpy as np

from oddstar.errors import InputError
from oddstar.formats.reading import ReadOptions
from oddstar.metric.settings import ForestSettings, MapSettings
from oddstar.spectra.spectra import Normalization
from oddstar.store.manifest import DEFAULT_MAP


@dataclass(frozen=True)
class BuildSettings:
    """The keywords of `oddstar.build`, which describes them. None leaves a choice to the data's format."""

    catalog: str | os.PathLike[str] | None = None
    id_column: str | None = None
    window: tuple[float, float] | None = None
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
        if self.window is not None:
            if not (np.shape(self.window) == (2,) and 0 < self.window[0] < self.window[1] < math.inf):
                raise InputError(f"The window must be two wavelengths in nm, in order, not {self.window}.")
            object.__setattr__(self, "window", tuple(map(float, self.window)))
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
