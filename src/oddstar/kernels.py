"""How every numerical loop is compiled."""

import hashlib
import linecache
import math
import re
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

F = TypeVar("F", bound=Callable[..., Any])

CACHE_LINE = 64
_BITS_OF_INFINITY = 0x7F800000
_IMPORT = re.compile(r"^(?:from|import) ([\w.]+)(?: import (\([^)]*|.*))?", re.MULTILINE)


def _compile(function: F, **options: Any) -> F:
    # Kernels release the GIL and run under a thread pool: Numba's own `parallel=True` aborts a threaded
    # server when it falls back to its default threading layer.
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(F, numba.njit(**options)(function))
    # Numba notices changes in a kernel's own file only, yet compiles in kernels and constants from others.
    if not numba.config.DISABLE_JIT:
        index = compiled._cache._cache_file
        index._source_stamp = index._source_stamp, _stamp(function.__module__)
    return cast(F, compiled)


@cache
def _stamp(module: str) -> tuple[str, ...]:
    """Hashes of the source of a module, and of all in its package that it imports, directly or not."""
    package, hashes, waiting = module.partition(".")[0], {}, [module]
    while waiting:
        name = waiting.pop()
        if name not in hashes and name.partition(".")[0] == package and name in sys.modules:
            hashes[name], imported = _read_module(name)
            waiting += imported
    return tuple(sorted(hashes.values()))


@cache
def _read_module(name: str) -> tuple[str, list[str]]:
    """A hash of a loaded module's source, and the full names of what it imports at its top level."""
    source = "".join(linecache.getlines(getattr(sys.modules[name], "__file__", None) or ""))
    imported = [
        full
        for origin, names in _IMPORT.findall(source)
        for full in (origin, *(f"{origin}.{one}" for one in re.findall(r"\w+", names)))
    ]
    return hashlib.sha256(source.encode()).hexdigest(), imported


def kernel(function: F) -> F:
    """Compile a function with strict floating point, and cache it on disk."""
    return _compile(function)


def vector_kernel(function: F) -> F:
    """Compile a function whose sums may be reordered so that they vectorize. NaN keeps its meaning."""
    # Each caller's library holds a copy that was optimized again, and so may round otherwise. Unless it is
    # inlined, which copy runs depends on whether the process compiled it or loaded it from the cache.
    return _compile(function, fastmath={"reassoc", "contract", "arcp", "nsz"}, forceinline=True)


def inline_kernel(function: F) -> F:
    """Compile a small function into the kernels that call it."""
    return _compile(function, inline="always")


def borrowing_kernel(function: F) -> F:
    """Compile a function that makes no arrays, so that it need not count references to those it is given.

    The counting can take most of the time of a loop that hands an array to small inlined functions.
    """
    return _compile(function, _nrt=False)


@kernel
def copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    """``target[:] = source`` for rows. Numba compiles and runs that assignment many times slower."""
    for i in range(len(target)):
        target[i] = source[i]


@kernel
def largest_size(values: NDArray[np.float32]) -> np.float32:
    """``nanmax(abs(values))`` of a row. Sizes order as their bits do, whose maximum vectorizes."""
    bits, largest = values.view(np.int32), np.int32(0)
    for i in range(len(bits)):
        size = np.int32(bits[i] & 0x7FFFFFFF)
        largest = max(largest, size if size <= _BITS_OF_INFINITY else np.int32(0))
    return np.int32(largest).view(np.float32)


def read_only(array: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """A contiguous, read-only view. Mapped files are read-only, and each kind of array compiles anew."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An unfilled array that starts a cache line. NumPy's do not, so rows of one line would each take two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + CACHE_LINE, np.uint8)
    start = -room.ctypes.data % CACHE_LINE
    return room[start : start + size].view(dtype).reshape(shape)
