"""Other outlier scores, each over a grid of settings. A higher score means odder.

The benchmarks report each peer's best setting on the very stars being judged, which favors the peers.
"""

import contextlib
import io
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from findakin.analysis import detect_anomalies
from numpy.typing import NDArray
from robusta_hmf import Robusta
from scipy.fft import dct
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import NearestNeighbors

from benchmarks.discovery.planting import estimated_error
from oddstar.atlas.atlas import Atlas
from oddstar.spectra.preparation import fill_gaps
from oddstar.threads import chunks

Array = NDArray[np.floating]
Scores = dict[str, dict[str, Array]]
"""By method, then by setting."""
Settings = Iterator[tuple[str, Array]]

_WILD = 100
_PCA_RANKS = (5, 10, 20, 40, 80)
_ROBUSTA_SCALE = 3.0
_ROBUSTA_STEPS = 10
_ROBUSTA_STARS = 2500
_STARS_PER_GROUP = 400


def _isolation_forest(flux: Array, coefficients: Array) -> Settings:
    inputs = {"flux": flux} | {f"{rank} components": coefficients[:, :rank] for rank in (10, 40)}
    for name, values in inputs.items():
        forest = IsolationForest(n_estimators=200, max_samples=min(len(flux), 2048), random_state=0)
        yield name, -forest.fit(values).score_samples(values)


def _pca_residual(flux: Array, weight: Array, pca: PCA, coefficients: Array) -> Settings:
    for rank in _PCA_RANKS:
        square = (flux - pca.mean_ - coefficients[:, :rank] @ pca.components_[:rank]) ** 2
        yield f"{rank} components", square.mean(axis=1)
        square *= weight
        yield f"{rank} components, chi-square", square.mean(axis=1)
        yield f"{rank} components, largest in sigma", square.max(axis=1)


def _pca_neighbors(weight: Array, coefficients: Array) -> Settings:
    noise = 1 / np.sqrt(weight.mean(axis=1) + 1e-30)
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
    for groups, rank in ((1, 10), (min(4, len(flux) // _STARS_PER_GROUP), 10)):
        weights = np.empty_like(flux)
        for rows in map(np.sort, np.array_split(by_temperature, groups)):
            weights[rows] = _robusta_weights(flux[rows], weight[rows], rank)
        for name, summary in summaries.items():
            yield f"rank {rank} in {groups} group{'s' * (groups > 1)}, {name} weight", -summary(weights)


def _findakin(flux: Array) -> Settings:
    """On the first 256 cosine coefficients of each standardized spectrum, as its manual suggests."""
    standard = (flux - flux.mean(axis=1, keepdims=True)) / flux.std(axis=1, keepdims=True)
    vectors = dct(standard, norm="ortho")[:, :256]
    for method in ("distance", "isolation_forest", "lof"):
        yield method, detect_anomalies(vectors, method=method).scores


def peer_scores(flux: Array, error: Array | None) -> Scores:
    """Every peer's scores. `flux` and `error` are (n, bins) with NaN in gaps."""
    order = np.random.default_rng(0).permutation(len(flux))
    estimated = estimated_error(fill_gaps(flux))
    error = (
        estimated if error is None else np.where(np.isnan(error).all(axis=1, keepdims=True), estimated, error)
    )
    weight = np.nan_to_num(error[order] ** -2.0, posinf=0).astype(np.float32)
    flux = fill_gaps(flux[order]).clip(-_WILD, _WILD)
    pca = PCA(max(_PCA_RANKS), svd_solver="randomized", random_state=0)
    coefficients = pca.fit_transform(flux)
    methods = {
        "PCA neighbors": _pca_neighbors(weight, coefficients),
        "PCA residual": _pca_residual(flux, weight, pca, coefficients),
        "isolation forest": _isolation_forest(flux, coefficients),
        "robusta-hmf": _robusta(flux, weight, coefficients[:, 0]),
        "findakin": _findakin(flux),
    }
    back = np.argsort(order)
    return {
        method: {name: np.nan_to_num(score)[back] for name, score in settings}
        for method, settings in methods.items()
    }


def all_scores(atlas: Atlas, *, peers: bool = True) -> Scores:
    """An atlas's own scores and the peers' on its spectra, in the order of its rows."""
    ours = {
        name: {"default": atlas.column(name).to_numpy()}
        for name in ("oddness", "surprise", "rarity", "weirdness")
    }
    spectra = atlas.stars.spectra(np.arange(len(atlas)))
    return ours | (peer_scores(spectra.flux, spectra.flux_error) if peers else {})


def best_setting(trials: Sequence[Scores], method: str, merit: Callable[[int, Array], float]) -> str:
    """The setting whose `merit`, of a trial's number and its scores, is highest in the mean."""
    return max(
        trials[0][method],
        key=lambda name: np.mean([merit(k, one[method][name]) for k, one in enumerate(trials)]),
    )
