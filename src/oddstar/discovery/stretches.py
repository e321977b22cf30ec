"""Finding and naming the stretches of a spectrum that depart from its prediction."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.surprise.evidence import search_price
from oddstar.discovery.surprise.filters import UNMEASURED, apply_filters, filter_bank
from oddstar.spectra.lines import LINES, Line, nearest_line

Kind = Literal["emission", "absorption", "weakened line", "spike", "edge", "broad excess", "broad deficit"]
ARTIFACTS = ("spike", "edge")
BROAD = ("broad excess", "broad deficit")

_BROAD_SHARE = 0.15  # Of the window.
_BROAD_WIDTH = 3.0  # nm. In a window of one line, that line is not broad for filling it.
_EDGE_SHARE = 0.05  # Of the window.
_SPIKE_SHARE = 0.6  # Of the instrument's resolution.
_BLACK = 0.02  # Of the median flux.
_LINE_WITHIN = 0.15  # nm.
_ONLY_ABSORB = ("DIB", "TiO", "VO", "CH G band")
_NEARBY = 0.6  # nm.
_STRONG_SHARE = 0.25  # Of the greatest evidence.
_FOOT = 0.25  # A stretch ends where the departure falls to this share of its peak.


@dataclass(frozen=True)
class Peak:
    """A run of bins around the filter that responds most."""

    bins: slice
    center: int
    width: int
    """Bins above half of the peak's height."""
    sigma: float
    """Signed significance."""
    evidence: float
    """The most that any filter gives: its squared significance less the price of searching."""
    row: int


@dataclass(frozen=True)
class Stretch:
    """A range of wavelengths (vacuum nm) in which a star is not as expected."""

    low: float
    high: float
    center: float
    sign: int
    """+1 if there is more flux than expected, -1 if less."""
    significance: float
    """Sigma, against noise and the model's error."""
    amplitude: float
    """Flux minus expected flux, at the peak of the stretch."""
    kind: Kind
    line: str | None
    """The known line that it lies on, such as ``"Ca II 854.4 nm"``."""

    @property
    def description(self) -> str:
        """As in ``"emission at Ca II 854.4 nm"``."""
        if self.kind in BROAD:
            return f"{self.kind} from {self.low:.1f} to {self.high:.1f} nm"
        if self.kind in ARTIFACTS:
            what = "spike" if self.kind == "spike" else "departure at the edge"
            return f"{'upward' if self.sign > 0 else 'downward'} {what} at {self.center:.2f} nm"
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


def _possible_lines(sign: int) -> list[Line]:
    return [line for line in LINES if sign < 0 or line.name not in _ONLY_ABSORB]


def _name(line: Line) -> str:
    return f"{line.name} {line.wavelength:.1f} nm"


