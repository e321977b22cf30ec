from dataclasses import replace

import numpy as np
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import spearmanr

from benchmarks.discovery.kinds import TUNING
from benchmarks.discovery.planting import NOISE_CORRELATION, clean_survey, ranks
from oddstar.discovery.fitting import fit_discovery
from oddstar.discovery.model import DiscoveryModel
from oddstar.simulate.survey import add_noise
from oddstar.spectra.spectra import Spectra
from tests.discovery.features import bump, plus, prepared, scored, self_scored, with_feature

SCORES = ("oddness", "surprise", "rarity")


@pytest.fixture(scope="module")
def ordinary(model, survey):
    return scored(model, survey)


@pytest.mark.parametrize("score", SCORES)
def test_scores_are_in_sigma_by_the_surveys_own_distribution_whatever_the_noise(ordinary, survey, score):
    assert ordinary[score].median() == pytest.approx(0.67, abs=0.1)
    assert ordinary[score].quantile(0.9) == pytest.approx(1.64, abs=0.35)
    assert abs(spearmanr(ordinary[score], survey.columns["rvs_spec_sig_to_noise"]).statistic) <= 0.1


def test_at_most_three_ordinary_stars_in_a_thousand_are_called_real_cool_ones_included():
    stars = prepared(add_noise(clean_survey(6000, 11), 11))
    real = (self_scored(stars)["verdict"] == "real feature").to_numpy()
    cool = stars.columns["rv_template_teff"] < 3900
    assert cool.sum() > 400
    assert real.mean() <= 0.003


def test_the_model_learns_the_correlation_of_the_noise(model):
    np.testing.assert_allclose(model.cleaner.model.correlation[:4], NOISE_CORRELATION[:4], atol=0.03)


def test_reference_stars_score_like_new_ones(model, ordinary, clean):
    new = scored(model, prepared(add_noise(clean.take(slice(600)), 99)))
    for score in SCORES:
        before, after = (np.percentile(table[score][:600], [50, 80]) for table in (ordinary, new))
        np.testing.assert_allclose(after, before, atol=0.15)


@pytest.mark.parametrize("kind", TUNING, ids=lambda kind: kind.name)
def test_features_of_every_shape_and_width_are_found(model, giants, kind):
    typical = np.nanmedian(giants.flux, axis=0).astype(float)
    shape = kind.shape(giants.wavelength, typical, np.random.default_rng(0))
    assert scored(model, with_feature(giants, shape, 35))["oddness"].median() > 3


@pytest.mark.parametrize("errors", ["too small", "absent", "absurd"])
def test_extra_noise_is_not_odd_even_if_the_errors_hide_it(model, giants, errors):
    noisy = add_noise(replace(giants, flux_error=4 * giants.flux_error), 1)
    error = {"too small": giants.flux_error, "absent": None, "absurd": 1e15 * giants.flux_error}[errors]
    found = scored(model, replace(noisy, flux_error=error))["oddness"]
    assert found.median() < 1.2
    assert found.max() < 3


def test_a_gap_is_no_feature_and_hides_what_lies_in_it(model, giants):
    stars = with_feature(giants, bump(giants.wavelength, 857.2, 0.04), 50)
    stars.flux[:, (giants.wavelength > 854.2) & (giants.wavelength < 857.6)] = np.nan
    assert scored(model, stars)["surprise"].median() < 1.2


def test_three_dozen_like_stars_with_one_oddity_do_not_vouch_for_each_other(survey):
    stars = survey.take(np.arange(1600))
    template = np.nanmedian(stars.flux, axis=0)
    clump = np.argsort(np.nansum((stars.flux - template) ** 2, axis=1))[:72:2]
    stars.flux[clump] -= 0.25 * bump(stars.wavelength, 853.3, 0.04)
    found = self_scored(stars)
    assert np.mean(ranks(found["surprise"].to_numpy())[clump] < 60) > 0.9
    assert (found["verdict"][clump] == "real feature").mean() > 0.9


