"""The forest as a scikit-learn estimator, for any matrix."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from oddstar.metric.leaves import find_leaves
from oddstar.metric.sampling import choose
from oddstar.metric.settings import ForestSettings
from oddstar.metric.training import train_forest
from oddstar.metric.weirdness import count_leaves, weirdness


class UnsupervisedForest(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A random forest that learns which rows are alike by telling them from fakes.

    Each column of a fake is drawn independently from the real values in that column. The distance between
    two rows is the share of trees in which their leaves differ. The defaults are the paper's.

    Parameters
    ----------
    n_estimators : number of trees
    max_features : the columns tried at each split, as in scikit-learn: a float is a share of them and an
        integer their number; or ``"sqrt"``, ``"log2"``, or None for all
    min_samples_split : a node with fewer distinct training rows becomes a leaf
    max_real : most rows to train on
    fake_share : fakes for each real training row
    random_state : seeds the choice of rows, the fakes and the trees

    Attributes
    ----------
    forest_ : the trees, as plain arrays
    accuracy_ : share of held-out real and fake rows that are told apart rightly
    training_rows_ : the rows of `X` that it trained on
    weirdness_ : (rows,) each fitted row's mean distance to all the others
    leaf_counts_ : (trees, leaves) number of fitted rows in each leaf
    """

    def __init__(
        self,
        n_estimators: int = ForestSettings.trees,
        *,
        max_features: float | str | None = ForestSettings.max_features,
        min_samples_split: int = ForestSettings.min_samples_split,
        max_real: int = ForestSettings.max_real,
        fake_share: float = ForestSettings.fake_share,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_split = min_samples_split
        self.max_real = max_real
        self.fake_share = fake_share
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None, *, source_id: ArrayLike | None = None) -> Self:
        """Train on finite (rows, columns) data.

        With `source_id`, training rows are chosen by their ids as in an atlas, and their order is irrelevant.
        """
        flux = validate_data(self, X, dtype=np.float32, ensure_min_samples=2)
        share = _share(self.max_features, flux.shape[1])
        settings = ForestSettings(
            self.n_estimators, share, self.min_samples_split, self.max_real, self.fake_share
        )
        ids = np.arange(len(flux)) if source_id is None else np.asarray(source_id)
        if ids.shape != (len(flux),):
            raise ValueError(f"source_id has shape {ids.shape}, but X has {len(flux)} rows.")
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        self.training_rows_ = choose(ids, settings.max_real, int(seed), "training")
        self.forest_ = train_forest(flux[self.training_rows_], settings, int(seed))
        self.accuracy_ = self.forest_.accuracy
        leaves = find_leaves(self.forest_, flux)
        self.leaf_counts_ = count_leaves(leaves, self.forest_.max_leaves)
        self.weirdness_ = weirdness(leaves, self.leaf_counts_, counted=True)
        self._n_features_out = settings.trees
        return self

    def apply(self, X: ArrayLike) -> NDArray[np.uint16]:
        """(rows, trees) the leaf of each row in each tree."""
        check_is_fitted(self)
        return find_leaves(self.forest_, validate_data(self, X, dtype=np.float32, reset=False))

    def transform(self, X: ArrayLike) -> NDArray[np.uint16]:
        """The same as `apply`, for pipelines. Compare the rows by Hamming distance."""
        return self.apply(X)

    def weirdness(self, X: ArrayLike) -> NDArray[np.float64]:
        """(rows,) mean distance of new rows to all fitted rows. For the fitted rows, see `weirdness_`."""
        return weirdness(self.apply(X), self.leaf_counts_, counted=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


def _share(max_features: Any, columns: int) -> Any:
    """The share of the columns that scikit-learn's forests would try."""
    named = {"sqrt": int(columns**0.5), "log2": max(1, int(np.log2(columns))), None: columns}
    count = named.get(max_features, max_features)
    # The forest rounds down.
    return (
        min(1.0, max(1e-4, (count + 0.25) / columns))
        if isinstance(count, int | np.integer) and count > 0
        else count
    )
