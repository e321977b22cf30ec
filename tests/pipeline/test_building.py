from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.spatial import cKDTree
from scipy.stats import spearmanr

from oddstar.errors import InputError
from oddstar.formats.reading import read
from oddstar.metric.leaves import find_leaves
from oddstar.pipeline import run as building
from oddstar.pipeline.ingest import spectra_stage
from oddstar.pipeline.run import build_atlas
from oddstar.spectra.preparation import NO_FLUX, NOT_NORMALIZED, TOO_MANY_GAPS, fill_gaps
from oddstar.spectra.spectra import Origin
from oddstar.store.stars import Stars
from tests.pipeline.builds import (
    assert_same_stars,
    bare,
    build,
    redone,
    save,
    save_catalog,
    save_split,
    survey,
)


def test_gaia_spectra_get_the_papers_window_and_source_of_snr(simulated_atlas_path):
    stars = Stars(simulated_atlas_path)
    assert (len(stars.wavelength), *stars.info()["window_nm"]) == (2100, 847.5, 868.49)
    assert (stars.info()["snr_source"], stars.info()["min_snr"]) == ("rv_expected_sig_to_noise", 50)
    np.testing.assert_array_equal(stars.column("snr"), stars.column("rv_expected_sig_to_noise"))
    assert stars.origin.simulated and not stars.gaia_ids


def test_text_ids_give_the_same_atlas_when_they_are_too_uneven_for_a_fixed_width(tmp_path, monkeypatch):
    spectra = replace(survey(), source_id=np.array(["x" * 500, *(f"star {row}" for row in range(119))]))
    fixed = build(spectra, tmp_path / "fixed")
    assert fixed.source_id.dtype.kind == "U"
    monkeypatch.setattr("oddstar.spectra.ids._SLIGHT_WASTE", 0)
    uneven = build(spectra, tmp_path / "uneven")
    assert uneven.source_id.dtype == object
    assert_same_stars(fixed, uneven)
    assert not redone(build(spectra, tmp_path / "uneven"))


def test_weirdness_and_neighbors_equal_those_of_the_full_distance_matrix(tmp_path, monkeypatch):
    monkeypatch.setattr(building, "PART_STARS", 50)
    stars = build(survey().take(np.arange(120)[::-1]), tmp_path)
    assert [part.start for part in stars.parts] == [0, 50, 100]
    leaves = stars.leaves(np.arange(120))
    matrix = (leaves[:, None] != leaves).mean(axis=2)
    np.testing.assert_allclose(stars.column("weirdness"), matrix.sum(axis=1) / 119)
    by_rank = stars.table().sort("weirdness", "source_id", descending=[True, False])
    assert by_rank["weirdness_rank"].to_list() == list(range(1, 121))
    for row in (0, 77):
        expected = sorted(
            set(range(120)) - {row}, key=lambda r, row=row: (matrix[row, r], stars.source_id[r])
        )
        rows, distance = stars.nearest(row, 30)
        assert rows.tolist() == expected[:30]
        np.testing.assert_allclose(distance, matrix[row, rows], rtol=1e-6)
    assert len(stars.nearest(0, 500)[0]) == 119


def test_threads_file_order_and_parts_change_no_value(tmp_path, monkeypatch):
    spectra, settings = survey(200), {"max_real": 150, "max_fit": 120}
    monkeypatch.setenv("ODDSTAR_THREADS", "1")
    one = build(save(tmp_path / "all.npz", spectra), tmp_path / "one", **settings)
    monkeypatch.setenv("ODDSTAR_THREADS", "2")
    monkeypatch.setattr(spectra_stage, "_MIN_GROUP_BYTES", 1e6)
    shuffled = spectra.take(np.random.default_rng(0).permutation(200))
    other = build(save_split(tmp_path / "files", shuffled, 7), tmp_path / "other", **settings)
    assert len(other.parts) > 2 and one.column("in_training").sum() == 150
    assert_same_stars(one, other)
    near, near_there = one.nearest(5, 20)[0], other.nearest(other.rows_of(one.source_id[5:6])[0], 20)[0]
    np.testing.assert_array_equal(one.source_id[near], other.source_id[near_there])


def test_another_seed_gives_another_forest(tmp_path):
    one, other = (build(survey(60), tmp_path / f"{seed}", seed=np.int64(seed)) for seed in (0, 1))
    assert not one.column("weirdness").equals(other.column("weirdness"))


def test_every_dropped_row_is_listed_with_its_reason(tmp_path):
    spectra = survey()
    spectra.flux[0], spectra.flux[1, 750:800], spectra.flux[2] = np.nan, np.nan, 0
    spectra.flux[3] *= 1000
    spectra.columns["rv_expected_sig_to_noise"][4:7] = [49.9, np.nan, 50]
    spectra.source_id[8] = spectra.source_id[7]
    stars = build(spectra, tmp_path)
    reasons = [TOO_MANY_GAPS, TOO_MANY_GAPS, NO_FLUX, NOT_NORMALIZED, "S/N is below 50", "S/N is unknown"]
    expected = [*zip(spectra.source_id, reasons, strict=False), (spectra.source_id[7], "repeated id")]
    assert stars.dropped.select("source_id", "reason").rows() == expected
    assert (len(stars), sum(stars.info()["dropped"].values()), stars.info()["rows_read"]) == (113, 7, 120)
    kept = spectra.take(slice(9, None))
    np.testing.assert_array_equal(stars.spectra(stars.rows_of(kept.source_id)).flux, kept.flux[:, 750:950])
    with pytest.raises(InputError, match="was dropped: S/N is below 50"):
        stars.rows_of(spectra.source_id[4:5])


