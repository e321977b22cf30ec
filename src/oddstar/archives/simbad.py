"""Names and types from SIMBAD, by identifier and by position."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.archives.connection import ArchiveError, Connection
from oddstar.archives.tap import MAX_ROWS, Mirrors, Schema, query

Floats = NDArray[np.float64]

RADIUS_ARCSEC = 6.0
EPOCH = 2000.0
"""The year of SIMBAD's positions."""

OBJECT: Schema = {
    "main_id": pl.String,
    "otype": pl.String,
    "description": pl.String,
    "sp_type": pl.String,
    "nbref": pl.Int64,
}
"""What is asked about each object."""

_COLUMNS = "b.main_id, b.otype, d.description, b.sp_type, b.nbref"
_TYPES = "LEFT OUTER JOIN otypedef AS d ON d.otype = b.otype"
_SAME_PLACE_ARCSEC = 0.05
_SAME_GAIA_STAR_ARCSEC = 1.0
_MOTION = ("ra", "dec", "pmra", "pmdec")


def by_name(connection: Connection, mirrors: Mirrors, names: Sequence[str]) -> pl.DataFrame:
    """The objects with these identifiers: ``star`` (an index into `names`) and the columns of `OBJECT`.

    The names are uploaded and joined there, since only SIMBAD knows that its ``NAME Vega`` answers ``Vega``.
    """
    adql = (
        f"SELECT t.star, {_COLUMNS} FROM TAP_UPLOAD.t AS t JOIN ident AS i ON i.id = t.asked "
        f"JOIN basic AS b ON b.oid = i.oidref {_TYPES}"
    )
    asked = pl.DataFrame({"star": np.arange(len(names)), "asked": names})
    found = mirrors.ask(lambda url: query(connection, url, adql, {"star": pl.Int64, **OBJECT}, asked))
    return found.unique("star", keep="first", maintain_order=True)


def by_position(connection: Connection, mirrors: Mirrors, stars: pl.DataFrame) -> pl.DataFrame:
    """The nearest object within 6 arcsec of each star that can be that star.

    Parameters
    ----------
    stars : ``ra`` and ``dec`` in degrees at `EPOCH`; and, null for others than Gaia's stars, ``name`` and the
        place ``gaia_ra``, ``gaia_dec`` at ``epoch``

    Returns
    -------
    ``star`` (a row of `stars`), the columns of `OBJECT`, and ``separation`` in arcsec
    """
    point = "POINT('ICRS', b.ra, b.dec)"
    adql = (
        f"SELECT t.star, {_COLUMNS}, b.ra, b.dec, b.pmra, b.pmdec, n.ids, "
        f"3600 * DISTANCE({point}, POINT('ICRS', t.ra, t.dec)) AS separation "
        "FROM TAP_UPLOAD.t AS t JOIN basic AS b "
        f"ON 1 = CONTAINS({point}, CIRCLE('ICRS', t.ra, t.dec, {RADIUS_ARCSEC / 3600:.8f})) {_TYPES} "
        "LEFT OUTER JOIN ids AS n ON n.oidref = b.oid"
    )
    places = pl.DataFrame({"star": np.arange(len(stars)), "ra": stars["ra"], "dec": stars["dec"]})
    numbers = dict.fromkeys([*_MOTION, "separation"], pl.Float64)
    schema: Schema = {"star": pl.Int64, **OBJECT, **numbers, "ids": pl.String}
    found = mirrors.ask(lambda url: query(connection, url, adql, schema, places))
    if len(found) >= MAX_ROWS:
        raise ArchiveError("SIMBAD cut its answer short at the row limit")
    found = found.filter(~_are_bystanders(found, stars[found["star"]])).drop(*_MOTION, "ids")
    # Planets are listed at their star's place, so among equally near objects they come last.
    separation = pl.col("separation")
    nearest = found.filter(separation <= separation.min().over("star") + _SAME_PLACE_ARCSEC)
    order = [pl.col("otype").fill_null("").str.starts_with("Pl"), separation, pl.col("main_id")]
    return nearest.sort(order).unique("star", keep="first", maintain_order=True)


def _are_bystanders(objects: pl.DataFrame, stars: pl.DataFrame) -> pl.Series:
    """Whether each object is another of Gaia's stars than the one beside it in `stars`.

    It is if it has another id of the same release, or if Gaia saw it too, but somewhere else.
    """
    known_as = objects["ids"].fill_null("")
    release = stars["name"].cast(pl.String).str.extract("^(Gaia DR[0-9] )")
    ra, dec, pmra, pmdec = (objects[name].to_numpy() for name in _MOTION)
    ra, dec = moved(ra, dec, pmra, pmdec, stars["epoch"].to_numpy() - EPOCH)
    east = ((ra - stars["gaia_ra"].to_numpy() + 180) % 360 - 180) * np.cos(np.radians(dec))
    elsewhere = 3600 * np.hypot(east, dec - stars["gaia_dec"].to_numpy()) > _SAME_GAIA_STAR_ARCSEC
    other_id = pl.select(pl.lit(known_as).str.contains(pl.lit(release), literal=True).fill_null(False))
    return other_id.to_series() | (known_as.str.contains("Gaia DR[2-9] ") & pl.Series(elsewhere))


def moved(ra: Floats, dec: Floats, pmra: Floats, pmdec: Floats, years: Floats) -> tuple[Floats, Floats]:
    """Positions (degrees) after `years` of proper motion (mas/yr, ``pmra`` times cos dec; NaN is none).

    The motion is added to unit vectors, which also holds at the poles.
    """
    east, north = (np.radians(np.nan_to_num(motion) * years / 3.6e6) for motion in (pmra, pmdec))
    alpha, delta = np.radians(ra), np.radians(dec)
    outward = np.cos(delta) - north * np.sin(delta)
    z = np.sin(delta) + north * np.cos(delta)
    return np.degrees(alpha + np.arctan2(east, outward)) % 360, np.degrees(
        np.arctan2(z, np.hypot(outward, east))
    )
