"""A build's inputs: files, or spectra in memory."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.column_names import refuse_repeats
from oddstar.formats.limits import batch_stars
from oddstar.formats.reading import ReadOptions, Source, find_sources, read_source
from oddstar.formats.sources import path_list
from oddstar.formats.wavelengths import like_angstroms
from oddstar.processes import map_processes
from oddstar.spectra.ids import parse_ids
from oddstar.spectra.preparation import checksums
from oddstar.spectra.spectra import Origin, Spectra
from oddstar.store.stages import digest
from oddstar.tables.catalog import find_catalogs
from oddstar.threads import TaskMap, chunks, map_threads

Inputs = Spectra | str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_LARGE_SOURCE = 32e6
_SMALL_SOURCE = 2e6
_MANY_SOURCES = 400


@dataclass(frozen=True, eq=False)
class InMemory:
    """Spectra from Python, in the place of a file."""

    spectra: Spectra
    name: str = "the spectra given"

    @property
    def size(self) -> int:
        return int(np.size(self.spectra.flux)) * (4 if self.spectra.flux_error is None else 8)

    @cached_property
    def fingerprint(self) -> str:
        spectra = self.spectra
        columns = [np.ma.filled(np.ma.asanyarray(values)) for values in spectra.columns.values()]
        return digest(
            *(checksums(batch.flux, batch.flux_error) for batch in self.batches()),
            *(values.astype(str) if values.dtype == object else values for values in columns),
            *(spectra.source_id, spectra.wavelength, spectra.velocity),
            *(list(spectra.columns), repr(spectra.origin)),
        )

    def batches(self) -> Iterator[Spectra]:
        at_once = batch_stars(len(self.spectra.wavelength))
        return (self.spectra.take(rows) for rows in chunks(len(self.spectra), at_once))


Input = Source | InMemory


def input_paths(inputs: Inputs) -> list[Path]:
    """The files and folders among the inputs."""
    return [] if isinstance(inputs, Spectra) else path_list(inputs)


def saved_catalogs(inputs: Inputs, paths: Sequence[Path]) -> Sequence[Path]:
    """The catalogs beside the `input_paths`, or beside the files that spectra in memory were read from."""
    return inputs.catalogs if isinstance(inputs, Spectra) else find_catalogs(paths)


def find_inputs(
    inputs: Spectra | Sequence[Path], ignore: Sequence[Path], options: ReadOptions
) -> Sequence[Input]:
    """Everything to read, in a fixed order. What to `ignore` may lie in an input folder."""
    return (
        [InMemory(_checked(inputs))] if isinstance(inputs, Spectra) else find_sources(inputs, ignore, options)
    )


def read_batches(source: Input, options: ReadOptions) -> Iterator[Spectra]:
    """A source's spectra, a few thousand at a time."""
    return source.batches() if isinstance(source, InMemory) else read_source(source, options)


def is_large(source: Input) -> bool:
    """Large inputs are streamed. Others are read whole, several at a time."""
    return source.size > _LARGE_SOURCE


def map_for(sources: Sequence[Input]) -> TaskMap:
    """Small files are mostly headers, which threads parse only in turn. Many repay starting processes."""
    are_small = sum(source.size for source in sources) < _SMALL_SOURCE * len(sources)
    return map_processes if are_small and len(sources) >= _MANY_SOURCES else map_threads


def shuffled(sources: Sequence[Input]) -> list[Input]:
    """In an order that is as good as random, and the same wherever the files lie."""
    return sorted(sources, key=lambda source: digest(PurePath(source.name).name))


def short_names(sources: Sequence[Input]) -> list[str | None]:
    """Each file's path from the folder that holds them all, which tells nothing of the rest of the disk."""
    paths = [Path(os.path.abspath(one.name)).parts for one in sources]  # noqa: PTH100 - links stay as named
    levels = zip(min(paths)[:-1], max(paths)[:-1], strict=False)
    shared = len(list(takewhile(lambda names: names[0] == names[1], levels)))
    return [
        None if isinstance(one, InMemory) else "/".join(path[shared:])
        for one, path in zip(sources, paths, strict=True)
    ]


def identity(source: Input) -> str:
    """Text that names one version of one input, from any working directory."""
    place = None if isinstance(source, InMemory) else [str(source.path.resolve()), source.member]
    return digest(place, source.fingerprint)


def describe(sources: Sequence[Input]) -> str:
    """The inputs in a few words, for messages."""
    return sources[0].name if len(sources) == 1 else f"{sources[0].name} and {len(sources) - 1:,} more files"


def _checked(spectra: Spectra) -> Spectra:
    """Spectra as a reader would have given them."""
    wavelength = _in_unit(spectra.wavelength, "nm", "wavelengths")
    if len(spectra) == 0:
        raise InputError("The spectra given hold no star.")
    if len(wavelength) < 2 or not (np.isfinite(wavelength).all() and (np.diff(wavelength) > 0).all()):
        raise InputError("The wavelengths of the spectra given must be finite and increasing, in vacuum nm.")
    is_bare = spectra.origin == Origin() and getattr(spectra.wavelength, "unit", None) is None
    if is_bare and like_angstroms(wavelength[0], wavelength[-1]):
        raise InputError(
            f"The wavelengths of the spectra given, {wavelength[0]:g} to {wavelength[-1]:g}, look like "
            "angstroms. Give them in vacuum nm, or with an Astropy unit."
        )
    refuse_repeats(spectra.columns, "The table of the spectra given")
    if wrong := [name for name, values in spectra.columns.items() if np.shape(values) != (len(spectra),)]:
        raise InputError(f"The column {wrong[0]} must have one value for each of {len(spectra):,} stars.")
    flux, flux_error = (
        None if values is None else np.ma.filled(np.asanyarray(values, np.float32), np.nan)
        for values in (spectra.flux, spectra.flux_error)
    )
    return replace(
        spectra,
        source_id=parse_ids(spectra.source_id),
        wavelength=wavelength,
        flux=np.asarray(flux),
        flux_error=None if flux_error is None else np.asarray(flux_error),
        columns={name.lower(): np.asanyarray(values) for name, values in spectra.columns.items()},
        velocity=None if spectra.velocity is None else _in_unit(spectra.velocity, "km/s", "velocities"),
    )


def _in_unit(values: Any, unit: str, what: str) -> NDArray[np.float64]:
    """Plain numbers, with NaN where masked. Those that have an Astropy unit are converted."""
    own = getattr(values, "unit", None)
    numbers = np.asarray(np.ma.filled(np.asanyarray(values, np.float64), np.nan))
    try:
        return numbers if own is None else np.asarray(own.to(unit, numbers))
    except ValueError:
        raise InputError(f"The {what} given are in {own}, which cannot be converted to {unit}.") from None
