"""Reading and preparing one source, with a log that has a line for every row that was read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from oddstar.errors import InputError
from oddstar.formats.reading import ReadOptions
from oddstar.pipeline.catalog_join import Catalogs
from oddstar.pipeline.ingest.inputs import Input, read_batches
from oddstar.pipeline.ingest.snr import first_known, is_below, offered_snr, snr_cut
from oddstar.progress import Advance
from oddstar.spectra.preparation import Preparation, Prepared, checksums, prepare, wants_shift
from oddstar.spectra.spectra import Origin, Spectra
from oddstar.tables.columns import as_column
from oddstar.threads import TaskMap, map_threads

_LARGE_SOURCE = 32e6
"""Bytes. Larger sources are streamed, and smaller ones are read whole, several at a time."""


@dataclass(frozen=True, eq=False)
class ReadPlan:
    """How sources become prepared spectra."""

    options: ReadOptions
    preparation: Preparation
    velocity_column: str | None
    catalogs: Catalogs
    """The catalog's S/N and velocities."""
    min_snr: float | None


@dataclass(frozen=True, eq=False)
class Batch:
    """Some prepared stars of one source."""

    prepared: Prepared
    origin: Origin
    log: pl.DataFrame
    """``source_id``, ``file``, ``problem``, ``gap_share``, ``flux_snr``, ``checksum``, ``given_velocity``
    (the catalog's), ``velocity`` (as applied), ``unshifted`` (for want of a velocity), and ``stored``:
    whether the star is likely to be kept, as far as can be told before all files are read."""
    columns: pl.DataFrame
    """``source_id`` and the catalog values that came with the spectra."""
    size: int
    """Bytes of flux and errors as they were read."""


def prepare_sources(
    reading: ReadPlan, sources: Sequence[Input], advance: Advance
) -> Iterator[tuple[Input, Iterator[Batch]]]:
    """Each source with its batches, which raise an `InputError` if it is bad. Progress is in bytes."""
    small = [source for source in sources if source.size <= _LARGE_SOURCE]
    ahead = map_threads(partial(_prepare_whole, reading), small)
    for source in sources:
        batches = _prepare(reading, source, map_threads) if source.size > _LARGE_SOURCE else next(ahead)
        yield source, _reporting(batches, source.size, advance)


def _prepare(reading: ReadPlan, source: Input, run: TaskMap) -> Iterator[Batch]:
    batches = (batch for batch in read_batches(source, reading.options) if len(batch))
    yield from run(partial(_prepare_batch, reading, source.name), batches)


def _prepare_whole(reading: ReadPlan, source: Input) -> list[Batch] | InputError:
    try:
        return list(_prepare(reading, source, map))
    except InputError as error:
        return error


def _reporting(batches: Iterable[Batch] | InputError, left: int, advance: Advance) -> Iterator[Batch]:
    try:
        if isinstance(batches, InputError):
            raise batches
        for batch in batches:
            yield batch
            # Readers do not tell how far into a file they are; the size of what they gave is a fair guess.
            advance(min(left, batch.size))
            left -= min(left, batch.size)
    finally:
        advance(left)


def _prepare_batch(reading: ReadPlan, name: str, spectra: Spectra) -> Batch:
    given = reading.catalogs.velocities_of(reading.velocity_column, spectra)
    prepared = prepare(spectra, reading.preparation, given)
    ids = pl.Series("source_id", spectra.source_id)
    log = pl.DataFrame(
        {
            "source_id": ids,
            "file": pl.Series([name] * len(ids)),
            "problem": pl.Series(prepared.problem.tolist(), dtype=pl.String),
            "gap_share": prepared.gap_share,
            "flux_snr": prepared.snr,
            "checksum": checksums(prepared.flux, prepared.flux_error),
            "given_velocity": np.full(len(ids), np.nan) if given is None else given,
            "velocity": prepared.velocity,
            "unshifted": np.isnan(prepared.velocity)
            & wants_shift(spectra.origin, reading.preparation.rest_frame),
        }
    )
    own = pl.DataFrame(
        [ids, *(as_column(*item) for item in spectra.columns.items() if item[0] != "source_id")]
    )
    offered = offered_snr(log, own, reading.catalogs)
    below = first_known(offered, offered.columns).select(is_below(snr_cut(reading.min_snr, spectra.origin)))
    log = log.with_columns(stored=log["problem"].is_null() & ~below.to_series().fill_null(False))
    size = spectra.flux.nbytes * (1 if spectra.flux_error is None else 2)
    return Batch(prepared, spectra.origin, log, own, size)
