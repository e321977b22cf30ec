"""Turning binned stars into a picture of shades, which the page colors.

A picture is (height, width, 2) uint8: a shade and an opacity. Shade 0 is the gray of a missing value,
1 to `SHADES` run along the color bar or number the categories, and `FADED` is added outside the selection.
The page holds the colors, so a change of theme or color map needs no new picture.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from oddstar.analysis.pixels import Frame, Pixels, bin_stars
from oddstar.kernels import kernel

SHADES = 127
FADED = 128

_COUNT, _NEAREST, _HIGHEST = range(3)  # What a pixel shows of the discs that cover it.
_UNVALUED_CLAIM = 1e-9  # A star without a value shows only where no other does.
_COVERED_SHARE = 0.035  # Of the picture, if no discs overlapped.
_RADIUS_LIMITS = (1.2, 3.6)  # In the page's pixels. The least keeps a lone star visible beside a crowd.


@dataclass(frozen=True, eq=False)
class Shading:
    """What decides each pixel's shade."""

    values: NDArray[np.float64] | None
    """(n,), or None to shade by log10 of the number of overlapping stars."""
    limits: tuple[float, float] | None
    """Values at the ends of the color bar; None only for density, to fit the stars in view."""
    maximum: bool = False
    categorical: bool = False
    """Made by `category_shading`."""


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: NDArray[np.uint8]
    limits: tuple[float, float]
    in_view: int


@dataclass(frozen=True, eq=False)
class _Discs:
    """For each pixel, (height, width): the value to show, and how much the discs cover it."""

    value: NDArray[np.float64]
    opacity: NDArray[np.float32]
    stars: int


def draw(
    frame: Frame,
    x: NDArray[np.float64],
    y: NDArray[np.float64],
    shading: Shading,
    selected: NDArray[np.bool_] | None = None,
    ratio: float = 1,
) -> Picture:
    """Draw every star as a disc, the `selected` ones over the faded rest.

    Discs shrink as the view grows crowded, and where they overlap a pixel shows the nearest star, so that
    no star hides another; or the highest, if `shading` asks for the maximum. `ratio` is the number of the
    picture's pixels across one of the page's.
    """
    every = _discs(bin_stars(frame, x, y, shading.values, None, shading.maximum), shading, ratio)
    low, high = map(float, shading.limits or (0, max(every.value.max(), np.log10(3))))
    pixels = np.zeros((frame.height, frame.width, 2), np.uint8)
    _paint(every.value, every.opacity, low, high, 0 if selected is None else FADED, pixels)
    if selected is not None:
        chosen = _discs(bin_stars(frame, x, y, shading.values, selected, shading.maximum), shading, ratio)
        _paint(chosen.value, chosen.opacity, low, high, 0, pixels)
    return Picture(pixels, (low, high), every.stars)


def category_shading(count: int, members: Sequence[NDArray[np.int64]]) -> Shading:
    """Give the rows ``members[k]`` of `count` stars the shade ``k + 1``; a shared star takes the last.

    Where categories overlap, a pixel shows one star drawn by lot, with odds of 1 / (its category's size). So
    a rare category is not buried by a common one, and a few strays do not paint over a crowd. The draw is
    the maximum of log(odds) plus Gumbel noise, and the category rides along as the remainder of that number.
    """
    values, noise = np.full(count, np.nan), _lots(count)
    for number, rows in enumerate(members):
        values[rows] = noise[rows] + (_in_steps(-np.log(max(len(rows), 1))) + number)
    return Shading(values, (0, SHADES - 1), maximum=True, categorical=True)


@lru_cache(1)
def _lots(count: int) -> NDArray[np.float64]:
    return _in_steps(np.random.default_rng(0).gumbel(size=count))


def _in_steps(priority: NDArray[np.float64]) -> NDArray[np.float64]:
    """Whole multiples of `SHADES`."""
    return np.round(1000 * priority) * SHADES


def _discs(binned: Pixels, shading: Shading, ratio: float) -> _Discs:
    stars = int(binned.count.sum())
    radius = np.sqrt(_COVERED_SHARE * binned.count.size / max(stars, 1) / np.pi)
    radius = float(np.clip(radius, *np.multiply(_RADIUS_LIMITS, ratio)))
    value, opacity = np.zeros(binned.count.shape), np.zeros(binned.count.shape, np.float32)
    rule = _COUNT if shading.values is None else _HIGHEST if shading.maximum else _NEAREST
    _spread(binned.count, binned.value, _stamp(radius), rule, value, opacity)
    if shading.values is None:
        np.log10(value, out=value, where=opacity > 0)
    if shading.categorical:
        np.mod(value, SHADES, out=value, where=opacity > 0)
    return _Discs(value, opacity, stars)


def _stamp(radius: float) -> NDArray[np.float32]:
    """How far inside a disc each pixel near its center lies. Up to 1, that is its opacity too."""
    reach = int(radius + 0.499)
    steps = np.arange(-reach, reach + 1)
    return np.maximum(radius + 0.5 - np.hypot(steps, steps[:, None]), 0).astype(np.float32)


@kernel
def _spread(
    count: NDArray, binned: NDArray, stamp: NDArray, rule: int, value: NDArray, opacity: NDArray
) -> None:
    height, width = count.shape
    reach = len(stamp) // 2
    inset = np.zeros((height, width), np.float32)
    for row in range(height):
        for column in range(width):
            stars, own = count[row, column], binned[row, column]
            if stars == 0:
                continue
            for r in range(max(row - reach, 0), min(row + reach + 1, height)):
                for c in range(max(column - reach, 0), min(column + reach + 1, width)):
                    depth = stamp[r - row + reach, c - column + reach]
                    if depth == 0:
                        continue
                    if rule == _COUNT:
                        value[r, c] += stars * min(depth, 1)
                    elif rule == _NEAREST:
                        claim = depth if own == own else depth * np.float32(_UNVALUED_CLAIM)
                        if claim > inset[r, c]:
                            value[r, c], inset[r, c] = own, claim
                    elif opacity[r, c] == 0 or own > value[r, c] or np.isnan(value[r, c]):
                        value[r, c] = own
                    opacity[r, c] += depth


@kernel
def _paint(value: NDArray, opacity: NDArray, low: float, high: float, offset: int, pixels: NDArray) -> None:
    scale = (SHADES - 1) / (high - low)
    for row in range(len(value)):
        for column in range(value.shape[1]):
            if opacity[row, column] > 0:
                place = (value[row, column] - low) * scale
                shade = int(min(max(place, 0), SHADES - 1) + 1.5) if place == place else 0
                pixels[row, column, 0] = shade + offset
                pixels[row, column, 1] = int(255 * min(opacity[row, column], 1))
