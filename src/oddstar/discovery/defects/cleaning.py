"""Finding each star's defects, and setting the star against its prediction without them.

Only a working copy is changed. A wrong velocity is undone, a ripple or a bend of the continuum is
subtracted, a noisy stretch loses weight, and the bins of any other defect become gaps.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from oddstar.discovery.defects.census import Census
from oddstar.discovery.defects.places import PILED, DefectKind, Places
from oddstar.discovery.defects.redshifts import SharedRedshift
from oddstar.discovery.defects.ripples import find_ripples, ripple_of
from oddstar.discovery.defects.sorting import Sorted, Witness, sort_peaks
from oddstar.discovery.observed import UNMEASURED, Observed, observe
from oddstar.discovery.surprise.comparison import Residuals, Response, compare, pattern_sigma, respond
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.discovery.surprise.peaks import Peak, find_peaks
from oddstar.discovery.velocities.correlation import Velocities, measure_velocities
from oddstar.discovery.velocities.templates import Templates
from oddstar.metric.stored import StoredArrays
from oddstar.spectra.spectra import PreparedSpectra

MOST_PEAKS = 12

_ROUNDS = 3
_MOST_LEFT_OUT = 0.6  # Of a star's bins.
_ASTRAY = 4.0  # Times the survey's scatter in velocity.
_LEAST_SHIFT = 0.5  # Bins.
_LEAST_MATCH = 0.4
_MENDED = 0.6  # Of the misfit beyond noise may remain after a shift.
_SURE = 6.0  # Sigma of a peak at a place where defects pile up.
_SURE_ANYWHERE = 8.0
_FEIGNED = 0.6  # Of a real peak, which may feign so large a defect by bending the fit.
_SURE_SHIFT = 1.5  # Half widths of a line.
_DOUBLED, _LEAST_DOUBLED = 2.5, 8.0  # From there, a stray dip may be a line of a second star.
_SMOOTH_FAULT = 24  # Bins.
_MENDABLE = 0.5  # Of the level.
_NOISY = 6.0  # Times the variance that the rest of the star suggests.


class Fault(NamedTuple):
    """A defect on a star's working copy."""

    kind: DefectKind
    first: int
    stop: int
    size: float
    """Signed sigma of a peak, km/s of a velocity, the period of a ripple in bins, or a factor of noise."""
    sure: bool = True
    """False if it is so slight that it may be noise, or a poor fit. It is then not reported."""


@dataclass(frozen=True, eq=False)
class Cleaned:
    """n stars without their defects."""

    stars: Observed
    found: Residuals
    response: Response
    pattern_sigma: NDArray[np.float32]
    velocities: Velocities
    """Of the star as it came, since a peak that is left out may be a line of a second star."""
    applied_velocity: NDArray[np.float64]
    shift: NDArray[np.float64]
    """(n,) km/s by which the working copy was moved."""
    faults: list[list[Fault]]
    peaks: list[list[Peak]]
    """Those that are no defects."""
    redshifts: list[SharedRedshift | None]

    def put(self, model: SurpriseModel, rows: NDArray[np.int64], found: Residuals) -> Response:
        """Give some of the stars other residuals, in place. Returns how the filters respond to them."""
        response = respond(model, found)
        self.found.put(rows, found)
        self.response.put(rows, response)
        self.pattern_sigma[rows] = pattern_sigma(model, found, response)
        return response