def _smooth(values: NDArray[np.floating], measured: NDArray[np.bool_], level: int) -> NDArray[np.float64]:
    """`values` under the mean filter of a level, at every bin; a negative level leaves them as they are."""
    shape = filter_bank(len(values)).shapes[2 * level + 1] if level >= 0 else np.ones(1)
    middle = slice(len(shape) // 2, len(shape) // 2 + len(values))
    total, weight = (np.convolve(x, shape)[middle] for x in (np.where(measured, values, 0), measured * 1.0))
    return total / np.maximum(weight, 1e-9)


def strongest_peak(
    sigma: NDArray[np.floating],
    residual: NDArray[np.float32],
    variance: NDArray[np.float32],
    row_gain: NDArray[np.float32],
) -> Peak:
    """The strongest departure in the bins whose variance is not `UNMEASURED`.

    A strong feature is significant at many widths, and most of all wherever the model's error happens to be
    small. So among the filters that respond strongly, the one that fits the residual best gives its shape.

    Parameters
    ----------
    sigma : (filters,) signed significance
    residual, variance : (bins,)
    row_gain : (rows,) of the model's `Scatter`
    """
    bins, free = len(residual), variance < UNMEASURED
    bank = filter_bank(bins)
    (amplitude,), (noise,) = apply_filters(np.where(free, residual, np.float32(0))[None], variance[None])
    evidence = np.where(free[bank.center], sigma**2 - search_price(bins)[bank.row], -np.inf)
    for row in range(0, len(bank.shapes), 2):
        # A contrast also responds beside a feature, where the residual itself is small or opposite.
        contrasts = bank.filters(row)
        own = residual if row == 0 else amplitude[bank.filters(row - 1)][::2]
        evidence[contrasts][own * amplitude[contrasts] < amplitude[contrasts] ** 2 / 2] = -np.inf
    strong = evidence >= min(evidence.max(), _STRONG_SHARE * evidence.max())
    best = int(np.where(strong, amplitude**2 / (noise * row_gain[bank.row]), -1).argmax())
    row, sign = int(bank.row[best]), np.sign(sigma[best])
    extent, center, width = _extent(
        sign * _smooth(residual, free, row // 2 - 1), free, bank.center[best], row
    )
    inside = (bank.center >= extent.start) & (bank.center < extent.stop) & (bank.row <= row | 1)
    top = int(np.where(inside & (sign * sigma > 0), evidence, -np.inf).argmax())
    top = top if evidence[top] > evidence[best] else best
    return Peak(extent, center, width, float(sigma[top]), float(evidence.max()), row)


def _extent(
    profile: NDArray[np.float64], free: NDArray[np.bool_], around: int, row: int
) -> tuple[slice, int, int]:
    """The bins of the bump in `profile` near a filter's center, its highest bin, and its width."""
    reach = 2 ** (row // 2) // 2
    near = np.arange(max(around - reach, 0), min(around + reach + 1, len(profile)))
    center = int(near[np.where(free[near], profile[near], -np.inf).argmax()])
    outside = np.flatnonzero((profile < _FOOT * profile[center]) | ~free)
    first = int(outside[outside < center].max(initial=-1) + 1)
    stop = int(outside[outside > center].min(initial=len(profile)))
    return slice(first, stop), center, int((profile[first:stop] >= profile[center] / 2).sum())


def _line_at(center: float, width: float, sign: int) -> str | None:
    """The nearest line. One that lies in the stretch and is known exactly goes before a blend or a band."""
    certain = [line for line in _possible_lines(sign) if not line.approximate]
    line = nearest_line(center, max(width / 2, _LINE_WITHIN), certain)
    line = line or nearest_line(
        center, float(np.clip(width / 4, _LINE_WITHIN, 2 * _LINE_WITHIN)), _possible_lines(sign)
    )
    return _name(line) if line else None


def _still_a_dip(peak: Peak, flux: NDArray[np.floating]) -> bool:
    """Whether the flux in the middle of a stretch lies below that at its ends."""
    smooth = _smooth(flux, np.isfinite(flux), max(peak.row // 2 - 2, -1))
    sides = smooth[[max(peak.bins.start - 1, 0), min(peak.bins.stop, len(flux) - 1)]]
    quarter = (peak.bins.stop - peak.bins.start) // 4
    return bool(smooth[peak.bins.start + quarter : peak.bins.stop - quarter].max() < sides.mean())


def _kind(peak: Peak, wavelength: NDArray[np.float64], flux: NDArray[np.floating], resolution: float) -> Kind:
    share = (peak.bins.stop - peak.bins.start) / len(flux)
    measured = np.flatnonzero(np.isfinite(flux))
    if share > _BROAD_SHARE and np.ptp(wavelength[peak.bins]) > _BROAD_WIDTH:
        return "broad excess" if peak.sigma > 0 else "broad deficit"
    if peak.width < _SPIKE_SHARE * resolution and peak.row <= 2 * np.log2(resolution) - 2:
        return "spike"
    # The instrument smears light into any unresolved line, so only lost data are both that narrow and black.
    left = flux[peak.bins] / np.nanmedian(flux)
    if peak.sigma < 0 and (left < _BLACK).any() and (left < 0.5).sum() <= resolution:
        return "spike"
    if share < _EDGE_SHARE and (peak.bins.start <= measured[0] or peak.bins.stop > measured[-1]):
        return "edge"
    if peak.sigma < 0:
        return "absorption"
    return "weakened line" if _still_a_dip(peak, flux) else "emission"


def name_peak(
    peak: Peak,
    wavelength: NDArray[np.float64],
    flux: NDArray[np.floating],
    residual: NDArray[np.floating],
    resolving_power: float | None,
) -> Stretch:
    """Say what a peak is. Without a `resolving_power`, a line is taken to be 2.5 bins wide."""
    steps = np.gradient(wavelength)
    first, last = peak.bins.start, peak.bins.stop - 1
    low, high = float(wavelength[first] - steps[first] / 2), float(wavelength[last] + steps[last] / 2)
    sign = 1 if peak.sigma > 0 else -1
    weight = np.maximum(sign * np.nan_to_num(residual[peak.bins]), 0) ** 2 + 1e-30
    center = float(np.average(wavelength[peak.bins], weights=weight))
    resolution = max(center / resolving_power / steps[peak.center] if resolving_power else 2.5, 1)
    kind = _kind(peak, wavelength, flux, resolution)
    line = None if kind in ARTIFACTS + BROAD else _line_at(center, high - low, sign)
    smooth = _smooth(residual, np.isfinite(flux), (last - first).bit_length() - 6)
    amplitude = sign * float((sign * smooth[peak.bins]).max())
    return Stretch(low, high, center, sign, abs(peak.sigma), amplitude, kind, line)
