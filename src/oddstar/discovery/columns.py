"""The columns that the discovery model gives to any star."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.discovery.defects.places import DEFECT_KINDS
from oddstar.discovery.examining import examine
from oddstar.discovery.model import DiscoveryModel
from oddstar.discovery.observed import batch_size, observe
from oddstar.discovery.rarity import distances
from oddstar.discovery.surprise.local_models import FOLDS
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.discovery.tails import as_sigma
from oddstar.discovery.velocities.correlation import Velocities, measure_velocities
from oddstar.discovery.verdicts import POSSIBLE, judge
from oddstar.spectra.resampling import SPEED_OF_LIGHT
from oddstar.spectra.spectra import PreparedSpectra
from oddstar.threads import map_chunks

_TEXTS = ("verdict", "feature_kind", "defects")
_GUESSED_BINS, _GUESSED_AT_ONCE = 64, 2048
_SEEN = 0.25  # The least correlation that gives a velocity.


def discovery_columns(model: DiscoveryModel, spectra: PreparedSpectra) -> dict[str, Any]:
    """The three scores, ``verdict``, ``feature_wavelength``, ``feature_kind`` and ``defects``.

    Scores are in sigma by the survey's own distribution. A star's values depend on it and the model alone.
    """

    order = _alike_together(model.cleaner.model, spectra.flux)

    def columns(rows: slice) -> dict[str, Any]:
        examined = examine(model, spectra.take(order[rows]))
        findings = judge(model, examined)
        stretch = 1 + examined.cleaned.shift / SPEED_OF_LIGHT
        kinds = ({fault.kind for fault in one.faults} for one in findings)
        return {
            **{name: as_sigma(getattr(examined, name)) for name in ("oddness", "surprise", "rarity")},
            "verdict": [one.verdict for one in findings],
            "feature_wavelength": stretch * [one.feature_wavelength for one in findings],
            "feature_kind": [one.feature_kind for one in findings],
            "defects": ["; ".join(kind for kind in DEFECT_KINDS if kind in its) or None for its in kinds],
        }

    parts = map_chunks(columns, len(spectra), batch_size(spectra.flux))
    back = np.argsort(order)
    return {
        name: pl.Series(name, [text for part in parts for text in part[name]], pl.String).gather(back)
        if name in _TEXTS
        else np.concatenate([part[name] for part in parts])[back]
        for name in parts[0]
    }


def _alike_together(model: SurpriseModel, flux: NDArray[np.float32]) -> NDArray[np.int64]:
    """The rows, by a guess at their neighborhoods from a few bins.

    Then a batch's models stay in the cache, and the extra steps for rare stars are taken in few batches.
    """
    some = slice(None, None, max(1, flux.shape[1] // _GUESSED_BINS))
    means = np.ascontiguousarray(model.local.mean[::FOLDS, some].T)

    def guess(rows: slice) -> NDArray[np.int64]:
        return distances(observe(flux[rows, some], None).flux, means).argmin(axis=1)

    return np.argsort(np.concatenate(map_chunks(guess, len(flux), _GUESSED_AT_ONCE)), kind="stable")


def velocity_columns(
    model: DiscoveryModel, flux: NDArray[np.float32], flux_error: NDArray[np.float32] | None
) -> list[NDArray[np.float64]]:
    """``velocity``, ``second_velocity``, ``double_lined`` and ``broadening``, from (n, bins) spectra."""
    fits = model.cleaner.model

    def columns(rows: slice) -> NDArray[np.float64]:
        stars = observe(flux[rows], None if flux_error is None else flux_error[rows])
        found = measure_velocities(model.cleaner.templates, fits, stars, fits.survey.fit(stars))
        return speeds(found, as_sigma(model.double_evidence(found)))

    return list(np.hstack(map_chunks(columns, len(flux), batch_size(flux))))


def speeds(found: Velocities, double_lined: NDArray[np.float64]) -> NDArray[np.float64]:
    """(4, n) the `velocity_columns`, NaN where the correlation shows no lines, or no second set."""
    seen = found.clear & (found.match >= _SEEN)
    double = found.clear & (found.match >= 2 * _SEEN) & (double_lined >= POSSIBLE) & (found.second > 0)
    first = np.where(double, found.pair[:, 0], np.where(seen, found.velocity, np.nan))
    return np.stack(
        [
            first,
            np.where(double, found.pair[:, 1], np.nan),
            double_lined,
            np.where(seen & ~double, found.broadening, np.nan),
        ]
    )
