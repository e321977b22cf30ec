"""Which of the rows that were read become the atlas's stars, and why each of the others does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.metric.settings import MIN_STARS
from oddstar.pipeline.catalog_join import SNR_COLUMNS, Lookup
from oddstar.pipeline.grid import not_normalized
from oddstar.pipeline.prepare import snr_cut
from oddstar.pipeline.settings import BuildSettings
from oddstar.pipeline.spectra_folders import LEDGER, OWN_COLUMNS
from oddstar.spectra.ids import ids_to_numpy
from oddstar.spectra.joining import merge_origins
from oddstar.spectra.preparation import NOT_NORMALIZED
from oddstar.spectra.spectra import Origin
from oddstar.store.stages import Stage, read_parquet
from oddstar.store.stars import origin_from_json

FLUX_OVER_ERROR = "flux over error"
REPEATED = "repeated id"
NO_SNR = "S/N is unknown"

_SNR_COVERAGE = 0.9
"""A source of S/N that knows fewer of the stars than this gives way to one that knows more."""
_UNNORMALIZED_SHARE = 0.05
"""Up to this share, stars with unnormalized flux are strays to drop; beyond it they stop the build."""
_SLOWEST_SURVEY = 0.1
"""km/s. No survey's stars are all slower than this, and no star's redshift is as large a number."""


@dataclass(frozen=True, eq=False)
class Roster:
    """The verdict on every row that was read."""

    ledger: pl.DataFrame
    """All pieces' ledgers, with ``snr`` and ``reason``, which is null for the stars that are kept."""
    own_columns: pl.DataFrame
    """What came with the spectra, for the same rows."""
    piece_rows: list[int]
    kinds: list[dict[str, Any]]
    """The distinct ways in which spectra were read and prepared."""
    origin: Origin
    snr_source: str | None
    min_snr: float

    @property
    def keep(self) -> NDArray[np.bool_]:
        return self.ledger["reason"].is_null().to_numpy()

    @property
    def kept(self) -> pl.DataFrame:
        return self.ledger.filter(pl.col("reason").is_null())

    @property
    def dropped(self) -> pl.DataFrame:
        return self.ledger.drop_nulls("reason").select("source_id", "reason", "snr", "file")

    @property
    def keep_by_piece(self) -> list[NDArray[np.bool_]]:
        return np.split(self.keep, np.cumsum(self.piece_rows)[:-1])

    @property
    def has_errors(self) -> bool:
        return all(kind["has_errors"] for kind in self.kinds)

    def dropped_counts(self) -> dict[str, int]:
        """How many rows were dropped for each reason."""
        return dict(self.dropped["reason"].value_counts().sort("reason").iter_rows())


def draw_roster(pieces: Sequence[Stage], lookup: Lookup, settings: BuildSettings, inputs: str) -> Roster:
    """Apply the cuts to all rows. The verdict on a star does not depend on the order of the files."""
    ledgers = [read_parquet(piece.folder / LEDGER) for piece in pieces]
    ledger = pl.concat(ledgers, how="vertical_relaxed", rechunk=True)
    own = pl.concat([read_parquet(piece.folder / OWN_COLUMNS) for piece in pieces], how="diagonal_relaxed")
    kinds = [kind for piece in pieces for kind in piece.facts["kinds"]]
    origin = merge_origins([origin_from_json(kind["origin"]) for kind in kinds])
    _check_normalized(ledger)
    lookup.require_match(ledger["source_id"])
    _check_velocities(ledger, own, lookup, settings, inputs)
    snr_source, snr = _choose_snr(ledger, own, lookup)
    if snr_source is None and settings.min_snr:
        raise InputError(
            f"{inputs}: `min_snr=` needs S/N, but there are no flux errors and no catalog column "
            f"{' or '.join(SNR_COLUMNS)}."
        )
    min_snr = snr_cut(settings.min_snr, origin) if snr_source else 0.0
    ledger = _with_reasons(ledger.with_columns(snr=pl.Series(snr, nan_to_null=True)), min_snr)
    roster = Roster(ledger, own, [len(part) for part in ledgers], kinds, origin, snr_source, min_snr)
    _check_enough(roster, inputs)
    return roster


