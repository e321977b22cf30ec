"""What the scores find in a simulated survey: planted features, rare classes, defects and false alarms.

python -m benchmarks.discovery.simulated [--stars 20000] [--seed 2] [--no-peers]
"""

import argparse

import numpy as np
import polars as pl
from scipy.stats import spearmanr

from benchmarks.discovery.atlases import atlas_of
from benchmarks.discovery.kinds import HELD_OUT, KINDS
from benchmarks.discovery.peers import all_scores, best_setting
from benchmarks.discovery.planting import in_window, planted_survey, ranks
from benchmarks.timing import print_table
from oddstar.simulate.blemishes import DEFECTS, RARE_CLASSES
from oddstar.simulate.population import ORDINARY
from oddstar.simulate.survey import simulate

STARS_PER_PLANTED = 125


def show_planted(stars: int, seed: int, peers: bool) -> None:
    planted = planted_survey(stars, KINDS, stars // (STARS_PER_PLANTED * len(KINDS)), seed)
    with atlas_of(planted.spectra) as atlas:
        scores, table = all_scores(atlas, peers=peers), atlas.table()
        rows = atlas.stars.rows_of(planted.spectra.source_id[planted.rows])
    count, ordinary = len(rows), np.setdiff1d(np.arange(stars), rows)
    chosen = {
        method: settings[best_setting([scores], method, lambda _, score: np.mean(ranks(score)[rows] < count))]
        for method, settings in scores.items()
    }
    groups = {"all kinds": np.ones(count, bool)}
    groups |= {kind.name + " (held out)" * (kind in HELD_OUT): planted.kind == kind.name for kind in KINDS}
    groups |= {"under 12 sigma": planted.significance < 12, "12 sigma or more": planted.significance >= 12}
    lines = [
        [name, *(f"{np.mean(ranks(score)[rows[some]] < count):.0%}" for score in chosen.values())]
        for name, some in groups.items()
    ]
    snr = table["snr"].to_numpy()[ordinary]
    lines += [
        [
            "Spearman with S/N",
            *(f"{spearmanr(score[ordinary], snr).statistic:+.2f}" for score in chosen.values()),
        ]
    ]
    print_table(
        f"Share of {count} planted stars in the top {count} of {stars:,} simulated", ["", *chosen], lines
    )

    verdict, cool = table["verdict"][ordinary], table["rv_template_teff"][ordinary] < 3900
    lines = [
        [
            name,
            f"{(verdict == name).mean():.2%}",
            f"{(verdict.filter(cool) == name).mean():.2%}",
            f"{(table['verdict'][rows] == name).mean():.0%}",
        ]
        for name in sorted(set(table["verdict"]))
    ]
    print_table(
        "Verdicts", ["", "ordinary stars", f"the {cool.sum():,} under 3900 K", "planted stars"], lines
    )


def show_blemishes(stars: int, seed: int) -> None:
    with atlas_of(in_window(simulate(stars, seed, defects=True, rare_classes=True))) as atlas:
        table = atlas.table()
    truth, defect = pl.col("truth"), pl.col("true_defect").fill_null("")
    groups = {name: truth == name for name in RARE_CLASSES}
    groups |= {name: (truth == ORDINARY) & (defect == name) for name in DEFECTS}
    groups |= {"neither": (truth == ORDINARY) & (defect == "")}
    shares = {
        **{
            f"top 5% by {score}": pl.col(f"{score}_rank") <= stars / 20
            for score in ("oddness", "rarity", "weirdness")
        },
        "real feature": pl.col("verdict") == "real feature",
        "rare class": pl.col("verdict") == "rare class",
        "a defect is named": pl.col("defects").is_not_null(),
    }
    lines = [
        [
            name,
            len(some := table.filter(where)),
            *(f"{share:.1%}" for share in some.select(**shares).mean().row(0)),
        ]
        for name, where in groups.items()
    ]
    print_table(f"{stars:,} simulated stars with rare classes and defects", ["", "stars", *shares], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=2, help="Seed 1 was used for tuning.")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    show_planted(options.stars, options.seed, not options.no_peers)
    show_blemishes(options.stars // 2, options.seed)


if __name__ == "__main__":
    main()
