import numpy as np

from oddstar.discovery.observed import UNMEASURED, observe


def test_errors_are_averaged_but_a_large_one_stands_and_an_unusable_one_is_a_gap():
    flux, error = np.ones((1, 60), "f4"), np.full((1, 60), 0.1, "f4")
    error[0, [10, 25, 40, 41]] = [0.001, 1, 0, np.nan]
    flux[0, 50] = np.nan
    (variance,) = observe(flux, error).variance
    np.testing.assert_allclose(variance[[0, 10, 25, 39]], [0.01, 0.08 / 9, 0.5, 0.01], rtol=1e-3)
    assert list(np.flatnonzero(variance == UNMEASURED)) == [40, 41, 50]


def test_noise_is_estimated_for_a_star_without_errors():
    flux = np.random.default_rng(1).normal(1, [[0.01], [0.05]], (2, 4000)).astype("f4")
    for error in (None, np.full_like(flux, np.nan)):
        np.testing.assert_allclose(np.sqrt(observe(flux, error).variance[:, 7]), [0.01, 0.05], rtol=0.08)
