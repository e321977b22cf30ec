"""Setting stars against what stars like them lead one to expect."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.observed import UNMEASURED, Observed, PerStar, typical_variance
from oddstar.discovery.surprise.calibration import broad_gain
from oddstar.discovery.surprise.evidence import level_rows, measure_noise, standardize
from oddstar.discovery.surprise.filters import climb, filter_bank
from oddstar.discovery.surprise.local_models import FOLDS, fold_of, remoteness
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.discovery.surprise.patterns import apply_patterns
from oddstar.discovery.surprise.prediction import predict
from oddstar.kernels import kernel

BankArrays = tuple[NDArray[np.int64], NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]
"""For kernels: where each row of filters starts, the local models' spread, and the filters' `Scatter`."""
ResponseArrays = tuple[NDArray[np.float32], ...]
"""For kernels: the fields of a `Response`."""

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

    @classmethod
    def blank(cls, count: int, bins: int) -> Self:
        """Room for `count` stars, not yet filled."""
        bank = filter_bank(bins)
        lengths = 3 * [len(bank)] + 2 * [len(bank.shapes)] + [bins]
        return cls(*(np.empty((count, length), np.float32) for length in lengths))

    @property
    def arrays(self) -> ResponseArrays:
        return self.amplitude, self.noise, self.sigma, self.model_share, self.square, self.unrest

    def without_widest(self) -> Self:
        """With the widest filters silent, since their variance holds only for a fit to all bins."""
        self.sigma[:, filter_bank(self.unrest.shape[1]).widest] = 0
        return self


def compare(model: SurpriseModel, stars: Observed, among: NDArray[np.bool_] | None = None) -> Residuals:
    """Predict each star from the neighborhoods nearest to it, and keep the closest prediction.

    `among` marks the neighborhoods that may be used.
    """
    coefficients = model.survey.fit(stars)
    candidates = FOLDS * model.nearest(coefficients, _CANDIDATES, among) + fold_of(stars.flux)[:, None]
    gain = broad_gain(model.correlation)
    which, local, residual = predict(model.local, candidates, stars.flux, stars.variance, gain)
    variance, excess = measure_noise(residual, stars.variance, model.row_gain[0])
    return Residuals(coefficients, which, local, residual, variance, excess)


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
    response = Response.blank(*found.residual.shape)
    fill_response(
        bank_arrays(model),
        found.which,
        found.local_coefficients,
        found.residual,
        found.variance,
        response.arrays,
    )
    return response


def bank_arrays(model: SurpriseModel) -> BankArrays:
    scatter = model.filter_scatter
    return filter_bank(len(model.wavelength)).starts, model.local.spread, scatter.gain, scatter.error


@kernel
def fill_response(
    bank: BankArrays,
    which: NDArray[np.int64],
    coefficients: NDArray[np.float32],
    residual: NDArray[np.float32],
    variance: NDArray[np.float32],
    response: ResponseArrays,
) -> None:
    """The kernel of `respond`. One star at a time goes through all steps, and so stays in the cache."""
    starts, spread, gain, error = bank
    amplitude, noise, sigma, row_share, square, unrest = response
    remote, share = remoteness(spread, which, coefficients), np.empty((1, starts[-1]), np.float32)
    for star in range(len(which)):
        one, near = slice(star, star + 1), np.full(1, which[star] // FOLDS)
        climb(residual[one], variance[one], starts, amplitude[one], noise[one])
        standardize(amplitude[one], noise[one], remote[one], near, gain, error, sigma[one], share)
        level_rows(sigma[one], share, starts, row_share[one], square[one], unrest[one])


def pattern_sigma(model: SurpriseModel, found: Residuals, response: Response) -> NDArray[np.float32]:
    """(n, patterns + 1) the signed significance of each multiplet, and last of broader lines."""
    _, noise, agreed = apply_patterns(
        model.patterns, model.broadening, found.which, found.residual, found.variance * response.unrest
    )
    remote = remoteness(model.local.spread, found.which, found.local_coefficients)
    scatter, (sigma, share) = model.pattern_scatter, np.empty((2, *agreed.shape), np.float32)
    standardize(agreed, noise, remote, found.which // FOLDS, scatter.gain, scatter.error, sigma, share)
    return np.asarray(sigma)
