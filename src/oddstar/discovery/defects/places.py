"""What is known to lie at each bin of a survey's grid, and the shapes into which peaks are sorted."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.discovery.surprise.peaks import Peak
from oddstar.spectra.lines import Line
from oddstar.spectra.resampling import SPEED_OF_LIGHT
from oddstar.spectra.species import MOLECULAR, NEBULAR, SKY_LINES, SOLITARY, TELLURIC, Band

DefectKind = Literal[
    "cosmic ray",
    "bad pixel",
    "stray line",
    "sky residual",
    "telluric residual",
    "arm join",
    "noisy end",
    "noisy stretch",
    "ripple",
    "normalization fault",
    "wrong velocity",
]
DEFECT_KINDS: tuple[DefectKind, ...] = get_args(DefectKind)
PILED: tuple[DefectKind, ...] = ("sky residual", "telluric residual", "arm join")
"""The kinds that many stars have at one wavelength."""

_UNRESOLVED = 0.6  # Of the resolution.
_SHAPE_EDGES = (1.0, 1.6, 2.6, 4.2)  # Widths in units of the resolution.
_BROAD_SHARE = 0.15  # Of the window.
_BROAD_WIDTH = 0.01  # In the log of wavelength.
_LINE_DEPTH = 0.05  # Of the flux, in some neighborhood's mean.
_DRIFT = 120.0  # km/s, between a star and the gas or dust along the way.
_MOST_DRIFT = 3.0  # In units of the resolution.


def observed_bin(wavelength: NDArray[np.float64], center: float, applied_velocity: float) -> int:
    """The bin of the wavelength at which a place in a shifted spectrum was observed."""
    if not applied_velocity:
        return round(center)
    at = wavelength[round(center)] * (1 + applied_velocity / SPEED_OF_LIGHT)
    right = min(max(int(wavelength.searchsorted(at)), 1), len(wavelength) - 1)
    return right - int(at - wavelength[right - 1] < wavelength[right] - at)


class Places:
    """Masks are (bins,)."""

    NARROW = len(_SHAPE_EDGES)
    """How many shapes are narrow."""
    BROAD = len(_SHAPE_EDGES) + 1
    """The last `shape`: as wide as the bends of a continuum."""
    SHAPES = BROAD + 1

    def __init__(self, model: SurpriseModel) -> None:
        self.wavelength, self.resolution = model.wavelength, model.resolution
        self.profile, self.flat = model.survey.profile, model.survey.flat
        self.step = np.gradient(np.log(self.wavelength))
        self.reach = np.clip(
            _DRIFT / SPEED_OF_LIGHT / self.step, self.resolution / 2, _MOST_DRIFT * self.resolution
        )
        """How far from a line a feature of it may lie, in bins."""
        self.sky = self._near(SKY_LINES)
        self.nebular = self._near(NEBULAR)
        self.telluric = self._within(TELLURIC)
        self.oxygen = self._within(band for band in TELLURIC if band.name == "O2" and band.low > 650)
        size = 2 * round(4 * float(np.median(self.resolution))) + 1
        depth = (uniform_filter1d(model.local.mean, size) - model.local.mean).max(axis=0)
        self.stellar = maximum_filter1d(depth > _LINE_DEPTH, 3)
        """Where ordinary stars of some kind have a line."""
        self._solitary = {
            sign: self.bins_of(line for line in SOLITARY if line.sign != -sign).tolist() for sign in (-1, 1)
        }

    def bins_of(self, lines: Iterable[Line]) -> NDArray[np.float64]:
        """Where those of the lines lie that are in the window."""
        at = np.interp(
            [line.wavelength for line in lines], self.wavelength, np.arange(len(self.wavelength)), -1, -1
        )
        return np.asarray(at[at >= 0])

    def at(self, center: float) -> float:
        """The wavelength of a place between bins."""
        below = min(max(int(center), 0), len(self.wavelength) - 2)
        low, high = self.wavelength[below : below + 2].tolist()
        return float(low + (center - below) * (high - low))

    def shape(self, peak: Peak) -> int:
        """From 0 for the narrowest peaks up to `BROAD`."""
        at = round(peak.center)
        relative = peak.width / self.resolution.item(at)
        if relative > _SHAPE_EDGES[-1] and peak.width > min(
            _BROAD_SHARE * len(self.step), _BROAD_WIDTH / self.step.item(at)
        ):
            return self.BROAD
        return bisect_left(_SHAPE_EDGES, relative)

    def is_narrow(self, peak: Peak) -> bool:
        return self.shape(peak) < self.NARROW

    def is_unresolved(self, peak: Peak) -> bool:
        """Narrower than anything that came through the spectrograph."""
        return bool(peak.width < _UNRESOLVED * self.resolution.item(round(peak.center)))

    def is_solitary(self, peak: Peak, observed: int) -> bool:
        """Whether a peak lies on a line or a band that is often odd by itself, in either frame."""
        if peak.sigma < 0 and self.shape(peak) == self.BROAD:
            return any(band.low <= self.at(peak.center) <= band.high for band in MOLECULAR)
        lines, reach = self._solitary[peak.sign], max(self.reach.item(observed), min(peak.width, 40) / 4)
        return any(abs(line - peak.center) <= reach or abs(line - observed) <= reach for line in lines)

    def _within(self, bands: Iterable[Band]) -> NDArray[np.bool_]:
        return np.asarray(
            np.any([(self.wavelength >= band.low) & (self.wavelength <= band.high) for band in bands], axis=0)
        )

    def _near(self, lines: Iterable[Line]) -> NDArray[np.bool_]:
        near = np.zeros(len(self.wavelength), bool)
        for at in self.bins_of(lines):
            reach = self.reach[round(at)]
            near[max(round(at - reach), 0) : round(at + reach) + 1] = True
        return near
