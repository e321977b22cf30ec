"""No file, and no row that is dropped, changes the rules for the rest."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from astropy.io import fits

import oddstar
from oddstar.errors import InputError
from oddstar.pipeline.ingest import inputs, spectra_stage
from oddstar.pipeline.scoring import score
from oddstar.spectra.spectra import Origin, Spectra
from tests.formats.surveys import mocks
from tests.pipeline.builds import assert_same_stars, bare, build, save, save_catalog, save_split, survey


def plain(stars=120, start=0, bins=slice(700, 1000), **columns):
    """Stars that pass for no survey's."""
    some = survey(stars, start)
    return Spectra(
        some.source_id, some.wavelength[bins], some.flux[:, bins], some.flux_error[:, bins], columns
    )


def notes(stars):
    return " ".join(stars.info()["notes"])


def test_one_spectrum_of_another_survey_leaves_gaias_stars_their_cut_window_and_bins(tmp_path):
    gaia, sun = survey(80), survey(1, 100)
    gaia.columns["rv_expected_sig_to_noise"][:20] = 30
    save(tmp_path / "in" / "rvs" / "gaia.npz", gaia)
    np.savetxt(tmp_path / "in" / "sun.txt", np.c_[sun.wavelength, sun.flux[0], sun.flux[0] / 10][100:-100:2])
    stars = build(tmp_path / "in", tmp_path / "atlas", window=None, trees=2)
    np.testing.assert_array_equal(stars.parts[0].flux[:60], gaia.flux[20:, 150:2250])
    assert stars.table([0, 60], ["file", "snr"]).rows() == [
        ("rvs/gaia.npz", gaia.columns["rv_expected_sig_to_noise"][20]),
        ("sun.txt", pytest.approx(10, rel=0.5)),
    ]
    assert stars.column("survey").value_counts(sort=True).row(0) == ("Gaia RVS", 60)
    assert stars.origin.resolving_power == 11_500
    for said in (
        "(in sun.txt) are spared the paper's S/N cut",
        "All ids are text",
        "(in sun.txt) came with bins",
    ):
        assert said in notes(stars)


def test_a_dropped_row_changes_nothing_by_its_id_grid_errors_columns_or_survey(tmp_path):
    alone = build(save(tmp_path / "in" / "a.npz", survey(60)), tmp_path / "alone")
    junk = Spectra(np.array(["junk"]), np.linspace(853, 856, 77), np.full((1, 77), np.nan), None, {"x": [1]})
    save(tmp_path / "in" / "b.npz", junk)
    stars = build(tmp_path / "in", tmp_path / "atlas")
    assert_same_stars(stars, alone)
    assert (stars.origin, stars.gaia_ids, len(stars.dropped)) == (alone.origin, True, 1)


@pytest.mark.parametrize("group_bytes", [1, 64e6])
def test_stars_without_errors_are_named_and_cost_the_others_nothing(tmp_path, monkeypatch, group_bytes):
    monkeypatch.setattr(spectra_stage, "_MAX_GROUP_BYTES", group_bytes)
    whole = plain(66)
    for name, rows in (("a", slice(3)), ("b", slice(3, 63)), ("c", slice(63, 66))):
        some = whole.take(rows)
        save(tmp_path / "in" / f"{name}.npz", some if name == "b" else replace(some, flux_error=None))
    atlas = oddstar.open(build(tmp_path / "in", tmp_path / "atlas").path)
    expected = whole.flux_error[:, 50:250].copy()
    expected[:3] = expected[63:] = np.nan
    np.testing.assert_array_equal(atlas.stars.spectra(range(66)).flux_error, expected)
    assert "6 of 66 stars (in a.npz, c.npz) have no flux errors" in notes(atlas)
    scored = atlas.score(tmp_path / "in")
    for name in (*atlas.scores, "snr"):
        np.testing.assert_allclose(scored[name], atlas.column(name), rtol=1e-5, equal_nan=False)
    assert np.isfinite(atlas.neighborhood(whole.source_id[0], 10).residual).all()
    atlas.measure_width(854.2, 854.7, name="w")
    assert (atlas.column("w").count(), atlas.column("w_error").count()) == (66, 60)


