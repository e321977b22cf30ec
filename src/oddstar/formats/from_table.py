"""Spectra from a table's columns, whatever file they came in: one row per bin, or one row per star."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.assembly import (
    assemble,
    assuming,
    from_inverse_variance,
    id_from_name,
    one_id,
    zero_padding,
)
from oddstar.formats.column_names import Roles, spectrum_roles, stated_air, stated_unit
from oddstar.formats.limits import check_bins
from oddstar.formats.options import ReadOptions
from oddstar.formats.sources import Source
from oddstar.formats.surveys import gaia
from oddstar.formats.wavelengths import Axis, in_vacuum, nanometers
from oddstar.spectra.ids import parse_ids
from oddstar.spectra.spectra import Origin, Spectra

PLAIN_SPECTRUM = Origin(
    "Plain spectra",
    normalization="median",
    assumptions=("The frame is not stated, so spectra are moved to the rest frame only on request.",),
)


@dataclass(frozen=True)
class Rows:
    """Some rows of a table: all of them if each is a bin, a batch if each is a star."""

    columns: dict[str, NDArray[Any]]
    """By lower-case name: (rows,), or (rows, bins) for a column of arrays. Missing numbers are NaN."""
    units: dict[str, str] = field(default_factory=dict)
    meta: dict[str, str] = field(default_factory=dict)
    """What the header says, by lower-case key: source_id, spatiallocation, simulated, medium and others."""
    assumptions: tuple[str, ...] = ()


def stack_arrays(arrays: Sequence[NDArray[Any]], name: str) -> NDArray[Any]:
    """A column of arrays as (rows, bins). An empty cell becomes a row of NaN."""
    lengths = sorted({len(array) for array in arrays} - {0}) or [0]
    if len(lengths) > 1:
        raise InputError(
            f"{name} has {lengths[0]} values in one row and {lengths[-1]} in another. "
            "A file must have one grid."
        )
    check_bins(lengths[0])
    empty = np.full(lengths[0], np.nan, np.float32)
    return np.stack([array if len(array) else empty for array in arrays])


def spectra_in(rows: Rows, source: Source, options: ReadOptions) -> Iterator[Spectra]:
    roles = spectrum_roles(list(rows.columns))
    flux, *others = (rows.columns[name] for name in roles.per_bin)
    if len(flux) == 0:
        raise InputError("its table has no rows.")
    for name, values in zip(roles.per_bin, [flux, *others], strict=True):
        if values.dtype.kind not in "fiub":
            raise InputError(f"its column {name} must hold numbers.")
        if values.shape != flux.shape or values.ndim > 2:
            raise InputError(
                f"its column {name} has shape {values.shape}, and {roles.flux} has {flux.shape}."
            )
    if roles.source_id and "solution_id" in rows.columns:
        gaia.check_archive_ids(rows.columns[roles.source_id])
    for stars in (_from_bins if flux.ndim == 1 else _from_stars)(rows, roles, source):
        yield _spectra(stars, rows, roles, options)


@dataclass(frozen=True)
class _Stars:
    """Stars that share a grid."""

    source_id: NDArray[Any]
    arrays: dict[str, NDArray[Any]]
    """(n, bins) for each of the columns that have a value for each bin."""
    columns: dict[str, NDArray[Any]]


def _from_bins(rows: Rows, roles: Roles, source: Source) -> Iterator[_Stars]:
    if roles.wavelength is None:
        raise InputError(f"it has one {roles.flux} in each row, but no column named wavelength.")
    ids = rows.columns[roles.source_id] if roles.source_id else None
    groups: Sequence[Any] = [slice(None)]
    if ids is not None and (ids != ids[0]).any():
        ids = parse_ids(ids)
        order = np.argsort(ids, kind="stable")
        groups = sorted(np.split(order, np.flatnonzero(ids[order][1:] != ids[order][:-1]) + 1), key=min)
    for bins in groups:
        columns = {name: rows.columns[name][bins][:1] for name in gaia.RVS_COLUMNS if name in rows.columns}
        yield _Stars(
            _only_id(rows, source) if ids is None else one_id(ids[bins][0]),
            {name: rows.columns[name][None, bins] for name in roles.per_bin},
            _header_columns(rows.meta) | columns,
        )


def _from_stars(rows: Rows, roles: Roles, source: Source) -> Iterator[_Stars]:
    count = len(rows.columns[roles.per_bin[0]])
    if roles.source_id is None and count > 1:
        raise InputError("it has a spectrum in each row, but no column named source_id.")
    ids = parse_ids(rows.columns[roles.source_id]) if roles.source_id else _only_id(rows, source)
    apart = (roles.source_id, "solution_id", "")
    columns = {
        name: values for name, values in rows.columns.items() if values.ndim == 1 and name not in apart
    }
    starts = [0]
    if roles.wavelength:
        grids = rows.columns[roles.wavelength]
        starts += list(np.flatnonzero((grids[1:] != grids[:-1]).any(axis=1)) + 1)
    for run in map(slice, starts, [*starts[1:], count]):
        yield _Stars(
            ids[run],
            {name: rows.columns[name][run] for name in roles.per_bin},
            {name: values[run] for name, values in columns.items()},
        )


def _only_id(rows: Rows, source: Source) -> NDArray[Any]:
    return one_id(rows.meta["source_id"]) if "source_id" in rows.meta else id_from_name(source)


def _header_columns(meta: dict[str, str]) -> dict[str, NDArray[Any]]:
    """The position and counts that the archive puts in the header of a file for one star."""
    columns: dict[str, NDArray[Any]] = {}
    with suppress(ValueError):
        ra, dec = map(float, re.findall(r"[^\s,()\[\]]+", meta.get("spatiallocation", "")))
        columns |= {"ra": np.array([ra]), "dec": np.array([dec])}
    counts = [name for name in gaia.RVS_COLUMNS if re.fullmatch("[0-9]{1,9}", meta.get(name, ""))]
    return columns | {name: np.array([int(meta[name])]) for name in counts}


def _spectra(stars: _Stars, rows: Rows, roles: Roles, options: ReadOptions) -> Spectra:
    flux = stars.arrays[roles.per_bin[0]]
    wavelength, origin = _grid_and_origin(stars, rows, roles, options)
    error, bad = errors_and_mask(stars.arrays, roles)
    if origin.survey == PLAIN_SPECTRUM.survey:
        bad |= zero_padding(flux[0])
    origin = assuming(origin, *rows.assumptions)
    return assemble(stars.source_id, wavelength, flux, error, origin, bad=bad, columns=stars.columns)


def errors_and_mask(
    arrays: dict[str, NDArray[Any]], roles: Roles
) -> tuple[NDArray[Any] | None, NDArray[np.bool_]]:
    """Standard deviations, if the table has them in any form, and which bins were not measured."""
    bad = arrays[roles.mask] != 0 if roles.mask else np.zeros(arrays[roles.per_bin[0]].shape, bool)
    error = None
    if roles.inverse_variance:
        error, weightless = from_inverse_variance(arrays[roles.inverse_variance])
        bad |= weightless
    elif roles.variance:
        error = np.sqrt(np.where(arrays[roles.variance] >= 0, arrays[roles.variance], np.nan))
    return arrays[roles.flux_error] if roles.flux_error else error, bad


def _grid_and_origin(
    stars: _Stars, rows: Rows, roles: Roles, options: ReadOptions
) -> tuple[NDArray[np.float64], Origin]:
    simulated = rows.meta.get("simulated", "").lower() in ("true", "t")
    rvs = gaia.rvs_origin(simulated=simulated)
    table = Origin("Table of spectra", simulated=simulated)
    if roles.wavelength is None:
        wavelength, assumed = gaia.implied_grid(stars.arrays[roles.per_bin[0]], rows.columns, options)
        from_rvs = "combined_transits" in rows.columns or gaia.is_rvs_grid(wavelength)
        return wavelength, assuming(rvs if from_rvs else table, *assumed)

    axis = _axis(stars.arrays[roles.wavelength][0], roles.wavelength, rows)
    named = roles.source_id is not None or "source_id" in rows.meta
    from_archive = named and ("solution_id" in rows.columns or "solution_id" in rows.meta)
    # The archive's CSV states no unit, and is in nm whatever is said of other files.
    if from_archive and axis.unit is None and axis.values.max() < 1100:
        axis = replace(axis, unit="nm")
    wavelength = nanometers(axis, options)[0]
    rising = np.sort(wavelength)
    if from_archive:
        gaia.check_archive_grid(rising)
    in_air = axis.air or (options.air and not named)
    if "combined_transits" in stars.columns or (gaia.is_rvs_grid(rising) and not in_air):
        return wavelength, rvs
    if from_archive and gaia.RVS_BAND[0] <= rising[0] and rising[-1] <= gaia.RVS_BAND[1]:
        return wavelength, rvs
    wavelength, assumed = in_vacuum(axis, options)
    per_star = named and rows.columns[roles.wavelength].ndim == 2
    return wavelength, assuming(table if per_star else replace(PLAIN_SPECTRUM, simulated=simulated), *assumed)


def _axis(values: NDArray[Any], name: str, rows: Rows) -> Axis:
    if name == "loglam":  # as SDSS and LAMOST define it
        with np.errstate(over="ignore"):
            return Axis(10 ** values.astype(np.float64), "angstrom", air=False)
    air = stated_air(name)
    unit = rows.units.get(name) or stated_unit(name)
    return Axis(values, unit, stated_air(rows.meta.get("medium", "")) if air is None else air)
