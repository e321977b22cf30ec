"""All of an atlas's columns under one roof: built, measured, the user's own and SIMBAD's."""

import difflib
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.analysis.histograms import Binning, bin_column
from oddstar.atlas import crossmatch
from oddstar.cuts.text import quote_name
from oddstar.errors import InputError
from oddstar.progress import warn
from oddstar.store.stars import Stars
from oddstar.work.cache import Cache
from oddstar.work.database import LABEL_COLUMNS, DamagedWorkError, UserWork, by_row
from oddstar.work.labels import Labels
from oddstar.work.map_history import PINNED, past_column, pinned_names
from oddstar.work.measurement_base import Measurement
from oddstar.work.measurements import Measurements

_SUGGESTED = 4


class Columns:
    """Columns by name, in any case. Each is loaded on first use, and again if any process has changed it."""

    def __init__(self, stars: Stars, work: UserWork) -> None:
        self.stars = stars
        self.work = work
        self.pinned = pinned_names(stars)
        self._present_maps = {pinned: name for name, pinned in self.pinned.items()}
        self.user_names = {_free_name(name, "user_", stars.column_names): name for name in LABEL_COLUMNS}
        """The columns that hold labels, and the field of a label that each holds."""
        self.user_columns = {field: name for name, field in self.user_names.items()}
        self.labels = Labels(stars, work)
        self.cache = Cache(stars, work)
        self.measurements = Measurements(
            self, work, lambda: {*stars.column_names, *self.user_names, *crossmatch.COLUMNS}
        )
        self._labels = lru_cache(1)(lambda _: self._by_row(self.labels.table()))
        self._simbad = lru_cache(1)(lambda _: crossmatch.matches_of(stars).rechunk())
        self._binning = lru_cache(8)(lambda name, _, *rule: bin_column(self.get(name), *rule))
        self._warn_once = lru_cache(1)(warn)
        self._past = lru_cache(8)(lambda name: past_column(stars, name))

    def names(self) -> list[str]:
        """The columns that can be asked for now."""
        measured = [
            name for name, measurement in self._measured().items() if self.measurements.possible(measurement)
        ]
        simbad = crossmatch.COLUMNS if self.simbad_version() else ()
        return list(dict.fromkeys([*self.stars.column_names, *measured, *self.user_names, *simbad]))

    def units(self) -> dict[str, str]:
        """The units of those that have one."""
        simbad = crossmatch.UNITS if self.simbad_version() else {}
        measured = {name: r.units(self.stars)[name] for name, r in self._measured().items()}
        return {name: unit for name, unit in (simbad | self.stars.units | measured).items() if unit}

    def simbad_version(self) -> str:
        """Text that changes with SIMBAD's saved answers; empty if it has never been asked."""
        try:
            status = (self.stars.path / crossmatch.CACHE_NAME).stat()
        except FileNotFoundError:
            return ""
        return f"{status.st_ino} {status.st_mtime_ns} {status.st_size}"

    def revision(self) -> str:
        """Text that changes whenever any process changes the user's work or SIMBAD's answers."""
        return self.work.revision() + self.measurements.unsaved_version + self.simbad_version()

    def pin(self, name: str) -> str:
        """A column as it is written in a cut. For a map's, that names the present layout for good."""
        return quote_name(self.pinned.get(name, name))

    def binning(self, name: str, bins: int, limits: tuple[float, float] | None, log: bool) -> Binning:
        """Every star's bin in a histogram of a column."""
        return self._binning(name, self.version(name), bins, limits and tuple(limits), log)

    def get(self, name: str) -> pl.Series:
        """One column for all stars."""
        return self._find(name)[1]()

    def version(self, name: str) -> str:
        """Text that changes whenever a column's values may have."""
        return self._find(name)[0]

    def table(self, rows: NDArray[np.int64] | None, names: Sequence[str] | None) -> pl.DataFrame:
        """Some rows (None: all) of some columns (None: all)."""
        wanted = self.names() if names is None else [names] if isinstance(names, str) else names
        columns = {values.name: values for values in map(self.get, wanted)}
        table = pl.DataFrame(list(columns.values()))
        return table if rows is None or not columns else table[rows]

    def listing(
        self, rows: NDArray[np.int64], names: Sequence[str] | None, first: int = 1, **leading: np.ndarray
    ) -> pl.DataFrame:
        """``rank`` from `first`, ``source_id``, any `leading` arrays, then the columns.

        A catalog column that has one of those names becomes ``catalog_<name>``.
        """
        table = self.table(rows, names)
        ids = self.stars.column("source_id").gather(rows)
        head = pl.DataFrame({"rank": np.arange(len(rows)) + first, "source_id": ids, **leading})
        taken = [*head.columns, *table.columns]
        renamed = {name: _free_name(name, "catalog_", taken) for name in ["rank", *leading] if name in table}
        return head.hstack([values for values in table.rename(renamed) if values.name != "source_id"])

    def _find(self, name: str) -> tuple[str, Callable[[], pl.Series]]:
        """A column's version, and how to get its values."""
        name = name if name in self.stars.column_names else name.lower()
        built = self._present_maps.get(name, name)
        if built in self.stars.column_names:
            return self.stars.column_version(built), lambda: self.stars.column(built)
        if name in self.user_names:
            revision = self.work.revision("labels")
            version = f"{self.stars.build_id} {revision}"
            return version, lambda: self._labels(revision)[self.user_names[name]].alias(name)
        if measurement := self._measured().get(name):
            return self.measurements.version(measurement), lambda: self.measurements.column(measurement, name)
        if name in crossmatch.COLUMNS:
            stamp = self.simbad_version()
            return f"{self.stars.build_id} {stamp}", lambda: self._simbad(stamp)[name]
        if PINNED.fullmatch(name):
            return f"{self.stars.build_id} {name}", lambda: self._past(name)
        raise self._unknown(name)

    def _measured(self) -> dict[str, Measurement]:
        """What needs no measurement can go on without the file that lists them."""
        try:
            return self.measurements.by_column()
        except DamagedWorkError as error:
            self._warn_once(str(error))
            return {}

    def _by_row(self, table: pl.DataFrame) -> pl.DataFrame:
        return by_row(table, self.stars.column("source_id")).rechunk()

    def _unknown(self, name: str) -> InputError:
        names, name = self.names(), name[:80]
        longer = [other for other in names if f"_{name}_" in f"_{other}_"]
        longer.sort(key=lambda other: not other.startswith(name))
        if close := longer[:_SUGGESTED] or difflib.get_close_matches(name, names):
            hint = f"Did you mean {' or '.join(close)}?"
        else:
            hint = f"It has: {', '.join(names)}."
        if name == "slope" or name.startswith("ew_"):
            hint = "Measure it first: see `oddstar measure --help`."
        return InputError(f"The atlas has no column {name!r}. {hint}")


def _free_name(name: str, prefix: str, taken: Sequence[str]) -> str:
    while name in taken:
        name = prefix + name
    return name
