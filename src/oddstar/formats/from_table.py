"""Spectra from a table's columns, whatever file they came in: one row per bin, or one row per star."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.assembly import Found, assuming, from_inverse_variance, one_id, zero_padding
from oddstar.formats.column_names import Roles, find_roles, stated_air, stated_unit
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows, number
from oddstar.formats.wavelengths import Axis
from oddstar.spectra.ids import parse_ids
from oddstar.spectra.spectra import Origin

_PLAIN_SPECTRUM = Origin(
    "Plain spectra",
    normalization="median",
    assumptions=("The frame is not stated, so spectra are moved to the rest frame only on request.",),
)
# VHELIO is not among them: IRAF uses it for the correction for the Earth's motion.
_VELOCITY_CARDS = ("RV", "RADVEL", "VRAD")


def spectra_in(rows: Rows, options: ReadOptions) -> Iterator[Found]:
    roles = find_roles(tuple(rows.columns))
    if roles.flux is None:
        listed = ", ".join(" ".join(name[:30].split()) for name in list(rows.columns)[:6] if name)
        raise InputError(
            f"it has no flux column, only {listed}{' and others' * (len(rows.columns) > 6)}. If it is a "
            "catalog, give it with `catalog=`; if it is a spectrum, name its columns wavelength and flux."
        )
    flux = rows.columns[roles.flux]
    if len(flux) == 0:
        raise InputError("its table has no rows." if roles.wavelength else "none is the wavelength.")
    for name in roles.per_bin:
        values = rows.columns[name]
        if values.dtype.kind not in "fiub":
            raise InputError(f"its column {name} must be numbers.")
        if values.shape != flux.shape or values.ndim > 2:
            raise InputError(
                f"its column {name} has shape {values.shape}, and {roles.flux} has {flux.shape}."
            )
    return (_from_bins if flux.ndim == 1 else _from_stars)(rows, roles)


def _from_bins(rows: Rows, roles: Roles) -> Iterator[Found]:
    ids = rows.columns[roles.source_id] if roles.source_id else None
    groups: Sequence[Any] = [slice(None)]
    if ids is not None and (ids != ids[0]).any():
        ids = parse_ids(ids)
        order = np.argsort(ids, kind="stable")
        groups = sorted(np.split(order, np.flatnonzero(ids[order][1:] != ids[order][:-1]) + 1), key=min)
    for bins in groups:
        others = {name: rows.columns[name][bins] for name in _others(rows, roles) if ids is not None}
        columns = {name: values[0] for name, values in others.items() if (values == values[0]).all()}
        source_id = _header_id(rows) if ids is None else one_id(ids[bins][0])
        found = _found(rows, roles, (None, bins), source_id, columns, _PLAIN_SPECTRUM)
        yield replace(found, bad=found.bad | zero_padding(found.flux[0]))


def _from_stars(rows: Rows, roles: Roles) -> Iterator[Found]:
    count = len(rows.columns[roles.per_bin[0]])
    if roles.source_id is None and count > 1:
        raise InputError("it has a spectrum in each row, but no column named source_id.")
    ids = parse_ids(rows.columns[roles.source_id]) if roles.source_id else _header_id(rows)
    starts = [0]
    if roles.wavelength:
        grids = rows.columns[roles.wavelength]
        starts += list(np.flatnonzero((grids[1:] != grids[:-1]).any(axis=1)) + 1)
    for run in map(slice, starts, [*starts[1:], count]):
        columns = {name: rows.columns[name][run] for name in _others(rows, roles)}
        if ids is None:
            found = _found(rows, roles, run, None, columns, _PLAIN_SPECTRUM)
            yield replace(found, bad=found.bad | zero_padding(found.flux[0]))
        else:
            yield _found(rows, roles, run, ids[run], columns, Origin("Table of spectra"))


def _others(rows: Rows, roles: Roles) -> list[str]:
    apart = (roles.source_id, *roles.per_bin, "")
    return [name for name, values in rows.columns.items() if values.ndim == 1 and name not in apart]


def _header_id(rows: Rows) -> NDArray[Any] | None:
    return one_id(rows.cards["SOURCE_ID"]) if "SOURCE_ID" in rows.cards else None


def _found(
    rows: Rows, roles: Roles, where: Any, ids: NDArray[Any] | None, columns: dict[str, Any], usual: Origin
) -> Found:
    arrays = {name: rows.columns[name][where] for name in roles.per_bin}
    flux = arrays[roles.per_bin[0]]
    bad = arrays[roles.mask] != 0 if roles.mask else np.zeros(flux.shape, bool)
    error = None
    if roles.inverse_variance:
        error, weightless = from_inverse_variance(arrays[roles.inverse_variance])
        bad |= weightless
    elif roles.variance:
        error = np.sqrt(np.where(arrays[roles.variance] >= 0, arrays[roles.variance], np.nan))
    error = arrays[roles.flux_error] if roles.flux_error else error
    axis = _axis(arrays[roles.wavelength][0], roles.wavelength, rows) if roles.wavelength else rows.axis
    simulated = str(rows.cards.get("SIMULATED")).lower() in ("true", "t")
    origin = assuming(replace(rows.origin or usual, simulated=simulated), *rows.assumptions)
    velocity = number(rows.cards, *_VELOCITY_CARDS) if "CRVAL1" in rows.cards else None
    named = {"object": str(rows.cards.get("OBJECT", ""))} if "CRVAL1" in rows.cards else {}
    return Found(ids, axis, flux, error, origin, bad, named | columns, velocity)


def _axis(values: NDArray[Any], name: str, rows: Rows) -> Axis:
    if name == "loglam":  # as SDSS and LAMOST define it
        with np.errstate(over="ignore"):
            return Axis(10 ** values.astype(np.float64), "angstrom", air=False)
    air = stated_air(name)
    return Axis(values, rows.units.get(name) or stated_unit(name), rows.air if air is None else air)
