"""Features of known strength, written into real spectra."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.spectra.preparation import fill_gaps
from oddstar.spectra.resampling import SPEED_OF_LIGHT

Floats = NDArray[np.float32]
Injected = tuple[Floats, Floats | None, float]
"""(n, bins) flux and errors, and the factor by which the S/N has risen."""

_CONTINUUM_WIDTHS = 20


@dataclass(frozen=True, eq=False)
class GaussianLine:
    """A Gaussian. A positive strength adds that share of the continuum; a negative one absorbs that share."""

    unit: ClassVar[str] = "peak over continuum"
    strengths: ClassVar[tuple[float, ...]] = (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2)
    limits: ClassVar[tuple[float, float]] = (-1, 1000)

    wavelength: NDArray[np.float64] = field(repr=False)
    center: float
    fwhm: float

    def __post_init__(self) -> None:
        first, last = self.wavelength[[0, -1]]
        if not first < self.center < last:
            raise InputError(
                f"The spectra cover {first:g} to {last:g} nm, and not {self.center:g}. Use vacuum nm."
            )
        step = float(np.interp(self.center, self.wavelength, np.gradient(self.wavelength)))
        if not step <= self.fwhm <= last - first:
            raise InputError(
                f"The line's FWHM must be from one bin, {step:.3g} nm, to {last - first:.4g} nm."
            )

    def __str__(self) -> str:
        return f"a Gaussian line at {self.center:g} nm with a FWHM of {self.fwhm:g} nm"

    def inject(self, flux: Floats, flux_error: Floats | None, strength: float) -> Injected:
        offset = (self.wavelength - self.center) / self.fwhm
        around = fill_gaps(flux)[:, np.abs(offset) <= _CONTINUUM_WIDTHS]
        base = flux if strength < 0 else np.median(around, axis=1, keepdims=True)
        return flux + base * (strength * 0.5 ** (4 * offset**2)).astype(np.float32), flux_error, 1.0


@dataclass(frozen=True, eq=False)
class Companion:
    """The next star's spectrum, shifted to the red and to the blue in turn."""

    unit: ClassVar[str] = "the companion's share of the light"
    strengths: ClassVar[tuple[float, ...]] = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5)
    limits: ClassVar[tuple[float, float]] = (0, 0.5)

    wavelength: NDArray[np.float64] = field(repr=False)
    velocity: float

    def __post_init__(self) -> None:
        if not abs(self.velocity) < SPEED_OF_LIGHT / 10:
            raise InputError(f"A companion's velocity is in km/s, and under 30,000, not {self.velocity:g}.")

    def __str__(self) -> str:
        return f"a companion (another star of like S/N) at +/-{abs(self.velocity):g} km/s"

    def inject(self, flux: Floats, flux_error: Floats | None, strength: float) -> Injected:
        share, own = np.float32(strength), np.float32(1 - strength)
        error = None if flux_error is None else np.hypot(own * flux_error, share * self._others(flux_error))
        return own * flux + share * self._others(flux), error, float(1 / np.hypot(own, share))

    def _others(self, values: Floats) -> Floats:
        stretches = 1 + np.resize([1, -1], len(values)) * self.velocity / SPEED_OF_LIGHT
        # A star without errors lends those of the star that it is added to.
        others = np.roll(values, -1, axis=0)
        others = np.where(np.isnan(others).all(axis=1, keepdims=True), values, others)
        pairs = zip(stretches, fill_gaps(others), strict=True)
        return np.array(
            [np.interp(self.wavelength / by, self.wavelength, row) for by, row in pairs], np.float32
        )


@dataclass(frozen=True, eq=False)
class MeanResidual:
    """What a sample's stars have beyond the other stars that most resemble them."""

    unit: ClassVar[str] = "times the sample's mean"
    strengths: ClassVar[tuple[float, ...]] = (0.06, 0.12, 0.25, 0.5, 1, 2)
    limits: ClassVar[tuple[float, float]] = (-1000, 1000)

    wavelength: NDArray[np.float64] = field(repr=False)
    residual: Floats

    def __str__(self) -> str:
        peak = np.abs(self.residual).argmax()
        size, place = self.residual[peak], self.wavelength[peak]
        return f"the sample's mean residual (at most {size:+.3g} in flux, at {place:.2f} nm)"

    def inject(self, flux: Floats, flux_error: Floats | None, strength: float) -> Injected:
        return flux + np.float32(strength) * self.residual, flux_error, 1.0


Feature = GaussianLine | Companion | MeanResidual
