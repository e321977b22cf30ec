"""Which of the rows that were read become the atlas's stars, and why each of the others does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from msgspec import convert
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.metric.settings import MIN_STARS
from oddstar.pipeline.catalog_join import Catalogs
from oddstar.pipeline.ingest.grid import not_normalized
from oddstar.pipeline.ingest.snr import SNR_COLUMNS, best_source, is_below, offered_snr, snr_cut
from oddstar.pipeline.ingest.spectra_folders import LOG, OWN_COLUMNS
from oddstar.pipeline.settings import BuildSettings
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
    """All stages' logs, with ``snr`` and ``reason``, which is null for the stars that are kept."""
    own_columns: pl.DataFrame
    """What came with the spectra, for the same rows."""
    stage_rows: list[int]
    kinds: list[dict[str, Any]]
    """The distinct ways in which spectra were read and prepared."""
    origin: Origin
    snr_source: str | None
    min_snr: float

    @property
    def keep(self) -> NDArray[np.bool_]:
        return self.log["reason"].is_null().to_numpy()

    @property
    def kept(self) -> pl.DataFrame:
        return self.log.filter(pl.col("reason").is_null())

    @property
    def dropped(self) -> pl.DataFrame:
        return self.log.drop_nulls("reason").select("source_id", "reason", "snr", "file")

    @property
    def keep_by_stage(self) -> list[NDArray[np.bool_]]:
        return np.split(self.keep, np.cumsum(self.stage_rows)[:-1])

    @property
    def has_errors(self) -> bool:
        return all(kind["has_errors"] for kind in self.kinds)

    def dropped_counts(self) -> dict[str, int]:
        """How many rows were dropped for each reason."""
        return dict(self.dropped["reason"].value_counts().sort("reason").iter_rows())


def apply_cuts(
    spectra_stages: Sequence[Stage], catalogs: Catalogs, settings: BuildSettings, inputs: str
) -> QualityCuts:
    """Apply the cuts to all rows. The verdict on a star does not depend on the order of the files."""
    logs = [read_parquet(stage.folder / LOG) for stage in spectra_stages]
    log = pl.concat(logs, how="vertical_relaxed", rechunk=True)
    own = pl.concat(
        [read_parquet(stage.folder / OWN_COLUMNS) for stage in spectra_stages], how="diagonal_relaxed"
    )
    kinds = [kind for stage in spectra_stages for kind in stage.facts["kinds"]]
    origin = merge_origins([convert(kind["origin"], Origin) for kind in kinds])
    _check_normalized(log)
    catalogs.require_match(log["source_id"])
    _check_velocities(log, own, catalogs, settings, inputs)
    offered = offered_snr(log, own, catalogs)
    snr_source = best_source(offered.filter(log["problem"].is_null()))
    if snr_source is None and settings.min_snr:
        raise InputError(
            f"{inputs}: `min_snr=` needs S/N, but there are no flux errors and no catalog column "
            f"{' or '.join(SNR_COLUMNS)}."
        )
    min_snr = snr_cut(settings.min_snr, origin) if snr_source else 0.0
    log = _with_reasons(log.with_columns(snr=offered[snr_source or SNR_COLUMNS[0]]), min_snr)
    cuts = QualityCuts(log, own, [len(part) for part in logs], kinds, origin, snr_source, min_snr)
    _check_enough(cuts, inputs)
    return cuts


def _with_reasons(log: pl.DataFrame, min_snr: float) -> pl.DataFrame:
    reason = pl.col("problem")
    if min_snr > 0:
        below = pl.when(is_below(min_snr)).then(pl.lit(f"S/N is below {min_snr:g}"))
        reason = pl.coalesce(reason, pl.when(pl.col("snr").is_null()).then(pl.lit(NO_SNR)), below)
    log = log.with_columns(reason=reason)
    # Of the usable rows with one id, the best spectrum stays. The checksum settles ties in any file order.
    repeats = (
        log.with_row_index("row")
        .filter(pl.col("reason").is_null())
        .filter(pl.col("source_id").is_duplicated())
        .sort(-pl.col("flux_snr").fill_nan(0), "gap_share", "checksum", "row")
        .filter(~pl.col("source_id").is_first_distinct())
    )
    return log.with_columns(log["reason"].scatter(repeats["row"].sort(), REPEATED))


def _check_normalized(log: pl.DataFrame) -> None:
    files = log.filter(pl.col("problem") == NOT_NORMALIZED)["file"]
    if len(files) > _UNNORMALIZED_SHARE * len(log):
        raise not_normalized(files[0], f"{len(files):,} of all {len(log):,} stars have a median far from 1")


def _check_velocities(
    log: pl.DataFrame, own: pl.DataFrame, catalogs: Catalogs, settings: BuildSettings, inputs: str
) -> None:
    if (name := settings.velocity_column) and log["given_velocity"].is_nan().all():
        names = [column for column in (*catalogs.table.columns, *own.columns) if column != "source_id"]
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
    snr = cuts.log["snr"].drop_nulls().to_numpy()
    advice = f" The highest S/N is {snr.max():.0f}: lower `min_snr=`." if (snr < cuts.min_snr).any() else ""
    raise InputError(
        f"{inputs}: the cuts leave {left or 'none'} of {read:,} stars ({reasons}), and an atlas needs "
        f"at least {MIN_STARS}.{advice}"
    )
