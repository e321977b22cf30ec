"""Choosing the atlas's one grid of wavelengths, from a sample of the inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.pipeline.catalog_join import Catalogs
from oddstar.pipeline.ingest.inputs import Input, describe, read_batches
from oddstar.pipeline.settings import BuildSettings
from oddstar.spectra.preparation import RVS_WINDOW, flux_levels, is_unnormalized, velocities_to_apply
from oddstar.spectra.resampling import common_grid, rest_wavelength, same_grid
from oddstar.store.stages import digest
from oddstar.threads import map_threads

_SAMPLED_FILES = 500
_RVS_FILES = 4
"""If this many files are all Gaia RVS on one grid, no more are looked at."""
_VELOCITIES = 32
_LEVELS_TO_JUDGE = 20


@dataclass(frozen=True, eq=False)
class _Glimpse:
    """What the first batch of one file shows."""

    grids: list[NDArray[np.float64]]
    stars: int
    gaia_rvs: bool
    levels: NDArray[Any]
    """Median fluxes of the stars that no normalization is planned for."""


def choose_grid(sources: Sequence[Input], settings: BuildSettings, catalogs: Catalogs) -> NDArray[np.float64]:
    """The grid for these inputs: their own within the window if they share one, else a common one."""
    readable = _glimpses(sources, settings, catalogs)
    seen = list(islice(readable, _RVS_FILES))
    if not all(glimpse.gaia_rvs and same_grid(glimpse.grids[0], seen[0].grids[0]) for glimpse in seen):
        seen += islice(readable, _SAMPLED_FILES - _RVS_FILES)
    levels = np.concatenate([glimpse.levels for glimpse in seen])
    if len(levels) >= _LEVELS_TO_JUDGE and is_unnormalized(levels).mean() > 0.5:
        raise not_normalized(describe(sources), f"its median is about {np.nanmedian(levels):.3g}, not 1")
    window = settings.window or (RVS_WINDOW if all(glimpse.gaia_rvs for glimpse in seen) else None)
    grids = [grid for glimpse in seen for grid in glimpse.grids]
    counts = [glimpse.stars // len(glimpse.grids) for glimpse in seen for _ in glimpse.grids]
    try:
        return common_grid(grids, window, counts)
    except InputError as error:
        raise InputError(f"{describe(sources)}: {error}") from None


def not_normalized(name: str, evidence: str) -> InputError:
    """The error for flux whose brightness would swamp its shape."""
    return InputError(
        f"{name}: the flux is not normalized ({evidence}). Use `normalize='median'` or "
        "`normalize='continuum'`, or `normalize='none'` to compare it as it is."
    )


def _glimpses(sources: Sequence[Input], settings: BuildSettings, catalogs: Catalogs) -> Iterator[_Glimpse]:
    """Of each readable file, in an order that is as good as random and the same wherever the files lie."""
    shuffled = sorted(sources, key=lambda source: digest(PurePath(source.name).name))
    errors = {}
    for source, seen in zip(
        shuffled, map_threads(partial(_glimpse, settings, catalogs), shuffled), strict=True
    ):
        if isinstance(seen, InputError):
            errors[source.name] = seen
        else:
            yield seen
    if len(errors) == len({source.name for source in sources}):
        others = f" Nor can any of the other {len(sources) - 1:,} files be read." if len(sources) > 1 else ""
        raise InputError(f"{errors[sources[0].name]}{others}")


def _glimpse(settings: BuildSettings, catalogs: Catalogs, source: Input) -> _Glimpse | InputError:
    try:
        batch = next((batch for batch in read_batches(source, settings.read) if len(batch)), None)
    except InputError as error:
        return error
    if batch is None:
        return InputError(f"{source.name} holds no spectra.")
    given = catalogs.velocities_of(settings.velocity_column, batch)
    velocity = np.nan_to_num(velocities_to_apply(batch, settings.shift, given))
    count = min(_VELOCITIES, len(batch)) if velocity.any() else 1
    typical = np.quantile(velocity, (np.arange(count) + 0.5) / count, method="nearest")
    as_read = settings.normalize is None and batch.origin.normalization == "none"
    return _Glimpse(
        [rest_wavelength(batch.wavelength, v) for v in typical],
        len(batch),
        batch.origin.gaia_rvs,
        flux_levels(batch) if as_read else np.empty(0),
    )
