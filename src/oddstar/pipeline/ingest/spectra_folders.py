"""The folders of the spectra stages, which each hold the prepared spectra of a group of input files.

A stage records every row that its files held, but stores spectra only for the stars that the atlas keeps.
So the atlas holds one copy of them, and later builds need not read those files again.
"""

import shutil
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.pipeline.ingest.inputs import Input, identity
from oddstar.pipeline.ingest.prepare import Batch, ReadPlan, prepare_sources
from oddstar.progress import Advance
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
    facts: dict[str, Any]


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
        kinds = list({digest(batch.facts): batch.facts for batch in self._written}.values())
        self._flux.finish()
        self._errors.finish()
        if not all(kind["has_errors"] for kind in kinds):
            (self._folder / FLUX_ERROR).unlink()
        log = pl.concat([batch.log for batch in self._written], how="vertical_relaxed", rechunk=True)
        columns = pl.concat([batch.columns for batch in self._written], how="diagonal_relaxed", rechunk=True)
        write_parquet(log, self._folder / LOG)
        write_parquet(columns, self._folder / OWN_COLUMNS)
        return log, {"kinds": kinds}

    def _append(self, batch: Batch) -> None:
        log, prepared = batch.log, batch.prepared
        if self._store is not None:
            log = log.with_columns(stored=self._store[self._rows : self._rows + log.height])
        stored = log["stored"].to_numpy()
        rows = slice(None) if stored.all() else stored
        self._flux.append(prepared.flux[rows])
        if prepared.flux_error is not None:
            self._errors.append(prepared.flux_error[rows])
        facts = {
            "origin": asdict(batch.origin),
            "normalization": prepared.normalization,
            "resampled": not prepared.on_grid or bool(np.isfinite(prepared.velocity).any()),
            "has_errors": prepared.flux_error is not None,
        }
        self._written.append(_Written(log, batch.columns, facts))
        self._rows += log.height
