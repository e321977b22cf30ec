"""Which stars and columns the report of a sample shows, and in what order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from oddstar.analysis.known_columns import usual_columns
from oddstar.atlas.atlas import Atlas
from oddstar.atlas.selection import Selection
from oddstar.errors import InputError

SPECTRA, MAX_SPECTRA = 40, 500
MAX_LISTED = 1_000
"""Rows on the page and in LaTeX. The files for programs have every star."""

_NAME_COLUMNS = ("name", "star_name", "object_name", "object", "target", "simbad_name")


@dataclass(frozen=True, eq=False)
class Sample:
    """The stars of a report, and the choices made for it."""

    atlas: Atlas
    stars: Selection
    by: str
    columns: Sequence[str]
    """Of the table to read."""
    saved_columns: Sequence[str]
    """Of the files for programs."""
    name_column: str | None
    spectra: int

    @property
    def descending(self) -> bool:
        """The first of a ranking is its smallest, and text runs from A to Z."""
        return self.atlas.column(self.by).dtype.is_numeric() and not self.by.endswith("_rank")

    @cached_property
    def rows(self) -> NDArray[np.int64]:
        """The listed stars, in order."""
        return self.stars.ranked_rows(self.by, self.descending, limit=MAX_LISTED)

    @cached_property
    def ids(self) -> list[str]:
        return [str(source_id) for source_id in self.atlas.column("source_id").gather(self.rows)]

    @cached_property
    def names(self) -> list[str]:
        """What each listed star goes by: its name, or else its id."""
        given = self.atlas.column(self.name_column or "source_id").gather(self.rows)
        return [str(name or "").strip() or own for name, own in zip(given, self.ids, strict=True)]


def choose_sample(
    atlas: Atlas,
    cut: str,
    by: str | None = None,
    *,
    columns: Sequence[str] | None = None,
    names: str | None = None,
    spectra: int = SPECTRA,
    notes: bool = False,
) -> Sample:
    """Check what the user asked for, and fill in the rest. See `oddstar.report`."""
    stars = atlas.select(cut)
    if not len(stars):
        raise InputError("No star meets the cut, so there is nothing to report.")
    if not 0 <= spectra <= MAX_SPECTRA:
        raise InputError(f"`spectra=` can be 0 to {MAX_SPECTRA}, not {spectra:,}.")
    by = atlas.column(by or atlas.ranking).name
    note = atlas.columns.user_columns["note"]
    if columns is None:
        shown = [*_usual(atlas, stars), *_used_in(cut, atlas)]
        shown = [by, *(name for name in shown if name != note)]
    else:
        shown = [atlas.column(name).name for name in ([columns] if isinstance(columns, str) else columns)]
    shown += [note] * notes
    names = atlas.column(names).name if names else _name_column(atlas, stars)
    saved = [name for name in atlas.column_names if name != note or note in shown]
    shown = [name for name in dict.fromkeys(shown) if name not in ("source_id", names)]
    return Sample(atlas, stars, by, shown, saved, names, spectra)


def _usual(atlas: Atlas, stars: Selection) -> list[str]:
    """Those of the usual columns that the sample has values of."""
    found = ["verdict", "feature_kind", "feature_wavelength"]
    usual = [*usual_columns(atlas), *found, "ra", "dec", *atlas.columns.user_names]
    return [name for name in usual if _has_values(atlas, stars, name)]


def _used_in(cut: str, atlas: Atlas) -> list[str]:
    words = set(re.findall(r"\w+", re.sub("'[^']*'", "", cut).lower()))
    return [name for name in atlas.column_names if name in words]


def _name_column(atlas: Atlas, stars: Selection) -> str | None:
    return next((name for name in _NAME_COLUMNS if _has_values(atlas, stars, name)), None)


def _has_values(atlas: Atlas, stars: Selection, name: str) -> bool:
    return name in atlas.column_names and bool(atlas.column(name).filter(stars.mask).count())
