"""Checking a selection, and listing its stars."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field

from oddstar.atlas.search import stars_named
from oddstar.atlas.selection import Selection
from oddstar.cuts.text import MAX_LENGTH, MAX_VALUES
from oddstar.errors import InputError
from oddstar.portal import limits
from oddstar.portal.dependencies import Current, IsOwner, reason
from oddstar.portal.requests import ColumnName, OneStar, Where
from oddstar.portal.responses import Answer, Row
from oddstar.spectra.ids import split_ids

router = APIRouter()


class PastedIds(BaseModel):
    text: Annotated[str, Field(max_length=MAX_LENGTH)]


class TableQuestion(Where):
    offset: Annotated[int, Field(ge=0, le=2**40)] = 0
    limit: Annotated[int, Field(ge=1, le=limits.TABLE_ROWS)] = 100
    by: ColumnName = ""
    """Empty for the atlas's ranking."""
    descending: bool = True
    columns: Annotated[list[ColumnName], Field(max_length=1000, default_factory=list)]


class Checked(Answer):
    cut: str = ""
    size: int = 0
    missing: list[str] = Field(default_factory=list)
    same_as: list[str] = Field(default_factory=list)
    """The cuts of the groups that have these very stars."""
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
    checked = _checked(request, lambda: build.select(question.where))
    if checked.cut:
        checked.same_as = [one.cut for one in build.atlas.groups.holding(build.select(checked.cut).rows)]
    checked.cut = build.atlas.groups.pin(checked.cut)
    return checked


@router.post("/check-ids")
def check_ids(question: PastedIds, build: Current, request: Request) -> Checked:
    """The same for ids and names as people paste them."""

    def select() -> Selection:
        selection = build.atlas.select_ids(ids := pasted_ids(question.text))
        if selection.missing_ids and (named := stars_named(build.atlas.columns, selection.missing_ids)):
            selection = build.atlas.select_ids([one for text in ids for one in named.get(text, [text])])
        if not len(selection):
            build.atlas.stars.rows_of(selection.missing_ids)  # Its error says why a star was dropped.
        return selection

    return _checked(request, select)


@router.post("/find")
def find(question: OneStar, build: Current, request: Request) -> Search:
    """The id of the star with an id or a name, or why it has no such star."""
    try:
        return Search(source_id=build.atlas.find(question.source_id))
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
    by = question.by or build.atlas.ranking
    page = selection.page(by, question.descending, question.offset, question.limit, question.columns)
    return Listing(total=len(selection), rows=Row.each(page))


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


def _checked(request: Request, select: Callable[[], Selection]) -> Checked:
    try:
        selection = select()
    except InputError as error:
        return Checked(problem=reason(request, error))
    return Checked(cut=selection.expression, size=len(selection), missing=selection.missing_ids)
