"""Each star's S/N, and the cut on it. Reading, the quality cuts and ``score`` share this one rule."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from oddstar.errors import InputError
from oddstar.pipeline.catalog_join import Catalogs, with_files
from oddstar.spectra.ids import ids_to_numpy
from oddstar.spectra.preparation import RVS_MIN_SNR

SNR_COLUMNS = ("rv_expected_sig_to_noise", "rvs_spec_sig_to_noise")
"""The catalog columns that give S/N, the paper's first."""
FLUX_OVER_ERROR = "flux over error"
ESTIMATED = "estimated from the flux"
FROM_SPECTRUM = (FLUX_OVER_ERROR, ESTIMATED)
"""Every spectrum has one of these."""

IS_BELOW_CUT = (pl.col("snr") < pl.col("snr_cut")) & (pl.col("snr_cut") > 0)

_FETCH_RECORD = "fetch.json"
_COVERAGE = 0.9
"""A column that knows fewer of a survey's stars than this gives way to the next source."""


def offered_snr(log: pl.DataFrame, own: pl.DataFrame, catalogs: Catalogs) -> pl.DataFrame:
    """A column for each source of S/N, best first, for the rows of a log and what came with them."""
    ids, columns = ids_to_numpy(log["source_id"]), with_files(own, log)
    snr = pl.col("flux_snr").cast(pl.Float64)
    return log.select(
        *(pl.Series(name, catalogs.numbers(name, ids, columns)) for name in SNR_COLUMNS),
        pl.when("has_errors").then(snr).alias(FLUX_OVER_ERROR),
        pl.when(~pl.col("has_errors")).then(snr).alias(ESTIMATED),
    ).fill_nan(None)


def best_sources(offered: pl.DataFrame) -> Sequence[str]:
    """For the stars of one survey: the first column that knows nearly all of them, else their spectra."""
    enough = _COVERAGE * max(len(offered), 1)
    return next(([name] for name in SNR_COLUMNS if offered[name].count() >= enough), list(FROM_SPECTRUM))


def first_known(offered: pl.DataFrame, sources: Sequence[str]) -> pl.DataFrame:
    """``snr`` from the first of these sources that knows each star, and its name as ``snr_source``."""
    names = [pl.when(pl.col(name).is_not_null()).then(pl.lit(name)) for name in sources]
    return offered.select(snr=pl.coalesce(sources), snr_source=pl.coalesce(names))


def with_cut(snr: pl.DataFrame, asked: float | None, gaia_rvs: bool) -> pl.DataFrame:
    """Add ``snr_cut``: the one asked for, else the paper's for Gaia RVS but for an estimate, else 0."""
    default = pl.col("snr_source").ne_missing(ESTIMATED) * (RVS_MIN_SNR * gaia_rvs)
    return snr.with_columns(snr_cut=default if asked is None else pl.lit(float(asked)))


def require_fetched_snr(files: Iterable[str]) -> None:
    """Refuse files that lack a catalog's S/N if ``fetch`` saved them, since it should have saved that too."""
    for folder in sorted({Path(file).parent for file in files}):
        if (folder / _FETCH_RECORD).is_file():
            raise InputError(
                f"The catalog in {folder} is missing or incomplete, so the paper's S/N cut cannot be made. "
                f"Run the same fetch again to complete it, or cut by {FLUX_OVER_ERROR} with `min_snr=`."
            )
