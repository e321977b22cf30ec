"""What the atlas holds."""

from typing import Final, Literal

from fastapi import APIRouter, Request

from oddstar.atlas.atlas import Atlas
from oddstar.cuts.text import quote_text
from oddstar.portal import findings, limits, presets
from oddstar.portal.dependencies import OWNER_ONLY, Current, IsOwner
from oddstar.portal.presets import Preset
from oddstar.portal.responses import Answer, Found
from oddstar.portal.session import is_numeric
from oddstar.spectra.lines import BY_IMPORTANCE, Line
from oddstar.spectra.spectra import Origin
from oddstar.work.groups import MAX_NAME, PALETTE
from oddstar.work.labels import MAX_LABEL, MAX_NOTE

router = APIRouter()

_COUNTED: Final = ("thumb", "star_class")


class Column(Answer):
    name: str
    unit: str
    numeric: bool
    term: str
    """How the column is written in a cut."""


class Group(Answer):
    id: str
    name: str
    color: str
    cut: str
    size: int


class LabelCount(Answer):
    field: Literal["thumb", "star_class", "note"]
    label: str
    size: int
    cut: str


class Limits(Answer):
    """The most that the server takes, so that the page need not know."""

    label: int = MAX_LABEL
    note: int = MAX_NOTE
    group_name: int = MAX_NAME
    body_bytes: int = limits.BODY_BYTES
    model_bytes: int = limits.MODEL_BYTES
    picture_side: int = limits.PICTURE_SIDE
    picture_pixels: int = limits.PICTURE_PIXELS
    series: int = limits.SERIES


class Description(Answer):
    revision: str
    stars_revision: str
    """Changes with the build and its columns, but not with labels or groups."""
    key: str
    name: str
    stars: int
    survey: str
    simulated: bool
    credit: str
    owner: bool
    reports_selection: bool
    columns: list[Column]
    user_columns: dict[str, str]
    """The column that holds each field of a label."""
    ranking: str
    presets: list[Preset]
    table_columns: list[str]
    example_cut: str
    groups: list[Group]
    labels: list[LabelCount]
    palette: list[str]
    wavelength: list[float]
    lines: list[Line]
    limits: Limits


class Findings(Answer):
    verdicts: list[Found]
    lines: list[Found]


class Recipe(Answer):
    script: str


@router.get("/atlas")
def describe(request: Request, owner: IsOwner) -> Description:
    """The atlas's columns, plots, groups and wavelengths, and what this visitor may do."""
    served = request.app.state.served
    revision = served.revision()  # Before the atlas is read, so that the page never takes old for new.
    build = served.current()
    atlas: Atlas = build.atlas
    columns = atlas.columns
    origin = atlas.stars.origin
    return Description(
        revision=revision,
        stars_revision=atlas.stars.build_id
        + columns.work.revision("measurements")
        + columns.simbad_version(),
        key=build.key if owner else "",
        name=atlas.path.resolve().name,
        stars=len(atlas),
        survey="" if origin.survey == Origin.survey else origin.survey,
        simulated=origin.simulated,
        credit=origin.credit,
        owner=owner and atlas.writable,
        reports_selection=owner and request.app.state.access.embedded,
        columns=_columns(atlas),
        user_columns=columns.user_columns,
        ranking=atlas.ranking,
        presets=presets.presets(atlas),
        table_columns=presets.table_columns(atlas),
        example_cut=presets.example_cut(atlas),
        groups=_groups(atlas),
        labels=_labels(atlas),
        palette=list(PALETTE),
        wavelength=atlas.stars.wavelength.tolist(),
        lines=BY_IMPORTANCE,
        limits=Limits(),
    )


@router.post("/findings")
def found_by_build(build: Current) -> Findings:
    """The stars of each verdict, and those that are odd at the lines where most are."""
    return Findings(verdicts=findings.verdicts(build.atlas), lines=findings.busiest_lines(build.atlas))


@router.post("/recipe", dependencies=[OWNER_ONLY])
def recipe(build: Current) -> Recipe:
    """The commands that make the atlas and its columns again. They name the owner's files."""
    return Recipe(script=build.atlas.recipe())


def _columns(atlas: Atlas) -> list[Column]:
    units, measured = atlas.units, atlas.measurements.by_column()
    return [
        Column(
            name=name,
            unit=units.get(name, ""),
            # After a rebuild, loading a measurement would mean making it again.
            numeric=name in measured or is_numeric(atlas.column(name)),
            term=atlas.columns.pin(name),
        )
        for name in atlas.column_names
    ]


def _groups(atlas: Atlas) -> list[Group]:
    return [
        Group(id=g.id, name=g.name, color=g.color, cut=g.cut, size=g.present) for g in atlas.groups.list()
    ]


def _labels(atlas: Atlas) -> list[LabelCount]:
    table, names = atlas.labels.table().filter("in_atlas"), atlas.columns.user_columns
    counts = [
        LabelCount(field=field, label=label, size=size, cut=f"{names[field]} = {quote_text(label)}")
        for field in _COUNTED
        for label, size in table[field].drop_nulls().value_counts().sort(field).iter_rows()
    ]
    if notes := table["note"].count():
        cut = f"{names['note']} IS NOT NULL"
        counts.append(LabelCount(field="note", label="with a note", size=notes, cut=cut))
    return counts
