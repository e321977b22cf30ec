"""Spreading work that holds Python's global lock, such as parsing many small files, over processes.

They start afresh and never import the user's script, so notebooks and unguarded scripts are safe everywhere.
"""

import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from oddstar.errors import InputError
from oddstar.threads import chunks, map_ahead, map_threads, thread_count

T = TypeVar("T")
R = TypeVar("R")

_AT_ONCE = 16
_IDLE_SECONDS = 10
_MOST = 61 if os.name == "nt" else 1024
"""Windows cannot wait for more."""
_ONE_THREAD = dict.fromkeys(("ODDSTAR_THREADS", "POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def map_processes(function: Callable[[T], R], items: Iterable[T], /) -> Iterator[R]:
    """As `map_threads`, for many short tasks whose function, items and results can be pickled.

    Threads stand in if there are few items, or in a worker of a cluster, which may not start processes.
    """
    items, workers = list(items), min(thread_count(), _MOST - 1)
    if workers == 1 or len(items) <= 2 * _AT_ONCE or multiprocessing.current_process().daemon:
        yield from map_threads(function, items)
        return
    from loky import BrokenProcessPool, get_reusable_executor

    pool = get_reusable_executor(
        workers, timeout=_IDLE_SECONDS, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD
    )
    with TemporaryDirectory(prefix="oddstar-") as folder:
        # The function may hold a whole catalog, so each process loads it once.
        job = Path(folder) / "function.pickle"
        job.write_bytes(pickle.dumps(function))
        groups = (items[some] for some in chunks(len(items), _AT_ONCE))
        try:
            for results in map_ahead(pool, partial(_run, job, Path.cwd()), groups, 2 * workers):
                yield from results
        except BrokenProcessPool as error:
            raise InputError(
                "A process that was reading files died, most likely for lack of memory. "
                "Set ODDSTAR_THREADS=1 to read without processes."
            ) from error


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the first process, and end with that one even if it is killed."""
    import psutil

    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


def _run(job: Path, directory: Path, items: list[Any]) -> list[Any]:
    os.chdir(directory)  # A process outlives the call that started it.
    return list(map(_load(job), items))


@lru_cache(maxsize=1)
def _load(job: Path) -> Any:
    return pickle.loads(job.read_bytes())
