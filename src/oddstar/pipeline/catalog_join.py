"""Finding the catalog values of stars by id."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.spectra.bad_bins import is_fill_velocity
from oddstar.spectra.resampling import SPEED_OF_LIGHT
from oddstar.spectra.spectra import Origin, Spectra
from oddstar.tables.catalog import Catalog, read_catalog
from oddstar.tables.columns import as_column

REDSHIFT_COLUMNS = ("z", "redshift")

_FIRST_GAIA_ID = 2**32
_FASTEST_APPROACH = -9990
_HEADER_UNITS = {"ra": "deg", "dec": "deg"}


@dataclass(frozen=True, eq=False)
class Catalogs:
    """The catalog files of a build, as one table. Without any, the table has no rows."""

    table: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema={"source_id": pl.Int64}))
    units: dict[str, str] = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    id_column: str = "source_id"
    named: tuple[tuple[Path, str, pl.Series], ...] = ()
    """The file, id column and ids of each catalog that the user named."""
    notes: tuple[str, ...] = ()

    def only(self, names: Iterable[str | None]) -> Self:
        """A lighter copy, with just those of `names` that it has."""
        kept = {"source_id", *names}
        return replace(self, table=pl.DataFrame([one for one in self.table if one.name in kept]), named=())

    def rows(self, ids: NDArray[Any]) -> NDArray[np.int64]:
        """(n,) the table's row for each id, or -1."""
        if not self.table.height:
            return np.full(len(ids), -1)
        as_numbers = ids.dtype.kind == "i" and self.table["source_id"].dtype == pl.Int64
        order, known = self._numbers if as_numbers else self._texts
        wanted = pl.Series(ids).cast(known.dtype)
        place = np.minimum(known.search_sorted(wanted).to_numpy(), len(known) - 1)
        return np.where((known.gather(place) == wanted).to_numpy(), order[place], -1)

    def matches(self, ids: pl.Series) -> int:
        """How many of these stars are in a named catalog, or without one, in any."""
        return _matches(ids, [listed for _, _, listed in self.named] or [self.table["source_id"]])

    def require_match(self, ids: pl.Series) -> None:
        """Refuse a named catalog that knows none of these stars, or found ones that together know none."""
        found = [(file, self.id_column, self.table["source_id"]) for file in self.files[:1]]
        for file, id_column, listed in self.named or found:
            if not _matches(ids, [listed]):
                theirs = f"has ids such as {listed[0]}" if len(listed) else "is empty"
                raise InputError(
                    f"{file} matches none of the {len(ids):,} spectra that are kept: its column "
                    f"{id_column} {theirs}, and they have ids such as {ids[0]}. Name the right column with "
                    "`id_column=`."
                )

    def numbers(self, name: str, ids: NDArray[Any], own: Mapping[str, Any]) -> NDArray[np.float64]:
        """(n,) a column's values: the catalog's, else those that came with the spectra, else NaN."""
        values = _floats(as_column(name, own[name])) if name in own else np.full(len(ids), np.nan)
        if name in self.table.columns:
            rows = self.rows(ids)
            found = rows >= 0
            listed = _floats(self.table[name].gather(rows[found]))
            values[found] = np.where(np.isnan(listed), values[found], listed)
        return values

    def velocities(self, name: str, ids: NDArray[Any], own: Mapping[str, Any]) -> NDArray[np.float64]:
        """(n,) km/s from a column of velocities or redshifts. Impossible values become NaN."""
        scale = SPEED_OF_LIGHT if name in REDSHIFT_COLUMNS else self.factor(name, "km/s")
        listed = self.numbers(name, ids, own)
        values = np.where(is_fill_velocity(listed), np.nan, listed) * scale
        return np.where((values > _FASTEST_APPROACH) & np.isfinite(values), values, np.nan)

    def velocities_of(self, name: str | None, spectra: Spectra) -> NDArray[np.float64] | None:
        """`velocities` for a batch of spectra, or None if no column is named."""
        return None if name is None else self.velocities(name, spectra.source_id, spectra.columns)

    def factor(self, name: str, unit: str) -> float:
        """What turns a column into `unit`. A column that states no unit is taken to be in it."""
        stated = self.units.get(name, unit)
        if (ratio := _ratio(stated, unit)) is None:
            raise InputError(
                f"{self.label}: the column {name} is in {stated!r}, which cannot be converted to {unit}."
            )
        return ratio

    def join(self, ids: NDArray[Any], own: pl.DataFrame) -> pl.DataFrame:
        """All columns for these ids. The catalog's values override those that came with the spectra."""
        rows = pl.Series(self.rows(ids))
        listed = self.table.select(pl.all().gather(rows.set(rows < 0, None)))
        columns = {column.name: column for column in own}
        for column in listed.drop("source_id"):
            older = columns.get(column.name)
            if older is not None and older.dtype.is_numeric() == column.dtype.is_numeric():
                older = _converted(older, _HEADER_UNITS, self.units)
                column = pl.select(pl.coalesce(column, older)).to_series()
            columns[column.name] = column
        return pl.DataFrame(columns)

    @property
    def label(self) -> str:
        return ", ".join(map(str, self.files))

    @cached_property
    def _numbers(self) -> tuple[NDArray[np.int64], pl.Series]:
        return _sorted(self.table["source_id"])

    @cached_property
    def _texts(self) -> tuple[NDArray[np.int64], pl.Series]:
        return _sorted(self.table["source_id"].cast(pl.String))


