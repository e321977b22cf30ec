"""Templates for cross-correlation: the mean spectra of a survey's sharp-lined stars."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from oddstar.discovery.surprise.local_models import FOLDS
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.kernels import vector_kernel
from oddstar.metric.stored import StoredArrays
from oddstar.spectra.resampling import SPEED_OF_LIGHT

_WIDEST_PAIR = 400.0  # km/s
_MOST_LAGS = 200
FARTHEST = 0.15  # Of the window, and of the speed of light.
ROTATIONS = np.array([0, 0.8, 1.3, 2, 3, 4.5, 7, 11, 17])  # v sin i, in half widths of the sharpest lines.
HIGH_PASS = 35.0  # In those half widths. It keeps the cores of the strongest lines.
_NARROW_PASS = 8.0
_TWIN = 0.93  # Of a neighborhood's lines, which a sharper template must explain once it is broadened.
_CEILING = 1.25  # Of the level.
_HIGHEST = 3.0  # Times the scatter. Emission and spikes are cut off there.


@dataclass(frozen=True, eq=False)
class Templates(StoredArrays):
    """The lines of a survey's sharp-lined stars, on a grid whose samples are one `step` apart."""

    step: float
    """km/s"""
    position: NDArray[np.float64]
    """(samples,) in bins."""
    weight: NDArray[np.float32]
    """(samples,) lower where the survey is noisy, and at the ends."""
    ceiling: float
    """Flux above this is cut off first, since the filter would dig a trough on each side of emission."""
    half_width: float
    """Of the sharpest lines, in samples."""
    lines: NDArray[np.float32]
    """(templates, samples) of unit length."""
    template: NDArray[np.int64]
    """(neighborhoods,) the template of each."""

    @property
    def reach(self) -> int:
        """How far from the strongest lines a second set is sought, in samples."""
        return max(1, min(int(_WIDEST_PAIR / self.step), _MOST_LAGS, len(self.position) // 4))

    @property
    def lags(self) -> NDArray[np.float64]:
        """km/s"""
        return self.step * np.arange(-self.reach, self.reach + 1.0)

    @cached_property
    def size(self) -> int:
        """Of the Fourier transforms, with room for shifts."""
        return int(fft.next_fast_len(int((1 + FARTHEST) * len(self.position)) + 2 * self.reach, real=True))

    @cached_property
    def taps(self) -> NDArray[np.float32]:
        """(rotations, length) the profile of each rotation."""
        limb = np.arange(-(most := int(ROTATIONS[-1] * self.half_width)), most + 1) / (
            0.5 + ROTATIONS[:, None] * self.half_width
        )
        taps = np.sqrt((1 - limb**2).clip(0))
        return np.asarray(taps / taps.sum(axis=1, keepdims=True), np.float32)

    @cached_property
    def waves(self) -> NDArray[np.complex64]:
        """(templates, frequencies)"""
        return np.asarray(fft.rfft(self.lines, self.size))

    @cached_property
    def blurs(self) -> NDArray[np.float32]:
        """(rotations, frequencies) what each rotation leaves of a wave."""
        offsets = np.arange(self.taps.shape[1]) - self.taps.shape[1] // 2
        wrapped = np.zeros((len(self.taps), self.size), np.float32)
        np.add.at(wrapped.T, offsets % self.size, self.taps.T)
        return np.asarray(fft.rfft(wrapped).real)

    @cached_property
    def overlaps(self) -> NDArray[np.float32]:
        """(templates, rotations, rotations, lags) each template's correlation with itself, about lag 0."""
        both, lags = self.blurs[:, None] * self.blurs, np.abs(np.arange(-2 * self.reach, 2 * self.reach + 1))
        return np.stack(
            [fft.irfft(both * np.abs(wave) ** 2, self.size).take(lags, -1) for wave in self.waves]
        )

    def lines_of(
        self, flux: NDArray[np.float32], scale: float, lines: NDArray[np.float32] | None = None
    ) -> NDArray[np.float32]:
        """(n, samples) what is narrower than `scale` half widths in spectra without gaps, of unit length.

        If `lines` is given, they are written into its corner.
        """
        lines = np.empty((len(flux), len(self.position)), np.float32) if lines is None else lines
        left = self.position.astype(np.uint32).clip(0, flux.shape[1] - 2)
        grid = left, (self.position - left).astype(np.float32), self.weight
        _lines(flux, *grid, np.float32(self.ceiling), int(scale * self.half_width / 2), lines)
        return lines


@vector_kernel
def _lines(
    flux: NDArray[np.float32],
    left: NDArray[np.uint32],
    beyond: NDArray[np.float32],
    weight: NDArray[np.float32],
    ceiling: np.float32,
    reach: int,
    lines: NDArray[np.float32],
) -> None:
    size, span = len(left), 2 * reach + 1
    padded, means = np.empty(size + span, np.float32), np.empty(size, np.float32)
    even, entering = padded[reach:], padded[span:]
    for star in range(len(flux)):
        own, line = flux[star], lines[star]
        for i in range(size):
            low = own[left[i]]
            even[i] = min(low + (own[left[i] + np.uint32(1)] - low) * beyond[i], ceiling)
        padded[:reach].fill(even[0])
        even[size:].fill(even[size - 1])
        total = 0.0
        for i in range(span):
            total += padded[i]
        for i in range(size):
            means[i] = total / span
            total += np.float64(entering[i] - padded[i])
        scatter = power = np.float32(0)
        for i in range(size):
            line[i] = (even[i] - means[i]) * weight[i]
            scatter += abs(line[i])
        highest = np.float32(_HIGHEST * 1.25 * scatter / size)
        for i in range(size):
            line[i] = min(line[i], highest)
            power += line[i] * line[i]
        factor = np.float32(1 / (np.sqrt(power) + 1e-20))
        for i in range(size):
            line[i] *= factor


def fit_templates(model: SurpriseModel) -> Templates:
    """Each neighborhood's template is the sharpest mean spectrum that has the same lines."""
    steps = np.diff(np.log(model.wavelength))
    step = float(np.median(steps))
    distance = np.r_[0, np.cumsum(np.minimum(steps, 5 * step))] / step  # Gaps between arms are closed.
    position = np.interp(np.arange(int(distance[-1]) + 1), distance, np.arange(len(distance)))
    taper = np.minimum(np.minimum(position, position[-1] - position) / 16, 1)
    weight = (taper / model.survey.profile[position.round().astype(int)].clip(0.7)).astype(np.float32)
    means = model.local.mean.reshape(-1, FOLDS, len(distance)).mean(axis=1)

    ceiling = _CEILING if model.survey.flat else np.inf
    templates = Templates(SPEED_OF_LIGHT * step, position, weight, ceiling, 4.0, means, np.arange(len(means)))
    for _ in range(3):  # The width of the lines and the filter that brings them out depend on each other.
        widths = _half_widths(templates.lines_of(means, _NARROW_PASS))
        half_width = float(np.clip(np.quantile(widths, 0.2), 1, len(position) / 100 + 1))
        templates = replace(templates, half_width=half_width)
    templates = replace(templates, lines=(lines := templates.lines_of(means, HIGH_PASS)))
    explained = np.zeros((len(means), len(means)))
    for blur in templates.blurs:
        blurred = fft.irfft(templates.waves * blur, templates.size)[:, : len(position)]
        explained = np.maximum(
            explained, (lines @ blurred.T).clip(0) ** 2 / ((blurred**2).sum(axis=1) + 1e-20)
        )
    twin = np.where((explained >= _TWIN) | np.eye(len(means), dtype=bool), widths, np.inf).argmin(axis=1)
    used, template = np.unique(twin, return_inverse=True)
    return replace(templates, lines=lines[used], template=template)


def _half_widths(lines: NDArray[np.float32]) -> NDArray[np.float64]:
    """(n,) of Gaussian lines that would fall off as fast from one sample to the next."""
    slope = (np.diff(lines) ** 2).sum(axis=1).astype(float)
    return np.asarray(1.177 / np.sqrt(2 * slope + 1e-6))
