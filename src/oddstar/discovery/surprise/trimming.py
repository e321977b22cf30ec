"""Which members of a neighborhood are too odd to shape its model, alone or as a clump."""

import numpy as np
from numpy.typing import NDArray

from oddstar.spectra.normalization import median_flux

MOST_TRIMMED = 0.25

_APART = 7.5  # Robust Mahalanobis distance.
_ILL_FITTED = 5.0  # Robust standard deviations in the log of the misfit.
_MOST_VISITS = 4
_TIGHT = 0.15  # Of a member's median squared distance to the others.
_STEPS = 4
_NOISE_GAIN = 4.0  # A generous allowance for correlated noise.


def _robust_deviation(values: NDArray[np.float64]) -> NDArray[np.float64]:
    offset = values - np.median(values, axis=-1, keepdims=True)
    return offset / (1.4826 * np.median(np.abs(offset), axis=-1, keepdims=True) + 1e-12)


def _robust_distance(coefficients: NDArray[np.float64], noise: NDArray[np.float64]) -> NDArray[np.float64]:
    """Mahalanobis distance from the tightest three quarters of the members (minimum covariance determinant).

    A clump bends a component toward itself and so hides from ordinary distances. But the others hardly vary
    in that direction, so leaving the clump out shrinks the determinant. The search starts once from each
    component's extremes.
    """
    members, rank = coefficients.shape
    if rank == 0:
        return np.zeros(members)
    kept = members - int(MOST_TRIMMED * members)
    extra_noise = _NOISE_GAIN * np.maximum(noise - np.median(noise), 0)[:, None]
    square = _robust_deviation(coefficients.T) ** 2
    for _ in range(_STEPS):
        inner = coefficients[np.argpartition(square, kept - 1, axis=1)[:, :kept]]
        center = inner.mean(axis=1, keepdims=True)
        spread, axes = np.linalg.eigh((inner - center).mT @ (inner - center) / kept)
        spread = np.maximum(spread, 1e-12)
        square = (((coefficients - center) @ axes) ** 2 / (spread[:, None] + extra_noise)).sum(axis=2)
    return np.sqrt(square[np.log(spread).sum(axis=1).argmin()])


def repeats(coefficients: NDArray[np.float64], noise: NDArray[np.float64]) -> NDArray[np.bool_]:
    """(members,) those that only repeat several earlier ones, as the visits of one star do.

    So tight a clump would pass for the core of its neighborhood, however odd it is.
    """
    length = (coefficients**2).sum(axis=1)
    square = length[:, None] + length - 2 * coefficients @ coefficients.T
    from_noise = _NOISE_GAIN * coefficients.shape[1] * (noise[:, None] + noise)
    alike = square <= np.minimum(1.5 * from_noise, _TIGHT * median_flux(square)[:, None])
    earlier = np.tril(alike, -1).sum(axis=1)
    return np.asarray(earlier >= max(_MOST_VISITS, np.quantile(earlier, 0.6) + 1))


def oddity(
    coefficients: NDArray[np.float64], misfit: NDArray[np.float64], noise: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(members,) over 1 for those that lie apart from the rest, or that the components do not fit.

    Parameters
    ----------
    coefficients : (members, rank)
    misfit, noise : (members,) mean squared residual, and variance of the noise, in a bin
    """
    model_error = max(float(np.median(misfit - noise)), 0)
    ill_fitted = _robust_deviation(np.log(misfit / (noise + model_error)))
    return np.maximum(_robust_distance(coefficients, noise) / _APART, ill_fitted / _ILL_FITTED)
