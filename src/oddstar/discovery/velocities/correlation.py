"""A star's velocity, its broadening, and the evidence for a second set of lines.

Its correlation with a template is fitted with one broadened copy of the template's own correlation, and with
two. One copy gives the offset and the broadening. What the second adds is the evidence.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from oddstar.discovery.observed import Observed, PerStar, fft_rows
from oddstar.discovery.surprise.local_models import FOLDS
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.discovery.velocities.templates import FARTHEST, HIGH_PASS, ROTATIONS, Templates
from oddstar.kernels import vector_kernel
from oddstar.spectra.resampling import SPEED_OF_LIGHT

_OVER_TROUGH = 1.5
_LEAST_MATCH = 0.2
_APART = 1.3  # Two sets of lines lie this many times the sum of their half widths apart.


@dataclass(frozen=True, eq=False)
class Velocities(PerStar):
    """What the correlation says of n stars. Velocities are in km/s from the atlas's frame."""

    velocity: NDArray[np.float64]
    """Of the best single set of lines."""
    match: NDArray[np.float64]
    """The correlation coefficient there."""
    clear: NDArray[np.bool_]
    """False if the peak may be only the rim of a trough, or is broader than any rotation explains."""
    broadening: NDArray[np.float64]
    """The v sin i that the template needs beyond its own."""
    pair: NDArray[np.float64]
    """(n, 2) the velocities of the best two sets of lines, the stronger first."""
    second: NDArray[np.float64]
    """How much better two sets fit than one, in units of the misfit."""
    correlation: NDArray[np.float32]
    """(n, lags) the correlation coefficient at ``middle + Templates.lags``."""
    middle: NDArray[np.float64]


def measure_velocities(
    templates: Templates, model: SurpriseModel, stars: Observed, coefficients: NDArray[np.float32]
) -> Velocities:
    """Correlate stars with their templates. `coefficients` are theirs in the model of the whole survey."""
    found = _correlate(templates, model, stars, coefficients)
    # A star that is far off looks like stars of another kind, whose template suits it poorly.
    rows = np.flatnonzero(
        (np.abs(found.velocity) > templates.half_width * templates.step) & (found.match > _LEAST_MATCH)
    )
    if len(rows):
        moved = stars.take(rows).moved(model.wavelength, found.velocity[rows])
        again = _correlate(templates, model, stars.take(rows), model.survey.fit(moved))
        better = again.match > found.match[rows]
        found.put(rows[better], again.take(better))
    return found


def _correlate(
    templates: Templates, model: SurpriseModel, stars: Observed, coefficients: NDArray[np.float32]
) -> Velocities:
    count, neighborhood = len(coefficients), model.nearest(coefficients, 1)[:, 0]
    # Where a star is noisy or unmeasured, the mean of its neighborhood stands in.
    flux = model.survey.blend(stars.flux, stars.variance, model.local.mean[FOLDS * neighborhood])
    template = templates.template[neighborhood]
    waves = fft.rfft(templates.lines_of(flux, HIGH_PASS, fft_rows(count, templates.size)))
    _times_conjugate(waves.view(np.float32), templates.waves.view(np.float32), template)
    whole = fft.irfft(waves, templates.size, overwrite_x=True)[:count]

    farthest = int(FARTHEST * min(len(templates.position), SPEED_OF_LIGHT / templates.step))
    middle = (
        np.hstack([whole[:, templates.size - farthest :], whole[:, : farthest + 1]]).argmax(axis=1) - farthest
    )
    margin = templates.taps.shape[1] // 2
    lags = np.arange(-templates.reach - margin, templates.reach + margin + 1)
    near = _around(whole, middle + lags[0], len(lags))
    half_widths = templates.half_width * np.hypot(1, 0.7 * ROTATIONS)
    fits = np.zeros((count, 6))
    _fit_sets(near, templates.taps, templates.overlaps, template, _APART * half_widths, fits)
    speeds = SPEED_OF_LIGHT * np.expm1((middle[:, None] + fits[:, :3]) * templates.step / SPEED_OF_LIGHT)
    rotation = (
        np.interp(fits[:, 3], np.arange(len(ROTATIONS)), ROTATIONS) * templates.half_width * templates.step
    )
    # Lines in emission make a trough, and a peak beside that is only its rim.
    upright = near.max(axis=1) > -near.min(axis=1)
    one, two = upright * fits[:, 4:].clip(0, 1).T
    independent = len(templates.position) / (2 * templates.half_width)
    second = np.sqrt(independent * (two - one).clip(0) / (1.02 - two))
    shown = near[:, margin : len(lags) - margin]
    clear = (shown.max(axis=1) > -_OVER_TROUGH * shown.min(axis=1)) & (fits[:, 3] < len(ROTATIONS) - 1)
    return Velocities(
        speeds[:, 0], np.sqrt(one), clear, rotation, speeds[:, 1:], second, shown, middle * templates.step
    )


