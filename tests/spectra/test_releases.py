import numpy as np
import polars as pl
import pytest

from oddstar.errors import InputError
from oddstar.spectra.releases import lie_at, named_release
from oddstar.tables.catalog import read_catalog


def test_designations_tell_the_release_only_of_their_own_ids():
    names = pl.Series(["Gaia DR4 5", None, "gaia_dr4_7"])
    assert named_release(names, pl.Series([5, 6, 7])) == "DR4"
    assert named_release(names, pl.Series([1, 2, 3])) is None
    assert named_release(pl.Series(["Gaia EDR3 5", "Gaia DR3 6"])) == "DR3"
    with pytest.raises(InputError, match="DR3 and DR4"):
        named_release(pl.Series(["Gaia DR3 5", "Gaia DR4 6"]))


def test_real_ids_encode_their_positions_and_no_others(real_data):
    tables = [read_catalog(file).table for file in (real_data / "gaia-catalog").iterdir()]
    tables += [pl.read_csv(file, n_rows=1) for file in (real_data / "gaia-rvs").iterdir()]
    stars = pl.concat(table.select("source_id", "ra", "dec") for table in tables if "ra" in table)
    ids, ra, dec = (column.to_numpy() for column in stars)
    assert lie_at(ids, ra, dec).all()
    assert not lie_at(ids, ra, dec + 0.1).any()
    assert not lie_at(np.arange(len(ids)), ra, dec).any()
