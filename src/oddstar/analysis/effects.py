"""Which columns set two groups of stars apart."""

import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.cuts.formulas import as_floats, plain

SIGNIFICANT = 3.0
"""Effects of fewer standard errors than this are listed last, since few stars give large ones by chance."""

_NOTABLE = 0.3
_REDUNDANT = 0.7


@dataclass(frozen=True)
class Effect:
    """How one column differs between two groups."""

    column: str
    kind: str
    """``"value"``, ``"category"``, or ``"missing"`` for a difference in who has a value at all."""
    effect: float
    """Cliff's delta, ``P(first > second) - P(first < second)``, which is 1 or -1 if they do not overlap.
    For the other kinds that is the difference of two shares."""
    significance: float
    """The effect in standard errors, were the groups alike."""
    first: float
    """The median, or the share."""
    second: float
    gap: float
    """The difference of the medians over the groups' scatter. It ranks columns of equal effect."""
    summary: str


def effects(first: pl.DataFrame, second: pl.DataFrame) -> list[Effect]:
    """The effects of the columns of two like tables."""
    return [found for name in first.columns for found in _effects(plain(first[name]), plain(second[name]))]


def strongest_first(found: list[Effect]) -> list[Effect]:
    """Significant effects by their size, then the others by theirs."""
    return sorted(found, key=lambda e: (e.significance < SIGNIFICANT, -abs(e.effect), -abs(e.gap)))


def effect_table(found: list[Effect]) -> pl.DataFrame:
    """One row for each effect."""
    schema = {field.name: pl.String if field.type is str else pl.Float64 for field in fields(Effect)}
    return pl.DataFrame([astuple(effect) for effect in found], schema, orient="row")


def describe(first: pl.DataFrame, second: pl.DataFrame, count: int = 3) -> str:
    """A few words on what sets the first table's stars apart. Columns that repeat another are passed over."""
    chosen: list[Effect] = []
    for effect in strongest_first(effects(first, second)):
        if len(chosen) == count or effect.significance < SIGNIFICANT or abs(effect.effect) < _NOTABLE:
            break
        if not any(_repeats((first, second), effect, other) for other in chosen):
            chosen.append(effect)
    return "; ".join(effect.summary for effect in chosen) or "no column sets it apart"


def _effects(first: pl.Series, second: pl.Series) -> Iterator[Effect]:
    name = first.name
    if first.count() and second.count():
        compare = _of_values if first.dtype.is_numeric() else _of_categories
        yield compare(name, first.drop_nulls(), second.drop_nulls())
    missing = _of_shares(name, first.null_count(), len(first), second.null_count(), len(second))
    if abs(missing.effect) >= _NOTABLE:
        yield replace(missing, kind="missing", summary=f"{name} missing {missing.summary}")


def _of_values(name: str, first: pl.Series, second: pl.Series) -> Effect:
    a, b = np.sort(as_floats(first)), np.sort(as_floats(second))
    delta = float((np.searchsorted(b, a, "left") + np.searchsorted(b, a, "right")).mean() / len(b) - 1)
    error = math.sqrt((len(a) + len(b) + 1) / (3 * len(a) * len(b)))
    (median_a, scatter_a), (median_b, scatter_b) = _center(a), _center(b)
    scatter = math.hypot(scatter_a, scatter_b) / math.sqrt(2)
    gap = (median_a - median_b) / scatter if scatter > 0 else 0.0
    word = "higher" if delta > 0 else "lower" if delta < 0 else "the same"
    summary = f"{word} {name} ({rounded(median_a)} vs {rounded(median_b)})"
    return Effect(name, "value", delta, abs(delta) / error, median_a, median_b, gap, summary)


def _of_categories(name: str, first: pl.Series, second: pl.Series) -> Effect:
    """The category that is most over-represented in the first group."""
    a, b = (values.alias("value").value_counts() for values in (first, second))
    counts = a.join(b, "value", "left").fill_null(0)
    excess = pl.col("count") / len(first) - pl.col("count_right") / len(second)
    value, in_first, in_second = counts.sort(excess, "value", descending=True).row(0)
    effect = _of_shares(name, in_first, len(first), in_second, len(second))
    return replace(effect, summary=f"{name} is {str(value)[:40]} {effect.summary}")


def _of_shares(name: str, in_first: int, first: int, in_second: int, second: int) -> Effect:
    a, b, pooled = in_first / first, in_second / second, (in_first + in_second) / (first + second)
    # At least the variance of a 10% share: the normal approximation flatters categories of a few stars.
    error = math.sqrt(max(pooled * (1 - pooled), 0.09) * (1 / first + 1 / second))
    return Effect(name, "category", a - b, abs(a - b) / error, a, b, 0.0, f"({a:.0%} vs {b:.0%})")


def _center(ordered: NDArray[np.float64]) -> tuple[float, float]:
    """The median and half the central 68% range."""
    count = len(ordered)
    low, left, right, high = ordered[
        [count * 16 // 100, (count - 1) // 2, count // 2, count * 84 // 100]
    ].tolist()
    return (left + right) / 2, (high - low) / 2


def _repeats(groups: tuple[pl.DataFrame, pl.DataFrame], effect: Effect, other: Effect) -> bool:
    """Judged within each group: across the two, any columns that separate them go together."""
    if effect.column == other.column or effect.kind == other.kind == "missing":
        return True
    if not effect.kind == other.kind == "value":
        return False
    pairs = (pl.DataFrame({"a": plain(t[effect.column]), "b": plain(t[other.column])}) for t in groups)
    ties = [pair.drop_nulls().select(pl.corr("a", "b", method="spearman").fill_nan(None)) for pair in pairs]
    return abs(pl.concat(ties).mean().item() or 0) > _REDUNDANT


def rounded(value: float) -> str:
    """A median for a sentence: three digits, or a whole number."""
    return f"{value:.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"
