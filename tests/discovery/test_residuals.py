from types import SimpleNamespace

import numpy as np
import pytest

from oddstar.discovery.residuals import residuals


@pytest.mark.parametrize(("height", "significance"), [(140, 12), (-3, 39)])
def test_a_departure_peaks_at_its_significance_and_the_rest_stays_in_units_of_noise(height, significance):
    wavelength = np.arange(1000.0)
    flux = np.random.default_rng(0).normal(size=1000) + height * np.exp(-(((wavelength - 500) / 60) ** 2))
    stretch = SimpleNamespace(low=430, high=570, sign=np.sign(height), significance=significance)
    star = SimpleNamespace(
        wavelength=wavelength, flux=flux, expected=np.zeros(1000), noise=np.ones(1000), stretches=[stretch]
    )
    residual, _ = residuals(star)
    assert residual[np.abs(residual).argmax()] == pytest.approx(stretch.sign * significance)
    assert np.abs(np.diff(residual[435:565])).max() < 0.1 * significance
    np.testing.assert_array_equal(residual[:300], flux[:300])


def test_bins_that_go_against_a_faint_departure_are_not_magnified():
    wavelength = np.arange(100.0)
    stretch = SimpleNamespace(low=20, high=80, sign=1, significance=10)
    flux = np.where(wavelength < 50, 0.1, -2.0)
    star = SimpleNamespace(
        wavelength=wavelength, flux=flux, expected=np.zeros(100), noise=np.ones(100), stretches=[stretch]
    )
    residual, _ = residuals(star)
    assert (residual.min(), residual.max()) == pytest.approx((-2, 10))
