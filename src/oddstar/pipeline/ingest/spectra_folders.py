"""The folders of the spectra stages, which each hold the prepared spectra of a group of input files.

A stage records every row that its files held, but stores spectra only for the stars that the atlas keeps.
So the atlas holds one copy of them, and later builds need not read those files again.
"""

import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from msgspec import convert
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.pipeline.ingest.inputs import Input, identity, short_names
from oddstar.pipeline.ingest.prepare import Batch, ReadPlan, prepare_sources
from oddstar.progress import Advance
from oddstar.spectra.origin import Normalization, Origin
from oddstar.store.arrays import FLUX, FLUX_ERROR, WAVELENGTH, map_array
from oddstar.store.stages import GrowingArray, Stage, Stages, digest, read_parquet, write_parquet
from oddstar.threads import chunks

KIND = "spectra"
LOG = "ledger.parquet"
OWN_COLUMNS = "own_columns.parquet"

_COPIED_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class FileGroup:
    """Input files that make one stage."""

    sources: Sequence[Input]
    store: NDArray[np.bool_] | None = None
    """Which of their rows to store, once that is known for certain."""

    @property
    def size(self) -> int:
        return sum(source.size for source in self.sources)


@dataclass(frozen=True)
class Treatment:
    """One way in which spectra were read and prepared."""

    origin: Origin
    normalization: Normalization
    resampled: bool


def read_logs(spectra: Sequence[Stage], sources: Mapping[str, Input]) -> tuple[pl.DataFrame, list[Treatment]]:
    """The logs of some stages as one, and the treatments that its column ``treatment`` numbers.

    It gains ``stage``, ``survey``, ``gaia_rvs``, ``input`` (a key of `sources`) and ``short_file``.
    """
    keys = [key for stage in spectra for key in stage.made_from["sources"]]
    files = pl.DataFrame(
        {
            "input": keys,
            "file": [sources[key].name for key in keys],
            "short_file": pl.Series(short_names([sources[key] for key in keys]), dtype=pl.String),
        }
    )
    numbers: dict[Treatment, int] = {}
    logs, first = [], 0
    for number, stage in enumerate(spectra):
        log = read_parquet(stage.folder / LOG)
        own = convert(stage.facts["treatments"], list[Treatment])
        facts = pl.DataFrame(
            [(numbers.setdefault(one, len(numbers)), one.origin.survey, one.origin.gaia_rvs) for one in own],
            ["treatment", "survey", "gaia_rvs"],
            orient="row",
        )
        logs.append(log.with_columns(*facts[log["treatment"]], *files[log["input"] + first], stage=number))
        first += len(stage.made_from["sources"])
    return pl.concat(logs, how="vertical_relaxed", rechunk=True), list(numbers)


def read_files(
    stages: Stages, reading: ReadPlan, made_from: dict[str, Any], group: FileGroup, advance: Advance
) -> tuple[Stage | None, list[str]]:
    """Make a stage of a group's readable files. Also returns what is wrong with each of the others."""
    start = time.monotonic()
    with stages.draft() as folder:
        writer = _Writer(folder, reading.preparation.wavelength, group.store)
        errors = []
        for source, batches in prepare_sources(reading, group.sources, advance):
            try:
                writer.add(source, batches)
            except InputError as error:
                errors.append(str(error))
        if not writer.identities:
            return None, errors
        log, facts = writer.finish()
        made_from = made_from | {
            "sources": writer.identities,
            "velocities": digest(log["given_velocity"].fill_nan(np.inf).to_numpy()),
            "stored": digest(log["stored"].to_numpy()),
        }
        return stages.publish(folder, KIND, made_from, facts, time.monotonic() - start), errors


def with_stored(stage: Stage, store: NDArray[np.bool_]) -> dict[str, Any]:
    """What a stage would be made from if it stored other rows."""
    return stage.made_from | {"stored": digest(store)}


