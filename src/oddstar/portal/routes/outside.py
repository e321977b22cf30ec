"""Calling SIMBAD and other programs, which only the atlas's owner may have the server do."""

from fastapi import APIRouter

from oddstar.errors import InputError
from oddstar.portal.dependencies import OWNER_ONLY, Current
from oddstar.portal.requests import Where
from oddstar.portal.responses import Message

router = APIRouter(dependencies=[OWNER_ONLY])

_CROSSMATCHED_BY_DEFAULT = 100
_MOST_CROSSMATCHED = 5_000


@router.post("/crossmatch")
def crossmatch(question: Where, build: Current) -> Message:
    """Ask SIMBAD, at the server's configured addresses, about a selection or else the oddest stars."""
    size = len(build.select(question.where)) if question.where else _CROSSMATCHED_BY_DEFAULT
    if not 0 < size <= _MOST_CROSSMATCHED:
        raise InputError(
            f"Select 1 to {_MOST_CROSSMATCHED:,} stars, not {size:,}. `oddstar crossmatch` takes any number."
        )
    counts = build.atlas.crossmatch(size, question.where)["simbad_status"].value_counts(sort=True)
    return Message(message=f"SIMBAD: {', '.join(f'{n:,} {status}' for status, n in counts.iter_rows())}.")


@router.post("/samp")
def send_by_samp(question: Where, build: Current) -> Message:
    """Send a selection to the programs on the server's SAMP hub."""
    return Message(message=f"Sent to {', '.join(build.select(question.where).send())}.")
