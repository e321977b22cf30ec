from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

from benchmarks.discovery.kinds import KINDS
from benchmarks.discovery.planting import NOISE_CORRELATION, ranks
from oddstar.discovery.surprise.fitting import fit_surprise
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.discovery.surprise.score import surprise
from oddstar.simulate.survey import add_noise
from tests.discovery.features import bump, with_feature


@pytest.fixture(scope="module")
def ordinary(model, survey):
    return surprise(model, survey.flux, survey.flux_error)


def test_ordinary_stars_are_unsurprising_whatever_their_noise(ordinary, survey):
    assert np.median(ordinary) < 1.2
    assert np.mean(ordinary > 3.5) < 0.06
    assert abs(spearmanr(ordinary, survey.columns["rvs_spec_sig_to_noise"]).statistic) <= 0.1


def test_the_model_learns_the_correlation_of_the_noise(model):
    np.testing.assert_allclose(model.scatter.correlation[:4], NOISE_CORRELATION[:4], atol=0.03)


def test_reference_stars_score_like_new_ones(model, ordinary, clean):
    again = add_noise(clean.take(slice(600)), 99)
    new = surprise(model, again.flux, again.flux_error)
    np.testing.assert_allclose(
        np.percentile(new, [50, 80]), np.percentile(ordinary[:600], [50, 80]), atol=0.2
    )


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_features_of_every_shape_and_width_are_found(model, giants, kind):
    typical = np.nanmedian(giants.flux, axis=0).astype(float)
    shape = kind.shape(giants.wavelength, typical, np.random.default_rng(0))
    assert np.median(surprise(model, with_feature(giants, shape, 35), giants.flux_error)) > 5


def test_a_lone_narrow_feature_scores_close_to_its_significance(model, giants):
    flux = with_feature(giants, -bump(giants.wavelength, 857.2, 0.04), 20)
    assert 15 < np.median(surprise(model, flux, giants.flux_error)) < 21


@pytest.mark.parametrize("errors", ["too small", "absent"])
def test_extra_noise_is_not_surprising_even_if_the_errors_hide_it(model, giants, errors):
    noisy = add_noise(replace(giants, flux_error=4 * giants.flux_error), 1)
    found = surprise(model, noisy.flux, giants.flux_error if errors == "too small" else None)
    assert np.median(found) < 1.5
    assert found.max() < 5


def test_a_gap_is_no_feature_and_hides_what_lies_in_it(model, giants):
    flux = with_feature(giants, bump(giants.wavelength, 857.2, 0.04), 50)
    flux[:, (giants.wavelength > 854.2) & (giants.wavelength < 857.6)] = np.nan
    assert np.median(surprise(model, flux, giants.flux_error)) < 1.5


def test_three_dozen_like_stars_with_one_oddity_do_not_vouch_for_each_other(survey):
    stars = survey.take(slice(1600))
    template = np.nanmedian(stars.flux, axis=0)
    clump = np.argsort(np.nansum((stars.flux - template) ** 2, axis=1))[:72:2]
    flux = stars.flux.copy()
    flux[clump] -= 0.25 * bump(stars.wavelength, 853.3, 0.04)
    found = surprise(fit_surprise(stars.wavelength, flux, stars.flux_error), flux, stars.flux_error)
    assert np.mean(ranks(found)[clump] < 60) > 0.9


def test_a_stars_surprise_does_not_depend_on_its_batch(model, survey, ordinary):
    for rows in ([7], [300, 7, 1999], np.arange(100, 400)[::-1]):
        found = surprise(model, survey.flux[rows], survey.flux_error[rows])
        np.testing.assert_array_equal(found, ordinary[rows])
    assert surprise(model, survey.flux[:0], survey.flux_error[:0]).shape == (0,)


def test_threads_and_saving_change_nothing(survey, monkeypatch, tmp_path):
    stars, results = survey.take(slice(400)), []
    for threads in ("1", "3"):
        monkeypatch.setenv("ODDSTAR_THREADS", threads)
        done = []
        fitted = fit_surprise(stars.wavelength, stars.flux, stars.flux_error, 0, done.append)
        assert sum(done) == pytest.approx(1)
        results.append(surprise(fitted, stars.flux, stars.flux_error))
    fitted.save(tmp_path)
    np.testing.assert_array_equal(*results)
    np.testing.assert_array_equal(
        surprise(SurpriseModel.load(tmp_path), stars.flux, stars.flux_error), results[0]
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bins", [2, 9, 60, 961, 8000])
def test_any_number_of_bins_works_without_errors(bins):
    flux = np.random.default_rng(bins).normal(1, 0.01, (60, bins)).astype("f4")
    flux[3, bins // 2] += 0.5
    found = surprise(fit_surprise(np.linspace(500, 600, bins), flux, None), flux, None)
    assert np.isfinite(found).all()
    assert bins < 60 or found.argmax() == 3


@pytest.mark.filterwarnings("error")
def test_copies_empty_stars_and_wild_values_give_finite_scores_and_spoil_no_others(survey):
    stars = survey.take(slice(400))
    before = surprise(
        fit_surprise(stars.wavelength, stars.flux, stars.flux_error), stars.flux, stars.flux_error
    )
    flux, error = stars.flux.copy(), stars.flux_error.copy()
    flux[0, 500], flux[1], flux[2:6], error[6], flux[:, 900:905] = 1e25, np.nan, flux[7], 0, np.nan
    after = surprise(fit_surprise(stars.wavelength, flux, error), flux, error)
    assert np.isfinite(after).all()
    assert after.argmax() == 0
    assert np.percentile(after, 75) < np.percentile(before, 75) + 0.5

    same = np.ones((60, 100), "f4")
    assert surprise(fit_surprise(stars.wavelength[:100], same, None), same, None).max() < 1
