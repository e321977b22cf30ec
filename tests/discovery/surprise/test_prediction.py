import numpy as np
from scipy.optimize import lsq_linear

from oddstar.discovery.surprise.filters import UNMEASURED
from oddstar.discovery.surprise.prediction import LowRankModels, bin_variance, predict


def test_prediction_equals_bounded_least_squares_with_a_prior():
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(200, 4)))[0].T
    spread, limits = np.array([4, 1, 0.01, 0.5]), np.tile([-1.5, 1.5], (4, 1))
    models = LowRankModels.single(np.ones(200), basis, spread, limits)
    flux = (1 + rng.normal(0, 1.5, (6, 4)) @ basis + rng.normal(0, 0.1, (6, 200))).astype("f4")
    variance = rng.uniform(0.005, 0.02, flux.shape).astype("f4")
    flux[:, 30:70], variance[:, 30:70] = np.nan, UNMEASURED
    coefficients, residual = predict(models, np.zeros(6, int), flux, variance, 2)
    assert (abs(coefficients) == 1.5).any()
    for star in range(6):
        seen = np.isfinite(flux[star])
        error = np.sqrt(variance[star, seen])
        design = np.vstack([basis.T[seen] / error[:, None], np.diag(np.sqrt(2 / spread))])
        best = lsq_linear(design, np.pad((flux[star, seen] - 1) / error, (0, 4)), limits.T, "bvls").x
        np.testing.assert_allclose(coefficients[star, :4], best, atol=1e-4)
        np.testing.assert_allclose(residual[star], np.nan_to_num(flux[star] - 1 - best @ basis), atol=1e-4)


def test_errors_are_averaged_but_a_large_one_stands_and_an_unusable_one_is_a_gap():
    flux, error = np.ones((1, 60), "f4"), np.full((1, 60), 0.1, "f4")
    error[0, [10, 25, 40, 41]] = [0.001, 1, 0, np.nan]
    flux[0, 50] = np.nan
    (variance,) = bin_variance(flux, error)
    np.testing.assert_allclose(variance[[0, 10, 25, 39]], [0.01, 0.08 / 9, 0.5, 0.01], rtol=1e-3)
    assert list(np.flatnonzero(variance == UNMEASURED)) == [40, 41, 50]


def test_noise_is_estimated_for_a_star_without_errors():
    flux = np.random.default_rng(1).normal(1, [[0.01], [0.05]], (2, 4000)).astype("f4")
    for error in (None, np.full_like(flux, np.nan)):
        np.testing.assert_allclose(np.sqrt(bin_variance(flux, error)[:, 7]), [0.01, 0.05], rtol=0.08)
