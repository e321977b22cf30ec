"""HDF5: arrays side by side, as the Multimodal Universe has them; a group for each star; or a table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.binary.named_arrays import array_rows
from oddstar.formats.column_names import find_roles
from oddstar.formats.fits.bintable import in_batches
from oddstar.formats.limits import check_unpacked, check_whole
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows, from_astropy
from oddstar.formats.sources import Contents


@dataclass(frozen=True)
class _Dataset:
    stored: Any
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def whole(self) -> NDArray[Any]:
        check_whole(self.stored.nbytes)
        return from_astropy(self.stored[()])

    def batches(self, rows: list[slice]) -> Iterator[NDArray[Any]]:
        return (self.stored[batch] for batch in rows)


def read_hdf5(contents: Contents, options: ReadOptions) -> Iterator[Rows]:
    import h5py

    groups: dict[str, dict[str, _Dataset]] = {"": {}}

    def note(path: str, stored: Any) -> None:
        if isinstance(stored, h5py.Dataset):
            if stored.external or stored.is_virtual:
                raise InputError(f"its array {path[:40]} is kept in another file. Copy it into this one.")
            group, _, name = path.rpartition("/")
            groups.setdefault(group, {})[name.lower()] = _Dataset(stored, stored.shape or (), stored.dtype)

    def has_flux(names: Any) -> bool:
        return bool(find_roles(tuple(map(str.lower, names or ())), options.chosen).flux)

    with h5py.File(contents.seekable(), "r") as file:
        file.visititems(note)
        sizes = (one.stored.nbytes for group in groups.values() for one in group.values() if one.shape)
        check_unpacked(sum(sizes), contents.source.size)
        tables = [
            one.stored for group in groups.values() for one in group.values() if has_flux(one.dtype.names)
        ]
        for table in tables:
            yield from in_batches(table, [name.lower() for name in table.dtype.names], options)
        with_flux = [] if tables else [name for name, group in groups.items() if has_flux(group)] or [""]
        for name in with_flux:
            arrays = groups[""] | groups[name]
            cards = {
                key.upper(): value for key, value in file[name or "/"].attrs.items() if np.isscalar(value)
            }
            cards |= {"SOURCE_ID": name} if len(with_flux) > 1 else {}
            units = {
                n: a.stored.attrs.get("unit", a.stored.attrs.get("units", "")) for n, a in arrays.items()
            }
            units = {n: unit.decode() if isinstance(unit, bytes) else str(unit) for n, unit in units.items()}
            yield from (replace(rows, units=units, cards=cards) for rows in array_rows(arrays, options))
