"""What the scores find in real surveys, beside the peers, on the halves that they were not tuned on.

python -m benchmarks.discovery.real [h-alpha] [spex] [lamost] [indo-us] [double] [--no-peers] [--tuning-half]

Each atlas has the default options, but for 100 trees, and all of a set's stars. `real_sets` names the data.
"""

import argparse
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from astropy.io import fits
from numpy.typing import NDArray
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from benchmarks.discovery import lamost_features, real_sets
from benchmarks.discovery.atlases import atlas_of
from benchmarks.discovery.kinds import KINDS
from benchmarks.discovery.peers import Array, Scores, all_scores, best_setting
from benchmarks.discovery.planting import in_window, planted_library, ranks
from benchmarks.timing import print_table
from oddstar.atlas.atlas import Atlas
from oddstar.spectra.resampling import SPEED_OF_LIGHT
from oddstar.spectra.spectra import Spectra

Mask = NDArray[np.bool_]
TRIALS = 3


@dataclass(frozen=True)
class Trial:
    """One atlas: its table, every method's scores, and each star's kind, which is empty for the others."""

    table: pl.DataFrame
    scores: Scores
    kind: NDArray[np.str_]
    judged: Mask

    def of(self, *kinds: str) -> Mask:
        return np.asarray(self.judged & np.isin(self.kind, kinds))


Figure = Callable[[Trial, Array], float]


def auc(*kinds: str) -> Figure:
    def figure(trial: Trial, score: Array) -> float:
        some = trial.of("", *kinds)
        return float(roc_auc_score(trial.of(*kinds)[some], score[some]))

    return figure


def in_top(share: float, *kinds: str) -> Figure:
    return lambda trial, score: float(np.mean(ranks(score)[trial.of(*kinds)] < share * len(score)))


def with_snr(trial: Trial, score: Array) -> float:
    return float(
        spearmanr(
            score[trial.of("")], trial.table["snr"].to_numpy()[trial.of("")], nan_policy="omit"
        ).statistic
    )


def show(title: str, trials: Sequence[Trial], figures: dict[str, Figure]) -> None:
    """Means over the trials. A peer has the setting that is best by the first figure, on these stars."""
    first, every = next(iter(figures.values())), [trial.scores for trial in trials]
    chosen = {
        method: best_setting(every, method, lambda k, score: first(trials[k], score)) for method in every[0]
    }
    lines = [
        [
            name,
            *(
                f"{np.mean([figure(one, one.scores[method][setting]) for one in trials]):.2f}"
                for method, setting in chosen.items()
            ),
        ]
        for name, figure in (figures | {"Spearman with S/N": with_snr}).items()
    ]
    print_table(title, ["", *chosen], lines)


def show_verdicts(trials: Sequence[Trial], groups: dict[str, Sequence[str]]) -> None:
    found = {
        name: pl.concat(trial.table["verdict"].filter(trial.of(*kinds)) for trial in trials)
        for name, kinds in groups.items()
    }
    lines = [
        [verdict, *(f"{(some == verdict).mean():.1%}" for some in found.values())]
        for verdict in sorted(set(trials[0].table["verdict"]))
    ]
    print_table("Verdicts", ["", *(f"{name} ({len(some):,})" for name, some in found.items())], lines)


