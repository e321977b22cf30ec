"""A star's velocity, its broadening, and the evidence for a second set of lines.

Its correlation with a template is fitted with one broadened copy of the template's own correlation, and with
two. One copy gives the offset and the broadening. What the second adds is the evidence.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from oddstar.discovery.observed import FFT_LANES, Observed, PerStar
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
        again = _correlate(templates, model, stars.take(rows), model.survey.fit(moved)[0])
        better = again.match > found.match[rows]
        found.put(rows[better], again.take(better))
    return found


def _correlate(
    templates: Templates, model: SurpriseModel, stars: Observed, coefficients: NDArray[np.float32]
) -> Velocities:
    count, neighborhood = len(coefficients), model.distances(coefficients).argmin(axis=1)
    # Where a star is noisy or unmeasured, the mean of its neighborhood stands in.
    mean = model.local.mean[FOLDS * neighborhood]
    lines = templates.lines_of(mean + (stars.flux - mean) * model.survey.trust(stars), HIGH_PASS)
    template = templates.template[neighborhood]
    waves = fft.rfft(np.pad(lines, ((0, -count % FFT_LANES), (0, 0))), templates.size)
    waves[:count] *= templates.waves[template].conj()
    whole = fft.irfft(waves, templates.size)[:count]

    farthest = int(FARTHEST * min(len(templates.position), SPEED_OF_LIGHT / templates.step))
    middle = whole[:, np.arange(-farthest, farthest + 1)].argmax(axis=1) - farthest
    margin = templates.taps.shape[1] // 2
    lags = np.arange(-templates.reach - margin, templates.reach + margin + 1)
    near = np.take_along_axis(whole, (middle[:, None] + lags) % templates.size, axis=1)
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
    reach = broadened.shape[1] // 2
    for star in range(len(near)):
        overlap = overlaps[template[star]]
        single, best = np.zeros(len(taps)), np.zeros(len(taps), np.int64)
        for j in range(len(taps)):
            _convolve(near[star], taps[j], broadened[j])
            best[j] = broadened[j].argmax()
            single[j] = max(broadened[j, best[j]], 0.0) ** 2 / (overlap[j, j, 0] + 1e-20)
        j = int(single.argmax())
        fits[star, 0] = fits[star, 1] = fits[star, 2] = _summit(broadened[j], best[j]) - reach
        fits[star, 3], fits[star, 4] = _summit(single, j), single[j]
        # Two blended sets pass for one broad one, so the search also starts from the sharpest peak.
        for start in (j, 0):
            share, a, at, b, other = 0.0, start, best[start], start, best[start]
            for _ in range(3):
                found, k, lag = _partner(broadened, overlap, room, a, at)
                if found <= share:
                    break
                share, a, at, b, other = found, k, lag, a, at
            if share > fits[star, 5]:
                if broadened[a, at] ** 2 / overlap[a, a, 0] < broadened[b, other] ** 2 / overlap[b, b, 0]:
                    a, at, b, other = b, other, a, at
                fits[star, 1], fits[star, 2], fits[star, 5] = at - reach, other - reach, share


@vector_kernel
def _convolve(values: NDArray[np.float32], taps: NDArray[np.float32], out: NDArray[np.float32]) -> None:
    out[:] = 0
    for offset in range(len(taps)):
        if taps[offset] > 0:
            tap, shifted = taps[offset], values[offset:]
            for i in range(len(out)):
                out[i] += tap * shifted[i]


@vector_kernel
def _summit(values: NDArray[np.floating], top: int) -> float:
    """Where the parabola through a highest sample and its two neighbors peaks."""
    if top == 0 or top == len(values) - 1:
        return float(top)
    bend = 2 * values[top] - values[top - 1] - values[top + 1]
    return top + ((values[top + 1] - values[top - 1]) / (2 * bend) if bend > 0 else 0.0)


@vector_kernel
def _partner(
    broadened: NDArray[np.float32], overlap: NDArray[np.float32], room: NDArray[np.float64], a: int, at: int
) -> tuple[float, int, int]:
    """The most that a set of lines explains together with the given one, and its rotation and lag."""
    best, rotation, place = 0.0, a, at
    own, size = broadened[a, at], overlap[a, a, 0] + np.float32(1e-20)
    for b in range(len(broadened)):
        for lag in range(broadened.shape[1]):
            shared = overlap[a, b, abs(lag - at)]
            left, length = broadened[b, lag] - own * shared / size, overlap[b, b, 0] - shared * shared / size
            if (
                left > 0
                and left * left > best * length
                and abs(lag - at) > room[a] + room[b]
                and own * length > left * shared
                and length > 0
            ):
                best, rotation, place = left * left / length, b, lag
    return (best + own * own / size if best > 0 else 0.0), rotation, place
