import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from astropy.table import Table

from oddstar.errors import InputError
from oddstar.formats.reading import read
from oddstar.simulate.survey import simulate
from oddstar.simulate.writing import write_survey
from oddstar.tables.catalog import read_catalog


@pytest.fixture(scope="module")
def expected():
    return simulate(501, seed=2)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    for name in ("mock.npz", "bulk"):
        write_survey(folder / name, 501, seed=2)
    return folder


@pytest.mark.parametrize("name", ["mock.npz", "bulk"])
def test_a_written_survey_reads_back_exactly_and_says_that_it_is_simulated(written, expected, name):
    spectra = read(written / name)
    assert spectra.origin.simulated and spectra.origin.gaia_rvs
    np.testing.assert_array_equal(spectra.source_id, expected.source_id)
    np.testing.assert_array_equal(spectra.flux, expected.flux)
    np.testing.assert_array_equal(spectra.flux_error, expected.flux_error)


def test_both_formats_carry_the_whole_catalog(written, expected):
    catalog = read_catalog(written / "bulk" / "catalog.parquet")
    assert catalog.units["teff_gspphot"] == "K"
    with np.load(written / "mock.npz") as arrays:
        for name, values in expected.columns.items():
            np.testing.assert_array_equal(arrays[name], values)
            np.testing.assert_array_equal(catalog.table[name].to_numpy(), values)


def test_bulk_files_are_ecsv_named_for_the_pixels_of_their_stars(written):
    paths = sorted((written / "bulk").glob("RvsMeanSpectrum_*.csv.gz"))
    ranges = [[int(pixel) for pixel in path.name[16:29].split("-")] for path in paths]
    assert (ranges[0][0], ranges[0][1] + 1, ranges[1][1]) == (0, ranges[1][0], 786_431)
    table = Table.read(paths[1], format="ascii.ecsv")
    assert table.meta["simulated"] is True
    assert (table["source_id"] >> 43).min() >= ranges[1][0]


@pytest.mark.parametrize(
    ("out", "kept"), [("mine.npz", "mine.npz"), ("notes", "notes"), ("rvs", "rvs/a.csv")]
)
def test_a_users_files_are_never_replaced(tmp_path, out, kept):
    (tmp_path / kept).parent.mkdir(exist_ok=True)
    (tmp_path / kept).write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        write_survey(tmp_path / out, 10)
    assert (tmp_path / kept).read_text() == "mine"


def test_an_earlier_simulation_and_an_empty_folder_are_replaced(tmp_path):
    (tmp_path / "empty").mkdir()
    for name, stars in (("mock.npz", 10), ("mock.npz", 12), ("empty", 12)):
        write_survey(tmp_path / name, stars)
    assert len(read(tmp_path / "mock.npz")) == len(read(tmp_path / "empty")) == 12


@pytest.mark.parametrize("name", ["mock.npz", "bulk"])
def test_an_interrupted_simulation_leaves_nothing(tmp_path, name):
    def interrupt(stars):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_survey(tmp_path / name, 10, advance=interrupt)
    assert not list(tmp_path.iterdir())


def test_a_survey_too_big_for_the_disk_is_refused_before_it_starts(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**9))
    with pytest.raises(InputError, match=r"needs 30\.0 GB, but 1\.0 GB is free"):
        write_survey(tmp_path / "mock.npz", 1_000_000)


@pytest.mark.parametrize("flag", [False, [True, False]])
def test_spectra_that_are_not_marked_as_simulated_are_never_replaced(tmp_path, flag):
    np.savez(tmp_path / "mine.npz", simulated=flag)
    with pytest.raises(InputError, match="already exists"):
        write_survey(tmp_path / "mine.npz", 10)
