"""The completeness and purity of a sample. The last audit of each cut is kept in ``user/audits``."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.analysis.injection import Companion, Feature, GaussianLine
from oddstar.analysis.shares import Share
from oddstar.atlas.classes import by_class
from oddstar.atlas.columns import Columns
from oddstar.atlas.cut_cache import Selector
from oddstar.cuts.parsing import parse
from oddstar.cuts.text import EVERYTHING, Term, ids_cut, shortened
from oddstar.errors import InputError
from oddstar.metric.sampling import choose
from oddstar.store.stages import digest
from oddstar.tables.atomic import replacing

Mask = NDArray[np.bool_]

MAX_STRENGTHS = 20
MAX_TRIALS = 20_000
MAX_DRAWN = 5_000


@dataclass(frozen=True, eq=False)
class Audit:
    """How complete and how pure the stars of a cut are. Intervals are Wilson's, at 95%."""

    cut: str
    stars: int
    feature: str
    """What was written into the spectra."""
    strength_unit: str
    completeness: pl.DataFrame = field(repr=False)
    """``strength``, ``snr_low``, ``snr_high`` (both null for all S/N), ``recovered``, ``trials``, and their
    ``share`` with its interval from ``low`` to ``high``."""
    known: str | None
    recall: Share | None
    """The stars of the cut `known` that are in the sample."""
    star_class: str | None
    """The class that confirms a drawn star. Without one, a thumb up does."""
    drawn: NDArray[Any] = field(repr=False)
    """Ids of a random sample of the stars, to review."""
    unreviewed: NDArray[Any] = field(repr=False)
    """Those of them that have no label yet."""
    purity: Share | None
    """The drawn stars that the user confirmed. The interval allows for the unreviewed, whichever they are."""

    @property
    def drawn_cut(self) -> str:
        """The cut that selects the drawn stars."""
        return ids_cut(self.drawn)

    @property
    def summary(self) -> str:
        """The method and the results, as sentences."""
        overall = self.completeness.filter(pl.col("snr_low").is_null())
        shares = ", ".join(
            f"{share:.1%} at {strength:g}" for strength, share in overall["strength", "share"].rows()
        )
        parts = [
            f"To measure completeness, {self.feature} was written into the spectra of "
            f"{overall['trials'][0]:,} stars outside the sample. By strength ({self.strength_unit}), the cut "
            f"recovered {shares}."
        ]
        if self.recall:
            parts.append(f"Of the known stars ({shortened(self.known or '', 100)}) it holds {self.recall}.")
        drawn = f"{len(self.drawn):,} stars drawn at random from the {self.stars:,}"
        if self.purity is None:
            return " ".join([*parts, f"Purity is not known: none of the {drawn} has been reviewed."])
        left = f" The interval allows for the {len(self.unreviewed):,} that are not reviewed." * bool(
            len(self.unreviewed)
        )
        return " ".join([*parts, f"Purity, by a review of {drawn}, is {self.purity}.{left}"])


@dataclass(frozen=True, kw_only=True)
class AuditOptions:
    """See `Selection.audit`."""

    line: tuple[float, float] | None
    companion: float | None
    strengths: Sequence[float] | None
    known: str | None
    star_class: str | None
    trials: int
    draw: int
    seed: int

    def __post_init__(self) -> None:
        if self.line and self.companion is not None:
            raise InputError("An audit injects one kind of feature. Give `line=` or `companion=`, not both.")
        limits = {"trials": (self.trials, 10, MAX_TRIALS), "draw": (self.draw, 1, MAX_DRAWN)}
        for name, (value, least, most) in limits.items():
            if not least <= value <= most:
                raise InputError(f"`{name}=` must be from {least} to {most:,}, not {value:,}.")


