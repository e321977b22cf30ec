"""Naming the stretches of a spectrum that depart from its prediction."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.defects.places import Places
from oddstar.discovery.surprise.peaks import Peak
from oddstar.kernels import kernel
from oddstar.spectra.lines import Line, nearest_line
from oddstar.spectra.species import MOLECULAR, NAMED

Kind = Literal["emission", "filled core", "weakened line", "absorption", "broad excess", "broad deficit"]
BROAD = ("broad excess", "broad deficit")

_BROAD_SHARE = 0.15  # Of the window.
_BROAD_WIDTH = 3.0  # nm. In a window of one line, that line is not broad for filling it.
_AROUND = 12  # Resolution elements on each side, within which the continuum is sought.
_CONTINUUM = 0.9  # A quantile of the flux there.
_ACROSS = np.linspace(-0.5, 0.5, 5)  # Places in a peak, in units of its width.
_LINE_WITHIN = 0.15  # nm.
_NEARBY = 0.6  # nm.
_WEAK = ("Fe I", "Ti I", "Si I", "N I", "TiO", "VO")  # Such lines are many, and only told apart if resolved.


@dataclass(frozen=True)
class Stretch:
    """A range of wavelengths (vacuum nm) in which a star is not as expected."""

    low: float
    high: float
    center: float
    sign: int
    """+1 if there is more flux than expected, -1 if less."""
    significance: float
    """Sigma, against noise, the model's error and the star's other departures nearby."""
    amplitude: float
    """Flux minus expected flux, at the peak of the stretch."""
    kind: Kind
    line: str | None
    """The known line or band that it lies on, such as ``"Ca II 854.4 nm"``."""

    @property
    def description(self) -> str:
        """As in ``"emission at Ca II 854.4 nm"``."""
        if self.kind in BROAD:
            return f"{self.kind} from {self.low:.1f} to {self.high:.1f} nm" + f" ({self.line})" * bool(
                self.line
            )
        if self.line:
            return f"{self.kind} at {self.line}"
        nearest = nearest_line(self.center, _NEARBY, _possible_lines(self.sign))
        return f"{self.kind} at {self.center:.2f} nm" + (
            f" (nearest line: {_name(nearest)})" if nearest else ""
        )

    @property
    def text(self) -> str:
        """As in ``"emission at Ca II 854.4 nm, 14 sigma"``."""
        return f"{self.description}, {self.significance:.0f} sigma"


@cache
def _possible_lines(sign: int) -> list[Line]:
    return sorted((line for line in NAMED if line.sign != -sign), key=lambda line: line.wavelength)


@cache
def _candidates(sign: int, resolved: bool) -> tuple[list[Line], list[Line]]:
    """The lines that a peak may be, and those of them whose wavelengths are known exactly."""
    lines = [line for line in _possible_lines(sign) if resolved or line.name not in _WEAK]
    return lines, [line for line in lines if not line.approximate]


def _name(line: Line) -> str:
    return f"{line.name} {line.wavelength:.1f} nm"


@kernel
def _highest_mean(values: NDArray[np.float32], places: NDArray[np.float64], width: float) -> float:
    """Of the means of the measured bins within `width` around some places; NaN if there are no such bins."""
    highest = np.nan
    for center in places:
        total, count = 0.0, 0
        for value in values[max(round(center - width / 2), 0) : max(round(center + width / 2) + 1, 0)]:
            if np.isfinite(value):
                total, count = total + value, count + 1
        if count and not total / count <= highest:
            highest = total / count
    return highest


def _top(peak: Peak, flux: NDArray[np.float32]) -> float:
    return _highest_mean(flux, peak.center + peak.width * _ACROSS, peak.width / 4)


def _is_a_bump(peak: Peak, flux: NDArray[np.float32]) -> bool:
    """Whether the flux itself is higher somewhere in a peak than at both of its feet."""
    feet = _highest_mean(flux, np.array([peak.first - 1, peak.stop], float), peak.width / 4)
    return _top(peak, flux) - feet > 0.15 * peak.height


def is_emission(places: Places, peak: Peak, flux: NDArray[np.float32], expected: NDArray[np.float32]) -> bool:
    """Whether a peak is a bump in the flux itself, and rises over the continuum. Both are NaN in gaps."""
    if peak.sigma < 0 or not _is_a_bump(peak, flux) or not np.isfinite(flux[peak.bins]).any():
        return False
    reach = round(_AROUND * places.resolution[round(peak.center)] + peak.width)
    around = expected[max(peak.first - reach, 0) : peak.stop + reach]
    around = np.sort(around[np.isfinite(around)])
    continuum = np.interp(_CONTINUUM * (len(around) - 1), np.arange(len(around)), around)
    return bool(_top(peak, flux) > continuum + 0.1 * peak.height)


def _kind(places: Places, peak: Peak, flux: NDArray[np.float32], expected: NDArray[np.float32]) -> Kind:
    broad = (
        places.shape(peak) == places.BROAD or peak.stop - peak.first > _BROAD_SHARE * len(flux)
    ) and np.ptp(places.wavelength[peak.bins]) > _BROAD_WIDTH
    if peak.sigma < 0:
        return "broad deficit" if broad else "absorption"
    if broad and not places.is_solitary(peak, round(peak.center)):
        return "broad excess"
    if is_emission(places, peak, flux, expected):
        return "emission"
    return "filled core" if _is_a_bump(peak, flux) else "weakened line"


def _line_at(places: Places, peak: Peak, kind: Kind) -> str | None:
    """The nearest line, or else the band. A line that is known exactly goes before a blend."""
    at, center = round(peak.center), places.at(peak.center)
    per_bin = center * places.step[at]
    width, resolution = per_bin * (peak.stop - peak.first), per_bin * places.resolution[at]
    line = None
    if kind not in BROAD:
        resolved = resolution < _LINE_WITHIN and places.is_narrow(peak)
        lines, exact = _candidates(peak.sign, bool(resolved))
        within = max(_LINE_WITHIN, resolution / 2)
        line = nearest_line(center, max(width / 2, within), exact)
        line = line or nearest_line(center, float(np.clip(width / 4, within, 2 * within)), lines)
    if line or (peak.sigma > 0 and kind == "emission") or (places.is_narrow(peak) and resolution < _NEARBY):
        return _name(line) if line else None
    bands = (band for band in MOLECULAR if band.low <= center <= band.high)
    return next((f"{band.name} {band.low:.1f} to {band.high:.1f} nm" for band in bands), None)


def name_peak(
    places: Places, peak: Peak, flux: NDArray[np.float32], expected: NDArray[np.float32], level: float = 1
) -> Stretch:
    """Say what a peak is. `flux` and `expected` are (bins,), in units of `level`."""
    kind = _kind(places, peak, flux, expected)
    limits = places.at(peak.first - 0.5), places.at(peak.stop - 0.5), places.at(peak.center)
    return Stretch(
        *limits, peak.sign, abs(peak.sigma), peak.height * level, kind, _line_at(places, peak, kind)
    )
