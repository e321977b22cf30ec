"""Some of an atlas's stars, and all that can be done with them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.analysis import ranking, stacks
from oddstar.analysis.comparison import Comparison
from oddstar.analysis.histograms import Histogram
from oddstar.atlas.compare import compare, find_groups
from oddstar.atlas.cut_cache import Selector
from oddstar.atlas.stacking import overlay_model, stack_stars
from oddstar.cuts.text import complement, intersection, shortened, union
from oddstar.errors import InputError
from oddstar.spectra.spectra import Spectra
from oddstar.store.provenance import check, describe_groups, header, write
from oddstar.tables.columns import Header
from oddstar.tables.outputs import FilePath
from oddstar.tables.write import table_bytes, to_astropy

if TYPE_CHECKING:
    from oddstar.atlas.audit import Audit


@dataclass(frozen=True)
class FoundGroup:
    """Stars that lie together on the map. The selection is an ordinary cut, and can be saved as a group."""

    selection: Selection
    description: str
    """What sets them apart from the rest of the stars that were searched."""


class Selection:
    """The stars that met a cut when it was made. Join selections with ``&``, ``|``, ``-`` and ``~``.

    Attributes
    ----------
    columns : those of the whole atlas
    expression : the cut, which selects the same stars in ``atlas.select``, ``--where`` and the portal
    mask : (n,) read-only, whether each star of the atlas is selected
    missing_ids : ids that the cut lists and the atlas lacks
    """

    def __init__(
        self,
        selector: Selector,
        expression: str,
        mask: NDArray[np.bool_],
        missing_ids: Sequence[str] = (),
        groups: dict[str, str] | None = None,
    ) -> None:
        self._selector = selector
        self.columns = selector.columns
        self._stars = selector.columns.stars
        self.expression = expression
        self.mask = mask
        self.mask.flags.writeable = False
        self.missing_ids = list(missing_ids)
        self._groups = groups or {}

    def __len__(self) -> int:
        return int(np.count_nonzero(self.mask))

    def __repr__(self) -> str:
        cut = shortened(self.expression, 80)
        return f"<Selection: {len(self):,} of {len(self.mask):,} stars{', ' if cut else ''}{cut}>"

    def __and__(self, other: Selection) -> Selection:
        return self._join(other, intersection, np.logical_and)

    def __or__(self, other: Selection) -> Selection:
        return self._join(other, union, np.logical_or)

    def __sub__(self, other: Selection) -> Selection:
        return self & ~self._same_build(other)

    def __invert__(self) -> Selection:
        return Selection(
            self._selector, complement(self.expression), ~self.mask, self.missing_ids, self._groups
        )

    @cached_property
    def rows(self) -> NDArray[np.int64]:
        """Row numbers into the atlas, increasing."""
        rows = np.flatnonzero(self.mask)
        rows.flags.writeable = False
        return rows

    @property
    def source_id(self) -> NDArray[Any]:
        """The stars' ids, in the order of `rows`."""
        return self._stars.source_id[self.rows]

    def sample(self, count: int) -> NDArray[np.int64]:
        """Rows of up to `count` of the stars, increasing. A hash of the ids picks them."""
        return self.columns.stars.sample(self.mask, count)

    def table(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """The stars' columns, by default all."""
        return self.columns.table(self.rows, columns)

    def to_astropy(self, columns: Sequence[str] | None = None) -> Any:
        """`table` as an Astropy ``Table``: with units, missing values masked, and the cut in its ``meta``."""
        table = self.table(columns)
        return to_astropy(table, **header(self._stars, *self._header(table)))

    def ranked_rows(
        self, by: str = "weirdness", descending: bool = True, offset: int = 0, limit: int = 100
    ) -> NDArray[np.int64]:
        """Rows in order of a column. Ties go by id, and missing values come last either way."""
        return ranking.ranked(
            self.columns.get(by),
            self.columns.get("source_id"),
            self.rows,
            descending=descending,
            offset=offset,
            limit=limit,
        )

    def page(
        self,
        by: str = "weirdness",
        descending: bool = True,
        offset: int = 0,
        limit: int = 100,
        columns: Sequence[str] | None = None,
    ) -> pl.DataFrame:
        """``rank`` within the selection, ``source_id`` and the columns, for `ranked_rows`."""
        rows = self.ranked_rows(by, descending, offset, limit)
        return self.columns.listing(rows, columns, min(offset, len(self)) + 1)

    def rank_of(self, source_id: int | str, by: str = "weirdness", descending: bool = True) -> int | None:
        """A star's ``rank`` in `page`, or None if it is not selected."""
        row = int(self._stars.rows_of([source_id])[0])
        return ranking.rank_of(
            self.columns.get(by), self.columns.get("source_id"), self.rows, row, descending=descending
        )

    def histogram(
        self, column: str, bins: int = 60, limits: tuple[float, float] | None = None, log: bool = False
    ) -> Histogram:
        """Count the stars in bins that span all of the atlas's values, or `limits`; even in log if `log`."""
        return self.columns.binning(column, bins, limits, log).count(self.rows)

    def stack(self, max_stars: int | None = None) -> stacks.Stack:
        """The median spectrum and the range of the stars around it: of all, or of a `sample`."""
        if not len(self):
            raise InputError("The selection has no stars, so there is nothing to stack.")
        return stack_stars(self._stars, self.mask, max_stars)

    def compare(self, other: Selection | str | None = None) -> Comparison:
        """What sets these stars apart from another selection or cut, by default from all other stars."""
        if isinstance(other, str):
            other = self._select(other)
        return compare(self.columns, self.mask, ~self.mask if other is None else self._same_build(other).mask)

    def find_groups(self, min_size: int | None = None, map: str | None = None) -> list[FoundGroup]:
        """The groups that these stars form on a map, of `min_size` or more (default: 0.1%, or 10)."""
        found = find_groups(self._selector, self.mask, min_size, map)
        return [FoundGroup(self & self._select(cut), description) for cut, description in found]

    def audit(
        self,
        *,
        line: tuple[float, float] | None = None,
        companion: float | None = None,
        strengths: Sequence[float] | None = None,
        known: str | None = None,
        star_class: str | None = None,
        trials: int = 600,
        draw: int = 50,
        seed: int = 0,
    ) -> Audit:
        """The completeness and purity of these stars as a sample. The result is kept: see `last_audit`.

        A feature is written into the spectra of `trials` other stars, which then meet the same scores and
        cut. By default it is the sample's own mean residual. Purity comes from your labels of `draw` stars.

        Parameters
        ----------
        line : the center and FWHM, in vacuum nm, of a Gaussian line to inject
        companion : the velocity in km/s of a second star to inject
        strengths : of the feature; a line's are negative for absorption
        known : a cut for stars that belong, whose recall is counted
        star_class : the class that confirms a drawn star. By default thumbs decide.
        seed : of the draw
        """
        from oddstar.atlas.audit import AuditOptions, audit

        options = AuditOptions(
            line=line,
            companion=companion,
            strengths=strengths,
            known=known,
            star_class=star_class,
            trials=trials,
            draw=draw,
            seed=seed,
        )
        return audit(self._selector, self.expression, self.mask, options)

    def last_audit(self) -> Audit | None:
        """The kept `audit` of this cut, with the purity of today's labels; None if its stars have changed."""
        from oddstar.atlas.audit import last_audit

        return last_audit(self.columns, self.expression, self.mask)

    def export(self, path: FilePath, columns: Sequence[str] | None = None, *, force: bool = False) -> None:
        """Write `table` as .csv, .ecsv, .fits, .parquet, .vot, .mrt or .tex, with the cut in its header.

        A file that oddstar did not write is replaced only with `force`, and an input of the atlas never.
        """
        check(self._stars, path, force=force)  # Before every column is loaded.
        table = self.table(columns)
        write(self._stars, table, path, *self._header(table), force=force)

    def to_bytes(self, format: str, columns: Sequence[str] | None = None) -> bytes:
        """What `export` would write, for a format such as ``"csv"``."""
        table = self.table(columns)
        return table_bytes(table, format, **header(self._stars, *self._header(table)))

    def export_stack(
        self, path: FilePath, max_stars: int | None = None, *, force: bool = False, **overlay: Any
    ) -> None:
        """Write `stack` as a table with a row for each bin.

        Given the arguments of `Atlas.overlay`, it has a column ``model`` too.
        """
        model = overlay.get("model")
        check(self._stars, path, inputs=[] if isinstance(model, Spectra) else [model], force=force)
        stack = self.stack(max_stars)
        table = stack.table()
        if overlay:
            table = table.with_columns(
                model=pl.Series(overlay_model(self._stars, **overlay, onto=stack), nan_to_null=True)
            )
        write(self._stars, table, path, *self._stack_header(stack), force=force)

    def stack_bytes(self, format: str, max_stars: int | None = None) -> bytes:
        """What `export_stack` would write."""
        stack = self.stack(max_stars)
        return table_bytes(stack.table(), format, **header(self._stars, *self._stack_header(stack)))

    def send(self, name: str = "oddstar selection", to: str | None = None) -> list[str]:
        """Load `table` into TOPCAT, Aladin or the program `to` by SAMP, and return the names that took it."""
        from oddstar.archives.samp import send_table

        table = self.table()
        return send_table(table, name, to=to, **header(self._stars, *self._header(table)))

    def python(self, path: str | None = None) -> str:
        """Code that makes this selection. `path` stands for the atlas's own."""
        opened = f"atlas = oddstar.open({path or str(self._stars.path)!r})"
        return f"import oddstar\n\n{opened}\nselection = atlas.select({self.expression!r})\n"

    def _select(self, cut: str) -> Selection:
        return Selection(self._selector, *self._selector.by_cut(cut))

    def _join(self, other: Selection, join_cuts: Any, join_masks: np.ufunc) -> Selection:
        cut = join_cuts(self.expression, self._same_build(other).expression)
        missing = dict.fromkeys(self.missing_ids + other.missing_ids)
        return Selection(
            self._selector, cut, join_masks(self.mask, other.mask), [*missing], self._groups | other._groups
        )

    def _same_build(self, other: Selection) -> Selection:
        if not isinstance(other, Selection):
            raise TypeError(f"A Selection is needed, not {type(other).__name__}. Use atlas.select(cut).")
        if other._stars.build_id != self._stars.build_id:
            raise InputError("These selections are of different atlases or builds. Select both in one.")
        return other

    def _provenance(self) -> dict[str, str]:
        return {"selection": self.expression or "TRUE"} | describe_groups(self._groups)

    def _header(self, table: pl.DataFrame) -> tuple[Header, Header]:
        measured = self.columns.measurements.by_column()
        rules = {one.name: str(one) for name, one in measured.items() if name in table}
        meta = self._provenance() | ({"measurements": json.dumps(rules)} if rules else {})
        return meta, self.columns.units()

    def _stack_header(self, stack: stacks.Stack) -> tuple[Header, Header]:
        content = f"median and percentiles of {stack.stars} of the {stack.selected} selected stars; vacuum nm"
        return {"content": content} | self._provenance(), stacks.UNITS
