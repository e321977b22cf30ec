"""Catalog columns of fetched stars, queried in slices that are kept until the catalog is whole."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path

import polars as pl

from oddstar.archives.bulk import BulkFile
from oddstar.archives.connection import ArchiveError, Connection, TimedOut
from oddstar.archives.tap import MAX_ROWS, Mirrors, Schema, query
from oddstar.progress import track, warn
from oddstar.spectra.ids import designations
from oddstar.tables.write import write_table
from oddstar.threads import chunks

_COLUMNS: Schema = {
    "source_id": pl.Int64,
    "designation": pl.String,
    **dict.fromkeys(["ref_epoch", "ra", "dec", "l", "b", "parallax", "pmra", "pmdec"], pl.Float64),
    **dict.fromkeys(["parallax_error", "parallax_over_error", "ruwe"], pl.Float32),
    **dict.fromkeys(["phot_g_mean_mag", "bp_rp", "grvs_mag"], pl.Float32),
    **dict.fromkeys(["radial_velocity", "radial_velocity_error", "vbroad", "rv_template_teff"], pl.Float32),
    **dict.fromkeys(["rv_expected_sig_to_noise", "rvs_spec_sig_to_noise"], pl.Float32),
    **dict.fromkeys(["rv_method_used", "rv_nb_transits", "non_single_star"], pl.Int64),
    "phot_variable_flag": pl.String,
    **dict.fromkeys(["teff_gspphot", "logg_gspphot", "mh_gspphot", "distance_gspphot"], pl.Float32),
    **dict.fromkeys(["ag_gspphot", "ebpminrp_gspphot"], pl.Float32),
    **dict.fromkeys(
        ["mg_gspphot", "teff_gspspec", "logg_gspspec", "mh_gspspec", "alphafe_gspspec"], pl.Float32
    ),
    "flags_gspspec": pl.String,
}
_TABLES = ("gaia_source", "astrophysical_parameters", "all_source_rvs", "ap_rvs", "ap_xp", "all_source_flags")
"""Those with one row for a star, in DR3 or in the draft of DR4. A column comes from the first that has it."""
_OTHER_NAMES = {"mg_gspphot": "absmag_g_gspphot", "rv_method_used": "rv_single_method_used"}

UNITS = {
    name: unit
    for unit, names in {
        "yr": "ref_epoch",
        "deg": "ra dec l b",
        "mas": "parallax parallax_error",
        "mas/yr": "pmra pmdec",
        "mag": "phot_g_mean_mag bp_rp grvs_mag ag_gspphot ebpminrp_gspphot mg_gspphot",
        "km/s": "radial_velocity radial_velocity_error vbroad",
        "K": "rv_template_teff teff_gspphot teff_gspspec",
        "dex": "logg_gspphot mh_gspphot logg_gspspec mh_gspspec alphafe_gspspec",
        "pc": "distance_gspphot",
    }.items()
    for name in names.split()
}

_FILES_PER_SLICE = 16
_IDS_PER_SLICE = 500
_HALVINGS = 4


@dataclass(frozen=True)
class Slice:
    """The stars with ``low <= source_id < high``: those listed, or else all that have a spectrum."""

    low: int
    high: int
    listed: tuple[int, ...] | None = None

    @property
    def ids(self) -> list[int] | None:
        """The listed stars within the bounds."""
        return None if self.listed is None else [i for i in self.listed if self.low <= i < self.high]

    def halves(self) -> tuple["Slice", "Slice"]:
        """Two slices with the same stars between them."""
        middle = ids[len(ids) // 2] if (ids := self.ids) else (self.low + self.high) // 2
        return replace(self, high=middle), replace(self, low=middle)


def slices_of(listing: Sequence[BulkFile], saved: set[str], ids: Sequence[int]) -> list[Slice]:
    """Slices that cover the bulk files named in `saved`, and the stars `ids` (in order)."""
    slices = []
    for block in chunks(len(listing), _FILES_PER_SLICE):
        for is_saved, run in groupby(listing[block], lambda file: file.name in saved):
            if is_saved:
                files = list(run)
                slices.append(Slice(files[0].ids.start, files[-1].ids.stop))
    batches = [tuple(ids[block]) for block in chunks(len(ids), _IDS_PER_SLICE)]
    return slices + [Slice(batch[0], batch[-1] + 1, batch) for batch in batches]


def download_catalog(connection: Connection, slices: Sequence[Slice], folder: Path) -> pl.DataFrame:
    """The rows of all slices in order of source_id, asking only for slices that `folder` does not hold."""
    release = connection.settings.release
    paths = {
        part: folder / f"{hashlib.sha256(f'{part} {list(_COLUMNS)}'.encode()).hexdigest()[:24]}.parquet"
        for part in slices
    }
    if missing := [part for part, path in paths.items() if not path.exists()]:
        services = {url: _Service(connection, url) for url in connection.settings.tap_urls}
        mirrors = Mirrors(list(services))
        with track("Querying the catalog", len(missing)) as advance:
            for part in missing:
                write_table(mirrors.ask(partial(_whole_slice, services, part)), paths[part])
                advance(1)
    for path in set(folder.glob("*.parquet")) - set(paths.values()):
        path.unlink()
    rows = pl.concat((_read_slice(path) for path in paths.values()), how="diagonal")
    rows = rows.unique("source_id", keep="first").sort("source_id")
    rows = rows.with_columns(designations(rows["source_id"], release))
    if lacking := [name for name in _COLUMNS if name not in rows.columns]:
        warn(f"The archive has no {', '.join(lacking)} for Gaia {release}, so the catalog lacks them.")
    return rows.select(name for name in _COLUMNS if name in rows.columns)


class _Service:
    """One TAP service, with what has been learned of it: where it keeps each column, and how slow it is."""

    def __init__(self, connection: Connection, url: str) -> None:
        self._connection = connection
        self._url = url
        self._database = f"gaia{connection.settings.release.lower()}"
        self._halvings = 0

    def rows(self, part: Slice, halved: int = 0) -> pl.DataFrame:
        """Page through a slice until nothing is left, since no reply shows whether a row cap cut it."""
        schema = {name: _COLUMNS[name] for name in self._places}
        pages = [pl.DataFrame(schema=schema)]
        while part.low < part.high and part.ids != []:
            if halved < self._halvings:
                return pl.concat([*pages, *(self.rows(half, halved + 1) for half in part.halves())])
            try:
                page = query(self._connection, self._url, self._adql(part), schema)
            except TimedOut:
                if halved == _HALVINGS:
                    raise
                self._halvings = halved + 1
                continue
            if page.is_empty():
                break
            ids = page["source_id"]
            if ids.has_nulls() or not ids.is_sorted() or ids[0] < part.low or ids[-1] >= part.high:
                raise ArchiveError(f"{self._url} sent other rows than those asked for")
            pages.append(page)
            part = replace(part, low=ids[-1] + 1)
        return pl.concat(pages)

    @cached_property
    def _places(self) -> dict[str, tuple[str, str]]:
        """The table and the name under which the service has each of our columns."""
        names = ", ".join(f"'{self._database}.{table}'" for table in _TABLES)
        adql = f"SELECT table_name, column_name FROM TAP_SCHEMA.columns WHERE table_name IN ({names})"
        listed = query(self._connection, self._url, adql, {"table_name": pl.String, "column_name": pl.String})
        has = {
            (table.partition(".")[2], name.strip('"').lower()) for table, name in listed.drop_nulls().rows()
        }
        if (_TABLES[0], "source_id") not in has:
            raise ArchiveError(f"{self._url} has no table {self._database}.{_TABLES[0]}")
        places = {}
        for ours in _COLUMNS:
            choices = ((table, name) for name in (ours, _OTHER_NAMES.get(ours, ours)) for table in _TABLES)
            if place := next((choice for choice in choices if choice in has), None):
                places[ours] = place
        return places

    def _adql(self, part: Slice) -> str:
        alias = {table: f"t{number}" if number else "g" for number, table in enumerate(_TABLES)}
        columns = ", ".join(
            f"{alias[table]}.{name}" + f" AS {ours}" * (name != ours)
            for ours, (table, name) in self._places.items()
        )
        joins = "".join(
            f"LEFT OUTER JOIN {self._database}.{table} AS {alias[table]} "
            f"ON {alias[table]}.source_id = g.source_id "
            for table in _TABLES[1:]
            if any(table == used for used, _ in self._places.values())
        )
        ids = part.ids
        which = "g.has_rvs = 'true'" if ids is None else f"g.source_id IN ({', '.join(map(str, ids))})"
        return (
            f"SELECT TOP {MAX_ROWS} {columns} FROM {self._database}.gaia_source AS g {joins}"
            f"WHERE {which} AND g.source_id >= {part.low} AND g.source_id < {part.high} ORDER BY g.source_id"
        )


def _read_slice(path: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(path.read_bytes())
    except pl.exceptions.PolarsError:
        path.unlink()
        raise ArchiveError("a saved part of it was damaged, and has been removed") from None


def _whole_slice(services: dict[str, _Service], part: Slice, url: str) -> pl.DataFrame:
    rows = services[url].rows(part)
    if rows.is_empty():
        raise ArchiveError(f"{url} has no rows for stars that have spectra")
    return rows
