"""What only the atlas's owner may do: change it, or have the server call another program."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from oddstar.errors import InputError
from oddstar.portal.dependencies import OWNER_ONLY, Current
from oddstar.portal.requests import Color, Name, OneStar, Where
from oddstar.portal.responses import Message
from oddstar.work.labels import MAX_LABEL, MAX_NOTE

router = APIRouter(dependencies=[OWNER_ONLY])

_CROSSMATCHED_BY_DEFAULT = 100
_MOST_CROSSMATCHED = 5_000


class GroupName(BaseModel):
    name: Name


class NewGroup(GroupName, Where):
    pass


class GroupChange(GroupName):
    new_name: Name
    color: Color


class LabelChange(OneStar):
    """A field that is left out stays as it is."""

    label: Annotated[str, Field(max_length=MAX_LABEL)] | None = None
    note: Annotated[str, Field(max_length=MAX_NOTE)] | None = None


@router.post("/groups", status_code=204)
def save_group(question: NewGroup, build: Current) -> None:
    """Save a selection under a name."""
    build.atlas.groups.save(question.name, build.select(question.where))


@router.patch("/groups", status_code=204)
def change_group(question: GroupChange, build: Current) -> None:
    """Rename and recolor a group."""
    build.atlas.groups.recolor(question.name, question.color)
    build.atlas.groups.rename(question.name, question.new_name)


@router.delete("/groups", status_code=204)
def delete_group(question: GroupName, build: Current) -> None:
    """Forget a group."""
    build.atlas.groups.delete(question.name)


@router.put("/labels", status_code=204)
def save_label(question: LabelChange, build: Current) -> None:
    """Save a star's label, its note or both."""
    build.atlas.labels.set(question.source_id, question.label, question.note)


@router.post("/crossmatch")
def crossmatch(question: Where, build: Current) -> Message:
    """Ask SIMBAD, at the server's configured addresses, about a selection or else the weirdest stars."""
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
