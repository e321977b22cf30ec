"""Grouping outliers by what is odd about them."""

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.examining import examine
from oddstar.discovery.model import DiscoveryModel
from oddstar.discovery.observed import UNMEASURED
from oddstar.discovery.stretches import name_peak
from oddstar.discovery.surprise.comparison import Response
from oddstar.discovery.surprise.peaks import Peak, strongest_peaks
from oddstar.spectra.spectra import PreparedSpectra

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


def describe_family(model: DiscoveryModel, spectra: PreparedSpectra) -> str:
    """The strongest departures that some stars have in common."""
    cleaned = examine(model, spectra).cleaned
    measured = cleaned.found.variance < UNMEASURED
    flux, residual = (
        np.ma.array(values, mask=~measured).mean(axis=0).filled(np.nan).astype(np.float32)
        for values in (cleaned.stars.flux, cleaned.found.residual)
    )
    response = Response(
        *(np.median(values, axis=0, keepdims=True) for values in vars(cleaned.response).values())
    )
    variance = np.median(cleaned.found.variance, axis=0, keepdims=True)
    peaks: list[Peak] = []
    for _ in range(_NAMED):
        (peak,) = strongest_peaks(
            model.cleaner.model, response, np.nan_to_num(residual)[None], variance, 0 if peaks else -np.inf
        )
        if not peak or (peaks and abs(peak.sigma) < _NAMED_SHARE * abs(peaks[0].sigma)):
            break
        peaks += [peak] * (not any(peak.overlaps(other) for other in peaks))
        width = peak.stop - peak.first
        variance[0, max(peak.first - width, 0) : peak.stop + width] = UNMEASURED
    stretches = (name_peak(model.cleaner.places, peak, flux, flux - residual) for peak in peaks)
    return "; ".join(dict.fromkeys(stretch.description for stretch in stretches))
