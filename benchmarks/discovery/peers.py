"""Other outlier scores, each over a grid of settings. A higher score means odder.

The benchmarks report each peer's best setting on the very stars being judged, which favors the peers.
"""

import contextlib
import io
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from robusta_hmf import Robusta
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import NearestNeighbors

from oddstar.spectra.preparation import fill_gaps
from oddstar.threads import chunks

Array = NDArray[np.floating]
Scores = dict[str, dict[str, Array]]
"""By method, then by setting."""
Settings = Iterator[tuple[str, Array]]

_PCA_RANKS = (5, 10, 20, 40, 80)
_ROBUSTA_SCALE = 3.0
_ROBUSTA_STEPS = 20
_ROBUSTA_STARS = 4000
_STARS_PER_GROUP = 400


def _isolation_forest(flux: Array, coefficients: Array) -> Settings:
    inputs = {"flux": flux} | {f"{rank} components": coefficients[:, :rank] for rank in (10, 40, 80)}
    for name, values in inputs.items():
        forest = IsolationForest(n_estimators=300, max_samples=min(len(flux), 2048), random_state=0)
        yield name, -forest.fit(values).score_samples(values)


def _pca_residual(flux: Array, weight: Array, pca: PCA, coefficients: Array) -> Settings:
    for rank in _PCA_RANKS:
        square = (flux - pca.mean_ - coefficients[:, :rank] @ pca.components_[:rank]) ** 2
        yield f"{rank} components", square.mean(axis=1)
        square *= weight
        yield f"{rank} components, chi-square", square.mean(axis=1)
        yield f"{rank} components, largest in sigma", square.max(axis=1)


def _pca_neighbors(weight: Array, coefficients: Array) -> Settings:
    noise = 1 / np.sqrt(weight.mean(axis=1))
    for rank in _PCA_RANKS[1:]:
        for name, scale in (("", 1), (", whitened", coefficients[:, :rank].std(axis=0))):
            distance, _ = NearestNeighbors(n_neighbors=20).fit(coefficients[:, :rank] / scale).kneighbors()
            for k in (1, 5, 20):
                yield f"{rank} components{name}, neighbor {k}", distance[:, k - 1]
                yield f"{rank} components{name}, neighbor {k}, over noise", distance[:, k - 1] / noise


def _robusta_weights(flux: Array, weight: Array, rank: int) -> Array:
    """Each bin's robust weight, from a model of the first few thousand stars."""
    model = Robusta(rank=rank, robust_scale=_ROBUSTA_SCALE, conv_tol=1e-4, target="G", whiten=True)
    weights = []
    with contextlib.redirect_stdout(io.StringIO()):
        model.fit(flux[:_ROBUSTA_STARS], weight[:_ROBUSTA_STARS], max_iter=_ROBUSTA_STEPS)
        for rows in chunks(len(flux), _ROBUSTA_STARS):
            state = model.infer(flux[rows], weight[rows], max_iter=3)[0] if rows.start else None
            weights.append(np.asarray(model.robust_weights(flux[rows], weight[rows], state)))
    return np.concatenate(weights)


def _robusta(flux: Array, weight: Array, temperature: Array) -> Settings:
    """One model of all stars, and one for each range of temperature, as its authors bin their stars."""
    summaries: dict[str, Callable[[Array], Array]] = {
        "mean": lambda weights: weights.mean(axis=1),
        "median": lambda weights: np.median(weights, axis=1),
        "1st percentile": lambda weights: np.percentile(weights, 1, axis=1),
        "least": lambda weights: weights.min(axis=1),
    }
    by_temperature = np.argsort(temperature, kind="stable")
    for groups, rank in ((1, 10), (1, 20), (min(10, len(flux) // _STARS_PER_GROUP), 10)):
        weights = np.empty_like(flux)
        for rows in map(np.sort, np.array_split(by_temperature, groups)):
            weights[rows] = _robusta_weights(flux[rows], weight[rows], rank)
        for name, summary in summaries.items():
            yield f"rank {rank} in {groups} group{'s' * (groups > 1)}, {name} weight", -summary(weights)


def peer_scores(flux: Array, error: Array, temperature: Array) -> Scores:
    """Every peer's scores. `flux` and `error` are (n, bins) with NaN in gaps, of stars in random order."""
    weight = np.nan_to_num(error**-2.0).astype(np.float32)
    flux = fill_gaps(flux)
    pca = PCA(max(_PCA_RANKS), svd_solver="randomized", random_state=0)
    coefficients = pca.fit_transform(flux)
    return {
        "isolation forest": dict(_isolation_forest(flux, coefficients)),
        "PCA residual": dict(_pca_residual(flux, weight, pca, coefficients)),
        "PCA neighbor distance": dict(_pca_neighbors(weight, coefficients)),
        "robusta-hmf": dict(_robusta(flux, weight, temperature)),
    }
