"""Each star's S/N, and the cut on it. Reading, the quality cuts and ``score`` share this one rule."""

from collections.abc import Sequence

import polars as pl

from oddstar.pipeline.catalog_join import Catalogs
from oddstar.spectra.ids import ids_to_numpy
from oddstar.spectra.preparation import RVS_MIN_SNR
from oddstar.spectra.spectra import Origin

SNR_COLUMNS = ("rv_expected_sig_to_noise", "rvs_spec_sig_to_noise")
"""The catalog columns that give S/N, the paper's first."""
FLUX_OVER_ERROR = "flux over error"

_COVERAGE = 0.9
"""A source of S/N that knows fewer of the stars than this gives way to one that knows more."""


def offered_snr(log: pl.DataFrame, own: pl.DataFrame, catalogs: Catalogs) -> pl.DataFrame:
    """A column for each source of S/N, best first, for the rows of a log and what came with them."""
    ids, columns = ids_to_numpy(log["source_id"]), own.to_dict()
    listed = {name: catalogs.numbers(name, ids, columns) for name in SNR_COLUMNS}
    return pl.DataFrame(listed | {FLUX_OVER_ERROR: log["flux_snr"].cast(pl.Float64)}).fill_nan(None)


def best_source(offered: pl.DataFrame) -> str | None:
    """The first source that knows nearly all of these stars, else the one that knows most, if any does."""
    known = {column.name: min(column.count(), _COVERAGE * len(offered)) for column in offered}
    best = max(known, key=known.__getitem__)
    return best if known[best] else None


def first_known(offered: pl.DataFrame, sources: Sequence[str]) -> pl.DataFrame:
    """``snr`` from the first of these sources that knows each star, and its name as ``snr_source``."""
    names = [pl.when(pl.col(name).is_not_null()).then(pl.lit(name)) for name in sources]
    return offered.select(snr=pl.coalesce(sources), snr_source=pl.coalesce(names))


def snr_cut(asked: float | None, origin: Origin) -> float:
    """The S/N cut in force: the one asked for, else the paper's for Gaia RVS, else 0 for none."""
    return (RVS_MIN_SNR if origin.gaia_rvs else 0.0) if asked is None else asked


def is_below(cut: float) -> pl.Expr:
    """Whether ``snr`` fails a cut; null where it is unknown."""
    return (pl.col("snr") < cut) & (cut > 0)
