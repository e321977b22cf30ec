import numpy as np
import pytest

from oddstar.metric.neighbors import count_with_numpy, distances, nearest


@pytest.mark.parametrize("queries", [0, 3, 2000], ids=["none", "scanned", "indexed"])
def test_neighbors_equal_the_brute_force_matrix(leaves, differing, queries):
    rows, distance = nearest(np.split(leaves, [5, 5, 1300]), leaves[:queries], 100)
    expected = np.argsort(differing[:queries], kind="stable")[:, :100]
    assert np.array_equal(rows, expected)
    np.testing.assert_allclose(distance * leaves.shape[1], np.sort(differing[:queries])[:, :100], rtol=1e-6)


@pytest.mark.parametrize("trees", [1, 6, 7, 8, 63, 64, 511, 512, 700])
@pytest.mark.parametrize("few", [0, 100], ids=["indexed", "scanned"])
def test_neighbors_are_right_for_any_number_of_trees(trees, few, monkeypatch):
    monkeypatch.setattr("oddstar.metric.neighbors._FEW_QUERIES", few)
    monkeypatch.setattr("oddstar.metric.leaf_index._STARS", 8192)
    rng = np.random.default_rng(trees)
    leaves = ((rng.random((9000, trees)) < rng.random((9000, 1))) * 300).astype(np.uint16)
    strangers = np.full((1, trees), 65535, np.uint16)
    queries = np.concatenate([leaves[:20], leaves[-20:], strangers])
    expected = np.argsort([(leaves != query).sum(axis=1) for query in queries], kind="stable")[:, :30]
    assert np.array_equal(nearest([leaves], queries, 30)[0], expected)


def test_a_scan_tells_apart_leaves_that_share_their_low_byte(leaves, differing):
    rows, _ = nearest([leaves << 8], leaves[:3] << 8, 20)
    assert leaves.max() < 256
    assert np.array_equal(rows, np.argsort(differing[:3], kind="stable")[:, :20])


@pytest.mark.parametrize("queries", [1, 2000])
def test_asking_for_more_neighbors_than_stars_gives_all_stars(leaves, queries):
    rows, _ = nearest([leaves[:70]], leaves[:queries], 100)
    assert np.array_equal(np.sort(rows), np.tile(np.arange(70), (queries, 1)))


def test_distances_are_shares_of_the_trees(leaves, differing):
    np.testing.assert_allclose(distances(leaves[:4], leaves), differing[:4] / leaves.shape[1], rtol=1e-6)


def test_the_count_without_numba_is_the_same(leaves, differing):
    assert np.array_equal(count_with_numpy(np.tile(leaves, (2, 1)), leaves[9]), np.tile(differing[9], 2))
