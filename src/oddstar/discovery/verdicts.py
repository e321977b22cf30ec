"""From the evidence about a star to a verdict, and to the stretches that it rests on."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.defects.cleaning import Fault
from oddstar.discovery.defects.places import Places
from oddstar.discovery.defects.redshifts import SharedRedshift
from oddstar.discovery.examining import Examined, bins_of
from oddstar.discovery.model import DiscoveryModel
from oddstar.discovery.observed import UNMEASURED
from oddstar.discovery.stretches import BROAD, Stretch, name_peak
from oddstar.discovery.surprise.comparison import Residuals, apart_from
from oddstar.discovery.surprise.patterns import BROADENING
from oddstar.discovery.surprise.peaks import Peak, find_peaks
from oddstar.discovery.tails import as_sigma
from oddstar.discovery.velocities.correlation import measure_velocities
from oddstar.spectra.lines import Line

Verdict = Literal[
    "real feature",
    "double-lined",
    "rare class",
    "rare but smooth",
    "possible feature",
    "likely artifact",
    "consistent with noise",
]

SIGNIFICANT = 3.5
"""The surprise from which a star is held to have a real feature."""
DOUBLE = 3.0
"""The `double_lined` from which it is held to have two sets of lines."""
POSSIBLE = 2.3
"""The surprise from which it may have one."""
RARE = 1.8
"""The rarity from which it is held to be rare. That is beyond `UNCOMMON`."""

_MOST_STRETCHES = 8
_BEYOND_RARITY = 4.0
_FEW_PLACES, _PLAIN = 3, 12.0  # A feature in so few places, and of so many sigma, is plain to see.
_FADED = 0.15  # A peak's mean over its height.
_SAME_CLASS = 0.7  # Cosine between two stars' departures from ordinary stars.
_FEWEST_MEMBERS = 5
_WIDE_PAIR = 100.0  # km/s
_LEAST_SECOND, _LEAST_MATCH = 6.0, 0.5


@dataclass(frozen=True, eq=False)
class Finding:
    """What is to be said of one star, on its working copy: see `Cleaned`."""

    verdict: Verdict
    faults: tuple[Fault, ...]
    stretches: tuple[Stretch, ...] = ()
    expected: NDArray[np.float32] | None = None
    """(bins,) in units of the star's level, if the stretches rest on another prediction than its scores."""
    pattern: str | None = None
    """The lines that are odd together, if they are the strongest evidence."""
    redshift: SharedRedshift | None = None
    class_share: float = 0
    """Of the survey's stars, which are rare in the same way."""

    @property
    def feature_kind(self) -> str | None:
        if self.verdict == "double-lined":
            return "double lines"
        return (
            "broad lines"
            if self.pattern == BROADENING
            else self.stretches[0].kind
            if self.stretches
            else None
        )

    @property
    def feature_wavelength(self) -> float:
        return (
            self.stretches[0].center
            if self.stretches and self.feature_kind == self.stretches[0].kind
            else np.nan
        )


def judge(model: DiscoveryModel, examined: Examined) -> list[Finding]:
    """A finding for each star."""
    cleaned, surprise = examined.cleaned, as_sigma(examined.surprise)
    double = _double_lined(model, examined)
    in_sets = np.array([shared is not None for shared in cleaned.redshifts])  # No chance makes those.
    findings = []
    for faults, is_double in zip(cleaned.faults, double, strict=True):
        faults = [
            fault for fault in faults if fault.sure and not (is_double and fault.kind == "wrong velocity")
        ]
        findings.append(Finding("likely artifact" if faults else "consistent with noise", tuple(faults)))

    if len(rows := np.union1d(np.flatnonzero((surprise >= POSSIBLE) | in_sets), examined.emitting)):
        some = cleaned.stars.take(rows), cleaned.found.take(rows), cleaned.response.take(rows)
        for row, peaks in zip(
            rows.tolist(), find_peaks(model.cleaner.model, *some, _MOST_STRETCHES), strict=True
        ):
            findings[row] = _with_features(
                model, examined, row, peaks, findings[row], surprise[row] >= SIGNIFICANT or in_sets[row]
            )
    if len(rows := np.flatnonzero(as_sigma(examined.rarity) >= RARE)):
        _add_rarity(model, examined, rows, findings)
    return [
        replace(one, verdict="double-lined") if is_double else one
        for one, is_double in zip(findings, double, strict=True)
    ]


