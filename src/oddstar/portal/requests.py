"""The parts that requests are made of, checked as they arrive."""

from typing import Annotated, Literal, Self

import polars as pl
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from oddstar.analysis import pixels
from oddstar.cuts import text as cuts
from oddstar.portal import limits
from oddstar.work.labels import MAX_LABEL, MAX_NOTE, Thumb, label_table

Cut = Annotated[str, Field(max_length=cuts.MAX_LENGTH, examples=["weirdness > 0.6"])]
ColumnName = Annotated[str, Field(max_length=500, examples=["weirdness"])]
Name = Annotated[str, Field(max_length=500)]
StarId = Annotated[str, Field(max_length=500, description="Text, since ids do not fit a JavaScript number.")]
Color = Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")]
Number = Annotated[float, Field(ge=-10 * limits.LARGEST_VALUE, le=10 * limits.LARGEST_VALUE)]
Side = Annotated[int, Field(ge=1, le=limits.PICTURE_SIDE)]
TableFormat = Literal["csv", "ecsv", "fits", "vot", "parquet"]


def _distinct(ends: tuple[float, float]) -> tuple[float, float]:
    if abs(ends[1] - ends[0]) <= 1e-100 + 1e-13 * abs(ends[0]):
        raise ValueError("the two limits must differ")
    return ends


Range = Annotated[tuple[Number, Number], AfterValidator(_distinct)]


class Where(BaseModel):
    where: Cut = ""


class OneStar(BaseModel):
    source_id: StarId


class Series(BaseModel):
    """A named and colored set of stars on a plot."""

    name: Name
    color: Color
    cut: Cut
    beneath: bool = False
    """Whether every other series colors a star first."""


def _few_searches(series: list[Series]) -> list[Series]:
    if sum(one.cut.lower().count("neighbors") for one in series) > cuts.MAX_SEARCHES:
        raise ValueError(f"together they may use neighbors() {cuts.MAX_SEARCHES} times")
    return series


SeriesList = Annotated[list[Series], Field(max_length=limits.SERIES), AfterValidator(_few_searches)]


class Plotted(BaseModel):
    series: Annotated[SeriesList, Field(min_length=1)]


class HistogramQuestion(Plotted):
    column: ColumnName
    log: bool = False
    limits: Range | None = None


StarClass = Annotated[str, Field(max_length=MAX_LABEL)]
Note = Annotated[str, Field(max_length=MAX_NOTE)]


class Label(BaseModel):
    thumb: Thumb
    star_class: StarClass
    note: Note


def _few_labels(labels: object) -> object:
    """Pydantic checks a dictionary's length only after it has checked every entry."""
    if isinstance(labels, dict) and len(labels) > limits.VISITOR_LABELS:
        raise ValueError(f"a request may carry {limits.VISITOR_LABELS:,} labels")
    return labels


VisitorLabels = Annotated[dict[StarId, Label], Field(default_factory=dict), BeforeValidator(_few_labels)]


def visitor_table(labels: dict[str, Label]) -> pl.DataFrame:
    """A visitor's labels, with the columns of the atlas's own."""
    return label_table([(key, one.thumb, one.star_class, one.note) for key, one in labels.items()])


class Axis(BaseModel):
    column: ColumnName
    log: bool = False


class Plane(BaseModel):
    x: Axis
    y: Axis


class Frame(BaseModel):
    """Left to right and bottom to top; log10 of the values on a log axis."""

    x: Range
    y: Range
    width: Side
    height: Side

    @model_validator(mode="after")
    def _small_enough(self) -> Self:
        if self.width * self.height > limits.PICTURE_PIXELS:
            raise ValueError(f"a picture may have {limits.PICTURE_PIXELS:,} pixels")
        return self

    def as_pixels(self) -> pixels.Frame:
        return pixels.Frame(self.x, self.y, self.width, self.height)


class Coloring(BaseModel):
    kind: Literal["column", "density", "groups"] = "density"
    column: ColumnName = "weirdness"
    maximum: bool = False
    log: bool = False
    limits: Range | None = None

    @model_validator(mode="after")
    def _usable_limits(self) -> Self:
        if self.limits and not (0 if self.log else -float("inf")) < self.limits[0] < self.limits[1]:
            raise ValueError("color limits must rise, and be positive on a log scale")
        return self


class PictureQuestion(Plane, Where):
    frame: Frame
    ratio: Annotated[float, Field(ge=0.1, le=2)] = 1
    color: Coloring = Coloring()
    series: SeriesList = []
