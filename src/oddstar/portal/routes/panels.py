"""The scatter panels and the histogram."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Response
from isal import igzip
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from oddstar.analysis import histograms, raster
from oddstar.analysis.pixels import star_at
from oddstar.portal import limits
from oddstar.portal.coloring import Category, category_cut, colors_of
from oddstar.portal.dependencies import Current
from oddstar.portal.requests import (
    ColumnName,
    Frame,
    HistogramQuestion,
    Number,
    PictureQuestion,
    Plane,
    StarId,
    Where,
)
from oddstar.portal.responses import Answer, Cell, Download, cells
from oddstar.portal.session import Build

router = APIRouter()

# How near the pointer a star must be. One that stands out on the page wins over a nearer one in the crowd.
_MARK_PIXELS, _SELECTED_PIXELS, _ANY_PIXELS = 6, 4, 10


class Marked(BaseModel):
    """The top `count` stars of the selection by a column, or else the star `around` and its neighbors."""

    by: ColumnName = ""
    """Empty for the atlas's ranking."""
    count: Annotated[int, Field(ge=1, le=limits.TABLE_ROWS)] = 20
    around: StarId | None = None


class PointsQuestion(Plane, Where):
    marked: Marked = Marked()


class PickQuestion(Plane, Where):
    marked: Marked | None = None
    frame: Frame
    at: tuple[Number, Number]
    column: ColumnName


class Extent(Answer):
    x: tuple[float, float]
    y: tuple[float, float]


class PictureFacts(Answer):
    limits: tuple[float, float]
    categories: list[Category] | None
    any_missing: bool
    in_view: int


class Place(Answer):
    x: float | None
    y: float | None


class Picked(Answer):
    source_id: str
    x: float
    y: float
    value: Cell


class Bar(Answer):
    name: str
    cut: str


class Histogram(Answer):
    edges: list[float] | None
    categories: list[Bar]
    counts: list[int]
    left_out: int


@router.post("/extent")
def extent(question: Plane, build: Current) -> Extent:
    """The range of each axis that holds every star."""
    x, y = (build.numbers(axis.column, axis.log).extent for axis in (question.x, question.y))
    return Extent(x=x, y=y)


@router.post("/picture", response_class=Download, responses={200: {"model": PictureFacts}})
def picture(question: PictureQuestion, build: Current) -> Response:
    """Every star, drawn: the length of some JSON as four bytes, that JSON, then two bytes for each pixel."""
    colors = colors_of(build, question)
    selected = build.select(question.where).mask if question.where.strip() else None
    drawn = raster.draw(
        question.frame.as_pixels(), *_places(build, question), colors.shading, selected, question.ratio
    )
    log = question.color.kind == "density" or (question.color.log and colors.categories is None)
    low, high = (10**limit if log else limit for limit in drawn.limits)
    described = PictureFacts(
        limits=(low, high),
        categories=colors.categories,
        any_missing=colors.any_missing,
        in_view=drawn.in_view,
    )
    facts = described.model_dump_json().encode()
    facts += b" " * (len(facts) % 2)  # The page reads the pixels as 16-bit numbers, which must be aligned.
    content = igzip.compress(len(facts).to_bytes(4, "little") + facts + drawn.pixels.tobytes(), 1)
    return Download(content, headers={"content-encoding": "gzip"})


@router.post("/pick")
def pick(question: PickQuestion, build: Current) -> Picked | None:
    """The star under the pointer, or null."""
    x, y = _places(build, question)
    row = _picked(build, question, x, y)
    if row is None:
        return None
    source_id, value = (
        cells(build.atlas.column(name).slice(row, 1))[0] for name in ("source_id", question.column)
    )
    return Picked(source_id=source_id, x=x[row], y=y[row], value=value)


@router.post("/points")
def points(question: PointsQuestion, build: Current) -> list[Place]:
    """Where the stars to be marked lie, in order."""
    rows = marked_rows(build, question.where, question.marked)
    x, y = (values[rows].tolist() for values in _places(build, question))
    return [Place(x=a, y=b) for a, b in zip(x, y, strict=True)]


@router.post("/histogram")
def histogram(question: HistogramQuestion, build: Current) -> list[Histogram]:
    """A histogram for each series, on the same bins."""
    return [
        Histogram(
            edges=None if one.edges is None else one.edges.tolist(),
            categories=[
                Bar(name=name, cut=category_cut(build, question.column, name))
                for name in one.categories or ()
            ],
            counts=one.counts.tolist(),
            left_out=one.below + one.above + one.missing,
        )
        for one in histograms_of(build, question)
    ]


def histograms_of(build: Build, question: HistogramQuestion) -> list[histograms.Histogram]:
    return [
        build.select(one.cut).histogram(question.column, limits=question.limits, log=question.log)
        for one in question.series
    ]


def marked_rows(build: Build, cut: str, marked: Marked) -> NDArray[np.int64]:
    """In order. Stars without a value have no rank."""
    if marked.around is not None:
        return np.append(build.atlas.row_of(marked.around), build.neighborhood(marked.around).rows)
    by = marked.by or build.atlas.ranking
    rows = build.select(cut).ranked_rows(by, limit=marked.count)
    return rows[build.atlas.column(by).gather(rows).is_not_null().to_numpy()]


def _picked(
    build: Build, question: PickQuestion, x: NDArray[np.float64], y: NDArray[np.float64]
) -> int | None:
    frame, favored = question.frame.as_pixels(), []
    if question.marked:
        favored.append((marked_rows(build, question.where, question.marked), _MARK_PIXELS))
    if question.where:
        favored.append((build.select(question.where).rows, _SELECTED_PIXELS))
    for rows, reach in favored:
        if (found := star_at(frame, x[rows], y[rows], question.at, reach)) is not None:
            return int(rows[found])
    return star_at(frame, x, y, question.at, _ANY_PIXELS)


def _places(build: Build, plane: Plane) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return build.numbers(plane.x.column, plane.x.log).values, build.numbers(
        plane.y.column, plane.y.log
    ).values