@pytest.mark.parametrize("name", ["a.npz", "z.npz"])
def test_the_cleaner_spectrum_of_a_repeated_id_stays_whichever_file_comes_first(tmp_path, name):
    spectra, again = survey(60), survey(1)
    save(tmp_path / "in" / "m.npz", spectra)
    save(tmp_path / "in" / name, replace(again, flux=again.flux + 0.1, flux_error=again.flux_error * 2))
    stars = build(tmp_path / "in", tmp_path / "atlas")
    assert len(stars) == 60 and stars.dropped["file"][0].endswith(name)
    np.testing.assert_array_equal(stars.spectra(stars.rows_of(again.source_id)).flux, again.flux[:, 750:950])


def test_small_gaps_stay_unmeasured_in_the_atlas_and_are_filled_for_the_forest(tmp_path):
    spectra = survey(60)
    spectra.flux[0, 760:770] = np.nan
    stars = build(spectra, tmp_path)
    stored = stars.spectra([0])
    assert np.flatnonzero(np.isnan(stored.flux)).tolist() == list(range(10, 20))
    assert np.isnan(stored.flux_error).sum() == 10 and stars.column("gap_share")[0] == pytest.approx(0.05)
    np.testing.assert_array_equal(stars.leaves([0]), find_leaves(stars.forest, fill_gaps(stored.flux)))


def test_unnormalized_flux_stops_the_build_until_a_normalization_is_chosen(tmp_path):
    spectra, scale = survey(60), np.geomspace(100, 1e5, 60, dtype=np.float32)[:, None]
    raw = save(tmp_path / "raw.npz", replace(spectra, flux=spectra.flux * scale))
    with pytest.raises(InputError, match=r"raw\.npz.*`normalize="):
        build(raw, tmp_path / "atlas")
    flux = build(raw, tmp_path / "atlas", normalize="median").parts[0].flux
    np.testing.assert_allclose(np.median(flux, axis=1), 1, rtol=1e-6)


def test_one_unnormalized_file_among_others_is_named(tmp_path):
    save_split(tmp_path / "in", survey(), 6)
    save(tmp_path / "in" / "counts.npz", replace(few := survey(20, 120), flux=few.flux * 500))
    with pytest.raises(InputError, match=r"counts\.npz.*`normalize="):
        build(tmp_path / "in", tmp_path / "atlas")


def test_a_source_of_snr_that_knows_few_stars_gives_way_for_the_whole_atlas(tmp_path, capsys):
    spectra = survey()
    spectra.columns["rv_expected_sig_to_noise"][:] = np.where(np.arange(120) < 40, 10, np.nan)
    spectra.columns["rvs_spec_sig_to_noise"][:] = 77
    stars = build(save(tmp_path / "in.npz", spectra), tmp_path / "atlas")
    assert stars.column("snr").to_list() == [77] * 120
    np.testing.assert_array_equal(stars.parts[0].flux, spectra.flux[:, 750:950])
    assert "S/N is rvs_spec_sig_to_noise, not the paper's" in capsys.readouterr().err


def test_other_surveys_are_cut_by_snr_only_on_request(tmp_path):
    spectra = bare(survey(), origin=Origin())
    spectra.flux_error[:30] = 0.1
    stars = build(spectra, tmp_path)
    snr = np.median((spectra.flux / spectra.flux_error)[:, 750:950], axis=1)
    np.testing.assert_allclose(stars.column("snr"), snr, rtol=1e-6)
    assert len(build(spectra, tmp_path, min_snr=20)) == 90


def test_spectra_without_errors_are_cut_by_an_estimated_snr_only_on_request(tmp_path):
    spectra = bare(survey(), flux_error=None)
    spectra.flux[:30] += np.random.default_rng(0).normal(0, 0.1, spectra.flux[:30].shape)
    stars = build(spectra, tmp_path)
    assert stars.column("snr")[:30].median() == pytest.approx(9, abs=1.5)
    assert stars.info()["snr_source"] == "estimated from the flux"
    assert len(build(spectra, tmp_path, min_snr=20)) == 90


def test_files_with_text_ids_or_without_errors_join_the_others(tmp_path):
    save(tmp_path / "in" / "a.npz", survey(60))
    named = replace(survey(3, 60), source_id=np.array(["HD 1", "HD 2", "HD 3"]), flux_error=None)
    save(tmp_path / "in" / "b.npz", named)
    stars = build(tmp_path / "in", tmp_path / "atlas")
    assert stars.rows_of(["HD 2", survey(1).source_id[0]]).tolist() == [61, 0]
    assert np.isnan(stars.spectra([0, 61]).flux_error).all(axis=1).tolist() == [False, True]


