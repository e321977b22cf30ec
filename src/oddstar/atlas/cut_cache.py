"""Evaluating cuts on an atlas, and remembering the answers for as long as they are true."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.atlas.columns import Columns
from oddstar.atlas.neighbors import same_leaves
from oddstar.cuts.evaluation import evaluate, listed_ids, mask_of
from oddstar.cuts.text import EVERYTHING, MAX_SEARCHES, Term, ids_cut, rename_columns
from oddstar.errors import InputError
from oddstar.spectra.ids import id_series
from oddstar.work.groups import SavedGroups

_MASK_BYTES = 32_000_000
_MAX_MASKS = 128
_MATCHES = ("=", "!=", "in", "like", "ilike")


class Selector:
    """Masks for cuts. Each part of a cut is remembered too, so adding a step costs only that step."""

    def __init__(self, columns: Columns, groups: SavedGroups) -> None:
        self._stars = columns.stars
        self.columns = columns
        self._groups = groups
        self._remembered = lru_cache(min(_MAX_MASKS, _MASK_BYTES // len(self) + 1))(self._evaluate)
        self._read = lru_cache(16)(self._understand)

    def __len__(self) -> int:
        return len(self._stars)

    def by_cut(self, cut: str) -> tuple[str, NDArray[np.bool_], list[str], dict[str, str]]:
        """The cut pinned to the present maps, its mask, its unknown ids, and the cuts behind its groups."""
        if not isinstance(cut, str):
            raise InputError(f"A cut is text, such as 'abs_g < 3', not {type(cut).__name__}.")
        expression, term, missing = self._read(cut.strip()) if cut.strip() else ("", EVERYTHING, [])
        groups = {name: self._groups.expression(name) for name in _named(term, "in_group")}
        return expression, self.mask(term), missing, groups

    def by_ids(self, ids: Iterable[Any]) -> tuple[str, NDArray[np.bool_], list[str]]:
        """The cut that lists some ids, its mask, and the ids that the atlas lacks."""
        given = [ids] if isinstance(ids, str | int | np.integer) else list(ids)
        clean = id_series(given, release=self._stars.gaia_release).to_list() if given else []
        return ids_cut(clean), mask_of(self.rows_with_ids(clean), len(self)), self._missing(clean)

    def mask(self, term: Term) -> NDArray[np.bool_]:
        """(n,) read-only."""
        columns = map(self.columns.version, _named(term, "column"))
        return self._remembered(term, (*columns, *map(self._groups.version, _named(term, "in_group"))))

    def column(self, name: str) -> pl.Series:
        return self.columns.get(name)

    def rows_with_ids(self, ids: Sequence[str]) -> NDArray[np.int64]:
        return self._stars.rows_of(ids, missing="skip")

    def rows_related(self, term: Term) -> NDArray[np.int64]:
        if term.operation == "in_group":
            return self._groups.rows(term.arguments[0])
        (row,) = self._stars.rows_of(term.arguments[:1])
        if term.operation == "same_leaves":
            return same_leaves(self._stars, row)
        return np.append(row, self._stars.nearest(row, term.arguments[1])[0])

    def _understand(self, cut: str) -> tuple[str, Term, list[str]]:
        """What depends only on a cut's text and on the build."""
        from oddstar.cuts.parsing import parse  # sqlglot takes a tenth of a second to import.

        term = parse(cut)
        if sum(part.operation == "neighbors" for part in term.walk()) > MAX_SEARCHES:
            raise InputError(f"A cut may use neighbors() {MAX_SEARCHES} times. Save a part of it as a group.")
        if any(name.lower() in self.columns.pinned for name in _named(term, "column")):
            cut = rename_columns(cut, self.columns.pinned)
        return cut, term, self._missing([word for part in term.walk() for word in listed_ids(part) or ()])

    def _missing(self, ids: Sequence[Any]) -> list[str]:
        if not ids:
            return []
        asked = id_series(ids, release=self._stars.gaia_release).cast(pl.String).unique(maintain_order=True)
        found = self._stars.column("source_id").gather(self.rows_with_ids(ids)).cast(pl.String)
        return asked.filter(~asked.is_in(found.implode())).to_list()

    def _evaluate(self, term: Term, versions: tuple[str, ...]) -> NDArray[np.bool_]:
        mask = np.ascontiguousarray(self._with_classes(term, evaluate(term, self)))
        mask.flags.writeable = False
        return mask

    def _with_classes(self, term: Term, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """A star with a thumb and a class has both as its label, so ``label = 'Mira'`` finds every Mira."""
        label, star_class = (self.columns.user_columns[field] for field in ("label", "star_class"))
        if term.operation not in _MATCHES:
            return mask
        arguments = tuple(
            Term("column", (star_class,)) if _is_column(part, label) else part for part in term.arguments
        )
        if arguments == term.arguments:
            return mask
        if term.operation == "!=":
            return mask & ~evaluate(Term("=", arguments), self)
        return mask | evaluate(Term(term.operation, arguments), self)


def _is_column(part: object, name: str) -> bool:
    return isinstance(part, Term) and part.operation == "column" and part.arguments[0].lower() == name


def _named(term: Term, operation: str) -> list[str]:
    """The columns or groups that a term names, each once."""
    return list(dict.fromkeys(part.arguments[0] for part in term.walk() if part.operation == operation))
