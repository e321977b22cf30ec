"""Any panel of the page as a figure for a journal."""

from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from oddstar.errors import InputError
from oddstar.figures import panels, scatter
from oddstar.figures.style import column_label
from oddstar.portal import limits
from oddstar.portal.coloring import colors_of
from oddstar.portal.dependencies import HEAVY, Current
from oddstar.portal.requests import (
    Axis,
    HistogramQuestion,
    Name,
    Number,
    OneStar,
    PictureQuestion,
    Plotted,
    Range,
)
from oddstar.portal.responses import Download
from oddstar.portal.routes.panels import Marked, histograms_of, marked_rows
from oddstar.portal.session import Build

router = APIRouter(prefix="/figures", dependencies=[HEAVY], default_response_class=Download)

_MEDIA_TYPES = {"png": "image/png", "pdf": "application/pdf"}
_MODEL_COLOR = "#d9620f"


class Figure(BaseModel):
    format: Literal["png", "pdf"] = "png"


class ScatterFigure(Figure, PictureQuestion):
    map: Literal["viridis", "plasma", "cividis", "RdBu"] = "viridis"
    equal: bool = False
    sun: bool = False
    marked: Marked | None = None


class HistogramFigure(Figure, HistogramQuestion):
    log_counts: bool = False


class Model(BaseModel):
    name: Name
    flux: Annotated[list[Number | None], Field(fail_fast=True)]


class StacksFigure(Figure, Plotted):
    range: Range | None = None
    model: Model | None = None


class StarFigure(Figure, OneStar):
    range: Range | None = None


@router.post("/scatter")
def scatter_figure(question: ScatterFigure, build: Current) -> Response:
    rows = marked_rows(build, question.where, question.marked).tolist() if question.marked else []
    panel = scatter.ScatterPanel(
        _axis(build, question.x, question.frame.x),
        _axis(build, question.y, question.frame.y),
        _color(build, question),
        # Groups are drawn whole, and the selection is one of them.
        build.select(question.where).mask if question.where and question.color.kind != "groups" else None,
        [scatter.Mark(row, str(rank)) for rank, row in enumerate(rows, 1)],
        question.equal,
        sun=question.sun,
    )
    return _file(build, panel, question)


@router.post("/histogram")
def histogram_figure(question: HistogramFigure, build: Current) -> Response:
    counted = zip(question.series, histograms_of(build, question), strict=True)
    series = [panels.Series(one.name, one.color, histogram) for one, histogram in counted]
    label = column_label(question.column, build.atlas.units)
    return _file(build, panels.HistogramPanel(label, series, question.log, question.log_counts), question)


@router.post("/stacks")
def stacks_figure(question: StacksFigure, build: Current) -> Response:
    series = []
    for one in [one for one in question.series if len(build.select(one.cut))] or question.series:
        stack = build.stack(one.cut)
        sample = f"{stack.stars:,} of " if stack.stars < stack.selected else ""
        series.append(panels.Series(f"{one.name} ({sample}{stack.selected:,})", one.color, stack))
    model = question.model
    if model and len(model.flux) != len(build.atlas.stars.wavelength):
        raise InputError("The model is not on the atlas's wavelengths. Upload it again.")
    models = [panels.Series(model.name, _MODEL_COLOR, np.array(model.flux, float))] if model else []
    return _file(build, panels.StackPanel(series, question.range, models), question)


@router.post("/star")
def star_figure(question: StarFigure, build: Current) -> Response:
    star = build.neighborhood(question.source_id)
    return _file(build, panels.StarPanel(question.source_id, star, question.range), question)


def _file(build: Build, panel: panels.Panel, figure: Figure) -> Response:
    content = panels.panel_file(panel, figure.format, simulated=build.atlas.stars.origin.simulated)
    return Response(content, media_type=_MEDIA_TYPES[figure.format])


def _axis(build: Build, axis: Axis, ends: tuple[float, float]) -> scatter.Axis:
    if axis.log and max(map(abs, ends)) > np.log10(limits.LARGEST_VALUE):
        raise InputError("This view is too wide for a figure. Zoom in.")
    values, label = build.numbers(axis.column, False).values, column_label(axis.column, build.atlas.units)
    return scatter.Axis(values, label, (10 ** ends[0], 10 ** ends[1]) if axis.log else ends, axis.log)


def _color(build: Build, question: ScatterFigure) -> scatter.ColorScale | list[scatter.Category] | None:
    colors, color = colors_of(build, question), question.color
    if colors.shading.limits is None:
        return None
    if colors.categories is not None:
        rows, members = np.arange(len(build.atlas)), zip(colors.categories, colors.members, strict=True)
        return [scatter.Category(one.name, one.color, np.isin(rows, own)) for one, own in members if len(own)]
    low, high = (10**limit if color.log else limit for limit in colors.shading.limits)
    values, label = build.numbers(color.column, False).values, column_label(color.column, build.atlas.units)
    return scatter.ColorScale(values, label, (low, high), color.log, question.map, color.maximum)