def _choose_snr(ledger: pl.DataFrame, own: pl.DataFrame, lookup: Lookup) -> tuple[str | None, NDArray[Any]]:
    """The one source of S/N for the whole atlas, and its values."""
    ids, columns = ids_to_numpy(ledger["source_id"]), own.to_dict()
    offered = {name: lookup.numbers(name, ids, columns) for name in SNR_COLUMNS}
    offered[FLUX_OVER_ERROR] = ledger["flux_snr"].to_numpy().astype(np.float64)
    usable = ledger["problem"].is_null().to_numpy()
    enough = _SNR_COVERAGE * usable.sum()
    known = {name: min(np.isfinite(values[usable]).sum(), enough) for name, values in offered.items()}
    best = max(known, key=known.__getitem__)
    return best if known[best] else None, offered[best]


def _with_reasons(ledger: pl.DataFrame, min_snr: float) -> pl.DataFrame:
    reason = pl.col("problem")
    if min_snr > 0:
        below = pl.when(pl.col("snr") < min_snr).then(pl.lit(f"S/N is below {min_snr:g}"))
        reason = pl.coalesce(reason, pl.when(pl.col("snr").is_null()).then(pl.lit(NO_SNR)), below)
    ledger = ledger.with_columns(reason=reason)
    # Of the usable rows with one id, the best spectrum stays. The checksum settles ties in any file order.
    repeats = (
        ledger.with_row_index("row")
        .filter(pl.col("reason").is_null())
        .filter(pl.col("source_id").is_duplicated())
        .sort(-pl.col("flux_snr").fill_nan(0), "gap_share", "checksum", "row")
        .filter(~pl.col("source_id").is_first_distinct())
    )
    return ledger.with_columns(ledger["reason"].scatter(repeats["row"].sort(), REPEATED))


def _check_normalized(ledger: pl.DataFrame) -> None:
    files = ledger.filter(pl.col("problem") == NOT_NORMALIZED)["file"]
    if len(files) > _UNNORMALIZED_SHARE * len(ledger):
        raise not_normalized(
            files[0], f"{len(files):,} of all {len(ledger):,} stars have a median far from 1"
        )


def _check_velocities(
    ledger: pl.DataFrame, own: pl.DataFrame, lookup: Lookup, settings: BuildSettings, inputs: str
) -> None:
    if (name := settings.velocity_column) and ledger["given_velocity"].is_nan().all():
        names = [column for column in (*lookup.table.columns, *own.columns) if column != "source_id"]
        problem = "holds no number for any star" if name in names else f"is not among: {', '.join(names)}"
        raise InputError(f"{lookup.label or inputs}: the velocity column {name!r} {problem}.")
    if name and 0 < np.nanmax(np.abs(ledger["given_velocity"].to_numpy())) < _SLOWEST_SURVEY:
        raise InputError(
            f"{lookup.label or inputs}: the velocity column {name!r} is below {_SLOWEST_SURVEY:g} km/s for "
            "every star. If it holds redshifts, call it z."
        )
    if settings.rest_frame and ledger["unshifted"].all():
        raise InputError(
            f"{inputs}: `rest_frame=True` needs velocities, and the files give none. "
            "Name a catalog column with `velocity_column=`."
        )


def _check_enough(roster: Roster, inputs: str) -> None:
    left, read = int(roster.keep.sum()), len(roster.ledger)
    if left >= MIN_STARS:
        return
    if read < MIN_STARS:
        raise InputError(
            f"{inputs}: too few stars ({read}); an atlas needs at least {MIN_STARS}. "
            "To judge a few spectra against a built atlas, use `oddstar score`."
        )
    reasons = "; ".join(f"{reason}: {count:,}" for reason, count in roster.dropped_counts().items())
    snr = roster.ledger["snr"].drop_nulls().to_numpy()
    advice = f" The highest S/N is {snr.max():.0f}: lower `min_snr=`." if (snr < roster.min_snr).any() else ""
    raise InputError(
        f"{inputs}: the cuts leave {left or 'none'} of {read:,} stars ({reasons}), and an atlas needs "
        f"at least {MIN_STARS}.{advice}"
    )
