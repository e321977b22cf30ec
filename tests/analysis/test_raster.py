import numpy as np
import pytest

from oddstar.analysis.pixels import Frame
from oddstar.analysis.raster import FADED, SHADES, Shading, category_shading, draw

FRAME = Frame((0, 100), (100, 0), 100, 100)  # A star at (x, y) is in row y and column x.


def crowd_and_loner(count=200_000):
    x, y = np.random.default_rng(0).uniform(0, 50, (2, count))
    x[0], y[0] = 90.5, 80.5
    return x, y


@pytest.mark.parametrize("shading", [Shading(None, None), Shading(np.zeros(200_000), (0, 1))])
def test_a_lone_star_beside_a_crowd_is_an_opaque_spot_of_several_pixels(shading):
    picture = draw(FRAME, *crowd_and_loner(), shading)
    opacity = picture.pixels[70:90, 80:100, 1]
    assert picture.in_view == 200_000
    assert opacity[10, 10] == 255
    assert 5 <= np.count_nonzero(opacity > 127) <= 9


def test_sparse_stars_are_discs_whose_pixels_show_the_nearest_star():
    x, y, values = np.array([20.5, 24.5, 70.5]), np.full(3, 20.5), np.array([0, 1, np.nan])
    shade, opacity = draw(FRAME, x, y, Shading(values, (0, 1))).pixels.transpose(2, 0, 1)
    rows, columns = np.mgrid[:100, :100] + 0.5
    apart = np.hypot(columns[..., None] - x, rows[..., None] - y)
    np.testing.assert_array_equal(opacity > 0, apart.min(axis=2) < 4.1)
    np.testing.assert_array_equal(
        shade[opacity > 0], np.array([1, SHADES, 0])[apart.argmin(axis=2)][opacity > 0]
    )


def test_one_high_value_in_a_crowd_shows_as_a_disc_by_maximum_and_not_by_mean():
    x, y = crowd_and_loner()
    values = np.zeros(len(x))
    values[1] = 1
    highest, mean = (draw(FRAME, x, y, Shading(values, (0, 1), maximum)).pixels for maximum in (True, False))
    assert np.count_nonzero(highest[..., 0] == SHADES) == 9
    assert mean[..., 0].max() < 10


def test_one_selected_star_stands_out_of_a_faded_crowd_with_its_own_value():
    x, y = crowd_and_loner()
    x[1], y[1] = 25.5, 25.5
    selected = np.arange(len(x)) == 1
    shade = draw(FRAME, x, y, Shading(selected.astype(float), (0, 1)), selected).pixels[..., 0]
    assert (shade[23:28, 23:28] == SHADES).all()
    assert (shade[:15, :50] >= FADED).all()


def test_a_rare_category_shows_in_a_crowd_but_the_strays_of_a_common_one_do_not_hide_another():
    x, y = crowd_and_loner()
    rows = np.arange(len(x))
    rare, strays = rows < 10, (rows >= 10) & (rows < 3000)
    right = ((x >= 25) | strays) & ~rare
    members = [rows[~right & ~rare], rows[right], rows[rare]]
    shade = draw(FRAME, x, y, category_shading(len(x), members)).pixels[..., 0]
    assert np.mean(shade[:50, :23] == 1) > 0.9
    assert np.mean(shade[:50, 27:50] == 2) > 0.9
    assert (shade[y[rare].astype(int), x[rare].astype(int)] == 3).sum() >= 9


def test_density_runs_from_one_star_to_the_most_that_overlap():
    x = np.array([10.5] + [60.5] * 100)
    picture = draw(FRAME, x, x, Shading(None, None))
    assert picture.limits == (0, 2)
    assert (picture.pixels[10, 10, 0], picture.pixels[60, 60, 0]) == (1, SHADES)
