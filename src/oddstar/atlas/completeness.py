"""How many stars a cut recovers, of real spectra into which a feature has been written."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.analysis.injection import Feature, MeanResidual
from oddstar.analysis.shares import Share
from oddstar.atlas.columns import Columns
from oddstar.atlas.cut_cache import Selector
from oddstar.atlas.likeness import ordinary_rows
from oddstar.cuts.evaluation import evaluate
from oddstar.cuts.text import Term
from oddstar.errors import InputError
from oddstar.learning.contrast import look_alikes
from oddstar.pipeline.forest_stages import WEIRDNESS_COLUMNS
from oddstar.pipeline.prepared_scoring import Scorer
from oddstar.pipeline.scores import SCORES
from oddstar.progress import track
from oddstar.work.training import random_order

Mask = NDArray[np.bool_]

SCHEMA = {
    **dict.fromkeys(["strength", "snr_low", "snr_high"], pl.Float64),
    **dict.fromkeys(["recovered", "trials"], pl.Int64),
    **dict.fromkeys(["share", "low", "high"], pl.Float64),
}
_MIN_HOSTS = 10
_SNR_BINS = 3
_AVERAGED, _ORDINARY = 200, 1500
_BY_NAME = {
    "in_group": "a saved group",
    "neighbors": "a star's neighbors",
    "same_leaves": "a star's leaves",
}


@dataclass(frozen=True, eq=False)
class _Injected:
    """Injected stars as the subject of a cut. What `scored` lacks is their hosts'."""

    columns: Columns
    hosts: NDArray[np.int64]
    scored: pl.DataFrame

    def __len__(self) -> int:
        return len(self.hosts)

    def column(self, name: str) -> pl.Series:
        own = self.columns.get(name)
        return self.scored[own.name] if own.name in self.scored else own.gather(self.hosts)

    def mask(self, term: Term) -> Mask:
        return evaluate(term, self)

    def rows_with_ids(self, ids: Sequence[str]) -> NDArray[np.int64]:
        raise _refusal("a list of ids")

    def rows_related(self, term: Term) -> NDArray[np.int64]:
        raise _refusal(_BY_NAME[term.operation])


def named_columns(columns: Columns, cut: Term) -> list[str]:
    """The columns that a cut uses, by the atlas's own names."""
    return list(
        dict.fromkeys(
            columns.get(part.arguments[0]).name for part in cut.walk() if part.operation == "column"
        )
    )


def mean_residual(columns: Columns, sample: Mask) -> MeanResidual:
    """The mean of the sample's spectra, each less its ordinary look-alikes outside the sample."""
    order, stars = random_order(columns), columns.stars
    flux = stars.spectra(order[sample[order]][:_AVERAGED]).flux
    others = stars.spectra(ordinary_rows(columns, ~sample, _ORDINARY)).flux
    mean = np.ma.masked_invalid(flux - look_alikes(flux, others)).mean(axis=0).filled(0)
    return MeanResidual(stars.wavelength, mean.astype(np.float32))


class Trials:
    """Hosts for features: random stars outside the sample that meet the cut's conditions on the catalog."""

    def __init__(self, selector: Selector, cut: Term, sample: Mask, count: int) -> None:
        self._columns = columns = selector.columns
        self._cut, stars, named = cut, columns.stars, named_columns(columns, cut)
        self._scorer = Scorer(stars, measure=columns.measurements.meter(named))
        scored = self._scorer.table(stars.spectra([0]))
        _check(columns, cut, named, scored)
        possible = ~sample
        for condition in _conditions(cut):
            if not set(named_columns(columns, condition)) & set(scored.columns):
                possible = possible & selector.mask(condition)
        order = random_order(columns)[::-1]
        hosts = order[possible[order]][:count]
        if len(hosts) < _MIN_HOSTS:
            raise InputError(
                f"An audit needs {_MIN_HOSTS} stars outside the sample that could be in it, to write "
                f"features into. There are {len(hosts)}."
            )
        snr = (
            stars.column("snr").to_numpy()[hosts]
            if "snr" in stars.column_names
            else np.full(len(hosts), np.nan)
        )
        self._hosts, self._snr = hosts[np.argsort(snr, kind="stable")], np.sort(snr).astype(float)

    def completeness(self, feature: Feature, strengths: Sequence[float]) -> pl.DataFrame:
        """For each strength, a row for all hosts and one for each third of them by S/N."""
        spectra, rows = self._columns.stars.spectra(self._hosts), []
        with track("Scoring injected stars", len(strengths)) as advance:
            for strength in strengths:
                flux, error, gain = feature.inject(spectra.flux, spectra.flux_error, strength)
                scored = self._scorer.table(replace(spectra, flux=flux, flux_error=error))
                scored = scored.with_columns(snr=pl.Series(self._snr * gain, nan_to_null=True))
                found = _Injected(self._columns, self._hosts, scored).mask(self._cut)
                rows += [(strength, *row) for row in _by_snr(found, self._snr * gain)]
                advance(1)
        return pl.DataFrame(rows, SCHEMA, orient="row")


def _by_snr(found: Mask, snr: NDArray[np.float64]) -> Iterator[tuple[object, ...]]:
    yield None, None, *asdict(Share.of(int(found.sum()), len(found))).values()
    known = np.flatnonzero(~np.isnan(snr))
    for some in np.array_split(known, _SNR_BINS) if len(known) >= _SNR_BINS * _MIN_HOSTS else ():
        yield *snr[some[[0, -1]]], *asdict(Share.of(int(found[some].sum()), len(some))).values()


def _conditions(cut: Term) -> list[Term]:
    """What must all hold."""
    return [one for part in cut.arguments for one in _conditions(part)] if cut.operation == "and" else [cut]


def _check(columns: Columns, cut: Term, named: list[str], scored: pl.DataFrame) -> None:
    _Injected(columns, np.zeros(1, np.int64), scored).mask(cut)
    from_spectra = {
        *WEIRDNESS_COLUMNS,
        *(f"{name}{end}" for one in SCORES for name in one.columns for end in ("", "_rank")),
    }
    for name in named:
        is_catalogs = name in columns.stars.column_names and name not in from_spectra and name != "source_id"
        if name not in scored and not is_catalogs:
            raise _refusal(f"the column {name}")
    if not set(named) & set(scored.columns):
        raise InputError(
            "This cut does not depend on the spectra, so a feature that is written into them cannot change "
            "it. Audit a cut on a score, a measurement or a class."
        )


def _refusal(what: str) -> InputError:
    return InputError(
        f"This cut uses {what}, which cannot be worked out for an injected star. Audit the cut on scores, "
        "measurements and catalog columns that chose the stars, or learn one with `oddstar classify`."
    )
