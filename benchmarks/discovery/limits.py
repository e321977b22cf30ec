"""What could fool surprise in a simulated survey: noisy stars, and clumps that share an oddity.

python -m benchmarks.discovery.limits [--stars 10000]
"""

import argparse
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from oddstar.discovery.surprise.score import surprise
from scipy.stats import spearmanr

from benchmarks.discovery.kinds import TUNING
from benchmarks.discovery.planting import NOISE_CORRELATION, clean_survey, matched_significance, ranks
from benchmarks.timing import print_table
from oddstar.discovery.surprise.fitting import REFERENCE_STARS, fit_surprise
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.metric.leaves import find_leaves
from oddstar.metric.settings import ForestSettings
from oddstar.metric.training import train_forest
from oddstar.metric.weirdness import count_leaves, weirdness
from oddstar.simulate.population import ORDINARY
from oddstar.simulate.survey import add_noise
from oddstar.spectra.preparation import fill_gaps
from oddstar.spectra.spectra import Spectra

TOP = 20
CLEAN_SNR = 200
CLUMP = 36
CLUMP_SIGNIFICANCE = (10, 15, 30, 100)


def _fit(spectra: Spectra) -> SurpriseModel:
    reference = spectra.take(slice(REFERENCE_STARS))
    return fit_surprise(spectra.wavelength, reference.flux, reference.flux_error)


def _noise_rows(name: str, clean: Spectra, seed: int, trees: int) -> list[list[object]]:
    """A star is merely noisy if it leaves the top 5% when it is observed again, at an S/N of 200 or more."""
    snr = clean.columns["rvs_spec_sig_to_noise"]
    quieter = np.minimum(snr / CLEAN_SNR, 1).astype(np.float32)[:, None]
    noisy, again = (
        add_noise(clean, seed),
        add_noise(replace(clean, flux_error=clean.flux_error * quieter), seed + 1),
    )
    model, forest = _fit(noisy), train_forest(fill_gaps(noisy.flux), ForestSettings(trees=trees), seed)
    leaves, leaves_again = (find_leaves(forest, fill_gaps(spectra.flux)) for spectra in (noisy, again))
    counts = count_leaves(leaves, forest.max_leaves)
    scores = {
        "surprise": [surprise(model, spectra.flux, spectra.flux_error) for spectra in (noisy, again)],
        "weirdness": [
            weirdness(leaves, counts, counted=True),
            weirdness(leaves_again, counts, counted=False),
        ],
    }
    ordinary = clean.columns["truth"] == ORDINARY
    rows: list[list[object]] = []
    for method, (first, second) in scores.items():
        top = ranks(first) < TOP
        rare = f"{np.mean(ranks(first)[~ordinary] < np.sum(~ordinary)):.0%}" if not ordinary.all() else ""
        correlation = spearmanr(first[ordinary], snr[ordinary]).statistic
        rows.append(
            [name, method, np.sum(second[top] < np.quantile(first, 0.95)), f"{correlation:+.2f}", rare]
        )
    return rows


def show_noise(stars: int, seed: int, trees: int) -> None:
    rows = _noise_rows("with its rare stars", clean_survey(stars, seed, min_snr=20, rare=True), seed, trees)
    rows += _noise_rows("ordinary stars only", clean_survey(stars, seed, min_snr=20), seed, trees)
    header = [
        "survey",
        "score",
        f"merely noisy in the top {TOP}",
        "Spearman with S/N",
        "K rare stars in the top K",
    ]
    print_table(f"{stars:,} simulated stars down to S/N 20", header, rows)


def _clumps(clean: Spectra, rng: np.random.Generator) -> list[NDArray[np.int64]]:
    """For each significance, like stars, picked from the 100 nearest to a random star."""
    flux, clumps = fill_gaps(clean.flux), []
    free = np.ones(len(clean), bool)
    for _ in CLUMP_SIGNIFICANCE:
        distance = np.where(free, ((flux - flux[rng.integers(len(flux))]) ** 2).sum(axis=1), np.inf)
        nearest = np.argsort(distance)[:100]
        free[nearest] = False
        clumps.append(rng.choice(nearest, CLUMP, replace=False))
    return clumps


def show_clumps(stars: int, seed: int) -> None:
    clean, rng = clean_survey(stars, seed), np.random.default_rng(seed)
    rows = []
    for kind in TUNING[1:]:
        flux, clumps = clean.flux.copy(), _clumps(clean, rng)
        shape = kind.shape(clean.wavelength, np.ones(len(clean.wavelength)), rng)
        for clump, significance in zip(clumps, CLUMP_SIGNIFICANCE, strict=True):
            error = np.nanmedian(clean.flux_error[clump], axis=0)
            flux[clump] += shape * significance / matched_significance(shape, error, NOISE_CORRELATION)
        noisy = add_noise(replace(clean, flux=flux), seed)
        rank = ranks(surprise(_fit(noisy), noisy.flux, noisy.flux_error))
        rows.append([kind.name, *(f"{np.mean(rank[clump] < stars / 50):.0%}" for clump in clumps)])
    print_table(
        f"Share in the top 2% of {CLUMP} like stars with one feature, among {stars:,} simulated stars",
        ["feature", *(f"{significance} sigma" for significance in CLUMP_SIGNIFICANCE)],
        rows,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--trees", type=int, default=200)
    options = parser.parse_args()
    show_noise(options.stars, options.seed, options.trees)
    show_clumps(options.stars, options.seed)


if __name__ == "__main__":
    main()
