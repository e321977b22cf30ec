"""SIMBAD's names and types for the stars of an atlas, kept there by id so that they outlive rebuilds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from oddstar.atlas.identities import identities
from oddstar.errors import InputError
from oddstar.progress import track, warn
from oddstar.spectra.ids import same_ids

if TYPE_CHECKING:
    from oddstar.archives.connection import Connection
    from oddstar.archives.settings import ArchiveSettings
    from oddstar.archives.tap import Mirrors
    from oddstar.store.stars import Stars

CACHE_NAME = "simbad.parquet"
MATCHED, NO_MATCH, FAILED, NOT_ASKED = "matched", "no match", "failed", "not asked"
"""The values of ``simbad_status``."""

COLUMNS: dict[str, type[pl.DataType]] = {
    "simbad_status": pl.String,
    "simbad_name": pl.String,
    "simbad_type": pl.String,
    "simbad_description": pl.String,
    "simbad_spectral_type": pl.String,
    "simbad_references": pl.Int64,
    "simbad_method": pl.String,
    "simbad_separation": pl.Float64,
}
UNITS = {"simbad_separation": "arcsec"}

_RENAMED = {
    "main_id": "simbad_name",
    "otype": "simbad_type",
    "description": "simbad_description",
    "sp_type": "simbad_spectral_type",
    "nbref": "simbad_references",
    "separation": "simbad_separation",
}
# `question` is the name and place that were asked; an answer is reused only for the same ones.
_CACHE: dict[str, type[pl.DataType]] = {"source_id": pl.String, "question": pl.String, **COLUMNS}
_BATCH_STARS = 500
_METHOD = "2: "
"""Raised when the way of matching changes, so that earlier answers are asked for again."""


def crossmatch(
    stars: Stars, rows: ArrayLike, *, refresh: bool = False, settings: ArchiveSettings | None = None
) -> pl.DataFrame:
    """Look stars up in SIMBAD: by Gaia id, then within 0.1 arcmin of their place at SIMBAD's epoch.

    Stars that have an answer are not asked again, unless `refresh`. If no mirror answers, the stars
    that are left get the status "failed", and the next call asks for them.

    Returns
    -------
    ``source_id`` and `COLUMNS`, in the order of `rows`
    """
    from oddstar.archives.settings import ArchiveSettings

    if stars.origin.simulated:
        raise InputError("This atlas is simulated: its ids and positions are not those of real stars.")
    questions = _questions(stars, rows)
    askable = questions.filter(pl.col("name").is_not_null() | pl.col("ra").is_not_null())
    if askable.is_empty() and len(questions):
        raise InputError(
            "These stars have no Gaia ids, names or positions to look up. "
            "Build with a catalog that has ra and dec in degrees."
        )
    answered = _read_cache(stars).filter(pl.col("simbad_status") != FAILED)
    pending = askable if refresh else askable.join(answered, on=["source_id", "question"], how="anti")
    if len(pending):
        pending = pending.unique("source_id", maintain_order=True)
        _ask_all(stars, pending, settings or ArchiveSettings())
    return matches_of(stars, rows)


def cached_matches(stars: Stars) -> pl.DataFrame:
    """``source_id`` and `COLUMNS` for the atlas's stars that have an answer. Uses no network.

    An answer counts while its star has the name, or else the place, by which it was asked for.
    """
    ids = stars.column("source_id")
    cache = pl.DataFrame(schema=_CACHE) if stars.origin.simulated else _read_cache(stars)
    rows = np.flatnonzero(ids.is_in(same_ids(cache["source_id"], ids).drop_nulls().implode()).to_numpy())
    if len(rows):
        now = _questions(stars, rows).select("source_id", "name", now="question")
        then, present = (pl.col(name).str.strip_prefix(_METHOD) for name in ("question", "now"))
        same_name = (pl.col("simbad_method") == "id") & (then + " ").str.starts_with(pl.col("name") + " ")
        cache = cache.join(now, on="source_id").filter((then == present) | same_name)
    cache = cache.head(len(rows))
    return cache.select(same_ids(cache["source_id"], ids), *COLUMNS)


def matches_of(stars: Stars, rows: ArrayLike | None = None) -> pl.DataFrame:
    """``source_id`` and `COLUMNS` for each of `rows` (default: all), "not asked" where nothing is cached."""
    table = stars.table(rows, ["source_id"])
    table = table.join(cached_matches(stars), on="source_id", how="left", maintain_order="left")
    return table.with_columns(pl.col("simbad_status").fill_null(NOT_ASKED))


def _questions(stars: Stars, rows: ArrayLike) -> pl.DataFrame:
    """`identities`, and a ``question`` that changes whenever the answer may."""
    parts = ["name", pl.col("ra").round(6), pl.col("dec").round(6)]
    return identities(stars, rows).with_columns(
        question=_METHOD + pl.concat_str(parts, separator=" ", ignore_nulls=True)
    )


def _ask_all(stars: Stars, pending: pl.DataFrame, settings: ArchiveSettings) -> None:
    from oddstar.archives.connection import ArchiveError, Connection
    from oddstar.archives.tap import Mirrors

    _store(stars, pl.DataFrame(schema=_CACHE))  # a read-only atlas is refused before SIMBAD is troubled
    mirrors = Mirrors(settings.simbad_urls)
    done: list[pl.Series] = [pending["source_id"].clear()]
    try:
        with Connection(settings) as connection, track("Asking SIMBAD", len(pending)) as advance:
            for batch in pending.iter_slices(_BATCH_STARS):
                for answers in _answers(connection, mirrors, batch):
                    _store(stars, answers)
                    done.append(answers["source_id"])
                advance(len(batch))
    except ArchiveError as error:
        left = pending.filter(~pl.col("source_id").is_in(pl.concat(done).implode()))
        warn(f"SIMBAD failed for {len(left):,} stars: {error}. Run this again to ask for them.")
        # A failed refresh keeps the earlier answer.
        left = left.join(_read_cache(stars), on=["source_id", "question"], how="anti")
        _store(stars, left.with_columns(simbad_status=pl.lit(FAILED)))


def _answers(connection: Connection, mirrors: Mirrors, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The matches by id, then those by position, then the stars that have neither."""
    from oddstar.archives import simbad

    for method, needs in (("id", "name"), ("position", "ra")):
        asked = batch.drop_nulls(needs)
        if asked.is_empty():
            continue
        if method == "id":
            found = simbad.by_name(connection, mirrors, asked["name"].to_list())
        else:
            found = simbad.by_position(connection, mirrors, asked)
        found = asked.with_row_index("star").cast({"star": pl.Int64}).join(found, on="star")
        yield found.rename(_RENAMED, strict=False).with_columns(
            simbad_status=pl.lit(MATCHED), simbad_method=pl.lit(method)
        )
        batch = batch.join(found, on="source_id", how="anti", maintain_order="left")
    yield batch.with_columns(simbad_status=pl.lit(NO_MATCH))


def _read_cache(stars: Stars) -> pl.DataFrame:
    path = stars.path / CACHE_NAME
    try:
        return pl.read_parquet(path.read_bytes()).select(*_CACHE)
    except FileNotFoundError:
        return pl.DataFrame(schema=_CACHE)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path} cannot be read. Delete it, and crossmatch again.") from error


def _store(stars: Stars, answers: pl.DataFrame) -> None:
    import filelock

    from oddstar.tables.write import write_table

    try:
        with filelock.FileLock(stars.path / "simbad.lock"):
            cache = pl.concat([_read_cache(stars), answers], how="diagonal").select(*_CACHE)
            write_table(cache.unique("source_id", keep="last", maintain_order=True), stars.path / CACHE_NAME)
    except OSError as error:
        raise InputError(f"Cannot save SIMBAD's answers in {stars.path}: {error.strerror}.") from error
