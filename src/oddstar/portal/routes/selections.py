"""Checking a selection, and listing its stars."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
import polars as pl
from fastapi import APIRouter, HTTPException, Request
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from oddstar.atlas.outliers import POOL
from oddstar.atlas.selection import Selection
from oddstar.cuts.text import MAX_LENGTH, MAX_VALUES
from oddstar.errors import InputError
from oddstar.portal import limits
from oddstar.portal.dependencies import Current, IsOwner, reason
from oddstar.portal.requests import ColumnName, OneStar, VisitorLabels, Where
from oddstar.portal.responses import Answer, Row
from oddstar.portal.session import Build
from oddstar.spectra.ids import split_ids

router = APIRouter()


class PastedIds(BaseModel):
    text: Annotated[str, Field(max_length=MAX_LENGTH)]


class Page(Where):
    offset: Annotated[int, Field(ge=0, le=2**40)] = 0
    limit: Annotated[int, Field(ge=1, le=limits.TABLE_ROWS)] = 100


class TableQuestion(Page):
    by: ColumnName = "weirdness"
    descending: bool = True
    columns: Annotated[list[ColumnName], Field(max_length=1000, default_factory=list)]


class QueueQuestion(Page):
    by: ColumnName | None = "weirdness"
    """Null for the order that is learned from labels."""
    labels: VisitorLabels


class Checked(Answer):
    cut: str = ""
    size: int = 0
    missing: list[str] = Field(default_factory=list)
    problem: str | None = None


class Search(Answer):
    source_id: str | None = None
    problem: str | None = None


class Code(Answer):
    code: str


class Listing(Answer):
    total: int
    rows: list[Row]


@router.post("/check")
def check(question: Where, build: Current, request: Request) -> Checked:
    """A cut's size and its lasting form, or what is wrong with it. A mistyped cut is an ordinary answer."""
    return _checked(request, lambda: build.select(question.where))


@router.post("/check-ids")
def check_ids(question: PastedIds, build: Current, request: Request) -> Checked:
    """The same for ids as people paste them."""

    def select() -> Selection:
        selection = build.atlas.select_ids(pasted_ids(question.text))
        if not len(selection):
            build.atlas.stars.rows_of(selection.missing_ids)  # Its error says why a star was dropped.
        return selection

    return _checked(request, select)


@router.post("/find")
def find(question: OneStar, build: Current, request: Request) -> Search:
    """An id as the atlas writes it, or why it has no such star."""
    try:
        return Search(source_id=str(build.atlas.stars.source_id[build.atlas.row_of(question.source_id)]))
    except InputError as error:
        return Search(problem=reason(request, error))


@router.post("/python")
def python(question: Where, build: Current, owner: IsOwner) -> Code:
    """Code that makes the selection. Visitors are not told where the server keeps the atlas."""
    return Code(code=build.select(question.where).python(None if owner else build.atlas.path.name))


@router.post("/table")
def table(question: TableQuestion, build: Current) -> Listing:
    """A page of the selection, in order of a column."""
    selection = build.select(question.where)
    page = selection.page(question.by, question.descending, question.offset, question.limit, question.columns)
    return Listing(total=len(selection), rows=Row.each(page))


@router.post("/queue")
def queue(question: QueueQuestion, build: Current) -> Listing:
    """A page of the stars to review, with their labels."""
    selection = build.select(question.where)
    if question.by is None:
        total, rows = _learned(build, selection, question)
    else:
        total, rows = (
            len(selection),
            selection.ranked_rows(question.by, True, question.offset, question.limit),
        )
    names = build.atlas.columns.user_names
    page = build.atlas.columns.listing(rows, list(names), question.offset + 1).rename(names)
    return Listing(total=total, rows=Row.each(page))


@router.put("/notebook", status_code=204)
def report_selection(question: Where, request: Request, owner: IsOwner) -> None:
    """Tell the notebook that shows the page what is selected."""
    if not owner:
        raise HTTPException(403, "This portal is read-only.")
    request.app.state.served.notebook_cut = question.where


def pasted_ids(text: str) -> list[str]:
    """The ids in pasted text, without a heading."""
    if sum(map(text.count, "\n,;\t")) > 2 * MAX_VALUES:
        raise InputError(f"Paste at most {MAX_VALUES:,} ids at once.")
    ids = split_ids(text)
    ids = ids[1:] if ids and ids[0].lower() in ("source_id", "designation") else ids
    if not 0 < len(ids) <= MAX_VALUES:
        raise InputError(f"Paste 1 to {MAX_VALUES:,} ids, not {len(ids):,}.")
    return ids


def _learned(build: Build, selection: Selection, question: QueueQuestion) -> tuple[int, NDArray[np.int64]]:
    saved = build.atlas.labels.table().select(pl.col("source_id").cast(pl.String), "label")
    own = pl.DataFrame([(key, one.label) for key, one in question.labels.items()], saved.schema, orient="row")
    labels = pl.concat([saved, own]).unique("source_id", keep="last", maintain_order=True)
    ordered = build.atlas.oddities.queue(labels, selection.rows if question.where else None, POOL)
    return len(ordered), ordered["row"].slice(question.offset, question.limit).to_numpy()


def _checked(request: Request, select: Callable[[], Selection]) -> Checked:
    try:
        selection = select()
    except InputError as error:
        return Checked(problem=reason(request, error))
    return Checked(cut=selection.expression, size=len(selection), missing=selection.missing_ids)
