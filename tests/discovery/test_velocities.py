from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import convolve1d

from oddstar.discovery.columns import velocity_columns
from oddstar.spectra.lines import CA_TRIPLET
from oddstar.spectra.resampling import SPEED_OF_LIGHT
from tests.discovery.features import bump, explained, usual


def shifted(stars, velocity):
    return np.array(
        [
            np.interp(stars.wavelength / (1 + velocity / SPEED_OF_LIGHT), stars.wavelength, one)
            for one in stars.flux
        ],
        "f4",
    )


@pytest.mark.parametrize("velocity", [0, 3, -40, 900])
def test_the_offset_from_the_rest_frame_is_measured(model, giants, velocity):
    first, second, double, _ = velocity_columns(model, shifted(giants, velocity), giants.flux_error)
    assert np.median(np.abs(first - velocity)) < 1
    assert np.median(double) < 1.5
    assert np.isnan(second).mean() > 0.9


@pytest.mark.parametrize("apart", [-64, 120])
def test_a_second_set_of_lines_is_found_with_its_velocity(model, giants, apart):
    stars = replace(giants, flux=0.65 * giants.flux + 0.35 * shifted(giants, apart)[::-1])
    first, second, double, _ = velocity_columns(model, stars.flux, stars.flux_error)
    assert np.median(np.abs(second - first - apart)) < 4
    assert np.mean(double > 3) > 0.9
    found = explained(model, stars)
    assert usual(star.verdict for star in found) == "double-lined"
    assert f"double-lined, {abs(second[0] - first[0]):.0f} km/s apart" in found[0].summary
    peak = found[0].correlation
    assert abs(peak.lags[peak.coefficient.argmax()] - first[0]) < 8


@pytest.mark.parametrize("vsini", [30, 70])
def test_rotation_is_measured_as_broadening_and_is_no_second_star(model, giants, vsini):
    taps = np.sqrt((1 - (np.arange(-30, 31) * 3.5 / vsini) ** 2).clip(0))
    noise = np.random.default_rng(0).normal(0, 0.005, giants.flux.shape)
    flux = (convolve1d(giants.flux, taps / taps.sum()) + noise).astype("f4")
    _, _, double, broadening = velocity_columns(model, flux, None)
    assert np.nanmedian(broadening) == pytest.approx(vsini, rel=0.25)
    assert np.mean(double > 3) < 0.1


def test_a_spectrum_without_lines_has_no_velocity(model, giants):
    flux = np.random.default_rng(0).normal(1, 0.01, giants.flux.shape).astype("f4")
    assert np.isnan(velocity_columns(model, flux, None)[0]).all()


def test_lines_in_emission_give_no_wrong_velocity(model, giants):
    flux = giants.flux + 1.5 * sum(bump(giants.wavelength, center, 0.08) for center in CA_TRIPLET)
    first, second, _, _ = velocity_columns(model, flux.astype("f4"), giants.flux_error)
    assert not (np.abs(first) > 5).any()
    assert np.isnan(second).all()
