"""Does our forest agree with scikit-learn's as well as scikit-learn agrees with itself?

Three seeds on each side vary the fakes and the forest. Nearly all of the time is scikit-learn's.
"""

import argparse

from benchmarks.method.reference import agreement, reference_leaves, simulated_flux
from benchmarks.timing import print_table
from oddstar.metric.leaves import find_leaves
from oddstar.metric.settings import ForestSettings
from oddstar.metric.training import train_forest
from oddstar.progress import track


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=20_000)
    parser.add_argument("--real", type=int, default=4000)
    parser.add_argument("--trees", type=int, default=500)
    options = parser.parse_args()
    flux = simulated_flux(options.stars, seed=2)
    real = flux[: options.real]
    ours, theirs = [], []
    with track("Forests", 3) as advance:
        for seed in range(3):
            ours.append(find_leaves(train_forest(real, ForestSettings(trees=options.trees), seed), flux))
            theirs.append(reference_leaves(real, flux, options.trees, seed))
            advance(1)
    print_table(
        f"{options.stars:,} simulated stars, {options.real:,} in training, {options.trees} trees",
        ["Measure", "oddstar", "scikit-learn", "Difference"],
        [(name, f"{a:.3f}", f"{b:.3f}", f"{a - b:+.3f}") for name, (a, b) in agreement(ours, theirs).items()],
    )


if __name__ == "__main__":
    main()
