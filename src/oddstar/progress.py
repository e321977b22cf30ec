"""Progress and notes, through the logger ``oddstar``, which writes to standard error by default."""

import logging
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice

Advance = Callable[[float], None]
"""Called with the amount of work just finished."""

_LOG_SECONDS = 10


class _StandardError(logging.Handler):
    """Writes to whatever ``sys.stderr`` is at the moment, which a notebook or a progress bar replaces."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


logger = logging.getLogger("oddstar")
logger.setLevel(logger.level or logging.INFO)
logger.propagate = False
if not logger.handlers:
    logger.addHandler(_StandardError())


def no_progress(amount: float) -> None:
    """An `Advance` for callers that show nothing."""


def say(message: str) -> None:
    """Tell the user what is going on."""
    logger.info(message)


def warn(message: str) -> None:
    """Tell the user what was assumed or left out, which matters even to one who wants no progress."""
    logger.warning(message)


def first_few(names: Collection[str], most: int = 8) -> str:
    """Some names for a message, and how many more there are."""
    return ", ".join(islice(names, most)) + f" and {len(names) - most:,} more" * (len(names) > most)


@contextmanager
def track(title: str, total: float) -> Iterator[Advance]:
    """Show one stage's progress and time left: a bar on a terminal, an occasional line in a log."""
    start = time.monotonic()
    with (_bar if sys.stderr.isatty() and logger.isEnabledFor(logging.INFO) else _log)(
        title, total
    ) as advance:
        yield advance
    say(f"{title}: done in {time.monotonic() - start:.1f} s")


@contextmanager
def _bar(title: str, total: float) -> Iterator[Advance]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(title), total=total)
        yield lambda amount: bar.advance(task, amount)


@contextmanager
def _log(title: str, total: float) -> Iterator[Advance]:
    start = shown = time.monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, shown
        done += amount
        now = time.monotonic()
        if now - shown >= _LOG_SECONDS and 0 < done < total:
            shown = now
            left = timedelta(seconds=round((now - start) * (total - done) / done))
            say(f"{title}: {done / total:.0%}, about {left} left")

    yield advance
