"""Making `Spectra` of the arrays that a reader has found."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.options import ReadOptions
from oddstar.formats.segments import in_order, join_segments
from oddstar.formats.sources import Source
from oddstar.formats.wavelengths import Axis, even_grid, in_vacuum
from oddstar.spectra.bad_bins import is_fill
from oddstar.spectra.ids import parse_ids
from oddstar.spectra.spectra import Origin, Spectra
from oddstar.threads import chunks

NEARLY_ALL = 0.9
"""A mask that hides a larger share of the bins is named as the cause."""


class Taken(NamedTuple):
    """In words, what in a file was taken for each part of its spectra. Empty if nothing was."""

    id: str
    wavelength: str
    flux: str
    error: str = ""
    mask: str = ""
    unused: tuple[str, ...] = ()


@dataclass(frozen=True)
class Found:
    """Stars that share a grid, as a file has them. Arrays of bins are (bins,) or (n, bins)."""

    source_id: NDArray[Any] | None
    """None for one star that is named for its file."""
    axis: Axis | None
    """None if the file gives no wavelengths."""
    flux: NDArray[Any]
    flux_error: NDArray[Any] | None
    origin: Origin
    taken: Taken
    bad: Any = None
    columns: dict[str, Any] = field(default_factory=dict)
    """Each (n,), or one value for all."""
    velocity: float | None = None
    arms: tuple["Found", ...] = ()
    """The rest of the same stars' spectra."""


def with_wavelengths(found: Found, options: ReadOptions, given: Axis | None) -> Found:
    """With the wavelengths that the options give, where they apply. `given` are those of `wavelengths=`."""
    bins, own = found.flux.shape[-1], found.axis
    if own is not None and (own.fixed or found.arms):
        return found
    if given is not None and len(given.values) == bins:
        differs = own is not None and not np.array_equal(own.values, given.values)
        note = ("A file's own wavelengths were replaced by those of `wavelengths=`.",) * differs
        axis, named = replace(given, assumptions=given.assumptions + note), "those of `wavelengths=`"
    elif options.grid and (own is None or any("`grid=`" in line for line in own.assumptions)):
        first, last = options.grid
        spread = f"The {bins} bins were spread evenly from {first:g} to {last:g} nm, as `grid=` says."
        axis, named = Axis(even_grid(first, last, bins), "nm", False, (spread,), fixed=True), "`grid=`"
    elif own is not None:
        kept = ("A file with wavelengths for another number of bins than `wavelengths=` kept its own.",)
        return replace(found, origin=assuming(found.origin, *kept)) if given else found
    elif given is not None:
        raise InputError(f"it has {bins} bins, but the file of `wavelengths=` has {len(given.values)}.")
    else:
        raise InputError(
            f"it gives no wavelengths for its {bins} bins. Name them with `columns='wavelength=NAME'`, "
            "give a file of them with `wavelengths=`, or give the first and last with `grid=`."
        )
    return replace(found, axis=axis, taken=found.taken._replace(wavelength=named))


def assemble(found: Found, source: Source, options: ReadOptions) -> Spectra:
    """Spectra with rising wavelengths in vacuum nm, and NaN where nothing was measured."""
    source_id, assumed = found.source_id, []
    if source_id is None:
        source_id = id_from_name(source)
        if source.distinct_name:
            assumed.append("Some files share a name, so their ids include what tells them apart.")
    segments = []
    for arm in (found, *found.arms):
        assert arm.axis is not None
        wavelength, of_wavelengths = in_vacuum(arm.axis, options)
        flux, error, of_flux = _measured(arm)
        ordered, of_order = in_order(Spectra(source_id, wavelength, flux, error), arm.axis.values)
        segments += ordered
        assumed += [*arm.origin.assumptions, *of_wavelengths, *of_flux, *of_order]
    return replace(
        join_segments(segments),
        columns={name: np.full(len(source_id), values) for name, values in found.columns.items()},
        velocity=None if found.velocity is None else np.full(len(source_id), found.velocity, np.float64),
        origin=replace(found.origin, assumptions=tuple(dict.fromkeys(assumed))),
    )


def _measured(found: Found) -> tuple[NDArray[np.float32], NDArray[np.float32] | None, list[str]]:
    """The flux and its errors as (n, bins), and what was assumed."""
    with np.errstate(over="ignore", invalid="ignore"):
        flux = np.array(found.flux, np.float32, order="C", ndmin=2)
        error = (
            None if found.flux_error is None else np.array(found.flux_error, np.float32, ndmin=2, order="C")
        )
    missing = np.isinf(flux) if error is None else np.isinf(flux) | np.isinf(error)
    if found.bad is not None:
        missing |= found.bad.reshape(flux.shape)
    assumed = []
    if np.count_nonzero(missing) > NEARLY_ALL * missing.size:
        assumed.append(f"Nearly all bins of some spectra are masked, by {found.taken.mask or 'infinities'}.")
    flux[missing] = np.nan
    with np.errstate(invalid="ignore"):  # A damaged file may hold signaling NaNs.
        fills = np.concatenate([is_fill(flux[stars]) for stars in chunks(len(flux), 256)])
        fills &= ~(fills & (flux > 0)).all(axis=1, keepdims=True)  # A flat 99 stands out from nothing.
    if fills.any():
        assumed.append("Fill values in the flux, such as -9999 or 1e30, were taken for missing bins.")
        flux[fills] = np.nan
        missing |= fills
    if error is not None:
        error[missing] = np.nan
    return flux, error, assumed


def from_inverse_variance(inverse_variance: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Standard deviations, and which bins have no weight."""
    bad = ~(inverse_variance > 0)
    return 1 / np.sqrt(np.where(bad, np.nan, inverse_variance).astype(np.float64)), bad


def one_id(value: object) -> NDArray[Any]:
    """One star's id, (1,)."""
    value = value.decode(errors="replace").strip() if isinstance(value, bytes) else value
    # A plain integer needs none of the checks, which take as long as reading a small file does.
    if isinstance(value, str | int | np.integer) and re.fullmatch(r"[1-9][0-9]{0,18}", str(value)):
        number = int(value)
        if number < 2**63:
            return np.array([number], np.int64)
    return parse_ids([value])


def id_from_name(source: Source) -> NDArray[Any]:
    """The id of a star whose file gives none."""
    try:
        return one_id(source.distinct_name or source.stem)
    except InputError:  # A name such as 5777.5.txt is no rounded id.
        return np.array([source.file_name])


def assuming(origin: Origin, *assumptions: str) -> Origin:
    return replace(origin, assumptions=origin.assumptions + assumptions)
