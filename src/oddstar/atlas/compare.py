"""Comparing selections, and splitting one into the groups that it forms on the map."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.analysis.comparison import Comparison
from oddstar.analysis.effects import describe, effect_table, effects, strongest_first
from oddstar.atlas.columns import Columns
from oddstar.atlas.cut_cache import Selector
from oddstar.atlas.stacking import stack_stars
from oddstar.errors import InputError
from oddstar.work.map_history import map_columns
from oddstar.work.measurement_kinds import CALCIUM_SUM, SLOPE

Mask = NDArray[np.bool_]

COMPARED_STARS = 2_000
"""Of each group. That fixes an effect to about 0.02."""

DESCRIBED_STARS = 400
"""Of a found group, and of the rest."""
_STACKED_STARS = 100
_MIN_GROUP = 5
_MIN_SHARE = 0.001
_BOOKKEEPING = re.compile(
    "source_id|designation|solution_id|random_index|in_training|(map|weirdness)_.*"
    "|simbad_(status|method|separation)"
)


def compare(columns: Columns, first: Mask, second: Mask) -> Comparison:
    """Rank the columns and wavelengths that separate two sets of stars, from a sample of each."""
    if not first.any() or not second.any():
        raise InputError(
            f"A comparison needs stars on both sides, but has {first.sum():,} and {second.sum():,}. "
            "Select some of the stars, or name a second group."
        )
    table = effect_table(strongest_first(effects(*_traits(columns, first, second, COMPARED_STARS))))
    return Comparison(table, *(stack_stars(columns.stars, side, COMPARED_STARS) for side in (first, second)))


def find_groups(
    selector: Selector, within: Mask, min_size: int | None, map_name: str | None
) -> list[tuple[str, str]]:
    """The cut and the description of each group on a map, largest first; none if the stars do not split."""
    from oddstar.analysis.map_groups import SAMPLE, find_outlines  # SciPy is slow to import.

    columns, size = selector.columns, int(within.sum())
    if min_size is None:
        min_size = max(2 * _MIN_GROUP, round(_MIN_SHARE * size))
    if min_size < _MIN_GROUP:
        raise InputError(f"A group needs at least {_MIN_GROUP} stars, not {min_size}.")
    axes = map_columns(columns.stars, map_name)
    xy = columns.stars.table(columns.stars.sample(within, SAMPLE), axes).to_numpy().astype(np.float64)
    outlines = find_outlines(xy, max(_MIN_GROUP, round(min_size * len(xy) / max(size, 1))))
    cuts = (f"polygon({', '.join([*map(columns.pin, axes), *map(str, ring.ravel())])})" for ring in outlines)
    groups = {cut: mask for cut in cuts if (mask := within & selector.by_cut(cut)[1]).sum() >= min_size}
    if len(groups) < 2:
        return []
    by_size = sorted(groups.items(), key=lambda group: group[1].sum())[::-1]
    return [(cut, _describe(columns, mask, within & ~mask)) for cut, mask in by_size]


def _describe(columns: Columns, group: Mask, rest: Mask) -> str:
    first, second = _traits(columns, group, rest, DESCRIBED_STARS)
    # Weirdness comes from the same leaves as the map, so it would only say again that the group lies apart.
    told = [name for name in first.columns if name != "weirdness" and not name.endswith("_error")]
    first, second = (pl.DataFrame([table[name] for name in told]) for table in (first, second))
    words = describe(first, second)
    stacks = (stack_stars(columns.stars, side, _STACKED_STARS) for side in (group, rest))
    for stretch in Comparison(pl.DataFrame(), *stacks).stretches.head(1).iter_rows(named=True):
        place = f"{stretch['line'] or ''} {stretch['peak']:.1f} nm".strip()
        words += f"; {'more' if stretch['difference'] > 0 else 'less'} flux at {place}"
    return words


def _traits(columns: Columns, first: Mask, second: Mask, count: int) -> list[pl.DataFrame]:
    """The columns that describe a star, with the slope and the Ca II width even if not measured."""
    names, samples = columns.names(), [columns.stars.sample(side, count) for side in (first, second)]
    truth = {"truth"} if columns.stars.origin.simulated else set()
    hidden = truth | {f"{score}_rank" for score in columns.stars.scores}
    kept = [name for name in names if not _BOOKKEEPING.fullmatch(name) and name not in hidden]
    extra = [r for r in (SLOPE, CALCIUM_SUM) if r.name not in names and columns.measurements.possible(r)]
    rows = np.concatenate(samples)
    table = columns.table(rows, kept)
    table = pl.DataFrame([values for values in table if not values.dtype.is_nested()])
    table = table.with_columns(pl.Series(r.name, r.measure_rows(columns, rows)) for r in extra)
    return [table[: len(samples[0])], table[len(samples[0]) :]]
