"""Spectra from a table's columns, whatever file they came in: one row per bin, or one row per star."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.assembly import (
    NEARLY_ALL,
    Found,
    Taken,
    assuming,
    from_inverse_variance,
    id_from_name,
    one_id,
)
from oddstar.formats.column_names import is_harmless, is_length, listed, stated_air, stated_unit, words_of
from oddstar.formats.fits.axis import header_axis, header_unit
from oddstar.formats.headers import medium_in, number, star_columns, stated_in
from oddstar.formats.options import NO_COLUMN, ReadOptions
from oddstar.formats.rows import NoSpectrum, Rows, rectangular
from oddstar.formats.segments import JOINED, are_segments
from oddstar.formats.sources import Source
from oddstar.formats.wavelengths import Axis, from_logarithms
from oddstar.spectra.bad_bins import zero_padding
from oddstar.spectra.ids import parse_ids
from oddstar.spectra.spectra import Origin

_PLAIN_SPECTRUM = Origin(
    "Plain spectra",
    normalization="median",
    assumptions=("The frame is not stated, so spectra are moved to the rest frame only on request.",),
)
# VHELIO is not among them: IRAF uses it for the correction for the Earth's motion.
_VELOCITY_CARDS = ("RV", "RADVEL", "VRAD")
_SURVEYS_ID = re.compile(r".{3,}id")
_FILE_NAME = "the file's name"


def spectra_in(rows: Rows, source: Source, options: ReadOptions) -> Iterator[Found]:
    """The stars of a table of no known survey."""
    roles = rows.roles
    if roles.flux is None:
        raise NoSpectrum(
            f"it has no flux column, only {listed(rows.names)}. If it is a catalog, give it with `catalog=`; "
            "if it is a spectrum, say which is which with `columns='wavelength=NAME,flux=NAME'`."
        )
    if len(rows.columns[roles.flux]) == 0:
        raise InputError("its table has no rows.")
    if ("id", NO_COLUMN) in options.chosen and "SOURCE_ID" in rows.cards:
        rows = replace(rows, cards={key: rows.cards[key] for key in rows.cards if key != "SOURCE_ID"})
    rows = rectangular(rows)
    _refuse_blinding_mask(rows)
    if rows.columns[roles.flux].ndim == 1:
        return _from_bins(rows)
    return _from_stars(rows, source, options)


def _refuse_blinding_mask(rows: Rows) -> None:
    for role, other in (("mask", "good"), ("good", "mask")):
        if (name := getattr(rows.roles, role)) and not rows.start:
            share = np.mean((rows.columns[name] != 0) == (role == "mask"))
            if share > NEARLY_ALL:
                hidden = "every bin" if share == 1 else f"{share:.0%} of the bins"
                raise InputError(
                    f"its mask {name[:40]} hides {hidden}. "
                    f"If it means the opposite, say `columns='{other}={name[:40]}'`; to leave it unused, "
                    f"`columns='mask={NO_COLUMN}'`."
                )


def _groups(ids: NDArray[Any]) -> list[NDArray[np.int64]]:
    """The rows of each id, in the order in which the ids first appear."""
    order = np.argsort(ids, kind="stable")
    return sorted(np.split(order, np.flatnonzero(ids[order][1:] != ids[order][:-1]) + 1), key=min)


def _from_bins(rows: Rows) -> Iterator[Found]:
    ids = rows.columns[rows.roles.id] if rows.roles.id else None
    groups: Sequence[Any] = [slice(None)] if ids is None or (ids == ids[0]).all() else _groups(ids)
    # A name that all rows share, or that numbers them, may be the same in every file.
    if ids is not None and not rows.roles.sure_id and not 1 < len(groups) <= len(ids) / 2:
        names = [name for name in rows.names if name != rows.roles.id]
        rows, ids, groups = (
            replace(rows, roles=replace(rows.roles, id=None), names=names),
            None,
            [slice(None)],
        )
    for bins in groups:
        others = {name: rows.columns[name][bins] for name in _scalars(rows) if ids is not None}
        columns = {name: values[0] for name, values in others.items() if (values == values[0]).all()}
        source_id = _header_id(rows) if ids is None else one_id(ids[bins][0])
        yield _found(rows, (None, bins), source_id, columns, plain=True)


def _from_stars(rows: Rows, source: Source, options: ReadOptions) -> Iterator[Found]:
    roles, count = rows.roles, len(rows.columns[rows.roles.per_bin[0]])
    grids = rows.columns[roles.wavelength] if roles.wavelength else None
    alone = count == 1 and not rows.start
    # One star's name, such as "target" or 1, may be the same in every file.
    one_name = roles.id and not rows.start and (rows.columns[roles.id] == rows.columns[roles.id][0]).all()
    if roles.id and one_name and not (roles.sure_id or _SURVEYS_ID.fullmatch(roles.id)):
        rows = replace(rows, roles=(roles := replace(roles, id=None)))
    ids = parse_ids(rows.columns[roles.id]) if roles.id else None

    def of_one_star(group: Any) -> bool:
        return grids is not None and len(group) > 1 and are_segments(grids[group])

    def stars(run: slice, source_id: NDArray[Any] | None) -> Found:
        columns = {name: rows.columns[name][run] for name in _scalars(rows)}
        return _found(rows, run, source_id, columns, plain=not roles.id and "SOURCE_ID" not in rows.cards)

    def joined(group: Any, source_id: NDArray[Any] | None) -> Found:
        filled = [row for row in group if grids is not None and (grids[row] > 0).any()] or group
        first, *rest = (stars(slice(row, row + 1), source_id) for row in filled)
        return replace(first, arms=tuple(rest), origin=assuming(first.origin, JOINED))

    if ids is None and (alone or of_one_star(np.arange(count))):
        yield stars(slice(1), _header_id(rows)) if alone else joined(range(count), _header_id(rows))
        return
    if ids is None:
        if not rows.numbered and ("id", NO_COLUMN) not in options.chosen:
            raise InputError(
                "it has a spectrum in each row, but no column of ids. Name one with `columns='id=NAME'`, "
                f"or number the rows with `columns='id={NO_COLUMN}'`."
            )
        ids = np.array([f"{id_from_name(source)[0]}/{rows.start + row + 1}" for row in range(count)])
        assumed = "Each row was taken for a star, and is named for its file and its number."
        rows = replace(rows, assumptions=(*rows.assumptions, assumed))
    elif len(set(ids.tolist())) < count and any(map(of_one_star, groups := _groups(ids))):
        for group in groups:
            apart = (stars(slice(row, row + 1), ids[[row]]) for row in group)
            yield from [joined(group, ids[group[:1]])] if of_one_star(group) else apart
        return
    starts = [0]
    if grids is not None:
        differs = (grids[1:] != grids[:-1]) & ~(np.isnan(grids[1:]) & np.isnan(grids[:-1]))
        starts += list(np.flatnonzero(differs.any(axis=1)) + 1)
    yield from (stars(run, ids[run]) for run in map(slice, starts, [*starts[1:], count]))


def _scalars(rows: Rows) -> list[str]:
    apart = (rows.roles.id, *rows.roles.per_bin, "")
    return [name for name, values in rows.columns.items() if values.ndim == 1 and name not in apart]


def _header_id(rows: Rows) -> NDArray[Any] | None:
    return one_id(rows.cards["SOURCE_ID"]) if "SOURCE_ID" in rows.cards else None


def _found(
    rows: Rows, where: Any, ids: NDArray[Any] | None, columns: dict[str, Any], *, plain: bool
) -> Found:
    roles = rows.roles
    arrays = {name: rows.columns[name][where] for name in roles.per_bin}
    flux = arrays[roles.per_bin[0]]
    bad, error = zero_padding(flux) if plain else np.zeros(flux.shape, bool), None
    if roles.mask:
        bad |= arrays[roles.mask] != 0
    if roles.good:
        bad |= arrays[roles.good] == 0
    if roles.ivar:
        error, weightless = from_inverse_variance(arrays[roles.ivar])
        bad |= weightless
    elif roles.variance:
        error = np.sqrt(np.where(arrays[roles.variance] >= 0, arrays[roles.variance], np.nan))
    error = arrays[roles.error] if roles.error else error
    axis = _axis(rows, arrays[roles.wavelength][0] if roles.wavelength else None, flux.shape[1])
    taken = _taken(rows, columns, named=ids is not None, plain=plain)
    origin = rows.origin or (_PLAIN_SPECTRUM if plain else Origin("Table of spectra"))
    origin = replace(origin, simulated=str(rows.cards.get("SIMULATED")).lower() in ("true", "t"))
    doubtful = listed(_shown(name) for name in taken.unused if not is_harmless(name))
    unused = f"Not used, though it may be flux, errors or a mask: {doubtful}. `columns=` can name it."
    origin = assuming(origin, *rows.assumptions, *[unused] * bool(doubtful))
    if len(flux) > 1:
        return Found(ids, axis, flux, error, origin, taken, bad, columns)
    velocity = number(rows.cards, *_VELOCITY_CARDS) if "CRVAL1" in rows.cards else None
    return Found(ids, axis, flux, error, origin, taken, bad, star_columns(rows.cards) | columns, velocity)


def _taken(rows: Rows, columns: dict[str, Any], *, named: bool, plain: bool) -> Taken:
    roles = rows.roles
    forms = ((roles.error, ""), (roles.ivar, ", an inverse variance"), (roles.variance, ", a variance"))
    masks = ((roles.mask, " not 0"), (roles.good, " 0"), (roles.ivar, " 0"), ("runs of zeros" * plain, ""))
    used = {"", roles.id, *roles.per_bin, *columns}
    return Taken(
        roles.id or ("the header" if named and "SOURCE_ID" in rows.cards else _FILE_NAME),
        _shown(roles.wavelength or ("wavelength" if rows.axis else "the header")),
        _shown(roles.per_bin[0]),
        next((_shown(name) + form for name, form in forms if name), ""),
        "; ".join(name + test for name, test in masks if name),
        tuple(name for name in rows.names if name not in used),
    )


def _shown(name: str) -> str:
    return f"column or row {name}" if name.isdecimal() else name


def _axis(rows: Rows, values: NDArray[Any] | None, bins: int) -> Axis | None:
    """The wavelengths, with the unit and medium from their column, else the cards, else the comments."""
    name = rows.roles.wavelength or ""
    if values is None:
        axis = rows.axis or header_axis(rows.cards, bins)
        if axis is None or rows.axis:
            return axis
    elif name == "loglam":  # as SDSS and LAMOST define it
        axis = Axis(from_logarithms(values, "log10")[0], "angstrom", air=False)
    else:
        unit = rows.units.get(name) or stated_unit(name) or (None if is_length(name) else "not stated")
        axis = Axis(values, unit or ("CRVAL1" not in rows.cards and header_unit(rows.cards)) or None)
        if logarithm := next((word for word in words_of(name) if word in ("log", "log10", "ln")), None):
            values, assumed = from_logarithms(values, logarithm)
            axis = replace(axis, values=values, assumptions=assumed)
    # obs.atmos is the IVOA's word for air.
    in_air = "obs.atmos" in rows.ucds.get(name, "") or None
    air = next(
        (a for a in (stated_air(name), in_air, medium_in(rows.cards), axis.air) if a is not None), None
    )
    if axis.unit and air is not None:
        return replace(axis, air=air)
    unit, said = stated_in(rows.comments)
    if name.isdecimal() and not unit and re.search(r"(?i)wave ?number|cm\^?-1", " ".join(rows.comments)):
        unit = "that of wavenumbers, by a comment"
    air = said if air is None else air
    if air is None and any(
        re.search(r"(?i)\bvacuum\b|\bair wave|\bin air\b", line) for line in rows.comments
    ):
        doubt = "A comment speaks of air or vacuum, but prose is not relied on. Check it, and give `air=`."
        axis = replace(axis, assumptions=(*axis.assumptions, doubt))
    return replace(axis, unit=axis.unit or unit, air=air)
