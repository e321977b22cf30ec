"""The scale along one side of a plot, and the numbers written on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

Ticks = list[tuple[float, str]]

# The round numbers of a decade, from the most to the fewest.
_DECADES = ((1, 1.5, 2, 3, 4, 6), (1, 2, 5), (1, 3), (1,))
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Ruler:
    """A labeled scale. A *place* on it is a value, or on a log scale the value's log10."""

    label: str
    ends: tuple[float, float]
    """The places at the left and right, or at the bottom and top."""
    log: bool = False
    whole: bool = False
    """Whether it counts things."""
    names: Sequence[str] | None = None
    """What to write at 0, 1, 2, ... in place of numbers."""

    def ticks(self, most: int) -> Ticks:
        """The places and texts of about `most` round values, and of at least two."""
        if self.names is not None:
            return list(enumerate(self.names))
        low, high = sorted(self.ends)
        if not self.log:
            return _even(low, high, most, self.whole)
        if high - low < 0.6:
            return [(math.log10(value), text) for value, text in _even(10**low, 10**high, most, self.whole)]
        powers = np.arange(math.floor(low), math.ceil(high) + 1)
        for digits in _DECADES:
            places = np.add.outer(powers, np.log10(digits)).ravel()
            finer = places[(places >= low) & (places <= high)]
            finer = finer[np.isclose(10**finer, np.round(10**finer))] if self.whole else finer
            if digits is _DECADES[0] or len(finer) > 1:
                chosen = finer
            if len(finer) <= most:
                break
        return [(place, _short(10**place)) for place in chosen[:: max((len(chosen) - 1) // most + 1, 1)]]


def ends_around(places: ArrayLike, margin: float = 0.04) -> tuple[float, float]:
    """Ends between which all finite places lie, with a margin."""
    known = np.asarray(places, np.float64)
    known = known[np.isfinite(known)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0, 1)
    room = margin * (high - low or abs(low) or 1)
    return low - room, high + room


def _even(low: float, high: float, most: int, whole: bool) -> Ticks:
    # Matplotlib takes a range of tiny numbers, such as fluxes in cgs, for an empty one.
    unit = 1 if whole else 10.0 ** math.floor(math.log10(high - low))
    locator = MaxNLocator(max(most, 2), steps=[1, 2, 5, 10], integer=whole)
    values = np.asarray(locator.tick_values(low / unit, high / unit)) * unit
    step = values[1] - values[0]
    values = values[(values >= low - step / 1e6) & (values <= high + step / 1e6)]
    last = math.floor(math.log10(step) + 1e-9)  # The power of ten of the last digit that matters.
    if 1e-3 <= max(-low, high) < 1e6:
        texts = [f"{value:z.{max(-last, 0)}f}" for value in values]
    else:
        texts = [_short(round(value, -last)) for value in values]
    return [(value, text.replace("-", "\N{MINUS SIGN}")) for value, text in zip(values, texts, strict=True)]


def _short(value: float) -> str:
    if value == 0 or 1e-3 <= abs(value) < 99_999:
        return f"{value:z.6g}"
    digits, power = f"{value:.11e}".split("e")
    factor = f"{float(digits):.12g}\N{MULTIPLICATION SIGN}" * (float(digits) != 1)
    return f"{factor}10{str(int(power)).translate(_SUPERSCRIPTS)}"
