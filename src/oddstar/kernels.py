"""How every numerical loop is compiled."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

F = TypeVar("F", bound=Callable[..., Any])

_CACHE_LINE = 64


def _compile(function: F, **options: Any) -> F:
    # Kernels release the GIL and run under a thread pool: Numba's own `parallel=True` aborts a threaded
    # server when it falls back to its default threading layer.
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(F, numba.njit(**options)(function))


def kernel(function: F) -> F:
    """Compile a function with strict floating point, and cache it on disk."""
    return _compile(function)


def vector_kernel(function: F) -> F:
    """Compile a function whose sums may be reordered so that they vectorize. NaN keeps its meaning."""
    return _compile(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


def inline_kernel(function: F) -> F:
    """Compile a small function into the kernels that call it."""
    return _compile(function, inline="always")


def borrowing_kernel(function: F) -> F:
    """Compile a function that makes no arrays, so that it need not count references to those it is given.

    The counting can take most of the time of a loop that hands an array to small inlined functions.
    """
    return _compile(function, _nrt=False)


def read_only(array: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """A contiguous, read-only view. Mapped files are read-only, and each kind of array compiles anew."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An unfilled array that starts a cache line. NumPy's do not, so rows of one line would each take two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + size].view(dtype).reshape(shape)
