import numpy as np
import pytest

from oddstar.discovery.attribution import count_branches, forest_stretches, weirdness_by_bin
from oddstar.metric.leaves import find_leaves
from oddstar.metric.settings import ForestSettings
from oddstar.metric.training import train_forest
from oddstar.metric.uncertainty import rank_range, weirdness_error
from oddstar.metric.weirdness import count_leaves, weirdness


@pytest.fixture(scope="module")
def grown():
    rng = np.random.default_rng(0)
    flux = (rng.normal(size=(400, 1)) + rng.normal(0, 0.3, (400, 100))).astype("f4")
    flux[0] = 0
    flux[0, 40:42] = 9
    forest = train_forest(flux, ForestSettings(trees=400), 0)
    leaves = find_leaves(forest, flux)
    return flux, forest, leaves, count_leaves(leaves, forest.max_leaves)


def test_the_shares_of_the_bins_add_up_to_weirdness_exactly(grown):
    flux, forest, leaves, counts = grown
    branches = count_branches(forest, counts)
    totals = [weirdness_by_bin(forest, branches, star).sum() for star in flux[:20]]
    np.testing.assert_allclose(totals, weirdness(leaves[:20], counts, counted=True), rtol=1e-12)


def test_the_forest_points_at_the_bins_that_set_a_star_apart(grown):
    flux, forest, _, counts = grown
    by_bin = weirdness_by_bin(forest, count_branches(forest, counts), flux[0])
    first = forest_stretches(np.arange(100.0), by_bin / by_bin.sum())[0]
    assert first.low <= 41
    assert first.high >= 40
    assert forest_stretches(np.arange(100.0), np.full(100, 0.01)) == ()


def test_the_stated_error_matches_the_scatter_between_separate_sets_of_trees(grown):
    *_, leaves, counts = grown
    sets = [(leaves[:, first : first + 20], counts[first : first + 20]) for first in range(0, 400, 20)]
    scatter = np.var([weirdness(*trees, counted=True) for trees in sets], axis=0, ddof=1)
    stated = np.mean([weirdness_error(*trees, counted=True) ** 2 for trees in sets], axis=0)
    assert np.sqrt(stated.mean() / scatter.mean()) == pytest.approx(1, abs=0.2)
    assert np.isnan(weirdness_error(leaves[:, :1], counts[:1], counted=True)).all()


def test_a_rank_is_certain_only_where_no_other_star_is_within_the_error():
    best, worst = rank_range(np.array([0.5, 0.9, 0.51, 0.1, 0.3]), np.array([0.01, 0.01, 0.01, 0, np.nan]))
    assert best.tolist() == [2, 1, 2, 5, 1]
    assert worst.tolist() == [3, 1, 3, 5, 5]
