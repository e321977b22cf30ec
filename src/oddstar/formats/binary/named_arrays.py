"""Arrays that lie side by side under their names, as in .npz and HDF5, read a batch of stars at a time."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.column_names import find_roles, listed, roles_among
from oddstar.formats.limits import batch_stars, check_bins
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows
from oddstar.threads import chunks


class Array(Protocol):
    """An array that is still in its file."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def whole(self) -> NDArray[Any]: ...
    def batches(self, rows: list[slice]) -> Iterator[NDArray[Any]]: ...


def array_rows(arrays: Mapping[str, Array], options: ReadOptions) -> Iterator[Rows]:
    """Flux of shape (stars, bins) or (bins), with whatever has a value for each bin or each star."""
    names = [name for name, array in arrays.items() if array.shape]
    flux = find_roles(tuple(names), options.chosen, frozenset(n for n in names if arrays[n].shape[1:])).flux
    if flux is None:
        raise InputError(f"it has no array named flux, only {listed(arrays)}. Name it with `columns=`.")
    shape = arrays[flux].shape
    if not shape[0]:
        raise InputError("it holds no stars.")
    check_bins(shape[-1])
    # With as many stars as bins, only its name tells a row of wavelengths from a column.
    axis = find_roles(tuple(names), options.chosen).wavelength
    of_bins = [
        n for n in names if n == axis or (arrays[n].shape[1:] if shape[1:] else arrays[n].shape == shape)
    ]
    roles = roles_among(names, options.chosen, of_bins)
    if not roles.wavelength and not options.gives_wavelengths:
        raise InputError(
            f"it has no array named wavelength, only {listed(arrays)}. Name it with `columns=`, or give "
            "`wavelengths=` or `grid=`."
        )
    expected = {name: [shape] for name in roles.per_bin} | {roles.wavelength: [shape[-1:], shape]}
    for name, shapes in (expected | {roles.id: [shape[:-1] or (1,)]}).items():
        if name and (arrays[name].shape not in shapes or len(shape) > 2):
            raise InputError(
                f"its {name} has shape {arrays[name].shape}, which does not go with {flux} of shape {shape}. "
                "That must be (stars, bins)."
            )
    if len(shape) == 1:
        ids = {roles.id: arrays[roles.id].whole().repeat(shape[0])} if roles.id else {}
        yield Rows({name: arrays[name].whole() for name in roles.per_bin} | ids, roles, names)
        return
    per_star = [n for n in names if arrays[n].shape == shape[:1] and n not in of_bins]
    columns = {name: arrays[name].whole() for name in per_star if arrays[name].dtype.kind != "V"}
    shared = {name: arrays[name].whole() for name in roles.per_bin if arrays[name].shape != shape}
    streamed = [name for name in roles.per_bin if name not in shared]
    rows = chunks(shape[0], batch_stars(shape[1]))
    for batch, *values in zip(rows, *(arrays[name].batches(rows) for name in streamed), strict=False):
        part = {name: column[batch] for name, column in columns.items()}
        part |= {name: np.broadcast_to(grid, values[0].shape) for name, grid in shared.items()}
        yield Rows(part | dict(zip(streamed, values, strict=True)), roles, names, start=batch.start)
