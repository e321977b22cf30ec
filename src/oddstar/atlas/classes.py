"""Learning a class from examples, and telling how well that went."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.analysis.shares import Share
from oddstar.atlas.columns import Columns
from oddstar.atlas.cut_cache import Selector
from oddstar.atlas.likeness import ordinary_rows
from oddstar.errors import InputError
from oddstar.learning.contrast import deciding_stretches, look_alikes
from oddstar.learning.likeness import Shared
from oddstar.work.database import check_text
from oddstar.work.labels import MAX_LABEL
from oddstar.work.learned_kinds import MAX_EXAMPLES, Classification, as_name
from oddstar.work.training import likeness_meter, random_order

Mask = NDArray[np.bool_]

_DOUBTFUL = 20
_EXPLAINED = 24
_ORDINARY = 1500


@dataclass(frozen=True, eq=False)
class Classified:
    """A class that has been learned. Members are the stars with a probability over a half.

    Each example and counterexample has the probability that it gets from the others alone, so `recall` and
    `precision` are cross-validated.
    """

    column: str
    shared: Shared
    """What the examples have in common."""
    members: int
    recall: Share
    """The examples that are members."""
    precision: Share | None
    """Of the members with a label, the examples. None without counterexamples, or without such members."""
    least_precision: Share | None
    """Of all members, the examples: the precision if no other star is of the class. None without members."""
    wavelengths: pl.DataFrame = field(repr=False)
    """Stretches from ``low`` to ``high`` (nm), each with its ``share`` in the decision and the examples' mean
    ``difference`` in flux from the other stars that most resemble them."""
    doubtful: NDArray[Any] = field(repr=False)
    """Ids of the stars without a label whose probability is nearest a half. Their labels would teach most."""

    @property
    def summary(self) -> str:
        """The figures, as sentences."""
        shared = {"nothing": "no more than chance would give"}.get(self.shared, f"a {self.shared}")
        lines = [
            f"{self.members:,} stars have {self.column} > 0.5. The examples share {shared}.",
            f"Cross-validated recall: {self.recall}.",
        ]
        if self.precision:
            lines.append(f"Cross-validated precision, among labeled stars: {self.precision}.")
        if self.least_precision:
            lines.append(f"Precision if no unlabeled star were of the class: {self.least_precision}.")
        return "\n".join(lines)


def classify(
    selector: Selector, star_class: str, examples: str | None, counterexamples: str | None
) -> Classified:
    """Learn a class from two cuts and from the user's labels. Without cuts, those of the last time serve."""
    columns, star_class = selector.columns, check_text("A class", star_class.strip(), MAX_LABEL)
    name = f"p_{as_name(star_class)}"
    if name == "p_":
        raise InputError(f"A class needs a name with Latin letters or digits, not {star_class!r}.")
    last = columns.measurements.saved().get(name)
    if isinstance(last, Classification) and examples is None:
        examples, counterexamples = last.examples, counterexamples or last.counterexamples
    (examples, inside), (counterexamples, outside) = (
        _stars_of(selector, cut) for cut in (examples, counterexamples)
    )
    if both := np.count_nonzero(inside & outside):
        raise InputError(f"{both:,} stars are both examples and counterexamples. Narrow one of the cuts.")
    confirmed, refused = by_class(columns, star_class)
    labeled = int((confirmed & ~inside | refused & ~outside).sum())
    inside, outside = inside & ~refused | confirmed, outside & ~confirmed | refused
    if inside.mean() > 0.5:
        raise InputError(
            f"{inside.sum():,} of {len(inside):,} stars are examples. Learn the smaller class instead."
        )
    order, reviewed = random_order(columns), confirmed | refused
    order = order[np.argsort(~reviewed[order], kind="stable")]
    ids = [
        tuple(map(str, columns.stars.source_id[order[side[order]][:MAX_EXAMPLES]]))
        for side in (inside, outside)
    ]
    measurement = Classification(
        name=name,
        star_class=star_class,
        examples=examples,
        counterexamples=counterexamples,
        example_ids=ids[0],
        counterexample_ids=ids[1],
        labeled=labeled,
    )
    columns.measurements.add(measurement, replace=isinstance(last, Classification))
    return _assess(columns, measurement, inside, outside)


def by_class(columns: Columns, star_class: str) -> tuple[Mask, Mask]:
    """The stars that the user has given this class, in any spelling, and those given another."""
    given = columns.get(columns.user_columns["star_class"])
    same = [text for text in given.drop_nulls().unique() if as_name(text) == as_name(star_class)]
    confirmed = given.is_in(same).fill_null(False).to_numpy()
    return confirmed, given.is_not_null().to_numpy() & ~confirmed


def _stars_of(selector: Selector, cut: str | None) -> tuple[str, Mask]:
    if not isinstance(cut, str | None):
        raise InputError("Examples are a cut or a Selection. For a list of ids, use atlas.select_ids(ids).")
    return selector.by_cut(cut)[:2] if cut and cut.strip() else ("", np.zeros(len(selector), np.bool_))


def _assess(columns: Columns, measurement: Classification, inside: Mask, outside: Mask) -> Classified:
    stars, model = columns.stars, measurement.model(columns)
    member = model.probability > 0.5
    found, wrong, members = (int(mask.sum()) for mask in (member & inside, member & outside, member))
    unlabeled = np.flatnonzero(~inside & ~outside)
    doubt = np.abs(model.probability[unlabeled] - 0.5)
    shown = stars.spectra(measurement.rows(stars)[0][:_EXPLAINED])
    rest = ~member & ~inside
    ordinary = ordinary_rows(columns, rest if rest.any() else ~inside, _ORDINARY)
    likeness = likeness_meter(columns, model)
    return Classified(
        measurement.name,
        model.shared,
        members,
        Share.of(found, int(inside.sum())),
        Share.of(found, found + wrong) if outside.any() and found + wrong else None,
        Share.of(found, members) if members else None,
        deciding_stretches(
            stars.wavelength,
            shown.flux,
            look_alikes(shown.flux, stars.spectra(ordinary).flux),
            lambda flux: likeness(flux, shown.flux_error),
        ),
        stars.source_id[unlabeled[np.argsort(doubt, kind="stable")[:_DOUBTFUL]]],
    )
