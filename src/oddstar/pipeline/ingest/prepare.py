"""Reading and preparing one source, with a log that has a line for every row that was read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.reading import ReadOptions
from oddstar.pipeline.catalog_join import Catalogs
from oddstar.pipeline.ingest.inputs import Input, is_large, read_batches
from oddstar.pipeline.ingest.snr import IS_BELOW_CUT, first_known, offered_snr, with_cut
from oddstar.progress import Advance
from oddstar.spectra.preparation import Preparation, Prepared, checksums, prepare, wants_shift
from oddstar.spectra.spectra import Origin, Spectra
from oddstar.tables.columns import as_column
from oddstar.threads import TaskMap, map_threads


@dataclass(frozen=True, eq=False)
class ReadPlan:
    """How sources become prepared spectra."""

    options: ReadOptions
    preparation: Preparation
    velocity_column: str | None
    catalogs: Catalogs
    """The catalog's S/N and velocities."""
    min_snr: float | None
    map_sources: TaskMap = map_threads
    """Runs the reading of those that are not large."""
    already_read: dict[Input, Spectra] = field(default_factory=dict)
    """Sources of one batch that need not be read again. Each is dropped when it is used."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Some prepared stars of one source."""

    prepared: Prepared
    origin: Origin
    log: pl.DataFrame
    """``source_id``, ``file``, the facts of `prepared`, ``step`` (of the bins as read, in ln wavelength),
    ``checksum`` and ``file_checksum`` (of the spectrum as prepared and as read), ``given_velocity`` (the
    catalog's), ``unshifted`` (for want of a velocity), and ``stored``: whether the star is likely to be
    kept, as far as can be told before all files are read."""
    columns: pl.DataFrame
    """``source_id`` and the catalog values that came with the spectra."""
    size: int
    """Bytes of flux and errors as they were read."""


def prepare_sources(
    reading: ReadPlan, sources: Sequence[Input], advance: Advance
) -> Iterator[tuple[Input, Iterator[Batch]]]:
    """Each source with its batches, which raise an `InputError` if it is bad. Progress is in bytes."""
    small = [(source, reading.already_read.pop(source, None)) for source in sources if not is_large(source)]
    ahead = reading.map_sources(partial(_prepare_whole, replace(reading, already_read={})), small)
    for source in sources:
        batches = prepare_source(reading, source, map_threads) if is_large(source) else next(ahead)
        yield source, _reporting(batches, source.size, advance)


def prepare_source(reading: ReadPlan, source: Input, run: TaskMap = map) -> Iterator[Batch]:
    """One source's batches, each prepared through `run`."""
    batches = (batch for batch in read_batches(source, reading.options) if len(batch))
    yield from run(partial(_prepare_batch, reading, source.name), batches)


def _prepare_whole(reading: ReadPlan, task: tuple[Input, Spectra | None]) -> list[Batch] | InputError:
    source, spectra = task
    try:
        if spectra is not None:
            return [_prepare_batch(reading, source.name, spectra)]
        return list(prepare_source(reading, source))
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
    given = reading.catalogs.velocities_of(reading.velocity_column, spectra, name)
    prepared = prepare(spectra, reading.preparation, given)
    ids, flux = pl.Series("source_id", spectra.source_id), prepared.flux
    log = pl.DataFrame(
        {
            "source_id": ids,
            "file": pl.Series([name] * len(ids)),
            "problem": pl.Series(prepared.problem.tolist(), dtype=pl.String),
            "gap_share": prepared.gap_share,
            "bad_bins": prepared.bad_bins,
            "constant": np.fmin.reduce(flux, axis=1) == np.fmax.reduce(flux, axis=1),
            "has_errors": prepared.has_errors,
            "flux_snr": prepared.snr,
            "step": np.full(len(ids), _step(spectra.wavelength, reading.preparation.wavelength)),
            "checksum": checksums(flux, prepared.flux_error),
            "file_checksum": _long_checksums(spectra.flux),
            "given_velocity": np.full(len(ids), np.nan) if given is None else given,
            "velocity": prepared.velocity,
            "unshifted": np.isnan(prepared.velocity)
            & wants_shift(spectra.origin, reading.preparation.rest_frame),
            "stored": ~prepared.problem.astype(bool),
        }
    )
    own = pl.DataFrame(
        [ids, *(as_column(*item) for item in spectra.columns.items() if item[0] != "source_id")]
    )
    if reading.min_snr or spectra.origin.gaia_rvs:
        offered = offered_snr(log, own, reading.catalogs)
        snr = with_cut(first_known(offered, offered.columns), reading.min_snr, spectra.origin.gaia_rvs)
        log = log.with_columns(stored=log["stored"] & ~snr.select(IS_BELOW_CUT).to_series().fill_null(False))
    size = spectra.flux.nbytes * (1 if spectra.flux_error is None else 2)
    return Batch(prepared, spectra.origin, log, own, size)


def _step(wavelength: NDArray[np.float64], grid: NDArray[np.float64]) -> float:
    """Around the middle of the grid."""
    start = max(0, min(int(np.searchsorted(wavelength, grid[len(grid) // 2])), len(wavelength) - 2) - 10)
    return float(np.median(np.diff(np.log(wavelength[start : start + 21]))))


def _long_checksums(flux: NDArray[np.float32]) -> NDArray[np.uint64]:
    """Of 64 bits, since among a million stars some would share 32 by chance."""
    first, second = (checksums(half, None).astype(np.uint64) for half in np.array_split(flux, 2, axis=1))
    return first << np.uint64(32) | second
