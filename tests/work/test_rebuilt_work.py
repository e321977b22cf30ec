from dataclasses import replace

import numpy as np
import pytest

from oddstar.analysis.slopes import l1_slopes
from oddstar.errors import InputError
from tests.atlas.small_atlas import STARS, build_small, small_survey


def test_groups_and_labels_wait_for_stars_that_a_rebuild_dropped(own):
    faint, bright = small_survey().source_id[[0, 100]].tolist()
    own.groups.save("pair", own.select_ids([faint, bright]))
    own.labels.set(faint, "interesting", "faint")

    cut = build_small(own.path, min_snr=90)
    assert (cut.groups.list()[0].size, cut.groups.list()[0].present) == (2, 1)
    assert cut.groups["pair"].source_id.tolist() == [bright]
    assert dict(cut.groups.table().select("source_id", "in_atlas").rows()) == {faint: False, bright: True}
    assert cut.labels.table().select("source_id", "in_atlas").rows() == [(faint, False)]
    with pytest.raises(InputError, match="different atlases or builds"):
        cut.select() & own.select()
    cut.groups.rename("pair", "couple")

    back = build_small(own.path)
    assert set(back.groups["couple"].source_id) == {faint, bright}
    assert back.select("label = 'interesting' AND note = 'faint'").source_id.tolist() == [faint]


def test_a_lasso_keeps_its_stars_when_the_map_changes(own):
    x, y = own.table(columns=["map_x", "map_y"]).median().row(0)
    typed = f"polygon(map_x, map_y, {x}, -99, 99, -99, 99, 99, {x}, 99) OR MAP_Y BETWEEN {y} AND {y + 0.5}"
    drawn = own.select(typed)
    own.groups.save("drawn", drawn)
    stars = set(drawn.source_id)

    remapped = build_small(own.path, min_dist=0.05, neighbors=8)
    assert set(remapped.select(typed).source_id) != stars
    assert (
        set(remapped.select(drawn.expression).source_id) == set(remapped.groups["drawn"].source_id) == stars
    )

    smaller = build_small(own.path, min_snr=90, seed=1)
    assert set(smaller.select(drawn.expression).source_id) == stars & set(smaller.stars.source_id)

    for file in (own.path / "user" / "maps").iterdir():
        file.unlink()
    with pytest.raises(InputError, match="drawn on a map"):
        type(own)(own.path).select(drawn.expression)


def test_measurements_are_made_again_for_a_new_build_or_refused(own):
    own.measure_slope()
    own.measure_width(857, 858, "red")
    old = own.column("slope").to_numpy()

    rebuilt = build_small(own.path, window=(852, 856))
    expected = l1_slopes(rebuilt.stars.wavelength, rebuilt.stars.spectra(np.arange(len(rebuilt))).flux)
    np.testing.assert_array_equal(rebuilt.column("slope"), expected)
    assert not np.allclose(old, expected)
    assert "red" not in rebuilt.column_names
    with pytest.raises(InputError, match="not all of 857 to 858"):
        rebuilt.select("red > 0")


def test_a_catalog_that_takes_a_name_is_not_mistaken_for_the_users_column(own):
    star = own.stars.source_id[0]
    own.labels.set(star, "mine")
    own.measure_slope()
    slope, survey = own.star(star)["slope"], small_survey()
    theirs = {"label": survey.columns["kind"], "slope": survey.columns["number"]}
    rebuilt = build_small(own.path, replace(survey, columns=survey.columns | theirs))
    row = rebuilt.star(star)
    assert (row["label"], row["catalog_label"], row["catalog_slope"]) == ("mine", row["kind"], row["number"])
    assert row["slope"] == slope


def test_work_on_the_star_007_does_not_pass_to_the_star_7(tmp_path):
    numbered = replace(small_survey(), source_id=np.arange(STARS))
    named = build_small(tmp_path, replace(numbered, source_id=np.array(["007", *map(str, range(1, STARS))])))
    named.labels.set("007", "agent")
    named.groups.save("agents", named.select_ids(["007"]))
    with pytest.raises(InputError, match=r"would change 1 labeled or grouped ids \(007\)"):
        build_small(tmp_path, numbered)
    atlas = build_small(tmp_path, numbered, replace=True)
    atlas.labels.set(8, "other")
    assert atlas.select("label IS NOT NULL").source_id.tolist() == [8]
    assert atlas.labels.table().select("source_id", "in_atlas").rows() == [("007", False), ("8", True)]
    assert (len(atlas.groups["agents"]), atlas.select_ids(["007"]).missing_ids) == (0, ["007"])


def test_amending_a_group_keeps_the_members_that_a_rebuild_dropped(own, capsys):
    own.groups.save("g", "number < 50")
    cut = build_small(own.path, min_snr=90)
    amended = cut.groups.save("g", "in_group('g') OR number = 100", replace=True)
    assert (amended.size, amended.present) == (51, 21)
    assert cut.groups.save("g", "number = 100", replace=True).size == 1
    said = capsys.readouterr().err
    assert "keeps its 30 stars" in said
    assert "no longer has its 30 stars" in said


def test_a_lasso_outlives_the_deleting_of_the_stages(own):
    drawn = own.select(f"map_x > {own.column('map_x').median()}")
    stars = set(drawn.source_id)
    (own.path / "stages").rename(own.path.parent / "deleted")
    assert set(build_small(own.path, seed=3).select(drawn.expression).source_id) == stars


def test_an_emptied_file_of_work_is_not_taken_for_no_work(own):
    own.labels.set(own.stars.source_id[0], "mine")
    (own.path / "user" / "work.sqlite").write_bytes(b"")
    with pytest.raises(InputError, match="damaged: it is empty"):
        own.labels.table()
