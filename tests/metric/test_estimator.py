import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import oddstar


@parametrize_with_checks([oddstar.UnsupervisedForest(5, min_samples_split=4, random_state=0)])
def test_the_forest_keeps_scikit_learns_contract(estimator, check):
    check(estimator)


def test_the_defaults_are_the_papers():
    assert oddstar.UnsupervisedForest().get_params() == {
        "n_estimators": 500,
        "max_features": 0.2,
        "min_samples_split": 30,
        "max_real": 32_000,
        "fake_share": 0.5,
        "random_state": None,
    }


def test_threads_and_row_order_do_not_change_the_leaves(flux, monkeypatch):
    ids, order = np.arange(len(flux)) * 128, np.random.default_rng(0).permutation(len(flux))
    forest = oddstar.UnsupervisedForest(20, max_real=500, random_state=3)
    monkeypatch.setenv("ODDSTAR_THREADS", "1")
    first = forest.fit(flux, source_id=ids).apply(flux)
    monkeypatch.setenv("ODDSTAR_THREADS", "2")
    assert np.array_equal(forest.fit(flux[order], source_id=ids[order]).apply(flux), first)
    assert not np.array_equal(forest.set_params(random_state=4).fit(flux, source_id=ids).apply(flux), first)


def test_accuracy_is_high_for_spectra_and_no_better_than_guessing_for_noise(flux, forest):
    noise = np.random.default_rng(0).normal(size=(600, 30))
    assert forest.accuracy > 0.97
    assert oddstar.UnsupervisedForest(60, random_state=0).fit(noise).accuracy_ < 0.7


@pytest.mark.parametrize(("given", "share"), [("sqrt", 0.25), ("log2", 0.25), (None, 1.0), (1, 1 / 16)])
def test_max_features_means_what_it_does_in_scikit_learn(given, share):
    X = np.random.default_rng(0).normal(size=(60, 16))
    ours, plain = (
        oddstar.UnsupervisedForest(3, max_features=one, random_state=0).fit(X) for one in (given, share)
    )
    np.testing.assert_array_equal(ours.apply(X), plain.apply(X))
    with pytest.raises(ValueError, match="must be a number, not 'half'"):
        oddstar.UnsupervisedForest(3, max_features="half").fit(X)
