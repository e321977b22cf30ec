"""Spreading work over threads. Results never depend on how many there are."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import cache
from typing import Protocol, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_POOL_NAME = "oddstar"
_BYTES_AT_ONCE = 3 * 2**29
_LARGEST_REUSED = 31 * 2**20


class TaskMap(Protocol):
    """Runs a function on each item and yields the results in order, here or on a cluster."""

    def __call__(self, function: Callable[[T], R], items: Iterable[T], /) -> Iterator[R]: ...


def thread_count() -> int:
    """``ODDSTAR_THREADS`` if set, else the number of cores that this process may use."""
    setting = os.environ.get("ODDSTAR_THREADS", "")
    if setting.isdecimal() and int(setting) > 0:
        return int(setting)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_threads(function: Callable[[T], R], items: Iterable[T], /, bytes_each: int = 1) -> Iterator[R]:
    """Yield ``function(item)`` in order, working only a few items ahead so that memory stays bounded.

    Fewer threads are used if a call needs very many `bytes_each`.
    """
    if threading.current_thread().name.startswith(_POOL_NAME):  # The outer pool already fills the cores.
        yield from map(function, items)
        return
    threads = min(thread_count(), max(1, _BYTES_AT_ONCE // bytes_each))
    _reuse_memory()
    with ThreadPoolExecutor(threads, _POOL_NAME) as pool:
        yield from map_ahead(pool, function, items, 2 * threads)


@cache
def _reuse_memory() -> None:
    """Until glibc has freed so large a block it keeps no smaller ones, so each batch gets fresh pages."""
    bytes(_LARGEST_REUSED)


def map_ahead(pool: Executor, function: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    """Yield ``function(item)`` in order, while a pool works on up to `ahead` more."""
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def chunks(count: int, size: int) -> list[slice]:
    """Cut ``range(count)`` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def map_chunks(function: Callable[[slice], R], count: int, size: int) -> list[R]:
    """Run `function` on each of `chunks(count, size)`, on threads if there are several."""
    slices = chunks(count, size)
    return list(map_threads(function, slices) if len(slices) > 1 else map(function, slices))
