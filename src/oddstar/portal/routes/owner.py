"""What only the atlas's owner may do: change it, or have the server call another program."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Request, Response
from pydantic import BaseModel, Field

from oddstar.errors import InputError
from oddstar.portal.dependencies import HEAVY, OWNER_ONLY, Current
from oddstar.portal.requests import Color, Name, Number, OneStar, Where
from oddstar.portal.responses import answer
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


class Standard(BaseModel):
    kind: Literal["slope", "calcium"]


class Width(BaseModel):
    kind: Literal["width"]
    low: Number
    high: Number
    name: Name | None = None


class MapQuality(BaseModel):
    kind: Literal["map"]
    map: Name | None = None


@router.post("/groups")
def save_group(question: NewGroup, build: Current) -> Response:
    """Save a selection under a name."""
    return answer(build.atlas.groups.save(question.name, build.select(question.where)))


@router.patch("/groups", status_code=204)
def change_group(question: GroupChange, build: Current) -> None:
    """Rename and recolor a group."""
    build.atlas.groups.recolor(question.name, question.color)
    build.atlas.groups.rename(question.name, question.new_name)


@router.delete("/groups", status_code=204)
def delete_group(question: GroupName, build: Current) -> None:
    """Forget a group."""
    build.atlas.groups.delete(question.name)


@router.put("/labels")
def save_label(question: LabelChange, build: Current) -> Response:
    """Save a star's label, its note or both."""
    return answer(build.atlas.labels.set(question.source_id, question.label, question.note))


@router.post("/measurements", dependencies=[HEAVY])
def measure(
    question: Annotated[Standard | Width | MapQuality, Body(discriminator="kind")], build: Current
) -> Response:
    """Measure every star. `shown` is the one of the new columns to look at first."""
    atlas = build.atlas
    if isinstance(question, Width):
        columns = atlas.measure_width(question.low, question.high, question.name)
    elif isinstance(question, MapQuality):
        columns = atlas.measure_map_quality(question.map)
    else:
        columns = atlas.measure_slope() if question.kind == "slope" else atlas.measure_calcium()
    return answer({"columns": columns, "shown": "ew_cat" if question.kind == "calcium" else columns[0]})


@router.post("/crossmatch")
def crossmatch(question: Where, build: Current) -> Response:
    """Ask SIMBAD, at the server's configured addresses, about a selection or else the weirdest stars."""
    size = len(build.select(question.where)) if question.where else _CROSSMATCHED_BY_DEFAULT
    if not 0 < size <= _MOST_CROSSMATCHED:
        raise InputError(
            f"Select 1 to {_MOST_CROSSMATCHED:,} stars, not {size:,}. `oddstar crossmatch` takes any number."
        )
    counts = build.atlas.crossmatch(size, question.where)["simbad_status"].value_counts(sort=True)
    return answer({"message": f"SIMBAD: {', '.join(f'{n:,} {status}' for status, n in counts.iter_rows())}."})


@router.post("/samp")
def send_by_samp(question: Where, build: Current) -> Response:
    """Send a selection to the programs on the server's SAMP hub."""
    return answer({"message": f"Sent to {', '.join(build.select(question.where).send())}."})


@router.put("/notebook", status_code=204)
def report_selection(question: Where, request: Request) -> None:
    """Tell the notebook that shows the page what is selected."""
    request.app.state.served.notebook_cut = question.where
