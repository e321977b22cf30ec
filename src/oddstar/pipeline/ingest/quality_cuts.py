"""Which of the rows that were read become the atlas's stars, and why each of the others does not.

Each row is judged by the rules of its own survey, and only rows that are kept say what the atlas is like.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.wavelengths import refuse_mixed_override
from oddstar.metric.settings import MIN_STARS
from oddstar.pipeline.catalog_join import Catalogs, with_files
from oddstar.pipeline.catalog_match import Own
from oddstar.pipeline.ingest.grid import not_normalized
from oddstar.pipeline.ingest.inputs import Input, describe
from oddstar.pipeline.ingest.snr import (
    FROM_SPECTRUM,
    IS_BELOW_CUT,
    best_sources,
    first_known,
    offered_snr,
    require_fetched_snr,
    with_cut,
)
from oddstar.pipeline.ingest.spectra_folders import OWN_COLUMNS, Treatment, read_logs
from oddstar.pipeline.settings import BuildSettings
from oddstar.spectra.ids import id_series, ids_to_numpy
from oddstar.spectra.joining import merge_origins
from oddstar.spectra.preparation import NOT_NORMALIZED
from oddstar.spectra.spectra import Origin
from oddstar.store.stages import Stage, read_parquet

REPEATED = "repeated id"
NO_SNR = "S/N is unknown"

_UNNORMALIZED_SHARE = 0.05
"""Up to this share, stars with unnormalized flux are strays to drop; beyond it they stop the build."""
_SLOWEST_SURVEY = 0.1
"""km/s. No survey's stars are all slower than this, and no star's redshift is as large a number."""


@dataclass(frozen=True, eq=False)
class QualityCuts:
    """The verdict on every row that was read."""

    log: pl.DataFrame
    """From `read_logs`, with ``snr``, ``snr_source``, ``snr_cut`` and ``reason``, null for a kept star."""
    own_columns: pl.DataFrame
    """What came with the spectra, for the same rows."""
    all_treatments: Sequence[Treatment]

    @cached_property
    def keep(self) -> NDArray[np.bool_]:
        return self.log["reason"].is_null().to_numpy()

    @cached_property
    def kept(self) -> pl.DataFrame:
        """The kept rows of the log. Their ids are integers if they all can be."""
        kept = self.log.filter(self.keep)
        return kept.with_columns(source_id=id_series(kept["source_id"]))

    @property
    def dropped(self) -> pl.DataFrame:
        return self.log.drop_nulls("reason").select("source_id", "reason", "snr", "file")

    @property
    def keep_by_stage(self) -> list[NDArray[np.bool_]]:
        return np.split(self.keep, np.flatnonzero(np.diff(self.log["stage"].to_numpy())) + 1)

    @cached_property
    def treatments(self) -> Counter[Treatment]:
        """How many of the kept stars were read and prepared in each way."""
        counts = self.kept["treatment"].value_counts().sort("treatment")
        return Counter({self.all_treatments[number]: count for number, count in counts.iter_rows()})

    @cached_property
    def origin(self) -> Origin:
        """What is true of all kept stars, with the resolving power that most of them have."""
        powers: Counter[float | None] = Counter()
        for treatment, count in self.treatments.items():
            powers[treatment.origin.resolving_power] += count
        power, count = powers.most_common(1)[0]
        merged = merge_origins(treatment.origin for treatment in self.treatments)
        return replace(merged, resolving_power=power if 2 * count > len(self.kept) else None)

    @property
    def has_errors(self) -> bool:
        return self.kept["has_errors"].any()

    @property
    def snr_source(self) -> str | None:
        """That of most stars."""
        return self.kept["snr_source"].drop_nulls().mode().sort().first()  # type: ignore[return-value]

    @property
    def min_snr(self) -> float:
        """The cut that any of the stars had to pass."""
        return float(self.kept["snr_cut"].to_numpy().max())

    @property
    def kept_keys(self) -> tuple[NDArray[Any], Own]:
        """What the kept stars are found by in a catalog."""
        own = self.own_columns.filter(self.keep)
        return ids_to_numpy(self.kept["source_id"]), with_files(own, self.kept)

    def dropped_counts(self) -> dict[str, int]:
        """How many rows were dropped for each reason."""
        return dict(self.dropped["reason"].value_counts().sort("reason").iter_rows())


def apply_cuts(
    spectra: Sequence[Stage],
    sources: Mapping[str, Input],
    catalogs: Catalogs,
    settings: BuildSettings,
    any_snr: bool,
) -> QualityCuts:
    """Apply the cuts to all rows. The verdict on a star does not depend on the order of the files.

    Unless `any_snr`, Gaia spectra that were fetched must have the S/N of their catalog.
    """
    log, treatments = read_logs(spectra, sources)
    own = pl.concat([read_parquet(stage.folder / OWN_COLUMNS) for stage in spectra], how="diagonal_relaxed")
    inputs = describe(list(sources.values()))
    refuse_mixed_override([treatment.origin for treatment in treatments])
    if "id" not in dict(settings.read.chosen):
        _check_numbered(log)
    _check_normalized(log)
    _check_velocities(log, own, catalogs, settings, inputs)
    log = log.hstack(_snr(log, offered_snr(log, own, catalogs), settings.min_snr))
    if not any_snr:
        require_fetched_snr(
            log.filter("gaia_rvs", pl.col("snr_source").is_in(FROM_SPECTRUM))["file"].unique()
        )
    cuts = QualityCuts(_with_reasons(log), own, treatments)
    _check_enough(cuts, inputs)
    catalogs.require_match(*cuts.kept_keys)
    return cuts


def _snr(log: pl.DataFrame, offered: pl.DataFrame, asked: float | None) -> pl.DataFrame:
    """Each survey has its own source of S/N, and its own default cut."""
    parts = []
    for (_, gaia_rvs), rows in (
        log.select("survey", "gaia_rvs", "problem").with_row_index().group_by("survey", "gaia_rvs")
    ):
        theirs = offered[rows["index"]]
        snr = first_known(theirs, best_sources(theirs.filter(rows["problem"].is_null())))
        parts.append(with_cut(snr, asked, gaia_rvs).with_columns(rows["index"]))
    return pl.concat(parts).sort("index").drop("index")


def _with_reasons(log: pl.DataFrame) -> pl.DataFrame:
    below = pl.when(IS_BELOW_CUT).then(pl.lit(f"S/N is below {log['snr_cut'].to_numpy().max():g}"))
    unknown = pl.when(pl.col("snr").is_null(), pl.col("snr_cut") > 0).then(pl.lit(NO_SNR))
    log = log.with_columns(reason=pl.coalesce("problem", unknown, below))
    # Of the usable rows with one id, the best spectrum stays. The checksum settles ties in any file order.
    repeats = (
        log.with_row_index("row")
        .filter(pl.col("reason").is_null())
        .filter(pl.col("source_id").is_duplicated())
        .sort(~pl.col("has_errors"), -pl.col("flux_snr").fill_nan(0), "gap_share", "checksum", "row")
        .filter(~pl.col("source_id").is_first_distinct())
    )
    return log.with_columns(log["reason"].scatter(repeats["row"].sort(), REPEATED))


def _check_numbered(log: pl.DataFrame) -> None:
    """Ids that count each file's rows from 0 or 1 would let different stars pass for repeats of one."""
    start = pl.col("source_id").cast(pl.Int64, strict=False) - pl.int_range(pl.len())
    counts = start.eq_missing(0).all() | start.eq_missing(1).all()
    usable = log.filter(counts.over("input")).filter(pl.col("problem").is_null())
    clashing = usable.filter(pl.col("source_id").is_duplicated())
    clashing = clashing.filter(pl.col("file_checksum").n_unique().over("source_id") > 1)
    if len(clashing):
        files = clashing["file"].unique(maintain_order=True)
        raise InputError(
            f"{files[0]} and {files[-1]} number their rows, and so give different spectra the same ids. "
            "`columns='id=none'` names the stars for their files. If equal numbers are one star, name the "
            "column with `columns='id=NAME'`, and its best spectrum is kept."
        )


