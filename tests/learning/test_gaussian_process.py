import numpy as np
from scipy.optimize import approx_fprime

from oddstar.learning.gaussian_process import _cost, solve, tune

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 4))
Y = np.sin(2 * X[:, 2]) + RNG.normal(0, 0.05, 120)


def test_the_gradient_is_that_of_the_cost():
    settings, rest = np.array([-1, -0.5, 0, -2, 0.3, -3]), (X, Y, np.linspace(0, 0.1, 120), np.zeros(6))
    numerical = approx_fprime(settings, lambda values: _cost(values, *rest)[0], 1e-6)
    np.testing.assert_allclose(_cost(settings, *rest)[1], numerical, rtol=1e-3, atol=1e-3)


def test_it_finds_the_coordinate_that_matters_and_wild_labels_do_not_bend_it():
    wild = Y + 8 * (np.arange(120) < 5)
    settings = tune(X, wild)
    assert settings[:4].argmax() == 2
    assert np.median(np.abs(solve(settings, X, wild)[1] - Y)) < 0.08