def _double_lined(model: DiscoveryModel, examined: Examined) -> NDArray[np.bool_]:
    """One odd line also raises a second peak in a correlation, so the evidence must outlast its removal."""
    cleaned, cleaner = examined.cleaned, model.cleaner
    double = (as_sigma(examined.double) >= DOUBLE) & (cleaned.velocities.second >= _LEAST_SECOND)
    double &= cleaned.velocities.clear & (cleaned.velocities.match >= _LEAST_MATCH)
    double[examined.emitting] = False
    if len(rows := np.flatnonzero(double & [bool(peaks) for peaks in cleaned.peaks])):
        stars = cleaned.stars.take(rows)
        stars.variance[bins_of([cleaned.peaks[row][:1] for row in rows], len(model.wavelength))] = UNMEASURED
        rest = measure_velocities(cleaner.templates, cleaner.model, stars, cleaned.found.coefficients[rows])
        double[rows] = as_sigma(model.double_evidence(rest)) >= POSSIBLE
    # The lines of one species may lie beside another's, as Paschen's do beside Ca II. Then like stars show
    # the same wide pair, which no mixture of binaries of all separations could.
    apart = np.diff(cleaned.velocities.pair)[:, 0]
    if len(rows := np.flatnonzero(double & (np.abs(apart) > _WIDE_PAIR))):
        found = cleaned.found.take(rows)
        expected = replace(
            cleaned.stars.take(rows), flux=cleaner.model.local.spectra(found.which, found.local_coefficients)
        )
        like = measure_velocities(cleaner.templates, cleaner.model, expected, found.coefficients)
        same = np.abs(np.diff(like.pair)[:, 0] / apart[rows] - 1) < 0.25
        double[rows] = ~(same & (like.second > 0.6 * cleaned.velocities.second[rows]))
    return np.asarray(double)


def _with_features(
    model: DiscoveryModel, examined: Examined, row: int, peaks: list[Peak], plain: Finding, significant: bool
) -> Finding:
    cleaned, patterns = examined.cleaned, model.cleaner.model.patterns
    known = cleaned.peaks[row]
    # The peaks of the final residual are the truer, but only those that were sorted are known to be real.
    again = [
        peak for peak in peaks if any(peak.overlaps(old) and peak.width < 3 * old.width for old in known)
    ]
    peaks = _merged(again + [old for old in known if not any(old.overlaps(peak) for peak in again)])
    if row in examined.emitting:
        peaks.sort(key=lambda peak: peak.sigma < 0 or model.cleaner.places.shape(peak) == Places.BROAD)
    peaks = _still_there(peaks, cleaned.found.take(row))[:_MOST_STRETCHES]
    count = len(patterns.names) + 1
    test = int(examined.tests[row].argmax()) - (examined.tests.shape[1] - 2 * count)
    name = None if test < 0 else (*patterns.names, BROADENING)[test % count]
    if name and name != BROADENING:
        peaks = _led_by_pattern(model, examined, row, test % count, peaks)
        name = name if len(patterns.lines(test % count)) > 1 else None
    stretches = _named(model, examined, row, cleaned.found.take(row), peaks)
    if shared := cleaned.redshifts[row]:
        stretches = _named_at_rest(stretches, peaks, shared.lines)
    local = name == BROADENING or (stretches and stretches[0].kind not in BROAD)
    if not (significant or local):
        return plain
    verdict: Verdict = (
        "rare but smooth" if not local else "real feature" if significant else "possible feature"
    )
    return Finding(verdict, plain.faults, stretches, pattern=name, redshift=shared)


def _merged(peaks: list[Peak]) -> list[Peak]:
    """By significance. A peak that is only the wing of a stronger one widens that."""
    merged: list[Peak] = []
    for peak in sorted(peaks, key=lambda peak: -abs(peak.sigma)):
        same = next((k for k, old in enumerate(merged) if old.sign == peak.sign and old.overlaps(peak)), None)
        if same is None:
            merged.append(peak)
        else:
            old = merged[same]
            merged[same] = old._replace(first=min(old.first, peak.first), stop=max(old.stop, peak.stop))
    return merged


