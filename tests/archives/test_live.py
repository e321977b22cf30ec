"""Against the real archives, about 10 MB. Run with ``ODDSTAR_LIVE=1 pytest -m live``."""

import os

import numpy as np
import pytest

import oddstar
from oddstar.archives import simbad
from oddstar.archives.connection import Connection
from oddstar.archives.settings import ArchiveSettings
from oddstar.archives.tap import Mirrors
from oddstar.tables.catalog import read_catalog

pytestmark = [
    pytest.mark.live,
    pytest.mark.skipif(os.environ.get("ODDSTAR_LIVE") != "1", reason="uses the network: set ODDSTAR_LIVE=1"),
]

STAR = 5817850518933465216


def test_a_bulk_file_arrives_with_a_catalog_row_for_every_star(tmp_path):
    spectra = oddstar.read(oddstar.fetch(tmp_path, files=1).folder)
    catalog = read_catalog(tmp_path / "catalog.parquet").table
    assert len(spectra.wavelength) == 2401
    assert sorted(spectra.source_id.tolist()) == catalog["source_id"].to_list()


def test_a_listed_star_arrives_with_its_published_flux(tmp_path):
    result = oddstar.fetch(tmp_path, ids=[STAR])
    assert result.catalog_rows == 1
    assert oddstar.read(tmp_path).flux[0, :2] == pytest.approx([0.9846479, 0.9915793])


def test_simbad_knows_vega_by_name_and_by_position():
    settings = ArchiveSettings()
    with Connection(settings) as connection:
        mirrors = Mirrors(settings.simbad_urls)
        named = simbad.by_name(connection, mirrors, ["HD 172167"])
        placed = simbad.by_position(connection, mirrors, np.array([279.23473]), np.array([38.78369]))
    assert named["main_id"].to_list() == placed["main_id"].to_list() == ["* alf Lyr"]
