"""An atlas remembers how it was built, says what a rebuild changes, and loses nothing unasked."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import oddstar
from oddstar.errors import InputError
from oddstar.pipeline import catalog_cache
from oddstar.simulate.survey import simulate
from tests.cli.test_build import run
from tests.pipeline.builds import (
    QUICK,
    assert_same_stars,
    build,
    redone,
    save,
    save_catalog,
    snapshot,
    survey,
)

FORMAT_1 = Path(__file__).parents[1] / "atlas" / "format-1" / "atlas"


@pytest.fixture
def atlas(tmp_path, capsys):
    """Built from ``a.npz`` and ``mass.csv``, with several settings."""
    file, catalog = save(tmp_path / "a.npz", survey()), tmp_path / "mass.csv"
    catalog.write_text("key,mass\n" + "".join(f"{star},1.5\n" for star in survey().source_id))
    settings = {"min_snr": 10, "mask": [(854, 854.1)], "seed": 3, "min_dist": 0.2, "normalize": "median"}
    built = oddstar.build(file, tmp_path / "atlas", catalog=catalog, id_column="key", **QUICK, **settings)
    capsys.readouterr()
    return built


def test_a_rebuild_with_no_options_or_no_inputs_changes_nothing(atlas, tmp_path, capsys):
    for inputs in (tmp_path / "a.npz", None):
        again = oddstar.build(inputs, atlas.path)
        assert again.table().equals(atlas.table()) and redone(again.stars) == set()
    said = capsys.readouterr().err
    assert "`window=` 853.5 to 855.5" in said and "Changed" not in said


def test_a_setting_is_changed_or_forgotten_alone_and_that_is_said(atlas):
    said = run("build", "-o", atlas.path, "--trees", 5, "--forget", "min-snr", "--forget", "catalog").stderr
    for change in ("--trees is now 5, and was 12", "--min-snr is now its default, and was 10", "go: mass"):
        assert change in said
    facts = oddstar.open(atlas.path).info()
    assert (facts["min_snr"], facts["seed"], facts["masked_nm"]) == (50, 3, [[854, 854.1]])
    run("build", "-o", atlas.path, "--forget", "all", "--trees", 2, "--mask", 850, 851, "--mask", 860, 861)
    facts = oddstar.open(atlas.path).info()
    assert (facts["bins"], facts["seed"], facts["masked_nm"]) == (2100, 0, [[850, 851], [860, 861]])
    assert "Cannot forget 'widow'" in run("build", "-o", atlas.path, "--forget", "widow").stderr


def test_new_files_alone_are_refused_until_they_are_added_or_replace_the_old(atlas, tmp_path):
    new, before = save(tmp_path / "b.npz", survey(125, 100)), snapshot(atlas.path)
    with pytest.raises(InputError, match=r"leave out .*a\.npz, and so drop 100 .*`add=True`.*`replace=True`"):
        oddstar.build(new, atlas.path)
    assert snapshot(atlas.path) == before
    grown = oddstar.build(new, atlas.path, add=True)
    assert grown.table().group_by("added_in_build").len().sort("added_in_build").rows() == [
        (1, 120),
        (2, 105),
    ]
    assert list(grown.info()["stars_added"]) == ["1", "2"]
    assert_same_stars(oddstar.build(None, atlas.path).stars, grown.stars)
    assert (
        oddstar.build(new, atlas.path, replace=True).column("added_in_build").to_list()
        == [1] * 20 + [2] * 105
    )


def test_losing_most_stars_needs_replace_and_moving_the_files_does_not(atlas, tmp_path):
    cut = float(np.quantile(atlas.column("snr"), 0.55))
    with pytest.raises(InputError, match="drop 66 of the atlas's 120 stars"):
        oddstar.build(None, atlas.path, min_snr=cut)
    atlas.labels.set(survey(1).source_id[0], note="mine")
    moved = (tmp_path / "a.npz").rename(tmp_path / "moved.npz")
    with pytest.raises(InputError, match=r"a\.npz, which is gone"):
        oddstar.build(None, atlas.path)
    assert oddstar.build(moved, atlas.path, window=(853, 855)).column("added_in_build").max() == 1


@pytest.mark.parametrize("mark", ["label", "group"])
def test_other_spectra_go_under_marked_ids_only_with_replace(atlas, tmp_path, mark):
    star = survey(1).source_id[0]
    if mark == "label":
        atlas.labels.set(star, note="mine")
    else:
        atlas.groups.save("mine", atlas.select_ids([star]))
    save(tmp_path / "a.npz", replace(survey(120, 120), source_id=survey().source_id))
    with pytest.raises(InputError, match=rf"other spectra under 1 labeled or grouped ids \({star}\)"):
        oddstar.build(None, atlas.path)
    assert oddstar.build(None, atlas.path, replace=True).column("added_in_build").min() == 2


def test_a_repeat_that_was_dropped_is_another_spectrum_too(tmp_path):
    first = survey(60)
    save(tmp_path / "in" / "a.npz", first)
    better = save(tmp_path / "in" / "b.npz", replace(one := survey(1), flux=one.flux * 1.01))
    oddstar.open(build(tmp_path / "in", tmp_path / "atlas").path).labels.set(first.source_id[0], note="mine")
    better.unlink()
    with pytest.raises(InputError, match="other spectra under 1"):
        build(tmp_path / "in", tmp_path / "atlas")


def test_a_remembered_file_of_wavelengths_is_guarded_and_gives_way_to_a_grid(tmp_path):
    spectra, file = survey(60), tmp_path / "in" / "wavelengths.csv"
    file.parent.mkdir()
    np.savetxt(file, spectra.wavelength[750:950])
    for star, flux in zip(spectra.source_id, spectra.flux, strict=True):
        np.savetxt(file.parent / f"{star}.txt", flux[750:950])
    file = file.rename(tmp_path / file.name)
    atlas = oddstar.build(tmp_path / "in", tmp_path / "atlas", wavelengths=file, trees=2)
    assert redone(oddstar.build(None, atlas.path).stars) == set()
    with pytest.raises(InputError, match="is an input"):
        atlas.export(file, force=True)
    assert atlas.score(tmp_path / "in", grid=(853.5, 855.49))["weirdness"].equals(atlas.column("weirdness"))
    assert oddstar.build(None, atlas.path, grid=(600, 602)).info()["window_nm"] == [600, 602]


def test_an_empty_list_of_inputs_is_not_taken_for_the_last_builds(atlas):
    with pytest.raises(InputError, match="No files were given"):
        oddstar.build([], atlas.path)


def test_every_catalog_is_joined_and_the_first_with_a_value_wins(atlas, tmp_path):
    ids = survey().source_id
    first, second = (
        save_catalog(tmp_path / "1.csv", ids[:5], mass=9.0),
        save_catalog(tmp_path / "2.csv", ids, age=2),
    )
    said = run("build", "-o", atlas.path, "--add", "--catalog", first, "--catalog", second).stderr
    assert oddstar.build(None, atlas.path).table(np.array([4, 5]), ["mass", "age"])[:, -2:].rows() == [
        (9, 2),
        (1.5, 2),
    ]
    assert "Several catalogs have mass" in said
    with pytest.raises(InputError, match=r"2\.csv matches none"):
        oddstar.build(None, atlas.path, catalog=[first, save_catalog(second, [1], age=2)])
    first.unlink()
    with pytest.raises(InputError, match=r"1\.csv is gone.*forget"):
        oddstar.build(None, atlas.path)


def test_a_new_catalog_column_never_hides_the_users_own(atlas, tmp_path):
    atlas.measure_width(854.2, 854.7, name="t")
    catalog = save_catalog(tmp_path / "t.csv", survey().source_id, t=5000, survey="mine")
    for _ in range(2):
        again = oddstar.build(None, atlas.path, catalog=catalog)
        assert again.column("t").equals(atlas.column("t"))
        assert (again.column("catalog_t")[0], again.column("catalog_survey")[0]) == (5000, "mine")


def test_a_large_catalog_is_parsed_again_only_once_it_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(catalog_cache, "_LARGE_BYTES", 0)
    parsed, read = [], catalog_cache.read_catalog
    monkeypatch.setattr(catalog_cache, "read_catalog", lambda *given: parsed.append(given) or read(*given))
    catalog = save_catalog(tmp_path / "c.csv", survey(60).source_id, mass=1.5)
    tables = [build(survey(60), tmp_path / "atlas", catalog=catalog).table() for _ in range(2)]
    assert len(parsed) == 1 and tables[0].equals(tables[1])
    save_catalog(catalog, survey(60).source_id, mass=22.5)
    assert build(survey(60), tmp_path / "atlas").column("mass")[0] == 22.5


def test_an_atlas_of_format_1_gives_its_settings_and_keeps_its_work_through_a_rebuild(tmp_path):
    old = oddstar.open(shutil.copytree(FORMAT_1, tmp_path / "atlas"))
    with pytest.raises(InputError, match="drop 80 of"):
        oddstar.build(simulate(60, 99), old.path)
    same = ["source_id", "weirdness", "label", "note"]
    before, lasso = old.table(columns=same), old.groups["lasso"].source_id
    new = oddstar.build(old.stars.spectra(range(80)), old.path, min_snr=0)
    assert new.stars.maps == ["default", "tight"] and {"slope", "core"} <= set(new.column_names)
    assert new.table(columns=same).equals(before) and np.array_equal(new.groups["lasso"].source_id, lasso)


def test_a_labeled_star_keeps_its_id_when_a_file_of_its_name_comes_or_goes(tmp_path):
    spectra = survey(54)

    def save_star(name, row):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(tmp_path / name, np.c_[spectra.wavelength, spectra.flux[row]][700:1000])

    def rebuilt(**settings):
        stars = build(tmp_path / "in", tmp_path / "atlas", **settings)
        return {star: file for star, file in stars.table()["source_id", "file"].rows() if "spec" in star}

    for row in range(52):
        save_star(f"in/a/{'spec' if row == 0 else f'star{row}'}.txt", row)
    assert rebuilt() == {"spec": "spec.txt"}
    oddstar.open(tmp_path / "atlas").labels.set("spec", label="carbon")
    save_star("in/b/spec.txt", 52)
    assert rebuilt() == {"spec": "a/spec.txt", "b/spec": "b/spec.txt"}
    oddstar.open(tmp_path / "atlas").groups.save("odd", "source_id = 'b/spec'")
    (tmp_path / "in/a/spec.txt").unlink()
    assert rebuilt() == {"b/spec": "b/spec.txt"}

    (tmp_path / "in/b/spec.txt").rename(tmp_path / "in/b/spec2.txt")
    with pytest.raises(InputError, match=r"would change 1 labeled or grouped ids \(b/spec\)"):
        rebuilt()
    assert rebuilt(replace=True) == {"spec2": "b/spec2.txt"}


def test_a_remembered_medium_does_not_override_new_files_unasked(tmp_path):
    spectra = survey(61)
    wavelength, flux = spectra.wavelength[700:1000], spectra.flux[:, 700:1000]
    for row in range(60):
        np.savetxt(tmp_path / f"star{row}.txt", np.c_[wavelength, flux[row]])
    files, new = sorted(tmp_path.iterdir()), tmp_path / "new.csv"
    np.savetxt(new, np.c_[wavelength, flux[60]], delimiter=",", header="wave_vac [nm],flux")
    atlas = oddstar.open(build(files, tmp_path / "atlas", air=True).path)
    for attempt in (lambda: atlas.score(new, resample=True), lambda: build(new, atlas.path, add=True)):
        with pytest.raises(InputError, match="atlas's `air=` would override what the new spectra state"):
            attempt()
    assert len(atlas.score(new, resample=True, air=False)) == len(atlas.score(files[0])) == 1
