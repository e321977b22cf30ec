"""Any panel of the page as a figure for a journal, and the selection as a report."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from oddstar.analysis.stacks import Stack
from oddstar.errors import InputError
from oddstar.figures.drawing.boxes import Key
from oddstar.figures.drawing.files import render
from oddstar.figures.drawing.rulers import Ruler
from oddstar.figures.drawing.style import GRAY, PAGE_INCHES, WARM
from oddstar.figures.labels import column_label, unit_named
from oddstar.figures.page import PAGE, report_files
from oddstar.figures.panels import curves
from oddstar.figures.panels.histograms import HistogramPanel, Tally
from oddstar.figures.panels.scatter import ColorBar, Coordinate, Mark, ScatterPanel
from oddstar.figures.panels.spectra import Span, SpectraPanel
from oddstar.figures.plates import Panel
from oddstar.figures.sample.choice import choose_sample
from oddstar.figures.sample.sections import sample_contents
from oddstar.portal import limits
from oddstar.portal.coloring import colors_of
from oddstar.portal.dependencies import HEAVY, OWNER_ONLY, Current
from oddstar.portal.requests import (
    Axis,
    ColumnName,
    HistogramQuestion,
    Name,
    Number,
    OneStar,
    PictureQuestion,
    Plotted,
    Range,
    Series,
    Where,
)
from oddstar.portal.responses import Download
from oddstar.portal.routes.panels import Marked, histograms_of, marked_rows
from oddstar.portal.routes.stacks import ModelFlux, scaled_to
from oddstar.portal.session import Build

router = APIRouter(prefix="/figures", dependencies=[HEAVY], default_response_class=Download)

_MEDIA_TYPES = {"png": "image/png", "pdf": "application/pdf"}
_SCATTER_INCHES = 4.4  # The longer side of the frame.

ShownUnit = Literal["nm", "angstrom", "micron"]
Outline = Annotated[list[tuple[Number, Number]], Field(min_length=1, max_length=1000)]


class Figure(BaseModel):
    format: Literal["png", "pdf"] = "png"


class ScatterFigure(Figure, PictureQuestion):
    map: Literal["viridis", "plasma", "cividis", "RdBu"] = "viridis"
    sun: bool = False
    marked: Marked | None = None
    outlines: Annotated[list[Outline], Field(max_length=limits.SERIES)] = []


class HistogramFigure(Figure, HistogramQuestion):
    log_counts: bool = False


class SpectraFigure(Figure):
    """With the page's choices for all its spectra."""

    range: Range | None = None
    unit: ShownUnit = "nm"
    lines: bool = True
    bands: bool = True


class NamedModel(ModelFlux):
    name: Name


class StacksFigure(SpectraFigure, Plotted):
    model: NamedModel | None = None


class ComparisonFigure(SpectraFigure):
    first: Series
    second: Series | None = None


class StarFigure(SpectraFigure, OneStar):
    pass


class ReportQuestion(Where):
    by: ColumnName | None = None
    unit: ShownUnit = "nm"


@router.post("/scatter")
def scatter_figure(question: ScatterFigure, build: Current) -> Response:
    colors, color, marked, frame = colors_of(build, question), question.color, question.marked, question.frame
    rows = marked_rows(build, question.where, marked).tolist() if marked else []
    ranked = marked is not None and marked.around is None
    keys = [Key(one.name, one.color) for one in colors.categories or ()]
    if color.kind == "density":
        bar = ColorBar("Overlapping stars", True, question.map, whole=True)
    else:
        label = column_label(color.column, build.atlas.units)
        bar = ColorBar(type(label)(label + ", maximum" * color.maximum), color.log, question.map)
    panel = ScatterPanel(
        _coordinate(build, question.x, frame.x),
        _coordinate(build, question.y, frame.y),
        colors.shading,
        bar if colors.categories is None else [key.color for key in keys],
        keys + [Key("In no group" if color.kind == "groups" else "Missing", GRAY)] * colors.any_missing,
        selected=build.select(question.where).mask if question.where.strip() else None,
        tint=0.45 if color.kind == "groups" else 0.1,
        marks=[Mark(row, str(rank)) for rank, row in enumerate(rows, 1) if ranked],
        around=[] if ranked else rows,
        outlines=list(map(np.array, question.outlines)),
        sun=question.sun,
        page_size=(frame.width / question.ratio, frame.height / question.ratio),
    )
    scale = _SCATTER_INCHES / max(frame.width, frame.height)
    width = max(scale * frame.width + (1.3 if colors.categories is None else 0.7), 3.5)
    return _file(
        build, question, panel, (width, scale * frame.height + 0.6 + _legend_inches(panel.keys, width))
    )


