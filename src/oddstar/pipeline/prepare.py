"""Reading and preparing one source, with a ledger that has a line for every row that was read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from oddstar.errors import InputError
from oddstar.formats.reading import ReadOptions
from oddstar.pipeline.catalog_join import SNR_COLUMNS, Lookup
from oddstar.pipeline.inputs import Input, read_batches
from oddstar.progress import Advance
from oddstar.spectra.preparation import RVS_MIN_SNR, Prepared, Recipe, checksums, prepare, wants_shift
from oddstar.spectra.spectra import Origin, Spectra
from oddstar.tables.columns import as_column
from oddstar.threads import TaskMap, map_threads

_LARGE_SOURCE = 32e6
"""Bytes. Larger sources are streamed, and smaller ones are read whole, several at a time."""


@dataclass(frozen=True, eq=False)
class Reading:
    """How sources become prepared spectra."""

    options: ReadOptions
    recipe: Recipe
    velocity_column: str | None
    lookup: Lookup
    """The catalog's S/N and velocities."""
    min_snr: float | None


@dataclass(frozen=True, eq=False)
class Batch:
    """Some prepared stars of one source."""

    prepared: Prepared
    origin: Origin
    ledger: pl.DataFrame
    """``source_id``, ``file``, ``problem``, ``gap_share``, ``flux_snr``, ``checksum``, ``given_velocity``
    (the catalog's), ``velocity`` (as applied), ``unshifted`` (for want of a velocity), and ``stored``:
    whether the star is likely to be kept, as far as can be told before all files are read."""
    columns: pl.DataFrame
    """``source_id`` and the catalog values that came with the spectra."""
    size: int
    """Bytes of flux and errors as they were read."""


def prepare_sources(
    reading: Reading, sources: Sequence[Input], advance: Advance
) -> Iterator[tuple[Input, Iterator[Batch]]]:
    """Each source with its batches, which raise an `InputError` if it is bad. Progress is in bytes."""
    small = [source for source in sources if source.size <= _LARGE_SOURCE]
    ahead = map_threads(partial(_prepare_whole, reading), small)
    for source in sources:
        batches = _prepare(reading, source, map_threads) if source.size > _LARGE_SOURCE else next(ahead)
        yield source, _reporting(batches, source.size, advance)


def snr_cut(asked: float | None, origin: Origin) -> float:
    """The S/N cut in force: the one asked for, else the paper's for Gaia RVS, else 0 for none."""
    return (RVS_MIN_SNR if origin.gaia_rvs else 0.0) if asked is None else asked


def _prepare(reading: Reading, source: Input, run: TaskMap) -> Iterator[Batch]:
    batches = (batch for batch in read_batches(source, reading.options) if len(batch))
    yield from run(partial(_prepare_batch, reading, source.name), batches)


def _prepare_whole(reading: Reading, source: Input) -> list[Batch] | InputError:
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


def _prepare_batch(reading: Reading, name: str, spectra: Spectra) -> Batch:
    given = reading.lookup.velocities_of(reading.velocity_column, spectra)
    prepared = prepare(spectra, reading.recipe, given)
    snr = prepared.snr
    for column in reversed(SNR_COLUMNS):
        listed = reading.lookup.numbers(column, spectra.source_id, spectra.columns)
        snr = np.where(np.isnan(listed), snr, listed)
    cut = snr_cut(reading.min_snr, spectra.origin)
    ids = pl.Series("source_id", spectra.source_id)
    ledger = pl.DataFrame(
        {
            "source_id": ids,
            "file": pl.Series([name] * len(ids)),
            "problem": pl.Series(prepared.problem.tolist(), dtype=pl.String),
            "gap_share": prepared.gap_share,
            "flux_snr": prepared.snr,
            "checksum": checksums(prepared.flux, prepared.flux_error),
            "given_velocity": np.full(len(ids), np.nan) if given is None else given,
            "velocity": prepared.velocity,
            "unshifted": np.isnan(prepared.velocity) & wants_shift(spectra.origin, reading.recipe.rest_frame),
            "stored": ~prepared.problem.astype(bool) & ~((snr < cut) & (cut > 0)),
        }
    )
    own = [as_column(name, values) for name, values in spectra.columns.items() if name != "source_id"]
    size = spectra.flux.nbytes * (1 if spectra.flux_error is None else 2)
    return Batch(prepared, spectra.origin, ledger, pl.DataFrame([ids, *own]), size)
