"""One coarse model of all of a survey's stars, whose coefficients say which stars are alike."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.observed import UNMEASURED, Observed, typical_variance
from oddstar.discovery.surprise.local_models import CONTINUUM_TERMS, continuum_shapes
from oddstar.discovery.surprise.prediction import LowRankModels, predict
from oddstar.metric.stored import StoredArrays

RANK = 16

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

    def fit(self, stars: Observed) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Each star's coefficients, those of the continuum aside, and its residual."""
        variance = stars.variance + np.float32(self.floor) * self.profile**2
        found, residual = predict(self.components, np.zeros(len(variance), np.int64), stars.flux, variance)
        return found[:, self.continuum_terms :], residual

    def trust(self, stars: Observed) -> NDArray[np.float32]:
        """(n, bins) 1 for a bin with the usual noise, and toward 0 for a noisier one or a gap."""
        noise = typical_variance(stars.variance).astype(np.float32)[:, None]
        return np.asarray(np.minimum(_NOISY_BIN * noise * self.profile**2 / stars.variance, 1))

    def place(self, coefficients: NDArray[np.float32]) -> NDArray[np.float32]:
        """Coefficients half way to being standardized.

        Unscaled, temperature would be all that counts; fully standardized, noise would count as much.
        """
        return np.asarray(coefficients / np.sqrt(self.spread), np.float32)


def fit_survey_model(
    wavelength: NDArray[np.float64], stars: Observed, rng: np.random.Generator
) -> SurveyModel:
    """From a few thousand stars. Noisy stars, noisy bins, spikes and extreme stars have little say."""
    noise, measured = typical_variance(stars.variance), stars.variance < UNMEASURED
    relative = np.where(measured, stars.variance / noise[:, None].astype(np.float32), UNMEASURED)
    profile = np.sqrt(np.median(relative[:500], axis=0)).clip(*_PROFILE_LIMITS).astype(np.float32)
    cleaner = np.sort(np.argsort(noise, kind="stable")[: max(1, round(_CLEANER * len(noise)))])
    flux, measured = stars.flux[cleaner], measured[cleaner]
    usual = np.ma.median(np.ma.array(flux[:500], mask=~measured[:500]), axis=0).filled(1)
    flux = without_spikes(np.where(measured, flux, usual).astype(np.float32))

    flat = _is_flat(usual)
    terms = (
        max(CONTINUUM_TERMS, round(np.log(wavelength[-1] / wavelength[0]) / _CONTINUUM_SCALE)) if flat else 1
    )
    continuum = continuum_shapes(usual / profile, min(terms, _MOST_CONTINUUM_TERMS))
    centered = (flux - usual) / profile
    centered -= centered @ continuum.T @ continuum
    distance = np.linalg.norm(centered, axis=1) + np.float32(1e-12)
    centered *= np.minimum(1, np.quantile(distance, _TAMED) / distance)[:, None]
    shift = centered.mean(axis=0)
    basis, spread = _components(centered - shift, rng)

    continuum = continuum[:CONTINUUM_TERMS]
    basis = np.vstack([continuum, basis])
    spread = np.concatenate([np.full(len(continuum), float(len(usual))), _LOOSE * spread])
    unlimited = np.tile([-np.inf, np.inf], (len(basis), 1))
    model = LowRankModels.single(usual + shift * profile, basis * profile, spread, unlimited, len(basis))
    return SurveyModel(model, len(continuum), profile, _FLOOR * float(np.median(noise)), flat)


def without_spikes(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """(n, bins) the running median of three bins."""
    padded = np.pad(values, ((0, 0), (1, 1)), "reflect")
    left, right = padded[:, :-2], padded[:, 2:]
    return np.clip(values, np.minimum(left, right), np.maximum(left, right))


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
