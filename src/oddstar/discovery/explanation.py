"""Why a star is odd, in words: what was expected of it, where it departs from that, and a verdict."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.discovery.attribution import ForestStretch
from oddstar.discovery.columns import speeds
from oddstar.discovery.defects.cleaning import Fault
from oddstar.discovery.defects.places import DefectKind, Places
from oddstar.discovery.examining import examine
from oddstar.discovery.model import DiscoveryModel
from oddstar.discovery.observed import UNMEASURED
from oddstar.discovery.stretches import Stretch
from oddstar.discovery.surprise.patterns import BROADENING
from oddstar.discovery.tails import as_sigma
from oddstar.discovery.verdicts import Finding, Verdict, judge
from oddstar.spectra.resampling import SPEED_OF_LIGHT
from oddstar.spectra.spectra import PreparedSpectra

_NEARBY_GAS = 0.002  # In redshift.


@dataclass(frozen=True)
class Defect:
    """A range of wavelengths (vacuum nm) that the scores have left out or corrected."""

    kind: DefectKind
    low: float
    high: float
    text: str
    """As in ``"cosmic ray at 512.30 nm, 24 sigma"``."""


@dataclass(frozen=True, eq=False)
class Correlation:
    """A star's cross-correlation with its template. Velocities are in km/s, and NaN if they are not seen."""

    velocity: float
    second_velocity: float
    double_lined: float
    broadening: float
    lags: NDArray[np.float64]
    coefficient: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Departures:
    """A star beside what stars like it lead one to expect. Arrays are (bins,)."""

    oddness: float
    surprise: float
    rarity: float
    verdict: Verdict
    summary: str
    wavelength: NDArray[np.float64]
    flux: NDArray[np.float32]
    """NaN where nothing was measured."""
    expected: NDArray[np.float32]
    """The prediction, fitted without the stretches. For a rare star it is made from ordinary stars."""
    noise: NDArray[np.float32]
    """One sigma in each bin, as measured from the star; NaN in gaps and in defects that were left out."""
    stretches: tuple[Stretch, ...]
    """First those that the verdict rests on, and then by significance."""
    defects: tuple[Defect, ...]
    redshift: float | None
    """That three or more emission lines share."""
    class_size: int
    """About how many stars of the atlas are rare in the same way; 0 if this one is of no rare class."""
    correlation: Correlation


@dataclass(frozen=True, eq=False)
class Explanation(Departures):
    """`Departures`, with the forest's view. ``print`` gives it in words."""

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
                f"  {s.text} ({s.amplitude:+.3g}, {s.low:.2f} to {s.high:.2f} nm)" for s in self.stretches
            ]
        if self.defects:
            lines += [
                "Defects, which the scores leave out:",
                *(f"  {defect.text}" for defect in self.defects),
            ]
        if self.forest:
            lines += ["The forest sets it apart at:", *(f"  {stretch.text}" for stretch in self.forest)]
        else:
            lines += ["The forest sets it apart at no wavelength in particular."]
        return "\n".join(lines)


def find_departures(model: DiscoveryModel, star: PreparedSpectra, survey_size: int) -> Departures:
    """Examine one star of a survey of `survey_size`. All is given in the frame of the star's stored flux."""
    examined = examine(model, star)
    (finding,), cleaned, wavelength = judge(model, examined), examined.cleaned, model.wavelength
    found, level, shift = cleaned.found, cleaned.stars.level[0], float(cleaned.shift[0])
    stretch = 1 + shift / SPEED_OF_LIGHT
    (own,) = model.cleaner.model.local.spectra(found.which, found.local_coefficients)
    noise = np.sqrt(np.where(found.variance[0] < UNMEASURED, found.variance[0], np.nan))
    curves = [own if finding.expected is None else finding.expected, noise]
    expected, noise = (
        (level * (np.interp(wavelength, stretch * wavelength, one) if shift else one)).astype(np.float32)
        for one in curves
    )

    velocities = cleaned.velocities
    first, second, double, broadening = speeds(velocities, as_sigma(examined.double))[:, 0].tolist()
    lags = velocities.middle[0] + model.cleaner.templates.lags
    correlation = Correlation(first, second, double, broadening, lags, velocities.correlation[0])
    finding = replace(
        finding,
        stretches=tuple(
            replace(one, low=stretch * one.low, high=stretch * one.high, center=stretch * one.center)
            for one in finding.stretches
        ),
    )
    defects = tuple(_defect(model.cleaner.places, fault, stretch) for fault in _joined(finding.faults))
    members = round(finding.class_share * survey_size)
    oddness, surprise, rarity = as_sigma(np.r_[examined.oddness, examined.surprise, examined.rarity]).tolist()
    return Departures(
        oddness,
        surprise,
        rarity,
        finding.verdict,
        _summary(finding, defects, correlation, members),
        wavelength,
        np.array(star.flux[0], np.float32),
        expected,
        noise,
        finding.stretches,
        defects,
        finding.redshift.redshift if finding.redshift else None,
        members,
        correlation,
    )


