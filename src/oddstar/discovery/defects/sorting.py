"""Telling which of a star's peaks are defects, and of what kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.defects.census import Census
from oddstar.discovery.defects.places import DEFECT_KINDS, DefectKind, Places, observed_bin
from oddstar.discovery.defects.redshifts import SharedRedshift, shared_redshift
from oddstar.discovery.observed import UNMEASURED
from oddstar.discovery.surprise.patterns import Patterns
from oddstar.discovery.surprise.peaks import Peak
from oddstar.kernels import kernel

_END_SHARE = 0.05  # Of the window.
_GAP = 16  # Bins.
_BLACK = 0.02  # Of the level.
_STEEPEST = 2.4  # A step between bins, over the height per resolution element. A Gaussian line has 1.4.
_AGREED = 3.0  # Sigma of a multiplet, which vouches for a peak on one of its lines.
_SHARP = 8e-4  # In redshift. Peaks whose places are less sure would match some redshift by chance.


@dataclass(frozen=True, eq=False)
class Witness:
    """What is known of one star, by which its peaks are sorted."""

    flux: NDArray[np.float32]
    residual: NDArray[np.float32]
    variance: NDArray[np.float32]
    """All three are (bins,)."""
    applied_velocity: float
    pattern_sigma: NDArray[np.float32]
    double_lined: bool


@dataclass(frozen=True)
class Sorted:
    """One star's peaks."""

    real: list[Peak]
    defects: list[tuple[DefectKind, Peak]]
    redshift: SharedRedshift | None
    """That some of the `real` peaks share."""


def sort_peaks(
    places: Places, census: Census, patterns: Patterns, star: Witness, peaks: Sequence[Peak]
) -> Sorted:
    """A peak is a defect by its place or shape, or if its like is common and nothing vouches for it."""
    # Forbidden lines never absorb, unless a nebula was subtracted with the sky.
    subtracted = bool((star.pattern_sigma[:-1][patterns.multiplets & (patterns.signs > 0)] < -_AGREED).any())
    kinds: list[DefectKind | None] = []
    for peak in peaks:
        at = observed_bin(places.wavelength, peak.center, star.applied_velocity)
        if subtracted and peak.sigma < 0 and (places.nebular[at] or places.nebular[round(peak.center)]):
            kinds.append("sky residual")
        elif kind := _by_place(places, census, star, peak, at) or _by_shape(places, star, peak):
            kinds.append(kind)
        else:
            common = census.common[places.shape(peak), int(peak.sigma > 0)]
            kinds.append(
                _stray(places, peak)
                if common and not _is_vouched_for(places, census, patterns, star, peak, at)
                else None
            )
    shared = _shared_redshift(places, peaks, kinds)
    found = [
        (None if shared and peak in shared.lines else kind, peak)
        for kind, peak in zip(kinds, peaks, strict=True)
    ]
    return Sorted(
        [peak for kind, peak in found if not kind], [(kind, peak) for kind, peak in found if kind], shared
    )


def _by_place(places: Places, census: Census, star: Witness, peak: Peak, observed: int) -> DefectKind | None:
    if (piled := (census.narrow if places.is_narrow(peak) else census.wide)[observed]) >= 0:
        return DEFECT_KINDS[piled]
    if places.is_unresolved(peak) or places.is_solitary(peak, observed):
        return None
    bins, variance = len(star.variance), star.variance
    if not (_measured(variance, 0, peak.first - 1, 1) and _measured(variance, peak.stop + 1, bins, 1)):
        return "noisy end" if peak.stop - peak.first < _END_SHARE * bins else None
    # A continuum is least sure beside a gap, or beside another such fault.
    beside_a_gap = not all(_measured(variance, at, at + _GAP, 3) for at in (peak.first - _GAP, peak.stop))
    return "normalization fault" if beside_a_gap and places.flat and not places.is_narrow(peak) else None


@kernel
def _measured(variance: NDArray[np.float32], first: int, stop: int, least: int) -> bool:
    """Whether at least so many bins of a range are measured."""
    for i in range(max(first, 0), min(stop, len(variance))):
        least -= int(variance[i] < UNMEASURED)
        if not least:
            return True
    return False


def _by_shape(places: Places, star: Witness, peak: Peak) -> DefectKind | None:
    """The spectrograph smears all light, so only a fault is narrower than a line, or has a sharp edge."""
    # The core of a line that is expected may differ over less than the whole line's width.
    if places.is_unresolved(peak) and (
        places.is_unresolved(peak._replace(width=2 * peak.width)) or not _changes_a_line(star, peak)
    ):
        return _spike(peak)
    resolution, narrow = places.resolution.item(round(peak.center)), places.is_narrow(peak)
    wings = peak.wings
    # A spike on a real feature is no edge of it.
    residual = star.residual[wings] if narrow else _median_of_five(star.residual[wings])
    step, height = _steepest(residual, star.variance[wings])
    if step * resolution > _STEEPEST * height:
        return _spike(peak) if narrow else "arm join"
    if peak.height >= -0.5:
        return None
    left = star.flux[peak.bins][star.variance[peak.bins] < UNMEASURED]
    return "bad pixel" if (left < _BLACK).any() and (left < 0.5).sum() <= resolution else None


