"""Taking a residual apart into its bumps and dips, the strongest first."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.observed import UNMEASURED, Observed
from oddstar.discovery.surprise.comparison import Residuals, Response, respond, without
from oddstar.discovery.surprise.evidence import search_price
from oddstar.discovery.surprise.filters import filter_bank
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.kernels import kernel, vector_kernel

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
        more = 1 + int(min(self.width, self.stop - self.first) / 4)
        return slice(max(self.first - more, 0), self.stop + more)

    def overlaps(self, other: "Peak") -> bool:
        return self.first <= other.stop and other.first <= self.stop

    @property
    def sign(self) -> int:
        return 1 if self.sigma > 0 else -1


def find_peaks(
    model: SurpriseModel,
    stars: Observed,
    found: Residuals,
    response: Response,
    most: int,
    least: float = LEAST_EVIDENCE,
) -> list[list[Peak]]:
    """Up to `most` peaks of each star. The star is fitted again without each before the next is sought."""
    peaks: list[list[Peak]] = [[] for _ in found.which]
    rows = np.arange(len(peaks))
    for remaining in reversed(range(most)):
        strongest = strongest_peaks(model, response, found.residual, found.variance, least)
        still = np.flatnonzero([peak is not None for peak in strongest])
        rows, stars, found = rows[still], stars.take(still), found.take(still)
        left_out = np.zeros(found.residual.shape, bool)
        for place, peak in enumerate(filter(None, strongest)):
            peaks[rows[place]].append(peak)
            left_out[place, peak.wings] = True
        if not len(rows) or not remaining:
            break
        found = without(model, stars, found, left_out)
        response = respond(model, found).without_widest()
    return peaks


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
            if _largest_square(z[starts[row] : starts[row + 1]]) - price[row] <= least:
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


@vector_kernel
def _largest_square(values: NDArray[np.float32]) -> np.float32:
    # Floats that are not negative are ordered as their bits are, and a maximum of integers vectorizes.
    bits, largest = values.view(np.int32), np.int32(0)
    for i in range(len(bits)):
        largest = max(largest, np.int32(bits[i] & np.int32(0x7FFFFFFF)))
    return np.int32(largest).view(np.float32) ** 2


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