def _joined(faults: tuple[Fault, ...]) -> list[Fault]:
    """The largest first, each with those of its kind that it touches."""
    joined: list[Fault] = []
    for fault in sorted(faults, key=lambda fault: (fault.kind, fault.first)):
        if joined and (last := joined[-1]).kind == fault.kind and fault.first <= last.stop + 2:
            joined[-1] = last._replace(
                stop=max(last.stop, fault.stop), size=max(last.size, fault.size, key=abs)
            )
        else:
            joined.append(fault)
    return sorted(joined, key=lambda fault: -abs(fault.size))


def _defect(places: Places, fault: Fault, stretch: float) -> Defect:
    low, high = (stretch * places.at(edge - 0.5) for edge in (fault.first, fault.stop))
    if fault.kind == "wrong velocity":  # It lies at no wavelength.
        return Defect(
            fault.kind,
            np.nan,
            np.nan,
            f"wrong velocity: its lines lie {fault.size:+.0f} km/s from the others'",
        )
    if fault.kind == "ripple":
        return Defect(fault.kind, np.nan, np.nan, f"ripple with a period of {fault.size:.1f} bins")
    if fault.stop - fault.first > 16:
        return Defect(fault.kind, low, high, f"{fault.kind} from {low:.2f} to {high:.2f} nm")
    return Defect(
        fault.kind, low, high, f"{fault.kind} at {(low + high) / 2:.2f} nm, {abs(fault.size):.0f} sigma"
    )


def _summary(finding: Finding, defects: tuple[Defect, ...], correlation: Correlation, members: int) -> str:
    """The reason for a verdict."""
    stretches, others = finding.stretches, len(finding.stretches) - 1
    where = stretches[0].text if stretches else "a little in many places"
    where += f", and in {others} other {'place' if others == 1 else 'places'}" * (others > 0)
    of_a_class = f"It is one of a rare class of about {members:,} stars."
    if finding.verdict == "double-lined":
        apart = abs(correlation.velocity - correlation.second_velocity)
        return f"It is double-lined, {apart:.0f} km/s apart, at {correlation.double_lined:.1f} sigma."
    if finding.verdict == "likely artifact":
        more = f", and {len(defects) - 1} more" * (len(defects) > 1)
        return f"Stars like it predict it well, but for a defect: {defects[0].text}{more}."
    if finding.verdict == "consistent with noise":
        return "It departs from stars like it no more than others in this survey do."
    if finding.expected is not None:
        how_rare = of_a_class if members else "Few stars are like it."
        return f"{how_rare} It differs from the nearest ordinary stars: {where}."
    if finding.pattern == BROADENING:
        sentences = ["Its lines are broader than those of stars like it."]
    else:
        sentences = [f"It departs from stars like it: {where}."]
        sentences += [f"The evidence is that of the {finding.pattern} together."] * bool(finding.pattern)
    if shared := finding.redshift:
        names = ", ".join(dict.fromkeys(line.name for line in shared.lines.values()))
        speed = (
            f"a velocity of {shared.redshift * SPEED_OF_LIGHT:+.0f} km/s"
            if abs(shared.redshift) < _NEARBY_GAS
            else f"a redshift of {shared.redshift:.4f}"
        )
        sentences += [f"{len(shared.lines)} emission lines (of {names}) share {speed}."]
    sentences += [of_a_class] * bool(members)
    sentences += ["Defects or a poor fit give one star in a hundred as much in this survey."] * (
        finding.verdict == "possible feature"
    )
    return " ".join(sentences)