def audit(selector: Selector, cut: str, sample: Mask, options: AuditOptions) -> Audit:
    """Run the trials, draw the stars to review, and keep the result unless the atlas is read-only."""
    from oddstar.atlas.completeness import Trials, mean_residual  # The scores are slow to import.

    columns, wavelength = selector.columns, selector.columns.stars.wavelength
    if not sample.any():
        raise InputError("No star meets this cut, so there is no sample to audit.")
    recall = _recall(selector, sample, options.known) if options.known else None
    trials = Trials(selector, _parsed(cut), sample, options.trials)
    feature: Feature
    if options.line:
        feature = GaussianLine(wavelength, *options.line)
        if any(low <= feature.center <= high for low, high in columns.stars.manifest.settings.mask):
            raise InputError(f"The atlas masks {feature.center:g} nm, so no cut could find a line there.")
    elif options.companion is not None:
        feature = Companion(wavelength, options.companion)
    else:
        feature = mean_residual(columns, sample)
    kept = {
        "inputs": _inputs(columns, cut, sample),
        "feature": str(feature),
        "strength_unit": feature.unit,
        "completeness": trials.completeness(feature, _strengths(feature, options.strengths)).to_dicts(),
        "recall": recall,
        **{name: getattr(options, name) for name in ("known", "star_class", "draw", "seed")},
    }
    if columns.work.writable:
        _file(columns, cut).parent.mkdir(parents=True, exist_ok=True)
        with replacing(_file(columns, cut)) as file:
            file.write(json.dumps(kept, default=int).encode())
    return _with_purity(columns, cut, sample, kept)


def last_audit(columns: Columns, cut: str, sample: Mask) -> Audit | None:
    """The kept audit, with the purity of today's labels. None if there is none, or the stars have changed."""
    try:
        kept = json.loads(_file(columns, cut).read_bytes())
    except (OSError, ValueError):
        return None
    if columns.work.hidden or kept["inputs"] != _inputs(columns, cut, sample):
        return None
    return _with_purity(columns, cut, sample, kept)


def _with_purity(columns: Columns, cut: str, sample: Mask, kept: dict[str, Any]) -> Audit:
    ids, members = columns.stars.source_id, np.flatnonzero(sample)
    drawn = members[choose(ids[members], kept["draw"], kept["seed"], "audit")]
    if kept["star_class"]:
        confirmed, refused = (mask[drawn] for mask in by_class(columns, kept["star_class"]))
    else:
        thumb = columns.get(columns.user_columns["thumb"]).gather(drawn).fill_null("").to_numpy()
        confirmed, refused = thumb == "interesting", thumb == "not interesting"
    reviewed = confirmed | refused
    return Audit(
        cut=cut,
        stars=len(members),
        feature=kept["feature"],
        strength_unit=kept["strength_unit"],
        completeness=pl.DataFrame(
            kept["completeness"], schema_overrides=dict.fromkeys(["snr_low", "snr_high"], pl.Float64)
        ),
        known=kept["known"],
        recall=kept["recall"] and Share.of(*kept["recall"]),
        star_class=kept["star_class"],
        drawn=ids[drawn],
        unreviewed=ids[drawn[~reviewed]],
        purity=Share.of(confirmed.sum(), reviewed.sum(), int((~reviewed).sum())) if reviewed.any() else None,
    )


def _recall(selector: Selector, sample: Mask, known: str) -> tuple[int, int]:
    mask = selector.by_cut(known)[1]
    if not mask.any():
        raise InputError("No star of the atlas meets `known=`.")
    return int((mask & sample).sum()), int(mask.sum())


def _strengths(feature: Feature, asked: Sequence[float] | None) -> list[float]:
    strengths = sorted(set(map(float, feature.strengths if asked is None else asked)), key=abs)
    low, high = feature.limits
    if not 0 < len(strengths) <= MAX_STRENGTHS or not all(low <= one <= high for one in strengths):
        raise InputError(f"Give 1 to {MAX_STRENGTHS} `strengths=` from {low:g} to {high:g} ({feature.unit}).")
    return strengths


def _parsed(cut: str) -> Term:
    return parse(cut) if cut else EVERYTHING


def _inputs(columns: Columns, cut: str, sample: Mask) -> str:
    versions = [
        columns.version(part.arguments[0]) for part in _parsed(cut).walk() if part.operation == "column"
    ]
    return digest(columns.stars.build_id, versions, sample)


def _file(columns: Columns, cut: str) -> Path:
    """Named for the parsed cut, so that spaces do not matter."""
    return columns.work.folder / "audits" / f"{digest(repr(_parsed(cut)))}.json"
