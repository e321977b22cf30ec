"""Learning from a few stars, and auditing the sample that comes of it."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from fastapi import APIRouter
from pydantic import BaseModel, Field

from oddstar.analysis.shares import Share
from oddstar.cuts.text import ids_cut
from oddstar.portal.dependencies import HEAVY, OWNER_ONLY, Current
from oddstar.portal.requests import ColumnName, Cut, Name, Number, Where
from oddstar.portal.responses import Answer

if TYPE_CHECKING:
    from oddstar.atlas import audit

router = APIRouter()

_STRETCHES_LISTED = 5

Shared = Literal["type", "feature", "type and feature", "nothing"]


class LikeQuestion(Where):
    """The stars of `where` are the examples."""

    count: int = 3000


class Match(Answer):
    source_id: str
    likeness: float
    beyond_chance: bool


class Matches(Answer):
    alike: int
    """How many of the first stars are beyond chance."""
    cut: str | None
    """For those, if there are any."""
    summary: str
    shared: Shared
    stars: list[Match]
    """The likest first."""


class ClassQuestion(BaseModel):
    name: Name
    examples: Cut | None = None
    """Null for those of the last time."""
    counterexamples: Cut | None = None


class DecidingStretch(Answer):
    low: float
    high: float
    share: float
    difference: float


class Classified(Answer):
    column: str
    summary: str
    shared: Shared
    members: int
    recall: Share
    precision: Share | None
    least_precision: Share | None
    wavelengths: list[DecidingStretch]
    """Those with the largest shares first."""
    doubtful: str | None
    """The cut for the stars to review next, unless all have a class."""


class EstimateQuestion(BaseModel):
    column: ColumnName


class Estimated(Answer):
    column: str
    columns: list[str]
    stars: int
    median_error: float
    median_error_of_guess: float
    within_error: float
    outside: int
    disagreeing: str
    """The cut for the stars whose own value is over three errors from the estimate."""


class AuditQuestion(Where):
    line: tuple[Number, Number] | None = None
    """Its center and FWHM, in vacuum nm."""
    companion: Number | None = None
    strengths: Annotated[list[Number], Field(max_length=100)] | None = None
    known: Cut | None = None
    star_class: Name | None = None
    draw: int = 50
    seed: int = 0


class Recovery(Answer):
    strength: float
    snr_low: float | None
    snr_high: float | None
    recovered: int
    trials: int
    share: float
    low: float
    high: float


class Audit(Answer):
    summary: str
    stars: int
    feature: str
    strength_unit: str
    completeness: list[Recovery]
    recall: Share | None
    purity: Share | None
    star_class: str | None
    drawn_cut: str
    unreviewed: int

    @classmethod
    def of(cls, found: "audit.Audit") -> Self:
        changed = {"completeness": Recovery.each(found.completeness), "unreviewed": len(found.unreviewed)}
        return cls.model_validate({name: getattr(found, name) for name in cls.model_fields} | changed)


class LastAudit(Answer):
    audit: Audit | None


@router.post("/more-like", dependencies=[HEAVY])
def more_like(question: LikeQuestion, build: Current) -> Matches:
    """The stars most like those of a selection."""
    from oddstar.atlas import likeness

    found = likeness.more_like(build.atlas.columns, build.select(question.where).rows, question.count)
    alike = found.table.filter("beyond_chance")["source_id"]
    return Matches(
        alike=len(alike),
        cut=ids_cut(alike) if len(alike) else None,
        summary=found.summary,
        shared=found.shared,
        stars=Match.each(found.table),
    )


@router.post("/classify", dependencies=[OWNER_ONLY, HEAVY])
def classify(question: ClassQuestion, build: Current) -> Classified:
    """Learn a class from examples and from the saved labels, and add its column."""
    found = build.atlas.classify(question.name, question.examples, question.counterexamples)
    deciding = found.wavelengths.sort("share", descending=True).head(_STRETCHES_LISTED)
    doubtful = ids_cut(found.doubtful) if len(found.doubtful) else None
    changed = {"wavelengths": DecidingStretch.each(deciding), "doubtful": doubtful}
    return Classified.model_validate(vars(found) | changed | {"summary": found.summary})


@router.post("/estimate", dependencies=[OWNER_ONLY, HEAVY])
def estimate(question: EstimateQuestion, build: Current) -> Estimated:
    """Carry a column to all stars."""
    found = build.atlas.estimate(question.column)
    own, estimated, error = map(build.atlas.columns.pin, [found.column, *found.columns[:2]])
    return Estimated.model_validate(vars(found) | {"disagreeing": f"abs({own} - {estimated}) > 3 * {error}"})


@router.post("/audit", dependencies=[OWNER_ONLY, HEAVY])
def run_audit(question: AuditQuestion, build: Current) -> Audit:
    """Measure a selection's completeness, and draw the stars whose review gives its purity."""
    return Audit.of(build.select(question.where).audit(**question.model_dump(exclude={"where"})))


@router.post("/last-audit")
def last_audit(question: Where, build: Current) -> LastAudit:
    """The kept audit of a selection, with the purity of the present labels."""
    found = build.select(question.where).last_audit()
    return LastAudit(audit=Audit.of(found) if found else None)
