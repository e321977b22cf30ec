"""Comparing selections, and splitting one into the groups that it forms on the map."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.analysis.comparison import Comparison
from oddstar.analysis.effects import describe, effect_table, effects, strongest_first
from oddstar.errors import InputError
from oddstar.work.map_history import map_columns
from oddstar.work.measurement_kinds import CALCIUM_SUM, SLOPE

if TYPE_CHECKING:
    from oddstar.atlas.atlas import Atlas
    from oddstar.atlas.selection import Selection

COMPARED_STARS = 2_000
"""Of each group. That fixes an effect to about 0.02."""

DESCRIBED_STARS = 400
"""Of a found group, and of the rest."""
_MIN_GROUP = 5
_MIN_SHARE = 0.001
_BOOKKEEPING = re.compile(
    "source_id|designation|solution_id|random_index|in_training|(map|weirdness|surprise)_.*"
    "|simbad_(status|method|separation)"
)


@dataclass(frozen=True)
class FoundGroup:
    """Stars that lie together on the map. The selection is an ordinary cut, and can be saved as a group."""

    selection: "Selection"
    description: str
    """What sets them apart from the rest of the stars that were searched."""


def compare(first: "Selection", second: "Selection") -> Comparison:
    """Rank the columns and wavelengths that separate two selections, from a sample of each."""
    if not len(first) or not len(second):
        raise InputError(
            f"A comparison needs stars on both sides, but has {len(first):,} and {len(second):,}. "
            "Select some of the stars, or name a second group."
        )
    traits = _traits(first.atlas, [side.sample(COMPARED_STARS) for side in (first, second)])
    columns = effect_table(strongest_first(effects(*traits)))
    return Comparison(columns, first.stack(COMPARED_STARS), second.stack(COMPARED_STARS))


def find_groups(within: "Selection", min_size: int | None, map_name: str | None) -> list[FoundGroup]:
    """Cluster a selection on a map, largest group first. There are none if it does not split."""
    from oddstar.analysis.map_groups import SAMPLE, find_outlines  # scikit-learn takes a second to import.

    if min_size is None:
        min_size = max(2 * _MIN_GROUP, round(_MIN_SHARE * len(within)))
    if min_size < _MIN_GROUP:
        raise InputError(f"A group needs at least {_MIN_GROUP} stars, not {min_size}.")
    atlas = within.atlas
    axes = map_columns(atlas.stars, map_name)
    xy = atlas.stars.table(within.sample(SAMPLE), axes).to_numpy().astype(np.float64)
    outlines = find_outlines(xy, max(_MIN_GROUP, round(min_size * len(xy) / max(len(within), 1))))
    cuts = (f"polygon({', '.join([*map(atlas.pin, axes), *map(str, ring.ravel())])})" for ring in outlines)
    groups = [group for cut in cuts if len(group := within & atlas.select(cut)) >= min_size]
    if len(groups) < 2:
        return []
    return [FoundGroup(group, _describe(group, within - group)) for group in sorted(groups, key=len)[::-1]]


def _describe(group: "Selection", rest: "Selection") -> str:
    first, second = _traits(group.atlas, [side.sample(DESCRIBED_STARS) for side in (group, rest)])
    # Weirdness comes from the same leaves as the map, so it would only say again that the group lies apart.
    told = [name for name in first.columns if name != "weirdness" and not name.endswith("_error")]
    first, second = (pl.DataFrame([table[name] for name in told]) for table in (first, second))
    return describe(first, second)


def _traits(atlas: "Atlas", samples: Sequence[NDArray[np.int64]]) -> list[pl.DataFrame]:
    """The columns that describe a star, with the slope and the Ca II width even if not measured."""
    names = atlas.column_names
    truth = {"truth"} if atlas.stars.origin.simulated else set()
    kept = [name for name in names if not _BOOKKEEPING.fullmatch(name) and name not in truth]
    extra = [r for r in (SLOPE, CALCIUM_SUM) if r.name not in names and atlas.measurements.possible(r)]
    rows = np.concatenate(samples)
    table = atlas.table(rows, kept)
    table = pl.DataFrame([values for values in table if not values.dtype.is_nested()])
    table = table.with_columns(pl.Series(r.name, r.measure_rows(atlas.stars, rows)) for r in extra)
    return [table[: len(samples[0])], table[len(samples[0]) :]]
