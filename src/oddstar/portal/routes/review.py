"""The queue of stars to review, and their labels."""

from typing import Annotated

import numpy as np
import polars as pl
from fastapi import APIRouter, HTTPException, Request
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from oddstar.atlas import likeness
from oddstar.atlas.selection import Selection
from oddstar.errors import InputError
from oddstar.portal.dependencies import OWNER_ONLY, Current, reason
from oddstar.portal.requests import (
    ColumnName,
    Label,
    Note,
    OneStar,
    StarClass,
    StarId,
    VisitorLabels,
    Where,
    visitor_table,
)
from oddstar.portal.responses import Answer
from oddstar.portal.session import Build
from oddstar.work.labels import Thumb

router = APIRouter()

_QUEUE_STARS = 100_000
_LABELS_AT_ONCE = 500


class QueueQuestion(Where):
    by: ColumnName | None = ""
    """Empty for the atlas's ranking. Null for the unlabeled stars, in the order learned from labels."""
    skip: Annotated[list[StarId], Field(max_length=_QUEUE_STARS, default_factory=list)]
    """Those that the page has listed. An offset would miss stars when labels change the selection."""
    limit: Annotated[int, Field(ge=1, le=_QUEUE_STARS)] = 100
    labels: VisitorLabels


class Queue(Answer):
    ids: list[str]
    remaining: int
    """These and those after them."""


class LabelsQuestion(BaseModel):
    ids: Annotated[list[StarId], Field(max_length=_LABELS_AT_ONCE)]


class LabelChange(OneStar):
    """A field that is left out stays as it is."""

    thumb: Thumb | None = None
    star_class: StarClass | None = None
    note: Note | None = None
    note_was: Note | None = None


class LabelChanges(BaseModel):
    atlas: str
    """Its key: a page that outlives its server must not label another atlas's stars."""
    changes: Annotated[list[LabelChange], Field(max_length=_LABELS_AT_ONCE)]


class Labels(Answer):
    revision: str
    labels: list[Label | None]
    """Null for a change that was refused."""
    problem: str | None = None


@router.post("/queue")
def queue(question: QueueQuestion, build: Current) -> Queue:
    """The next stars to review."""
    selection = build.select(question.where)
    skipped = build.atlas.stars.rows_of(question.skip, missing="skip")
    if question.by is None:
        rows = _learned(build, selection, question)
        remaining = len(rows) - np.isin(rows, skipped).sum()
    else:
        rows = selection.ranked_rows(question.by or build.atlas.ranking, limit=len(skipped) + question.limit)
        remaining = len(selection) - selection.mask[np.unique(skipped)].sum()
    ids = build.atlas.stars.source_id[rows[~np.isin(rows, skipped)][: question.limit]]
    return Queue(ids=list(map(str, ids)), remaining=int(remaining))


@router.post("/labels")
def labels(question: LabelsQuestion, build: Current, request: Request) -> Labels:
    """What has been said of some stars."""
    revision = request.app.state.served.revision()  # Before reading, so that old is never taken for new.
    found = build.atlas.labels.get_many(question.ids)
    return Labels(revision=revision, labels=[Label(**vars(one)) for one in found])


@router.put("/labels", dependencies=[OWNER_ONLY])
def save_labels(question: LabelChanges, build: Current, request: Request) -> Labels:
    """Save thumbs, classes and notes. One that is refused does not hold up the others."""
    if question.atlas != build.key:
        raise HTTPException(409, "This address now serves another atlas.")
    saved, problem = list[Label | None](), None
    for change in question.changes:
        try:
            saved.append(Label(**vars(build.atlas.labels.set(**change.model_dump()))))
        except InputError as error:
            saved.append(None)
            problem = reason(request, error)
    return Labels(revision=request.app.state.served.revision(), labels=saved, problem=problem)


def _learned(build: Build, selection: Selection, question: QueueQuestion) -> NDArray[np.int64]:
    saved = build.atlas.labels.table().with_columns(pl.col("source_id").cast(pl.String))
    both = pl.concat([saved, visitor_table(question.labels)], how="diagonal")
    labels = both.unique("source_id", keep="last", maintain_order=True)
    ordered = likeness.queue(build.atlas.columns, labels, selection.rows, likeness.MAX_LISTED)
    return ordered.filter(pl.col("label").is_null())["row"].to_numpy()
