"""The measurements that are learned from some of an atlas's stars: classes and estimates."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from oddstar.cuts.text import ids_cut, shortened
from oddstar.errors import InputError
from oddstar.learning import REVISION
from oddstar.progress import no_progress
from oddstar.work.measurement_base import Measured, Measurement

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from oddstar.learning.estimation import Estimator
    from oddstar.progress import Advance
    from oddstar.store.stars import Stars
    from oddstar.work.measurement_base import Meter, Values
    from oddstar.work.training import Classifier

MIN_EXAMPLES = 3
MAX_EXAMPLES = 1000
"""And as many counterexamples."""

_SHOWN_CUT = 200


def as_name(text: str) -> str:
    """Any text as a part of a column's name: ``[Fe/H]`` becomes ``fe_h``."""
    return re.sub("[^a-z0-9]+", "_", text.lower()).strip("_")


@dataclass(frozen=True, kw_only=True)
class Classification(Measurement):
    """Its stars are fixed by id when it is asked for, so that a later label changes no published number."""

    title = "A class"
    summary = "The probability that a star is of the same class as some examples."
    from_labels = True

    kind: Literal["class"] = "class"
    star_class: str
    examples: str
    counterexamples: str
    """The cuts that were given."""
    example_ids: tuple[str, ...]
    counterexample_ids: tuple[str, ...]
    labeled: int = 0
    """How many stars the user's labels added or moved."""

    def __str__(self) -> str:
        def source(ids: tuple[str, ...], what: str, cut: str) -> str:
            return f"{len(ids):,} {what}" + (f" ({shortened(cut, _SHOWN_CUT)})" if cut else "")

        return (
            f"probability of the class {self.star_class}, by kernel regression on the spectra's principal "
            "components and residuals, from "
            f"{source(self.example_ids, 'examples', self.examples)} and "
            f"{source(self.counterexample_ids, 'counterexamples', self.counterexamples)}"
        ) + f", {self.labeled:,} of them by the user's labels" * bool(self.labeled)

    def units(self, stars: Stars) -> dict[str, str]:
        return {self.name: ""}

    def command(self) -> list[str]:
        cuts = {"--examples": self.examples, "--counterexamples": self.counterexamples}
        if self.labeled:  # A new atlas would lack the labels.
            sides = self.example_ids, self.counterexample_ids
            cuts = {flag: ids_cut(ids) for flag, ids in zip(cuts, sides, strict=True) if ids}
        return ["classify", self.star_class, *(word for pair in cuts.items() if pair[1] for word in pair)]

    def inputs(self, atlas: Measured) -> str:
        return REVISION

    def check(self, atlas: Measured) -> None:
        self.rows(atlas.stars)

    def rows(self, stars: Stars) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Those of the examples and of the counterexamples that this build has."""
        examples, others = (
            stars.rows_of(ids, missing="skip") for ids in (self.example_ids, self.counterexample_ids)
        )
        if len(examples) < MIN_EXAMPLES:
            raise InputError(
                f"A class needs at least {MIN_EXAMPLES} examples, and the atlas has {len(examples)} of "
                f"{self.star_class}. `oddstar more-like` finds more from one."
            )
        return examples, others

    def model(self, atlas: Measured, advance: Advance = no_progress) -> Classifier:
        """The fitted classifier."""
        from oddstar.store.stages import digest
        from oddstar.work.training import Classifier, train_classifier

        version = digest(f"{REVISION} {self.example_ids} {self.counterexample_ids}")
        return atlas.cache.get(
            self.name, version, Classifier, lambda: train_classifier(atlas, *self.rows(atlas.stars), advance)
        )

    def prepare(self, atlas: Measured) -> None:
        from oddstar.work.training import embedded

        embedded(atlas)

    def fit(self, atlas: Measured) -> Meter:
        from oddstar.work.training import likeness_meter

        model = self.model(atlas)
        likeness = likeness_meter(atlas, model)
        return lambda flux, error: [model.probability_at(likeness(flux, error))]

    def measure(self, atlas: Measured, advance: Advance) -> Values:
        return [self.model(atlas, advance).probability]


@dataclass(frozen=True, kw_only=True)
class Estimate(Measurement):
    title = "An estimate"
    summary = "A column, carried from the stars that have it to all, with errors."

    kind: Literal["estimate"] = "estimate"
    name: str = ""
    column: str
    unit: str = ""

    def __str__(self) -> str:
        return (
            f"estimate of {self.column} by a Gaussian process on the spectra's principal components, "
            "cross-validated for the stars that have a value"
        )

    def units(self, stars: Stars) -> dict[str, str]:
        return {self.name: self.unit, f"{self.name}_error": self.unit, f"{self.name}_outside": ""}

    def command(self) -> list[str]:
        return ["estimate", self.column]

    def resolve(self, atlas: Measured) -> list[Measurement]:
        from oddstar.work.training import known_values

        values = atlas.get(self.column)
        known_values(values, quiet=False)
        name = re.sub("^(?![a-z])", "column_", f"{as_name(values.name)[:44]}_estimate")
        return [replace(self, name=name, column=values.name, unit=atlas.units().get(values.name, ""))]

    def inputs(self, atlas: Measured) -> str:
        return f"{REVISION} {atlas.version(self.column)}"

    def check(self, atlas: Measured) -> None:
        from oddstar.work.training import known_values

        known_values(atlas.get(self.column))

    def prepare(self, atlas: Measured) -> None:
        self._model(atlas)

    def fit(self, atlas: Measured) -> Meter:
        from oddstar.work.training import embedding

        model, embed = self._model(atlas)[0], embedding(atlas).embed
        return lambda flux, error: _as_columns(model.of(embed(flux, error)))

    def measure(self, atlas: Measured, advance: Advance) -> Values:
        from oddstar.work.training import estimate_all

        return _as_columns(estimate_all(atlas, *self._model(atlas), advance))

    def _model(self, atlas: Measured) -> tuple[Estimator, NDArray[np.int64]]:
        """The fitted estimator, and the rows that it learned from."""
        from oddstar.learning.estimation import Estimator
        from oddstar.store.stages import digest
        from oddstar.work.training import known_values, teaching_rows, train_estimator

        values = known_values(atlas.get(self.column))
        rows, version = teaching_rows(atlas, values), digest(self.inputs(atlas))
        return atlas.cache.get(
            self.name, version, Estimator, lambda: train_estimator(atlas, self.column, rows, values)
        ), rows


def _as_columns(estimated: NDArray[np.float64]) -> Values:
    return [estimated[0], estimated[1], estimated[2] > 0]
