"""Choosing the atlas's one grid of wavelengths, from the stars of a sample of the input files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.pipeline.catalog_join import Catalogs
from oddstar.pipeline.ingest.inputs import Input, describe, is_large, map_for, read_batches, shuffled
from oddstar.pipeline.settings import BuildSettings
from oddstar.spectra.bad_bins import without_bad_bins
from oddstar.spectra.preparation import RVS_WINDOW, flux_levels, is_unnormalized, velocities_to_apply
from oddstar.spectra.resampling import COVERAGE, common_grid, find_bins, rest_wavelength, same_grid
from oddstar.spectra.spectra import Spectra

SAMPLED_FILES = 2000
_RVS_FILES = 4
"""If this many files are all Gaia RVS on one grid, no more are looked at."""
_VELOCITIES = 32
_LEVELS_TO_JUDGE = 20
_KEPT_VALUES = 10_000
"""A sampled file with no more flux values than this is kept in memory, and not read again."""


@dataclass(frozen=True, eq=False)
class _Glimpse:
    """What one batch shows of its stars that have any flux."""

    wavelength: NDArray[np.float64]
    velocity: NDArray[np.float64]
    """(n,) the shift that each will get; 0 for none."""
    gaia_rvs: bool
    levels: NDArray[Any]
    """Median fluxes, if no normalization is planned."""
    whole_file: tuple[Input, Spectra] | None = None


def choose_grid(
    sources: Sequence[Input], settings: BuildSettings, catalogs: Catalogs, kept: dict[Input, Spectra]
) -> NDArray[np.float64]:
    """The grid that most of these stars have, within the window, or else a common one.

    Small files that it reads are added to `kept`.
    """
    seen = _sample(sources, settings, catalogs, whole=False)
    if not seen:
        raise _why_unreadable(sources, settings, catalogs)
    if not _share_a_grid(seen) and any(map(is_large, sources)):
        seen = _sample(sources, settings, catalogs, whole=True) or seen
    kept.update(glimpse.whole_file for glimpse in seen if glimpse.whole_file)
    levels = np.concatenate([glimpse.levels for glimpse in seen])
    if len(levels) >= _LEVELS_TO_JUDGE and is_unnormalized(levels).mean() > 0.5:
        raise not_normalized(describe(sources), f"its median is about {np.nanmedian(levels):.3g}, not 1")
    # Beyond this share, Gaia's stars would narrow the window to their band in any case.
    stars = [len(glimpse.velocity) for glimpse in seen]
    gaia_rvs = np.average([glimpse.gaia_rvs for glimpse in seen], weights=stars) > 1 - COVERAGE
    grids, counts = zip(*_rest_grids(seen), strict=True)
    try:
        return common_grid(grids, settings.window or (RVS_WINDOW if gaia_rvs else None), counts)
    except InputError as error:
        raise InputError(f"{describe(sources)}: {error}") from None


def are_on_grid(
    sources: Sequence[Input], wavelength: NDArray[np.float64], settings: BuildSettings, catalogs: Catalogs
) -> bool:
    """Whether the stars of these inputs come with these bins among theirs, and need no shift."""
    seen = _sample(sources, settings, catalogs, whole=False)
    return all(find_bins(one.wavelength, wavelength) and not one.velocity.any() for one in seen)


def not_normalized(name: str, evidence: str) -> InputError:
    """The error for flux whose brightness would swamp its shape."""
    return InputError(
        f"{name}: the flux is not normalized ({evidence}). Use `normalize='median'` or "
        "`normalize='continuum'`, or `normalize='none'` to compare it as it is."
    )


def _sample(
    sources: Sequence[Input], settings: BuildSettings, catalogs: Catalogs, whole: bool
) -> list[_Glimpse]:
    """Of the readable files. A large one shows only its first batch unless it is read `whole`."""
    tried = map_for(sources)(partial(_glimpses, settings, catalogs, whole), shuffled(sources))
    readable = (found for found in tried if not isinstance(found, InputError))
    seen = [glimpse for found in islice(readable, _RVS_FILES) for glimpse in found]
    if not (all(glimpse.gaia_rvs for glimpse in seen) and _share_a_grid(seen)):
        seen += [glimpse for found in islice(readable, SAMPLED_FILES - _RVS_FILES) for glimpse in found]
    return seen


def _share_a_grid(seen: Sequence[_Glimpse]) -> bool:
    return all(same_grid(seen[0].wavelength, one.wavelength) and not one.velocity.any() for one in seen)


def _rest_grids(seen: Sequence[_Glimpse]) -> Iterator[tuple[NDArray[np.float64], float]]:
    """Grids in the atlas's frame, with the stars on each. How they are split among files plays no part."""
    by_grid: dict[bytes, list[NDArray[np.float64]]] = {}
    for glimpse in seen:
        by_grid.setdefault(glimpse.wavelength.astype(np.float64).tobytes(), []).append(glimpse.velocity)
    for grid, velocities in by_grid.items():
        velocity = np.concatenate(velocities)
        count = min(_VELOCITIES, len(velocity)) if velocity.any() else 1
        for typical in np.quantile(velocity, (np.arange(count) + 0.5) / count, method="nearest"):
            yield rest_wavelength(np.frombuffer(grid), typical), len(velocity) / count


def _glimpses(
    settings: BuildSettings, catalogs: Catalogs, whole: bool, source: Input
) -> list[_Glimpse] | InputError:
    try:
        batches = read_batches(source, settings.read)
        first = [] if is_large(source) else list(islice(batches, 2))
        found = (_glimpse(settings, catalogs, source.name, batch) for batch in chain(first, batches))
        usable = (glimpse for glimpse in found if len(glimpse.velocity))
        seen = list(islice(usable, 1 if is_large(source) and not whole else SAMPLED_FILES))
    except InputError as error:
        return error
    if seen and len(first) == 1 and first[0].flux.size <= _KEPT_VALUES:
        return [replace(seen[0], whole_file=(source, first[0]))]
    return seen or InputError(f"{source.name} holds no spectrum with any flux.")


def _glimpse(settings: BuildSettings, catalogs: Catalogs, file: str, batch: Spectra) -> _Glimpse:
    levels = flux_levels(without_bad_bins(batch)[0])
    given = catalogs.velocities_of(settings.velocity_column, batch, file)
    velocity = np.nan_to_num(velocities_to_apply(batch, settings.shift, given))[np.isfinite(levels)]
    as_read = settings.normalize is None and batch.origin.normalization == "none"
    return _Glimpse(batch.wavelength, velocity, batch.origin.gaia_rvs, levels if as_read else np.empty(0))


def _why_unreadable(sources: Sequence[Input], settings: BuildSettings, catalogs: Catalogs) -> InputError:
    others = f" Nor can any of the other {len(sources) - 1:,} files be read." if len(sources) > 1 else ""
    return InputError(f"{_glimpses(settings, catalogs, False, sources[0])}{others}")
