"""How like some examples a star is, by its type, by its residual features, or by both.

Each of the two is a kernel regression that gives the examples 1, and gives 0 to counterexamples and to a
random background of other stars. How well each ranks an example that is left out decides their weights.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import gammaincinv

from oddstar.learning.cells import MAX_CELLS, Floats
from oddstar.learning.embedding import Embedded
from oddstar.learning.gaussian_process import inverse_of, squared_distances
from oddstar.metric.stored import StoredArrays
from oddstar.threads import map_chunks

BACKGROUND = 800
Shared = Literal["type", "feature", "type and feature", "nothing"]

_SIGNATURE = 2 * MAX_CELLS + 64
_REACH = 6.0
_TYPE_RIDGE, _FEATURE_RIDGE, _LABELED_FEATURE_RIDGE = 0.4, 2.0, 0.5
_SHARES = np.array([0, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.45, 1])
_FAR = 0.985  # The quantile of distance from the middle of the survey.
_SIGNIFICANT = 5.5  # Sigma. A lone example with a feature this strong is matched by it.
_TAIL = 0.03
_DECOYS = 40
_PROBES = 24
_MAIN = 3
_IN_CACHE = 128


@dataclass(frozen=True, eq=False)
class Likeness(StoredArrays):
    """A fitted likeness, which is 1 for the examples themselves and about 0 for a random star."""

    rows: NDArray[np.int64]
    """(m,) the examples, then the counterexamples, then the background."""
    weights: Floats
    """(2, m) of each of those stars, in the kernels of type and of features."""
    held_out: NDArray[np.float64]
    """(m,) the likeness of each, from the others alone."""
    shared: Shared
    """What the examples have in common, beyond chance."""
    by_chance: Floats
    """The likeness of background stars to as many random stars as there are examples."""

    def of(self, stars: Embedded, atlas: Embedded) -> NDArray[np.float64]:
        """(n,) for any stars. `atlas` is what it was fitted on."""
        known = atlas.take(self.rows)
        dense = signatures(known).T.toarray(order="C")

        def likeness(rows: slice) -> Floats:
            by_type, by_feature = _kernels(stars.take(rows), known, dense)
            return by_type @ self.weights[0] + by_feature @ self.weights[1]

        return np.concatenate([np.empty(0), *map_chunks(likeness, len(stars), _IN_CACHE)])

    def of_rows(self, rows: NDArray[np.int64] | None, atlas: Embedded) -> NDArray[np.float64]:
        """For increasing rows of the atlas, or all. A star that it learned from gets its `held_out` value."""
        values = self.of(atlas if rows is None else atlas.take(rows), atlas)
        rows = np.arange(len(atlas)) if rows is None else rows
        _, places, own = np.intersect1d(rows, self.rows, assume_unique=True, return_indices=True)
        values[places] = self.held_out[own]
        return values

    def beyond_chance(self, best: NDArray[np.float64], stars: int) -> int:
        """How many of the `best` likenesses among all `stars`, highest first, are not down to chance.

        That is the last rank that random examples would reach with fewer than half as many stars.
        """
        if self.shared == "nothing":
            return 0
        random = np.sort(self.by_chance)
        expected = stars * (1 - np.searchsorted(random, best) / max(len(random), 1))
        return int(np.flatnonzero(expected < np.arange(1, len(best) + 1) / 2).max(initial=-1)) + 1


def signatures(stars: Embedded) -> csr_array:
    """The stars' signatures as the rows of a sparse matrix, without a copy."""
    starts = np.arange(len(stars) + 1, dtype=np.int32) * stars.peak.shape[1]
    return csr_array((stars.height.ravel(), stars.peak.ravel(), starts), (len(stars), _SIGNATURE))


