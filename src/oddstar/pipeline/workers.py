"""Running a build's tasks here, or on a Dask cluster that shares the file system."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any, Protocol, TypeVar

from oddstar.errors import InputError
from oddstar.pipeline.publish import ResumableError
from oddstar.progress import Advance, no_progress, say, warn
from oddstar.threads import TaskMap, map_threads

_CONNECT_SECONDS = 10
_CHECK_SECONDS = 10
_CHECKS_WITHOUT_WORKERS = 60


class Task(Protocol):
    """A share of a stage's work."""

    @property
    def size(self) -> int:
        """How far it moves the stage's progress."""


T = TypeVar("T", bound=Task)
R = TypeVar("R")


@dataclass(frozen=True)
class Workers:
    """Who does the work: this process's threads, or a cluster."""

    cluster: TaskMap | None = None

    @property
    def map_tasks(self) -> TaskMap:
        """For tasks that use one thread each."""
        return self.cluster or map_threads

    def run(self, function: Callable[[T, Advance], R], tasks: Sequence[T], advance: Advance) -> Iterator[R]:
        """Yield in order the results of tasks that start their own threads and report their progress."""
        if self.cluster is None:
            yield from (function(task, advance) for task in tasks)
            return
        for task, result in zip(tasks, self.cluster(partial(_run_quietly, function), tasks), strict=True):
            advance(task.size)
            yield result


@contextmanager
def connect(scheduler: str | None) -> Iterator[Workers]:
    """The workers of the scheduler at an address, or local threads for None."""
    if scheduler is None:
        yield Workers()
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "`scheduler=` needs Dask. Install oddstar with its extra: 'oddstar[dask]'."
        ) from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        if not client.nthreads():
            say(f"Waiting for a worker to join {scheduler}")
            client.wait_for_workers(1)
        yield Workers(partial(_map_on_cluster, client))


def _map_on_cluster(client: Any, function: Callable[[Any], R], items: Iterable[Any], /) -> Iterator[R]:
    from distributed import KilledWorker

    # The function may hold the whole training set. As a task's result it reaches each worker once, and the
    # scheduler can make it again if the workers that hold it die, which it cannot do for scattered data.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(partial(_checked, function, version("oddstar")), pure=False)
    futures = [client.submit(partial(_call, item=item), shared, pure=False) for item in items][::-1]
    try:
        while futures:
            yield _result(client, futures.pop())
    except KilledWorker as error:
        raise ResumableError(
            "Several workers in a row died on one task, most likely for lack of memory. Give each worker "
            "more, and run the same command again; finished work is kept."
        ) from error
    except CancelledError as error:
        raise ResumableError(
            "The Dask scheduler gave up the work. Run the same command again; finished work is kept."
        ) from error
    finally:
        if client.status == "running":
            client.cancel([shared, *futures])


def _result(client: Any, future: Any) -> Any:
    """Dask itself waits forever, and silently, once its last worker has gone."""
    deserted = 0
    while deserted < _CHECKS_WITHOUT_WORKERS:
        try:
            future.exception(_CHECK_SECONDS)  # Waits for the task, but not for a large result to arrive.
        except TimeoutError:
            deserted = 0 if client.nthreads() else deserted + 1
            if deserted == 1:
                warn("The cluster has no worker left. Waiting for one to join.")
        else:
            return future.result()
    raise ResumableError(
        "The workers have all gone. Start some, and run the same command again; finished work is kept."
    )


def _checked(function: R, expected: str) -> R:
    if version("oddstar") != expected:
        raise InputError(
            f"A worker has oddstar {version('oddstar')}, but this is {expected}. Install one release."
        )
    return function


def _call(function: Callable[[Any], R], item: Any) -> R:
    return function(item)


def _run_quietly(function: Callable[[T, Advance], R], task: T) -> R:
    return function(task, no_progress)
