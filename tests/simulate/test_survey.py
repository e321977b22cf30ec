import numpy as np
import polars as pl
import pytest
from astropy.coordinates import SkyCoord

from oddstar.errors import InputError
from oddstar.simulate import synthesis
from oddstar.simulate.population import RARE_KINDS
from oddstar.simulate.sky import pixel_position
from oddstar.simulate.survey import add_noise, simulate, simulate_batches
from oddstar.spectra.lines import CA_TRIPLET, PASCHEN

WINDOW = slice(150, 2250)


@pytest.fixture(scope="module")
def survey():
    return simulate(4000, seed=3)


@pytest.fixture(scope="module")
def clean():
    return simulate(4000, seed=3, noise=False)


def depth(spectra, wavelength, reach=0.1):
    return 1 - spectra.flux[:, np.abs(spectra.wavelength - wavelength) <= reach].mean(axis=1)


def absolute_g(columns):
    return columns["phot_g_mean_mag"] + 5 * np.log10(columns["parallax"].clip(1e-3) / 100)


def autocorrelation(rows, lag):
    return np.mean(rows[:, lag:] * rows[:, :-lag]) / np.mean(rows**2)


def test_the_survey_is_the_same_on_one_and_two_threads_and_differs_by_seed(monkeypatch):
    surveys = []
    for threads in "12":
        monkeypatch.setenv("ODDSTAR_THREADS", threads)
        surveys.append(simulate(1001, seed=5))
    np.testing.assert_array_equal(surveys[0].flux, surveys[1].flux)
    np.testing.assert_array_equal(surveys[0].flux_error, surveys[1].flux_error)
    np.testing.assert_equal(surveys[0].columns, surveys[1].columns)
    assert not np.isin(simulate(1001, seed=6).source_id, surveys[0].source_id).any()


@pytest.mark.parametrize("stars", [1, 500, 501])
def test_batches_hold_the_number_of_stars_asked_for(stars):
    assert sum(len(batch) for batch in simulate_batches(stars)) == stars


def test_the_kernel_equals_plain_convolutions():
    rng = np.random.default_rng(0)
    opacity, amount, profile, emission, rotation, blur = (
        rng.random(shape, np.float32) for shape in ((3, 120), (2, 3), 120, 2, (2, 9), (2, 53))
    )
    flux = np.empty((2, 60), np.float32)
    synthesis._synthesize(opacity, amount, profile, emission, rotation, blur, flux)
    sharp = 1 - 1 / (1 / (amount @ opacity) + 1 / 0.85) + np.outer(emission, profile)
    for star in range(2):
        expected = np.correlate(np.correlate(sharp[star], rotation[star]), blur[star])
        np.testing.assert_allclose(flux[star], expected, rtol=1e-4)


def test_the_triplet_lies_at_its_vacuum_wavelengths(clean):
    median = np.median(clean.flux[:, WINDOW], axis=0)
    for line in CA_TRIPLET:
        near = np.abs(clean.wavelength[WINDOW] - line) < 1
        assert clean.wavelength[WINDOW][near][median[near].argmin()] == pytest.approx(line, abs=0.011)


def test_lines_follow_temperature_gravity_metallicity_and_rotation(clean):
    teff, logg, metals, vbroad = (
        clean.columns[n] for n in ("teff_gspphot", "logg_gspphot", "mh_gspspec", "vbroad")
    )
    paschen, calcium, iron = depth(clean, PASCHEN[14]), depth(clean, CA_TRIPLET[1]), depth(clean, 869.1, 0.02)
    cool, a_type = np.abs(teff - 4700) < 200, np.abs(teff - 7500) < 400
    assert np.median(paschen[teff > 8000]) > np.median(paschen[cool]) + 0.1
    assert np.median(calcium[cool & (logg < 3)]) > np.median(calcium[cool & (logg > 4)]) + 0.03
    assert np.median(iron[cool & (metals > 0)]) > np.median(iron[cool & (metals < -0.5)]) + 0.05
    assert np.median(calcium[a_type & (vbroad < 50)]) > np.median(calcium[a_type & (vbroad > 130)]) + 0.05


def test_the_template_temperature_splits_red_dwarfs_and_red_supergiants_by_slope(survey):
    magnitude, color = absolute_g(survey.columns), survey.columns["bp_rp"]
    slope = np.polyfit(survey.wavelength[WINDOW], survey.flux[:, WINDOW].T, 1)[0]
    sloped = survey.columns["rv_template_teff"] < 3500
    assert np.sum((magnitude < 3) & (color < 1)) > 200
    for cut in ((magnitude > 8) & (color > 2), (magnitude < 5) & (color > 3)):
        assert min(np.sum(cut & sloped), np.sum(cut & ~sloped)) >= 10
        assert slope[cut & sloped].min() > slope[cut & ~sloped].max()


def test_every_star_passes_the_snr_cut_however_it_is_measured(survey):
    assert np.median(survey.flux[:, WINDOW] / survey.flux_error[:, WINDOW], axis=1).min() >= 50
    assert survey.columns["rv_expected_sig_to_noise"].min() >= 50
    assert survey.columns["rvs_spec_sig_to_noise"].min() >= 50