def shortlist(
    atlas: Embedded, examples: NDArray[np.int64], rows: NDArray[np.int64] | None, count: int
) -> NDArray[np.int64]:
    """Increasing rows among which the `count` likest of `rows` (or of all) are sure enough to be.

    Three quick passes each name that many: by the examples' mean type, by the nearest of a few of them, and
    by their mean signature.
    """
    rows = np.arange(len(atlas)) if rows is None else rows
    if len(rows) <= 3 * count:
        return rows
    known = atlas.take(examples)
    # The survey's own mean is taken off, or stars of the commonest type would come first.
    mean = known.direction.mean(axis=0) - atlas.direction[:: len(atlas) // 5000 + 1].mean(axis=0)
    probes = np.vstack([mean, known.direction[:: -(-len(known) // _PROBES)]])

    def by_type(some: slice) -> Floats:
        cosine = probes @ atlas.direction[some].T
        return np.stack([cosine[0], cosine[1:].max(axis=0)])

    scores = [
        *np.hstack(map_chunks(by_type, len(atlas), 16_384)),
        signatures(atlas) @ signatures(known).sum(axis=0),
    ]
    return np.unique([rows[np.argpartition(score[rows], -count)[-count:]] for score in scores])


def fit_likeness(
    atlas: Embedded, examples: NDArray[np.int64], others: NDArray[np.int64], background: NDArray[np.int64]
) -> Likeness:
    """From rows of the atlas: examples, counterexamples, and random stars that are mostly not examples."""
    labeled, count = np.concatenate([examples, others]), len(examples)
    rows = np.concatenate([labeled, background[~np.isin(background, labeled)]])
    known, is_labeled = atlas.take(rows), np.arange(len(rows)) < len(labeled)
    ridge = np.array(
        [np.full(len(rows), _TYPE_RIDGE), np.where(is_labeled, _LABELED_FEATURE_RIDGE, _FEATURE_RIDGE)]
    )
    target = _targets(count, is_labeled)
    weights, held_out = np.empty((2, 2, *target.shape))
    for view, kernel in enumerate(_kernels(known, known, signatures(known).T.toarray(order="C"))):
        inverse = inverse_of(kernel + np.diag(ridge[view]))[0]
        weights[view] = target @ inverse
        held_out[view] = target - weights[view] / inverse.diagonal()
    scatter = held_out[:, 0, count:].std(axis=1) + 1e-9 if len(rows) > count else np.ones(2)
    share, shared = _what_is_shared(held_out[:, 0] / scatter[:, None], known, count)
    mix = np.array([1 - share, share]) / scatter
    fitted = np.tensordot(mix, target - weights * ridge[:, None], 1)
    unit = np.maximum((fitted * target).sum(axis=1) / target.sum(axis=1), 1e-9)
    likeness = np.tensordot(mix, held_out, 1) / unit[:, None]
    by_chance = likeness[1:][(target[1:] == 0) & ~is_labeled].astype(np.float32)
    return Likeness(
        rows, (mix[:, None] * weights[:, 0] / unit[0]).astype(np.float32), likeness[0], shared, by_chance
    )


def _log_tail(values: NDArray[np.float64], random: NDArray[np.float64]) -> NDArray[np.float64]:
    """The log of the share of `random` values that are higher. Past their top 3% it falls as a power law."""
    ordered = np.sort(random)
    tail = ordered[int(len(ordered) * (1 - _TAIL)) :]
    counted = np.log((len(ordered) - np.searchsorted(ordered, values) + 1) / (len(ordered) + 1))
    beyond = np.maximum(values - tail[0], 0) / max(np.median(tail) - tail[0], 1e-9)
    return np.where(beyond > 0, np.log(_TAIL) - 3 * np.log1p(beyond * (2 ** (1 / 3) - 1)), counted)


def _kernels(stars: Embedded, known: Embedded, known_signatures: Floats) -> tuple[Floats, Floats]:
    """(n, m) each. Both are valid covariances."""
    apart = np.sqrt(np.maximum(2 - 2 * (stars.direction @ known.direction.T), 0))
    cosine = signatures(stars) @ known_signatures
    # The polynomial is small for the faint resemblance that comes by chance, and for opposite features.
    return np.exp(apart / -_REACH), cosine * (1 + cosine) ** 2 / 4


def _targets(examples: int, is_labeled: NDArray[np.bool_]) -> NDArray[np.float64]:
    """(1 + decoys, m) ones for the examples, and in each further row for as many background stars."""
    free, rng = np.flatnonzero(~is_labeled), np.random.default_rng(0)
    size = min(examples, len(free) // 4)
    target = np.zeros((1 + _DECOYS * bool(size), len(is_labeled)))
    target[0, :examples] = 1
    for decoy in target[1:]:
        decoy[rng.choice(free, size, replace=False)] = 1
    return target


def _what_is_shared(held_out: NDArray[np.float64], known: Embedded, count: int) -> tuple[float, Shared]:
    """The weight of the second kernel, by how high each mix ranks the examples that are left out."""
    if count in (1, len(known)):
        # A class with a strong feature has a component of its own, and its residuals are only leftovers.
        reach = (known.coordinates[:, :_MAIN] ** 2).sum(axis=1)
        in_a_class = np.median(reach[:count]) > np.quantile(reach, _FAR)
        has_a_feature = np.median(known.strength[:count]) > _SIGNIFICANT
        return (0.7, "feature") if has_a_feature and not in_a_class else (0.03, "type")

    def gain(score: NDArray[np.float64]) -> float:
        return float(-_log_tail(score[:count], score[count:]).sum())

    gains = np.array([gain(score) for score in np.c_[1 - _SHARES, _SHARES] @ held_out])
    odds = np.cumsum(np.exp(gains - gains.max()))
    share = float(_SHARES[np.searchsorted(odds, odds[-1] / 2)])
    # For random stars a gain is a sum of `count` unit exponentials. The best of the mixes has several tries.
    chance = gammaincinv(count, 0.95)
    if gains.max() < gammaincinv(count, 0.99):
        return share, "nothing"
    # A feature that many stars have gets a component of its own, so only the first few speak of type.
    main = known.coordinates[:, :_MAIN] / np.arange(1, known.coordinates[:, :_MAIN].shape[1] + 1)
    apart = np.sqrt(squared_distances(main, main[:count])).sum(axis=1)
    if gain(-apart / np.where(np.arange(len(known)) < count, count - 1, count)) < chance:
        return share, "feature"
    return share, "type and feature" if gains[-1] - count > 0.6 * (gains.max() - count) else "type"
