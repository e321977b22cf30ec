"""Measuring every star, which only the atlas's owner may ask for."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body
from pydantic import BaseModel

from oddstar.portal.dependencies import HEAVY, OWNER_ONLY, Current
from oddstar.portal.requests import Name, Number
from oddstar.portal.responses import Answer

router = APIRouter(dependencies=[OWNER_ONLY])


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


class Measured(Answer):
    columns: list[str]
    shown: str


@router.post("/measurements", dependencies=[HEAVY])
def measure(
    question: Annotated[Standard | Width | MapQuality, Body(discriminator="kind")], build: Current
) -> Measured:
    """Measure every star. `shown` is the one of the new columns to look at first."""
    atlas = build.atlas
    if isinstance(question, Width):
        columns = atlas.measure_width(question.low, question.high, question.name)
    elif isinstance(question, MapQuality):
        columns = atlas.measure_map_quality(question.map)
    else:
        columns = atlas.measure_slope() if question.kind == "slope" else atlas.measure_calcium()
    return Measured(columns=columns, shown="ew_cat" if question.kind == "calcium" else columns[0])
