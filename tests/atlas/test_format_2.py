"""Every release must open this atlas of 80 simulated stars whole. Never make it anew or change it.

``expected.parquet`` holds what the release that made it read from it.
"""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oddstar

KEPT = Path(__file__).parent / "format-2"
EXPECTED = pl.read_parquet(KEPT / "expected.parquet")


@pytest.fixture
def atlas(tmp_path):
    return oddstar.open(shutil.copytree(KEPT / "atlas", tmp_path / "atlas"))


def test_its_scores_maps_measurements_learned_columns_and_labels_are_all_there(atlas):
    columns = EXPECTED.drop("in_lasso", "in_giants", "mean_flux", "nearest")
    kinds = {"oddness", "verdict", "map_x_tight", "core_error", "p_giant", "teff_gspspec_estimate", "note"}
    assert kinds < set(columns.columns)
    assert_frame_equal(atlas.table(columns=columns.columns), columns, check_exact=True)


def test_its_groups_spectra_and_neighbors_are_the_same(atlas):
    assert atlas.groups["lasso"].mask.tolist() == EXPECTED["in_lasso"].to_list()
    assert atlas.groups["géantes"].mask.tolist() == EXPECTED["in_giants"].to_list()
    flux = atlas.stars.spectra(np.arange(80)).flux
    np.testing.assert_allclose(np.nanmean(flux, axis=1), EXPECTED["mean_flux"], rtol=1e-6)
    nearest = [atlas.neighbors(star, 1)["source_id"][0] for star in EXPECTED["source_id"]]
    assert nearest == EXPECTED["nearest"].to_list()


def test_its_models_still_give_its_own_stars_their_scores(atlas):
    columns = ["source_id", "weirdness", "oddness", "verdict", "map_y_tight", "p_giant"]
    scores = atlas.score(atlas.stars.spectra(np.arange(80)))
    assert_frame_equal(scores.select(columns), EXPECTED.select(columns), rel_tol=1e-3)
