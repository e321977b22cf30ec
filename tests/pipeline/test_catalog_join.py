import numpy as np
import polars as pl
import pytest

from oddstar.pipeline.catalog_join import load_catalogs
from oddstar.tables.write import write_table


def test_values_that_fill_a_catalogs_gaps_are_put_in_its_units(tmp_path):
    named = pl.DataFrame({"source_id": [1], "parallax": [0.002], "ra": [np.pi], "logg": [4.0]})
    write_table(named, tmp_path / "mine.ecsv", units={"parallax": "arcsec", "ra": "rad", "logg": "cgs"})
    fetched = pl.DataFrame({"source_id": [1, 2], "parallax": [9.0, 4.0], "logg": [1.0, 2.0]})
    write_table(fetched, tmp_path / "catalog.parquet", units={"parallax": "mas", "logg": "dex"})
    catalogs = load_catalogs([tmp_path / "mine.ecsv"], [None], [tmp_path / "catalog.parquet"])
    table = catalogs.join(np.array([1, 2]), pl.DataFrame({"ra": [10.0, 90.0]}))
    assert catalogs.units["parallax"] == "arcsec"
    assert table["parallax"].to_list() == pytest.approx([0.002, 0.004])
    assert table["ra"].to_list() == pytest.approx([np.pi, np.pi / 2])
    assert table["logg"].to_list() == [4, 2]
