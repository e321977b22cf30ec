"""The Atlas: one object through which Python, the commands, the report and the portal compute."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.analysis import stacks
from oddstar.analysis.windows import Continuum
from oddstar.atlas import crossmatch, neighbors
from oddstar.atlas.columns import Columns
from oddstar.atlas.cut_cache import Selector
from oddstar.atlas.groups import Groups
from oddstar.atlas.search import find_star
from oddstar.atlas.selection import FoundGroup, Selection
from oddstar.atlas.stacking import overlay_model
from oddstar.cuts.text import MAX_NEIGHBORS
from oddstar.errors import InputError
from oddstar.progress import say
from oddstar.spectra.spectra import Normalization, Spectra
from oddstar.store.stars import Stars
from oddstar.work.database import UserWork
from oddstar.work.measurement_kinds import Calcium, MapQuality, Slope, Velocities, Width

if TYPE_CHECKING:
    from oddstar.analysis.overlay import Match
    from oddstar.archives.settings import ArchiveSettings
    from oddstar.atlas.classes import Classified
    from oddstar.atlas.estimates import Estimated
    from oddstar.atlas.outliers import Family, Oddities
    from oddstar.discovery.explanation import Explanation

StarId = int | str
FilePath = str | PathLike[str]


class Atlas:
    """One build of an atlas, with the user's groups, labels and measurements. Any thread may use it.

    Tables are Polars DataFrames, in which a missing value is null.

    Attributes
    ----------
    path : its folder
    stars : the build itself: spectra, leaves and models
    groups, labels, measurements : the user's work, which outlives rebuilds. Opened with `hide_work`, as for a
        public portal, the atlas is read-only and seems to have no groups or labels.
    """

    def __init__(self, path: FilePath, *, read_only: bool = False, hide_work: bool = False) -> None:
        self.stars = Stars(path)
        self.path = self.stars.path
        self._work = UserWork(self.path, read_only=read_only, hidden=hide_work)
        self.columns = Columns(self.stars, self._work)
        self.labels = self.columns.labels
        self.measurements = self.columns.measurements
        self.groups = Groups(self.stars, self._work, self.select)
        self._selector = Selector(self.columns, self.groups)

    def __len__(self) -> int:
        return len(self.stars)

    def __repr__(self) -> str:
        origin = self.stars.origin
        marked = origin.simulated and "simulated" not in origin.survey.lower()
        return f"<Atlas {self.path}: {len(self):,} stars, {'simulated ' * marked}{origin.survey}>"

    def info(self) -> dict[str, Any]:
        """Settings, counts, dropped rows by reason and time per stage."""
        return self.stars.info()

    def recipe(self, into: FilePath | None = None) -> str:
        """The shell commands that make this atlas and its columns again, in place or `into` a folder."""
        from oddstar.atlas.recipe import recipe

        return recipe(self.stars, self.measurements.saved().values(), into)

    def is_current(self) -> bool:
        """False once the atlas has been rebuilt. Open it again to see the new build."""
        return self.stars.is_current()

    @property
    def writable(self) -> bool:
        """Whether groups, labels and measurements can be saved."""
        return self._work.writable

    def require_writable(self) -> None:
        """Raise `InputError` unless `writable`."""
        self._work.require_writable()

    # Columns

    @property
    def column_names(self) -> list[str]:
        """The build's columns, then measurements, ``label`` and ``note``, and SIMBAD's if it was asked."""
        return self.columns.names()

    @property
    def scores(self) -> list[str]:
        """The columns by which the build ranked the stars. Each has a ``NAME_rank``."""
        return self.stars.scores

    @property
    def ranking(self) -> str:
        """The score that lists stars by default: ``oddness``, or ``weirdness`` in an atlas that lacks it."""
        return self.stars.ranking

    @property
    def units(self) -> dict[str, str]:
        """The unit of each column that has one."""
        return self.columns.units()

    def column(self, name: str) -> pl.Series:
        """One column for all stars."""
        return self.columns.get(name)

    def table(
        self, rows: NDArray[np.int64] | None = None, columns: Sequence[str] | None = None
    ) -> pl.DataFrame:
        """Some rows (default: all) of some columns (default: all)."""
        return self.columns.table(rows, columns)

    # Selections

    def select(self, cut: str = "") -> Selection:
        """The stars that meet a cut, such as ``"abs_g < 3 AND bp_rp < 1"``; all if it is empty."""
        return Selection(self._selector, *self._selector.by_cut(cut))

    def select_ids(self, ids: Iterable[StarId]) -> Selection:
        """The stars with these ids, however many. Those that the atlas lacks are in ``missing_ids``."""
        return Selection(self._selector, *self._selector.by_ids(ids))

    def top(
        self, n: int = 20, by: str | None = None, where: str = "", columns: Sequence[str] | None = None
    ) -> pl.DataFrame:
        """The `n` stars with the largest `by`, with their ``rank`` among those that meet the cut.

        By default that is `ranking`.
        """
        by = by or self.ranking
        if n < 1:
            raise InputError(f"Ask for at least one star, not {n}.")
        chosen = self.select(where)
        return chosen.page(by, limit=min(n, self.column(by).filter(chosen.mask).count()), columns=columns)

    def export(
        self, path: FilePath, where: str = "", columns: Sequence[str] | None = None, *, force: bool = False
    ) -> None:
        """Write the stars that meet a cut to a file; see `Selection.export`."""
        self.select(where).export(path, columns, force=force)

    def find_groups(self, min_size: int | None = None, map: str | None = None) -> list[FoundGroup]:
        """`Selection.find_groups` for all stars."""
        return self.select().find_groups(min_size, map)

    # Single stars

    def row_of(self, source_id: StarId) -> int:
        """A star's row number."""
        return int(self.stars.rows_of([source_id])[0])

    def find(self, name: str) -> str:
        """The id of the star with this id or name, whatever its case and spaces: ``hd5394``, ``gam Cas``."""
        return find_star(self.columns, name)

    def star(self, source_id: StarId) -> dict[str, Any]:
        """A star's value in every column."""
        return self.table(np.array([self.row_of(source_id)])).row(0, named=True)

    def spectrum(self, source_id: StarId) -> Spectra:
        """A star's prepared spectrum, NaN where nothing was measured."""
        return self.stars.spectra([self.row_of(source_id)])

    def neighbors(
        self, source_id: StarId, k: int = 100, columns: Sequence[str] | None = None
    ) -> pl.DataFrame:
        """A star's `k` exact neighbors in the forest, with their ``rank`` and ``distance``."""
        rows, distance = self._nearest(source_id, k)
        return self.columns.listing(rows, columns, distance=distance)

    def neighborhood(self, source_id: StarId, k: int = 100) -> stacks.Neighborhood:
        """A star beside the median and band of its `k` neighbors, with residuals in sigma."""
        rows, distance = self._nearest(source_id, k)
        star, others = self.spectrum(source_id), self.stars.spectra(rows)
        return stacks.neighborhood(star, others, rows, distance)

    def mutual_ranks(self, ids: Iterable[StarId]) -> pl.DataFrame:
        """For each pair of up to 100 stars: their distance, and their ranks as each other's neighbors."""
        return neighbors.mutual_ranks(self.stars, self.stars.rows_of(ids))

    def identical_groups(self, min_size: int = 2, limit: int = 100) -> pl.DataFrame:
        """The largest groups of stars that share every leaf, each with the ``cut`` that selects it."""
        return neighbors.identical_groups(self.stars, min_size, limit)

    # Discovery

    @cached_property
    def oddities(self) -> Oddities:
        """The discovery tools, with what they have worked out for this build."""
        from oddstar.atlas.outliers import Oddities

        return Oddities(self.stars)

    def explain(self, source_id: StarId) -> Explanation:
        """Why a star is odd: its expected spectrum, the stretches that depart from it, and a verdict."""
        return self.oddities.explain(source_id)

    def families(self, top: int = 2000, count: int = 20) -> list[Family]:
        """The `top` most surprising stars, in at most `count` families that each share an oddity."""
        return self.oddities.families(top, count)

    # Learning from a few stars

    def more_like(self, source_id: StarId | Iterable[StarId] | Selection, count: int = 100) -> pl.DataFrame:
        """The stars most like one star or several, be it by type, by a residual feature or by both.

        Returns ``row``, ``source_id``, their scores, ``likeness`` and ``beyond_chance``, likest first.
        """
        from oddstar.atlas.likeness import more_like

        if isinstance(source_id, Selection):
            rows = (self.select() & source_id).rows
        else:
            rows = self.stars.rows_of([source_id] if np.isscalar(source_id) else source_id)  # type: ignore[arg-type]
        found = more_like(self.columns, np.unique(rows), count)
        say(found.summary)
        return found.table

    def queue(self, where: str = "", count: int = 200) -> pl.DataFrame:
        """The stars to review next, unlabeled first, in the order that your labels have taught."""
        from oddstar.atlas.likeness import queue

        return queue(self.columns, self.labels.table(), self.select(where).rows if where else None, count)

    def classify(
        self,
        name: str,
        examples: Selection | str | None = None,
        counterexamples: Selection | str | None = None,
    ) -> Classified:
        """Add ``p_NAME``, each star's probability of being of a class. Calling it again learns it anew.

        Parameters
        ----------
        examples, counterexamples : selections or cuts; by default those of the last time. Stars whose
            ``star_class`` is `name` are examples too, and those of any other class are counterexamples.
        """
        from oddstar.atlas.classes import classify

        inside, outside = (
            one.expression or "TRUE" if isinstance(one, Selection) else one
            for one in (examples, counterexamples)
        )
        return classify(self._selector, name, inside, outside)

    def estimate(self, column: str) -> Estimated:
        """Carry a numeric column to all stars, as ``COLUMN_estimate`` with its ``_error`` and ``_outside``.

        A star that has a value gets an estimate that was made without it.
        """
        from oddstar.atlas.estimates import estimate

        return estimate(self.columns, column)

    # Measurements. Each returns the names of its columns.

    def measure_slope(self, name: str = "slope") -> list[str]:
        """The slope of the line of least absolute deviation through each spectrum, in flux per nm."""
        return self.measurements.add(Slope(name=name))

    def measure_velocities(self) -> list[str]:
        """Each star's offset from the rest frame, its second set of lines and its broadening, in km/s."""
        return self.measurements.add(Velocities())

    def measure_width(
        self, low: float, high: float, name: str | None = None, continuum: Continuum | None = None
    ) -> list[str]:
        """The equivalent width from `low` to `high` (vacuum nm), in nm, and its error.

        Parameters
        ----------
        name : by default made from the window, as in ``ew_862_862p6``
        continuum : a fixed flux, or two bands ``((low, high), (low, high))`` whose mean fluxes it runs
            through. By default the bands touch the window and are each half as wide.
        """
        return self.measurements.add(Width(name=name or "", low=low, high=high, continuum=continuum))

    def measure_calcium(self) -> list[str]:
        """The widths of the three Ca II lines and their sum, ``ew_cat``, in nm, with errors."""
        return self.measurements.add(Calcium())

    def measure_map_quality(self, map: str | None = None) -> list[str]:
        """The share of each star's true neighbors that a map keeps near it."""
        return self.measurements.add(MapQuality(map=map))

    def overlay(
        self,
        model: FilePath | Spectra,
        resolving_power: float | None = None,
        model_resolving_power: float | None = None,
        onto: stacks.Stack | None = None,
        match: Match = "continuum",
    ) -> NDArray[np.float64]:
        """(bins,) one model or outside spectrum at the survey's resolution, on the atlas's wavelengths.

        Parameters
        ----------
        model : a file in any format that `oddstar.read` takes, or what that returns
        resolving_power : the survey's, needed if its files do not tell
        model_resolving_power : by default its file's, else infinite
        onto, match : scale it to the ``"continuum"`` or ``"median"`` of this stack, or of a flat spectrum
            at 1; ``"none"`` leaves its flux as it is
        """
        return overlay_model(self.stars, model, resolving_power, model_resolving_power, onto, match)

    def score(
        self,
        inputs: FilePath | Sequence[FilePath] | Spectra,
        *,
        out: FilePath | None = None,
        force: bool = False,
        resample: bool = False,
        neighbors: int = 5,
        catalog: FilePath | Sequence[FilePath] | None = None,
        id_column: str | Sequence[str] | None = None,
        normalize: Normalization | None = None,
        air: bool | None = None,
        wavelength_unit: str | None = None,
        grid: tuple[float, float] | None = None,
        columns: str | Mapping[str, str | int | None] | None = None,
        hdu: int | str | None = None,
        wavelengths: str | os.PathLike[str] | None = None,
        skip_bad: bool = False,
    ) -> pl.DataFrame:
        """Give new spectra the atlas's own preparation, then its scores, neighbors and a place: a row each.

        Each star's result depends on that star alone. One that is in the atlas gets the atlas's values.

        Parameters
        ----------
        out, force : also write the table to this file, as `export` does
        resample : accept spectra on another grid. An atlas that resampled its own survey does so unasked.
        neighbors : how many of the atlas's nearest stars to list
        catalog, id_column : a table with the new stars' S/N or velocities, if the atlas took those from one
        normalize, air, wavelength_unit, grid, columns, hdu, wavelengths, skip_bad : if not the atlas's own
        """
        keywords = dict(locals())
        from oddstar.pipeline.scoring import score

        return score(keywords.pop("self").stars, measure=self.measurements.meter(), **keywords)

    def crossmatch(
        self,
        top: int | None = None,
        where: str = "",
        by: str | None = None,
        *,
        refresh: bool = False,
        settings: ArchiveSettings | None = None,
    ) -> pl.DataFrame:
        """SIMBAD's names and types for the stars that meet a cut, or for the `top` of them by a column.

        Without either, that is the top 20. The answers are kept, and become the ``simbad_*`` columns.
        """
        self.require_writable()
        chosen = self.select(where)
        rows = chosen.ranked_rows(
            by or self.ranking, limit=(len(chosen) if where else 20) if top is None else top
        )
        return crossmatch.crossmatch(self.stars, rows, refresh=refresh, settings=settings)

    def _nearest(self, source_id: StarId, k: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        if not 1 <= k <= MAX_NEIGHBORS:
            raise InputError(f"Ask for 1 to {MAX_NEIGHBORS:,} neighbors, not {k:,}.")
        return self.stars.nearest(self.row_of(source_id), k)


def open(path: FilePath, *, read_only: bool = False) -> Atlas:
    """Open an atlas. That writes nothing; with `read_only`, nothing that follows does either."""
    return Atlas(path, read_only=read_only)
