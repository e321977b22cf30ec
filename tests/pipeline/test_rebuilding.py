"""A rebuild redoes only what changed, and ends as a fresh build would."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from oddstar.errors import InputError
from oddstar.metric.settings import MapSettings
from oddstar.pipeline.ingest import inputs
from oddstar.pipeline.run import change_map
from oddstar.spectra.resampling import SPEED_OF_LIGHT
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


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that builds open."""
    names, read_source = set(), inputs.read_source

    def spy(source, options):
        names.add(Path(source.name).name)
        return read_source(source, options)

    monkeypatch.setattr(inputs, "read_source", spy)
    return names


@pytest.fixture
def folder(tmp_path):
    return save_split(tmp_path / "in", survey(), 3)


@pytest.fixture
def first(folder, tmp_path, opened):
    stars = build(folder, tmp_path / "atlas")
    opened.clear()
    return stars


def test_a_repeated_build_redoes_nothing_from_any_working_directory(first, tmp_path, opened, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (redone(build("in", "atlas")), opened) == (set(), set())


def test_a_map_setting_redoes_only_the_map(folder, first, opened):
    stars = build(folder, first.path, min_dist=0.1)
    assert (redone(stars), opened) == ({"map:default", "places:default"}, set())
    assert stars.build_id == first.build_id
    assert stars.column_version("map_x") != first.column_version("map_x")
    assert not stars.column("map_x").equals(first.column("map_x"))


def test_a_forest_setting_keeps_the_spectra_and_surprise(folder, first):
    stars = build(folder, first.path, trees=5)
    assert redone(stars) == {"forest", "leaves", "weirdness", "map:default", "places:default"}
    assert stars.build_id != first.build_id


def test_a_new_catalog_redoes_only_the_columns(folder, first, tmp_path, opened):
    for mass in (1.5, 2.5):
        catalog = save_catalog(tmp_path / "new.csv", first.source_id, mass=mass)
        stars = build(folder, first.path, catalog=catalog)
        assert (redone(stars), opened, stars.column("mass")[0]) == ({"columns"}, set(), mass)


def test_a_catalog_that_moves_the_snr_cut_changes_the_stars_and_back(folder, first, tmp_path, opened):
    before = first.table().drop("added_in_build")
    catalog = save_catalog(
        tmp_path / "snr.csv", first.source_id[:31], rv_expected_sig_to_noise=[10.0] * 30 + [60.0]
    )
    fewer = build(folder, first.path, catalog=catalog)
    assert (len(fewer), opened) == (90, set())
    assert_same_stars(fewer, build(folder, tmp_path / "fresh", catalog=catalog))
    assert build(folder, first.path, forget="catalog").table().drop("added_in_build").equals(before)


def test_a_changed_velocity_shifts_the_spectra_anew(tmp_path):
    spectra = bare(survey(60), wavelength=survey(1).wavelength - 100)
    file, settings = save(tmp_path / "in.npz", spectra), {"window": (753.5, 755.5), "velocity_column": "z"}
    for velocity in (0, 100):
        catalog = save_catalog(tmp_path / "z.csv", spectra.source_id, z=velocity / SPEED_OF_LIGHT)
        stars = build(file, tmp_path / "atlas", catalog=catalog, **settings)
        core = stars.wavelength[stars.parts[0].flux.mean(axis=0).argmin()]
        assert core == pytest.approx(754.444 / (1 + velocity / SPEED_OF_LIGHT), abs=0.02)
        assert stars.column("applied_velocity")[0] == pytest.approx(velocity)


def test_new_files_are_added_without_reading_the_old_ones(folder, first, tmp_path, opened):
    save(folder / "part001b.npz", survey(42, 118))
    stars = build(folder, first.path)
    assert (len(stars), opened) == (160, {"part001b.npz"})
    assert_same_stars(stars, build(folder, tmp_path / "fresh"))


def test_a_changed_or_removed_file_leaves_no_stale_star(folder, first, tmp_path):
    (folder / "part000.npz").unlink()
    save(folder / "part001.npz", replace(changed := survey(40, 40), flux=changed.flux + 0.01))
    assert_same_stars(build(folder, first.path), build(folder, tmp_path / "fresh"))


def test_files_of_one_name_size_and_date_are_not_mistaken_for_each_other(tmp_path):
    for start in (0, 60):
        os.utime(save(tmp_path / "in" / f"{start}" / "spectra.npz", bare(survey(60, start))), (1e9, 1e9))
        stars = build(tmp_path / "in", tmp_path / "atlas", min_snr=0)
    np.testing.assert_array_equal(stars.source_id, survey().source_id)


def test_the_same_spectra_in_other_files_keep_the_forest(first, tmp_path):
    assert redone(build(save(tmp_path / "one.npz", survey()), first.path)) == {"reading", "columns"}


def test_a_bad_file_stops_the_build_and_the_others_are_not_read_again(folder, tmp_path, opened):
    save(folder / "part000b.npz", survey(40, 120))
    whole = (folder / "part000b.npz").read_bytes()
    (folder / "part000b.npz").write_bytes(whole[:200_000] + bytes(1000) + whole[201_000:])
    with pytest.raises(InputError, match=r"part000b\.npz.*damaged.*`skip_bad=True`"):
        build(folder, tmp_path / "atlas")
    stars = build(folder, tmp_path / "atlas", skip_bad=True)
    assert "reading" not in redone(stars) and "part000b.npz" in stars.info()["files_skipped"][0]
    np.testing.assert_array_equal(stars.parts[0].flux, survey().flux[:, 750:950])
    (folder / "part000b.npz").write_bytes(whole)
    opened.clear()
    assert (len(build(folder, tmp_path / "atlas")), opened) == (160, {"part000b.npz"})


def test_a_file_that_fails_after_some_batches_leaves_none_of_its_stars(folder, tmp_path, monkeypatch):
    read_source = inputs.read_source

    def failing_late(source, options):
        yield from read_source(source, options)
        if source.name.endswith("part001.npz"):
            raise InputError("part001.npz: it is cut short.")

    monkeypatch.setattr(inputs, "read_source", failing_late)
    monkeypatch.setattr("oddstar.pipeline.ingest.inputs._LARGE_SOURCE", 0)
    stars, expected = build(folder, tmp_path / "atlas", skip_bad=True), survey().take(np.r_[:40, 80:120])
    np.testing.assert_array_equal(stars.source_id, expected.source_id)
    np.testing.assert_array_equal(stars.parts[0].flux_error, expected.flux_error[:, 750:950])


def test_the_atlas_holds_one_copy_of_only_the_kept_spectra(folder, first):
    stars = build(folder, first.path, min_snr=80, replace=True)
    stored = sum(len(np.load(file, mmap_mode="r")) for file in stars.path.glob("stages/spectra-*/flux.npy"))
    assert stored == len(stars) < len(first)


def test_several_maps_live_side_by_side_and_follow_a_rebuild(folder, first):
    stars = build(folder, first.path, map_name="tight", min_dist=0.0)
    assert redone(stars) == {"map:tight", "places:tight"} and stars.maps == ["default", "tight"]
    assert stars.column("map_x").equals(first.column("map_x"))
    save(folder / "more.npz", survey(10, 120))
    grown = build(folder, first.path)
    assert grown.column("map_x_tight").count() == 130 and grown.info()["maps"]["tight"]["min_dist"] == 0


def test_a_map_is_added_and_removed_without_the_input_files(folder, first):
    shutil.rmtree(folder)
    change_map(first.path, "wide", MapSettings(neighbors=60))
    stars = Stars(first.path)
    assert np.isfinite(stars.column("map_y_wide").to_numpy()).all()
    assert not stars.column("map_y_wide").equals(stars.column("map_y"))
    with pytest.raises(InputError, match="can be removed are: wide"):
        change_map(first.path, "default", None)
    change_map(first.path, "wide", None)
    assert Stars(first.path).table().equals(first.table())
