"""One coarse model of all of a survey's stars, whose coefficients say which stars are alike."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.observed import UNMEASURED, Observed, typical_variance
from oddstar.discovery.surprise.local_models import CONTINUUM_TERMS, continuum_shapes
from oddstar.discovery.surprise.prediction import LowRankModels, ModelArrays, fit_star
from oddstar.kernels import kernel, vector_kernel
from oddstar.metric.stored import StoredArrays
from oddstar.spectra.normalization import median_flux

RANK = 16

_MEDIAN_STARS = 500
_FLAT = 1.3  # Most that the top of the mean spectrum varies, in a survey whose continuum was divided out.
_CONTINUUM_SCALE = 0.015  # In the log of wavelength. Nothing wider survives dividing by a continuum.
_MOST_CONTINUUM_TERMS = 100
_PROFILE_LIMITS = (0.3, 30)
_CLEANER = 2 / 3
_TAMED = 0.9  # The quantile of distance from the mean, beyond which a star pulls no harder on a component.
_FLOOR = 0.3  # Of the median star's variance. It keeps a clean star's best bins from ruling its fit.
_NOISY_BIN = 3.0  # Times the variance that the star's other bins and the survey suggest.
_LOOSE = 10  # Times the survey's variance, in the prior of a coefficient.


@dataclass(frozen=True, eq=False)
class SurveyModel(StoredArrays):
    """The mean spectrum and its first principal components."""

    components: LowRankModels
    """One model. Its first `continuum_terms` only bend the continuum."""
    continuum_terms: int
    profile: NDArray[np.float32]
    """(bins,) the usual noise in each bin, over that of a typical bin."""
    floor: float
    """A variance that is added to every star's."""
    flat: bool
    """Whether the spectra come divided by their continuum, so that their broad shape means nothing."""

    @property
    def spread(self) -> NDArray[np.float32]:
        """The survey's standard deviation in each of the coefficients that `fit` gives."""
        return np.sqrt(self.components.spread[0, self.continuum_terms :] / _LOOSE + np.float32(1e-12))

    def fit(self, stars: Observed) -> NDArray[np.float32]:
        """(n, rank) each star's coefficients, those of the continuum aside."""
        found = np.empty((len(stars.flux), self.components.spread.shape[1]), np.float32)
        floor = np.float32(self.floor) * self.profile**2
        _fit(self.components.arrays, stars.flux, stars.variance, floor, found)
        return found[:, self.continuum_terms :].copy()

    def blend(
        self, flux: NDArray[np.float32], variance: NDArray[np.float32], expected: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Move `expected` to `flux`, in place: wholly in bins with the usual noise, and less in noisier ones.

        All are (n, bins).
        """
        usual = (_NOISY_BIN * typical_variance(variance)).astype(np.float32)
        _blend(flux, variance, usual, self.profile**2, expected)
        return expected

    def place(self, coefficients: NDArray[np.float32]) -> NDArray[np.float32]:
        """Coefficients half way to being standardized.

        Unscaled, temperature would be all that counts; fully standardized, noise would count as much.
        """
        return np.asarray(coefficients / np.sqrt(self.spread), np.float32)


@kernel
def _fit(
    model: ModelArrays,
    flux: NDArray[np.float32],
    variance: NDArray[np.float32],
    floor: NDArray[np.float32],
    found: NDArray[np.float32],
) -> None:
    raised = np.empty(len(floor), np.float32)
    for star in range(len(flux)):
        for i in range(len(floor)):
            raised[i] = variance[star, i] + floor[i]
        fit_star(model, np.int64(0), flux[star], raised, 1.0, found[star])


@vector_kernel
def _blend(
    flux: NDArray[np.float32],
    variance: NDArray[np.float32],
    usual: NDArray[np.float32],
    by_bin: NDArray[np.float32],
    expected: NDArray[np.float32],
) -> None:
    for star, noise in enumerate(usual):
        for i in range(len(by_bin)):
            trust = min(noise * by_bin[i] / variance[star, i], np.float32(1))
            expected[star, i] += trust * (flux[star, i] - expected[star, i])


def fit_survey_model(
    wavelength: NDArray[np.float64], stars: Observed, rng: np.random.Generator
) -> SurveyModel:
    """From a few thousand stars. Noisy stars, noisy bins, spikes and extreme stars have little say."""
    noise, measured = typical_variance(stars.variance), stars.variance < UNMEASURED
    some = slice(_MEDIAN_STARS)
    relative = np.where(
        measured[some], stars.variance[some] / noise[some, None].astype(np.float32), UNMEASURED
    )
    profile = np.sqrt(median_flux(relative.T)).clip(*_PROFILE_LIMITS).astype(np.float32)
    del relative
    cleaner = np.sort(np.argsort(noise, kind="stable")[: max(1, round(_CLEANER * len(noise)))])
    flux, measured = stars.flux[cleaner], measured[cleaner]
    usual = np.nan_to_num(median_flux(np.where(measured[some], flux[some], np.nan).T), nan=1)
    np.copyto(flux, usual, where=~measured)
    flux = without_spikes(flux)

    flat = _is_flat(usual)
    terms = (
        max(CONTINUUM_TERMS, round(np.log(wavelength[-1] / wavelength[0]) / _CONTINUUM_SCALE)) if flat else 1
    )
    continuum = continuum_shapes(usual / profile, min(terms, _MOST_CONTINUUM_TERMS))
    centered = np.divide(np.subtract(flux, usual, out=flux), profile, out=flux)
    centered -= centered @ continuum.T @ continuum
    distance = np.linalg.norm(centered, axis=1) + np.float32(1e-12)
    centered *= np.minimum(1, np.quantile(distance, _TAMED) / distance)[:, None]
    shift = centered.mean(axis=0)
    basis, spread = _components(np.subtract(centered, shift, out=centered), rng)

    continuum = continuum[:CONTINUUM_TERMS]
    basis = np.vstack([continuum, basis])
    spread = np.concatenate([np.full(len(continuum), float(len(usual))), _LOOSE * spread])
    unlimited = np.tile([-np.inf, np.inf], (len(basis), 1))
    model = LowRankModels.single(usual + shift * profile, basis * profile, spread, unlimited, len(basis))
    return SurveyModel(model, len(continuum), profile, _FLOOR * float(np.median(noise)), flat)


@vector_kernel
def without_spikes(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """(n, bins) the running median of three bins."""
    smooth = np.empty(values.shape, np.float32)
    for star in range(len(values)):
        row, inner = values[star], smooth[star, 1:]
        for i in range(len(row) - 2):
            left, right = row[i], row[i + 2]
            inner[i] = min(max(row[i + 1], min(left, right)), max(left, right))
        smooth[star, 0], smooth[star, -1] = row[1], row[-2]
    return smooth


def _is_flat(usual: NDArray[np.float32]) -> bool:
    tops = [np.quantile(part, 0.9) for part in np.array_split(usual, min(6, len(usual)))]
    return bool(max(tops) < _FLAT * min(tops))


def _components(
    centered: NDArray[np.float32], rng: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """By subspace iteration: the directions, and the variance along each."""
    directions = rng.standard_normal((centered.shape[1], 2 * RANK), np.float32)
    for _ in range(4):
        directions = np.linalg.qr(centered.T @ (centered @ directions))[0]
    _, size, turn = np.linalg.svd(centered @ directions, full_matrices=False)
    rank = min(RANK, max(1, centered.shape[1] // 4), len(size))
    return turn[:rank] @ directions.T, size[:rank] ** 2 / len(centered) + np.float32(1e-12)
