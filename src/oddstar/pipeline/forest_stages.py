"""The paper's stages: the forest, every star's leaves, and weirdness."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.metric.forest import Forest
from oddstar.metric.leaves import find_leaves
from oddstar.metric.settings import ForestSettings
from oddstar.metric.training import train_forest
from oddstar.metric.uncertainty import rank_range, weirdness_error
from oddstar.metric.weirdness import count_leaves, weirdness
from oddstar.pipeline.kept_stars import Columns, KeptStars
from oddstar.progress import Advance, no_progress
from oddstar.spectra.preparation import fill_gaps
from oddstar.store.arrays import LEAF_COUNTS, StoredPart, gather, map_array
from oddstar.store.stages import Stage, as_floats
from oddstar.threads import chunks, map_chunks, map_threads

REVISION = 1
WEIRDNESS_COLUMNS = (
    *("weirdness", "weirdness_rank", "weirdness_error", "weirdness_rank_best", "weirdness_rank_worst"),
    "in_training",
)

_FILLED_AT_ONCE = 512
_COUNTED_AT_ONCE = 8192


def forest_stages(stars: KeptStars, settings: ForestSettings) -> dict[str, Stage]:
    """The three stages by their roles, made or found."""
    training, count = stars.sample(settings.max_real, "training"), len(stars.source_id)

    def train(folder: Path, advance: Advance) -> dict[str, Any]:
        real = gather((part.flux() for part in stars.parts), training)
        # A line across a range that no star has would tell real from fake. No tree splits a constant.
        real[:, np.isnan(np.fmax.reduce(real))] = 1
        real = fill_gaps(real)
        forest = train_forest(real, settings, stars.seed, advance, stars.workers.map_tasks)
        forest.save(folder)
        accuracy = None if np.isnan(forest.accuracy) else forest.accuracy
        return {"training_stars": len(training), "held_out_accuracy": accuracy}

    def find(folder: Path, advance: Advance) -> None:
        counts = stars.workers.run(partial(_write_leaves, forest.folder, folder), stars.parts, advance)
        np.save(folder / LEAF_COUNTS, sum(counts))

    def rank(table: pl.DataFrame) -> pl.DataFrame:
        best, worst = rank_range(table["weirdness"].to_numpy(), table["weirdness_error"].to_numpy())
        return table.with_columns(
            stars.ranks(table["weirdness"]),
            weirdness_rank_best=best,
            weirdness_rank_worst=worst,
            in_training=np.isin(np.arange(count), training),
        ).select(WEIRDNESS_COLUMNS)

    made_from = {"revision": REVISION, "stars": stars.key, "seed": stars.seed, **as_floats(settings)}
    forest = stars.stages.make("forest", made_from, train, title="Training", total=settings.trees)
    made_from = {"forest": forest.name, "parts": [part.size for part in stars.parts]}
    leaves = stars.stages.make("leaves", made_from, find, title="Leaves", total=count)
    of_part = partial(_weirdness_of_part, leaves.folder)
    scores = stars.columns_stage("weirdness", {"forest": forest.name}, "Weirdness", of_part, rank)
    return {"forest": forest, "leaves": leaves, "weirdness": scores}


def leaves_of(
    forest: Forest, flux: NDArray[np.float32], advance: Advance = no_progress
) -> NDArray[np.uint16]:
    """(n, trees) leaves of prepared spectra, whose gaps are filled a few stars at a time."""
    leaves = np.empty((len(flux), forest.trees), np.uint16)
    groups = chunks(len(flux), _FILLED_AT_ONCE)
    found = map_threads(lambda rows: find_leaves(forest, fill_gaps(flux[rows])), groups)
    for rows, values in zip(groups, found, strict=True):
        leaves[rows] = values
        advance(len(values))
    return leaves


def weirdness_columns(leaves: NDArray[np.uint16], counts: NDArray[np.int64], *, counted: bool) -> Columns:
    """Weirdness and its error, for stars that are among those `counted` or are new."""
    return {
        "weirdness": weirdness(leaves, counts, counted=counted),
        "weirdness_error": weirdness_error(leaves, counts, counted=counted),
    }


def _write_leaves(forest_folder: Path, folder: Path, part: StoredPart, advance: Advance) -> NDArray[np.int64]:
    """Write one part's leaves, and return their counts."""
    forest = Forest.load(forest_folder)
    leaves = leaves_of(forest, part.flux(), advance)
    np.save(folder / part.leaves_file, leaves)
    counts = map_chunks(
        lambda rows: count_leaves(leaves[rows], forest.max_leaves), part.size, _COUNTED_AT_ONCE
    )
    return np.sum(counts, axis=0)


def _weirdness_of_part(leaves: Path, part: StoredPart) -> Columns:
    return weirdness_columns(
        map_array(leaves / part.leaves_file), np.load(leaves / LEAF_COUNTS), counted=True
    )