@pytest.mark.parametrize("fresh_noise", [True, False])
def test_thirty_visits_of_an_odd_star_leave_it_odd(clean, fresh_noise):
    odd = int(np.flatnonzero(clean.columns["rv_template_teff"] == 4750)[0])
    stars = clean.take(np.r_[np.delete(np.arange(600), odd), [odd] * 30])
    stars.flux[-30:] -= 0.15 * bump(stars.wavelength, 857.3, 0.05)
    stars = prepared(add_noise(stars, 3))
    if not fresh_noise:
        stars.flux[-30:], stars.flux_error[-30:] = stars.flux[-1], stars.flux_error[-1]
    order = np.random.default_rng(0).permutation(len(stars))
    visits = self_scored(stars.take(order)).filter(order >= 599)
    assert visits["surprise"].min() > 3
    assert (visits["verdict"] == "real feature").mean() > 0.75


def test_a_class_of_two_percent_is_rare_though_it_predicts_itself(survey):
    lines = sum(bump(survey.wavelength, center, 0.08) for center in (850.035, 854.444, 866.452))
    members = np.arange(len(survey)) % 50 == 0
    found = self_scored(plus(survey, np.outer(members * np.linspace(0.9, 1.8, len(survey)), lines)))
    for score in SCORES:
        assert np.mean(ranks(found[score].to_numpy())[members] < 100) > 0.95
    theirs = found.filter(members)
    assert (
        (theirs["verdict"] == "real feature") & theirs["feature_kind"].is_in(["emission", "filled core"])
    ).mean() > 0.9


@pytest.mark.parametrize("unit", [3, 1e-17, 1e20])
def test_the_unit_of_flux_changes_nothing(survey, unit):
    stars = survey.take(slice(400))
    scaled = replace(
        stars, flux=stars.flux * np.float32(unit), flux_error=stars.flux_error * np.float32(unit)
    )
    before, after = self_scored(stars), self_scored(scaled)
    for score in SCORES:
        assert spearmanr(before[score], after[score]).statistic >= 0.999


def test_a_stars_columns_do_not_depend_on_its_batch(model, survey, ordinary):
    odd = np.argsort(-ordinary["oddness"].to_numpy())[:40]
    for rows in ([7], [300, 7, 1999], odd[:1], odd, np.arange(100, 400)[::-1]):
        assert_frame_equal(scored(model, survey.take(rows)), ordinary[rows], check_exact=True)


def test_threads_and_saving_change_nothing(survey, monkeypatch, tmp_path):
    stars, results = survey.take(slice(400)), []
    for threads in ("1", "3"):
        monkeypatch.setenv("ODDSTAR_THREADS", threads)
        done = []
        fitted = fit_discovery(stars, 0, done.append)
        assert sum(done) == pytest.approx(1)
        results.append(scored(fitted, stars))
    fitted.save(tmp_path)
    assert_frame_equal(*results, check_exact=True)
    assert_frame_equal(
        scored(DiscoveryModel.load(tmp_path, mapped=True), stars), results[0], check_exact=True
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bins", [2, 9, 60, 961, 8000])
def test_any_number_of_bins_works_without_errors(bins):
    wavelength = np.linspace(500, 600, bins)
    flux = np.random.default_rng(bins).normal(1, 0.01, (60, bins)).astype("f4")
    flux[3] += 0.5 * bump(np.arange(bins), bins // 2, 2)
    found = self_scored(prepared(Spectra(np.arange(60), wavelength, flux)))
    assert np.isfinite(found[list(SCORES)].to_numpy()).all()
    assert bins < 60 or found["oddness"].arg_max() == 3


@pytest.mark.filterwarnings("error")
def test_copies_empty_stars_and_wild_values_give_finite_scores_and_spoil_no_others(survey):
    stars = survey.take(np.arange(400))
    before, flux = self_scored(stars), stars.flux
    flux[0, 500], flux[1], flux[2:6], stars.flux_error[6], flux[:, 900:905] = 1e25, np.nan, flux[7], 0, np.nan
    after = self_scored(stars)
    assert np.isfinite(after[list(SCORES)].to_numpy()).all()
    assert after["defects"][0] == "cosmic ray"
    assert spearmanr(before["rarity"][8:], after["rarity"][8:]).statistic > 0.9

    same = Spectra(np.arange(60), stars.wavelength[:100], np.ones((60, 100), "f4"))
    assert self_scored(prepared(same))["oddness"].max() < 1
