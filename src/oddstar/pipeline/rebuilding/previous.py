"""The stars of the last build, set against those of the next."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from oddstar.pipeline.ingest.spectra_folders import KIND, LOG
from oddstar.store.manifest import COLUMNS, Manifest
from oddstar.store.stages import Stage, Stages, read_parquet

ADDED = "added_in_build"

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


def compare_with_previous(
    path: Path, manifest: Manifest, stages: Stages, kept: pl.DataFrame
) -> PreviousBuild:
    """Match the kept rows of the next build's log to the atlas as it stands."""
    columns = stages.load(manifest.stages["columns"])
    if columns is None:
        return PreviousBuild(path, manifest, None, None)
    added = pl.col(ADDED) if manifest.additions else pl.lit(1)
    stars = (
        pl.scan_parquet(columns.folder / COLUMNS, glob=False)
        .select(_TEXT_ID, added.cast(pl.Int64).alias(ADDED))
        .collect()
    )
    new = kept.select(_TEXT_ID, "input", "checksum", "file_checksum", _NAME)
    spectra = [stages.load(name) for name in manifest.stages.values() if name.startswith(KIND)]
    other = _with_other_spectra(new, [stage for stage in spectra if stage])
    continued = new.join(stars, "source_id", "left", maintain_order="left").select(
        "source_id", ADDED, other_spectrum=pl.col("source_id").is_in(other.implode())
    )
    return PreviousBuild(path, manifest, stars, continued)


def additions(previous: PreviousBuild | None, stars: int, now: str) -> tuple[pl.Series, list[str]]:
    """The column `ADDED`, and when each of the builds that it numbers from 1 was made."""
    if previous is None or previous.continued is None:
        return pl.repeat(1, stars, dtype=pl.Int64, eager=True).alias(ADDED), [now]
    dates = previous.manifest.additions or [previous.manifest.created]
    numbers = previous.continued.select(pl.when(~pl.col("other_spectrum")).then(ADDED)).to_series()
    return numbers.fill_null(len(dates) + 1), [*dates, *[now] * numbers.has_nulls()]


def _with_other_spectra(new: pl.DataFrame, spectra: list[Stage]) -> pl.Series:
    """A spectrum is the same if its file is unchanged, or its flux as read, or as prepared."""
    if not spectra:
        return new["source_id"].clear()
    unchanged = [key for stage in spectra for key in stage.made_from["sources"]]
    logs = (read_parquet(stage.folder / LOG).with_columns(_TEXT_ID, _NAME) for stage in spectra)
    old = pl.concat(
        [new.clear(), *(log.select(pl.col("^(source_id|file|stored|.*checksum)$")) for log in logs)],
        how="diagonal",
    )
    old = old.filter(
        pl.col("stored") | ~pl.col("stored").any().over("source_id")
    )  # The one kept, if any was.
    same = pl.any_horizontal(
        pl.col("input").is_in(unchanged) & (pl.col("file") == pl.col("file_right")),
        *(pl.col(name).eq_missing(pl.col(f"{name}_right")) for name in ("checksum", "file_checksum")),
    )
    pairs = new.join(old, "source_id").group_by("source_id").agg(same=same.any())
    return pairs.filter(~pl.col("same"))["source_id"]
