"""What routes ask for beside their question: the atlas, the right to change it, or a turn at heavy work."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from oddstar.option_names import as_controls
from oddstar.portal import limits
from oddstar.portal.session import Build

CONTROLS = {
    "resolving_power": "Resolving power",
    "air": "Air or vacuum",
    "wavelength_unit": "Wavelength unit",
}
"""The labels of the page's controls, by the Python keywords that messages name."""


def _current(request: Request) -> Build:
    return request.app.state.served.current()


async def _is_owner(request: Request) -> bool:
    return request.app.state.access.is_owner(request.headers)


Current = Annotated[Build, Depends(_current)]
IsOwner = Annotated[bool, Depends(_is_owner)]


async def _require_owner(request: Request) -> None:
    """Where anything may change, no request gets this far without the token."""
    if request.app.state.access.read_only:
        raise HTTPException(403, "This portal is read-only.")


def reason(request: Request, error: Exception) -> str:
    """An error's message, as this request's sender may see it."""
    state, message = request.app.state, as_controls(str(error), CONTROLS)
    return message if state.access.is_owner(request.headers) else state.served.without_path(message)


class HeavyJobs:
    """A queue for slow work. Waiting in it holds no thread, so pictures are still drawn."""

    def __init__(self) -> None:
        self.turns = asyncio.Semaphore(limits.HEAVY_RUNNING)
        self.admitted = 0


async def _take_turn(request: Request) -> AsyncIterator[None]:
    jobs: HeavyJobs = request.app.state.heavy_jobs
    if jobs.admitted >= limits.HEAVY_RUNNING + limits.HEAVY_WAITING:
        raise HTTPException(429, "The server is busy. Try again in a moment.", {"Retry-After": "2"})
    jobs.admitted += 1
    try:
        async with jobs.turns:
            yield
    finally:
        jobs.admitted -= 1


OWNER_ONLY = Depends(_require_owner)
# The turn ends with the function, so that a slow download does not keep it.
HEAVY = Depends(_take_turn, scope="function")
