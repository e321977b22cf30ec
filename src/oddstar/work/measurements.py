"""Measurements as columns. Their definitions are the user's work; values are a cache tied to one build."""

import hashlib
import re
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.progress import track, warn
from oddstar.spectra.spectra import Spectra
from oddstar.tables.atomic import replacing, write_parquet
from oddstar.work.database import UserWork
from oddstar.work.measurement_base import Measured, Measurement
from oddstar.work.measurement_kinds import from_json

MAX_MEASUREMENTS = 100
_SAVE = "INSERT INTO measurements VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET definition = ?2"

NewColumns = Callable[[Spectra, NDArray[np.int64]], list[pl.Series]]
"""From prepared spectra and the atlas's row of each id, or -1. The atlas's own spectra keep their values."""


class Measurements:
    """An atlas's measurements. After a rebuild each is made again the first time that it is used.

    In a read-only atlas new ones last only as long as this object.
    """

    def __init__(self, atlas: Measured, work: UserWork, taken: Callable[[], Collection[str]]) -> None:
        self._atlas = atlas
        self._stars = atlas.stars
        self._work = work
        self._taken = taken
        self._unsaved: dict[str, Measurement] = {}
        self._as_saved: dict[Measurement, str] = {}  # An earlier release may have worded one otherwise.
        self._loaded: dict[str, tuple[Path, pl.DataFrame]] = {}
        self._measuring = threading.RLock()

    def add(self, asked: Measurement, *, replace: bool = False) -> list[str]:
        """Measure all stars, unless that has been done, and give the names of the columns.

        With `replace` it takes the place of a measurement of the same name, once it has succeeded.
        """
        measurements = asked.resolve(self._atlas)
        for measurement in measurements:
            self._check_name(measurement, replace)
            measurement.check(self._atlas)
        for measurement in measurements:
            if not self._values(measurement).to_series().count():
                warn(f"Note: no star has a value of {measurement.name}. Are its bins masked or missing?")
            self._save(measurement, replace)
        return [name for measurement in measurements for name in measurement.units(self._stars)]

    def remove(self, name: str) -> None:
        """Forget a measurement, with all of its columns."""
        if name not in self.saved():
            raise InputError(
                f"There is no measurement {name!r}. Measured: {', '.join(self.saved()) or 'none'}."
            )
        if self._unsaved.pop(name, None) is None:
            with self._work.write() as database:
                database.execute("DELETE FROM measurements WHERE name = ?", (name,))
            self._delete_files(name)
            self._atlas.cache.forget(name)
        self._loaded.pop(name, None)

    def saved(self) -> dict[str, Measurement]:
        """All that have been asked for, by name."""
        saved = self._work.read("SELECT definition FROM measurements ORDER BY rowid")
        self._as_saved = texts = {from_json(text): text for (text,) in saved}
        shown = (one for one in texts if not (one.from_labels and self._work.hidden))
        return {one.name: one for one in shown} | self._unsaved

    def table(self) -> pl.DataFrame:
        """``name``, ``unit`` and ``definition`` of each measurement."""
        rows = [(m.name, next(iter(m.units(self._stars).values())), str(m)) for m in self.saved().values()]
        return pl.DataFrame(rows, dict.fromkeys(["name", "unit", "definition"], pl.String), orient="row")

    def by_column(self) -> dict[str, Measurement]:
        """The measurement behind each column. A catalog column of the same name comes first."""
        taken = self._taken()
        free = (m for m in self.saved().values() if not any(name in taken for name in m.units(self._stars)))
        return {name: one for one in free for name in one.units(self._stars)}

    def possible(self, measurement: Measurement) -> bool:
        """False if a rebuild has taken away the wavelengths or the map that a measurement needs."""
        try:
            if not self._file(measurement).exists():
                measurement.check(self._atlas)
        except InputError:
            return False
        return True

    def column(self, measurement: Measurement, name: str) -> pl.Series:
        """One of a measurement's columns, for the present build."""
        return self._values(measurement)[name]

    def meter(self, names: Collection[str] | None = None) -> NewColumns:
        """A function that gives new spectra the measured columns: all, or at least those named."""
        wanted = (one for name, one in self.by_column().items() if names is None or name in names)
        fitted = {one: one.fit(self._atlas) for one in dict.fromkeys(wanted) if self.possible(one)}

        def measure(new: Spectra, rows: NDArray[np.int64]) -> list[pl.Series]:
            known = np.flatnonzero((rows >= 0) & bool(fitted))
            ours = self._stars.spectra(rows[known]).flux
            known = known[np.isclose(ours, new.flux[known], 0, 0, equal_nan=True).all(axis=1)]
            return [
                values.scatter(known, self.column(one, values.name)[rows[known]]) if len(known) else values
                for one, meter in fitted.items()
                for values in self._table(one, meter(new.flux, new.flux_error))
            ]

        return measure

    def version(self, measurement: Measurement) -> str:
        """Text that changes whenever a measurement's values do."""
        text = self._as_saved.get(measurement) or measurement.to_json()
        inputs = f"{text} {self._stars.build_id} {measurement.inputs(self._atlas)}"
        return hashlib.sha256(inputs.encode()).hexdigest()[:16]

    @property
    def unsaved_version(self) -> str:
        """Text that changes with the measurements that are only in memory."""
        return "".join(map(self.version, list(self._unsaved.values())))

    def _check_name(self, measurement: Measurement, replace: bool) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", measurement.name):
            raise InputError(
                "A measurement's name is up to 60 lower-case letters, digits and underscores, "
                f"starting with a letter, not {measurement.name[:70]!r}."
            )
        known, taken = self.by_column(), self._taken()
        for name in measurement.units(self._stars):
            if name in taken:
                raise InputError(f"The atlas already has a column {name}. Give the measurement another name.")
            if not _may_take(measurement, known.get(name), replace):
                raise _in_use(known[name])
        if measurement.name not in known and len(self.saved()) >= MAX_MEASUREMENTS:
            raise InputError(f"An atlas holds up to {MAX_MEASUREMENTS} measurements. Remove one first.")

    def _save(self, measurement: Measurement, replace: bool) -> None:
        if not self._work.writable:
            self._unsaved[measurement.name] = measurement
            return
        with self._work.write() as database:
            query = "SELECT definition FROM measurements WHERE name = ?"
            holder = next((from_json(text) for (text,) in database.execute(query, (measurement.name,))), None)
            # Another writer may have taken the name while we measured.
            if holder and not _may_take(measurement, holder, replace):
                raise _in_use(holder)
            if holder != measurement:
                database.execute(_SAVE, (measurement.name, measurement.to_json()))

    def _values(self, measurement: Measurement) -> pl.DataFrame:
        file = self._file(measurement)
        if (values := self._recall(measurement, file)) is None:
            with self._measuring:
                if (values := self._recall(measurement, file)) is None:
                    values = self._measure(measurement, file)
                    self._loaded[measurement.name] = file, values
        return values

    def _recall(self, measurement: Measurement, file: Path) -> pl.DataFrame | None:
        loaded = self._loaded.get(measurement.name)
        if loaded and loaded[0] == file:
            return loaded[1]
        try:
            values = pl.read_parquet(file, glob=False).rechunk()
        except (OSError, pl.exceptions.PolarsError):  # Not there yet, or damaged: it can be made again.
            return None
        self._loaded[measurement.name] = file, values
        return values

    def _measure(self, measurement: Measurement, file: Path) -> pl.DataFrame:
        measurement.check(self._atlas)
        measurement.prepare(self._atlas)
        with track(f"Measuring {measurement.name}", len(self._stars)) as advance:
            values = self._table(measurement, measurement.measure(self._atlas, advance))
        if self._work.writable and self._stars.is_current():
            self._keep(measurement, values, file)
        return values

    def _table(self, measurement: Measurement, values: Sequence[np.ndarray]) -> pl.DataFrame:
        return pl.DataFrame(dict(zip(measurement.units(self._stars), values, strict=True)), nan_to_null=True)

    def _keep(self, measurement: Measurement, values: pl.DataFrame, file: Path) -> None:
        self._delete_files(measurement.name)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as draft:
                write_parquet(values, draft, compression="uncompressed")
        except (OSError, InputError, pl.exceptions.PolarsError) as error:
            warn(f"{measurement.name} could not be kept, so it will be measured again next time. {error}")

    def _file(self, measurement: Measurement) -> Path:
        return self._work.folder / "measurements" / f"{measurement.name}-{self.version(measurement)}.parquet"

    def _delete_files(self, name: str) -> None:
        for file in (self._work.folder / "measurements").glob(f"{name}-*.parquet"):
            with suppress(OSError):  # On Windows a reader may hold it; its name keeps it from being misused.
                file.unlink()


def _may_take(measurement: Measurement, holder: Measurement | None, replace: bool) -> bool:
    return holder is None or holder == measurement or (replace and holder.name == measurement.name)


def _in_use(measurement: Measurement) -> InputError:
    return InputError(
        f"{measurement.name} is already the {measurement}. Choose another name, or remove that one first."
    )
