import numpy as np
import polars as pl
import pytest

import oddstar
from oddstar.errors import InputError
from oddstar.pipeline.catalog_join import load_catalogs
from oddstar.pipeline.catalog_match import FILE
from oddstar.tables.write import write_table
from tests.archives.gaia_server import GaiaServer
from tests.archives.servers import Reply


def test_values_that_fill_a_catalogs_gaps_are_put_in_its_units(tmp_path):
    named = pl.DataFrame({"source_id": [1], "parallax": [0.002], "ra": [np.pi], "logg": [4.0]})
    write_table(named, tmp_path / "mine.ecsv", units={"parallax": "arcsec", "ra": "rad", "logg": "cgs"})
    fetched = pl.DataFrame({"source_id": [1, 2], "parallax": [9.0, 4.0], "logg": [1.0, 2.0]})
    write_table(fetched, tmp_path / "catalog.parquet", units={"parallax": "mas", "logg": "dex"})
    catalogs = load_catalogs([tmp_path / "mine.ecsv"], [None], [tmp_path / "catalog.parquet"])
    table = catalogs.join(np.array([1, 2]), {"ra": pl.Series("ra", [10.0, 90.0])})
    assert catalogs.units["parallax"] == "arcsec"
    assert table["parallax"].to_list() == pytest.approx([0.002, 0.004])
    assert table["ra"].to_list() == pytest.approx([np.pi, np.pi / 2])
    assert table["logg"].to_list() == [4, 2]


def joined(tmp_path, text, id_column, ids, **own):
    (tmp_path / "stars.csv").write_text(text)
    catalogs = load_catalogs([tmp_path / "stars.csv"], [id_column], [])
    own = {FILE if name == "file" else name: pl.Series(name, values) for name, values in own.items()}
    catalogs.require_match(np.array(ids), own)
    return catalogs.join(np.array(ids), own)["teff"].to_list()


def test_a_row_goes_to_every_spectrum_of_its_star(tmp_path):
    visits = {"ids": ["v1", "v2", "v3", "v4"], "apogee_id": ["2M1", "2M2", "2M1 ", None]}
    assert joined(tmp_path, "apogee_id,teff\n2M1,4000\n2M2,5000\n", None, **visits) == [
        4000,
        5000,
        4000,
        None,
    ]
    assert joined(tmp_path, "name,teff\n2M1,4000\n", "name=apogee_id", **visits) == [4000, None, 4000, None]
    with pytest.raises(InputError, match=r"pair it with one of the spectra's \(apogee_id\)"):
        joined(tmp_path, "name,teff\n2M1,4000\n", None, **visits)


def test_a_number_of_another_kind_is_not_taken_for_an_id(tmp_path):
    assert joined(tmp_path, "plate,teff\n1,4000\n7,5000\n", "plate", [1, 2], plate=[8, 7]) == [None, 5000]


def test_a_row_goes_to_the_spectra_of_the_file_that_it_names(tmp_path):
    text = "name,data_file,teff\nx,10001_10443.fits,1400\ny,old/b.fits,900\n"
    files = ["/in/b.fits.gz", "/in/10001_10443.fits.gz", "/in/c.fits"]
    assert joined(tmp_path, text, "data_file", [5, 6, 7], file=files) == [900, 1400, None]
    assert joined(tmp_path, text, "data_file", ["10001_10443", "c"]) == [1400, None]
    with pytest.raises(InputError, match="Use `id_column='data_file'`"):
        joined(tmp_path, text, None, [5, 6, 7], file=files)
    text = "file,teff\na\\spectrum.txt,1\nb\\spectrum.txt,2\n"
    assert joined(tmp_path, text, None, [5, 6], file=["in/b/spectrum.txt", "in/a/spectrum.txt"]) == [2, 1]


def test_velocities_and_columns_reach_an_atlas_by_file_name(tmp_path):
    wavelength, noise = np.linspace(850, 853, 150), np.random.default_rng(0).normal(1, 0.01, (2, 30, 150))
    for night, flux in enumerate(noise):
        np.savez(
            tmp_path / f"n{night}.npz", source_id=np.arange(30) + 30 * night, wavelength=wavelength, flux=flux
        )
    (tmp_path / "nights.csv").write_text("file,rv\nn0.npz,12.5\nn1.npz,-20\n")
    settings = {"catalog": tmp_path / "nights.csv", "velocity_column": "rv", "trees": 4}
    for _ in range(2):
        atlas = oddstar.build(tmp_path, tmp_path / "atlas", **settings)
    assert [atlas.star(star)["applied_velocity"] for star in (0, 59)] == [12.5, -20]
    assert atlas.info()["catalog"]["stars_matched"] == 60


def test_spectra_of_a_later_release_keep_it_even_without_their_catalog(tmp_path):
    with GaiaServer(files=1, stars_per_file=55) as gaia:
        gaia.publish_dr4()
        gaia.datalink_bins = 2401
        gaia.fail("/sync", Reply(status=503))
        with pytest.raises(InputError, match="catalog is not complete"):
            oddstar.fetch(tmp_path / "rvs", ids=gaia.ids, settings=gaia.settings(release="DR4"))
    with pytest.raises(InputError, match="min_snr="):
        oddstar.build(tmp_path / "rvs", tmp_path / "atlas")
    atlas = oddstar.build(tmp_path / "rvs", tmp_path / "atlas", min_snr=0, trees=4, window=(850, 851))
    assert atlas.stars.gaia_release == "DR4"
    assert atlas.score(tmp_path / "rvs" / f"RVS_{gaia.ids[0]}.csv")["designation"][0].startswith("Gaia DR4")
    (tmp_path / "old.csv").write_text(f"designation,teff\nGaia DR3 {gaia.ids[0]},5000\n")
    with pytest.raises(InputError, match=r"old\.csv is of Gaia DR3, and .* is of Gaia DR4"):
        oddstar.build(tmp_path / "rvs", tmp_path / "atlas", catalog=tmp_path / "old.csv")