@router.post("/histogram")
def histogram_figure(question: HistogramFigure, build: Current) -> Response:
    counted = zip(question.series, histograms_of(build, question), strict=True)
    tallies = [Tally(one.name, one.color, histogram) for one, histogram in counted]
    label = column_label(question.column, build.atlas.units)
    rows = len(tallies[0].histogram.categories or ())
    height = max(3.4, 1.2 + 0.14 * rows) + _legend_inches(tallies, 5)
    return _file(
        build, question, HistogramPanel(label, tallies, question.log, question.log_counts), (5, height)
    )


@router.post("/stacks")
def stacks_figure(question: StacksFigure, build: Current) -> Response:
    series = [one for one in question.series if len(build.select(one.cut))] or question.series
    panel = _stacks_panel(question, [(one.name, one.color, build.stack(one.cut)) for one in series])
    if model := question.model:
        flux = scaled_to(build, model, series[-1].cut)
        panel = replace(
            panel,
            curves=[*panel.curves, curves.model_curve(model.name, flux)],
            lower=[*panel.lower, curves.model_curve("", flux - panel.curves[-1].values)],
            note=f"{panel.note} Model: scaled to, and minus, {series[-1].name}.",
        )
    return _spectra_file(build, question, panel)


@router.post("/comparison")
def comparison_figure(question: ComparisonFigure, build: Current) -> Response:
    first, second = question.first, question.second
    found = build.select(first.cut).compare(second.cut if second else None)
    other = (second.name, second.color) if second else ("The rest", GRAY)
    panel = _stacks_panel(question, [(*other, found.second), (first.name, first.color, found.first)])
    spans = [
        Span(low, high, WARM, "Where they differ") for low, high in found.stretches["low", "high"].rows()
    ]
    return _spectra_file(build, question, replace(panel, spans=spans))


@router.post("/star")
def star_figure(question: StarFigure, build: Current) -> Response:
    near = curves.neighborhood_panel(build.neighborhood(question.source_id), bands=question.bands)
    others, own = near.curves
    named = [others, replace(own, name=own.name.replace("Star", question.source_id))]
    panel = curves.explanation_panel(build.explain(question.source_id), named)
    return _spectra_file(build, question, replace(panel, note=near.note))


@router.post("/report", dependencies=[OWNER_ONLY])
def report(question: ReportQuestion, build: Current) -> Response:
    """The page of ``oddstar report --where``, with its tables inside. It has no notes."""
    sample = choose_sample(build.atlas, question.where, question.by)
    contents = sample_contents(sample, unit_named(question.unit))
    return Download(report_files(contents, simulated=build.atlas.stars.origin.simulated, alone=True)[PAGE])


def _stacks_panel(figure: SpectraFigure, stacks: list[tuple[str, str, Stack]]) -> SpectraPanel:
    drawn = []
    for name, color, stack in stacks:
        sample = f"random {stack.stars:,} of " * (stack.stars < stack.selected)
        title = f"{name[:40]} ({sample}{stack.selected:,})"
        drawn.append(curves.stack_curve(title, color, stack, bands=figure.bands))
    notes = [
        "Line: median.",
        curves.BAND_NOTE * figure.bands,
        f"Below: minus {stacks[0][0]}." * (len(stacks) > 1),
    ]
    note = " ".join(filter(None, notes))
    return SpectraPanel(stacks[0][2].wavelength, drawn, curves.differences(drawn), "Difference", note=note)


def _spectra_file(build: Build, figure: SpectraFigure, panel: SpectraPanel) -> Response:
    panel = replace(panel, limits=figure.range, unit=unit_named(figure.unit), lines=figure.lines)
    height = 2.9 + 0.7 * bool(panel.lower) + _legend_inches(panel.keys, PAGE_INCHES)
    return _file(build, figure, panel, (PAGE_INCHES, height))


def _legend_inches(entries: Sequence[Key | Tally], width: float) -> float:
    return 0.15 * np.ceil(sum(0.35 + min(0.055 * len(one.name), 3.2) for one in entries) / (0.8 * width))


def _file(build: Build, figure: Figure, panel: Panel, inches: tuple[float, float]) -> Response:
    (content,) = render(panel.draw, inches, [figure.format], simulated=build.atlas.stars.origin.simulated)
    return Response(content, media_type=_MEDIA_TYPES[figure.format])


def _coordinate(build: Build, axis: Axis, ends: tuple[float, float]) -> Coordinate:
    if axis.log and max(map(abs, ends)) > np.log10(limits.LARGEST_VALUE):
        raise InputError("This view is too wide for a figure. Zoom in.")
    if axis.log and abs(ends[1] - ends[0]) < 1e-12:
        raise InputError("This view is too narrow for a figure. Zoom out.")
    ruler = Ruler(column_label(axis.column, build.atlas.units), ends, axis.log)
    return Coordinate(build.numbers(axis.column, axis.log).values, ruler)
