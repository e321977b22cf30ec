import numpy as np
import pytest

from oddstar.spectra.bad_bins import without_bad_bins
from oddstar.spectra.preparation import Preparation, estimate_snr, prepare
from oddstar.spectra.spectra import Spectra

GRID = np.linspace(600, 603, 301)


def noisy(level=1.0):
    flux = np.random.default_rng(0).normal(level, level / 50, (2, 301)).astype(np.float32)
    return Spectra(np.arange(2), GRID, flux, np.full_like(flux, level / 50))


@pytest.mark.parametrize("preparation", [Preparation(GRID), Preparation(GRID[5:-5] + 0.003, "continuum")])
@pytest.mark.parametrize(
    ("array", "value"),
    [("flux_error", value) for value in (0, -1, np.inf, np.nan, 9999, 1e10)]
    + [("flux", value) for value in (0, -99, -999.9, -9999, 999, 1e30, -9.97e36)],
)
def test_a_bad_bin_is_prepared_exactly_as_a_gap_is(preparation, array, value):
    bad, gap = noisy(), noisy()
    getattr(bad, array)[0, 100:130], gap.flux[0, 100:130] = value, np.nan
    one, other = prepare(bad, preparation), prepare(gap, preparation)
    for name in ("flux", "flux_error", "gap_share", "snr"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name))
    assert one.bad_bins.tolist() == [30, 0]


@pytest.mark.parametrize(("level", "value"), [(1000, 999), (1, 0), (1, 500), (1e-17, 3e-16), (1e30, 2e30)])
def test_what_could_be_a_measurement_stays(level, value):
    spectra = noisy(level)
    spectra.flux[0, 100:103] = value
    assert not without_bad_bins(spectra)[1].any()


def test_a_star_whose_errors_are_all_zero_is_a_star_without_errors():
    spectra = noisy()
    spectra.flux_error[0] = 0
    prepared = prepare(spectra, Preparation(GRID))
    assert prepared.has_errors.tolist() == [False, True] and not prepared.gap_share.any()
    assert prepared.snr == pytest.approx([50, 50], rel=0.2)


@pytest.mark.parametrize("name", ["h-alpha", "indo-us"])
def test_the_estimated_snr_of_real_stars_finds_noise_added_to_them(real_data, name):
    flux = np.load(next((real_data / name).glob("*.npz")))["flux"][1::2].astype(np.float32)
    cleanest = flux[np.argsort(-estimate_snr(flux))[:100]]
    noise = np.random.default_rng(0).normal(size=cleanest.shape) * np.nanmedian(cleanest, axis=1)[:, None]
    for snr in (10, 30, 60):
        ratio = estimate_snr(cleanest + noise / snr) / snr
        assert np.percentile(ratio, [5, 50, 95]) == pytest.approx([1, 1, 1], abs=0.2)
        assert np.median(ratio) == pytest.approx(1, abs=0.08)
