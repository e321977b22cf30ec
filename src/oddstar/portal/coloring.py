"""What a panel's colors stand for. The picture on the page and the saved figure both start here."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.analysis.raster import Shading, category_shading
from oddstar.cuts.text import quote_text
from oddstar.portal.requests import PictureQuestion
from oddstar.portal.session import Build, is_numeric
from oddstar.work.groups import COLORS


@dataclass(frozen=True)
class Category:
    name: str
    color: str


_RARER = Category("Other", "#7f6ad6")


@dataclass(frozen=True, eq=False)
class Colors:
    shading: Shading
    any_missing: bool = False
    categories: list[Category] | None = None
    """What the shades 1, 2, ... stand for, if they are not quantities."""


def colors_of(build: Build, question: PictureQuestion) -> Colors:
    color = question.color
    if color.kind == "density":
        return Colors(Shading(None, None))
    if color.kind == "groups":
        return _by_groups(build, question)
    if not is_numeric(build.atlas.column(color.column)):
        return _by_category(build, color.column)
    numbers = build.numbers(color.column, color.log)
    low, high = (
        (np.log10(color.limits) if color.log else color.limits) if color.limits else numbers.robust_limits
    )
    return Colors(Shading(numbers.values, (low, high), color.maximum), any_missing=numbers.any_missing)


def category_cut(build: Build, column: str, category: str) -> str:
    """The cut that selects one value of a text column or a flag."""
    term = build.atlas.columns.pin(column)
    if build.atlas.column(column).dtype == pl.Boolean:
        return term if category == "true" else f"{term} = FALSE"
    return f"{term} = {quote_text(category)}"


def _of_categories(
    build: Build, categories: list[Category], members: list[NDArray[np.int64]], any_missing: bool
) -> Colors:
    shading = category_shading(len(build.atlas), members)
    return Colors(shading, any_missing, categories)


def _by_category(build: Build, column: str) -> Colors:
    binning = build.atlas.columns.binning(column, len(COLORS), None, False)
    named = [Category(name, color) for name, color in zip(binning.categories or (), COLORS, strict=False)]
    categories = [*named, _RARER] if len(binning.members[-1]) else named
    members = binning.members[: len(categories)]
    return _of_categories(build, categories, members, sum(map(len, members)) < len(build.atlas))


def _by_groups(build: Build, question: PictureQuestion) -> Colors:
    """A star in several groups takes the color of the smallest, and any group's before the selection's."""
    layers = [(series, build.select(series.cut).rows) for series in question.series]
    layers.sort(key=lambda layer: (not layer[0].beneath, -len(layer[1])))
    categories = [Category(series.name, series.color) for series, _ in layers]
    return _of_categories(build, categories, [rows for _, rows in layers], True)
