"""Finding the catalog values of stars."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.pipeline.catalog_match import FILE, Listing, Own
from oddstar.spectra.bad_bins import is_fill_velocity
from oddstar.spectra.ids import designations
from oddstar.spectra.resampling import SPEED_OF_LIGHT
from oddstar.spectra.spectra import Origin, Spectra
from oddstar.store.stages import digest
from oddstar.tables.catalog import Catalog, read_catalog
from oddstar.tables.columns import as_column

REDSHIFT_COLUMNS = ("z", "redshift")

_FIRST_GAIA_ID = 2**32
_FASTEST_APPROACH = -9990
_HEADER_UNITS = {"ra": "deg", "dec": "deg"}


@dataclass(frozen=True, eq=False)
class Catalogs:
    """The catalogs of a build. For each column, the first that has a value for a star gives it."""

    listings: tuple[Listing, ...] = ()
    """Those that the user named, and then as one those that were found beside the inputs."""
    named: int = 0
    units: dict[str, str] = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    release: str | None = None
    """The Gaia release that their designations name."""
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        """Their columns, but for the ids."""
        return list(dict.fromkeys(name for one in self.listings for name in one.table.columns[1:]))

    @property
    def id_column(self) -> str | None:
        return self.listings[0].id_column if self.listings else None

    @property
    def label(self) -> str:
        return ", ".join(map(str, self.files))

    def digest(self) -> str:
        """Text that changes whenever `join` may."""
        rules = [(one.id_column, one.matched_to, one.table.columns) for one in self.listings]
        return digest(rules, self.units, *(one.table.hash_rows().to_numpy() for one in self.listings))

    def only(self, names: Collection[str | None]) -> Self:
        """A lighter copy, with just those of `names` that it has."""
        tables = ([c for c in one.table if c.name in ("source_id", *names)] for one in self.listings)
        pairs = zip(self.listings, tables, strict=True)
        return replace(self, listings=tuple(replace(one, table=pl.DataFrame(t)) for one, t in pairs if t[1:]))

    def matches(self, ids: NDArray[Any], own: Own) -> int:
        """How many of these stars are in a named catalog, or without one, in any."""
        return int(np.any([one.rows(ids, own) >= 0 for one in self._required], axis=0).sum())

    def require_match(self, ids: NDArray[Any], own: Own) -> None:
        """Refuse a named catalog that knows none of these stars, or found ones that together know none."""
        for listing in self._required:
            listing.require_match(ids, own)

    def numbers(self, name: str, ids: NDArray[Any], own: Own) -> NDArray[np.float64]:
        """(n,) a column's values: the catalog's, else those that came with the spectra, else NaN."""
        values = _floats(as_column(name, own[name])) if name in own else np.full(len(ids), np.nan)
        for listing in reversed(self.listings):
            if name in listing.table.columns:
                listed = _floats(listing.table[name].gather(_or_null(listing.rows(ids, own))))
                values = np.where(np.isnan(listed), values, listed)
        return values

    def velocities(self, name: str, ids: NDArray[Any], own: Own) -> NDArray[np.float64]:
        """(n,) km/s from a column of velocities or redshifts. Impossible values become NaN."""
        scale = SPEED_OF_LIGHT if name in REDSHIFT_COLUMNS else self.factor(name, "km/s")
        listed = self.numbers(name, ids, own)
        values = np.where(is_fill_velocity(listed), np.nan, listed) * scale
        return np.where((values > _FASTEST_APPROACH) & np.isfinite(values), values, np.nan)

    def velocities_of(self, name: str | None, spectra: Spectra, file: str) -> NDArray[np.float64] | None:
        """`velocities` for a batch of spectra, or None if no column is named."""
        own = {**spectra.columns, FILE: pl.Series([file] * len(spectra))}
        return None if name is None else self.velocities(name, spectra.source_id, own)

    def factor(self, name: str, unit: str) -> float:
        """What turns a column into `unit`. A column that states no unit is taken to be in it."""
        stated = self.units.get(name, unit)
        if (ratio := _ratio(stated, unit)) is None:
            raise InputError(
                f"{self.label}: the column {name} is in {stated!r}, which cannot be converted to {unit}."
            )
        return ratio

    def join(self, ids: NDArray[Any], own: Own) -> pl.DataFrame:
        """All columns for these ids. The catalog's values override those that came with the spectra."""
        listed: dict[str, list[pl.Series]] = {name: [] for name in self.names}
        for listing in self.listings:
            rows = _or_null(listing.rows(ids, own))
            for column in listing.table.get_columns()[1:]:
                listed[column.name].append(column.gather(rows))
        columns = {name: column for name, column in own.items() if name not in (FILE, "source_id")}
        for name, offered in listed.items():
            older = columns.get(name)
            if older is not None and older.dtype.is_numeric() == offered[0].dtype.is_numeric():
                offered.append(_converted(older, _HEADER_UNITS, self.units))
            columns[name] = pl.select(pl.coalesce(offered)).to_series()
        return pl.DataFrame(columns)

    @property
    def _required(self) -> tuple[Listing, ...]:
        return self.listings[: self.named or None]