def _check_normalized(log: pl.DataFrame) -> None:
    files = log.filter(pl.col("problem") == NOT_NORMALIZED)["file"]
    if len(files) > _UNNORMALIZED_SHARE * len(log):
        raise not_normalized(files[0], f"{len(files):,} of all {len(log):,} stars have a median far from 1")


def _check_velocities(
    log: pl.DataFrame, own: pl.DataFrame, catalogs: Catalogs, settings: BuildSettings, inputs: str
) -> None:
    if (name := settings.velocity_column) and log["given_velocity"].is_nan().all():
        names = [column for column in (*catalogs.names, *own.columns) if column != "source_id"]
        problem = "holds no number for any star" if name in names else f"is not among: {', '.join(names)}"
        raise InputError(f"{catalogs.label or inputs}: the velocity column {name!r} {problem}.")
    if name and 0 < np.nanmax(np.abs(log["given_velocity"].to_numpy())) < _SLOWEST_SURVEY:
        raise InputError(
            f"{catalogs.label or inputs}: the velocity column {name!r} is below {_SLOWEST_SURVEY:g} km/s for "
            "every star. If it holds redshifts, call it z."
        )
    if settings.rest_frame and log["unshifted"].all():
        raise InputError(
            f"{inputs}: `rest_frame=True` needs velocities, and the files give none. "
            "Name a catalog column with `velocity_column=`."
        )


def _check_enough(cuts: QualityCuts, inputs: str) -> None:
    left, read = int(cuts.keep.sum()), len(cuts.log)
    if left >= MIN_STARS:
        return
    if read < MIN_STARS:
        raise InputError(
            f"{inputs}: too few stars ({read}); an atlas needs at least {MIN_STARS}. "
            "To judge a few spectra against a built atlas, use `oddstar score`."
        )
    reasons = "; ".join(f"{reason}: {count:,}" for reason, count in cuts.dropped_counts().items())
    highest = np.fmax.reduce(cuts.log["snr"].to_numpy())
    advice = (
        f" The highest S/N is {highest:.0f}: lower `min_snr=`." if len(cuts.log.filter(IS_BELOW_CUT)) else ""
    )
    if cuts.dropped_counts().get(REPEATED, 0) > read / 2:
        advice += " If those ids are not the stars' own, `columns='id=none'` names them for their files."
    raise InputError(
        f"{inputs}: the cuts leave {left or 'none'} of {read:,} stars ({reasons}), and an atlas needs "
        f"at least {MIN_STARS}.{advice}"
    )