def test_faint_stars_come_on_request_and_have_a_median_of_one():
    faint = simulate(500, min_snr=20, noise=False)
    assert 20 <= faint.columns["rv_expected_sig_to_noise"].min() < 21
    median = np.nanmedian(faint.flux, axis=1)
    divided = faint.columns["rv_method_used"] == 2
    assert np.array_equal(divided, faint.columns["grvs_mag"] > 12)
    assert np.median(median[divided]) == pytest.approx(1, abs=0.002)
    assert np.median(median[~divided]) < 0.995


def test_bins_are_missing_only_at_the_ends(survey):
    missing = np.isnan(survey.flux)
    assert missing[:, 0].mean() > 0.2 and missing[:, -1].mean() > 0.2
    assert not missing[:, WINDOW].any()
    assert np.array_equal(missing, np.isnan(survey.flux_error))


@pytest.mark.parametrize("separately", [False, True])
def test_noise_has_the_stated_size_and_is_correlated_like_gaias(survey, clean, separately):
    noisy = add_noise(clean, seed=1) if separately else survey
    noise = ((noisy.flux - clean.flux) / clean.flux_error)[::10, WINDOW]
    assert noise.std() == pytest.approx(1, abs=0.01)
    assert [autocorrelation(noise, lag) for lag in (1, 2, 3, 4)] == pytest.approx(
        [0.79, 0.44, 0.19, 0.09], abs=0.03
    )
    scatter = np.log(noisy.flux_error / clean.flux_error)[::10, WINDOW].std(axis=1)
    np.testing.assert_allclose(scatter, (2 * clean.columns["combined_ccds"][::10] - 2) ** -0.5, rtol=0.1)


def test_rare_stars_of_every_kind_are_under_one_percent(survey):
    truth = survey.columns["truth"]
    assert set(truth) == {"ordinary", *RARE_KINDS}
    assert np.mean(truth != "ordinary") < 0.01
    assert (depth(survey, CA_TRIPLET[1], 0.02)[truth == "mira_emission"] < 0).all()


def test_the_catalog_is_consistent_and_has_gaps(survey):
    columns = survey.columns
    galactic = SkyCoord(columns["l"], columns["b"], unit="deg", frame="galactic")
    assert SkyCoord(columns["ra"], columns["dec"], unit="deg").separation(galactic).arcsec.max() < 0.1
    assert np.nanmedian(columns["parallax"] * columns["distance_gspphot"]) == pytest.approx(1000, rel=0.01)
    residual = absolute_g(columns) - columns["ag_gspphot"] - columns["mg_gspphot"]
    assert np.nanmedian(np.abs(residual)) < 0.15
    for name in ("parallax", "teff_gspphot", "teff_gspspec", "vbroad"):
        assert 0 < np.isnan(columns[name]).mean() < 0.6


def offset_from_pixel(source_id, ra, dec):
    center = SkyCoord(*pixel_position(source_id >> 35, 12, np.full((2, 1), 0.5)), unit="rad")
    return center.separation(SkyCoord(ra, dec, unit="deg")).arcmin


def test_ids_are_distinct_and_hold_the_position(survey):
    assert len(np.unique(survey.source_id)) == len(survey)
    assert offset_from_pixel(survey.source_id, survey.columns["ra"], survey.columns["dec"]).max() < 1


def test_real_ids_hold_their_position_in_the_same_way(real_data):
    stars = pl.concat([pl.read_csv(path, n_rows=1) for path in (real_data / "gaia-rvs").iterdir()])
    assert offset_from_pixel(*(stars[name].to_numpy() for name in ("source_id", "ra", "dec"))).max() < 1


@pytest.mark.parametrize("name", ["Kepler-93", "HD176650"])
def test_a_real_dwarf_and_a_real_giant_have_simulated_twins(real_data, clean, name):
    real = pl.read_csv(real_data / "gaia-rvs" / f"{name}.csv")["flux"].to_numpy()[WINDOW]
    assert np.sqrt(np.mean((clean.flux[:, WINDOW] - real) ** 2, axis=1)).min() < 0.025


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"stars": 0}, "number of stars"),
        ({"stars": 10**9}, "number of stars"),
        ({"stars": 10, "seed": -1}, "seed"),
        ({"stars": 10, "min_snr": 5}, "S/N"),
        ({"stars": 10, "min_snr": float("nan")}, "S/N"),
    ],
)
def test_impossible_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        simulate(**settings)


def test_defects_and_rare_classes_change_only_the_stars_that_are_said_to_have_them():
    plain, both = simulate(1000, 4), simulate(1000, 4, defects=True, rare_classes=True)
    in_a_class, defect = both.columns["truth"] != plain.columns["truth"], both.columns["true_defect"]
    changed = ~np.isclose(plain.flux, both.flux, equal_nan=True).all(axis=1)
    np.testing.assert_array_equal(changed, in_a_class | (defect != ""))
    assert set(both.columns["truth"][in_a_class]) == {"calcium_emitter", "enriched"}
    assert 25 < in_a_class.sum() < 55
    assert len(set(defect)) == 7