@dataclass(frozen=True, eq=False)
class Cleaner(StoredArrays):
    """What a survey's stars and its defects look like."""

    model: SurpriseModel
    templates: Templates
    census: Census

    @cached_property
    def places(self) -> Places:
        return Places(self.model)

    def clean(self, spectra: PreparedSpectra) -> Cleaned:
        """Each star's result depends on that star alone."""
        model, stars = self.model, observe(spectra.flux, spectra.flux_error)
        found = compare(model, stars)
        velocities = measure_velocities(self.templates, model, stars, found.coefficients)
        shift, sure = (
            self._undo_shifts(stars, found, velocities),
            _SURE_SHIFT * self.templates.half_width * self.templates.step,
        )
        faults = [[Fault("wrong velocity", 0, 0, v, abs(v) > sure)] if v else [] for v in shift]
        self._undo_ripples(stars, found, faults)
        self._allow_for_noise(stars, found, faults)

        response = respond(model, found)
        cleaned = Cleaned(
            stars,
            found,
            response,
            pattern_sigma(model, found, response),
            velocities,
            spectra.applied_velocity,
            shift,
            faults,
            [[] for _ in faults],
            [None] * len(faults),
        )
        rows, some = np.arange(len(faults)), (stars, found, response)
        for _ in range(_ROUNDS):  # A strong defect may hide weaker ones, or feign them.
            peaks = find_peaks(model, *some, MOST_PEAKS)
            rows = rows[
                [self._take_out(cleaned, row, its) for row, its in zip(rows.tolist(), peaks, strict=True)]
            ]
            if not len(rows):
                break
            found = compare(model, stars.take(rows))
            some = stars.take(rows), found, cleaned.put(model, rows, found)
        return cleaned

    def sort(self, cleaned: Cleaned, row: int, peaks: list[Peak], residual: NDArray[np.float32]) -> Sorted:
        """Which of the peaks of one star's `residual` are defects."""
        double = cleaned.velocities.second[row] > max(_DOUBLED * self.census.usual_second, _LEAST_DOUBLED)
        star = Witness(
            cleaned.stars.flux[row],
            residual,
            cleaned.found.variance[row],
            cleaned.applied_velocity[row] + cleaned.shift[row],
            cleaned.pattern_sigma[row],
            double,
        )
        return sort_peaks(self.places, self.census, self.model.patterns, star, peaks)

    def _take_out(self, cleaned: Cleaned, row: int, peaks: list[Peak]) -> bool:
        """Record which of a star's peaks are real, and take out the others. True if there are any others."""
        cleaned.peaks[row], cleaned.redshifts[row] = [], None
        if not peaks:
            return False
        flux, residual, variance = (
            cleaned.stars.flux[row],
            cleaned.found.residual[row],
            cleaned.found.variance[row],
        )
        found = self.sort(cleaned, row, peaks, residual)
        cleaned.peaks[row], cleaned.redshifts[row] = found.real, found.redshift
        strongest = max((abs(peak.sigma) for peak in found.real), default=0)
        for kind, peak in found.defects:
            sure = abs(peak.sigma) >= max(_SURE if kind in PILED else _SURE_ANYWHERE, _FEIGNED * strongest)
            cleaned.faults[row].append(Fault(kind, peak.first, peak.stop, peak.sigma, sure))
            if kind == "normalization fault" and peak.width > _SMOOTH_FAULT and abs(peak.height) < _MENDABLE:
                flux -= _smooth_part(residual, variance, peak)
            else:
                _leave_out(cleaned.stars.variance[row], peak.wings)
        return bool(found.defects)

    def _undo_shifts(self, stars: Observed, found: Residuals, velocities: Velocities) -> NDArray[np.float64]:
        """Move the stars whose lines are all off, where that makes them much more like others."""
        least = max(_ASTRAY * self.census.velocity_scatter, _LEAST_SHIFT * self.templates.step)
        rows = np.flatnonzero((np.abs(velocities.velocity) > least) & (velocities.match > _LEAST_MATCH))
        shift = np.zeros(len(found.which))
        if len(rows):
            moved = stars.take(rows).moved(self.model.wavelength, velocities.velocity[rows])
            before, after = found.take(rows), compare(self.model, moved)
            misfits = [(some.residual**2 / before.variance).mean(axis=1) for some in (before, after)]
            better = (misfits[1] - 1 < _MENDED * (misfits[0] - 1)) & (misfits[1] < 0.95 * misfits[0])
            stars.put(rows[better], moved.take(better))
            found.put(rows[better], after.take(better))
            shift[rows[better]] = velocities.velocity[rows[better]]
        return shift

    def _undo_ripples(self, stars: Observed, found: Residuals, faults: list[list[Fault]]) -> None:
        periods = find_ripples(found.residual, found.variance)
        if len(rows := np.flatnonzero(periods)):
            for _ in range(2):  # The first fit took up part of the ripple.
                for row in rows:
                    stars.flux[row] -= ripple_of(periods[row], found.residual[row], found.variance[row])
                found.put(rows, compare(self.model, stars.take(rows)))
            for row in rows:
                faults[row].append(Fault("ripple", 0, 0, periods[row]))

    def _allow_for_noise(self, stars: Observed, found: Residuals, faults: list[list[Fault]]) -> None:
        """Lower the weight of stretches that are far noisier than the rest of their star."""
        bins, blocks = stars.flux.shape[1], found.excess.shape[1]
        rows = np.flatnonzero((found.excess > _NOISY).any(axis=1))
        for row in rows:
            edges = np.flatnonzero(np.diff(found.excess[row] > _NOISY, prepend=False, append=False))
            for start, end in edges.reshape(-1, 2):
                first, stop = start * bins // blocks, end * bins // blocks
                variance, excess = stars.variance[row, first:stop], found.excess[row, start:end].mean()
                variance[variance < UNMEASURED] *= excess
                at_an_end = start <= 1 or end >= blocks - 1
                faults[row].append(
                    Fault("noisy end" if at_an_end else "noisy stretch", first, stop, float(np.sqrt(excess)))
                )
        if len(rows):
            found.put(rows, compare(self.model, stars.take(rows)))


def _smooth_part(
    residual: NDArray[np.float32], variance: NDArray[np.float32], peak: Peak
) -> NDArray[np.float32]:
    """(bins,) a fault of the continuum, which rings on both sides of its peak. Lines in it are left."""
    size, weight = max(int(peak.width / 4), 3), np.where(variance < UNMEASURED, np.float32(1), np.float32(0))
    limit = 2 * abs(peak.height)
    smooth = uniform_filter1d(residual.clip(-limit, limit), size) / uniform_filter1d(weight, size).clip(0.1)
    beyond = np.abs(np.arange(len(residual)) - peak.center) - (peak.stop - peak.first) / 2
    return np.asarray(smooth * np.clip(2 - beyond / peak.width, 0, 1), np.float32)


def _leave_out(variance: NDArray[np.float32], bins: slice) -> None:
    """Make gaps of some of one star's bins, unless too little of it would be left."""
    measured = variance < UNMEASURED
    if measured.sum() - measured[bins].sum() >= (1 - _MOST_LEFT_OUT) * len(variance):
        variance[bins] = UNMEASURED
