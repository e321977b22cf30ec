"""The stars that are like some examples, and the review queue, which learns the same way."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.atlas.columns import Columns
from oddstar.errors import InputError
from oddstar.learning.likeness import Shared, shortlist
from oddstar.store.stars import Stars
from oddstar.work.labels import with_presence
from oddstar.work.training import embedded, likeness_to, random_order

MAX_LISTED = 5000
MAX_TEACHING = 400
"""Of examples, a sample of this many teaches; of thumbs, the latest of each direction."""

_SHORTLIST = 3000
_FIRST_INTEREST = 0.25  # That of the oddest star, before any thumb.
_PATIENCE = 8
_THUMBS = ("interesting", "not interesting")
_SHARED = {
    "type": "by type",
    "feature": "by a residual feature",
    "type and feature": "by type and by a residual feature",
}


@dataclass(frozen=True, eq=False)
class Matches:
    """The stars most like some examples."""

    table: pl.DataFrame
    """``row``, ``source_id``, the atlas's scores, ``likeness`` and ``beyond_chance``, likest first."""
    shared: Shared
    """What the examples have in common."""

    @property
    def summary(self) -> str:
        """How the stars were matched, and where chance begins."""
        if self.shared == "nothing":
            return "What the examples share may be chance. Add examples, or drop those unlike the rest."
        sure = int(self.table["beyond_chance"].sum())
        if sure == len(self.table):
            chance = "All that are listed are beyond chance."
        elif sure:
            chance = f"Chance begins after the first {sure:,}."
        else:
            chance = "Most stars have matches as close as these."
        return f"Matched {_SHARED[self.shared]}. {chance}"


def more_like(columns: Columns, examples: NDArray[np.int64], count: int) -> Matches:
    """The `count` other stars that are most like those in some rows."""
    _require_count(count)
    stars = columns.stars
    if not 0 < len(examples) < len(stars):
        raise InputError(f"Give some of the stars as examples, not {len(examples):,} of {len(stars):,}.")
    all_stars, order = embedded(columns), random_order(columns)
    is_example = np.zeros(len(stars), np.bool_)
    is_example[examples] = True
    teaching = order[is_example[order]][:MAX_TEACHING]
    model = likeness_to(columns, teaching, teaching[:0], excluded=is_example)
    rows = shortlist(all_stars, teaching, np.flatnonzero(~is_example), max(count, _SHORTLIST))
    likeness = model.of_rows(rows, all_stars)
    best = np.argsort(-likeness, kind="stable")[:MAX_LISTED]
    sure = np.arange(len(best)) < model.beyond_chance(likeness[best], len(stars))
    table = _listing(stars, rows[best], likeness=likeness[best], beyond_chance=sure)
    return Matches(table.head(count), model.shared)


def queue(columns: Columns, labels: pl.DataFrame, rows: NDArray[np.int64] | None, count: int) -> pl.DataFrame:
    """The stars to review next: those without a label first, by what the thumbs so far have taught.

    ``interest`` starts at 1/4 for the oddest star and falls with the rank. Likeness to the interesting stars
    is added to it, and likeness to the others takes it away.

    Parameters
    ----------
    labels : ``source_id`` and ``label``, oldest first. Only "interesting" and "not interesting" teach.
    rows : increasing; review only these stars. Labels of other stars still teach.

    Returns
    -------
    ``row``, ``source_id``, the atlas's scores, ``interest`` and ``label``
    """
    _require_count(count)
    stars = columns.stars
    rows = np.arange(len(stars)) if rows is None else rows
    labels = with_presence(labels.select("source_id", "label"), stars)
    labels = labels.filter("in_atlas", pl.col("label") != "")
    labeled, lesson = stars.rows_of(labels["source_id"].to_list()), labels["label"].str.to_lowercase()
    liked, disliked = (labeled[(lesson == thumb).to_numpy()][-MAX_TEACHING:] for thumb in _THUMBS)
    rank = stars.column(f"{_scores(stars)[0]}_rank").fill_null(len(stars)).to_numpy()
    oddest = count + len(labeled) + _SHORTLIST
    pool = np.sort(rows[np.argpartition(rank[rows], oddest)[:oddest]]) if len(rows) > oddest else rows
    if len(liked):
        pool = np.union1d(pool, shortlist(embedded(columns), liked, rows, _SHORTLIST))
    interest = _FIRST_INTEREST / (1 + rank[pool] / max(len(stars) / 100, 100))
    if len(disliked):
        unwanted = likeness_to(columns, disliked, liked).of_rows(pool, embedded(columns))
        interest *= 1 - (2 * unwanted).clip(0, 1)
    if len(liked):
        wanted = likeness_to(columns, liked, disliked).of_rows(pool, embedded(columns))
        misses = np.isin(labeled[np.flatnonzero(labeled == liked[-1])[-1] :], disliked).sum()
        wanted /= 1 + misses / _PATIENCE  # A trail that has gone cold gives way to the ranking again.
        # Whoever has liked only odd stars is not after the ordinary stars of their type.
        interest += wanted / (1 + rank[pool] / max(5 * rank[liked].mean(), len(stars) / 10))
    best = np.lexsort((-interest, np.isin(pool, labeled)))[:count]
    given = dict(zip(labeled.tolist(), labels["label"], strict=True))
    shown = pl.Series([given.get(row) for row in pool[best].tolist()], dtype=pl.String)
    return _listing(stars, pool[best], interest=interest[best], label=shown)


def _scores(stars: Stars) -> list[str]:
    """The first is the one that the queue starts from."""
    return [name for name in ("oddness", "surprise") if f"{name}_rank" in stars.column_names]


def _listing(stars: Stars, rows: NDArray[np.int64], **values: np.ndarray | pl.Series) -> pl.DataFrame:
    known = stars.table(rows, ["source_id", *_scores(stars)])
    return pl.DataFrame({"row": rows, **known.to_dict(), **values})


def ordinary_rows(columns: Columns, allowed: NDArray[np.bool_], count: int) -> NDArray[np.int64]:
    """Up to `count` random rows of those `allowed`, less the oddest tenth.

    The members of a class that a sample has missed would otherwise be its stars' closest look-alikes.
    """
    order, stars = random_order(columns), columns.stars
    rows = order[allowed[order]][:count]
    score = stars.column(stars.ranking).fill_null(0).to_numpy()[rows]
    return rows[np.argsort(score, kind="stable")[: len(rows) - len(rows) // 10]]


def _require_count(count: int) -> None:
    if not 1 <= count <= MAX_LISTED:
        raise InputError(f"Ask for 1 to {MAX_LISTED:,} stars, not {count:,}.")
