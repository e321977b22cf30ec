"""Comparisons, automatic groups, families of outliers, and relations among stars."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from oddstar.cuts.text import ids_cut
from oddstar.portal import limits
from oddstar.portal.dependencies import HEAVY, Current
from oddstar.portal.requests import Name, Series, Where
from oddstar.portal.responses import Answer, Curve, Found, Stack, curve

router = APIRouter(dependencies=[HEAVY])

_COLUMNS_LISTED = 10


class ComparisonQuestion(BaseModel):
    first: Series
    second: Series | None = None
    """Null for all other stars."""


class GroupsQuestion(Where):
    map: Name | None = None


class MutualQuestion(Where):
    count: Annotated[int, Field(ge=2, le=limits.MUTUAL_STARS)] = 8


class Effect(Answer):
    column: str
    effect: float
    summary: str


class Difference(Answer):
    low: float
    high: float
    difference: float
    line: str | None


class Comparison(Answer):
    columns: list[Effect]
    stretches: list[Difference]
    sampling: str
    """Says so if the figures come from a sample."""
    first: Stack
    second: Stack


class Pair(Answer):
    source_id: str
    other_id: str
    distance: float
    rank: int


class Family(Found):
    residual: Curve


@router.post("/comparison")
def comparison(question: ComparisonQuestion, build: Current) -> Comparison:
    """The columns and wavelengths that separate two sets of stars."""
    found = build.select(question.first.cut).compare(question.second.cut if question.second else None)
    return Comparison(
        columns=Effect.each(found.columns.head(_COLUMNS_LISTED)),
        stretches=Difference.each(found.stretches),
        sampling=found.sampling,
        first=Stack.of(found.first),
        second=Stack.of(found.second),
    )


@router.post("/found-groups")
def found_groups(question: GroupsQuestion, build: Current) -> list[Found]:
    """The groups that a selection forms on a map."""
    found = build.select(question.where).find_groups(map=question.map)
    return [
        Found(description=g.description, cut=g.selection.expression, size=len(g.selection)) for g in found
    ]


@router.post("/identical-groups")
def identical_groups(build: Current) -> list[Found]:
    """The groups of stars that share every leaf."""
    return [
        Found(description=f"stars like {g['source_id']}", cut=g["cut"], size=g["stars"])
        for g in build.identical_groups().iter_rows(named=True)
    ]


@router.post("/mutual-ranks")
def mutual_ranks(question: MutualQuestion, build: Current) -> list[Pair]:
    """Distances and neighbor ranks among the weirdest stars of a selection."""
    rows = build.select(question.where).ranked_rows("weirdness", limit=question.count)
    return Pair.each(build.atlas.mutual_ranks(build.atlas.stars.source_id[rows])) if len(rows) > 1 else []


@router.post("/families")
def families(build: Current) -> list[Family]:
    """The most surprising stars, grouped by what is odd about them."""
    return [
        Family(
            description=f.description, cut=ids_cut(f.source_id), size=len(f.rows), residual=curve(f.residual)
        )
        for f in build.families()
    ]
