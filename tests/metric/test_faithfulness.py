import numpy as np
import pytest
from scipy.stats import spearmanr

import oddstar
from benchmarks.method.reference import agreement, reference_leaves, weirdness_of
from oddstar.metric.leaves import find_leaves
from oddstar.metric.settings import ForestSettings
from oddstar.metric.training import train_forest


def test_we_agree_with_scikit_learn_as_well_as_it_agrees_with_itself(flux):
    real, trees = flux[:600], 120
    measured = agreement(
        [find_leaves(train_forest(real, ForestSettings(trees=trees), seed), flux) for seed in range(3)],
        [reference_leaves(real, flux, trees, seed) for seed in range(3)],
    )
    for name, tolerance in {
        "Spearman of weirdness": 0.02,
        "Spearman of pair distances": 0.02,
        "Overlap of the top 1%": 0.15,  # The top 1% is only 20 stars here.
        "Median weirdness": 0.03,
        "99th percentile of weirdness": 0.03,
    }.items():
        ours, theirs = measured[name]
        assert ours == pytest.approx(theirs, abs=tolerance), name


def test_weirdness_of_real_stars_ranks_as_scikit_learns(real_data):
    library = np.load(real_data / "indo-us" / "indo-us.npz")
    flux = library["flux"][:, (library["wavelength"] >= 847.5) & (library["wavelength"] < 868.5)]
    ours = oddstar.UnsupervisedForest(random_state=0).fit(flux).weirdness_
    assert spearmanr(ours, weirdness_of(reference_leaves(flux, flux, 500, 0))).statistic >= 0.96
