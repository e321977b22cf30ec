import numpy as np
import pytest

from oddstar.analysis.map_groups import find_outlines
from oddstar.analysis.map_quality import kept_neighbors
from oddstar.cuts.polygons import inside_polygon


def test_a_ring_the_blob_inside_it_and_an_island_get_outlines_that_do_not_overlap():
    generator = np.random.default_rng(0)
    angle = generator.uniform(0, 2 * np.pi, 1000)
    centers = [8 * np.c_[np.cos(angle), np.sin(angle)], np.zeros((400, 2)), np.full((60, 2), 14)]
    xy = np.concatenate(centers) + generator.uniform(-1, 1, (1460, 2))
    truth = np.repeat([0, 1, 2], [1000, 400, 60])
    inside = np.array([inside_polygon(*xy.T.copy(), outline) for outline in find_outlines(xy, 30)])
    assert inside.sum(axis=0).max() == 1
    assert sorted(np.unique(truth[members]).tolist() for members in inside) == [[0], [1], [2]]
    assert inside.any(axis=0).mean() > 0.99


@pytest.mark.parametrize(
    "xy",
    [np.zeros((0, 2)), np.ones((100, 2)), np.eye(2), *np.random.default_rng(0).uniform(size=(3, 500, 2))],
)
def test_points_that_cannot_split_give_no_outlines(xy):
    assert find_outlines(xy, 10) == []


def test_map_quality_equals_a_count_over_full_distance_matrices():
    generator = np.random.default_rng(0)
    place = generator.uniform(size=(400, 2))
    leaves = (place @ generator.uniform(0, 3, (2, 64)) + generator.uniform(size=64)).astype(np.uint16)
    xy = place + generator.normal(0, 0.1, place.shape)
    own = np.r_[np.arange(300), np.full(100, -1)]
    itself = np.eye(400, 300, dtype=bool)
    in_forest = np.where(itself, np.inf, (leaves[:, None] != leaves[:300]).sum(axis=2))
    on_map = np.where(itself, np.inf, np.linalg.norm(xy[:, None] - xy[:300], axis=2))
    expected = [
        len(set(np.argsort(a, kind="stable")[:15]) & set(np.argsort(b)[:60])) / 15
        for a, b in zip(in_forest, on_map, strict=True)
    ]
    np.testing.assert_allclose(kept_neighbors(leaves, xy, own, leaves[:300], xy[:300]), expected)


def test_a_few_points_far_from_two_distant_clusters_are_in_neither():
    centers = np.repeat([[0, 0], [12, 8], [5, -7]], [600, 600, 3], axis=0)
    xy = centers + np.random.default_rng(0).normal(0, 0.3, centers.shape)
    inside = np.array([inside_polygon(*xy.T.copy(), outline) for outline in find_outlines(xy, 120)])
    assert inside.sum(axis=1).tolist() == [600, 600]
    assert not inside[:, -3:].any()


def test_a_peninsula_is_a_group_and_the_clumps_of_a_continent_are_not():
    generator = np.random.default_rng(0)
    corners = [(0, 0, 10, 10, 4000), (4.5, 10, 5.5, 11, 8), (4.3, 11, 5.7, 13, 120)]
    xy = np.concatenate([generator.uniform(box[:2], box[2:4], (box[4], 2)) for box in corners])
    small, _ = sorted((inside_polygon(*xy.T.copy(), outline) for outline in find_outlines(xy, 10)), key=sum)
    assert small[-120:].mean() > 0.95
    assert small[:4000].sum() < 10
