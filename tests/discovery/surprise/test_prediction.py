import numpy as np
from scipy.optimize import lsq_linear

from oddstar.discovery.observed import UNMEASURED
from oddstar.discovery.surprise.prediction import LowRankModels, predict


def test_prediction_equals_bounded_least_squares_with_a_prior():
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(200, 4)))[0].T
    spread, limits = np.array([4, 1, 0.01, 0.5]), np.tile([-1.5, 1.5], (4, 1))
    models = LowRankModels.single(np.ones(200), basis, spread, limits, 6)
    flux = (1 + rng.normal(0, 1.5, (6, 4)) @ basis + rng.normal(0, 0.1, (6, 200))).astype("f4")
    variance = rng.uniform(0.005, 0.02, flux.shape).astype("f4")
    flux[:, 30:70], variance[:, 30:70] = np.nan, UNMEASURED
    _, coefficients, residual = predict(models, np.zeros(6, int), flux, variance, 2)
    assert (abs(coefficients) == 1.5).any()
    for star in range(6):
        seen = np.isfinite(flux[star])
        error = np.sqrt(variance[star, seen])
        design = np.vstack([basis.T[seen] / error[:, None], np.diag(np.sqrt(2 / spread))])
        best = lsq_linear(design, np.pad((flux[star, seen] - 1) / error, (0, 4)), limits.T, "bvls").x
        np.testing.assert_allclose(coefficients[star, :4], best, atol=1e-4)
        np.testing.assert_allclose(residual[star], np.nan_to_num(flux[star] - 1 - best @ basis), atol=1e-4)


def test_of_several_models_the_one_that_leaves_least_is_kept_whatever_its_rank():
    rng = np.random.default_rng(1)
    models, bins = LowRankModels.blank(8, 7, 1500), 1500
    for rank in range(8):
        basis = np.linalg.qr(rng.normal(size=(bins, 7)))[0].T[:rank]
        limits = np.tile([-9, 9], (rank, 1))
        models.put(rank, LowRankModels.single(rng.normal(1, 0.01, bins), basis, np.ones(rank), limits, 7))
    own = np.arange(8)
    true = (rng.normal(size=(8, 7)) * (models.spread > 0)).astype("f4")
    flux, variance = models.spectra(own, true), rng.uniform(1e-6, 2e-6, (8, bins)).astype("f4")
    which, coefficients, residual = predict(
        models, np.c_[np.roll(own, 1), own, np.roll(own, 2)], flux, variance
    )
    assert which.tolist() == own.tolist() and np.abs(residual).max() < 1e-5
    np.testing.assert_allclose(coefficients, true, atol=1e-4)
