"""Single stars."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter
from pydantic import BaseModel, Field

from oddstar.atlas.atlas import Atlas
from oddstar.cuts.text import quote_text
from oddstar.portal import limits
from oddstar.portal.dependencies import HEAVY, Current
from oddstar.portal.requests import OneStar, StarId
from oddstar.portal.responses import Answer, Cell, Curve, Stack, curve, records
from oddstar.spectra.ids import GAIA_PREFIX

router = APIRouter()

_SIMBAD = "https://simbad.cds.unistra.fr/simbad/"
_GAIA_QUERY = "https://gea.esac.esa.int/tap-server/tap/sync"


class GalleryQuestion(BaseModel):
    ids: Annotated[list[StarId], Field(max_length=limits.GALLERY_STARS)]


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
    label: str | None
    note: str | None
    values: dict[str, Cell]
    ranks: list[Rank]
    links: list[Link]
    flux: Curve
    flux_error: Curve | None
    residual: Curve
    stack: Stack
    neighbors: list[Neighbor]
    neighbors_cut: str


class Stretch(Answer):
    low: float
    high: float
    text: str


class Explanation(Answer):
    verdict: str
    summary: str
    expected: Curve
    stretches: list[Stretch]
    forest: list[Stretch]


class Tile(Answer):
    source_id: str
    flux: Curve
    median: Curve


@router.post("/star")
def star(question: OneStar, build: Current) -> Star:
    """A star's columns, and its spectrum beside those of its neighbors."""
    atlas = build.atlas
    (values,) = records(atlas.table(atlas.stars.rows_of([question.source_id])))
    source_id = values["source_id"]
    near = build.neighborhood(source_id)
    own = {field: values.pop(column) for column, field in atlas.columns.user_names.items()}
    return Star(
        source_id=source_id,
        label=own["label"],
        note=own["note"],
        values=values,
        ranks=_ranks(values),
        links=_links(atlas, values),
        flux=curve(near.flux),
        flux_error=None if near.flux_error is None else curve(near.flux_error),
        residual=curve(near.residual),
        stack=Stack.of(near.stack),
        neighbors=Neighbor.each(atlas.columns.listing(near.rows, [], distance=near.distance)),
        neighbors_cut=f"neighbors({quote_text(source_id)}, {len(near.rows)})",
    )


@router.post("/explanation", dependencies=[HEAVY])
def explanation(question: OneStar, build: Current) -> Explanation:
    """Why a star is odd."""
    found = build.explain(question.source_id)
    return Explanation(
        verdict=found.verdict,
        summary=found.summary,
        expected=curve(found.expected),
        stretches=list(map(Stretch.model_validate, found.stretches)),
        forest=list(map(Stretch.model_validate, found.forest)),
    )


@router.post("/gallery", dependencies=[HEAVY])
def gallery(question: GalleryQuestion, build: Current) -> list[Tile]:
    """Several stars, each with the median of its neighbors."""
    stars = zip(question.ids, map(build.neighborhood, question.ids), strict=True)
    return [Tile(source_id=i, flux=curve(near.flux), median=curve(near.stack.median)) for i, near in stars]


def _ranks(values: dict[str, Any]) -> list[Rank]:
    spread = (values["weirdness_rank_best"], values["weirdness_rank_worst"])
    return [
        Rank(by="weirdness", rank=values["weirdness_rank"], range=spread),
        Rank(by="surprise", rank=values["surprise_rank"]),
    ]


def _links(atlas: Atlas, values: dict[str, Any]) -> list[Link]:
    """Where to read about a star. A simulated star has no links, since its id may be a real one's."""
    source_id, ra, dec = values["source_id"], values.get("ra"), values.get("dec")
    if atlas.stars.origin.simulated:
        return []
    if atlas.stars.gaia_ids:
        query = f"SELECT * FROM gaiadr3.gaia_source WHERE source_id = {source_id}"
        return [
            _link("SIMBAD", f"{_SIMBAD}sim-id", Ident=f"{GAIA_PREFIX}{source_id}"),
            _link("Gaia archive", _GAIA_QUERY, REQUEST="doQuery", LANG="ADQL", FORMAT="json", QUERY=query),
        ]
    if isinstance(ra, float) and isinstance(dec, float):
        return [_link("SIMBAD", f"{_SIMBAD}sim-coo", Coord=f"{ra:.6f} {dec:+.6f}", Radius="0.1")]
    return [] if source_id.isdigit() else [_link("SIMBAD", f"{_SIMBAD}sim-id", Ident=source_id)]


def _link(title: str, address: str, **query: str) -> Link:
    return Link(title=title, url=f"{address}?{urlencode(query)}")
