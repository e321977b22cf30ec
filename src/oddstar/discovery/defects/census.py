"""What a survey's own residuals say about its defects: where they pile up, and which shapes are common."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter1d
from scipy.special import pdtrc

from oddstar.discovery.defects.places import DEFECT_KINDS, PILED, Places, observed_bin
from oddstar.discovery.surprise.peaks import Peak
from oddstar.discovery.tails import tempered
from oddstar.discovery.velocities.correlation import Velocities
from oddstar.metric.stored import StoredArrays

_BY_CHANCE = 1e-4  # That so many peaks fall together.
_FEWEST = 4  # Stars in a pile, or with a common shape.
_MINORITY = 0.2  # Of a pile's peaks have the rarer sign, if it has both.
_COMMON = 0.01  # Of the stars.
_LONE = 4  # Peaks of one star.
_MEDIAN_DOUBLING = 3.0
_COUNTED = 6.0  # Sigma.
_JOIN_NOISE = 1.15  # Times that on both sides.
_JOIN_REACH = 0.06  # In the log of wavelength.


@dataclass(frozen=True, eq=False)
class Census(StoredArrays):
    """A survey's defects."""

    narrow: NDArray[np.int8]
    """(bins,) in the observer's frame: what a narrow peak there is, as an index of `DEFECT_KINDS`, or -1."""
    wide: NDArray[np.int8]
    """(bins,) the same for a wider one."""
    favored: NDArray[np.bool_]
    """(2, bins) in the stars' frame: where dips, and bumps, pile up as only those of a real line do."""
    common: NDArray[np.bool_]
    """(shapes, 2) whether so many stars have a dip, and a bump, of a shape at no place in particular, that a
    lone one is taken for a defect."""
    velocity_scatter: float
    """km/s, among the stars."""
    usual_second: float
    """What a second set of lines adds to the fit of the median star."""

    def doubling(self, velocities: Velocities) -> NDArray[np.float64]:
        """(n, 1) the test for a second set of lines, on one scale in every survey."""
        return tempered(_MEDIAN_DOUBLING * velocities.second[:, None] / self.usual_second)


