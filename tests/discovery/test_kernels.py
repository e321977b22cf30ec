"""Small kernels of the discovery scores against NumPy and SciPy."""

import numpy as np
import pytest
from scipy.ndimage import median_filter, uniform_filter1d

from oddstar.discovery.defects.sorting import _median_of_five
from oddstar.discovery.surprise.survey_model import without_spikes
from oddstar.discovery.velocities.correlation import _highest, _partner
from oddstar.discovery.velocities.templates import Templates


@pytest.mark.parametrize("size", [3, 4, 5, 200])
def test_running_medians_are_scipys(size):
    values = np.random.default_rng(size).normal(size=size).astype("f4")
    assert np.array_equal(_median_of_five(values), median_filter(values, 5))
    assert np.array_equal(without_spikes(values[None])[0], median_filter(values, 3, mode="mirror"))


@pytest.mark.parametrize("offset", [-9, 0, 9])
def test_the_highest_of_equal_values_is_the_first(offset):
    values = (np.random.default_rng(0).integers(-3, 4, 101) + offset).astype("f4")
    assert _highest(values) == values.argmax()


def test_lines_are_the_flux_less_its_running_mean_with_emission_cut_off():
    flux = np.random.default_rng(1).normal(1, 0.1, (3, 300)).astype("f4")
    flux[:, 100] = 9
    position, weight = np.linspace(0, 299, 330), np.linspace(0.2, 1, 330, dtype="f4")
    templates = Templates(3.0, position, weight, 2.0, 2.0, flux, np.arange(3))
    even = np.minimum([np.interp(position, np.arange(300), row) for row in flux], 2)
    lines = (even - uniform_filter1d(even, 21, mode="nearest")) * weight
    lines = np.minimum(lines, 3.75 * np.abs(lines).mean(axis=1, keepdims=True))
    expected = lines / np.linalg.norm(lines, axis=1, keepdims=True)
    np.testing.assert_allclose(templates.lines_of(flux, 10), expected, atol=1e-5)


def test_a_partner_is_the_best_second_set_of_lines_with_both_heights_positive():
    lags, widths, at = np.arange(-80, 81), np.array([2.0, 5.0]), 30
    profiles = np.exp(-0.5 * ((np.arange(-60, 141) - np.arange(81)[:, None]) / widths[:, None, None]) ** 2)
    star = profiles[0, at] + 0.4 * profiles[1, 55] - 0.9 * profiles[0, 8]
    square = widths[:, None, None] ** 2 + widths[:, None] ** 2
    overlap = (
        np.outer(widths, widths)[..., None] * np.sqrt(2 * np.pi / square) * np.exp(-0.5 * lags**2 / square)
    )
    arrays = (profiles @ star).astype("f4"), overlap.astype("f4")
    share, rotation, lag = _partner(*arrays, widths, 0, at, np.empty(81, "f4"))
    left = np.linalg.lstsq(np.c_[profiles[0, at], profiles[1, 55]], star)[1][0]
    assert (rotation, lag, share) == (1, 55, pytest.approx(star @ star - left, rel=1e-4))
