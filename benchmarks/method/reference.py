"""The paper's recipe in the libraries that it used, and measures of agreement with it."""

from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.stats import spearmanr
from sklearn.ensemble import RandomForestClassifier

from oddstar.metric.neighbors import nearest
from oddstar.metric.weirdness import count_leaves, weirdness
from oddstar.simulate.survey import simulate_batches
from oddstar.spectra.preparation import fill_gaps
from oddstar.threads import thread_count

PAPER_STARS = 312_295
PAPER_BINS = slice(150, 2250)


def simulated_flux(stars: int, seed: int) -> NDArray[np.float32]:
    """(stars, 2100) simulated spectra in the paper's window, in random order."""
    rows = np.random.default_rng(seed).permutation(stars)
    flux, done = np.empty((stars, 2100), np.float32), 0
    for batch in simulate_batches(stars, seed):
        flux[rows[done : done + len(batch)]] = fill_gaps(batch.flux[:, PAPER_BINS])
        done += len(batch)
    return flux


def pretext_rows(real: NDArray[np.float32], seed: int) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Real rows and half as many fakes, drawn without oddstar's code, and which of them are real."""
    drawn = np.random.default_rng(seed).integers(len(real), size=(len(real) // 2, real.shape[1]))
    rows = np.concatenate([real, np.take_along_axis(real, drawn, axis=0)])
    return rows, np.arange(len(rows)) < len(real)


def reference_forest(trees: int, seed: int, kind: Any = RandomForestClassifier) -> Any:
    """An unfitted forest with the paper's settings."""
    return kind(trees, max_features=0.2, min_samples_split=30, random_state=seed, n_jobs=thread_count())


def reference_leaves(
    real: NDArray[np.float32], flux: NDArray[np.float32], trees: int, seed: int
) -> NDArray[np.uint16]:
    """Leaves of `flux` in a scikit-learn forest trained on `real`."""
    return reference_forest(trees, seed).fit(*pretext_rows(real, seed)).apply(flux).astype(np.uint16)


def weirdness_of(leaves: NDArray[np.uint16]) -> NDArray[np.float64]:
    return weirdness(leaves, count_leaves(leaves, int(leaves.max()) + 1), counted=True)


def agreement(
    ours: list[NDArray[np.uint16]], theirs: list[NDArray[np.uint16]]
) -> dict[str, tuple[float, float]]:
    """For each measure: our forests against scikit-learn's, and scikit-learn's against each other.

    Each is a mean over all pairs of forests. The percentiles are means over each side's own forests.
    """
    stars = len(ours[0])
    first, second = np.random.default_rng(0).integers(stars, size=(2, 50_000))
    runs = ours + theirs
    scores = [weirdness_of(leaves) for leaves in runs]
    pair_distances = [(leaves[first] != leaves[second]).mean(axis=1) for leaves in runs]
    tops = [set(np.argsort(-score)[: stars // 100]) for score in scores]
    measures = {
        "Spearman of weirdness": lambda a, b: spearmanr(scores[a], scores[b]).statistic,
        "Spearman of pair distances": lambda a, b: spearmanr(pair_distances[a], pair_distances[b]).statistic,
        "Overlap of the top 1%": lambda a, b: len(tops[a] & tops[b]) / len(tops[a]),
    }
    sides = us, them = range(len(ours)), range(len(ours), len(runs))
    result = {
        name: [
            np.mean([measure(*pair) for pair in pairs])
            for pairs in (product(us, them), combinations(them, 2))
        ]
        for name, measure in measures.items()
    }
    for name, share in (("Median weirdness", 0.5), ("99th percentile of weirdness", 0.99)):
        result[name] = [np.mean([np.quantile(scores[run], share) for run in side]) for side in sides]
    return {name: (float(a), float(b)) for name, (a, b) in result.items()}


def neighbors_kept(
    leaves: NDArray[np.uint16], xy: NDArray[np.float32], stars: NDArray[np.int64], nearby: int
) -> float:
    """Share of these stars' 25 true neighbors that are among their `nearby` nearest on the map."""
    true = nearest([leaves], leaves[stars], 26)[0][:, 1:]
    on_map = KDTree(xy).query(xy[stars], nearby + 1)[1]
    return float(np.mean([np.isin(a, b) for a, b in zip(true, on_map, strict=True)]))
