"""Surprise, and the uncertainty of weirdness, on the 912 real stars of the Indo-US library.

python -m benchmarks.discovery.indo_us [--data FOLDER] [--trials 8]
"""

import argparse
import os
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from oddstar.discovery.surprise.score import surprise

import oddstar
from benchmarks.discovery.kinds import HELD_OUT, KINDS, TUNING
from benchmarks.discovery.peers import peer_scores
from benchmarks.discovery.planting import estimated_error, planted_library, ranks, read_indo_us
from benchmarks.timing import print_table
from oddstar.discovery.surprise.fitting import fit_surprise
from oddstar.metric.leaves import find_leaves
from oddstar.metric.settings import ForestSettings
from oddstar.metric.training import train_forest
from oddstar.metric.uncertainty import rank_range, weirdness_error
from oddstar.metric.weirdness import count_leaves, weirdness
from oddstar.spectra.spectra import Spectra

BE_STARS = ("HD 202904", "HD 164284", "HD 5394", "HD 58343")
EACH = 3
FIRST_SEED = 100  # Lower seeds were used for tuning.


def _weirdness(flux: NDArray[np.float32], seed: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    forest = train_forest(flux, ForestSettings(), seed)
    leaves = find_leaves(forest, flux)
    counts = count_leaves(leaves, forest.max_leaves)
    return weirdness(leaves, counts, counted=True), weirdness_error(leaves, counts, counted=True)


def show_be_stars(library: Spectra) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        atlas = oddstar.build(library, Path(folder) / "atlas")
        rows = []
        for name in BE_STARS:
            star, found = atlas.star(name), atlas.explain(name)
            rows.append([name, star["surprise_rank"], star["weirdness_rank"], found.summary])
        verdicts = np.unique([atlas.explain(name).verdict for name in library.source_id], return_counts=True)
    header = ["star", "rank by surprise", "rank by weirdness", "explanation"]
    print_table(f"Be stars (the top 5% is {len(library) // 20} stars)", header, rows)
    print_table("Verdicts on all stars", verdicts[0].tolist(), [verdicts[1].tolist()])


def show_injections(library: Spectra, trials: int) -> None:
    found: dict[str, dict[str, list[NDArray[np.int64]]]] = defaultdict(lambda: defaultdict(list))
    kinds = []
    for seed in range(FIRST_SEED, FIRST_SEED + trials):
        shuffled = library.take(np.random.default_rng(seed).permutation(len(library)))
        planted = planted_library(shuffled, KINDS, EACH, seed)
        flux = planted.spectra.flux
        scores = {
            "surprise": {"default": surprise(fit_surprise(library.wavelength, flux, None, seed), flux, None)},
            "weirdness": {"default": _weirdness(flux, seed)[0]},
        } | peer_scores(flux, estimated_error(flux), shuffled.columns["teff"])
        kinds.append(planted.kind)
        for method, settings in scores.items():
            for setting, score in settings.items():
                found[method][setting].append(ranks(score)[planted.rows])

    kind, count, tenth = np.concatenate(kinds), len(kinds[0]), len(library) // 10
    tuning, held_out = (np.isin(kind, [each.name for each in half]) for half in (TUNING, HELD_OUT))
    cells = [(tuning | held_out, count), (tuning | held_out, tenth), (tuning, tenth), (held_out, tenth)]
    rows = []
    for method, settings in found.items():
        rank = np.array([np.concatenate(each) for each in settings.values()])
        shares = [(rank[:, stars] < top).mean(axis=1) for stars, top in cells]
        rows.append([method, *(f"{share.max():.0%}" for share in shares), list(settings)[shares[1].argmax()]])
    print_table(
        f"Share found of {count} features injected into real stars, {trials} trials (best setting per cell)",
        [
            "method",
            f"top {count}",
            "top 10%",
            "tuning kinds, top 10%",
            "held-out kinds, top 10%",
            "best setting",
        ],
        rows,
    )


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    folder = os.environ.get("ODDSTAR_TEST_DATA")
    parser.add_argument(
        "--data", type=Path, default=folder, required=not folder, help="Holds indo-us/indo-us.npz."
    )
    parser.add_argument("--trials", type=int, default=8)
    options = parser.parse_args()
    library = read_indo_us(options.data)
    show_be_stars(library)
    show_injections(library, options.trials)
    show_uncertainty(library, options.trials)


if __name__ == "__main__":
    main()
