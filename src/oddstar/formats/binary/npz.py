"""NumPy's .npz, read a batch at a time so that it may be larger than memory, and without pickle."""

import math
import shutil
import tempfile
import tokenize
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.binary.named_arrays import array_rows
from oddstar.formats.column_names import refuse_repeats
from oddstar.formats.limits import check_unpacked, check_whole
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows
from oddstar.formats.sources import Contents, open_member
from oddstar.formats.wavelengths import Axis, like_angstroms
from oddstar.spectra.spectra import Origin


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
        arrays = _arrays(archive)
        mark = arrays.get("simulated")
        cards = {"SIMULATED": mark.whole()[()]} if mark and not mark.shape else {}
        for rows in array_rows(arrays, options):
            rows = replace(rows, cards=cards, origin=Origin() if rows.roles.id else None)
            if rows.roles.wavelength == "wavelength" and len(arrays["wavelength"].shape) == 1:
                axis = _axis(arrays["wavelength"].whole(), options)
                columns = {name: values for name, values in rows.columns.items() if name != "wavelength"}
                names = [name for name in rows.names if name != "wavelength"]
                rows = replace(
                    rows, columns=columns, names=names, roles=replace(rows.roles, wavelength=None), axis=axis
                )
            yield rows


def _open(contents: Contents) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(contents.seekable())
    except (NotImplementedError, UnicodeDecodeError) as error:
        raise zipfile.BadZipFile(error) from error


def _arrays(archive: zipfile.ZipFile) -> dict[str, _Array]:
    names = archive.namelist()
    if "[Content_Types].xml" in names:
        raise InputError("it is a workbook or a document. Save its table as CSV.")
    refuse_repeats(name[:-4] for name in names if name.endswith(".npy"))
    arrays = {name[:-4].lower(): _describe(archive, name) for name in names if name.endswith(".npy")}
    if not arrays:
        raise InputError("this zip holds no spectra, or is inside another packed file. Unpack it first.")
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


def _axis(values: NDArray[Any], options: ReadOptions) -> Axis:
    """An array named ``wavelength`` is in vacuum nm, unless the user says otherwise."""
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
