"""Grouping outliers by what is odd about them."""

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.stretches import name_peak, strongest_peak
from oddstar.discovery.surprise.filters import UNMEASURED
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.discovery.surprise.score import compare

_ALIKE = 0.35  # Least mean similarity between two groups that are joined.
_ADOPTED = 0.45  # Least similarity of a stray to a family's mean.
_NAMED = 3
_NAMED_SHARE = 0.5  # Of the first stretch's significance.


def group_signatures(
    signature: NDArray[np.float32], surprise: NDArray[np.floating], count: int
) -> tuple[list[NDArray[np.int64]], NDArray[np.int64]]:
    """Up to `count` families by average linkage, those with the most surprise in all first.

    Returns
    -------
    families : each at least two indices into `signature`, the most typical first
    strays : the indices of the rest
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    everyone = np.arange(len(signature))
    if len(signature) < 2:
        return [], everyone
    distance = squareform(1 - signature @ signature.T, checks=False).clip(0)
    group = fcluster(linkage(distance, "average"), 1 - _ALIKE, "distance")
    total = np.bincount(group, surprise) * (np.bincount(group) > 1)
    kept = np.argsort(-total, kind="stable")[: min(count, np.count_nonzero(total))]
    if not len(kept):
        return [], everyone
    means = np.array([signature[group == number].mean(axis=0) for number in kept])
    similarity = signature @ (means / np.linalg.norm(means, axis=1, keepdims=True)).T
    adopted = ~np.isin(group, kept) & (similarity.max(axis=1) >= _ADOPTED)
    group[adopted] = kept[similarity[adopted].argmax(axis=1)]
    members = [everyone[group == number] for number in kept]
    families = [rows[np.argsort(-similarity[rows, i], kind="stable")] for i, rows in enumerate(members)]
    return sorted(families, key=lambda rows: -surprise[rows].sum()), everyone[~np.isin(group, kept)]


def describe_family(
    model: SurpriseModel,
    flux: NDArray[np.float32],
    flux_error: NDArray[np.float32] | None,
    resolving_power: float | None,
) -> str:
    """The strongest departures that some stars, (n, bins), have in common."""
    comparison = compare(model, flux, flux_error)
    measured = np.count_nonzero(comparison.variance < UNMEASURED, axis=0).clip(1).astype(np.float32)
    sigma, residual = comparison.sigma.mean(axis=0), comparison.residual.sum(axis=0) / measured
    variance = np.median(comparison.variance, axis=0)
    mean_flux = np.ma.masked_invalid(flux).mean(axis=0).filled(np.nan)
    peaks = [strongest_peak(sigma, residual, variance, model.scatter.row_gain)]
    while len(peaks) < _NAMED:
        width = peaks[-1].bins.stop - peaks[-1].bins.start
        variance[max(peaks[-1].bins.start - width, 0) : peaks[-1].bins.stop + width] = UNMEASURED
        peak = strongest_peak(sigma, residual, variance, model.scatter.row_gain)
        if peak.evidence < 0 or abs(peak.sigma) < _NAMED_SHARE * abs(peaks[0].sigma):
            break
        peaks.append(peak)
    stretches = (name_peak(peak, model.wavelength, mean_flux, residual, resolving_power) for peak in peaks)
    return "; ".join(dict.fromkeys(stretch.description for stretch in stretches))
