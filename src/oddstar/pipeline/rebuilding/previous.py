"""The stars of the last build, set against those of the next."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from oddstar.pipeline.ingest.spectra_folders import KIND, LOG
from oddstar.store.manifest import COLUMNS, Manifest
from oddstar.store.stages import Stage, Stages, read_parquet

ADDED = "added_in_build"

_CHECKSUMS = ("checksum", "file_checksum")
_NAME = pl.col("file").str.replace(r"^.*[/\\]", "")
_TEXT_ID = pl.col("source_id").cast(pl.String)


@dataclass(frozen=True, eq=False)
class PreviousBuild:
    """The published build of an atlas."""

    path: Path
    manifest: Manifest
    stars: pl.DataFrame | None
    """``source_id`` as text, and `ADDED`. None if that stage is damaged."""
    continued: pl.DataFrame | None
    """For each star of the next build: ``source_id`` as text, `ADDED` (null if the atlas lacks the star),
    and ``other_spectrum``: whether the last build read that id, but not this spectrum."""
    renamed: pl.Series
    """The ids, as text, that leave the atlas while their spectra come in under new ones."""


def compare_with_previous(
    path: Path, manifest: Manifest, stages: Stages, kept: pl.DataFrame
) -> PreviousBuild:
    """Match the kept rows of the next build's log to the atlas as it stands."""
    columns = stages.load(manifest.stages["columns"])
    if columns is None:
        return PreviousBuild(path, manifest, None, None, pl.Series(dtype=pl.String))
    added = pl.col(ADDED) if manifest.additions else pl.lit(1)
    stars = (
        pl.scan_parquet(columns.folder / COLUMNS, glob=False)
        .select(_TEXT_ID, added.cast(pl.Int64).alias(ADDED))
        .collect()
    )
    new = kept.select(_TEXT_ID, "input", "checksum", "file_checksum", _NAME)
    spectra = [stages.load(name) for name in manifest.stages.values() if name.startswith(KIND)]
    old = _kept_before(new, [stage for stage in spectra if stage])
    unchanged = [key for stage in spectra if stage for key in stage.made_from["sources"]]
    other = _with_other_spectra(new, old, unchanged)
    continued = new.join(stars, "source_id", "left", maintain_order="left").select(
        "source_id", ADDED, other_spectrum=pl.col("source_id").is_in(other.implode())
    )
    left = old.join(stars, "source_id", "semi").join(new, "source_id", "anti")
    arrived = new.join(stars, "source_id", "anti")
    renamed = left.filter(pl.any_horizontal(pl.col(one).is_in(arrived[one].implode()) for one in _CHECKSUMS))
    return PreviousBuild(path, manifest, stars, continued, renamed["source_id"].unique().sort())


def additions(previous: PreviousBuild | None, stars: int, now: str) -> tuple[pl.Series, list[str]]:
    """The column `ADDED`, and when each of the builds that it numbers from 1 was made."""
    if previous is None or previous.continued is None:
        return pl.repeat(1, stars, dtype=pl.Int64, eager=True).alias(ADDED), [now]
    dates = previous.manifest.additions or [previous.manifest.created]
    numbers = previous.continued.select(pl.when(~pl.col("other_spectrum")).then(ADDED)).to_series()
    return numbers.fill_null(len(dates) + 1), [*dates, *[now] * numbers.has_nulls()]


def _kept_before(new: pl.DataFrame, spectra: list[Stage]) -> pl.DataFrame:
    """The logs of the last build, in the columns of `new`. Of an id's rows, the one kept, if any was."""
    logs = (read_parquet(stage.folder / LOG).with_columns(_TEXT_ID, _NAME) for stage in spectra)
    wanted = (log.select(pl.col("^(source_id|file|stored|.*checksum)$")) for log in logs)
    old = pl.concat([new.clear().with_columns(stored=True), *wanted], how="diagonal")
    return old.filter(pl.col("stored") | ~pl.col("stored").any().over("source_id"))


def _with_other_spectra(new: pl.DataFrame, old: pl.DataFrame, unchanged: list[str]) -> pl.Series:
    """A spectrum is the same if its file is unchanged, or its flux as read, or as prepared."""
    same = pl.any_horizontal(
        pl.col("input").is_in(unchanged) & (pl.col("file") == pl.col("file_right")),
        *(pl.col(name).eq_missing(pl.col(f"{name}_right")) for name in _CHECKSUMS),
    )
    pairs = new.join(old, "source_id").group_by("source_id").agg(same=same.any())
    return pairs.filter(~pl.col("same"))["source_id"]
