"""The large arrays of an atlas, memory-mapped in parts of consecutive stars."""

import mmap
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FLUX = "flux.npy"
FLUX_ERROR = "flux_error.npy"
WAVELENGTH = "wavelength.npy"
LEAF_COUNTS = "counts.npy"
DROPPED = "dropped.parquet"

_FEW = 0.125  # Of an array's rows.

OpenArray = Callable[[Path], NDArray[Any]]


def map_array(path: Path) -> NDArray[Any]:
    """A ``.npy`` file as a plain read-only array backed by the file."""
    return np.asarray(np.load(path, mmap_mode="r"))


@dataclass(frozen=True, eq=False)
class Part:
    """Consecutive stars of an atlas. The arrays are read-only, C-contiguous and mapped from disk."""

    start: int
    """The atlas row of the first star."""
    flux: NDArray[np.float32]
    """(n, bins), NaN where nothing was measured."""
    flux_error: NDArray[np.float32] | None
    """None if none of these stars has errors. Otherwise a star without them has a row of NaN."""
    leaves: NDArray[np.uint16]
    """(n, trees)"""


@dataclass(frozen=True)
class StoredPart:
    """Where one part's spectra lie on disk. Small enough to send to a worker."""

    number: int
    first_row: int
    """In the atlas."""
    folder: Path
    start: int
    stop: int
    """Rows of the folder's arrays."""
    has_errors: bool
    """Whether the atlas has errors, and this folder holds any."""

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def rows(self) -> slice:
        """Its rows in the atlas."""
        return slice(self.first_row, self.first_row + self.size)

    @property
    def leaves_file(self) -> str:
        """The name of this part's file in the leaves stage."""
        return f"leaves-{self.number:05d}.npy"

    def flux(self, open_array: OpenArray = map_array) -> NDArray[np.float32]:
        return open_array(self.folder / FLUX)[self.start : self.stop]

    def flux_error(self, open_array: OpenArray = map_array) -> NDArray[np.float32] | None:
        return open_array(self.folder / FLUX_ERROR)[self.start : self.stop] if self.has_errors else None


def stored_parts(places: Iterable[tuple[Path, int, int]], has_errors: bool) -> list[StoredPart]:
    """An atlas's parts, from the folder, start and stop of each."""
    parts: list[StoredPart] = []
    for number, (folder, start, stop) in enumerate(places):
        parts.append(
            StoredPart(
                number,
                parts[-1].rows.stop if parts else 0,
                folder,
                start,
                stop,
                has_errors and (folder / FLUX_ERROR).exists(),
            )
        )
    return parts


def allow_open_files(count: int) -> None:
    """Raise the process's limit, which macOS sets at 256, so that it can map `count` more files."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 4 * count + 128  # A portal holds two builds while it switches.
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))


def gather(arrays: Iterable[NDArray[Any]], rows: NDArray[np.int64]) -> NDArray[Any]:
    """``np.concatenate(arrays)[rows]``, reading only those rows, from one array at a time."""
    gathered, start = np.empty(0), 0
    for array in arrays:
        places = np.flatnonzero((rows >= start) & (rows < start + len(array)))
        _announce(array, rows[places] - start)
        if len(places) == len(rows):
            return array[rows - start]
        if not len(gathered):
            gathered = np.empty((len(rows), *array.shape[1:]), array.dtype)
        gathered[places] = array[rows[places] - start]
        start += len(array)
    return gathered


def _announce(array: NDArray[Any], rows: NDArray[np.int64]) -> None:
    """Have the system fetch a few rows of a mapped file all at once.

    It would otherwise wait for each in turn, and read a hundred times as much around it.
    """
    file: Any = array
    while isinstance(file, np.ndarray):
        file = file.base
    if sys.platform != "win32" and isinstance(file, mmap.mmap) and len(rows) < _FEW * len(array):
        size = array.strides[0]
        starts = array.ctypes.data - np.frombuffer(file, np.uint8).ctypes.data + size * np.sort(rows)
        for start in starts.tolist():
            file.madvise(mmap.MADV_WILLNEED, start - start % mmap.PAGESIZE, size + start % mmap.PAGESIZE)


def gather_errors(parts: Sequence[Part | StoredPart], rows: NDArray[np.int64]) -> NDArray[np.float32] | None:
    """`gather` for flux errors: NaN for the stars without any, and None if no part has any."""
    arrays = [
        (one.flux, one.flux_error) if isinstance(one, Part) else (one.flux(), one.flux_error())
        for one in parts
    ]
    if all(errors is None for _, errors in arrays):
        return None
    blank = np.float32(np.nan)
    return gather(
        (np.broadcast_to(blank, flux.shape) if errors is None else errors for flux, errors in arrays), rows
    )