def test_arrays_of_any_type_become_columns_and_settings_may_be_numpy_values(tmp_path):
    count = np.arange(60)
    columns = {
        "half": count.astype(">f2"),
        "long": count.astype(np.longdouble),
        "date": count.astype("M8[s]"),
        "bytes": np.full(60, "\u03b1 Ori".encode()),
        "masked": np.ma.masked_less(count, 4),
        "^pattern.*$": count > 3,
    }
    stars = build(
        replace(survey(60), columns=columns), tmp_path, window=np.array([853, 855]), min_snr=np.float32(0)
    )
    assert stars.table([3], list(columns)).row(0) == (3, 3, "1970-01-01T00:00:03", "\u03b1 Ori", None, False)


def test_hundreds_of_small_files_make_one_part(tmp_path):
    assert len(build(save_split(tmp_path / "in", bare(survey(200)), 200), tmp_path / "atlas").parts) == 1


def test_a_catalog_is_joined_by_id_and_cannot_pass_its_columns_off_as_ours(tmp_path):
    spectra = survey(60)
    ids = spectra.source_id[:9:-1]
    catalog = tmp_path / "labels.csv"
    pl.DataFrame({"Key": ids, "Mass": np.arange(59, 9, -1), "SNR": 1, "ruwe": 9.5}).write_csv(catalog)
    stars = build(spectra, tmp_path / "atlas", catalog=catalog, id_column="key")
    assert stars.column("mass").to_list() == [None] * 10 + list(range(10, 60))
    assert stars.column("snr").min() >= 50 and stars.column("catalog_snr").max() == 1
    np.testing.assert_array_equal(stars.column("ruwe"), [*spectra.columns["ruwe"][:10], *[9.5] * 50])
    assert stars.info()["catalog"]["stars_matched"] == 50


def test_the_catalog_beside_the_spectra_is_found_and_a_named_one_must_still_match(tmp_path):
    spectra = survey(60)
    folder = save_split(tmp_path / "rvs", bare(spectra), 2)
    pl.DataFrame({"source_id": spectra.source_id, "rv_expected_sig_to_noise": 60.0}).write_parquet(
        folder / "catalog.parquet"
    )
    assert build(read(folder), tmp_path / "from memory").column("snr").to_list() == [60] * 60
    mine = save_catalog(folder / "mine.csv", spectra.source_id[:5], mass=1.5)
    stars = build(folder, folder / "atlas", catalog=mine)
    assert (stars.column("snr").to_list(), stars.column("mass").count()) == ([60] * 60, 5)
    with pytest.raises(InputError, match=r"mine\.csv matches none of the 60 spectra"):
        build(folder, folder / "atlas", catalog=save_catalog(mine, [1, 2], mass=1.5))


def test_a_velocity_column_that_is_not_there_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"'vrad' is not among.*radial_velocity"):
        build(replace(survey(60), origin=Origin()), tmp_path, velocity_column="VRAD")


def test_gaia_spectra_are_never_shifted(tmp_path):
    stars = build(survey(60), tmp_path, velocity_column="radial_velocity")
    np.testing.assert_array_equal(stars.parts[0].flux, survey(60).flux[:, 750:950])
    assert "not shifted again" in " ".join(stars.info()["notes"])


def test_the_real_indo_us_stars_rank_as_with_scikit_learn(indo_us_atlas_path):
    table = Stars(indo_us_atlas_path).table().sort("weirdness_rank")
    weirdness = table["weirdness"].to_numpy()
    assert len(table) == 912
    assert np.percentile(weirdness, [50, 99]) == pytest.approx([0.495, 0.756], abs=0.03)
    assert "HD 172816" in table["source_id"][:3]
    giants_and_be_stars = {f"HD {n}" for n in (84748, 177940, 197812, 196610, 202904, 164284, 209409)}
    assert len(giants_and_be_stars & set(table["source_id"][:20])) >= 6


def test_the_lamost_files_build_in_the_rest_frame_and_the_map_orders_them_by_temperature(real_data, tmp_path):
    folder = real_data / "lamost"
    build_atlas(folder, tmp_path, catalog=folder / "labels.csv", trees=100)
    stars = Stars(tmp_path)
    assert len(stars) + len(stars.dropped) == 300 and len(stars) >= 295
    assert stars.info()["catalog"]["stars_matched"] == stars.info()["shifted_to_rest_frame"] == len(stars)
    typical = np.nanmedian(stars.parts[0].flux[:, (near := np.abs(stars.wavelength - 656.46) < 2)], axis=0)
    assert stars.wavelength[near][typical.argmin()] == pytest.approx(656.46, abs=0.1)
    xy, teff = stars.table(names=["map_x", "map_y"]).to_numpy(), stars.column("teff").to_numpy()
    around = np.median(teff[cKDTree(xy).query(xy, 6)[1][:, 1:]], axis=1)
    assert spearmanr(around, teff).statistic > 0.85