@vector_kernel
def _times_conjugate(
    waves: NDArray[np.float32], templates: NDArray[np.float32], template: NDArray[np.int64]
) -> None:
    """Multiply each star's `waves` by the conjugate of its template's. Real and imaginary parts alternate."""
    for star, number in enumerate(template):
        own, other = waves[star], templates[number]
        for i in range(len(own) // 2):
            a, b, c, d = own[2 * i], own[2 * i + 1], other[2 * i], other[2 * i + 1]
            own[2 * i], own[2 * i + 1] = a * c + b * d, b * c - a * d


@vector_kernel
def _around(whole: NDArray[np.float32], first: NDArray[np.int64], count: int) -> NDArray[np.float32]:
    """(n, count) samples of circular correlations, from each one's `first` on."""
    near = np.empty((len(whole), count), np.float32)
    for star in range(len(whole)):
        at = first[star] % whole.shape[1]
        for i in range(count):
            near[star, i] = whole[star, at]
            at = at + 1 if at + 1 < whole.shape[1] else 0
    return near


@vector_kernel
def _fit_sets(
    near: NDArray[np.float32],
    taps: NDArray[np.float32],
    overlaps: NDArray[np.float32],
    template: NDArray[np.int64],
    room: NDArray[np.float64],
    fits: NDArray[np.float64],
) -> None:
    """Fill `fits` with the lags of one set of lines and of two, the rotation, and the shares explained."""
    broadened = np.empty((len(taps), near.shape[1] - taps.shape[1] + 1), np.float32)
    reach, gains = broadened.shape[1] // 2, np.empty(broadened.shape[1], np.float32)
    own = 2 * reach  # Lag 0 of the overlaps.
    for star in range(len(near)):
        overlap = overlaps[template[star]]
        single, best = np.zeros(len(taps)), np.zeros(len(taps), np.int64)
        for j in range(len(taps)):
            _convolve(near[star], taps[j], broadened[j])
            best[j] = _highest(broadened[j])
            single[j] = max(broadened[j, best[j]], 0.0) ** 2 / (overlap[j, j, own] + 1e-20)
        j = int(single.argmax())
        fits[star, 0] = fits[star, 1] = fits[star, 2] = _summit(broadened[j], best[j]) - reach
        fits[star, 3], fits[star, 4] = _summit(single, j), single[j]
        # Two blended sets pass for one broad one, so the search also starts from the sharpest peak.
        for start in range(j, -1, -max(j, 1)):  # j, and then 0 if that is another.
            share, a, at, b, other = 0.0, start, best[start], start, best[start]
            for _ in range(3):
                found, k, lag = _partner(broadened, overlap, room, a, at, gains)
                if found <= share:
                    break
                share, a, at, b, other = found, k, lag, a, at
            if share > fits[star, 5]:
                if broadened[a, at] ** 2 / overlap[a, a, own] < broadened[b, other] ** 2 / overlap[b, b, own]:
                    a, at, b, other = b, other, a, at
                fits[star, 1], fits[star, 2], fits[star, 5] = at - reach, other - reach, share


@vector_kernel
def _convolve(values: NDArray[np.float32], taps: NDArray[np.float32], out: NDArray[np.float32]) -> None:
    """`taps` are symmetric, and zero from some distance on."""
    middle = len(taps) // 2
    tap, centered = taps[middle], values[middle:]
    for i in range(len(out)):
        out[i] = tap * centered[i]
    for offset in range(1, middle + 1):
        tap, before, after = taps[middle + offset], values[middle - offset :], values[middle + offset :]
        if tap == 0:
            break
        for i in range(len(out)):
            out[i] += tap * (before[i] + after[i])


@vector_kernel
def _highest(values: NDArray[np.float32]) -> int:
    """As ``argmax``, by way of integers that order as the floats do, since their maximum vectorizes."""
    bits, top = values.view(np.int32), np.int32(-(2**31))
    for i in range(len(bits)):
        top = max(top, np.int32(bits[i] ^ (bits[i] >> 31 & 0x7FFFFFFF)))
    first, wanted = np.int32(len(bits)), np.int32(top ^ (top >> 31 & 0x7FFFFFFF))
    for i in range(len(bits)):
        first = min(first, np.int32(i) if bits[i] == wanted else np.int32(len(bits)))
    return int(np.int64(first))


@vector_kernel
def _summit(values: NDArray[np.floating], top: int) -> float:
    """Where the parabola through a highest sample and its two neighbors peaks."""
    if top == 0 or top == len(values) - 1:
        return float(top)
    bend = 2 * values[top] - values[top - 1] - values[top + 1]
    return top + ((values[top + 1] - values[top - 1]) / (2 * bend) if bend > 0 else 0.0)


@vector_kernel
def _partner(
    broadened: NDArray[np.float32],
    overlap: NDArray[np.float32],
    room: NDArray[np.float64],
    a: int,
    at: int,
    gains: NDArray[np.float32],
) -> tuple[float, int, int]:
    """The most that a set of lines explains together with the given one, and its rotation and lag."""
    best, rotation, place, middle, zero = np.float32(0), a, at, len(gains) - 1, np.float32(0)
    own, size = broadened[a, at], overlap[a, a, middle] + np.float32(1e-20)
    inverse = np.float32(1) / size
    for b in range(len(broadened)):
        values, overlaps, whole = broadened[b], overlap[a, b, middle - at :], overlap[b, b, middle]
        for lag in range(len(gains)):
            shared = overlaps[lag]
            left, length = values[lag] - own * shared * inverse, whole - shared * shared * inverse
            gain = left * left / length
            gains[lag] = gain if (left > zero) & (length > zero) & (own * length > left * shared) else zero
        close = int(room[a] + room[b])
        gains[max(at - close, 0) : at + close + 1].fill(0)
        top = _highest(gains)
        if gains[top] > best:
            best, rotation, place = gains[top], b, top
    return (float(best + own * own * inverse) if best > 0 else 0.0), rotation, place
