"""Thumbs beside classes, lasting groups, hidden work, and the database of the first release."""

import shutil
from pathlib import Path

import pytest

import oddstar
from oddstar.atlas.atlas import Atlas
from oddstar.errors import InputError
from oddstar.work.labels import Label


@pytest.fixture
def first_release(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "atlas" / "format-1" / "atlas", tmp_path / "atlas")


def test_a_star_has_a_thumb_and_a_class_and_a_cut_on_label_finds_either(own):
    both, thumbed, classed = own.stars.source_id[:3]
    own.labels.set(both, star_class="Mira")
    assert own.labels.set(both, thumb="interesting") == Label("interesting", "Mira")
    own.labels.set(thumbed, label="interesting")
    own.labels.set(classed, label="Mira")
    for cut, rows in {
        "label = 'interesting'": [0, 1],
        "LABEL = 'Mira'": [0, 2],
        "star_class = 'Mira' AND thumb IS NULL": [2],
        "label IN ('Mira')": [0, 2],
        "label ILIKE 'mi%'": [0, 2],
        "label != 'Mira'": [1],
        "label NOT IN ('Mira')": [1],
        "label IS NOT NULL": [0, 1, 2],
    }.items():
        assert own.select(cut).rows.tolist() == rows, cut
    assert own.labels.set(both, label="S star") == Label(star_class="S star")
    with pytest.raises(InputError, match="A thumb is"):
        own.labels.set(both, thumb="up")


def test_two_edits_of_one_note_are_both_kept_also_when_one_is_sent_twice(own):
    star = own.stars.source_id[0]
    own.labels.set(star, note="emission")
    own.labels.set(star, note="emission in H", note_was="emission")
    for _ in range(2):
        assert own.labels.set(star, note="emission?", note_was="emission").note == "emission in H\nemission?"
    assert own.labels.set(star, note="", note_was="emission?").note == "emission in H"


def test_a_groups_cut_outlasts_a_new_name_a_deletion_and_another_group_of_its_old_name(own):
    group = own.groups.save("red", "weirdness_rank <= 5")
    assert own.groups.pin("NOT in_group('red')") == f"NOT {group.cut}"
    own.groups.rename("red", "redder")
    own.groups.save("red", "weirdness_rank <= 9")
    with pytest.raises(InputError, match="already a group"):
        own.groups.rename("redder", "red", "#000000")
    assert own.groups.list()[0].color == group.color
    own.groups.delete("redder")
    assert (list(own.groups), len(own.select(group.cut))) == (["red"], 5)
    own.groups.restore("redder")
    amended = own.groups.save("redder", f"{group.cut} OR weirdness_rank = 7", replace=True)
    assert (amended.id, amended.size) == (group.id, 6)
    assert "in_group" not in amended.expression


def test_the_first_releases_work_reads_the_same_before_and_after_its_first_change(first_release):
    atlas, file = oddstar.open(first_release), first_release / "user" / "work.sqlite"
    content, labels, groups = file.read_bytes(), atlas.labels.table(), atlas.groups.list()
    assert labels["label"].count() and groups and file.read_bytes() == content
    star = atlas.select("label IS NULL AND note IS NULL").source_id[0]
    atlas.labels.set(star, thumb="interesting", star_class="Mira")
    assert atlas.labels.table()[:-1].equals(labels)
    assert (atlas.groups.list(), len(atlas.select("label = 'Mira' AND thumb IS NOT NULL"))) == (groups, 1)
    assert "slope" in atlas.column_names


@pytest.mark.parametrize("migrated", [False, True])
def test_hidden_work_is_absent_in_either_format(first_release, migrated):
    atlas = oddstar.open(first_release)
    if migrated:
        atlas.groups.recolor("lasso", "#000000")
    hidden = Atlas(first_release, hide_work=True)
    assert (len(hidden.labels.table()), len(hidden.groups.table()), hidden.writable) == (0, 0, False)
    assert "slope" in hidden.column_names
    with pytest.raises(InputError, match="Saved groups: none"):
        hidden.select(atlas.groups.list()[0].cut)


def test_a_label_on_a_star_that_a_rebuild_dropped_can_be_cleared(own):
    with own.columns.work.write() as database:
        database.execute("INSERT INTO labels VALUES ('404', '', 'Mira', '', '')")
    own.labels.set(404, label="")
    assert own.labels.table().is_empty()
    with pytest.raises(InputError, match="no star 404"):
        own.labels.set(404, label="Mira")
