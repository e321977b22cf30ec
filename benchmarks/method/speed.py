"""Forest, leaves, weirdness and map at the paper's size and settings, beside the libraries that do the same.

Slow peers run on a few trees or stars, and their times are extrapolated in proportion (marked *).
Compiling and importing are left out on both sides.
"""

import argparse
import warnings
from typing import NamedTuple

import numpy as np
import umap
from numpy.typing import NDArray
from sklearnex.ensemble import RandomForestClassifier as IntelexForest

from benchmarks.method.reference import (
    PAPER_STARS,
    neighbors_kept,
    pretext_rows,
    reference_forest,
    simulated_flux,
    weirdness_of,
)
from benchmarks.timing import print_table, timed
from oddstar.metric.leaves import find_leaves
from oddstar.metric.neighbors import nearest
from oddstar.metric.settings import ForestSettings, MapSettings
from oddstar.metric.starmap import fit_map, place
from oddstar.metric.training import train_forest

FOREST, MAP = ForestSettings(), MapSettings()


class Run(NamedTuple):
    leaves: NDArray[np.uint16]
    weirdness: NDArray[np.float64]
    xy: NDArray[np.float32]
    accuracy: float
    seconds: dict[str, float]


def run_oddstar(flux: NDArray[np.float32]) -> Run:
    """The stars are in random order, so the first ones are a fair sample."""
    forest, training = timed(lambda: train_forest(flux[: FOREST.max_real], FOREST, 0))
    leaves, descent = timed(lambda: find_leaves(forest, flux))
    weirdness, scoring = timed(lambda: weirdness_of(leaves))
    xy, mapping = timed(lambda: place(fit_map(leaves[: MAP.max_fit], MAP, 0), leaves).xy)
    seconds = {"training": training, "leaves": descent, "weirdness": scoring, "map": mapping}
    return Run(leaves, weirdness, xy, forest.accuracy, seconds)


def time_forests(flux: NDArray[np.float32], sklearn_trees: int, intelex_trees: int) -> dict[str, float]:
    rows, is_real = pretext_rows(flux[: FOREST.max_real], 0)

    def intelex(trees: int) -> float:
        return timed(lambda: reference_forest(trees, 0, IntelexForest).fit(rows, is_real))[1]

    # It bins the data once for any number of trees, so only the rest is extrapolated.
    few, many = intelex(2), intelex(intelex_trees)
    forest, training = timed(lambda: reference_forest(sklearn_trees, 0).fit(rows, is_real))
    # Its few trees are repeated for `apply`, whose checks of the input are also made only once.
    forest.estimators_ *= 100 // sklearn_trees
    return {
        "intelex": many + (many - few) / (intelex_trees - 2) * (FOREST.trees - intelex_trees),
        "training": training * FOREST.trees / sklearn_trees,
        "leaves": timed(lambda: forest.apply(flux))[1] * FOREST.trees / len(forest.estimators_),
    }


def run_umap(leaves: NDArray[np.uint16], placed: int) -> tuple[NDArray[np.float32], float]:
    """Places of the fitted stars and of `placed` more, and the time for all, on all cores."""
    fitted, rest = leaves[: MAP.max_fit], leaves[MAP.max_fit :]
    reducer = umap.UMAP(n_neighbors=MAP.neighbors, min_dist=MAP.min_dist, metric="hamming")
    _, fitting = timed(lambda: reducer.fit(fitted))
    reducer.transform(rest[:10])  # Compiles its search, which is not counted.
    xy, placing = timed(lambda: reducer.transform(rest[:placed]))
    return np.concatenate([reducer.embedding_, xy]), fitting + placing * len(rest) / len(xy)


def time_layouts(leaves: NDArray[np.uint16]) -> float:
    """What umap-learn's seeded layout alone would add, given our exact neighbors."""
    rows, distance = nearest([leaves], leaves, MAP.neighbors)
    reducer = umap.UMAP(
        MAP.neighbors, min_dist=MAP.min_dist, precomputed_knn=(rows, distance), random_state=0
    )
    return timed(lambda: reducer.fit(leaves))[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=PAPER_STARS, help="more than 50,010")
    parser.add_argument("--seed", type=int, default=77)
    parser.add_argument("--sklearn-trees", type=int, default=2)
    parser.add_argument("--intelex-trees", type=int, default=26)
    parser.add_argument("--umap-placed", type=int, default=30_000)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="umap|pynndescent")
    flux = simulated_flux(options.stars, options.seed)
    run_oddstar(flux[:1000])
    run = run_oddstar(flux)
    peers = time_forests(flux, options.sklearn_trees, options.intelex_trees)
    umap.UMAP(metric="hamming", n_epochs=11).fit(run.leaves[:4200]).transform(run.leaves[4200:4300])
    their_xy, mapping = run_umap(run.leaves, options.umap_placed)
    time_layouts(run.leaves[:300])
    ours = run.seconds
    comparisons = [
        ("Training", ours["training"], "scikit-learn", peers["training"]),
        ("Training", ours["training"], "scikit-learn-intelex", peers["intelex"]),
        ("Leaves", ours["leaves"], "scikit-learn", peers["leaves"]),
        ("Map", ours["map"], "umap-learn", mapping),
        (
            "All, weirdness included",
            sum(ours.values()),
            "intelex training + umap-learn",
            peers["intelex"] + mapping,
        ),
    ]
    print_table(
        f"{options.stars:,} simulated stars x 2100 bins",
        ["Stage", "oddstar", "Peer", "Peer's time", "Ratio"],
        [(stage, f"{a:.1f} s", peer, f"{b:,.0f} s*", f"{b / a:.1f}x") for stage, a, peer, b in comparisons],
    )
    mapped = len(their_xy)
    samples = {"fitted": np.arange(0, MAP.max_fit, 10), "placed": np.arange(MAP.max_fit, mapped, 6)}
    print_table(
        f"True neighbors kept, among the {mapped:,} stars that both mapped",
        ["Stars", "Nearest on the map", "oddstar", "umap-learn"],
        [
            (
                name,
                nearby,
                *(
                    f"{neighbors_kept(run.leaves[:mapped], xy[:mapped], stars, nearby):.3f}"
                    for xy in (run.xy, their_xy)
                ),
            )
            for name, stars in samples.items()
            for nearby in (100, 1000)
        ],
    )
    trained, others = run.weirdness[: FOREST.max_real], run.weirdness[FOREST.max_real :]
    top = np.quantile(others, 0.99)
    print(f"\numap-learn's layout alone, from our neighbors: {time_layouts(run.leaves[: MAP.max_fit]):.1f} s")
    print(f"Held-out accuracy: {run.accuracy:.4f}")
    print(
        f"Training stars' mean weirdness minus the others': {trained.mean() - others.mean():+.4f} "
        f"+- {trained.std() / len(trained) ** 0.5:.4f}; "
        f"{np.mean(trained > top):.2%} pass the others' 99th percentile"
    )


if __name__ == "__main__":
    main()
