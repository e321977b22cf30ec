"""The atlas that a portal serves: reopened after a rebuild, with what the page asks for again and again."""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.analysis.stacks import Stack
from oddstar.atlas.atlas import Atlas
from oddstar.atlas.stacking import stack_stars
from oddstar.cuts.formulas import as_floats
from oddstar.errors import InputError
from oddstar.portal import limits
from oddstar.portal.access import Access

R = TypeVar("R")

_LOCKS = 64


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column as it is drawn: (n,) float64, log10 on a log scale, and NaN where it cannot be drawn."""

    values: NDArray[np.float64]

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The least and the greatest value, moved apart if they are equal."""
        known = self._known()
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        pad = 0 if low < high else abs(low) / 2 or 0.5
        return low - pad, high + pad

    @cached_property
    def robust_limits(self) -> tuple[float, float]:
        """The 1st and 99th percentiles, or the extent if they are equal."""
        known = self._known()
        low, high = map(float, np.percentile(known, [1, 99]) if len(known) else (0, 0))
        return (low, high) if low < high else self.extent

    @cached_property
    def any_missing(self) -> bool:
        return bool(np.isnan(self.values).any())

    def _known(self) -> NDArray[np.float64]:
        return self.values[~np.isnan(self.values)]


def _shared(function: Callable[..., R], remembered: int) -> Callable[..., R]:
    """Cache a function so that, when several views ask the same at once, one of them does the work."""
    cached, locks = lru_cache(remembered)(function), [threading.Lock() for _ in range(_LOCKS)]

    def call(*arguments: Hashable) -> R:
        with locks[hash(arguments) % _LOCKS]:
            return cached(*arguments)

    return call


class Build:
    """One build of the atlas, and answers that stay true for as long as it is served."""

    def __init__(self, atlas: Atlas) -> None:
        self.atlas = atlas
        self.key = hashlib.sha256(os.fsencode(atlas.path.resolve())).hexdigest()[:16]
        """Tells this atlas from another that is served at the same address later."""
        self.select = _shared(atlas.select, 0)  # The atlas remembers masks, and knows when they go stale.
        self.neighborhood = _shared(atlas.neighborhood, 128)
        self.explain = _shared(atlas.explain, 32)
        self.families = _shared(atlas.families, 1)
        self.identical_groups = _shared(atlas.identical_groups, 1)
        self._numbers = _shared(self._load_numbers, 16)
        self._stack = _shared(self._stack_members, 64)

    def numbers(self, column: str, log: bool) -> Numbers:
        return self._numbers(column, log, self.atlas.columns.version(column))

    def stack(self, cut: str) -> Stack:
        """Remembered by its stars, which a cut on labels or groups does not fix."""
        return self._stack(np.packbits(self.select(cut).mask).tobytes())

    def _stack_members(self, bits: bytes) -> Stack:
        mask = np.unpackbits(np.frombuffer(bits, np.uint8), count=len(self.atlas)).view(np.bool_)
        return stack_stars(self.atlas.stars, mask, limits.STACK_STARS)

    def _load_numbers(self, column: str, log: bool, version: str) -> Numbers:
        series = self.atlas.column(column)
        if not is_numeric(series):
            raise InputError(f"The column {column} does not hold numbers. Choose another.")
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.log10(as_floats(series)) if log else as_floats(series)
        return Numbers(np.where(np.abs(values) < limits.LARGEST_VALUE, values, np.nan))


def is_numeric(column: pl.Series) -> bool:
    """Whether a column goes on an axis. Ids and flags are names, whatever their type."""
    return column.dtype.is_numeric() and column.name != "source_id"


class Served:
    """The newest build of an atlas.

    Attributes
    ----------
    notebook_cut : the selection that a page in a notebook last reported
    """

    def __init__(self, path: Path, access: Access) -> None:
        self.notebook_cut = ""
        self._open = partial(Atlas, read_only=access.read_only, hide_work=access.hides_work)
        self._build = Build(self._open(path))
        self._lock = threading.Lock()
        self._seen: tuple[Build, str] | None = None
        self._stamp = 0

    def current(self) -> Build:
        with self._lock:
            if not self._build.atlas.is_current():
                self._build = Build(self._open(self._build.atlas.path))
            return self._build

    def without_path(self, message: str) -> str:
        """A message for visitors, who are not told where the server keeps the atlas."""
        return message.replace(str(self._build.atlas.path), self._build.atlas.path.name)

    def revision(self) -> str:
        """Text that sorts later after any change to the atlas, also across restarts of the server."""
        build = self.current()
        with self._lock:
            state = (build, build.atlas.columns.revision())
            if state != self._seen:
                self._seen, self._stamp = state, max(time.time_ns(), self._stamp + 1)
            return f"{self._stamp:020d}"
