"""What an atlas's models make of spectra that have had its preparation."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.metric.neighbors import nearest
from oddstar.metric.sampling import choose
from oddstar.metric.stored import StoredArrays
from oddstar.pipeline.catalog_match import IdIndex
from oddstar.pipeline.forest_stages import leaves_of, weirdness_columns
from oddstar.pipeline.maps import place_columns
from oddstar.pipeline.scores import SCORES, Score
from oddstar.progress import no_progress, warn
from oddstar.spectra.ids import same_ids
from oddstar.spectra.spectra import PreparedSpectra
from oddstar.store.stars import Stars
from oddstar.work.measurements import NewColumns

_MATCHED_STARS = 3000
_ADDED_BY_SCORE = ("snr", "snr_source", "below_snr_cut", "problem", "file")


class Scorer:
    """Gives spectra an atlas's scores, ranks, places, `neighbors` and the columns of `measure`."""

    def __init__(self, stars: Stars, neighbors: int = 0, measure: NewColumns = lambda *_: []) -> None:
        self._stars, self._neighbors, self._measure = stars, neighbors, measure
        self._models = {one.name: self._model(one) for one in SCORES if set(one.ranked) & set(stars.scores)}

    def table(self, spectra: PreparedSpectra) -> pl.DataFrame:
        """A row for each spectrum, which depends on that spectrum alone."""
        stars = self._stars
        leaves, rows = leaves_of(stars.forest, spectra.flux), self._rows_of(pl.Series(spectra.source_id))
        known = np.flatnonzero(rows >= 0)
        known = known[(stars.leaves(rows[known]) == leaves[known]).all(axis=1)]
        columns = self._weirdness(rows, known, leaves)
        for score in (one for one in SCORES if one.name in self._models):
            columns |= self._evaluate(score, spectra, rows, known)
            columns |= {
                f"{name}_rank": self._ranks(name, columns[name], rows)
                for name in score.ranked
                if name in columns
            }
        for name in stars.maps:
            columns |= place_columns(name, stars.star_map(name), leaves)
        if self._neighbors:
            near, distance = nearest([part.leaves for part in stars.parts], leaves, self._neighbors)
            for place in range(near.shape[1]):
                columns[f"neighbor_{place + 1}"] = stars.column("source_id").gather(near[:, place])
                columns[f"distance_{place + 1}"] = distance[:, place]
        taken = [*columns, *_ADDED_BY_SCORE]
        measured = [
            one.alias("measured_" * (one.name in taken) + one.name) for one in self._measure(spectra, rows)
        ]
        return pl.DataFrame(columns, nan_to_null=True).hstack(measured)

    def _rows_of(self, ids: pl.Series) -> NDArray[np.int64]:
        """(n,) the atlas's row of each id, or -1."""
        known = self._stars.column("source_id")
        hits = known.is_in(same_ids(ids, known).implode()).arg_true()
        return np.append(hits.cast(pl.Int64), -1)[IdIndex(known[hits]).rows(ids)]

    def _is_current(self, score: Score) -> bool:
        return self._stars.revision(f"{score.name}_model") == score.revision

    def _sample(self, score: Score, count: int) -> NDArray[np.int64]:
        return choose(self._stars.source_id, count, self._stars.manifest.settings.seed, score.name)

    def _model(self, score: Score) -> StoredArrays:
        if self._is_current(score):
            return score.model.load(self._stars.stage(f"{score.name}_model"), mapped=True)
        kept = " and ".join(name for name in score.ranked if name in self._stars.scores)
        warn(
            f"Note: an earlier release built this atlas, so a new star's {kept} is that of the "
            f"atlas's star that ranks as it does by today's method. "
            f"A rebuild gives {', '.join(score.columns)}."
        )
        return score.fit(
            self._stars.spectra(self._sample(score, score.sample(len(self._stars.wavelength)))),
            self._stars.manifest.settings.seed,
            no_progress,
        )

    def _evaluate(
        self, score: Score, spectra: PreparedSpectra, rows: NDArray[np.int64], known: NDArray[np.int64]
    ) -> dict[str, Any]:
        """By an earlier release's atlas, only the scores that it has, and on their scale."""
        stars, model = self._stars, self._models[score.name]
        columns = dict(score.evaluate(model, spectra))
        if self._is_current(score):
            return columns
        sample = self._sample(score, _MATCHED_STARS)
        today, matched = score.evaluate(model, stars.spectra(sample)), {}
        for name in set(score.ranked) & set(stars.scores):
            stored = stars.column(name).to_numpy()
            # Stars that tie by today's method share the mean of their places.
            levels, level = np.unique(np.sort(today[name]), return_inverse=True)
            means = np.bincount(level, np.sort(stored[sample])) / np.bincount(level)
            matched[name] = np.interp(columns[name], levels, means)
            matched[name][known] = stored[rows[known]]
        return matched

    def _weirdness(
        self, rows: NDArray[np.int64], known: NDArray[np.int64], leaves: NDArray[np.uint16]
    ) -> dict[str, Any]:
        columns = dict(weirdness_columns(leaves, self._stars.leaf_counts, counted=False))
        for name, values in columns.items():
            values[known] = self._stars.column(name).gather(rows[known]).to_numpy()
        return columns | {"weirdness_rank": self._ranks("weirdness", columns["weirdness"], rows)}

    def _ranks(self, name: str, values: NDArray[Any], rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Where values would stand among the atlas's. A star that has its own value keeps its own rank."""
        theirs = self._stars.column(name).to_numpy()
        ranks = np.searchsorted(np.sort(-theirs), -values) + 1
        same = (rows >= 0) & np.isclose(values, theirs[rows], rtol=1e-6, atol=0)
        return np.where(same, self._stars.column(f"{name}_rank").to_numpy()[rows], ranks)
