import numpy as np
import polars as pl
import pytest

from oddstar.errors import InputError
from oddstar.pipeline.astrometry import parallax_columns
from oddstar.pipeline.catalog_join import Catalogs


def derived(cut=5, units=None, **columns):
    return pl.DataFrame(parallax_columns(pl.DataFrame(columns), Catalogs(units=units or {}).factor, cut))


def test_the_axes_point_to_the_galactic_center_along_rotation_and_to_the_north_pole():
    table = derived(
        ra=[266.40499, 318.00439, 192.85948],
        dec=[-28.93617, 48.32964, 27.12825],
        parallax=10.0,
        parallax_error=0.1,
        phot_g_mean_mag=9.0,
    )
    np.testing.assert_allclose(table.select("^galactic_.$").to_numpy(), 100 * np.eye(3), atol=0.01)
    assert table["abs_g"].to_list() == pytest.approx([4, 4, 4])


def test_a_poor_negative_or_missing_parallax_leaves_them_empty():
    columns = {"parallax": [5, 4.9, -10, None, 10], "parallax_error": [1, 1, -1, 1, None]}
    for cut, present in ((5, [1, 0, 0, 0, 0]), (0, [1, 1, 0, 0, 1])):
        table = derived(
            cut,
            l=0.0,
            b=0.0,
            phot_g_mean_mag=9.0,
            **{k: pl.Series(v, dtype=pl.Float64) for k, v in columns.items()},
        )
        for name in ("abs_g", "galactic_x"):
            assert table[name].is_not_null().to_list() == present


def test_no_other_magnitude_stands_in_for_g():
    assert derived(parallax=[1.0], parallax_over_error=[9.0], grvs_mag=[9.0]).columns == []


def test_a_parallax_in_another_unit_is_converted_or_refused():
    columns = {"parallax": [0.1], "parallax_over_error": [9.0], "phot_g_mean_mag": [3.0]}
    assert derived(units={"parallax": "arcsec"}, **columns)["abs_g"][0] == pytest.approx(3)
    with pytest.raises(InputError, match="parallax is in 'pc'"):
        derived(units={"parallax": "pc"}, **columns)