def _still_there(peaks: list[Peak], found: Residuals) -> list[Peak]:
    """Those that one star's final residual shows. A fit that a feature bent may have feigned others."""

    def shows(peak: Peak) -> bool:
        residual = found.residual[peak.bins][found.variance[peak.bins] < UNMEASURED]
        return bool(len(residual) and residual.mean() / peak.height > _FADED)

    return list(filter(shows, peaks))


def _led_by_pattern(
    model: DiscoveryModel, examined: Examined, row: int, pattern: int, peaks: list[Peak]
) -> list[Peak]:
    """The peaks on a pattern's lines first. If there is none, its strongest line stands for them all."""
    patterns, found = model.cleaner.model.patterns, examined.cleaned.found
    sigma, bins = float(examined.cleaned.pattern_sigma[row, pattern]), found.residual.shape[1]
    lines = []
    for center, width in zip(
        patterns.center[patterns.lines(pattern)], patterns.width[patterns.lines(pattern)], strict=True
    ):
        first, stop = max(round(center - 0.7 * width), 0), min(round(center + 0.7 * width) + 1, bins)
        weight = 1 / found.variance[row, first:stop]
        total = float((found.residual[row, first:stop] * weight).sum())
        lines.append(
            (
                sigma * total / np.sqrt(weight.sum()),
                Peak(first, stop, float(center), float(width), 1.4 * total / float(weight.sum()), sigma),
            )
        )
    on_lines = [peak for peak in peaks if any(peak.overlaps(line) for _, line in lines)]
    return (on_lines or [max(lines)[1]]) + [peak for peak in peaks if peak not in on_lines]


def _named(
    model: DiscoveryModel, examined: Examined, row: int, found: Residuals, peaks: list[Peak]
) -> tuple[Stretch, ...]:
    stars = examined.cleaned.stars
    flux = np.where(found.variance < UNMEASURED, stars.flux[row], np.nan)
    return tuple(
        name_peak(model.cleaner.places, peak, flux, flux - found.residual, float(stars.level[row]))
        for peak in peaks
    )


def _named_at_rest(
    stretches: tuple[Stretch, ...], peaks: list[Peak], lines: dict[Peak, Line]
) -> tuple[Stretch, ...]:
    """The lines of a redshifted set go by their own names, and not by those of what lies where they fall."""

    def renamed(stretch: Stretch, peak: Peak) -> Stretch:
        line = next((line for other, line in lines.items() if peak.first <= other.center < peak.stop), None)
        return replace(stretch, line=f"{line.name} {stretch.center:.1f} nm") if line else stretch

    return tuple(map(renamed, stretches, peaks))


def _add_rarity(
    model: DiscoveryModel, examined: Examined, rows: NDArray[np.int64], findings: list[Finding]
) -> None:
    """Say of rare stars how many are like them, and what sets them apart from the nearest ordinary stars."""
    cleaned, fits = examined.cleaned, model.cleaner.model
    departures = model.crowd.departures(cleaned.found.coefficients[rows], ~model.uncommon)
    members = ((departures[:, None] * model.departures).sum(axis=2) > _SAME_CLASS).sum(axis=1)
    peaks = [examined.from_ordinary[row] for row in rows.tolist()]
    found = apart_from(fits, cleaned.stars.take(rows), bins_of(peaks, len(model.wavelength)), model.ordinary)
    expected = fits.local.spectra(found.which, found.local_coefficients)
    for k, row in enumerate(rows):
        share = float(members[k] / len(model.uncommon)) * (members[k] >= _FEWEST_MEMBERS)
        # Rare stars are fitted less well, so a feature of theirs must be beyond what that explains.
        own = findings[row].stretches
        plain = 0 < len(own) <= _FEW_PLACES and own[0].significance >= _PLAIN
        if findings[row].verdict == "real feature" and (
            plain
            or row in examined.emitting
            or examined.surprise[row] > _BEYOND_RARITY * examined.rarity[row]
        ):
            findings[row] = replace(findings[row], class_share=share)
        elif row not in examined.emitting or not findings[row].stretches:
            stretches = _named(
                model, examined, row, found.take(k), _still_there(_merged(peaks[k]), found.take(k))
            )
            verdict: Verdict = "rare class" if share else "rare but smooth"
            findings[row] = Finding(verdict, findings[row].faults, stretches, expected[k], class_share=share)
