"""Every release must open this atlas of 80 simulated stars whole. Never make it anew or change it.

``expected.parquet`` holds what the release that made it read from it.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oddstar

KEPT = Path(__file__).parent / "format-1"
EXPECTED = pl.read_parquet(KEPT / "expected.parquet")


@pytest.fixture
def atlas(tmp_path):
    return oddstar.open(shutil.copytree(KEPT / "atlas", tmp_path / "atlas"))


def test_its_columns_maps_measurements_labels_and_notes_are_all_there(atlas):
    columns = EXPECTED.drop("in_lasso", "in_giants", "mean_flux", "nearest")
    assert {"surprise", "map_x_tight", "slope", "core_error", "label", "note"} < set(columns.columns)
    assert_frame_equal(atlas.table(columns=columns.columns), columns, check_exact=True)
    assert atlas.stars.origin.simulated


def test_its_groups_hold_the_same_stars(atlas):
    assert atlas.groups["lasso"].mask.tolist() == EXPECTED["in_lasso"].to_list()
    assert atlas.groups["géantes"].mask.tolist() == EXPECTED["in_giants"].to_list()


def test_its_spectra_and_neighbors_are_the_same(atlas):
    np.testing.assert_allclose(
        atlas.stars.spectra(np.arange(80)).flux.mean(axis=1), EXPECTED["mean_flux"], rtol=1e-6
    )
    nearest = [atlas.neighbors(star, 1)["source_id"][0] for star in EXPECTED["source_id"]]
    assert nearest == EXPECTED["nearest"].to_list()


def test_its_models_still_give_its_own_stars_their_scores_and_places(atlas):
    columns = ["source_id", "weirdness", "surprise", "map_x", "map_y_tight"]
    scores = atlas.score(atlas.stars.spectra(np.arange(80)))
    assert_frame_equal(scores.select(columns), EXPECTED.select(columns), rel_tol=1e-3)


def test_it_ranks_by_the_scores_that_it_has_and_says_that_a_rebuild_adds_the_rest(atlas, capsys):
    assert atlas.top(3)["source_id"].equals(EXPECTED.sort("weirdness", descending=True)["source_id"].head(3))
    assert atlas.explain(EXPECTED["source_id"][0]).verdict
    new = atlas.stars.spectra(np.arange(80))
    scores = atlas.score(replace(new, source_id=np.arange(80)))
    assert "oddness" not in scores.columns
    pairs = pl.DataFrame({"new": scores["surprise"].sort(), "old": EXPECTED["surprise"].sort()})
    assert pairs["new"].tail(40).n_unique() >= 35  # The least surprising stars may tie.
    np.testing.assert_allclose(pairs["new"], pairs.select(pl.col("old").mean().over("new"))["old"], atol=0.05)
    assert "A rebuild gives oddness" in capsys.readouterr().err
