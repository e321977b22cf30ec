import numpy as np
import pytest
from scipy.interpolate import BSpline
from scipy.ndimage import minimum_filter1d

from oddstar.errors import InputError
from oddstar.spectra.normalization import continuum, median_flux, normalize

WAVELENGTH = np.geomspace(400, 700, 2000)
SHAPE = 1e-15 * (WAVELENGTH / 500) ** -2 * (1 + 0.1 * np.sin(WAVELENGTH / 30))


def stars(count=4):
    random = np.random.default_rng(0)
    centers = random.uniform(400, 700, (count, 60, 1))
    lines = np.prod(1 - 0.5 * np.exp(-(((WAVELENGTH - centers) / 0.3) ** 2)), axis=1)
    return (SHAPE * (lines + random.normal(0, 0.005, lines.shape))).astype(np.float32)


def naive_continuum(flux):
    pieces = round(np.log(700 / 400) / 0.03)
    position = np.linspace(0, pieces, len(flux))
    piece = np.minimum(position.astype(int), pieces - 1)
    basis = BSpline.design_matrix(position, np.arange(-2.0, pieces + 3), 2).toarray()
    ties = np.diff(np.eye(pieces + 2), axis=0)
    used = np.isfinite(flux)
    third = np.minimum((3 * position).astype(int), 3 * pieces - 1)
    places = np.unique(third[used])
    levels, places = np.array([np.median(flux[used & (third == k)]) for k in places]), (places + 0.5) / 3
    weighted = basis * np.interp(position, places, levels / np.median(levels))[:, None] ** -2
    for _ in range(10):
        normal = weighted[used].T @ basis[used] + 1e-3 * ties.T @ ties
        fitted = basis @ np.linalg.solve(normal, weighted[used].T @ flux[used])
        residual = flux - fitted
        sigma = np.array([np.sqrt(np.mean(residual[used & (piece == k)] ** 2)) for k in range(pieces)])[piece]
        used = (residual >= -2 * sigma) & (residual <= 3 * sigma)
    floor = 0.98 * np.interp(position, places, minimum_filter1d(levels, 3, mode="nearest"), left=0, right=0)
    return np.maximum(fitted, floor)


def test_the_continuum_equals_a_plain_least_squares_fit():
    flux = stars()
    flux[:, 300:330] = np.nan
    np.testing.assert_allclose(
        continuum(WAVELENGTH, flux), [naive_continuum(star) for star in flux], rtol=1e-4
    )


def test_the_continuum_passes_over_lines_spikes_and_gaps():
    flux = stars()
    flux[:, 500] *= 100
    flux[:, 1000:1400] = np.nan
    measured = np.isfinite(flux[0])
    miss = np.abs(continuum(WAVELENGTH, flux) / SHAPE - 1)[:, measured]
    assert np.median(miss) < 0.002
    assert np.percentile(miss, 98) < 0.02


def test_a_huge_hump_gives_no_second_one_beside_it():
    hump = 1 + 300 / (1 + ((WAVELENGTH - 660) / 2) ** 2) ** 2
    flux = (SHAPE * hump * np.random.default_rng(0).normal(1, 0.002, (1, len(SHAPE)))).astype(np.float32)
    normal, _ = normalize(WAVELENGTH, flux, None, "continuum")
    assert normal[0, WAVELENGTH < 645].max() < 1.05


def test_the_median_is_numpys():
    flux = stars()
    flux[0, :7] = flux[1, :8] = np.nan
    np.testing.assert_array_equal(median_flux(flux), np.nanmedian(flux, axis=1))


@pytest.mark.parametrize("how", ["median", "continuum"])
def test_each_star_is_normalized_alone_and_keeps_its_signal_to_noise(how):
    flux = stars()
    flux[2], flux[3] = np.nan, -flux[3]
    normal, error = normalize(WAVELENGTH, flux, flux / 50, how)
    assert np.median(normal[0]) == pytest.approx(1, abs=0.01)
    np.testing.assert_allclose(normal[:2] / error[:2], 50, rtol=1e-5)
    np.testing.assert_array_equal(normal[1:2], normalize(WAVELENGTH, flux[1:2], None, how)[0])
    assert np.isnan(normal[2:]).all()


def test_none_changes_nothing_and_an_unknown_way_is_refused():
    flux = stars()
    assert normalize(WAVELENGTH, flux, None, "none")[0] is flux
    with pytest.raises(InputError, match="none, median or continuum"):
        normalize(WAVELENGTH, flux, None, "mean")
