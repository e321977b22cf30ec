"""Taking a residual apart into its bumps and dips, the strongest first."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.observed import UNMEASURED, Observed
from oddstar.discovery.surprise.calibration import broad_gain
from oddstar.discovery.surprise.comparison import (
    BankArrays,
    Residuals,
    Response,
    ResponseArrays,
    bank_arrays,
    fill_response,
)
from oddstar.discovery.surprise.evidence import search_price
from oddstar.discovery.surprise.filters import filter_bank
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.discovery.surprise.prediction import ModelArrays, fit_star, subtract
from oddstar.kernels import kernel, largest_size

LEAST_EVIDENCE = 6.0
"""A peak's squared significance exceeds the price of searching by this much, as noise seldom does."""

_STRONG_SHARE = 0.25  # Of the greatest evidence.
_FOOT = 0.25  # A peak ends where it falls to this share of its height.


class Peak(NamedTuple):
    """A run of bins in which a star departs from its prediction in one direction."""

    first: int
    stop: int
    center: float
    width: float
    """At half height, in bins."""
    height: float
    """Signed, in units of the star's level."""
    sigma: float
    """Signed significance."""

    @property
    def bins(self) -> slice:
        return slice(self.first, self.stop)

    @property
    def wings(self) -> slice:
        """`bins`, and a little more on each side."""
        return slice(*_wings(self.first, self.stop, float(self.width)))

    def overlaps(self, other: "Peak") -> bool:
        return self.first <= other.stop and other.first <= self.stop

    @property
    def sign(self) -> int:
        return 1 if self.sigma > 0 else -1


def find_peaks(
    model: SurpriseModel, stars: Observed, found: Residuals, response: Response, most: int
) -> list[list[Peak]]:
    """Up to `most` peaks of each star. The star is fitted again without each before the next is sought."""
    peaks = strongest_peaks(model, response, found.residual, found.variance, LEAST_EVIDENCE)
    bins, rows = len(model.wavelength), np.flatnonzero([peak is not None for peak in peaks])
    shapes = np.zeros((len(rows), most, len(Peak._fields)))
    shapes[:, 0] = np.reshape([peaks[row] for row in rows], shapes[:, 0].shape)
    _further_peaks(
        (model.local.arrays, broad_gain(model.correlation)),
        (bank_arrays(model), filter_bank(bins).widest.start, Response.blank(1, bins).arrays),
        (search_price(bins), model.row_gain),
        found.which[rows],
        stars.flux[rows],
        found.variance[rows],
        shapes,
    )
    every: list[list[Peak]] = [[] for _ in peaks]
    for row, its in zip(rows, shapes, strict=True):
        every[row] = list(filter(None, _as_peaks(its)))
    return every


@kernel
def _further_peaks(
    fitting: tuple[ModelArrays, float],
    filtering: tuple[BankArrays, int, ResponseArrays],
    searching: tuple[NDArray[np.float64], NDArray[np.float32]],
    which: NDArray[np.int64],
    flux: NDArray[np.float32],
    variance: NDArray[np.float32],
    shapes: NDArray[np.float64],
) -> None:
    """Fill (n, most, fields) `shapes` after each star's first. `variance` gets gaps where the peaks are."""
    (models, noise_gain), (bank, widest, response), (price, row_gain) = fitting, filtering, searching
    amplitude, noise, sigma = response[0], response[1], response[2]
    found, residual = np.empty((1, models[2].shape[1]), np.float32), np.empty((1, flux.shape[1]), np.float32)
    for star, peaks in enumerate(shapes):
        left = variance[star : star + 1]
        for k in range(len(peaks) - 1):
            if not peaks[k, 1]:
                break
            first, stop = _wings(int(peaks[k, 0]), int(peaks[k, 1]), peaks[k, 3])
            left[0, first:stop].fill(UNMEASURED)
            fit_star(models, which[star], flux[star], left[0], noise_gain, found[0])
            subtract(models, which[star], found[0], flux[star], left[0], residual[0])
            fill_response(bank, which[star : star + 1], found, residual, left, response)
            sigma[0, widest:].fill(0)  # See `Response.without_widest`.
            least, following = np.float64(LEAST_EVIDENCE), peaks[k + 1 : k + 2]
            _strongest(sigma, amplitude, noise, residual, left, bank[0], price, row_gain, least, following)


@kernel
def _wings(first: int, stop: int, width: float) -> tuple[int, int]:
    more = 1 + int(min(width, stop - first) / 4)
    return max(first - more, 0), stop + more


