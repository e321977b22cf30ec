"""Making `Spectra` of the arrays that a reader has found."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.options import ReadOptions
from oddstar.formats.sources import Source
from oddstar.formats.wavelengths import Axis, even_grid, in_vacuum
from oddstar.spectra.ids import parse_ids
from oddstar.spectra.joining import join_arms
from oddstar.spectra.spectra import Origin, Spectra

Flux = NDArray[np.float32]

# Fewer zeros in a row than this could be measurements.
_PADDING_RUN = 5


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
    bad: Any = None
    columns: dict[str, Any] = field(default_factory=dict)
    """Each (n,), or one value for all."""
    velocity: float | None = None
    arms: tuple["Found", ...] = ()
    """The rest of the same stars' spectra."""


def assemble(found: Found, source: Source, options: ReadOptions) -> Spectra:
    """Spectra with rising wavelengths in vacuum nm, and NaN where `bad` or infinite."""
    if found.arms:
        return join_arms([assemble(arm, source, options) for arm in (replace(found, arms=()), *found.arms)])
    wavelength, assumed = _wavelengths(found, options)
    source_id = id_from_name(source) if found.source_id is None else found.source_id
    rising = slice(None, None, 1 if wavelength[0] < wavelength[-1] else -1)
    flux, error = (
        None if values is None else np.ascontiguousarray(_measured(values, found.bad, name)[:, rising])
        for name, values in (("flux", found.flux), ("flux error", found.flux_error))
    )
    assert flux is not None
    columns = {name: np.full(len(source_id), values) for name, values in found.columns.items()}
    velocity = None if found.velocity is None else np.full(len(source_id), found.velocity, np.float64)
    origin = assuming(found.origin, *assumed)
    return Spectra(source_id, wavelength[rising].copy(), flux, error, columns, velocity, origin)


def _wavelengths(found: Found, options: ReadOptions) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    bins = found.flux.shape[-1]
    if found.axis is not None:
        return in_vacuum(found.axis, options)
    if options.grid is None:
        raise InputError(
            f"it gives no wavelengths for its {bins} bins. Give the first and last with `grid=`."
        )
    first, last = options.grid
    assumed = f"No wavelengths are given: the {bins} bins were spread evenly from {first:g} to {last:g} nm"
    return even_grid(first, last, bins), (f"{assumed}, as `grid=` says.",)


def _measured(values: NDArray[Any], bad: NDArray[np.bool_] | None, name: str) -> Flux:
    if values.dtype.kind not in "fiu":
        raise InputError(f"its {name} must be numbers, not {values.dtype}.")
    with np.errstate(over="ignore", invalid="ignore"):
        single = np.array(values, np.float32, order="C", ndmin=2)
    missing = np.isinf(single)
    if bad is not None:
        if bad.size != single.size:
            raise InputError(f"its mask has shape {bad.shape}, but its {name} has {values.shape}.")
        missing |= bad.reshape(single.shape)
    single[missing] = np.nan
    return single


def from_inverse_variance(inverse_variance: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Standard deviations, and which bins have no weight."""
    bad = ~(inverse_variance > 0)
    return np.where(bad, np.nan, inverse_variance).astype(np.float64) ** -0.5, bad


def zero_padding(flux: NDArray[Any]) -> NDArray[np.bool_]:
    """Which bins of one spectrum are in a run of exact zeros, as files without a mask mark their gaps."""
    zero = flux == 0
    if len(flux) < _PADDING_RUN or not zero.any():
        return np.zeros(len(flux), bool)
    run = np.ones(_PADDING_RUN, np.int64)
    return np.convolve(np.convolve(zero, run, "valid") == _PADDING_RUN, run) > 0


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
    """The id of a star whose file gives none: the file's name, less its suffixes."""
    stem = re.sub(r"(?<=.)(\.[a-z]\w{0,6})?(\.gz)?$", "", source.file_name, flags=re.IGNORECASE)
    try:
        return one_id(stem)
    except InputError:  # A name such as 5777.5.txt is no rounded id.
        return np.array([source.file_name])


def assuming(origin: Origin, *assumptions: str) -> Origin:
    return replace(origin, assumptions=origin.assumptions + assumptions)
