"""How well surprise, its explanations and the review queue find oddities planted in a simulated survey.

python -m benchmarks.discovery.simulated [--stars 20000] [--seed 2] [--no-peers]
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.stats import spearmanr

import oddstar
from benchmarks.discovery.kinds import HELD_OUT, KINDS, TUNING
from benchmarks.discovery.peers import Scores, peer_scores
from benchmarks.discovery.planting import Planted, planted_survey, ranks
from benchmarks.timing import print_table
from oddstar.atlas import likeness
from oddstar.atlas.atlas import Atlas

STARS_PER_PLANTED = 125
LABELS = 50
SIGNIFICANCE_EDGES = (8, 12, 18, 30, 50)


def best_share(
    settings: dict[str, NDArray[np.floating]], rows: NDArray[np.int64], top: int
) -> tuple[float, str]:
    """The largest share of `rows` that any setting ranks in the `top`, and that setting."""
    return max((float(np.mean(ranks(score)[rows] < top)), name) for name, score in settings.items())


def show_recall(planted: Planted, scores: Scores) -> None:
    count, stars = len(planted.rows), len(planted.spectra)
    halves = [
        planted.rows[np.isin(planted.kind, [kind.name for kind in half])] for half in (TUNING, HELD_OUT)
    ]
    chosen = {method: best_share(settings, planted.rows, count)[1] for method, settings in scores.items()}
    print_table(
        f"Share of {count} planted stars in the top {count} of {stars:,} simulated (best setting per cell)",
        ["method", "all kinds", "tuning kinds", "held-out kinds", "best setting for all kinds"],
        [
            [
                method,
                *(f"{best_share(settings, rows, count)[0]:.0%}" for rows in (planted.rows, *halves)),
                chosen[method],
            ]
            for method, settings in scores.items()
        ],
    )
    found = {method: ranks(scores[method][setting])[planted.rows] for method, setting in chosen.items()}
    print_table(
        "Share of each kind in the top 1% (each method at that setting)",
        ["kind", *found],
        [
            [kind.name + " (held out)" * (kind in HELD_OUT)]
            + [f"{np.mean(rank[planted.kind == kind.name] < stars / 100):.0%}" for rank in found.values()]
            for kind in KINDS
        ],
    )
    band = np.digitize(planted.significance, SIGNIFICANCE_EDGES[1:-1])
    print_table(
        f"Share in the top {count}, by matched-filter significance",
        ["significance", "stars", *found],
        [
            [f"{low} to {SIGNIFICANCE_EDGES[index + 1]}", np.sum(band == index)]
            + [f"{np.mean(rank[band == index] < count):.0%}" for rank in found.values()]
            for index, low in enumerate(SIGNIFICANCE_EDGES[:-1])
        ],
    )
    ordinary = np.setdiff1d(np.arange(stars), planted.rows)
    snr = planted.spectra.columns["rv_expected_sig_to_noise"][ordinary]
    print_table(
        "Spearman correlation with S/N among ordinary stars",
        list(chosen),
        [[f"{spearmanr(scores[m][setting][ordinary], snr).statistic:+.2f}" for m, setting in chosen.items()]],
    )


def _points_at_feature(atlas: Atlas, source_id: int, change: NDArray[np.float64]) -> bool:
    """Whether the first stretch overlaps the bins in which the planted feature is over half its height."""
    feature = atlas.stars.wavelength[np.abs(change) >= np.abs(change).max() / 2]
    first = atlas.explain(source_id).stretches[:1]
    return any(((feature >= stretch.low) & (feature <= stretch.high)).any() for stretch in first)


def show_explanations(planted: Planted, atlas: Atlas) -> None:
    ids = planted.spectra.source_id[planted.rows]
    hit = np.array([_points_at_feature(atlas, *star) for star in zip(ids, planted.change, strict=True)])
    verdict = np.array([atlas.explain(source_id).verdict for source_id in ids])
    narrow = {kind.name: [kind.name] for kind in KINDS if kind.narrow}
    rows = []
    for name, kinds in (narrow | {"all narrow kinds": list(narrow)}).items():
        stars = np.isin(planted.kind, kinds)
        flagged = stars & (verdict != "consistent with noise")
        verdicts = ", ".join(f"{count} {text}" for text, count in Counter(verdict[stars]).most_common())
        rows.append([name, f"{hit[stars].mean():.0%}", f"{hit[flagged].sum()} of {flagged.sum()}", verdicts])
    header = ["kind", "of all planted", "of those not put down to noise", "verdicts"]
    print_table("The first stretch overlaps the planted feature", header, rows)


def _review(atlas: Atlas, wanted: NDArray[np.int64]) -> NDArray[np.int64]:
    """The stars that a user sees, who starts from the first of `wanted` and labels truthfully."""
    seen = [wanted[0]]
    for _ in range(LABELS):
        label = np.where(np.isin(seen, wanted), "interesting", "not interesting")
        queue = likeness.queue(atlas.columns, pl.DataFrame({"source_id": seen, "label": label}), None, 1)
        seen.append(queue["source_id"][0])
    return np.array(seen[1:])


def show_learning(planted: Planted, atlas: Atlas) -> None:
    ranking = atlas.top(LABELS + 1, by="surprise")["source_id"].to_numpy()
    family_of = {star: family.number for family in atlas.families()[:-1] for star in family.source_id}
    shares = {}
    for kind in KINDS:
        wanted = planted.spectra.source_id[planted.rows[planted.kind == kind.name]]
        fixed = ranking[ranking != wanted[0]][:LABELS]
        like = atlas.more_like(wanted[0], LABELS)["source_id"].to_numpy()
        found = [np.isin(wanted[1:], seen).sum() for seen in (_review(atlas, wanted), like, fixed)]
        together = max(Counter(family_of[star] for star in wanted if star in family_of).values(), default=0)
        shares[kind.name] = [*(np.array(found) / min(len(wanted) - 1, LABELS)), together / len(wanted)]
    for name, kinds in (("tuning kinds", TUNING), ("held-out kinds", HELD_OUT), ("all kinds", KINDS)):
        shares[f"mean of {name}"] = np.mean([shares[kind.name] for kind in kinds], axis=0).tolist()
    print_table(
        f"Share of a kind's other stars found in {LABELS} looks, starting from one picked at random",
        ["kind", "queue", "more like this", "fixed ranking", "(share of the kind in one family)"],
        [[name, *(f"{share:.0%}" for share in values)] for name, values in shares.items()],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=2, help="Seed 1 was used for tuning.")
    parser.add_argument("--trees", type=int, default=500)
    parser.add_argument("--no-peers", action="store_true", help="Compare with weirdness alone.")
    options = parser.parse_args()

    each = options.stars // (STARS_PER_PLANTED * len(KINDS))
    planted = planted_survey(options.stars, KINDS, each, options.seed)
    spectra = planted.spectra
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        atlas = oddstar.build(spectra, Path(folder) / "atlas", trees=options.trees)
        rows = atlas.stars.rows_of(spectra.source_id)
        scores = {
            name: {"default": atlas.column(name).to_numpy()[rows]} for name in ("surprise", "weirdness")
        }
        if not options.no_peers:
            scores |= peer_scores(spectra.flux, spectra.flux_error, spectra.columns["rv_template_teff"])
        show_recall(planted, scores)
        show_explanations(planted, atlas)
        show_learning(planted, atlas)


if __name__ == "__main__":
    main()
