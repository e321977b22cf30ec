"""Tables to download."""

from fastapi import APIRouter, Response
from pydantic import BaseModel

from oddstar.errors import InputError
from oddstar.portal import limits
from oddstar.portal.dependencies import HEAVY, Current, IsOwner
from oddstar.portal.requests import TableFormat, VisitorLabels, Where, visitor_table
from oddstar.portal.responses import Download
from oddstar.store.provenance import header
from oddstar.tables.write import MEDIA_TYPES, table_bytes

router = APIRouter(prefix="/exports", dependencies=[HEAVY], default_response_class=Download)


class Export(BaseModel):
    format: TableFormat = "csv"


class SelectionExport(Export, Where):
    pass


class LabelsExport(Export):
    labels: VisitorLabels


@router.post("/stars")
def stars(question: SelectionExport, build: Current, owner: IsOwner) -> Response:
    """Every column of a selection, with its cut."""
    selection = build.select(question.where)
    if not owner and len(selection) > limits.VISITOR_EXPORT_STARS:
        raise InputError(
            f"Visitors can download {limits.VISITOR_EXPORT_STARS:,} stars at a time, and {len(selection):,} "
            "are selected. Narrow the selection."
        )
    return Response(selection.to_bytes(question.format), media_type=MEDIA_TYPES[question.format])


@router.post("/stack")
def stack(question: SelectionExport, build: Current, owner: IsOwner) -> Response:
    """A selection's stack: of all its stars for the owner, and of the sample on screen for a visitor."""
    content = build.select(question.where).stack_bytes(question.format, None if owner else limits.STACK_STARS)
    return Response(content, media_type=MEDIA_TYPES[question.format])


@router.post("/labels")
def labels(question: LabelsExport, build: Current) -> Response:
    """The labels and notes that a visitor sends, or else the atlas's."""
    table = visitor_table(question.labels) if question.labels else build.atlas.labels.table()
    content = table_bytes(
        table, question.format, **header(build.atlas.stars, {"content": "labels and notes"})
    )
    return Response(content, media_type=MEDIA_TYPES[question.format])
