"""How far a star's weirdness and rank would move in another forest of the same size."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from oddstar.threads import map_chunks

RANK_CONFIDENCE = 0.95
_STARS = 512


def weirdness_error(
    leaves: NDArray[np.uint16], counts: NDArray[np.int64], *, counted: bool
) -> NDArray[np.float64]:
    """(n,) standard error of weirdness, which is a mean over independent trees: ``std / sqrt(trees)``.

    It holds the training stars and the fakes fixed, and is NaN for a forest of one tree.

    Parameters
    ----------
    leaves : (n, trees)
    counts : (trees, max_leaves) stars in each leaf, over the whole atlas
    counted : whether these stars are among those counted
    """
    trees, max_leaves = counts.shape
    if trees == 1:
        return np.full(len(leaves), np.nan)
    offset = np.arange(trees) * max_leaves
    share = (counts / (int(counts[0].sum()) - counted)).astype(np.float32)
    spread = map_chunks(
        lambda rows: share.take(leaves[rows] + offset).std(axis=1, ddof=1), len(leaves), _STARS
    )
    return np.concatenate([np.empty(0), *spread]) / np.sqrt(trees)


def rank_range(
    weirdness: NDArray[np.floating], error: NDArray[np.floating]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The best and the worst rank (1 is the weirdest) within each star's 95% interval of weirdness.

    Parameters
    ----------
    weirdness, error : (n,) of all stars of an atlas. An unknown error gives the whole range of ranks.
    """
    margin = NormalDist().inv_cdf(0.5 + RANK_CONFIDENCE / 2) * np.nan_to_num(error, nan=1)
    descending = np.sort(-weirdness)
    best = np.searchsorted(descending, -(weirdness + margin), side="left") + 1
    worst = np.searchsorted(descending, -(weirdness - margin), side="right")
    return best.astype(np.int64), worst.astype(np.int64)
