"""What an atlas's models make of spectra that have had its preparation."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.metric.neighbors import nearest
from oddstar.pipeline.catalog_match import IdIndex
from oddstar.pipeline.forest_stages import leaves_of, weirdness_columns
from oddstar.pipeline.maps import place_columns
from oddstar.pipeline.scores import SCORES
from oddstar.progress import warn
from oddstar.spectra.spectra import PreparedSpectra
from oddstar.store.stars import Stars
from oddstar.work.measurements import NewColumns

_ADDED_BY_SCORE = ("snr", "snr_source", "below_snr_cut", "problem", "file")


class Scorer:
    """Gives spectra an atlas's scores, ranks, places, `neighbors` and the columns of `measure`."""

    def __init__(self, stars: Stars, neighbors: int = 0, measure: NewColumns = lambda *_: []) -> None:
        self._stars, self._neighbors, self._measure = stars, neighbors, measure
        self._ids = IdIndex(stars.column("source_id"))
        self._scores = [one for one in SCORES if stars.revision(f"{one.name}_model") == one.revision]
        if lacking := [name for one in SCORES if one not in self._scores for name in one.columns]:
            warn(f"Note: an earlier release built this atlas. Rebuild it to score by {', '.join(lacking)}.")

    def table(self, spectra: PreparedSpectra) -> pl.DataFrame:
        """A row for each spectrum, which depends on that spectrum alone."""
        stars = self._stars
        leaves, rows = leaves_of(stars.forest, spectra.flux), self._ids.rows(spectra.source_id)
        columns = self._weirdness(rows, leaves)
        for score in self._scores:
            columns |= score.evaluate(stars.stage(f"{score.name}_model"), spectra)
            columns |= {f"{name}_rank": self._ranks(name, columns[name], rows) for name in score.ranked}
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

    def _weirdness(self, rows: NDArray[np.int64], leaves: NDArray[np.uint16]) -> dict[str, Any]:
        columns = dict(weirdness_columns(leaves, self._stars.leaf_counts, counted=False))
        known = np.flatnonzero(rows >= 0)
        known = known[(self._stars.leaves(rows[known]) == leaves[known]).all(axis=1)]
        for name, values in columns.items():
            values[known] = self._stars.column(name).gather(rows[known]).to_numpy()
        return columns | {"weirdness_rank": self._ranks("weirdness", columns["weirdness"], rows)}

    def _ranks(self, name: str, values: NDArray[Any], rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Where values would stand among the atlas's. A star that has its own value keeps its own rank."""
        theirs = self._stars.column(name).to_numpy()
        ranks = np.searchsorted(np.sort(-theirs), -values) + 1
        same = (rows >= 0) & np.isclose(values, theirs[rows], rtol=1e-6, atol=0)
        return np.where(same, self._stars.column(f"{name}_rank").to_numpy()[rows], ranks)
