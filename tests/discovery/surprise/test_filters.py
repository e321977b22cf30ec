import numpy as np
import pytest

from oddstar.discovery.observed import UNMEASURED
from oddstar.discovery.surprise.calibration import model_error, row_gains, row_redundancies
from oddstar.discovery.surprise.evidence import (
    level_rows,
    measure_noise,
    row_peaks,
    row_spreads,
    search_price,
    standardize,
)
from oddstar.discovery.surprise.filters import apply_filters, filter_bank


def naive_filters(residual, variance):
    """The pyramid of one star, by whole-array convolutions."""
    value, weight, amplitudes, variances = residual.astype(float), 1 / variance.astype(float), [], []
    for _ in range(len(filter_bank(len(residual)).shapes) // 2):
        padded = np.pad(weight, 1)
        amplitudes.append(np.convolve(value, [-0.5, 1, -0.5])[1:-1])
        variances.append(1 / np.maximum(np.min([padded[:-2], weight, padded[2:]], axis=0), 1e-30))
        total, weight = (
            np.convolve(x, np.array([1, 4, 6, 4, 1]) / 16)[2:-2] for x in (value * weight, weight)
        )
        amplitudes.append(total / weight)
        variances.append(1 / weight)
        value, weight = (total / weight)[::2], weight[::2]
    return np.concatenate(amplitudes), np.concatenate(variances)


@pytest.mark.parametrize("bins", [2, 7, 64, 301])
def test_the_filters_equal_plain_convolutions_also_across_gaps(bins):
    rng = np.random.default_rng(bins)
    residual, variance = rng.normal(size=(3, bins)).astype("f4"), rng.uniform(0.5, 2, (3, bins)).astype("f4")
    residual[1, 20:45], variance[1, 20:45] = 0, UNMEASURED
    amplitude, pooled = apply_filters(residual, variance)
    for star in range(3):
        expected, expected_variance = naive_filters(residual[star], variance[star])
        measured = expected_variance < 1e20
        np.testing.assert_array_equal(pooled[star] < 1e20, measured)
        np.testing.assert_allclose(amplitude[star, measured], expected[measured], atol=1e-5)
        np.testing.assert_allclose(pooled[star, measured], expected_variance[measured], rtol=1e-5)


def test_gains_and_redundancies_predict_the_scatter_of_correlated_noise():
    white = np.random.default_rng(0).normal(size=(600, 1026))
    noise = ((white[:, :-2] + 2 * white[:, 1:-1] + white[:, 2:]) / 6**0.5).astype("f4")
    correlation, bank = np.array([1, 4 / 6, 1 / 6]), filter_bank(1024)
    amplitude, _ = apply_filters(noise, np.ones_like(noise))
    gains, redundancies = row_gains(1024, correlation), row_redundancies(1024, correlation)
    for row in range(10):
        square = amplitude[:, bank.filters(row)][:, 3:-3] ** 2 / gains[row]
        assert square.mean() == pytest.approx(1, abs=0.04)
        assert square.mean(axis=1).var() == pytest.approx(2 * redundancies[row] / square.shape[1], rel=0.2)
    noise[:, 100], noise[:, -64:] = 50, 10 * noise[:, -64:]
    variance, excess = measure_noise(3 * noise, np.ones_like(noise), gains[0])
    assert np.median(variance[:, :900]) == pytest.approx(9, rel=0.2)
    assert np.median(excess[:, -1]) > 40


def test_the_models_error_is_recovered_beside_unequal_noise_and_a_few_outliers():
    rng = np.random.default_rng(1)
    noise = np.repeat(rng.uniform(0.1, 4, (400, 1)), 200, axis=1).astype("f4")
    amplitude = rng.normal(0, np.sqrt(noise + np.repeat([0, 2], 100))).astype("f4")
    amplitude[:4] = 1000
    error = model_error(amplitude, noise, np.ones(noise.shape[1], "f4"), np.ones(len(noise), "f4"))
    assert error[:100].mean() < 0.06
    assert error[100:].mean() == pytest.approx(2, rel=0.15)


def test_significance_follows_its_formula():
    rng = np.random.default_rng(2)
    amplitude, noise = rng.normal(0, 9, (3, 50)).astype("f4"), rng.uniform(1, 2, (3, 50)).astype("f4")
    gain, error = rng.uniform(0.1, 1, (2, 2, 50)).astype("f4")
    remote, near = np.float32([1, 4, 2]), np.array([1, 0, 1])
    variance = gain[near] * noise + remote[:, None] * error[near]
    z, share = amplitude / np.sqrt(variance), remote[:, None] * error[near] / variance
    sigma, found_share = np.empty((2, 3, 50), "f4")
    standardize(amplitude, noise, remote, near, gain, error, sigma, found_share)
    np.testing.assert_allclose(sigma, z / (1 + (share * z) ** 2 / 6) ** 0.25, rtol=1e-4)
    np.testing.assert_allclose(found_share, share, rtol=1e-4)


def test_evidence_adds_separate_peaks_at_half_weight_and_ignores_their_shoulders():
    bank = filter_bank(20)
    sigma = np.zeros((2, len(bank)), "f4")
    sigma[0, bank.filters(1)][4:7] = [9, 10, 9]
    sigma[1, bank.filters(1)][[0, 9, 19]] = [-8, 10, 2]
    price = search_price(20)[1]
    alone, together = row_peaks(sigma, 20)[..., 1] ** 2
    np.testing.assert_allclose([alone, together], [[100, 100], [100, 100 + (64 - price) / 2]])


def test_many_departures_that_are_each_insignificant_are_evidence_together():
    bank = filter_bank(1024)
    sigma = np.ones((2, len(bank)), "f4")
    sigma[1, bank.filters(3)] = 2
    (share, square), unrest = np.empty((2, 2, len(bank.shapes)), "f4"), np.empty((2, 1024), "f4")
    level_rows(sigma, np.zeros_like(sigma), bank.starts, share, square, unrest)
    quiet, busy = row_spreads(square, share, 1024, np.ones(len(bank.shapes), "f4")).max(axis=1)
    assert quiet == 0 and busy > 10
    assert (unrest[0] == 1).all() and (unrest[1] > 2).all()
    assert (sigma[1, bank.filters(3)] < 1.3).all()
