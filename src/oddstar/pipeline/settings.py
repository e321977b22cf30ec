"""Everything that a build can be told."""

import math
import os
import re
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from oddstar.errors import InputError
from oddstar.formats.reading import ReadOptions
from oddstar.metric.settings import ForestSettings, MapSettings
from oddstar.spectra.spectra import Normalization
from oddstar.store.manifest import DEFAULT_MAP


@dataclass(frozen=True)
class BuildSettings:
    """How an atlas is built. None leaves a choice to the data's format."""

    catalog: str | os.PathLike[str] | None = None
    """A table joined by id. By default, the one that ``fetch`` or ``simulate`` left beside the spectra."""
    id_column: str | None = None
    """The catalog's column of ids."""
    window: tuple[float, float] | None = None
    """Keep ``low <= wavelength < high``, in vacuum nm."""
    min_snr: float | None = None
    """By default 50 for Gaia RVS, and no cut for other data."""
    normalize: Normalization | None = None
    rest_frame: bool | None = None
    """Whether to shift by each star's velocity. By default, only formats in the observed frame are."""
    velocity_column: str | None = None
    """A catalog column that overrides the headers' velocities: km/s, or a redshift if named ``z``."""
    min_parallax_over_error: float = 5.0
    """Below this, ``abs_g`` and ``galactic_x/y/z`` are left empty."""
    read: ReadOptions = field(default_factory=ReadOptions)
    forest: ForestSettings = field(default_factory=ForestSettings)
    map: MapSettings = field(default_factory=MapSettings)
    map_name: str = DEFAULT_MAP
    """The map that `map` describes. The atlas's other maps are kept."""
    seed: int = 0
    scheduler: str | None = None
    """The address of a ``dask.distributed`` scheduler whose workers share this file system."""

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


def check_map_name(name: str) -> None:
    """Refuse a name that could not be part of a column's."""
    if not re.fullmatch(r"[a-z0-9_]{1,40}", name):
        raise InputError(
            f"A map's name is up to 40 lower-case letters, digits and underscores, not {name!r}."
        )
