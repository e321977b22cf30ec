"""Histograms whose bins come from all stars, so that those of any two selections can be overlaid."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.cuts.formulas import as_floats, plain
from oddstar.errors import InputError

MAX_BINS = 2_000

_BELOW, _ABOVE, _MISSING = 0, 1, 2
_FIRST_BIN = 3


@dataclass(frozen=True, eq=False)
class Histogram:
    """Counts of a selection's stars. With `below`, `above` and `missing` they add up to its size.

    Attributes
    ----------
    column : its name
    edges : (bins + 1,) for numbers, else None. A bin holds its lower edge, and the last holds both.
    categories : for text and flags, the commonest values among all stars, else None
    counts : (bins,)
    below, above : stars outside the edges. Rarer categories count as above.
    missing : stars without a value
    """

    column: str
    edges: NDArray[np.float64] | None
    categories: tuple[str, ...] | None
    counts: NDArray[np.int64]
    below: int
    above: int
    missing: int


@dataclass(frozen=True, eq=False)
class Binning:
    """Every star's bin, from which any selection's histogram is one count."""

    column: str
    edges: NDArray[np.float64] | None
    categories: tuple[str, ...] | None
    bins: int
    codes: NDArray[np.uint16]

    @cached_property
    def members(self) -> list[NDArray[np.int64]]:
        """The rows in each bin, and last those above the bins or in rarer categories."""
        codes = [*range(_FIRST_BIN, _FIRST_BIN + self.bins), _ABOVE]
        return [np.flatnonzero(self.codes == code) for code in codes]

    def count(self, rows: NDArray[np.int64]) -> Histogram:
        """The histogram of some of the stars."""
        tally = np.bincount(self.codes[rows], minlength=_FIRST_BIN + self.bins)
        outside = (int(tally[code]) for code in (_BELOW, _ABOVE, _MISSING))
        return Histogram(self.column, self.edges, self.categories, tally[_FIRST_BIN:], *outside)


def bin_column(
    values: pl.Series, bins: int, limits: tuple[float, float] | None = None, log: bool = False
) -> Binning:
    """Sort a column's values into bins of equal width, or of equal ratio if `log`.

    The default limits span all values, since the rare ones are the point. Whole numbers of a small range
    get a bin each.
    """
    if not 1 <= bins <= MAX_BINS:
        raise InputError(f"A histogram has 1 to {MAX_BINS:,} bins, not {bins:,}.")
    values = plain(values)
    if not values.dtype.is_numeric():
        return _bin_categories(values.cast(pl.String), bins)
    numbers = as_floats(values)
    edges = _edges(numbers, bins, limits, log=log, whole=values.dtype.is_integer())
    with np.errstate(over="ignore"):  # Rounded as in a cut, so that brushing a bar selects its stars.
        rounded = edges.astype(np.float32).astype(np.float64) if values.dtype == pl.Float32 else edges
    codes = np.minimum(np.searchsorted(rounded, numbers, "right"), len(edges) - 1) + (_FIRST_BIN - 1)
    codes[numbers < rounded[0]] = _BELOW
    codes[numbers > rounded[-1]] = _ABOVE
    codes[np.isnan(numbers)] = _MISSING
    return Binning(values.name, edges, None, len(edges) - 1, codes.astype(np.uint16))


def _edges(
    numbers: NDArray[np.float64], bins: int, limits: tuple[float, float] | None, *, log: bool, whole: bool
) -> NDArray[np.float64]:
    if limits is None:
        usable = numbers[(np.abs(numbers) < 1e300) & ((numbers > 0) | (not log))]
        low, high = (usable.min(), usable.max()) if len(usable) else (1.0, 1.0)
        if whole and not log and high - low < bins and max(-low, high) < 2**50:
            return np.arange(low - 0.5, high + 1)
        if low == high:
            pad = abs(low) / 2 or 0.5
            low, high = low - pad, high + pad
    else:
        low, high = limits
        if not (0 if log else -1e300) < low < high < 1e300:
            need = "positive and rising, for a log axis" if log else "finite and rising"
            raise InputError(f"A histogram's limits must be {need}, but are {low:g} and {high:g}.")
    return (np.geomspace if log else np.linspace)(low, high, bins + 1)


def _bin_categories(values: pl.Series, bins: int) -> Binning:
    tally = values.drop_nulls().alias("value").value_counts()
    common = tally.sort(["count", "value"], descending=[True, False])["value"].head(bins)
    codes = values.cast(pl.Enum(common), strict=False).to_physical().cast(pl.UInt16) + _FIRST_BIN
    filled = np.where(values.is_null().to_numpy(), _MISSING, codes.fill_null(_ABOVE).to_numpy())
    return Binning(values.name, None, tuple(common), len(common), filled.astype(np.uint16))