def with_files(own: pl.DataFrame, log: pl.DataFrame) -> Own:
    """What came with some spectra, and their files from the same rows of a log."""
    return {**own.to_dict(), FILE: log["file"]}


def load_catalogs(
    named: Sequence[Path],
    id_columns: Sequence[str | None],
    saved: Sequence[Path],
    read: Callable[[Path, str | None], Catalog] = read_catalog,
) -> Catalogs:
    """The catalogs that the user named, then those `saved` beside the inputs.

    An id column ``NAME=THEIRS`` is matched to the spectra's column THEIRS.
    """
    pairs = {path: (text or "").split("=", 1) for path, text in zip(named, id_columns, strict=True)}
    given = {path: read(path, pair[0] or None) for path, pair in pairs.items()}
    found = {path: read_catalog(path) for path in saved if not any(map(path.samefile, given))}
    # A fetch whose catalog service was down may have saved an empty table, and its spectra must still build.
    found = {path: catalog for path, catalog in found.items() if catalog.table.height}
    every = given | found
    releases = {catalog.release: path for path, catalog in every.items() if catalog.release}
    if len(releases) > 1:
        told = ", and ".join(f"{path} is of Gaia {release}" for release, path in releases.items())
        raise InputError(f"{told}. Releases number their stars differently: use one.")
    units = {name: unit for catalog in reversed(every.values()) for name, unit in catalog.units.items()}
    tables = {path: _to_join(catalog, units) for path, catalog in every.items()}
    listings = [Listing(path, tables[path], one.id_column, *pairs[path][1:]) for path, one in given.items()]
    if found:
        table = pl.concat([tables[path] for path in found], how="diagonal_relaxed")
        if len(found) > 1:
            table = table.group_by("source_id", maintain_order=True).agg(pl.all().drop_nulls().first())
        listings.append(Listing(next(iter(found)), table, "source_id"))
    names = Counter(name for catalog in given.values() for name in catalog.table.columns[1:])
    shared = ", ".join(name for name, count in names.items() if count > 1)
    notes = [f"Several catalogs have {shared}. The first that has a value for a star gives it."] * bool(
        shared
    )
    return Catalogs(
        tuple(listings), len(given), units, tuple(every), next(iter(releases), None), tuple(notes)
    )


def are_gaia_ids(ids: pl.Series, origin: Origin) -> bool:
    """Whether ids name real Gaia sources, rather than simulated stars or a user's own numbering."""
    real = origin.gaia_rvs and not origin.simulated
    return real and ids.dtype.is_integer() and bool((ids >= _FIRST_GAIA_ID).all())


def _to_join(catalog: Catalog, units: Mapping[str, str]) -> pl.DataFrame:
    """In the build's units, and with the designations that tell an atlas its release."""
    table = pl.DataFrame([_converted(column, catalog.units, units) for column in catalog.table])
    if catalog.release and "designation" not in table.columns and table["source_id"].dtype == pl.Int64:
        return table.with_columns(designations(table["source_id"], catalog.release))
    return table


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


def _or_null(rows: NDArray[np.int64]) -> pl.Series:
    return pl.Series(rows).set(pl.Series(rows < 0), None)
