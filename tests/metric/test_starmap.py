import sys
from unittest.mock import MagicMock

import numpy as np
import pytest

from benchmarks.method.reference import neighbors_kept
from oddstar.metric.graph import directed_graph, symmetric_graph
from oddstar.metric.neighbors import nearest
from oddstar.metric.settings import MapSettings
from oddstar.metric.starmap import StarMap, fit_map, place

FITTED = 1400


@pytest.fixture(scope="module")
def star_map(leaves):
    return fit_map(leaves[:FITTED], MapSettings(), 0)


@pytest.fixture(scope="module")
def placed(star_map, leaves):
    return place(star_map, leaves)


def test_the_graph_and_map_match_umap_learns(leaves, differing, star_map, placed, monkeypatch):
    # Given distances, umap-learn needs no search for neighbors, whose import would compile for 40 seconds.
    for module in ("pynndescent", "pynndescent.distances", "pynndescent.sparse"):
        monkeypatch.setitem(sys.modules, module, MagicMock())
    import umap

    distance = (differing / leaves.shape[1]).astype(np.float32)
    theirs = umap.UMAP(25, min_dist=0.5, metric="precomputed", random_state=0, n_jobs=1)
    with pytest.warns(UserWarning, match="precomputed"):
        theirs.fit(distance[:FITTED, :FITTED])
        their_xy = np.concatenate([theirs.embedding_, theirs.transform(distance[FITTED:, :FITTED])])
    assert (star_map.a, star_map.b) == pytest.approx(umap.umap_.find_ab_params(1, 0.5), rel=1e-4)
    for stars in np.split(np.arange(len(leaves)), [FITTED]):
        assert (
            neighbors_kept(leaves, placed.xy, stars, 50) > neighbors_kept(leaves, their_xy, stars, 50) - 0.02
        )

    rows, near = nearest([star_map.leaves], star_map.leaves, 25)
    ours = symmetric_graph(directed_graph(rows[:, 1:], near[:, 1:]))
    expected = umap.umap_.fuzzy_simplicial_set(star_map.leaves, 25, None, "hamming", {}, rows, near)[
        0
    ].toarray()
    weights = np.zeros_like(expected)
    weights[np.repeat(np.arange(len(rows)), np.diff(ours.start)), ours.neighbor] = ours.weight
    assert np.mean(np.abs(weights - expected).max(axis=1) < 0.01) > 0.99


def test_fitted_stars_keep_their_places(star_map):
    assert np.array_equal(place(star_map, star_map.leaves).xy, star_map.xy)


def test_a_map_saved_without_its_poor_places_finds_the_same_ones(star_map, leaves, placed, tmp_path):
    star_map.save(tmp_path)
    (tmp_path / "poor.npy").unlink()
    searched = place(StarMap.load(tmp_path), leaves)
    assert placed.poor[:FITTED].any()
    assert np.array_equal(searched.xy, placed.xy) and np.array_equal(searched.poor, placed.poor)


def test_a_stars_place_depends_on_that_star_alone(star_map, leaves, placed, tmp_path):
    star_map.save(tmp_path)
    for rows in ([1999], np.arange(1800, 1500, -1)):
        assert np.array_equal(place(StarMap.load(tmp_path), leaves[rows]).xy, placed.xy[rows])


def test_threads_do_not_change_the_map(monkeypatch):
    rng = np.random.default_rng(0)
    leaves = (rng.random((9000, 2)) @ rng.normal(size=(2, 40)) * 4 + 100).astype(np.uint16)
    maps = []
    for threads in "12":
        monkeypatch.setenv("ODDSTAR_THREADS", threads)
        maps.append(place(fit_map(leaves[:5000], MapSettings(), 0), leaves).xy)
    assert np.array_equal(*maps)


@pytest.mark.parametrize("distinct", [1, 2, 3, 200])
def test_identical_stars_share_one_finite_place(leaves, distinct):
    repeated = np.concatenate([leaves[:distinct], np.tile(leaves[0], (474, 1))])
    xy = place(fit_map(repeated, MapSettings(), 0), repeated).xy
    assert np.isfinite(xy).all()
    assert (xy[distinct:] == xy[0]).all()
    assert len(np.unique(xy, axis=0)) == len(np.unique(repeated, axis=0))


def test_a_star_like_no_other_is_placed_and_flagged(star_map, leaves, placed):
    stranger = place(star_map, np.full_like(leaves[:1], 9999))
    assert np.isfinite(stranger.xy).all()
    assert stranger.poor.all()
    assert placed.poor.mean() < 0.1


def test_a_star_like_no_other_is_flagged_also_if_it_shaped_the_map(leaves):
    with_stranger = np.concatenate([np.full_like(leaves[:1], 9999), leaves[:300]])
    poor = place(fit_map(with_stranger, MapSettings(), 0), with_stranger).poor
    assert poor[0] and poor.mean() < 0.1


def test_a_star_between_two_clusters_joins_one_and_makes_no_bridge():
    rng = np.random.default_rng(0)
    clusters = rng.integers(3, size=(2, 200, 60)).astype(np.uint16)
    clusters[1] += 10
    star_map = fit_map(clusters.reshape(400, 60), MapSettings(), 0)
    hybrids = np.concatenate([clusters[0, :, :30], clusters[1, :, 30:]], axis=1)
    gaps = np.linalg.norm(place(star_map, hybrids).xy[:, None] - star_map.xy, axis=2).min(axis=1)
    between = np.linalg.norm(star_map.xy[:200, None] - star_map.xy[200:], axis=2).min()
    assert gaps.max() < between / 4
