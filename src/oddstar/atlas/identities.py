"""The names and places under which archives know an atlas's stars, and links to their pages there."""

from urllib.parse import urlencode

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from oddstar.errors import InputError
from oddstar.spectra.ids import designations
from oddstar.spectra.releases import EPOCHS, lie_at
from oddstar.store.stars import Stars

_DESIGNATION = r"^Gaia (DR[2-9]) ([0-9]+)$"


def identities(stars: Stars, rows: ArrayLike) -> pl.DataFrame:
    """What to ask SIMBAD for.

    Returns
    -------
    ``source_id`` as text; ``name``; ``ra`` and ``dec`` at J2000; and for Gaia's stars ``gaia_ra``,
    ``gaia_dec`` and ``epoch``, their place as Gaia gives it. Each is null where it is not known.
    """
    from oddstar.archives.simbad import EPOCH, moved

    wanted = ("source_id", "designation", "ra", "dec", "pmra", "pmdec", "ref_epoch")
    table = stars.table(rows, [name for name in wanted if name in stars.column_names])

    def numbers(name: str) -> np.ndarray:
        if name not in table.columns or not table[name].dtype.is_numeric():
            return np.full(len(table), np.nan)
        return table[name].cast(pl.Float64).to_numpy()

    for name in ("ra", "dec"):
        if not stars.units.get(name, "deg").lower().startswith("deg"):
            raise InputError(f"The column {name} is in {stars.units[name]}. Give it in degrees.")
    ids, ra, dec = table["source_id"], numbers("ra"), numbers("dec")
    placed = (np.abs(ra) <= 360) & (np.abs(dec) <= 90)
    ra, dec = np.where(placed, ra, np.nan), np.where(placed, dec, np.nan)
    # Spectra from any telescope may go by Gaia's ids, and their positions are then Gaia's.
    numbered = ids.cast(pl.Int64, strict=False).fill_null(0).to_numpy()
    of_gaia = lie_at(numbered, ra, dec) | (stars.gaia_ids or stars.gaia_release is not None)
    usual = np.where(of_gaia, EPOCHS.get(stars.gaia_release or "", EPOCHS["DR3"]), EPOCH)
    epoch = np.where(np.isnan(numbers("ref_epoch")), usual, numbers("ref_epoch"))
    then = moved(ra, dec, numbers("pmra"), numbers("pmdec"), EPOCH - epoch)
    now = {"gaia_ra": ra, "gaia_dec": dec, "epoch": epoch}
    places = {"ra": then[0], "dec": then[1]} | {key: np.where(of_gaia, now[key], np.nan) for key in now}
    named = {"source_id": ids.cast(pl.String), "name": _names(table, stars.gaia_release, placed)}
    return pl.DataFrame(named | places, nan_to_null=True)


def star_links(stars: Stars, row: int) -> dict[str, str]:
    """Where to read about a star, by title. A simulated star has none, since its id may be a real one's."""
    from oddstar.archives.settings import ArchiveSettings

    try:
        settings, star = ArchiveSettings(), identities(stars, [row]).row(0, named=True)
    except InputError:
        return {}
    if stars.origin.simulated or (star["name"] is None and star["ra"] is None):
        return {}
    if star["name"] is None:
        page = "sim-coo?" + urlencode({"Coord": f"{star['ra']:.6f} {star['dec']:+.6f}", "Radius": "0.1"})
    else:
        page = "sim-id?" + urlencode({"Ident": star["name"]})
    sites = (url.rstrip("/").removesuffix("/sim-tap") for url in settings.simbad_urls)
    links = {title: f"{site}/{page}" for title, site in zip(("SIMBAD", "SIMBAD mirror"), sites, strict=False)}
    if release := stars.gaia_release:
        adql = f"SELECT * FROM gaia{release.lower()}.gaia_source WHERE source_id = {star['source_id']}"
        form = {"REQUEST": "doQuery", "LANG": "ADQL", "FORMAT": "json", "QUERY": adql}
        links["Gaia archive"] = f"{settings.tap_urls[0].rstrip('/')}/sync?{urlencode(form)}"
    return links


def _names(table: pl.DataFrame, release: str | None, placed: np.ndarray) -> pl.Series:
    if release:
        return designations(table["source_id"], release)
    # A survey's own "M 1" need not be SIMBAD's, so such names serve only stars without a position.
    ids = table["source_id"].cast(pl.String)
    names = ids.set(pl.Series(placed) | ~ids.str.contains("^[ -~]+$") | ~ids.str.contains("[A-Za-z]"), None)
    if table.schema.get("designation") != pl.String:
        return names
    return table["designation"].zip_with(
        table["designation"].str.contains(_DESIGNATION).fill_null(False), names
    )
