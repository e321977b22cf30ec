"""What five examples of a real class lead to, by more-like and by classify, beside simple peers.

python -m benchmarks.learning.examples [--draws 20] [--seed 1] [--tuning]

Examples come from the half of each set that the methods were not tuned on, or with --tuning from the other.
An unlabeled star counts as a miss, so every figure is a lower limit.
"""

import argparse
import logging
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score

import oddstar
from benchmarks.discovery import real_sets
from benchmarks.timing import print_table
from oddstar.atlas.atlas import Atlas
from oddstar.discovery.signatures import signatures_of
from oddstar.metric.neighbors import distances
from oddstar.spectra.preparation import fill_gaps

Rows = NDArray[np.int64]

EXAMPLES, LOOKS, ROUNDS = 5, 50, 3
SPEX_CLASSES = {
    "subdwarf": "kind = 'subdwarf'",
    "low gravity": "kind = 'low gravity'",
    "spectral binary": "kind = 'spectral binary'",
    "galaxy": "object_type = 'GALAXY'",
}


@dataclass(frozen=True)
class Task:
    """A class, and several draws of its examples."""

    name: str
    atlas: Atlas
    truth: NDArray[np.bool_]
    draws: list[Rows]


def tasks(atlas: Atlas, cuts: dict[str, str], draws: int, seed: int, tuning: bool) -> Iterator[Task]:
    half, rng = real_sets.in_tuning_half(atlas.stars.source_id) == tuning, np.random.default_rng(seed)
    for name, cut in cuts.items():
        truth = atlas.select(cut).mask
        pool = np.flatnonzero(truth & half)
        yield Task(name, atlas, truth, [rng.choice(pool, EXAMPLES, replace=False) for _ in range(draws)])


def logistic(flux: NDArray[np.float32], examples: Rows) -> NDArray[np.float64]:
    """Each star's probability, with all other stars as the second class."""
    target = np.isin(np.arange(len(flux)), examples)
    return (
        LogisticRegression(class_weight="balanced", max_iter=500).fit(flux, target).predict_proba(flux)[:, 1]
    )


def scorers(atlas: Atlas) -> dict[str, Callable[[Rows], NDArray[np.floating]]]:
    """Ways to score all stars from the rows of examples."""
    everyone = np.arange(len(atlas))
    spectra, leaves = atlas.stars.spectra(everyone), atlas.stars.leaves(everyone)
    flux = fill_gaps(spectra.flux)
    signature = signatures_of(atlas.stars.discovery_model, spectra).signature

    def more_like(examples: Rows) -> NDArray[np.float64]:
        found, score = atlas.more_like(atlas.stars.source_id[examples], LOOKS), np.full(len(atlas), -np.inf)
        score[found["row"]] = found["likeness"]
        return score

    return {
        "more-like": more_like,
        "logistic regression on the flux": lambda examples: logistic(flux, examples),
        "forest neighbors, merged": lambda examples: -distances(leaves[examples], leaves).min(axis=0),
        "residual signatures, merged": lambda examples: (signature @ signature[examples].T).max(axis=1),
    }


def hits(task: Task, score: Callable[[Rows], NDArray[np.floating]]) -> float:
    orders = ((np.argsort(-score(examples), kind="stable"), examples) for examples in task.draws)
    return float(
        np.mean([task.truth[order[~np.isin(order, examples)][:LOOKS]].sum() for order, examples in orders])
    )


def reviewed(task: Task, examples: Rows) -> list[float]:
    """Average precision, then F1 before and after the review of the doubtful stars, beside the peer's."""
    atlas, ids, seen = task.atlas, task.atlas.stars.source_id, np.isin(np.arange(len(task.truth)), examples)
    found = atlas.classify("wanted", atlas.select_ids(ids[examples]))
    first = atlas.column(found.column).to_numpy()
    peer = logistic(fill_gaps(atlas.stars.spectra(np.arange(len(atlas))).flux), examples)
    labeled = []
    for _ in range(ROUNDS):
        for star, row in zip(found.doubtful, atlas.stars.rows_of(found.doubtful), strict=True):
            atlas.labels.set(star, "wanted" if task.truth[row] else "other")
            labeled.append(row)
        found = atlas.classify("wanted")
    last = atlas.column(found.column).to_numpy()
    for row in labeled:
        atlas.labels.set(ids[row], "")
    truth = task.truth[~seen]
    return [
        *(average_precision_score(truth, one[~seen]) for one in (peer, first, last)),
        *(f1_score(truth, one[~seen] > 0.5) for one in (peer, first, last)),
        *(one[~seen].sum() / truth.sum() for one in (first, last)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--tuning", action="store_true")
    given = parser.parse_args()
    logging.getLogger("oddstar").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as temporary:
        folder, draw = Path(temporary), (given.draws, given.seed, given.tuning)
        spex = list(tasks(oddstar.build(real_sets.spex(), folder / "spex", min_snr=20), SPEX_CLASSES, *draw))
        table = {name: [hits(task, score) for task in spex] for name, score in scorers(spex[0].atlas).items()}
        print_table(
            f"SpeX, {len(spex[0].atlas):,} stars: hits in {LOOKS} looks from {EXAMPLES} examples, "
            f"mean of {given.draws} draws",
            ["method", *(f"{task.name} ({task.truth.sum()})" for task in spex), "all"],
            [[name, *(f"{count:.1f}" for count in (*counts, sum(counts)))] for name, counts in table.items()],
        )
        h_alpha = oddstar.build(real_sets.h_alpha(), folder / "h-alpha", trees=30)
        steps = ("logistic regression", "classify", "reviewed")
        print_table(
            f"Classes from {EXAMPLES} examples, and after {ROUNDS} reviews of doubtful stars; 5 draws",
            [
                "class",
                *(f"{what}: {step}" for what in ("AP", "F1") for step in steps),
                "sum of p over true count",
                "reviewed",
            ],
            [
                [
                    task.name,
                    *(
                        f"{value:.2f}"
                        for value in np.mean([reviewed(task, one) for one in task.draws[:5]], axis=0)
                    ),
                ]
                for task in [*spex, *tasks(h_alpha, {"H-alpha emitter": "emitter"}, *draw)]
            ],
        )


if __name__ == "__main__":
    main()