def take_census(
    places: Places,
    peaks: Sequence[Sequence[Peak]],
    applied_velocity: NDArray[np.float64],
    velocities: Velocities,
) -> Census:
    """From a fair sample's peaks, the velocities by which it was shifted, and those that it has now."""
    observed = [
        [observed_bin(places.wavelength, peak.center, v) for peak in its]
        for its, v in zip(peaks, applied_velocity, strict=True)
    ]
    every = [
        pair
        for its, at in zip(peaks, observed, strict=True)
        for pair in zip(its, at, strict=True)
        if places.shape(pair[0]) < places.BROAD
    ]
    narrow, wide = _zones(places, every)
    favored = _favored(
        places, [(peak, round(peak.center)) for peak, _ in every if not places.is_unresolved(peak)]
    )

    # Places are counted, and not stars: a line that many stars share is no defect.
    line = _line_bins(places)
    hit = np.zeros((places.SHAPES, 2, len(narrow) // line + 1), bool)
    for its, bins in zip(peaks, observed, strict=True):
        apart = [
            (peak, at)
            for peak, at in zip(its, bins, strict=True)
            if (narrow if places.is_narrow(peak) else wide)[at] < 0 and not places.is_unresolved(peak)
        ]
        for peak, at in apart if len(apart) <= _LONE else ():  # More are those of a poorly fitted star.
            center, upward = round(peak.center), int(peak.sigma > 0)
            on_a_line = places.stellar[center] or favored[upward, center] or places.is_solitary(peak, at)
            hit[places.shape(peak), upward, center // line] |= abs(peak.sigma) >= _COUNTED and not on_a_line
    enough = max(_FEWEST + 2, _COMMON * len(peaks))
    common = hit.sum(axis=2) >= enough
    common[1:] |= common[:-1] & (hit.sum(axis=2)[1:] >= enough / 3)  # Such defects come a little wider too.
    common[places.NARROW :] = False
    common[places.BROAD] = (
        places.flat
        and sum(any(places.shape(peak) == places.BROAD for peak in its) for its in peaks) >= enough
    )
    scatter = 1.4826 * float(np.median(np.abs(velocities.velocity)))
    return Census(narrow, wide, favored, common, scatter, max(float(np.median(velocities.second)), 1.0))


def _counts(
    places: Places, peaks: Sequence[tuple[Peak, int]], *, by_power: bool = False
) -> NDArray[np.float64]:
    """(2, bins) how many dips, and bumps, cover each bin, from peaks and the bins of their centers.

    If `by_power`, each counts by its squared significance.
    """
    counts = np.zeros((2, len(places.wavelength)))
    for peak, at in peaks:
        reach = round(max(places.resolution[at], 0 if places.is_narrow(peak) else peak.width) / 2)
        counts[int(peak.sigma > 0), max(at - reach, 0) : at + reach + 1] += (
            min(peak.sigma**2, 400) if by_power else 1
        )
    return counts


def _zones(places: Places, peaks: Sequence[tuple[Peak, int]]) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
    """`Census.narrow` and `Census.wide`. A known sky line counts only if this survey shows a pile there."""
    sharp = [pair for pair in peaks if places.is_narrow(pair[0])]
    narrow_counts, power = _counts(places, sharp), _counts(places, sharp, by_power=True)
    wide_counts = _counts(places, [pair for pair in peaks if not places.is_narrow(pair[0])])
    sky, telluric, join = map(DEFECT_KINDS.index, PILED)
    narrow, wide = np.full((2, len(places.wavelength)), -1, np.int8)
    piled, reach = _piles(narrow_counts) & ~places.nebular, _line_bins(places)
    # A real line of many stars also leaves a few weak peaks of the other sign, in stars that lack it.
    both = (narrow_counts.min(axis=0) >= _FEWEST) & (power.min(axis=0) >= _MINORITY * power.sum(axis=0))
    for kind, where in ((sky, both & ~places.stellar), (telluric, places.telluric), (sky, places.sky)):
        narrow[maximum_filter1d(piled & where, reach)] = kind
    if places.flat:
        piled = maximum_filter1d(_piles(wide_counts), 8 * reach + 1)
        from_the_ground = (narrow[places.sky] >= 0).any()
        wide[piled & _noisy_stretches(places)] = join
        wide[(piled & places.telluric) | (from_the_ground & places.oxygen)] = telluric
    return np.where((narrow < 0) & ~places.nebular, wide, narrow), wide


def _favored(places: Places, peaks: Sequence[tuple[Peak, int]]) -> NDArray[np.bool_]:
    counts, power = _counts(places, peaks), _counts(places, peaks, by_power=True)
    around = uniform_filter1d(counts.sum(axis=0), 20 * _line_bins(places) + 1).clip(0)
    piled = (counts >= _FEWEST) & (pdtrc(np.maximum(counts - 1, 0), around) < _BY_CHANCE / 10)
    return np.asarray(piled & ((power[::-1] < _MINORITY * power.sum(axis=0)) | places.stellar))


def _line_bins(places: Places) -> int:
    return 2 * round(float(np.median(places.resolution)) / 2) + 1


def _piles(counts: NDArray[np.float64]) -> NDArray[np.bool_]:
    total = counts.sum(axis=0)
    background = np.minimum(total, np.quantile(total, 0.9) + 1).mean()
    return np.asarray((total >= _FEWEST) & (pdtrc(np.maximum(total - 1, 0), background) < _BY_CHANCE))


def _noisy_stretches(places: Places) -> NDArray[np.bool_]:
    """Where the survey is noisier than on both sides, as it is where two arms meet."""
    reach = round(_JOIN_REACH / np.median(np.diff(np.log(places.wavelength))))
    noisy = np.zeros(len(places.profile), bool)
    if 0 < reach < len(noisy) / 2:
        smooth = uniform_filter1d(median_filter(places.profile, 15), max(reach // 8, 1))
        sides = np.maximum(smooth[: -2 * reach], smooth[2 * reach :])
        noisy[reach:-reach] = smooth[reach:-reach] > _JOIN_NOISE * sides
        noisy = maximum_filter1d(noisy, reach // 2 + 1)  # Each arm is least sure of its flux near its end.
    return noisy
