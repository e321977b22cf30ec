"""Catalog columns of fetched stars, queried in slices that are kept until the catalog is whole."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import polars as pl

from oddstar.archives.bulk import BulkFile
from oddstar.archives.connection import ArchiveError, Connection, TimedOut
from oddstar.archives.tap import MAX_ROWS, Mirrors, Schema, query
from oddstar.progress import track
from oddstar.tables.write import write_table
from oddstar.threads import chunks

_SOURCE: Schema = {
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
}
_PARAMETERS: Schema = {
    **dict.fromkeys(
        ["mg_gspphot", "teff_gspspec", "logg_gspspec", "mh_gspspec", "alphafe_gspspec"], pl.Float32
    ),
    "flags_gspspec": pl.String,
}
_ONLY_IN_DR3 = ("vbroad", "non_single_star")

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
        part: folder / f"{hashlib.sha256(_adql(part, release).encode()).hexdigest()[:24]}.parquet"
        for part in slices
    }
    if missing := [part for part, path in paths.items() if not path.exists()]:
        mirrors = Mirrors(connection.settings.tap_urls)
        with track("Querying the catalog", len(missing)) as advance:
            for part in missing:
                write_table(mirrors.ask(partial(_whole_slice, connection, part)), paths[part])
                advance(1)
    for path in set(folder.glob("*.parquet")) - set(paths.values()):
        path.unlink()
    rows = pl.concat(_read_slice(path) for path in paths.values())
    return rows.unique("source_id", keep="first").sort("source_id")


def _read_slice(path: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(path.read_bytes())
    except pl.exceptions.PolarsError:
        path.unlink()
        raise ArchiveError("a saved part of it was damaged, and has been removed") from None


def _whole_slice(connection: Connection, part: Slice, url: str) -> pl.DataFrame:
    rows = _rows(connection, url, part, _HALVINGS)
    if rows.is_empty():
        raise ArchiveError(f"{url} has no rows for stars that have spectra")
    return rows


def _rows(connection: Connection, url: str, part: Slice, halvings: int) -> pl.DataFrame:
    """Page through a slice until nothing is left, since no reply shows whether a row cap cut it."""
    release = connection.settings.release
    pages = [pl.DataFrame(schema=dict(_schema(release)))]
    while part.low < part.high and part.ids != []:
        try:
            page = query(connection, url, _adql(part, release), _schema(release))
        except TimedOut:
            if not halvings:
                raise
            return pl.concat(
                [*pages, *(_rows(connection, url, half, halvings - 1) for half in part.halves())]
            )
        if page.is_empty():
            break
        ids = page["source_id"]
        if ids.has_nulls() or not ids.is_sorted() or ids[0] < part.low or ids[-1] >= part.high:
            raise ArchiveError(f"{url} sent other rows than those asked for")
        pages.append(page)
        part = replace(part, low=ids[-1] + 1)
    return pl.concat(pages)


def _schema(release: str) -> Schema:
    columns = {**_SOURCE, **_PARAMETERS}
    return {name: kind for name, kind in columns.items() if release == "DR3" or name not in _ONLY_IN_DR3}


def _adql(part: Slice, release: str) -> str:
    columns = ", ".join(f"{'g' if name in _SOURCE else 'a'}.{name}" for name in _schema(release))
    database = f"gaia{release.lower()}"
    which = "g.has_rvs = 'true'" if part.ids is None else f"g.source_id IN ({', '.join(map(str, part.ids))})"
    return (
        f"SELECT TOP {MAX_ROWS} {columns} FROM {database}.gaia_source AS g "
        f"LEFT OUTER JOIN {database}.astrophysical_parameters AS a ON a.source_id = g.source_id "
        f"WHERE {which} AND g.source_id >= {part.low} AND g.source_id < {part.high} ORDER BY g.source_id"
    )
