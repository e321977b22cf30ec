"""Columns whose meaning is known by their names, and which of them to show unless told otherwise."""

from collections.abc import Sequence
from typing import Protocol

import polars as pl

TEMPERATURES = ("teff_gspphot", "teff_gspspec", "teff")
GRAVITIES = ("logg_gspphot", "logg_gspspec", "logg")
METALLICITIES = ("mh_gspphot", "mh_gspspec", "feh", "mh")

DIAGRAM_CUTS = {
    "Blue giants": "abs_g < 3 AND bp_rp < 1",
    "Red dwarfs": "abs_g > 8 AND bp_rp > 2",
    "Red supergiants": "abs_g < 5 AND bp_rp > 3",
}
"""Regions of the color-magnitude diagram."""


class HasColumns(Protocol):
    """An atlas, for one."""

    @property
    def column_names(self) -> list[str]: ...

    @property
    def scores(self) -> list[str]: ...

    def column(self, name: str) -> pl.Series: ...


def first_present(atlas: HasColumns, names: Sequence[str]) -> str | None:
    """The first of these columns that holds any number."""
    columns = (atlas.column(name) for name in names if name in atlas.column_names)
    return next((values.name for values in columns if values.dtype.is_numeric() and values.count()), None)


def usual_columns(atlas: HasColumns) -> list[str]:
    """What a table of stars shows until the user chooses."""
    parameters = [first_present(atlas, names) or "" for names in (TEMPERATURES, GRAVITIES, METALLICITIES)]
    classes = ["sptype", "subclass", "simbad_name", "simbad_type"]
    present = atlas.column_names
    scores = sorted(atlas.scores, key=lambda name: name != "oddness")
    wanted = [
        *scores,
        "verdict",
        "feature_kind",
        "feature_wavelength",
        "snr",
        "bp_rp",
        "abs_g",
        *parameters,
        *classes,
    ]
    return [name for name in wanted if name in present]
