"""From the amplitudes of filters to the evidence that a star is not like its neighbors.

Evidence is on the scale of chi-square: one feature of z sigma gives z squared, less the price of searching.
"""

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.surprise.filters import filter_bank
from oddstar.kernels import vector_kernel

_MODEL_FREEDOM = 3.0  # The model's error has tails like those of Student's t with this many degrees.
_FURTHER_PEAKS = 0.5  # Their weight beside the strongest, since one misfit often leaves several.
_SPREAD_FILTERS = 32  # Fewest in a row for its mean square to be tested.
_SPREAD_PRICE = 6.0
_MODEL_SPREAD = 0.1  # Variance among ordinary stars of the log of the model's mean squared error.


def search_price(bins: int) -> NDArray[np.float64]:
    """(rows,) about the largest z squared that noise alone gives in each row of filters."""
    return 2 * np.log(np.diff(filter_bank(bins).starts)) + 2


def standardize(
    amplitude: NDArray[np.float32],
    noise: NDArray[np.float32],
    scale: NDArray[np.float32],
    remoteness: NDArray[np.float32],
    neighborhood: NDArray[np.int64],
    gain: NDArray[np.float32],
    error: NDArray[np.float32],
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Each filter's significance, and the model's share of its variance. They overwrite the first two inputs.

    With ``V = scale * gain * noise + remoteness * error`` and ``z = amplitude / sqrt(V)``, the significance
    is ``z / (1 + (share * z)^2 / 3)^(1/4)``: where the model's error rules, large values count for less.

    Parameters
    ----------
    amplitude, noise : (n, filters) from `apply_filters`
    scale, remoteness, neighborhood : (n,)
    gain, error : (neighborhoods, filters)
    """
    _standardize(amplitude, noise, scale, remoteness, neighborhood, gain, error)
    return amplitude, noise


@vector_kernel
def _standardize(
    amplitude: NDArray[np.float32],
    noise: NDArray[np.float32],
    scale: NDArray[np.float32],
    remoteness: NDArray[np.float32],
    neighborhood: NDArray[np.int64],
    gain: NDArray[np.float32],
    error: NDArray[np.float32],
) -> None:
    one = np.float32(1)
    for star in range(len(amplitude)):
        near, own_scale, remote = neighborhood[star], scale[star], remoteness[star]
        for i in range(amplitude.shape[1]):
            from_model = remote * error[near, i]
            precision = one / (own_scale * gain[near, i] * min(noise[star, i], np.float32(1e12)) + from_model)
            share = from_model * precision
            tail = one + (share * amplitude[star, i]) ** 2 * precision * np.float32(1 / _MODEL_FREEDOM)
            amplitude[star, i] *= np.sqrt(precision / np.sqrt(tail))
            noise[star, i] = share


def weigh_evidence(
    sigma: NDArray[np.float32], model_share: NDArray[np.float32], bins: int, redundancy: NDArray[np.float32]
) -> NDArray[np.float64]:
    """(n,) the strongest evidence in any row of filters, either from its peaks or from its mean square.

    Peaks find one or a few features. The mean square finds many that are each too weak to be seen.

    Parameters
    ----------
    sigma, model_share : (n, filters) from `standardize`
    redundancy : (rows,) how many of a row's filters make one independent measurement
    """
    starts = filter_bank(bins).starts
    sizes = np.diff(starts)
    peaks, square, share = np.empty((3, len(sigma), len(sizes)))
    _tally(sigma, model_share, starts, search_price(bins), peaks, square, share)
    from_noise = 2 * redundancy / sizes
    # The first row sets the scale of the noise, so its uncertainty adds to that of every other.
    spread = np.log(np.maximum(square, 1)) ** 2 / (from_noise + from_noise[0] + _MODEL_SPREAD * share)
    return np.where(sizes >= _SPREAD_FILTERS, np.maximum(peaks, spread - _SPREAD_PRICE), peaks).max(axis=1)


@vector_kernel
def _tally(
    sigma: NDArray[np.float32],
    model_share: NDArray[np.float32],
    starts: NDArray[np.int64],
    price: NDArray[np.float64],
    peaks: NDArray[np.float64],
    square: NDArray[np.float64],
    share: NDArray[np.float64],
) -> None:
    for star in range(len(sigma)):
        for row in range(len(price)):
            z, part = sigma[star, starts[row] : starts[row + 1]], model_share[star, starts[row] :]
            total = shared = np.float32(0)
            for i in range(len(z)):
                total += z[i] * z[i]
                shared += part[i]
            square[star, row], share[star, row] = total / len(z), shared / len(z)
            peaks[star, row] = _peak_evidence(z, price[row])


@vector_kernel
def _peak_evidence(z: NDArray[np.float32], price: float) -> float:
    strongest = excess = 0.0
    worth_a_look = np.float32(0)
    for i in range(len(z)):
        size = abs(z[i])
        if size > worth_a_look:
            strongest = max(strongest, size * size)
            worth_a_look = np.float32(np.sqrt(min(strongest, price)))
            if (i == 0 or size > abs(z[i - 1])) and (i == len(z) - 1 or size >= abs(z[i + 1])):
                excess += max(size * size - price, 0.0)
    return strongest - price + _FURTHER_PEAKS * (excess - max(strongest - price, 0.0))
