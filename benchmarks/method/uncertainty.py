"""How far weirdness and its rank move between seeds, on the real stars of the Indo-US library.

python -m benchmarks.method.uncertainty
"""

import numpy as np
from numpy.typing import NDArray

from benchmarks.discovery import real_sets
from benchmarks.discovery.planting import in_window, ranks
from benchmarks.timing import print_table
from oddstar.metric.leaves import find_leaves
from oddstar.metric.settings import ForestSettings
from oddstar.metric.training import train_forest
from oddstar.metric.uncertainty import rank_range, weirdness_error
from oddstar.metric.weirdness import count_leaves, weirdness
from oddstar.spectra.spectra import Spectra


def _weirdness(flux: NDArray[np.float32], seed: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    forest = train_forest(flux, ForestSettings(), seed)
    leaves = find_leaves(forest, flux)
    counts = count_leaves(leaves, forest.max_leaves)
    return weirdness(leaves, counts, counted=True), weirdness_error(leaves, counts, counted=True)


def show_uncertainty(library: Spectra, trials: int) -> None:
    values, errors = np.swapaxes([_weirdness(library.flux, seed) for seed in range(trials)], 0, 1)
    covered = []
    for seed in range(trials):
        best, worst = rank_range(values[seed], errors[seed])
        steady = ranks(np.delete(values, seed, axis=0).mean(axis=0)) + 1
        covered.append((best <= steady) & (steady <= worst))
    print_table(
        f"Uncertainty of weirdness, over {trials} seeds",
        [
            "median stated error",
            "median scatter between seeds",
            "ranges that hold the other seeds' mean rank",
        ],
        [
            [
                f"{np.median(errors):.4f}",
                f"{np.median(values.std(axis=0, ddof=1)):.4f}",
                f"{np.mean(covered):.0%}",
            ]
        ],
    )


if __name__ == "__main__":
    show_uncertainty(in_window(real_sets.indo_us()), trials=8)
