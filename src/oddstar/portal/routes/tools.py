"""Comparisons, automatic groups, families of outliers, and relations among stars."""

from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from oddstar.cuts.text import ids_cut
from oddstar.portal import limits
from oddstar.portal.dependencies import HEAVY, Current
from oddstar.portal.requests import Name, OneStar, Series, Where
from oddstar.portal.responses import answer, curve, records, stack_record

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


@router.post("/comparison")
def comparison(question: ComparisonQuestion, build: Current) -> Response:
    """The columns and wavelengths that separate two sets of stars."""
    found = build.select(question.first.cut).compare(question.second.cut if question.second else None)
    return answer(
        {
            "columns": records(found.columns.head(_COLUMNS_LISTED).select("column", "effect", "summary")),
            "sampling": found.sampling,
            "stretches": records(found.stretches),
            "first": stack_record(found.first),
            "second": stack_record(found.second),
        }
    )


@router.post("/found-groups")
def found_groups(question: GroupsQuestion, build: Current) -> Response:
    """The groups that a selection forms on a map."""
    found = build.select(question.where).find_groups(map=question.map)
    return answer(
        [
            {"description": g.description, "cut": g.selection.expression, "size": len(g.selection)}
            for g in found
        ]
    )


@router.post("/identical-groups")
def identical_groups(build: Current) -> Response:
    """The groups of stars that share every leaf."""
    return answer(
        [
            {
                "description": f"stars like {g['source_id']}",
                "cut": g["cut"],
                "size": g["stars"],
            }
            for g in build.identical_groups().iter_rows(named=True)
        ]
    )


@router.post("/mutual-ranks")
def mutual_ranks(question: MutualQuestion, build: Current) -> Response:
    """Distances and neighbor ranks among the weirdest stars of a selection."""
    ids = build.atlas.stars.source_id[build.select(question.where).ranked_rows(limit=question.count)]
    return answer(records(build.atlas.mutual_ranks(ids)) if len(ids) > 1 else [])


@router.post("/families")
def families(build: Current) -> Response:
    """The most surprising stars, grouped by what is odd about them."""
    return answer(
        [
            {
                "description": f.description,
                "cut": ids_cut(f.source_id),
                "size": len(f.rows),
                "residual": curve(f.residual),
            }
            for f in build.families()
        ]
    )


@router.post("/more-like")
def more_like(question: OneStar, build: Current) -> Response:
    """The stars with the same oddity as this one."""
    ids = build.atlas.more_like(question.source_id)["source_id"]
    return answer({"description": f"More like {question.source_id}", "cut": ids_cut(ids), "size": len(ids)})
