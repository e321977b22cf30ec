"""From the amplitudes of filters to their significance, and to one statistic for each row of them."""

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.observed import UNMEASURED
from oddstar.discovery.surprise.filters import filter_bank
from oddstar.kernels import largest_size, vector_kernel

BLOCK = 64
"""Bins, or filters of a row, whose scatter is measured together."""

_MODEL_FREEDOM = 6.0  # The model's error has tails like those of Student's t with this many degrees.
_FURTHER_PEAKS = 0.5  # Their weight beside the strongest, since one misfit often leaves several.
_SPREAD_FILTERS = 32  # Fewest in a row for its mean square to be tested.
_MODEL_SPREAD = 0.1  # Variance among ordinary stars of the log of the model's mean squared error.
_NARROW_ROWS = 6
_CLIP = 1.75**2
_CLIPPED_MEAN = 0.8623  # Of min(z^2, _CLIP) for Gaussian z.
_BY_CHANCE = 1.6  # A block's variance may be this many times the expected before that is corrected.


def measure_noise(
    residual: NDArray[np.float32], variance: NDArray[np.float32], gain: float
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Correct a first estimate of the noise by the residual's scatter from bin to bin.

    Real features are wider than that, so errors that are too small, everywhere or at one end, make no star
    surprising. `gain` is the variance of the finest contrast under noise of unit variance.

    Returns
    -------
    variance : (n, bins)
    excess : (n, blocks) each block's variance over what the rest of the star suggests
    """
    corrected = np.empty_like(variance)
    excess = np.empty((len(residual), max(1, residual.shape[1] // BLOCK)), np.float32)
    _measure_noise(residual, variance, np.float32(gain), np.empty_like(variance[0]), corrected, excess)
    return corrected, excess


@vector_kernel
def _measure_noise(
    residual: NDArray[np.float32],
    variance: NDArray[np.float32],
    gain: np.float32,
    square: NDArray[np.float32],
    corrected: NDArray[np.float32],
    excess: NDArray[np.float32],
) -> None:
    bins, blocks = residual.shape[1], excess.shape[1]
    for star in range(len(residual)):
        r, v = residual[star], variance[star]
        square[0] = square[-1] = -1
        for i in range(bins - 2):
            worst = max(v[i], v[i + 1], v[i + 2])
            contrast = r[i + 1] - np.float32(0.5) * (r[i] + r[i + 2])
            square[i + 1] = contrast * contrast / (gain * worst) if worst < UNMEASURED else np.float32(-1)
        scale = max(_clipped_mean(square, UNMEASURED, 6), np.float32(1e-4))
        for block in range(blocks):
            first, stop = block * bins // blocks, (block + 1) * bins // blocks
            excess[star, block] = _clipped_mean(square[first:stop], scale, 5) / scale
            if excess[star, block] > 2 * _BY_CHANCE:  # It must not raise the scale of the rest.
                square[first:stop] = -1
        again = max(_clipped_mean(square, scale, 3), np.float32(1e-4))
        excess[star] *= scale / again
        scale = again
        for block in range(blocks):
            first, stop = block * bins // blocks, (block + 1) * bins // blocks
            factor = scale * max(excess[star, block] / np.float32(_BY_CHANCE), np.float32(1))
            for i in range(first, stop):
                corrected[star, i] = v[i] * factor if v[i] < UNMEASURED else UNMEASURED


@vector_kernel
def _clipped_mean(square: NDArray[np.float32], guess: np.float32, rounds: int) -> np.float32:
    """The variance that these squares have, a few large ones aside. Negative ones are missing."""
    zero, one = np.float32(0), np.float32(1)
    for _ in range(rounds):
        total = count = zero
        ceiling = np.float32(_CLIP) * guess
        for i in range(len(square)):
            total += min(max(square[i], zero), ceiling)
            count += one if square[i] >= zero else zero
        guess = total / max(count, one) / np.float32(_CLIPPED_MEAN)
    return guess


@vector_kernel
def standardize(
    amplitude: NDArray[np.float32],
    noise: NDArray[np.float32],
    remoteness: NDArray[np.float32],
    neighborhood: NDArray[np.int64],
    gain: NDArray[np.float32],
    error: NDArray[np.float32],
    sigma: NDArray[np.float32],
    model_share: NDArray[np.float32],
) -> None:
    """Fill in each filter's significance, and the model's share of its variance.

    With ``V = gain * noise + remoteness * error`` and ``z = amplitude / sqrt(V)``, the significance is
    ``z / (1 + (share * z)^2 / 6)^(1/4)``: where the model's error rules, large values count for less.

    Parameters
    ----------
    amplitude, noise, sigma, model_share : (n, filters)
    remoteness, neighborhood : (n,)
    gain, error : (neighborhoods, filters)
    """
    one, heaviness = np.float32(1), np.float32(1 / _MODEL_FREEDOM)
    for star in range(len(amplitude)):
        near, remote = neighborhood[star], remoteness[star]
        for i in range(amplitude.shape[1]):
            from_model = remote * error[near, i]
            precision = one / (gain[near, i] * min(noise[star, i], np.float32(1e12)) + from_model)
            share = from_model * precision
            signal = amplitude[star, i]
            tail = one + (share * signal) * (share * signal) * precision * heaviness
            sigma[star, i] = signal * np.sqrt(precision / np.sqrt(tail))
            model_share[star, i] = share


@vector_kernel
def level_rows(
    sigma: NDArray[np.float32],
    model_share: NDArray[np.float32],
    starts: NDArray[np.int64],
    share: NDArray[np.float32],
    square: NDArray[np.float32],
    unrest: NDArray[np.float32],
) -> None:
    """Lower `sigma`, in place, wherever a block of filters scatters more than it should.

    A feature must stand out from its surroundings, and not only from the noise. `share` gets each row's mean
    `model_share`, and `square` its mean squared `sigma` beforehand, both (n, rows). `unrest`, (n, bins), gets
    the most that the variance of narrow filters was raised.
    """
    work = np.empty(unrest.shape[1], np.float32)
    unrest.fill(1)
    for star in range(len(sigma)):
        for row in range(len(starts) - 1):
            z, part = sigma[star, starts[row] : starts[row + 1]], model_share[star, starts[row] :]
            total = shared = np.float32(0)
            for i in range(len(z)):
                work[i] = z[i] * z[i]
                total += work[i]
                shared += part[i]
            square[star, row], share[star, row] = total / len(z), shared / len(z)
            blocks = len(z) // BLOCK
            for block in range(blocks):
                first, stop = block * len(z) // blocks, (block + 1) * len(z) // blocks
                if _clipped_mean(work[first:stop], np.float32(_BY_CHANCE), 1) > _BY_CHANCE:
                    excess = _clipped_mean(work[first:stop], np.float32(_BY_CHANCE), 4) / np.float32(
                        _BY_CHANCE
                    )
                    for i in range(first, stop):
                        z[i] /= np.sqrt(max(excess, np.float32(1)))
                    if row <= _NARROW_ROWS:
                        for i in range(first << row // 2, min(stop << row // 2, unrest.shape[1])):
                            unrest[star, i] = max(unrest[star, i], excess)


def search_price(bins: int) -> NDArray[np.float64]:
    """(rows,) about the largest z squared that noise alone gives in each row of filters."""
    return 2 * np.log(np.diff(filter_bank(bins).starts)) + 2


def row_peaks(sigma: NDArray[np.float32], bins: int) -> NDArray[np.float64]:
    """(2, n, rows) the significance of each row's strongest peak, alone and with its others beyond chance."""
    starts = filter_bank(bins).starts
    peaks = np.empty((2, len(sigma), len(starts) - 1))
    _row_peaks(sigma, starts, search_price(bins), peaks)
    return peaks


@vector_kernel
def _row_peaks(
    sigma: NDArray[np.float32],
    starts: NDArray[np.int64],
    price: NDArray[np.float64],
    peaks: NDArray[np.float64],
) -> None:
    for star in range(len(sigma)):
        for row in range(len(price)):
            z = sigma[star, starts[row] : starts[row + 1]]
            strongest, excess = np.float64(largest_size(z) ** 2), 0.0
            for i in range(len(z) if strongest > price[row] else 0):
                size = abs(z[i])
                if (
                    size * size > price[row]
                    and (i == 0 or size > abs(z[i - 1]))
                    and (i == len(z) - 1 or size >= abs(z[i + 1]))
                ):
                    excess += size * size - price[row]
            peaks[0, star, row] = np.sqrt(strongest)
            peaks[1, star, row] = np.sqrt(
                strongest + _FURTHER_PEAKS * (excess - max(strongest - price[row], 0.0))
            )


def row_spreads(
    square: NDArray[np.float32], model_share: NDArray[np.float32], bins: int, redundancy: NDArray[np.float32]
) -> NDArray[np.float64]:
    """(n, long rows) the significance of a row's mean square, which finds many features, each too weak alone.

    Parameters
    ----------
    square, model_share : (n, rows) from `level_rows`
    redundancy : (rows,) how many of a row's filters make one independent measurement
    """
    sizes = np.diff(filter_bank(bins).starts)
    from_noise = 2 * redundancy / sizes
    # The first row sets the scale of the noise, so its uncertainty adds to that of every other.
    spread = np.log(np.maximum(square, 1e-3)) / np.sqrt(
        from_noise + from_noise[0] + _MODEL_SPREAD * model_share
    )
    return np.asarray(spread[:, 1:][:, sizes[1:] >= _SPREAD_FILTERS])
