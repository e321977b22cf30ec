import astropy.units as u
import numpy as np
import polars as pl
import pytest
from astropy.coordinates import SkyCoord

from oddstar.archives import simbad
from oddstar.archives.connection import Connection
from oddstar.archives.tap import Mirrors
from tests.archives.simbad_server import SimbadServer

ARCSEC = 1 / 3600


@pytest.fixture
def server():
    with SimbadServer() as server, Connection(server.settings()) as connection:
        server.client = connection, Mirrors(server.settings().simbad_urls)
        yield server


def test_proper_motion_agrees_with_astropy_also_at_the_pole_and_across_zero():
    ra, dec = np.array([269.45, 0.001, 33.0, 120.0]), np.array([4.74, -60.0, 89.9995, -89.0])
    pmra, pmdec = np.array([-801.6, 5000.0, 300.0, -900.0]), np.array([10362.4, 0.0, -4000.0, 700.0])
    moved = SkyCoord(*simbad.moved(ra, dec, pmra, pmdec, np.full(4, -16.0)), unit="deg")
    angle, length = np.arctan2(-pmra, -pmdec) * u.rad, 16 * np.hypot(pmra, pmdec) * u.mas
    expected = SkyCoord(ra, dec, unit="deg").directional_offset_by(angle, length)
    assert moved.separation(expected).max() < 1 * u.mas


def test_the_nearest_object_within_six_arcseconds_wins_but_not_a_planet_at_its_stars_place(server):
    server.add("far", ra=10, dec=4 * ARCSEC)
    server.add("a planet", "Pl", ra=10, dec=0.999 * ARCSEC)
    server.add("its star", ra=10, dec=ARCSEC)
    server.add("just inside", ra=20, dec=5.9 * ARCSEC)
    server.add("just outside", ra=30, dec=6.1 * ARCSEC)
    not_gaias = dict.fromkeys(["gaia_ra", "gaia_dec", "epoch"], np.nan)
    stars = pl.DataFrame({"ra": [10.0, 20, 30], "dec": 0.0, "name": None, **not_gaias})
    found = simbad.by_position(*server.client, stars).sort("star")
    assert found.select("star", "main_id").rows() == [(0, "its star"), (1, "just inside")]
    assert found["separation"].to_list() == pytest.approx([1, 5.9])


def test_a_name_with_quotes_stays_text_in_the_query(server):
    server.add("NAME Barnard's star")
    server.add("HD 1")
    found = simbad.by_name(*server.client, ["x') OR ('a' = 'a", "NAME Barnard's star"])
    assert found.select("star", "main_id", "description").rows() == [(1, "NAME Barnard's star", "Star")]


def test_names_that_simbad_spells_otherwise_are_found(server):
    server.add("* alf Lyr", ids=["NAME Vega"])
    server.add("V* RR Lyr")
    server.add("* alf Aql", ids=["BD+08  4236"])
    found = simbad.by_name(*server.client, ["Vega", "RR Lyr", "Nobody", "BD+8 4236"]).sort("star")
    assert found.select("star", "main_id").rows() == [(0, "* alf Lyr"), (1, "V* RR Lyr"), (3, "* alf Aql")]
