"""`oddstar.build`, with every setting that it takes."""

import os
from collections.abc import Mapping, Sequence

from oddstar.atlas.atlas import Atlas, FilePath
from oddstar.pipeline.run import build_atlas
from oddstar.spectra.spectra import Normalization, Spectra


def build(
    inputs: FilePath | Sequence[FilePath] | Spectra | None,
    path: FilePath,
    *,
    add: bool = False,
    replace: bool = False,
    forget: str | Sequence[str] | None = None,
    catalog: FilePath | Sequence[FilePath] | None = None,
    id_column: str | Sequence[str] | None = None,
    window: tuple[float, float] | None = None,
    mask: Sequence[tuple[float, float]] | None = None,
    min_snr: float | None = None,
    normalize: Normalization | None = None,
    rest_frame: bool | None = None,
    velocity_column: str | None = None,
    min_parallax_over_error: float | None = None,
    air: bool | None = None,
    wavelength_unit: str | None = None,
    grid: tuple[float, float] | None = None,
    columns: str | Mapping[str, str | int | None] | None = None,
    hdu: int | str | None = None,
    wavelengths: str | os.PathLike[str] | None = None,
    skip_bad: bool | None = None,
    trees: int | None = None,
    max_features: float | None = None,
    min_samples_split: int | None = None,
    max_real: int | None = None,
    fake_share: float | None = None,
    map_name: str | None = None,
    neighbors: int | None = None,
    min_dist: float | None = None,
    max_fit: int | None = None,
    seed: int | None = None,
    scheduler: str | None = None,
) -> Atlas:
    """Build an atlas, or bring one up to date, and open it.

    A setting that is None is as in the atlas's last build, or else has its default.

    Parameters
    ----------
    inputs : files, folders and zips, which are streamed, or spectra in memory. None is those of the last
        build.
    path : the atlas's folder
    add : keep the atlas's inputs and catalogs, beside those given
    replace : go ahead even if that drops inputs or most stars, or puts other spectra under labeled ids
    forget : settings to put back to their defaults, such as ``"window"``, or ``"all"``
    catalog, id_column : tables to join by id, and their column of ids, or one for each. The first that has
        a value for a star gives it. What `fetch` saved is found unasked.
    window : keep ``low <= wavelength < high``, in vacuum nm. By default the paper's for Gaia RVS, else what
        95% of the spectra cover.
    mask : ranges ``(low, high)`` of the window, in vacuum nm, to leave out of every spectrum
    min_snr : by default 50 for Gaia RVS, else no cut
    normalize, rest_frame : by default, what the files' format needs
    velocity_column : shift by this catalog column: km/s, or a redshift if named ``z``
    min_parallax_over_error : below this (5), ``abs_g`` and ``galactic_x/y/z`` are left empty
    air, wavelength_unit, grid, columns, hdu, wavelengths, skip_bad : as for `oddstar.read`
    trees, max_features, min_samples_split, max_real, fake_share : see `ForestSettings`
    map_name, neighbors, min_dist, max_fit : a map (the first by default) and its `MapSettings`
    seed : the same seed (0) gives the same atlas
    scheduler : the address of a ``dask.distributed`` scheduler whose workers share this file system
    """
    build_atlas(**locals())
    return Atlas(path)
