"""Training the forest to tell real spectra from fakes."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.metric.forest import Forest
from oddstar.metric.growing.histograms import count_roots, histograms_at_once, new_histograms
from oddstar.metric.growing.pretext import Pretext, make_pretext, spectra_of
from oddstar.metric.growing.tree import Tree, grow_tree
from oddstar.metric.leaves import MAX_LEAVES, find_leaves
from oddstar.metric.sampling import generator, hash_text
from oddstar.metric.settings import ForestSettings
from oddstar.progress import Advance, no_progress
from oddstar.threads import TaskMap, chunks, map_chunks, map_threads, thread_count

_ACCURACY_ROWS = 3000
_CHECKED_AT_ONCE = 128
_SPARE_BYTES = 2**26


def train_forest(
    real: NDArray[np.float32],
    settings: ForestSettings,
    seed: int,
    advance: Advance = no_progress,
    map_tasks: TaskMap = map_threads,
) -> Forest:
    """Train Gini trees on bootstrap samples of real spectra and of fakes drawn from them.

    Parameters
    ----------
    real : (stars, bins) finite flux. All rows are used; choose them first.
    advance : called with numbers of trees, as they are done
    """
    pretext = make_pretext(real, max(1, round(len(real) * settings.fake_share)), seed)
    checked = np.unique(np.linspace(0, pretext.order.shape[1] - 1, _ACCURACY_ROWS).astype(np.int64))
    groups = chunks(settings.trees, min(histograms_at_once(pretext), -(-settings.trees // thread_count())))
    trees, unseen = [], []
    for grown, held_out in map_tasks(partial(_train_trees, pretext, settings, seed, checked), groups):
        trees += grown
        unseen.append(held_out)
        advance(len(grown))
    forest = Forest(
        start=np.cumsum([0, *(len(tree.feature) for tree in trees)], dtype=np.int64),
        feature=np.concatenate([tree.feature for tree in trees]),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        children=np.concatenate([tree.children for tree in trees]),
        bins=real.shape[1],
    )
    leaves = np.concatenate(
        map_chunks(
            lambda rows: find_leaves(forest, spectra_of(pretext, checked[rows])),
            len(checked),
            _CHECKED_AT_ONCE,
        )
    )
    votes = np.array([tree.real_share[leaves[:, t]] for t, tree in enumerate(trees)])
    return replace(forest, accuracy=_accuracy(votes, np.concatenate(unseen), checked < pretext.real))


def _train_trees(
    pretext: Pretext, settings: ForestSettings, seed: int, checked: NDArray[np.int64], group: slice
) -> tuple[list[Tree], NDArray[np.bool_]]:
    """Some trees, and (trees, checked) which of the `checked` rows each one's bootstrap left out."""
    (bins, rows), numbers = pretext.order.shape, range(group.start, group.stop)
    drawn = (generator(seed, f"bootstrap {number}").integers(rows, size=rows) for number in numbers)
    weights = np.array([np.bincount(sample, minlength=rows) for sample in drawn], np.uint8)
    tried = max(1, int(settings.max_features * bins))
    spare = new_histograms(pretext, histograms_at_once(pretext, _SPARE_BYTES))
    trees = [
        grow_tree(
            pretext,
            weight,
            root,
            spare,
            tried,
            settings.min_samples_split,
            hash_text(f"{seed} tree {number}"),
        )
        for number, weight, root in zip(numbers, weights, count_roots(pretext, weights), strict=True)
    ]
    if max(len(tree.real_share) for tree in trees) > MAX_LEAVES:
        raise InputError(
            f"A tree has over {MAX_LEAVES:,} leaves. Raise min_samples_split, or train on fewer stars."
        )
    return trees, weights[:, checked] == 0


def _accuracy(votes: NDArray[np.float32], unseen: NDArray[np.bool_], is_real: NDArray[np.bool_]) -> float:
    """Share of rows that the trees which never saw them class rightly. Arrays are (trees, rows)."""
    called_real = ((votes - 0.5) * unseen).sum(axis=0) > 0
    return float(np.mean((called_real == is_real)[unseen.any(axis=0)]))
