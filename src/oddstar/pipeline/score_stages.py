"""The stages of each of the `SCORES`: its model, and every star's columns."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.pipeline.kept_stars import Columns, KeptStars
from oddstar.pipeline.scores import Score
from oddstar.progress import Advance
from oddstar.spectra.spectra import Origin, PreparedSpectra
from oddstar.store.arrays import StoredPart, gather, gather_errors
from oddstar.store.stages import Stage, digest


@dataclass(frozen=True, eq=False)
class StarFacts:
    """What a score may know of all stars, besides their flux and errors."""

    source_id: NDArray[Any]
    wavelength: NDArray[np.float64]
    applied_velocity: NDArray[np.float64]
    origin: Origin
    has_errors: bool

    def spectra(
        self, rows: Any, flux: NDArray[np.float32], errors: NDArray[np.float32] | None
    ) -> PreparedSpectra:
        if errors is None and self.has_errors:
            errors = np.full(flux.shape, np.nan, np.float32)
        ids, velocity = self.source_id[rows], self.applied_velocity[rows]
        return PreparedSpectra(
            ids, self.wavelength, flux, errors, origin=self.origin, applied_velocity=velocity
        )


def score_stages(stars: KeptStars, facts: StarFacts, score: Score) -> dict[str, Stage]:
    """The two stages by their roles, made or found."""

    def fit(folder: Path, advance: Advance) -> None:
        rows = stars.sample(score.sample(len(facts.wavelength)), score.name)
        flux = gather((part.flux() for part in stars.parts), rows)
        errors = gather_errors(stars.parts, rows)
        score.fit(facts.spectra(rows, flux, errors), stars.seed, advance).save(folder)

    def rank(table: pl.DataFrame) -> pl.DataFrame:
        return table.select(*score.columns, *(stars.ranks(table[column]) for column in score.ranked))

    made_from = {
        "revision": score.revision,
        "stars": digest(stars.key, facts.applied_velocity, facts.origin.resolving_power),
        "seed": stars.seed,
    }
    title, role = score.name.capitalize(), f"{score.name}_model"
    model = stars.stages.make(role, made_from, fit, title=f"{title} model")
    of_part = partial(_score_part, score, model.folder, facts)
    return {
        role: model,
        score.name: stars.columns_stage(score.name, {"model": model.name}, title, of_part, rank),
    }


def _score_part(score: Score, model: Path, facts: StarFacts, part: StoredPart) -> Columns:
    return score.evaluate(
        score.model.load(model, mapped=True), facts.spectra(part.rows, part.flux(), part.flux_error())
    )
