"""Single stars."""

import math
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from oddstar.atlas.identities import star_links
from oddstar.cuts.text import quote_text
from oddstar.discovery.residuals import residuals
from oddstar.portal import limits
from oddstar.portal.dependencies import HEAVY, Current
from oddstar.portal.requests import OneStar, StarId
from oddstar.portal.responses import Answer, Cell, Curve, Stack, curve, records

router = APIRouter()


class GalleryQuestion(BaseModel):
    ids: Annotated[list[StarId], Field(max_length=limits.GALLERY_STARS)]


class HeadlinesQuestion(BaseModel):
    ids: Annotated[list[StarId], Field(max_length=limits.TABLE_ROWS)]


class Rank(Answer):
    by: str
    rank: int
    range: tuple[int, int] | None = None


class Link(Answer):
    title: str
    url: str


class Neighbor(Answer):
    source_id: str
    distance: float


class Star(Answer):
    source_id: str
    values: dict[str, Cell]
    ranks: list[Rank]
    """That by the atlas's ranking first."""
    links: list[Link]
    flux: Curve
    flux_error: Curve | None
    stack: Stack
    neighbors: list[Neighbor]
    neighbors_cut: str


class Stretch(Answer):
    low: float
    high: float
    text: str


class Defect(Answer):
    kind: str
    low: float | None
    """Null, as is `high`, for one that lies at no wavelength."""
    high: float | None
    text: str


class Correlation(Answer):
    """In km/s. What the correlation does not show is null."""

    velocity: float | None
    second_velocity: float | None
    broadening: float | None
    lags: Curve
    coefficient: Curve


class Explanation(Answer):
    verdict: str
    summary: str
    expected: Curve
    residual: Curve
    """Flux minus expected in sigma; see `oddstar.discovery.residuals`."""
    significance: Curve
    """Within each stretch, the sigma that its text gives."""
    stretches: list[Stretch]
    defects: list[Defect]
    forest: list[Stretch]
    correlation: Correlation


class Headline(Answer):
    source_id: str
    verdict: str
    detail: str
    """The feature that the verdict rests on, or else the defects."""


class Tile(Answer):
    source_id: str
    flux: Curve
    median: Curve


@router.post("/star")
def star(question: OneStar, build: Current) -> Star:
    """A star's columns, and its spectrum beside those of its neighbors."""
    atlas = build.atlas
    rows = atlas.stars.rows_of([question.source_id])
    (values,) = records(atlas.table(rows))
    source_id = values["source_id"]
    near = build.neighborhood(source_id)
    values = {name: value for name, value in values.items() if name not in atlas.columns.user_names}
    return Star(
        source_id=source_id,
        values=values,
        ranks=_ranks(values, sorted(atlas.scores, key=lambda name: name != atlas.ranking)),
        links=[Link(title=title, url=url) for title, url in star_links(atlas.stars, int(rows[0])).items()],
        flux=curve(near.flux),
        flux_error=None if near.flux_error is None else curve(near.flux_error),
        stack=Stack.of(near.stack),
        neighbors=Neighbor.each(atlas.columns.listing(near.rows, [], distance=near.distance)),
        neighbors_cut=f"neighbors({quote_text(source_id)}, {len(near.rows)})",
    )


@router.post("/explanation", dependencies=[HEAVY])
def explanation(question: OneStar, build: Current) -> Explanation:
    """Why a star is odd."""
    found = build.explain(question.source_id)
    per_bin, per_stretch = residuals(found)
    curves = {name: curve(getattr(found.correlation, name)) for name in ("lags", "coefficient")}
    return Explanation(
        verdict=found.verdict,
        summary=found.summary,
        expected=curve(found.expected),
        residual=curve(per_bin),
        significance=curve(per_stretch),
        defects=list(map(Defect.model_validate, found.defects)),
        stretches=list(map(Stretch.model_validate, found.stretches)),
        forest=list(map(Stretch.model_validate, found.forest)),
        correlation=Correlation.model_validate(vars(found.correlation) | curves),
    )


@router.post("/gallery", dependencies=[HEAVY])
def gallery(question: GalleryQuestion, build: Current) -> list[Tile]:
    """Several stars, each with the median of its neighbors."""
    stars = zip(question.ids, map(build.neighborhood, question.ids), strict=True)
    return [Tile(source_id=i, flux=curve(near.flux), median=curve(near.stack.median)) for i, near in stars]


@router.post("/headlines")
def headlines(question: HeadlinesQuestion, build: Current) -> list[Headline]:
    """A few words on each of several stars. An atlas without verdicts has none."""
    atlas = build.atlas
    if "oddness" not in atlas.scores:
        return []
    names = ["source_id", "verdict", "feature_kind", "feature_wavelength", "defects"]
    stars = records(atlas.table(atlas.stars.rows_of(question.ids), names))
    return [Headline.model_validate(one | {"detail": _detail(one)}) for one in stars]


def _detail(star: dict[str, Any]) -> str:
    kind, wavelength = star["feature_kind"], star["feature_wavelength"]
    if star["verdict"] == "double-lined":
        return ""
    if kind and wavelength is not None and math.isfinite(wavelength):
        return f"{kind} at {wavelength:.1f} nm"
    return kind or star["defects"] or ""


def _ranks(values: dict[str, Any], scores: list[str]) -> list[Rank]:
    spread = (values["weirdness_rank_best"], values["weirdness_rank_worst"])
    return [
        Rank(by=name, rank=values[f"{name}_rank"], range=spread if name == "weirdness" else None)
        for name in scores
    ]