def strongest_peaks(
    model: SurpriseModel,
    response: Response,
    residual: NDArray[np.float32],
    variance: NDArray[np.float32],
    least: float,
) -> list[Peak | None]:
    """Each star's strongest peak, if its squared significance less the price of searching is over `least`.

    A strong feature is significant at many widths, and most of all wherever the model's error happens to be
    small. So among the filters that respond strongly, the one that fits the residual best gives its shape.
    """
    bins = residual.shape[1]
    shapes = np.zeros((len(residual), len(Peak._fields)))
    arrays = response.sigma, response.amplitude, response.noise, residual, variance
    _strongest(*arrays, filter_bank(bins).starts, search_price(bins), model.row_gain, float(least), shapes)
    return _as_peaks(shapes)


def _as_peaks(shapes: NDArray[np.float64]) -> list[Peak | None]:
    return [Peak(int(first), int(stop), *rest) if stop else None for first, stop, *rest in shapes.tolist()]


@kernel
def _strongest(
    sigma: NDArray[np.float32],
    amplitude: NDArray[np.float32],
    noise: NDArray[np.float32],
    residual: NDArray[np.float32],
    variance: NDArray[np.float32],
    starts: NDArray[np.int64],
    price: NDArray[np.float64],
    row_gain: NDArray[np.float32],
    least: float,
    shapes: NDArray[np.float64],
) -> None:
    for star in range(len(sigma)):
        z, a, r = sigma[star], amplitude[star], residual[star]
        # Every filter that may stand for a peak: its evidence, how well it fits, its row and its place there.
        candidates = [(least, -1.0, 0, 0)]
        for row in range(len(price)):
            if largest_size(z[starts[row] : starts[row + 1]]) ** 2 - price[row] <= least:
                continue
            for i in range(starts[row + 1] - starts[row]):
                at = starts[row] + i
                if z[at] ** 2 - price[row] > least and variance[star, i << row // 2] < UNMEASURED:
                    # A contrast also responds beside a feature, where the residual is small or opposite.
                    own = a[at] if row % 2 else r[i] if row == 0 else a[starts[row - 1] + 2 * i]
                    if own * a[at] >= a[at] ** 2 / 2:
                        fit = np.float64(a[at]) ** 2 / (noise[star, at] * row_gain[row])
                        candidates.append((z[at] ** 2 - price[row], fit, row, i))
        if len(candidates) > 1:
            greatest = max([c[0] for c in candidates])
            _, row, i = max([c[1:] for c in candidates if c[0] >= min(greatest, _STRONG_SHARE * greatest)])
            level, sign = row // 2, np.sign(z[starts[row] + i])
            # The shape is read off the mean filters of the level below, which smooth it only a little.
            smooth = r if level == 0 else a[starts[2 * level - 1] : starts[2 * level]]
            _measure(smooth, variance[star], level, i << min(level, 1), sign, shapes[star])
            top = abs(z[starts[row] + i])
            for _, _, other, j in candidates[1:]:
                if other <= row | 1 and shapes[star, 0] <= j << other // 2 < shapes[star, 1]:
                    top = max(top, sign * z[starts[other] + j])
            shapes[star, 5] = sign * top


@kernel
def _measure(
    smooth: NDArray[np.float32],
    variance: NDArray[np.float32],
    level: int,
    around: int,
    sign: float,
    shape: NDArray[np.float64],
) -> None:
    """Fill `shape` with the first five fields of the `Peak` at sample `around` of a level's `smooth`."""
    step, top = 1 << max(level - 1, 0), around
    for i in (around - 1, around + 1):
        if 0 <= i < len(smooth) and sign * smooth[i] > sign * smooth[top] and variance[i * step] < UNMEASURED:
            top = i
    height = max(sign * smooth[top], 1e-20)
    first, last = top, top
    while first > 0 and sign * smooth[first - 1] >= _FOOT * height:
        first -= 1
    while last < len(smooth) - 1 and sign * smooth[last + 1] >= _FOOT * height:
        last += 1
    area = power = moment = 0.0
    for i in range(max(first - 1, 0), min(last + 2, len(smooth))):
        value = max(sign * smooth[i], 0.0)
        area, power, moment = area + value, power + value**2, moment + value**2 * i
    blurred = step * area / height / 1.064
    width = np.sqrt(max(blurred**2 - 5.545 * (4**level - 1) / 3, blurred**2 / 4))
    shape[0], shape[1] = max(first * step - step // 2, 0), min(last * step + step // 2 + 1, len(variance))
    shape[2] = step * (moment / power if power > 0 else top)
    shape[3], shape[4] = width, sign * height * (blurred / width if width > 0 else 1)
