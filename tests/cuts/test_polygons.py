import numpy as np
import pytest

from oddstar.cuts.polygons import inside_polygon


def naive_inside(x, y, vertices):
    inside = np.zeros(len(x), bool)
    for (x0, y0), (x1, y1) in zip(vertices, np.roll(vertices, -1, axis=0), strict=True):
        if y0 != y1:
            inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return inside


@pytest.mark.parametrize("corners", [3, 10, 400])
def test_tangled_polygons_match_plain_ray_casting(corners):
    generator = np.random.default_rng(corners)
    x, y = generator.normal(size=(2, 5000))
    x[:50], y[25:75] = np.nan, np.nan
    vertices = generator.normal(size=(corners, 2))
    inside = inside_polygon(x, y, vertices)
    assert inside.any()
    np.testing.assert_array_equal(inside, naive_inside(x, y, vertices))


def test_boxes_that_touch_share_no_point_and_miss_none():
    x, y = np.mgrid[0:2:0.25, 0:2:0.25].reshape(2, -1)
    box = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    counts = sum(inside_polygon(x, y, box + corner).astype(int) for corner in box)
    assert (counts == 1).all()
