"""Reading spectra from any file. This is the readers' one door."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np

from oddstar.errors import InputError
from oddstar.formats.assembly import Found, assemble, assuming, with_wavelengths
from oddstar.formats.kinds import found_in, naming
from oddstar.formats.options import Columns
from oddstar.formats.options import ReadOptions as ReadOptions
from oddstar.formats.positions import like_wavelengths
from oddstar.formats.sources import PathLike, find_files, path_list, with_arms
from oddstar.formats.sources import Source as Source
from oddstar.formats.surveys.known import star_of_file
from oddstar.formats.wavelengths import Axis, refuse_mixed_override
from oddstar.progress import warn
from oddstar.spectra.joining import join_stars
from oddstar.spectra.resampling import common_grid, resample, same_grid
from oddstar.spectra.spectra import Spectra
from oddstar.tables.catalog import find_catalogs
from oddstar.threads import map_threads


def read(
    paths: PathLike | Iterable[PathLike],
    *,
    air: bool | None = None,
    wavelength_unit: str | None = None,
    grid: tuple[float, float] | None = None,
    skip_bad: bool = False,
    columns: Columns | None = None,
    hdu: int | str | None = None,
    wavelengths: PathLike | None = None,
) -> Spectra:
    """Read files, folders and zips of spectra into memory, in order of file name.

    Wavelengths are converted to vacuum nm and masked bins are NaN. Nothing is cut, shifted or normalized.
    ``origin.assumptions`` lists what was assumed, left unused or overridden, and any resampling to one grid.

    Parameters
    ----------
    air : whether wavelengths are in air. By default as the file says; else angstroms are, and others are not.
    wavelength_unit : such as nm or angstrom. By default as the file says, or as the numbers make evident.
    grid : the first and last wavelength (vacuum nm) of evenly spaced bins, for files that give none
    skip_bad : name each file that cannot be read, and go on without it
    columns : which column, image row or extension plays a part, by name or number, as ``"flux=fnu,error=3"``
        or a dictionary. The parts are id, wavelength, flux, error, ivar, variance, mask and good.
        ``none`` leaves a part unplayed.
    hdu : the name or number of the FITS extension that holds the flux
    wavelengths : a file with the wavelengths of all the others
    """
    options, paths = (
        ReadOptions(air, wavelength_unit, grid, skip_bad, columns, hdu, wavelengths),
        path_list(paths),
    )

    def read_one(source: Source) -> list[Spectra]:
        try:
            return list(read_source(source, options))
        except InputError as error:
            if not skip_bad:
                raise
            warn(f"Skipped {error}")
            return []

    batches = [batch for found in map_threads(read_one, find_sources(paths, (), options)) for batch in found]
    if not batches:
        raise InputError("None of the files could be read.")
    refuse_mixed_override({batch.origin for batch in batches})
    catalogs = tuple(path.absolute() for path in find_catalogs(paths))
    spectra = join_stars(_on_one_grid(batches))
    repeats = len(np.unique(spectra.source_id)) < len(spectra)
    note = "Some ids repeat. If they are not the stars', `columns='id=none'` names them for their files."
    return replace(spectra, catalogs=catalogs, origin=assuming(spectra.origin, *[note] * repeats))


def find_sources(
    paths: PathLike | Iterable[PathLike], ignore: Iterable[PathLike] = (), options: ReadOptions | None = None
) -> list[Source]:
    """As `find_files`, with the files of one star's arms as one source.

    The file of `wavelengths=` is no source, but every source changes when it does.
    """
    sources = with_arms(find_files(paths, ignore), star_of_file)
    if options is None or options.wavelengths is None:
        return sources
    grid = find_files(options.wavelengths)[0]
    _wavelengths_in(grid)
    sources = [source for source in sources if not source.path.samefile(grid.path)]
    if not sources:
        raise InputError(f"{grid.name} is the file of `wavelengths=`. Name the files of flux too.")
    return [replace(source, fingerprint=f"{source.fingerprint}+{grid.fingerprint}") for source in sources]


def read_source(source: Source, options: ReadOptions) -> Iterator[Spectra]:
    """The spectra of one file, in batches of at most 4096 stars, each on its own grid.

    Raises
    ------
    InputError
        Naming the file and the cause, perhaps after some batches. Skipping bad files is up to the caller.
    """
    return (spectra for _, spectra in found_and_read(source, options))


def found_and_read(source: Source, options: ReadOptions) -> Iterator[tuple[Found, Spectra]]:
    """As `read_source`, with each batch as the file had it."""
    given = given_wavelengths(options)
    found: Iterable[Found] = found_in(source, options)
    if source.arms:
        first, *rest = found = [arm for file in (source, *source.arms) for arm in found_in(file, options)]
        if first.source_id is None:  # They only have names like a survey's.
            yield from (
                pair for f in (replace(source, arms=()), *source.arms) for pair in found_and_read(f, options)
            )
            return
        found = [replace(first, arms=tuple(rest))]
    for stars in found:
        with naming(source):
            stars = with_wavelengths(stars, options, given)
            spectra = assemble(stars, source, options)
        yield stars, spectra


def given_wavelengths(options: ReadOptions) -> Axis | None:
    """What the file of `wavelengths=` holds: a spectrum's wavelengths, or else one column of numbers."""
    return None if options.wavelengths is None else _wavelengths_in(find_files(options.wavelengths)[0])


@lru_cache(maxsize=2)
def _wavelengths_in(source: Source) -> Axis:
    with suppress(InputError):
        if axis := next(found_in(source, ReadOptions())).axis:
            return axis
    for name in ("1", "0"):  # Extensions are counted from 0.
        with suppress(InputError):
            found = next(found_in(source, ReadOptions(columns={"wavelength": name, "flux": name})))
            if found.axis and like_wavelengths(found.axis.values):
                return found.axis
    raise InputError(f"{source.name}: the file of `wavelengths=` must start with a column of them, in order.")


def _on_one_grid(batches: list[Spectra]) -> list[Spectra]:
    first = batches[0].wavelength
    if all(np.array_equal(first, b.wavelength) or same_grid(first, b.wavelength) for b in batches):
        return batches
    grids = [batch.wavelength for batch in batches]
    wavelength = common_grid(grids, (0, np.inf), [len(batch) for batch in batches])
    moved = []
    for batch in batches:
        flux, error = resample(batch.wavelength, batch.flux, batch.flux_error, wavelength)
        origin = assuming(
            batch.origin, "The files have different grids, and were resampled to one as they were read."
        )
        moved.append(replace(batch, wavelength=wavelength, flux=flux, flux_error=error, origin=origin))
    return moved
