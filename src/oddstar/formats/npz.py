"""NumPy's .npz, read a batch at a time so that it may be larger than memory, and without pickle."""

import math
import shutil
import tempfile
import tokenize
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.column_names import find_roles, refuse_repeats
from oddstar.formats.limits import batch_stars, check_bins, check_unpacked, check_whole
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows
from oddstar.formats.sources import Contents, open_member
from oddstar.formats.wavelengths import Axis, like_angstroms
from oddstar.spectra.ids import parse_ids
from oddstar.spectra.spectra import Origin
from oddstar.threads import chunks

_OWN = ("source_id", "wavelength", "flux", "flux_error")


@dataclass(frozen=True)
class _Array:
    """One member of the zip, as its header describes it."""

    archive: zipfile.ZipFile
    member: str
    shape: tuple[int, ...]
    by_columns: bool
    dtype: np.dtype[Any]
    offset: int

    @contextmanager
    def _data(self) -> Iterator[IO[bytes]]:
        if self.dtype.hasobject:
            raise InputError(
                f"its array {self.member} holds Python objects, which need pickle and are never loaded. "
                "Save it as numbers, or as text with .astype(str)."
            )
        size = math.prod(self.shape) * self.dtype.itemsize
        if not self.dtype.itemsize or self.archive.getinfo(self.member).file_size != self.offset + size:
            raise InputError(
                f"its array {self.member} is not as long as its header says. The file is damaged."
            )
        with open_member(self.archive, self.member) as stream:
            stream.read(self.offset)
            yield stream

    def _next(self, stream: IO[bytes], shape: tuple[int, ...]) -> NDArray[Any]:
        size = math.prod(shape) * self.dtype.itemsize
        data = stream.read(size)
        if len(data) < size:
            raise EOFError
        return np.frombuffer(data, self.dtype).reshape(shape)

    def whole(self) -> NDArray[Any]:
        check_whole(math.prod(self.shape) * self.dtype.itemsize)
        with self._data() as stream:
            values = self._next(stream, self.shape)
        if values.dtype.kind == "S":
            return np.strings.decode(values, "utf-8", "replace")
        return values.astype(self.dtype.newbyteorder("="))

    def batches(self, rows: list[slice]) -> Iterator[NDArray[Any]]:
        with self._data() as stream:
            if not self.by_columns:
                yield from (self._next(stream, (batch.stop - batch.start, self.shape[1])) for batch in rows)
                return
            # A transposed array has each star spread over the whole member, so it needs random access.
            with tempfile.TemporaryFile() as unpacked:
                shutil.copyfileobj(stream, unpacked)
                values = np.memmap(unpacked, self.dtype, "r", shape=self.shape, order="F")
                yield from (np.array(values[batch], order="C") for batch in rows)


def read_npz(contents: Contents, options: ReadOptions) -> Iterator[Rows]:
    with _open(contents) as archive:
        check_unpacked(sum(info.file_size for info in archive.infolist()), contents.source.size)
        arrays = _arrays(archive, needs_wavelength=options.grid is None)
        stars, bins = _check_shapes(arrays)
        axis = _axis(arrays["wavelength"].whole(), options) if "wavelength" in arrays else None
        cards = {
            name.upper(): a.whole()[()] for name, a in arrays.items() if name == "simulated" and not a.shape
        }
        source_id = parse_ids(arrays["source_id"].whole())
        columns = {
            name: array.whole()
            for name, array in arrays.items()
            if name not in _OWN and array.shape == (stars,) and array.dtype.kind != "V"
        }
        rows = chunks(stars, batch_stars(bins))
        roles = find_roles(tuple(name for name, array in arrays.items() if _is_per_bin(name, array, arrays)))
        for batch, *values in zip(
            rows, *(arrays[name].batches(rows) for name in roles.per_bin), strict=False
        ):
            part = {name: column[batch] for name, column in (columns | {"source_id": source_id}).items()}
            yield Rows(part | dict(zip(roles.per_bin, values, strict=True)), {}, cards, None, axis, Origin())


def _is_per_bin(name: str, array: _Array, arrays: dict[str, _Array]) -> bool:
    """Whether it may be the flux, its errors or its mask. The format's own are checked later."""
    return array.shape == arrays["flux"].shape and (name in _OWN or array.dtype.kind in "fiub")


def _open(contents: Contents) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(contents.seekable())
    except (NotImplementedError, UnicodeDecodeError) as error:
        raise zipfile.BadZipFile(error) from error


def _arrays(archive: zipfile.ZipFile, *, needs_wavelength: bool) -> dict[str, _Array]:
    names = archive.namelist()
    if "[Content_Types].xml" in names:
        raise InputError("it is a workbook or a document. Save its table as CSV.")
    refuse_repeats(name[:-4] for name in names if name.endswith(".npy"))
    arrays = {name[:-4].lower(): _describe(archive, name) for name in names if name.endswith(".npy")}
    if not arrays:
        raise InputError("this zip holds no spectra, or is inside another packed file. Unpack it first.")
    missing = [name for name in _OWN[:3] if name not in arrays and (name != "wavelength" or needs_wavelength)]
    if missing:
        raise InputError(
            f"it has no array named {' or '.join(missing)}, only {', '.join(list(arrays)[:10])}. "
            "It needs source_id (n), wavelength (bins, vacuum nm) and flux (n, bins)."
        )
    return arrays


def _describe(archive: zipfile.ZipFile, member: str) -> _Array:
    with open_member(archive, member) as stream:
        try:
            read_header = (
                npy.read_array_header_1_0 if npy.read_magic(stream)[0] == 1 else npy.read_array_header_2_0
            )
            shape, by_columns, dtype = read_header(stream)
        except (ValueError, TypeError, SyntaxError, tokenize.TokenError) as error:
            raise InputError(f"the header of its array {member} is damaged.") from error
        return _Array(archive, member, shape, by_columns, dtype, stream.tell())


def _check_shapes(arrays: dict[str, _Array]) -> tuple[int, int]:
    shape = arrays["flux"].shape
    if len(shape) != 2:
        raise InputError(f"its flux has shape {shape}, but must be (stars, bins).")
    stars, bins = shape
    if stars <= 0:
        raise InputError("it holds no stars.")
    check_bins(bins)
    for name, expected in (("source_id", (stars,)), ("wavelength", (bins,)), ("flux_error", shape)):
        if name in arrays and arrays[name].shape != expected:
            raise InputError(
                f"its {name} has shape {arrays[name].shape}, but must be {expected} to go with flux of shape "
                f"{shape}, which is (stars, bins)."
            )
    return stars, bins


def _axis(values: NDArray[Any], options: ReadOptions) -> Axis:
    """The format is in vacuum nm, unless the user says that this file is not."""
    if (
        not options.wavelength_unit
        and values.dtype.kind in "fiu"
        and like_angstroms(values.min(), values.max())
    ):
        raise InputError(
            f"its wavelengths, {values.min():g} to {values.max():g}, look like angstroms, but an .npz is "
            "in vacuum nm. Say which they are with `wavelength_unit=`, and add `air=True` if they are in air."
        )
    return Axis(values, None if options.wavelength_unit else "nm", None if options.air else False)
