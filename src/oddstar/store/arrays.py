"""The large arrays of an atlas, memory-mapped in parts of consecutive stars."""

from collections.abc import Callable, Iterable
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
    for number, place in enumerate(places):
        parts.append(StoredPart(number, parts[-1].rows.stop if parts else 0, *place, has_errors))
    return parts


def gather(arrays: Iterable[NDArray[Any]], rows: NDArray[np.int64]) -> NDArray[Any]:
    """``np.concatenate(arrays)[rows]``, reading only those rows, from one array at a time."""
    gathered, start = np.empty(0), 0
    for array in arrays:
        places = np.flatnonzero((rows >= start) & (rows < start + len(array)))
        if len(places) == len(rows):
            return array[rows - start]
        if not len(gathered):
            gathered = np.empty((len(rows), *array.shape[1:]), array.dtype)
        gathered[places] = array[rows[places] - start]
        start += len(array)
    return gathered


def gather_errors(
    arrays: Iterable[NDArray[np.float32] | None], rows: NDArray[np.int64], has_errors: bool
) -> NDArray[np.float32] | None:
    """`gather` for flux errors, which all parts of an atlas have or none."""
    return gather((array for array in arrays if array is not None), rows) if has_errors else None
