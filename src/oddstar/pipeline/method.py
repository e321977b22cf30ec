"""The method's stages: forest, leaves, weirdness, surprise and maps.

What is done for every star is a function of one part, which reads its inputs from the atlas folder. So a
cluster runs the same functions as a laptop, and no process holds all spectra or all leaves.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.discovery.surprise.fitting import REFERENCE_STARS, fit_surprise
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.discovery.surprise.score import surprise
from oddstar.metric.forest import Forest
from oddstar.metric.leaves import find_leaves
from oddstar.metric.sampling import choose
from oddstar.metric.settings import ForestSettings, MapSettings
from oddstar.metric.starmap import StarMap, fit_map, place
from oddstar.metric.training import train_forest
from oddstar.metric.uncertainty import rank_range, weirdness_error
from oddstar.metric.weirdness import count_leaves, weirdness
from oddstar.pipeline.workers import Workers
from oddstar.progress import Advance, no_progress
from oddstar.spectra.preparation import fill_gaps
from oddstar.store.arrays import LEAF_COUNTS, Span, gather, gather_errors, map_array
from oddstar.store.manifest import COLUMNS, map_column
from oddstar.store.stages import Stage, Stages, digest, write_parquet
from oddstar.threads import chunks, map_chunks, map_threads

_FILLED_AT_ONCE = 512
_COUNTED_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Method:
    """Makes the stages that follow from a set of prepared stars, or finds them already made."""

    stages: Stages
    workers: Workers
    spans: Sequence[Span]
    source_id: NDArray[Any]
    stars_key: str
    """A hash of the stars' ids, order, wavelengths and spectra."""
    seed: int

    def forest(self, settings: ForestSettings) -> Stage:
        def write(folder: Path, advance: Advance) -> dict[str, Any]:
            rows = self._training_rows(settings)
            real = fill_gaps(gather((span.flux() for span in self.spans), rows))
            forest = train_forest(real, settings, self.seed, advance, self.workers.map_tasks)
            forest.save(folder)
            accuracy = None if np.isnan(forest.accuracy) else forest.accuracy
            return {"training_stars": len(rows), "held_out_accuracy": accuracy}

        made_from = {"stars": self.stars_key, "seed": self.seed, **_as_floats(settings)}
        return self.stages.make("forest", made_from, write, title="Training", total=settings.trees)

    def leaves(self, forest: Stage) -> Stage:
        def write(folder: Path, advance: Advance) -> None:
            counts = self.workers.run(partial(_write_leaves, forest.folder, folder), self.spans, advance)
            np.save(folder / LEAF_COUNTS, sum(counts))

        made_from = {"forest": forest.name, "parts": [span.size for span in self.spans]}
        return self.stages.make("leaves", made_from, write, title="Leaves", total=len(self.source_id))

    def weirdness(self, leaves: Stage, settings: ForestSettings) -> Stage:
        def columns(advance: Advance) -> dict[str, Any]:
            score, error = self._for_all_stars(partial(_weirdness_of_part, leaves.folder), advance)
            best, worst = rank_range(score, error)
            in_training = np.zeros(len(score), bool)
            in_training[self._training_rows(settings)] = True
            return {
                "weirdness": score,
                "weirdness_rank": self._ranks(score),
                "weirdness_error": error,
                "weirdness_rank_best": best,
                "weirdness_rank_worst": worst,
                "in_training": in_training,
            }

        return self._columns("weirdness", {"forest": leaves.made_from["forest"]}, columns, "Weirdness")

    def surprise_model(self, wavelength: NDArray[np.float64]) -> Stage:
        def write(folder: Path, advance: Advance) -> None:
            rows = choose(self.source_id, REFERENCE_STARS, self.seed, "surprise")
            flux = gather((span.flux() for span in self.spans), rows)
            flux_error = gather_errors(
                (span.flux_error() for span in self.spans), rows, self.spans[0].has_errors
            )
            fit_surprise(wavelength, flux, flux_error, self.seed, advance).save(folder)

        made_from = {"stars": self.stars_key, "seed": self.seed}
        return self.stages.make("surprise_model", made_from, write, title="Surprise model")

    def surprise(self, model: Stage) -> Stage:
        def columns(advance: Advance) -> dict[str, Any]:
            (score,) = self._for_all_stars(partial(_surprise_of_part, model.folder), advance)
            return {"surprise": score, "surprise_rank": self._ranks(score)}

        return self._columns("surprise", {"model": model.name}, columns, "Surprise")

    def map(self, leaves: Stage, name: str, settings: MapSettings) -> tuple[Stage, Stage]:
        """A map's layout, and every star's place on it."""

        def write(folder: Path, advance: Advance) -> None:
            rows = choose(self.source_id, settings.max_fit, self.seed, "map")
            chosen = gather((map_array(leaves.folder / span.leaves_file) for span in self.spans), rows)
            fit_map(chosen, settings, self.seed, advance).save(folder)

        def columns(advance: Advance) -> dict[str, Any]:
            values = self._for_all_stars(partial(_place_part, layout.folder, leaves.folder), advance)
            return dict(zip(map_columns(name), values, strict=True))

        made_from = {"forest": leaves.made_from["forest"], "seed": self.seed, **_as_floats(settings)}
        layout = self.stages.make("map", made_from, write, title=f"Map ({name})")
        return layout, self._columns(
            "places", {"map": layout.name, "name": name}, columns, f"Places ({name})"
        )

    def _training_rows(self, settings: ForestSettings) -> NDArray[np.int64]:
        return choose(self.source_id, settings.max_real, self.seed, "training")

    def _ranks(self, score: NDArray[np.float64]) -> NDArray[np.int64]:
        """1 for the highest score. Ties go by id, so that the order of the files plays no part."""
        ranks = np.empty(len(score), np.int64)
        ranks[np.lexsort((self.source_id, -score))] = np.arange(1, len(score) + 1)
        return ranks

    def _for_all_stars(
        self, function: Callable[[Span, Advance], Sequence[NDArray[Any]]], advance: Advance
    ) -> list[NDArray[Any]]:
        results = self.workers.run(function, self.spans, advance)
        return [np.concatenate(column) for column in zip(*results, strict=True)]

    def _columns(
        self, kind: str, made_from: dict[str, Any], columns: Callable[[Advance], dict[str, Any]], title: str
    ) -> Stage:
        def write(folder: Path, advance: Advance) -> dict[str, Any]:
            table = pl.DataFrame(columns(advance), nan_to_null=True)
            write_parquet(table, folder / COLUMNS)
            return {"columns": table.columns}

        return self.stages.make(kind, made_from, write, title=title, total=len(self.source_id))