@pytest.mark.parametrize("large", [0, 32e6])
def test_shifted_stars_get_one_grid_however_they_are_split_among_files(tmp_path, monkeypatch, large):
    monkeypatch.setattr(inputs, "_LARGE_SOURCE", large)
    monkeypatch.setattr("oddstar.formats.binary.named_arrays.batch_stars", lambda bins: 16)
    spectra = plain(rv=np.random.default_rng(2).normal(0, 40, 120))
    settings = {"window": None, "velocity_column": "rv"}
    one = build(save(tmp_path / "one.npz", spectra), tmp_path / "one", **settings)
    assert_same_stars(one, build(save_split(tmp_path / "six", spectra, 6), tmp_path / "other", **settings))


def test_added_files_of_finer_bins_give_the_atlas_that_a_fresh_build_would(tmp_path, capsys):
    save(tmp_path / "in" / "coarse.npz", plain(60, bins=slice(700, 1000, 5)))
    coarse = build(tmp_path / "in", tmp_path / "atlas")
    save(tmp_path / "in" / "fine.npz", plain(120, 60))
    assert_same_stars(build(tmp_path / "in", coarse.path), build(tmp_path / "in", tmp_path / "fresh"))
    assert "the grid is now 200 bins from 853.5 to 855.49 nm, and was 40 bins" in capsys.readouterr().err