def thin_stage(stages: Stages, stage: Stage, store: NDArray[np.bool_]) -> Stage:
    """A copy of a stage that stores only some of its spectra."""
    log = read_parquet(stage.folder / LOG)
    kept = store[log["stored"].to_numpy()]
    with stages.draft() as folder:
        for name in {FLUX, FLUX_ERROR} & set(stage.files):
            old = map_array(stage.folder / name)
            new = GrowingArray(folder / name, old.shape[1])
            for rows in chunks(len(old), _COPIED_AT_ONCE):
                new.append(old[rows][kept[rows]])
            new.finish()
        write_parquet(log.with_columns(stored=store), folder / LOG)
        for name in (WAVELENGTH, OWN_COLUMNS):
            shutil.copyfile(stage.folder / name, folder / name)
        return stages.publish(folder, KIND, with_stored(stage, store), stage.facts, stage.seconds)


@dataclass(frozen=True, eq=False)
class _Written:
    """What is remembered of a batch once its spectra are on disk."""

    log: pl.DataFrame
    columns: pl.DataFrame
    treatment: Treatment
    input: int


class _Writer:
    """Streams batches into a stage's files."""

    def __init__(
        self, folder: Path, wavelength: NDArray[np.float64], store: NDArray[np.bool_] | None
    ) -> None:
        np.save(folder / WAVELENGTH, wavelength)
        self.identities: list[str] = []
        self._folder, self._store = folder, store
        self._flux, self._errors = (
            GrowingArray(folder / name, len(wavelength)) for name in (FLUX, FLUX_ERROR)
        )
        self._written: list[_Written] = []
        self._rows = 0

    def add(self, source: Input, batches: Iterable[Batch]) -> None:
        """Write a whole source, or nothing of it if it turns out to be bad."""
        rows, written, flux_rows, error_rows = (
            self._rows,
            len(self._written),
            self._flux.rows,
            self._errors.rows,
        )
        try:
            for batch in batches:
                self._append(batch)
            if self._rows == rows:
                raise InputError(f"{source.name} holds no spectra.")
        except InputError:
            self._rows = rows
            del self._written[written:]
            self._flux.truncate(flux_rows)
            self._errors.truncate(error_rows)
            raise
        self.identities.append(identity(source))

    def finish(self) -> tuple[pl.DataFrame, dict[str, Any]]:
        """Complete the files. Returns the log and the stage's facts."""
        if self._errors.rows:
            self._errors.pad(self._flux.rows)
            self._errors.finish()
        else:
            (self._folder / FLUX_ERROR).unlink()
        self._flux.finish()
        written = self._written
        numbers = {
            one: number for number, one in enumerate(dict.fromkeys(batch.treatment for batch in written))
        }
        rows = [batch.log.height for batch in written]
        log = pl.concat([batch.log for batch in written], how="vertical_relaxed", rechunk=True).with_columns(
            treatment=np.repeat([numbers[batch.treatment] for batch in written], rows),
            input=np.repeat([batch.input for batch in written], rows),
        )
        columns = pl.concat([batch.columns for batch in written], how="diagonal_relaxed", rechunk=True)
        write_parquet(log, self._folder / LOG)
        write_parquet(columns, self._folder / OWN_COLUMNS)
        return log, {"treatments": [asdict(treatment) for treatment in numbers]}

    def _append(self, batch: Batch) -> None:
        log, prepared = batch.log, batch.prepared
        if self._store is not None:
            log = log.with_columns(stored=self._store[self._rows : self._rows + log.height])
        stored = log["stored"].to_numpy()
        rows = slice(None) if stored.all() else stored
        if prepared.flux_error is not None and stored.any():
            self._errors.pad(self._flux.rows)
            self._errors.append(prepared.flux_error[rows])
        self._flux.append(prepared.flux[rows])
        resampled = not prepared.on_grid or bool(np.isfinite(prepared.velocity).any())
        treatment = Treatment(batch.origin, prepared.normalization, resampled)
        self._written.append(_Written(log, batch.columns, treatment, len(self.identities)))
        self._rows += log.height