def load_catalogs(
    named: Sequence[Path],
    id_columns: Sequence[str | None],
    saved: Sequence[Path],
    read: Callable[[Path, str | None], Catalog] = read_catalog,
) -> Catalogs:
    """The catalogs that the user named, then those `saved` beside the inputs. The first with a value wins."""
    given = {path: read(path, id_column) for path, id_column in zip(named, id_columns, strict=True)}
    found = {path: read_catalog(path) for path in saved if not any(map(path.samefile, given))}
    # A fetch whose catalog service was down may have saved an empty table, and its spectra must still build.
    by_file = given | {path: catalog for path, catalog in found.items() if catalog.table.height}
    if not by_file:
        return Catalogs()
    first, *others = catalogs = list(by_file.values())
    units = {name: unit for catalog in reversed(catalogs) for name, unit in catalog.units.items()}
    fillers = (pl.DataFrame([_converted(c, other.units, units) for c in other.table]) for other in others)
    table = pl.concat([first.table, *fillers], how="diagonal_relaxed")
    if others:
        table = table.group_by("source_id", maintain_order=True).agg(pl.all().drop_nulls().first())
    ids = tuple((path, catalog.id_column, catalog.table["source_id"]) for path, catalog in given.items())
    names = Counter(name for catalog in given.values() for name in catalog.table.columns[1:])
    shared = ", ".join(name for name, count in names.items() if count > 1)
    notes = (f"Several catalogs have {shared}. The first that has a value for a star gives it.",) * bool(
        shared
    )
    return Catalogs(table, units, tuple(by_file), first.id_column, ids, notes)


def are_gaia_ids(ids: pl.Series, origin: Origin) -> bool:
    """Whether ids name real Gaia sources, rather than simulated stars or a user's own numbering."""
    real = origin.gaia_rvs and not origin.simulated
    return real and ids.dtype.is_integer() and bool((ids >= _FIRST_GAIA_ID).all())


def _ratio(unit: str, wanted: str) -> float | None:
    """What turns values in `unit` into `wanted`; None if nothing does."""
    if unit == wanted:
        return 1.0
    from astropy.units import Unit

    try:
        return float(Unit(unit).to(wanted))
    except (ValueError, TypeError):
        return None


def _converted(column: pl.Series, units: Mapping[str, str], wanted: Mapping[str, str]) -> pl.Series:
    """A column in the unit of the one whose gaps it fills, where both units are known."""
    name = column.name
    ratio = _ratio(units[name], wanted[name]) if name in units and name in wanted else None
    return column * ratio if ratio not in (None, 1) and column.dtype.is_numeric() else column


def _floats(column: pl.Series) -> NDArray[np.float64]:
    return column.cast(pl.Float64, strict=False).to_numpy(writable=True)


def _sorted(ids: pl.Series) -> tuple[NDArray[np.int64], pl.Series]:
    """Text stays in Polars: in NumPy every id would take the room of the longest."""
    order = ids.arg_sort()
    return order.cast(pl.Int64).to_numpy(), ids.gather(order)


def _matches(ids: pl.Series, lists: Sequence[pl.Series]) -> int:
    kind = pl.Int64 if all(one.dtype == pl.Int64 for one in (ids, *lists)) else pl.String
    return int(ids.cast(kind).is_in(pl.concat([one.cast(kind) for one in lists]).implode()).sum())