@dataclass(frozen=True)
class Bench:
    peers: bool
    tuning_half: bool

    def judged(self, source_id: NDArray[np.generic]) -> Mask:
        return real_sets.in_tuning_half(source_id) == self.tuning_half

    def trial(self, atlas: Atlas, ids: Sequence[object], kinds: Sequence[str]) -> Trial:
        kind_of, own = dict(zip(map(str, ids), kinds, strict=True)), atlas.stars.source_id
        kind = np.array([kind_of.get(str(name), "") for name in own])
        return Trial(atlas.table(), all_scores(atlas, peers=self.peers), kind, self.judged(own))

    def h_alpha(self) -> None:
        stars = real_sets.h_alpha()
        some = stars.take(stars.columns["background"] | (stars.columns["known_class"] != ""))
        with atlas_of(some) as atlas:
            trial = self.trial(atlas, some.source_id, some.columns["known_class"])
        classes = sorted(set(trial.kind[trial.judged]) - {""})
        figures = {f"AUC, {trial.of(*classes).sum()} labelled": auc(*classes)} | {
            f"{name} ({trial.of(name).sum()})": auc(name) for name in classes
        }
        show(f"H-alpha: labelled stars against the background, among {len(some):,}", [trial], figures)
        for unit in (3, 1e-17):
            with atlas_of(
                replace(some, flux=some.flux * np.float32(unit)), normalize="none", trees=10
            ) as scaled:
                agreement = spearmanr(scaled.column("oddness"), trial.table["oddness"]).statistic
            print(f"Spearman of oddness with the flux times {unit:g}: {agreement:.5f}")

        with atlas_of(stars) as atlas:
            trial = self.trial(atlas, stars.source_id, np.where(stars.columns["emitter"], "emitter", ""))
        show("H-alpha: emitters among all 5,000", [trial], {"share in the top 5%": in_top(0.05, "emitter")})
        show_verdicts([trial], {"emitters": ["emitter"], "others": [""]})

    def spex(self) -> None:
        labels = real_sets.spex_labels()
        kind_of = dict(labels["source_id", "kind"].rows())
        with atlas_of(os.environ["ODDSTAR_SPEX"], skip_bad=True, trees=10) as library:
            stars = library.stars.spectra(np.arange(len(library)))
        kind = np.array([kind_of.get(name, "") for name in stars.source_id])
        trials = []
        for seed in range(TRIALS):
            rng, judged = np.random.default_rng(seed), self.judged(stars.source_id)
            odd = [
                rng.choice(np.flatnonzero((kind == name) & judged), 20, replace=False)
                for name in real_sets.SPEX_CLASSES
            ]
            rows = np.concatenate([np.flatnonzero(kind == "ordinary"), *odd])
            with atlas_of(stars.take(np.sort(rows)), normalize="none") as atlas:
                trials.append(self.trial(atlas, stars.source_id, np.where(kind == "ordinary", "", kind)))
        figures = {"AUC, all classes": auc(*real_sets.SPEX_CLASSES)} | {
            name: auc(name) for name in real_sets.SPEX_CLASSES
        }
        show(f"SpeX: 20 stars of each odd class among {len(rows):,}, {TRIALS} draws", trials, figures)

    def lamost(self) -> None:
        files = sorted(file for folder in real_sets.lamost_folders() for file in folder.iterdir())
        headers = [fits.getheader(file) for file in files]
        ids = np.array([header["OBSID"] for header in headers])
        free = np.flatnonzero(self.judged(ids) & [header["Z"] > -1 for header in headers])
        kinds, trials = [*lamost_features.FEATURES] * 2 + [lamost_features.COSMIC_RAY] * 40, []
        for seed in range(TRIALS + 1):
            rng = np.random.default_rng(seed)
            changed = dict(zip(rng.choice(free, len(kinds), replace=False).tolist(), kinds, strict=True))
            with tempfile.TemporaryDirectory() as folder:
                for number, file in enumerate(files):
                    if number in changed:
                        lamost_features.write_into(file, Path(folder, file.name), changed[number], rng)
                    else:
                        Path(folder, file.name).symlink_to(file)
                with atlas_of(folder) as atlas:
                    trials.append(self.trial(atlas, ids[list(changed)], kinds))
        groups = {"all features": lamost_features.FEATURES, "held-out kinds": lamost_features.HELD_OUT}
        figures = {name: in_top(0.05, *some) for name, some in groups.items()}
        figures |= {name: in_top(0.05, name) for name in dict.fromkeys(kinds)}
        show(f"LAMOST: share in the top 5%, {len(trials)} trials of two stars a kind", trials, figures)
        show_verdicts(
            trials, {"features": list(lamost_features.FEATURES), "cosmic rays": kinds[-1:], "unaltered": [""]}
        )

    def indo_us(self) -> None:
        stars, trials = in_window(real_sets.indo_us()), []
        judged = self.judged(stars.source_id)
        for seed in range(100, 100 + TRIALS):
            planted = planted_library(stars.take(judged), KINDS, 2, seed)
            flux = stars.flux.copy()
            flux[judged] = planted.spectra.flux
            with atlas_of(replace(stars, flux=flux)) as atlas:
                trials.append(self.trial(atlas, planted.spectra.source_id[planted.rows], planted.kind))
        names = [kind.name for kind in KINDS]
        figures = {"all features": in_top(0.1, *names)} | {name: in_top(0.1, name) for name in names}
        show(f"Indo-US: share in the top 10%, {TRIALS} trials of two stars a kind", trials, figures)

    def double(self) -> None:
        stars, trials, misses = real_sets.h_alpha(), [], []
        stars = stars.take(stars.columns["background"])
        for seed in range(TRIALS):
            composite, rows, apart = _composites(
                stars, self.judged(stars.source_id), np.random.default_rng(seed)
            )
            with atlas_of(composite) as atlas:
                atlas.measure_velocities()
                trial = replace(self, peers=False).trial(
                    atlas, stars.source_id[rows], ["composite"] * len(rows)
                )
                found = atlas.table(atlas.stars.rows_of(stars.source_id[rows]))
            trials.append(
                replace(
                    trial,
                    scores={"double_lined": {"default": trial.table["double_lined"].to_numpy()}}
                    | trial.scores,
                )
            )
            measured = (found["second_velocity"] - found["velocity"]).abs().fill_null(np.inf).to_numpy()
            misses.extend(np.abs(measured - np.abs(apart)))
        show(
            f"H-alpha: composites of two real stars among {len(stars):,}, {TRIALS} draws of 60",
            trials,
            {"share in the top 4%": in_top(0.04, "composite")},
        )
        print(f"Median error of the separation: {np.median(misses):.1f} km/s")
        show_verdicts(trials, {"composites": ["composite"], "others": [""]})


def _composites(
    stars: Spectra, free: Mask, rng: np.random.Generator
) -> tuple[Spectra, NDArray[np.int64], Array]:
    """Sixty stars get a companion, 25 to 120 km/s away, that gives 30 to 50% of the light."""
    rows, others = rng.choice(np.flatnonzero(free), (2, 60), replace=False)
    apart, flux = rng.choice([-1, 1], 60) * rng.uniform(25, 120, 60), stars.flux.copy()
    for row, other, velocity, share in zip(rows, others, apart, rng.uniform(0.3, 0.5, 60), strict=True):
        moved = np.interp(
            stars.wavelength / (1 + velocity / SPEED_OF_LIGHT), stars.wavelength, stars.flux[other]
        )
        flux[row] += share * (moved - flux[row])
    return replace(stars, flux=flux), rows, apart


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["h-alpha", "spex", "lamost", "indo-us", "double"])
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--tuning-half", action="store_true", help="Use this while changing the method.")
    options = parser.parse_args()
    bench = Bench(not options.no_peers, options.tuning_half)
    for name in options.sets:
        getattr(bench, name.replace("-", "_"))()


if __name__ == "__main__":
    main()
