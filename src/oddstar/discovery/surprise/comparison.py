"""Setting stars against what stars like them lead one to expect."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.observed import UNMEASURED, Observed, PerStar, typical_variance
from oddstar.discovery.surprise.calibration import broad_gain
from oddstar.discovery.surprise.evidence import level_rows, measure_noise, standardize
from oddstar.discovery.surprise.filters import apply_filters, filter_bank
from oddstar.discovery.surprise.local_models import FOLDS, fold_of, remoteness
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.discovery.surprise.patterns import apply_patterns, broadening_of
from oddstar.discovery.surprise.prediction import predict

_CANDIDATES = 2


@dataclass(frozen=True, eq=False)
class Residuals(PerStar):
    """n stars less their predictions, in units of their levels."""

    coefficients: NDArray[np.float32]
    """(n, rank) in the model of the whole survey."""
    which: NDArray[np.int64]
    """(n,) the model in `SurpriseModel.local` that predicts each."""
    local_coefficients: NDArray[np.float32]
    residual: NDArray[np.float32]
    """(n, bins) flux minus prediction, zero in gaps."""
    variance: NDArray[np.float32]
    """(n, bins) of the noise, as measured on the residual; `UNMEASURED` in gaps."""
    excess: NDArray[np.float32]
    """(n, blocks) how much noisier each block is than the star's errors and its other bins suggest."""

    @property
    def log_noise(self) -> NDArray[np.float64]:
        """(n,) the log of each star's typical noise variance."""
        return np.log(typical_variance(self.variance))

    @property
    def misfit(self) -> NDArray[np.float64]:
        """(n,) the mean squared residual, under weights that add up to 1."""
        weight = 1 / self.variance
        return np.asarray((self.residual**2 * weight).sum(axis=1) / weight.sum(axis=1), float)


@dataclass(frozen=True, eq=False)
class Response(PerStar):
    """The bank of filters on n residuals. The first four are (n, filters)."""

    amplitude: NDArray[np.float32]
    noise: NDArray[np.float32]
    """The variance of the bins under each filter."""
    sigma: NDArray[np.float32]
    """Signed significance: against noise, the model's error, and the filters around it in the same star."""
    model_share: NDArray[np.float32]
    """(n, rows) the part of each row's variance that is the model's error."""
    square: NDArray[np.float32]
    """(n, rows) each row's mean squared significance, against noise and the model's error alone."""
    unrest: NDArray[np.float32]
    """(n, bins) how much more the narrow filters scatter around each bin than they should; at least 1."""

    def without_widest(self) -> Self:
        """With the widest filters silent, since their variance holds only for a fit to all bins."""
        self.sigma[:, filter_bank(self.unrest.shape[1]).widest] = 0
        return self


def compare(model: SurpriseModel, stars: Observed, among: NDArray[np.bool_] | None = None) -> Residuals:
    """Predict each star from the neighborhoods nearest to it, and keep the closest prediction.

    `among` marks the neighborhoods that may be used.
    """
    coefficients, _ = model.survey.fit(stars)
    distance = model.distances(coefficients)
    allowed = np.arange(len(model.centers)) if among is None else np.flatnonzero(among)
    nearest = allowed[np.argsort(distance[:, allowed], axis=1, kind="stable")[:, :_CANDIDATES]]
    candidates = FOLDS * nearest.T + fold_of(stars.flux)
    gain = broad_gain(model.correlation)
    fits = [predict(model.local, np.array(which), stars.flux, stars.variance, gain) for which in candidates]
    best = np.argmin([(residual**2 / stars.variance).sum(axis=1) for _, residual in fits], axis=0)
    rows = np.arange(len(best))
    local, residual = (np.stack(part)[best, rows] for part in zip(*fits, strict=True))
    variance, excess = measure_noise(residual, stars.variance, model.row_gain[0])
    return Residuals(coefficients, candidates[best, rows], local, residual, variance, excess)


def without(
    model: SurpriseModel, stars: Observed, found: Residuals, left_out: NDArray[np.bool_]
) -> Residuals:
    """The same stars and models, fitted again without some bins, (n, bins), which then count as gaps."""
    variance = np.where(left_out, UNMEASURED, found.variance)
    local, residual = predict(model.local, found.which, stars.flux, variance, broad_gain(model.correlation))
    return replace(found, local_coefficients=local, residual=residual, variance=variance)


def apart_from(
    model: SurpriseModel, stars: Observed, left_out: NDArray[np.bool_], among: NDArray[np.bool_] | None = None
) -> Residuals:
    """The residuals of all bins, from a prediction on which those `left_out`, (n, bins), could not pull."""
    found = compare(model, replace(stars, variance=np.where(left_out, UNMEASURED, stars.variance)), among)
    measured, kept = stars.variance < UNMEASURED, found.variance < UNMEASURED
    scale = (np.where(kept, found.variance, 0) / stars.variance).sum(axis=1) / kept.sum(axis=1).clip(1)
    variance = np.where(
        left_out & measured,
        stars.variance.clip(0, 1e12) * scale[:, None].astype(np.float32).clip(1e-4),
        found.variance,
    )
    residual = np.where(measured, stars.flux - model.local.spectra(found.which, found.local_coefficients), 0)
    return replace(found, residual=residual, variance=variance)


def respond(model: SurpriseModel, found: Residuals) -> Response:
    """Pass residuals through the bank of filters."""
    amplitude, noise = apply_filters(found.residual, found.variance)
    remote = remoteness(model.local, found.which, found.local_coefficients)
    scatter = model.filter_scatter
    sigma, share = standardize(amplitude, noise, remote, found.which // FOLDS, scatter.gain, scatter.error)
    return Response(amplitude, noise, sigma, *level_rows(sigma, share, len(model.wavelength)))


def pattern_amplitudes(
    model: SurpriseModel,
    which: NDArray[np.int64],
    residual: NDArray[np.float32],
    variance: NDArray[np.float32],
) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
    """`apply_patterns`, with the broadening of the mean spectrum that predicts each star."""
    broadening = broadening_of(model.local.mean[which], float(model.resolution[len(model.resolution) // 2]))
    return apply_patterns(model.patterns, broadening, residual, variance)


def pattern_sigma(model: SurpriseModel, found: Residuals, response: Response) -> NDArray[np.float32]:
    """(n, patterns + 1) the signed significance of each multiplet, and last of broader lines."""
    _, noise, agreed = pattern_amplitudes(
        model, found.which, found.residual, found.variance * response.unrest
    )
    remote = remoteness(model.local, found.which, found.local_coefficients)
    scatter = model.pattern_scatter
    return standardize(agreed, noise, remote, found.which // FOLDS, scatter.gain, scatter.error)[0]