@kernel
def _median_of_five(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """The running median, with the ends mirrored."""
    size = len(values)
    padded, medians = np.empty(size + 4, np.float32), np.empty(size, np.float32)
    for i in range(size + 4):
        turn = (i - 2) % (2 * size)
        padded[i] = values[min(turn, 2 * size - 1 - turn)]
    for i in range(size):
        a, b, c, d, e = padded[i], padded[i + 1], padded[i + 2], padded[i + 3], padded[i + 4]
        one, other = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))  # The middle two of four.
        medians[i] = min(max(e, min(one, other)), max(one, other))
    return medians


@kernel
def _steepest(residual: NDArray[np.float32], variance: NDArray[np.float32]) -> tuple[float, float]:
    """The largest step between bins, less what noise may give, and the largest size of a bin."""
    step, height = 0.0, np.float64(abs(residual[0]))
    for i in range(1, len(residual)):
        by_chance = 3 * np.sqrt(variance[i] + variance[i - 1])
        step, height = (
            max(step, abs(residual[i] - residual[i - 1]) - by_chance),
            max(height, abs(residual[i])),
        )
    return step, height


def _spike(peak: Peak) -> DefectKind:
    return "cosmic ray" if peak.sigma > 0 else "bad pixel"


def _stray(places: Places, peak: Peak) -> DefectKind:
    if places.shape(peak) == 0 or (places.shape(peak) == 1 and peak.sigma > 0):
        return _spike(peak)
    return "stray line" if places.is_narrow(peak) else "normalization fault"


def _is_vouched_for(
    places: Places, census: Census, patterns: Patterns, star: Witness, peak: Peak, observed: int
) -> bool:
    reach = max(places.reach[round(peak.center)], peak.width / 4)
    agreeing = np.flatnonzero((peak.sign * star.pattern_sigma[:-1] >= _AGREED) & patterns.multiplets)
    return bool(
        places.is_solitary(peak, observed)
        or any(
            (np.abs(patterns.center[patterns.lines(one)] - peak.center) <= reach).any()
            for one in agreeing.tolist()
        )
        or census.favored[int(peak.sigma > 0), round(peak.center)]
        or (star.double_lined and peak.sigma < 0)
        or (places.is_narrow(peak) and _changes_a_line(star, peak))
    )


def _shared_redshift(
    places: Places, peaks: Sequence[Peak], kinds: Sequence[DefectKind | None]
) -> SharedRedshift | None:
    """A line may fall on a sky line or look too sharp, but not all of a set."""
    bumps = [
        (peak, kind)
        for peak, kind in zip(peaks, kinds, strict=True)
        if peak.sigma > 0 and _blur(places, peak) < _SHARP
    ]
    shared = shared_redshift(
        [peak for peak, _ in bumps],
        [places.at(peak.center) for peak, _ in bumps],
        [_blur(places, peak) for peak, _ in bumps],
    )
    return (
        shared
        if shared
        and any(
            kind in (None, "stray line", "cosmic ray") and not places.is_unresolved(peak)
            for peak, kind in bumps
            if peak in shared.lines
        )
        else None
    )


def _blur(places: Places, peak: Peak) -> float:
    """How far a peak's center may be off, in redshift."""
    at = round(peak.center)
    return float(places.step[at] * max(places.resolution[at], peak.width) / 3)


def _changes_a_line(star: Witness, peak: Peak) -> bool:
    """Whether the star is expected to have a line there that is deeper than the peak is high."""
    reach, at = round(2 * peak.width) + 1, round(peak.center)
    return _depth(star.flux, star.residual, star.variance, at, reach) > abs(peak.height)


@kernel
def _depth(
    flux: NDArray[np.float32],
    residual: NDArray[np.float32],
    variance: NDArray[np.float32],
    at: int,
    reach: int,
) -> float:
    """How far the expected flux rises on both sides of a bin, within `reach`; zero if the bin is a gap."""
    if variance[at] >= UNMEASURED:
        return 0.0
    left = right = middle = flux[at] - residual[at]
    for i in range(max(at - reach, 0), min(at + reach + 1, len(flux))):
        expected = flux[i] - residual[i] if variance[i] < UNMEASURED else middle
        left, right = (max(left, expected), right) if i < at else (left, max(right, expected))
    return float(min(left, right) - middle)
