"""Maps that a rebuild has replaced, kept so that a lasso drawn on one still selects the same stars.

In a cut, ``"map_x@1a2b3c4d"`` is the column ``map_x`` of one particular layout.
"""

import hashlib
import re

import polars as pl

from oddstar.errors import InputError
from oddstar.store.stars import Stars
from oddstar.tables.atomic import replacing, write_parquet
from oddstar.work.database import USER_FOLDER, by_row

PINNED = re.compile(r"(?P<column>map_[xy].*)@(?P<layout>[0-9a-f]{8})")


def map_columns(stars: Stars, name: str | None = None) -> tuple[str, str]:
    """The x and y columns of a map, by default the first."""
    if name is not None and name not in stars.maps:
        raise InputError(f"This atlas has no map {name!r}. It has: {', '.join(stars.maps)}.")
    suffix = f"_{name}" if f"map_x_{name}" in stars.column_names else ""
    return f"map_x{suffix}", f"map_y{suffix}"


def pinned_names(stars: Stars) -> dict[str, str]:
    """For each map column, the name that will always mean its present values."""
    return {
        column: f"{column}@{hashlib.sha256(stars.column_version(column).encode()).hexdigest()[:8]}"
        for name in stars.maps
        for column in map_columns(stars, name)
    }


def keep_maps(stars: Stars) -> None:
    """Copy the places of a build's stars to where neither a rebuild nor deleting the stages reaches."""
    folder = stars.path / USER_FOLDER / "maps"
    folder.mkdir(parents=True, exist_ok=True)
    for column, pinned in pinned_names(stars).items():
        file = folder / f"{pinned}.parquet"
        if not file.exists():
            with replacing(file) as partial:
                write_parquet(stars.table(names=["source_id", column]), partial)


def past_column(stars: Stars, pinned: str) -> pl.Series:
    """Where today's stars lay on an earlier map; null for those that were not on it."""
    kept = {file.stem: file for file in (stars.path / USER_FOLDER / "maps").glob("*.parquet")}
    if pinned not in kept:
        raise InputError(
            f"This selection was drawn on a map that this atlas has never had ({pinned}). "
            "Draw it again, or select its stars by their ids."
        )
    try:
        places = pl.read_parquet(kept[pinned], glob=False)
    except (OSError, pl.exceptions.PolarsError):
        raise InputError(f"{kept[pinned]}, the map that this selection was drawn on, is damaged.") from None
    return by_row(places, stars.column("source_id")).to_series().alias(pinned)
