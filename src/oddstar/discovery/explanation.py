"""Why a star is odd: what was expected of it, where it departs from that, and a verdict."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.discovery.attribution import ForestStretch
from oddstar.discovery.stretches import ARTIFACTS, BROAD, Peak, Stretch, name_peak, strongest_peak
from oddstar.discovery.surprise.filters import UNMEASURED
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.discovery.surprise.score import Comparison, compare, compare_with, surprise_of

Verdict = Literal["real feature", "rare but smooth", "likely artifact", "consistent with noise"]

SIGNIFICANT = 3.5
"""The surprise above which a star is held to depart from its prediction."""

_BEYOND_CHANCE = 5.0
_MOST_STRETCHES = 8
_MOST_LEFT_OUT = 0.4  # Of the bins. The rest must still pin the prediction down.
_LEAST_EVIDENCE = 6.0
_RIVAL_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Departures:
    """A star beside what stars like it lead one to expect. Arrays are (bins,)."""

    surprise: float
    wavelength: NDArray[np.float64]
    flux: NDArray[np.float32]
    """NaN where nothing was measured."""
    expected: NDArray[np.float32]
    """The prediction, fitted without the stretches so that they do not pull on it."""
    noise: NDArray[np.float32]
    """One sigma in each bin, as measured from the star; NaN in gaps."""
    stretches: tuple[Stretch, ...]
    """The most significant first, and likely artifacts last if real features rival them."""


@dataclass(frozen=True, eq=False)
class Explanation(Departures):
    """`Departures`, with the forest's view and a verdict. ``print`` gives it in words."""

    verdict: Verdict
    summary: str
    forest: tuple[ForestStretch, ...]
    forest_share: NDArray[np.float64]
    """(bins,) the share of the star's weirdness that comes from each bin."""

    def table(self) -> pl.DataFrame:
        """One row for each bin: ``wavelength``, ``flux``, ``expected``, ``noise`` and ``forest_share``."""
        names = ("wavelength", "flux", "expected", "noise", "forest_share")
        return pl.DataFrame({name: getattr(self, name) for name in names}, nan_to_null=True)

    def __str__(self) -> str:
        lines = [f"Verdict: {self.verdict}. {self.summary}"]
        if self.stretches:
            lines += ["Departures from the expected spectrum:"]
            lines += [
                f"  {s.text} ({s.amplitude:+.3f}, {s.low:.2f} to {s.high:.2f} nm)" for s in self.stretches
            ]
        if self.forest:
            lines += ["The forest sets it apart at:", *(f"  {stretch.text}" for stretch in self.forest)]
        else:
            lines += ["The forest sets it apart at no wavelength in particular."]
        return "\n".join(lines)


def _add_peak(peaks: list[Peak], new: Peak) -> None:
    """Add a peak, or widen an earlier one if the new one is only its wing."""
    for index, old in enumerate(peaks):
        touching = new.bins.start <= old.bins.stop and old.bins.start <= new.bins.stop
        if touching and old.sigma * new.sigma > 0 and old.width > 1:
            bins = slice(min(old.bins.start, new.bins.start), max(old.bins.stop, new.bins.stop))
            peaks[index] = replace(old, bins=bins)
            return
    peaks.append(new)


def _peel(
    model: SurpriseModel, flux: NDArray[np.float32], comparison: Comparison
) -> tuple[list[Peak], Comparison]:
    """Take the strongest departure, predict the star again without it, and repeat."""
    peaks: list[Peak] = []
    free = comparison.variance[0] < UNMEASURED
    fewest = (1 - _MOST_LEFT_OUT) * free.sum()
    for _ in range(_MOST_STRETCHES):
        peak = strongest_peak(
            comparison.sigma[0], comparison.residual[0], comparison.variance[0], model.scatter.row_gain
        )
        if peak.evidence < _LEAST_EVIDENCE:
            break
        _add_peak(peaks, peak)
        free[peak.bins] = False
        if free.sum() < fewest:
            break
        variance = np.where(free, comparison.variance, UNMEASURED)
        comparison = compare_with(model, comparison.which, flux, variance)
    return peaks, comparison


def _in_order(stretches: list[Stretch]) -> tuple[Stretch, ...]:
    """By significance, but a chance spike does not go before real features that together rival it."""
    stretches = sorted(stretches, key=lambda stretch: -stretch.significance)
    real = [stretch for stretch in stretches if stretch.kind not in ARTIFACTS]
    if real and np.linalg.norm([s.significance for s in real]) >= _RIVAL_SHARE * stretches[0].significance:
        return (*real, *(stretch for stretch in stretches if stretch.kind in ARTIFACTS))
    return tuple(stretches)


def find_departures(
    model: SurpriseModel,
    flux: NDArray[np.float32],
    flux_error: NDArray[np.float32] | None,
    resolving_power: float | None = None,
) -> Departures:
    """Compare one star, (bins,), with its prediction. `resolving_power` tells spikes from lines."""
    star = np.array(flux[None], np.float32)
    first = compare(model, star, None if flux_error is None else flux_error[None])
    surprise = float(surprise_of(model, first)[0])
    peaks, last = _peel(model, star, first) if surprise >= SIGNIFICANT else ([], first)
    (which,) = first.which
    expected = model.local.mean[which] + last.coefficients[0] @ model.local.basis[which]
    measured = first.variance[0] < UNMEASURED
    seen = np.where(measured, star[0], np.float32(np.nan))
    named = [name_peak(peak, model.wavelength, seen, seen - expected, resolving_power) for peak in peaks]
    noise = np.sqrt(np.where(measured, first.variance[0], np.float32(np.nan)) * first.scale[0])
    return Departures(surprise, model.wavelength, seen, expected, noise, _in_order(named))


def judge(departures: Departures, *, weird: bool, weird_without_noise: bool) -> tuple[Verdict, str]:
    """A verdict, and a sentence that gives its reason.

    Parameters
    ----------
    weird, weird_without_noise : whether the forest ranks the star, and its expected spectrum, near the top
    """
    if departures.stretches:
        first = departures.stretches[0]
        if first.kind in ARTIFACTS:
            cause = "narrower than the instrument resolves" if first.kind == "spike" else "where its data end"
            return "likely artifact", f"Its main departure is {cause}: {first.text}."
        if first.kind in BROAD:
            return "rare but smooth", f"Its overall shape differs from that of stars like it: {first.text}."
        others = len(departures.stretches) - 1
        more = f", and in {others} other {'place' if others == 1 else 'places'}" * bool(others)
        doubt = " Among many stars, a few do so by chance." * (departures.surprise < _BEYOND_CHANCE)
        return "real feature", f"It departs from stars like it: {first.text}{more}.{doubt}"
    if departures.surprise >= SIGNIFICANT:
        return "rare but smooth", "It departs from stars like it in many places, none significant alone."
    if weird and weird_without_noise:
        return "rare but smooth", "Stars like it predict it well, but there are few of them."
    if weird:
        return (
            "consistent with noise",
            "Stars like it predict it well. Without its noise it would not be weird.",
        )
    return "consistent with noise", "Stars like it predict it well."