def test_a_survey_beyond_the_sample_keeps_its_grid_if_a_fresh_one_would_differ_slightly(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(spectra_stage, "SAMPLED_FILES", 1)
    first = build(save(tmp_path / "a.npz", plain(60)), tmp_path / "atlas")
    more = replace(more := plain(70, 60), wavelength=more.wavelength + 0.003)
    stars = build(save(tmp_path / "b.npz", more), first.path, add=True)
    assert np.array_equal(stars.wavelength, first.wavelength) and "within 1%" in notes(stars)


def test_a_gap_that_many_stars_share_is_told_and_a_mask_takes_it_from_all(tmp_path):
    spectra = plain()
    spectra.flux[::2, 100:130] = np.nan
    assert "50% of the stars have a gap from 854 to 854.29 nm" in notes(build(spectra, tmp_path))
    masked = build(spectra, tmp_path, mask=[(854, 854.29)])
    assert "gap" not in notes(masked) and masked.column("gap_share").max() == 0


@pytest.mark.parametrize("settings", [{}, {"velocity_column": "rv", "normalize": "continuum"}])
def test_nothing_in_a_masked_range_enters_any_column_of_a_build_or_a_score(tmp_path, settings):
    clean, spoiled = (plain(rv=np.linspace(-20, 20, 120)) for _ in range(2))
    spoiled.flux[:20, 108:162] = np.linspace(1.5, 3, 54)
    mask = [(854, 854.7), (855.2, 855.3)]
    one, other = (
        build(spectra, tmp_path / str(id(spectra)), mask=mask, **settings) for spectra in (clean, spoiled)
    )
    assert_same_stars(one, other)
    assert len(one) == 120 and one.column("gap_share").max() == 0
    masked = np.isnan(one.parts[0].flux).all(axis=0)
    assert 80 <= masked.sum() <= 84 and not masked[one.forest.feature].any()
    assert score(one, spoiled).equals(score(one, clean))
    assert one.table(names=one.scores).select(pl.all().is_finite().all()).row(0) == (True,) * len(one.scores)


def test_a_mask_must_leave_some_of_the_window_and_says_if_it_takes_none(tmp_path):
    with pytest.raises(InputError, match="leaves nothing"):
        build(plain(60), tmp_path, mask=(800, 900))
    assert "8540 to 8550 nm holds no bin" in notes(build(plain(60), tmp_path, mask=[(8540, 8550)]))


def test_bad_bins_and_constant_or_copied_spectra_are_counted(tmp_path):
    spectra = plain(60)
    spectra.flux_error[0, 60:80], spectra.flux[1:3], spectra.flux[4:7] = 0, 1, spectra.flux[3]
    stars = build(spectra, tmp_path)
    assert stars.column("gap_share")[0] == pytest.approx(0.1)
    for said in ("Those 20 bins are gaps", "2 of 60 stars have the same flux", "4 of 60 stars have the very"):
        assert said in notes(stars)


def test_velocities_that_are_fill_values_shift_no_star(tmp_path):
    velocity = np.r_[-999, -99, 999, -9999, 99.99, np.linspace(-98, 98, 55)]
    for spectra, column in (
        (plain(60, rv=velocity), "rv"),
        (replace(plain(60), velocity=velocity, origin=Origin(observed_frame=True)), None),
    ):
        stars = build(spectra, tmp_path / str(column), velocity_column=column)
        assert stars.column("applied_velocity").to_list() == [None] * 5 + list(velocity[5:])


def test_a_catalog_that_matches_only_dropped_stars_is_refused(tmp_path):
    spectra = plain(60)
    spectra.flux[:3] = np.nan
    with pytest.raises(InputError, match="matches none of the 57 spectra"):
        build(
            spectra, tmp_path / "atlas", catalog=save_catalog(tmp_path / "c.csv", spectra.source_id[:3], x=1)
        )


@pytest.mark.parametrize("listed", [0, 30])
def test_fetched_spectra_without_their_catalog_get_no_other_cut_unless_asked(tmp_path, listed):
    folder = save_split(tmp_path / "rvs", bare(survey(80)), 2)
    (folder / "fetch.json").write_text("{}")
    if listed:
        table = pl.DataFrame({"source_id": survey(listed).source_id, "rv_expected_sig_to_noise": 60.0})
        table.write_parquet(folder / "catalog.parquet")
    with pytest.raises(InputError, match=r"missing or incomplete.*`min_snr=`"):
        build(folder, tmp_path / "atlas")
    build(folder, tmp_path / "atlas", min_snr=20)
    assert build(folder, tmp_path / "atlas").info()["snr_source"] == "flux over error"


def test_ids_that_number_the_rows_of_each_file_are_not_taken_for_repeats_of_a_star(tmp_path):
    for night in range(2):
        save(tmp_path / f"in/night{night}.npz", bare(survey(60, 60 * night), source_id=np.arange(60)))
    arguments = {"inputs": tmp_path / "in", "path": tmp_path / "atlas", "min_snr": 0}
    with pytest.raises(InputError, match=r"night0.npz and .*night1.npz number their rows.*id=none"):
        build(**arguments)
    best = build(**arguments, columns="id=source_id")
    assert len(best) == 60
    assert any(note.startswith("60 spectra were dropped for a better one") for note in best.manifest.notes)
    assert {"night0/1", "night1/60"} < set(build(**arguments, columns="id=none", replace=True).source_id)


def test_fill_values_that_came_with_the_spectra_are_missing(tmp_path):
    teff = np.r_[-9999, np.linspace(4000, 7000, 59)]
    stars = build(replace(survey(60), columns={"teff": teff}), tmp_path / "atlas", min_snr=0)
    assert stars.column("teff").to_list() == [None, *teff[1:]]


def test_air_for_plain_files_does_not_move_a_survey_that_states_vacuum(tmp_path):
    fits.HDUList(mocks.lamost("table")).writeto(tmp_path / "lamost.fits")
    own = oddstar.read(tmp_path / "lamost.fits").wavelength
    assert (oddstar.read(tmp_path / "lamost.fits", air=True).wavelength > own).all()
    mine = np.c_[own, np.linspace(1, 1.1, len(own))]
    np.savetxt(tmp_path / "mine.txt", mine)
    refusal = r"`air=` is needed by some spectra \(Plain spectra\), but would also change .*LAMOST"
    with pytest.raises(InputError, match=refusal):
        oddstar.build(tmp_path, tmp_path / "atlas", air=True)

    np.savetxt(tmp_path / "mine.txt", mine, delimiter=",", header="wave_air [nm],flux")
    assert (oddstar.read(tmp_path / "mine.txt").wavelength > own).all()


def test_a_width_or_an_injected_line_inside_the_mask_is_not_passed_over_in_silence(tmp_path, capsys):
    atlas = oddstar.open(build(survey(60), tmp_path, mask=[(854.2, 854.7)], min_snr=0).path)
    atlas.measure_width(854.3, 854.6, name="core")
    assert "no star has a value of core" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"masks 854\.4 nm"):
        atlas.select("weirdness_rank < 10").audit(line=(854.4, 0.1))