def stars_key(source_id: NDArray[Any], checksum: NDArray[Any], wavelength: NDArray[Any], errors: bool) -> str:
    """`Method.stars_key`. It is the same for the same spectra, whichever files they came from."""
    return digest(source_id, checksum, wavelength, errors)


def map_columns(name: str) -> list[str]:
    """The names of a map's columns: x, y, and whether the place is poor."""
    return [map_column(column, name) for column in ("map_x", "map_y", "map_poor")]


def place_columns(star_map: StarMap, leaves: NDArray[np.uint16]) -> Sequence[NDArray[Any]]:
    """The values of the `map_columns` for some stars."""
    placed = place(star_map, leaves)
    return placed.xy[:, 0], placed.xy[:, 1], placed.poor


def leaves_of(
    forest: Forest, flux: NDArray[np.float32], advance: Advance = no_progress
) -> NDArray[np.uint16]:
    """(n, trees) leaves of prepared spectra, whose gaps are filled a few stars at a time."""
    leaves = np.empty((len(flux), forest.trees), np.uint16)
    groups = chunks(len(flux), _FILLED_AT_ONCE)
    found = map_threads(lambda rows: find_leaves(forest, fill_gaps(flux[rows])), groups)
    for rows, values in zip(groups, found, strict=True):
        leaves[rows] = values
        advance(len(values))
    return leaves


def _as_floats(settings: ForestSettings | MapSettings) -> dict[str, float]:
    """So that 1 and 1.0 name the same stage."""
    return {name: float(value) for name, value in asdict(settings).items()}


def _write_leaves(forest_folder: Path, folder: Path, span: Span, advance: Advance) -> NDArray[np.int64]:
    """Write one part's leaves, and return their counts."""
    forest = Forest.load(forest_folder)
    leaves = leaves_of(forest, span.flux(), advance)
    np.save(folder / span.leaves_file, leaves)
    counts = map_chunks(
        lambda rows: count_leaves(leaves[rows], forest.max_leaves), span.size, _COUNTED_AT_ONCE
    )
    return np.sum(counts, axis=0)


def _weirdness_of_part(leaves_folder: Path, span: Span, advance: Advance) -> Sequence[NDArray[Any]]:
    leaves, counts = map_array(leaves_folder / span.leaves_file), np.load(leaves_folder / LEAF_COUNTS)
    result = weirdness(leaves, counts, counted=True), weirdness_error(leaves, counts, counted=True)
    advance(span.size)
    return result


def _surprise_of_part(model_folder: Path, span: Span, advance: Advance) -> Sequence[NDArray[Any]]:
    score = surprise(SurpriseModel.load(model_folder), span.flux(), span.flux_error())
    advance(span.size)
    return (score,)


def _place_part(
    map_folder: Path, leaves_folder: Path, span: Span, advance: Advance
) -> Sequence[NDArray[Any]]:
    columns = place_columns(StarMap.load(map_folder), map_array(leaves_folder / span.leaves_file))
    advance(span.size)
    return columns
