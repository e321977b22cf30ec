from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from oddstar.errors import InputError
from oddstar.metric.leaves import find_leaves
from oddstar.pipeline import scoring
from oddstar.pipeline.scoring import score
from oddstar.spectra.preparation import TOO_MANY_GAPS
from oddstar.store.stars import Stars
from tests.pipeline.builds import bare, build, save, save_split, snapshot, survey


@pytest.fixture(scope="module")
def stars(tmp_path_factory):
    return build(survey(), tmp_path_factory.mktemp("scoring"), max_fit=80)


def test_stars_of_the_atlas_get_the_atlas_values(stars):
    before, scored = snapshot(stars.path), score(stars, survey())
    for name in ("source_id", "weirdness", "weirdness_error", "weirdness_rank", "map_x", "map_y", "snr"):
        assert scored[name].equals(stars.column(name)), name
    np.testing.assert_allclose(scored["surprise"], stars.column("surprise"), rtol=1e-6)
    assert scored["distance_1"].max() == 0 and snapshot(stars.path) == before


def test_a_new_star_gets_its_mean_distance_to_the_atlas_and_its_nearest_stars(stars):
    new = survey(20, 120)
    leaves = find_leaves(stars.forest, new.flux[:, 750:950])
    matrix = (leaves[:, None] != stars.leaves(np.arange(120))).mean(axis=2)
    scored = score(stars, new, neighbors=3)
    np.testing.assert_allclose(scored["weirdness"], matrix.mean(axis=1))
    np.testing.assert_allclose(scored.select("^distance_.$"), np.sort(matrix)[:, :3], rtol=1e-6)
    nearest = matrix[np.arange(20), stars.rows_of(scored["neighbor_1"])]
    np.testing.assert_array_equal(nearest, matrix.min(axis=1))
    weirder = stars.column("weirdness").to_numpy() > scored["weirdness"].to_numpy()[:, None]
    np.testing.assert_array_equal(scored["weirdness_rank"], weirder.sum(axis=1) + 1)


def test_a_stars_result_does_not_depend_on_its_batch(stars, tmp_path, monkeypatch):
    new = survey(20, 120)
    together = score(stars, save(tmp_path / "all.npz", new))
    monkeypatch.setattr(scoring, "_SCORED_AT_ONCE", 1)
    assert score(stars, save_split(tmp_path / "each", new, 20)).equals(together)


def test_noisy_stars_are_flagged_and_unusable_ones_are_listed_without_numbers(stars):
    new = bare(survey(3, 120))
    new.flux_error[:], new.flux[2] = [[0.001], [0.1], [0.001]], np.nan
    scored = score(stars, new)
    assert scored["below_snr_cut"].to_list() == [False, True, None]
    assert scored["snr_source"][0] == "flux over error"
    assert scored["problem"].to_list() == [None, None, TOO_MANY_GAPS]
    for name in ("weirdness", "surprise", "map_x", "neighbor_1"):
        assert scored[name].is_null().to_list() == [False, False, True]


def test_another_grid_is_refused_unless_asked_to_resample(stars, tmp_path):
    new = survey(5, 120)
    file = save(tmp_path / "moved.npz", replace(new, wavelength=new.wavelength + 0.003))
    with pytest.raises(InputError, match=r"moved\.npz is not on the atlas's grid.*`resample=True`"):
        score(stars, file)
    assert score(stars, file, resample=True)["weirdness"].count() == 5


def test_the_atlas_normalization_is_applied_and_a_missing_one_is_asked_for(stars, tmp_path):
    bright = replace(new := survey(5, 120), flux=new.flux * 1024, flux_error=new.flux_error * 1024)
    with pytest.raises(InputError, match="`normalize="):
        score(stars, bright)
    by_median = build(survey(60), tmp_path, normalize="median")
    assert score(by_median, bright).equals(score(by_median, new))


def test_spectra_with_and_without_errors_and_a_bad_file_are_scored_in_one_go(stars, tmp_path):
    save(tmp_path / "a.npz", survey(2, 120))
    save(tmp_path / "b.npz", bare(survey(2, 122), flux_error=None))
    (tmp_path / "c.npz").touch()
    with pytest.raises(InputError, match=r"c\.npz: the file is empty"):
        score(stars, tmp_path)
    scored = score(stars, tmp_path, skip_bad=True)
    assert scored["surprise"].count() == scored["snr"].count() == 4
    assert scored["snr_source"][3] == "estimated from the flux"


def test_the_real_rvs_files_score_against_a_simulated_atlas(simulated_atlas_path, real_data):
    scored = score(Stars(simulated_atlas_path), real_data / "gaia-rvs")
    assert len(scored) == 4 and np.isfinite(scored.select("weirdness", "map_x", "surprise").to_numpy()).all()
    noisy = scored.filter(pl.col("below_snr_cut"))
    assert noisy["designation"].to_list() == ["Gaia DR3 2131314401800665344"]
    assert noisy["weirdness"][0] == scored["weirdness"].max()


def test_what_was_assumed_about_the_new_files_is_said(stars, tmp_path, capsys):
    new = survey(1, 120)
    np.savetxt(tmp_path / "star.txt", np.c_[10 * new.wavelength, new.flux[0]][100:-500])
    score(stars, tmp_path / "star.txt", resample=True)
    assert "taken to be in air" in " ".join(capsys.readouterr().err.split())


def test_a_skipped_file_gives_no_star_even_if_it_fails_only_at_its_end(stars, tmp_path, monkeypatch):
    monkeypatch.setattr("oddstar.pipeline.ingest.inputs._LARGE_SOURCE", 0)
    monkeypatch.setattr("oddstar.formats.binary.named_arrays.batch_stars", lambda bins: 1)
    monkeypatch.setenv("ODDSTAR_THREADS", "1")
    good, bad = survey(2, 120), save(tmp_path / "bad.npz", bare(survey(20, 130)))
    data = bytearray(bad.read_bytes())
    data[len(data) // 4] ^= 1  # The zip's checksum is compared after the last star.
    bad.write_bytes(data)
    scored = score(stars, [bad, save(tmp_path / "good.npz", good)], skip_bad=True)
    assert scored["source_id"].to_list() == good.source_id.tolist()
    with pytest.raises(InputError, match="no spectrum to score"):
        score(stars, bad, skip_bad=True)
