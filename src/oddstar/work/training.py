"""Fitting an atlas's embedding, classes and estimates, each once for a build."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from oddstar.errors import InputError
from oddstar.learning import REVISION
from oddstar.learning.cells import Floats
from oddstar.learning.embedding import Embedded, Embedding
from oddstar.learning.estimation import MAX_LABELS, MIN_LABELS, Estimator, fit_estimator
from oddstar.learning.likeness import BACKGROUND, Likeness, fit_likeness
from oddstar.learning.probability import calibrate
from oddstar.metric.sampling import choose
from oddstar.metric.stored import StoredArrays
from oddstar.progress import Advance, track, warn
from oddstar.tables.fill_values import fill_values
from oddstar.threads import chunks
from oddstar.work.measurement_base import Measured, measure_all

_CHUNK = 16_384


@dataclass(frozen=True, eq=False)
class _Order(StoredArrays):
    rows: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Classifier(Likeness):
    """A likeness, and the probability that goes with it."""

    curve: NDArray[np.float64]
    """(2, knots) likeness and probability."""
    probability: NDArray[np.float64]
    """(n,) of the atlas's stars."""

    def probability_at(self, likeness: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.interp(likeness, *self.curve)


def random_order(atlas: Measured) -> NDArray[np.int64]:
    """All rows, by a hash of the ids. Models learn from the first, so trials should take the last."""
    ids = atlas.stars.source_id
    return atlas.cache.get(
        "_order", REVISION, _Order, lambda: _Order(choose(ids, len(ids), 0, "learning"))
    ).rows


def embedding(atlas: Measured) -> Embedding:
    """The model that embeds any spectrum."""

    def fit() -> Embedding:
        from oddstar.learning.fitting import SAMPLE, fit_embedding

        sample = atlas.stars.spectra(random_order(atlas)[:SAMPLE])
        with threadpool_limits(1):
            return fit_embedding(sample.flux, sample.flux_error)

    return atlas.cache.get("_embedding", REVISION, Embedding, fit)


def embedded(atlas: Measured) -> Embedded:
    """All of the atlas's stars, embedded. This reads every spectrum, the first time."""

    def embed() -> Embedded:
        with (
            track("Summarizing the spectra, once for this build", len(atlas.stars)) as advance,
            threadpool_limits(1),
        ):
            model = embedding(atlas)
            return Embedded(
                *measure_all(lambda *some: list(vars(model.embed(*some)).values()), atlas.stars, advance)
            )

    return atlas.cache.get("_embedded", REVISION, Embedded, embed)


def likeness_to(
    atlas: Measured,
    examples: NDArray[np.int64],
    others: NDArray[np.int64],
    excluded: NDArray[np.bool_] | None = None,
) -> Likeness:
    """From the rows of examples and of counterexamples. The `excluded` stay out of the background."""
    order = random_order(atlas)
    return fit_likeness(
        embedded(atlas),
        examples,
        others,
        (order if excluded is None else order[~excluded[order]])[:BACKGROUND],
    )


def train_classifier(
    atlas: Measured, examples: NDArray[np.int64], others: NDArray[np.int64], advance: Advance
) -> Classifier:
    """The same, with every star's probability. `advance` is told of stars done."""
    stars = embedded(atlas)
    with threadpool_limits(1):
        model, likeness = likeness_to(atlas, examples, others), np.empty(len(stars))
        for rows in chunks(len(stars), _CHUNK):
            likeness[rows] = model.of_rows(np.arange(rows.start, rows.stop), stars)
            advance(rows.stop - rows.start)
        curve = calibrate(likeness, examples, others)
    return Classifier(**vars(model), curve=curve, probability=np.interp(likeness, *curve))


def likeness_meter(
    atlas: Measured, model: Likeness
) -> Callable[[Floats, Floats | None], NDArray[np.float64]]:
    """A likeness as a function of flux and errors."""
    embed, stars = embedding(atlas).embed, embedded(atlas)
    return lambda flux, flux_error: model.of(embed(flux, flux_error), stars)


def known_values(column: pl.Series, *, quiet: bool = True) -> NDArray[np.float64]:
    """(n,) a column to learn from, with NaN for what is missing or only stands for that."""
    if not column.dtype.is_numeric() or column.name == "source_id":
        raise InputError(
            f"{column.name} is not a quantity. To learn a class of stars, use `oddstar classify`."
        )
    values = column.cast(pl.Float64).to_numpy(writable=True)
    values[np.isinf(values)] = np.nan
    for value in fill_values(column):
        if not quiet:
            count = np.count_nonzero(np.isclose(values, value))
            warn(f"Note: {count:,} stars have {column.name} = {value:g}, which is taken as no value.")
        values[np.isclose(values, value)] = np.nan
    known = values[~np.isnan(values)]
    if len(known) < MIN_LABELS or np.ptp(np.quantile(known, [0.01, 0.99])) == 0:
        raise InputError(
            f"An estimate needs {MIN_LABELS} stars with differing values. {column.name} has {len(known):,} "
            f"values, {len(np.unique(known)):,} of them different."
        )
    return values


def teaching_rows(atlas: Measured, values: NDArray[np.float64]) -> NDArray[np.int64]:
    """The stars that an estimate learns from, in random order. Of too many, each region gives as many."""
    order = random_order(atlas)
    rows = order[~np.isnan(values[order])]
    turn = pl.DataFrame({"region": embedded(atlas).region[rows]}).select(
        pl.int_range(pl.len()).over("region")
    )
    return rows[np.sort(np.argsort(turn.to_series().to_numpy(), kind="stable")[:MAX_LABELS])]


def train_estimator(
    atlas: Measured, name: str, rows: NDArray[np.int64], values: NDArray[np.float64]
) -> Estimator:
    """From the `teaching_rows` of the `known_values`."""
    with track(f"Learning {name} from {len(rows):,} stars", 1) as advance, threadpool_limits(1):
        # Embedded anew, since tuning magnifies the rounding that depends on how stars are split among files.
        taught = atlas.stars.spectra(rows)
        return fit_estimator(embedding(atlas).embed(taught.flux, taught.flux_error), values[rows], advance)


def estimate_all(
    atlas: Measured, model: Estimator, taught: NDArray[np.int64], advance: Advance
) -> NDArray[np.float64]:
    """(3, n) `Estimator.of` all stars, with held-out values for those that it was `taught` by."""
    stars, estimated = embedded(atlas), np.empty((3, len(atlas.stars)))
    with threadpool_limits(1):
        for rows in chunks(len(stars), _CHUNK):
            estimated[:, rows] = model.of(stars.take(rows))
            advance(rows.stop - rows.start)
    estimated[:, taught] = model.held_out
    return estimated
