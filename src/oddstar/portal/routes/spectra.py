"""Stacks, single stars and model spectra."""

import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Response
from pydantic import Base64Bytes, BaseModel, Field

from oddstar.atlas.atlas import Atlas
from oddstar.cuts.text import quote_text
from oddstar.errors import InputError
from oddstar.portal import limits
from oddstar.portal.dependencies import HEAVY, Current, IsOwner
from oddstar.portal.requests import OneStar, Plotted, StarId, Where
from oddstar.portal.responses import answer, curve, records, stack_record
from oddstar.spectra.ids import GAIA_PREFIX
from oddstar.spectra.spectra import Spectra

router = APIRouter()

_SIMBAD = "https://simbad.cds.unistra.fr/simbad/"
_GAIA_QUERY = "https://gea.esac.esa.int/tap-server/tap/sync"
_PACKED = (b"PK", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"PAR1")


class GalleryQuestion(BaseModel):
    ids: Annotated[list[StarId], Field(max_length=limits.GALLERY_STARS)]


class ModelQuestion(Where):
    content: Base64Bytes
    air: bool | None = None
    unit: Literal["nm", "angstrom"] | None = None
    resolving_power: Annotated[float, Field(ge=1, le=1e7)] | None = None


@router.post("/stacks", dependencies=[HEAVY])
def stacks(question: Plotted, build: Current) -> Response:
    """The median and band of each series, or null for one without stars."""
    cuts = [one.cut for one in question.series]
    return answer([stack_record(build.stack(cut)) if len(build.select(cut)) else None for cut in cuts])


@router.post("/star")
def star(question: OneStar, build: Current) -> Response:
    """A star's columns, and its spectrum beside those of its neighbors."""
    atlas = build.atlas
    (values,) = records(atlas.table(atlas.stars.rows_of([question.source_id])))
    source_id = values["source_id"]
    near = build.neighborhood(source_id)
    return answer(
        {
            "source_id": source_id,
            **{field: values.pop(column) for column, field in atlas.columns.user_names.items()},
            "values": values,
            "ranks": _ranks(values),
            "links": _links(atlas, values),
            "flux": curve(near.flux),
            "flux_error": None if near.flux_error is None else curve(near.flux_error),
            "residual": curve(near.residual),
            "stack": stack_record(near.stack),
            "neighbors": records(atlas.columns.listing(near.rows, [], distance=near.distance)),
            "neighbors_cut": f"neighbors({quote_text(source_id)}, {len(near.rows)})",
        }
    )


@router.post("/explanation", dependencies=[HEAVY])
def explanation(question: OneStar, build: Current) -> Response:
    """Why a star is odd."""
    found = build.explain(question.source_id)
    stretches = {
        name: [{"low": one.low, "high": one.high, "text": one.text} for one in getattr(found, name)]
        for name in ("stretches", "forest")
    }
    return answer(
        {"verdict": found.verdict, "summary": found.summary, "expected": curve(found.expected)} | stretches
    )


@router.post("/gallery", dependencies=[HEAVY])
def gallery(question: GalleryQuestion, build: Current) -> Response:
    """Several stars, each with the median of its neighbors."""
    stars = zip(question.ids, map(build.neighborhood, question.ids), strict=True)
    return answer(
        [{"source_id": i, "flux": curve(near.flux), "median": curve(near.stack.median)} for i, near in stars]
    )


@router.post("/model", dependencies=[HEAVY])
def model(question: ModelQuestion, build: Current, owner: IsOwner) -> Response:
    """An uploaded spectrum as the survey would see it, scaled to the stack of a selection."""
    if not owner and question.content.startswith(_PACKED):
        raise InputError("This server takes no compressed files from visitors. Upload plain text or FITS.")
    onto = build.stack(question.where)
    return answer(
        {"flux": curve(build.atlas.overlay(_read_upload(question), question.resolving_power, onto=onto))}
    )


def _read_upload(question: ModelQuestion) -> Spectra:
    from oddstar.formats.reading import read

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "upload")
        file.write_bytes(question.content)
        try:
            return read(file, air=question.air, wavelength_unit=question.unit)
        except InputError as error:
            raise InputError(str(error).replace(str(file), "The uploaded file")) from None


def _ranks(values: dict[str, Any]) -> list[dict[str, Any]]:
    spread = [values["weirdness_rank_best"], values["weirdness_rank_worst"]]
    return [
        {"by": "weirdness", "rank": values["weirdness_rank"], "range": spread},
        {"by": "surprise", "rank": values["surprise_rank"], "range": None},
    ]


def _links(atlas: Atlas, values: dict[str, Any]) -> list[dict[str, str]]:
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


def _link(title: str, address: str, **query: str) -> dict[str, str]:
    return {"title": title, "url": f"{address}?{urlencode(query)}"}
