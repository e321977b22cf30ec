import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import polars as pl
import pytest

import oddstar
from oddstar.errors import InputError
from oddstar.work.labels import Label


def files(atlas):
    return {path: path.stat().st_mtime_ns for path in atlas.path.rglob("*")}


def test_groups_are_saved_renamed_recolored_and_deleted(own):
    own.groups.save(" O'Neil's ", "number < 10")
    own.groups.save("late", own.select("number >= 150"), "#ABCDEF")
    own.groups.rename("late", "last")
    own.groups.recolor("O'Neil's", "#000000")
    listed = oddstar.open(own.path).groups.list()
    assert [(g.name, g.color, g.size) for g in listed] == [
        ("O'Neil's", "#000000", 10),
        ("last", "#abcdef", 10),
    ]
    assert len(own.groups["O'Neil's"] | own.groups["last"]) == 20
    own.groups.delete("last")
    with pytest.raises(InputError, match=r"no group 'last'.*O'Neil"):
        own.groups["last"]


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("save", ("a", "number > 5"), "already"),
        ("rename", ("a", "b"), "already"),
        ("save", ("c", "FALSE"), "empty"),
        ("save", (" ", "TRUE"), "name"),
        ("save", ("c" * 101, "TRUE"), "100 characters"),
        ("recolor", ("a", "red; x"), "#0072b2"),
        ("delete", ("c",), "no group"),
        ("delete", ("\ud800",), "not text"),
    ],
)
def test_a_refused_change_loses_no_group(own, method, arguments, message):
    before = [own.groups.save("a", "number < 3"), own.groups.save("b", "number < 4")]
    with pytest.raises(InputError, match=message):
        getattr(own.groups, method)(*arguments)
    assert own.groups.list() == before


def test_a_label_and_a_note_change_independently_and_clear(own):
    star = own.stars.source_id[0]
    own.labels.set(star, label="interesting")
    assert own.labels.set(f"Gaia DR3 {star}", note="two\nlines") == Label("interesting", note="two\nlines")
    assert own.star(star)["note"] == "two\nlines"
    own.labels.set(star, label="")
    assert own.labels.get(star) == Label(note="two\nlines")
    own.labels.set(star, note="")
    assert own.labels.table().is_empty()
    with pytest.raises(InputError, match="no star"):
        own.labels.set(1, "lost")


def test_remembered_cuts_follow_what_another_writer_does(own):
    other, star = oddstar.open(own.path), own.stars.source_id[0]
    other.groups.save("g", "number < 3")
    other.measure_width(854, 855, "w")
    cuts = ["in_group('g') AND TRUE", "NOT (label = 'x')", "w > 0.1"]
    before, revision = [len(own.select(cut)) for cut in cuts], own.columns.revision()
    other.groups.save("g", "number < 5", replace=True)
    other.labels.set(star, "x")
    other.measurements.remove("w")
    other.measure_width(857, 857.1, "w")
    assert before[:2] == [3, 160]
    assert before[2] > 100
    assert [len(own.select(cut)) for cut in cuts] == [5, 159, 0]
    assert own.columns.revision() != revision
    with closing(sqlite3.connect(own.path / "user" / "work.sqlite")) as database, database:
        database.execute("DELETE FROM labels")
    assert len(own.select(cuts[1])) == 160


WRITER = """
import sys, oddstar
atlas = oddstar.open(sys.argv[1])
for turn in range(10_000):
    for star in atlas.stars.source_id[:10]:
        atlas.labels.set(star, note=str(turn))
    atlas.groups.save("moving", atlas.select_ids(atlas.stars.source_id[: 50 + turn % 2]), replace=True)
    print(turn, flush=True)
"""


def test_threads_and_a_process_write_at_once_and_killing_it_loses_nothing_saved(own):
    ids = own.stars.source_id[:10]
    with subprocess.Popen([sys.executable, "-c", WRITER, own.path], stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(lambda star: own.labels.set(star, label=f"L{star}"), ids))
                assert set(pool.map(lambda _: own.groups.list()[0].present, range(20))) <= {50, 51}
            writer.stdout.readline()
        finally:
            writer.kill()
        finished = max([1, *map(int, writer.stdout.read().split())])
    saved = [oddstar.open(own.path).labels.get(star) for star in ids]
    assert [label.label for label in saved] == [f"L{star}" for star in ids]
    assert min(int(label.note) for label in saved) >= finished
    assert len(own.groups["moving"]) == own.groups.list()[0].size


HALF_WRITER = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE labels SET star_class = 'half', note = hex(randomblob(500000))")
os._exit(1)
"""


def test_a_change_cut_off_halfway_is_undone_by_the_next_reader(own):
    star = own.stars.source_id[0]
    own.labels.set(star, "whole")
    subprocess.run([sys.executable, "-c", HALF_WRITER, own.path / "user" / "work.sqlite"], check=False)
    assert (own.path / "user" / "work.sqlite-journal").exists()
    assert oddstar.open(own.path, read_only=True).labels.get(star) == Label(star_class="whole")


@pytest.mark.parametrize("by_permission", [False, True])
def test_a_read_only_atlas_reads_and_measures_but_changes_nothing(own, by_permission):
    own.groups.save("early", "number < 7")
    before = files(own)
    for path in [own.path, *before] * by_permission:
        path.chmod(0o555)
    try:
        atlas = oddstar.open(own.path, read_only=not by_permission)
        if by_permission and atlas.writable:
            pytest.skip("this user may write to any file")
        atlas.measure_slope()
        assert len(atlas.select("in_group('early') AND slope IS NOT NULL")) == 7
        with pytest.raises(InputError, match="read-only"):
            atlas.labels.set(atlas.stars.source_id[0], "x")
        assert files(own) == before
    finally:
        for path in [own.path, *before]:
            path.chmod(0o755)


def test_looking_at_an_atlas_writes_nothing(own):
    before = files(own)
    assert len(own.top(5, where="label IS NULL AND map_x > -1000")) == 5
    assert own.groups.list() == []
    assert files(own) == before


def test_damaged_or_newer_work_is_named_and_left_alone(own):
    own.groups.save("a", "TRUE")
    file = own.path / "user" / "work.sqlite"
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer oddstar"):
        own.groups.list()
    file.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match=r"work\.sqlite.*damaged"):
        own.groups.save("b", own.select())
    assert file.read_bytes() == b"not a database" * 100


def test_groups_and_labels_export_with_exact_ids(own, tmp_path):
    first, second = own.stars.source_id[:2].tolist()
    own.groups.save("pair", own.select_ids([first, second]), "#112233")
    own.labels.set(second, "interesting", "a note")
    own.groups.export(tmp_path / "groups.csv")
    own.labels.export(tmp_path / "labels.parquet")
    groups, labels = pl.read_csv(tmp_path / "groups.csv"), pl.read_parquet(tmp_path / "labels.parquet")
    assert groups.select("group", "color", "source_id").rows() == [
        ("pair", "#112233", first),
        ("pair", "#112233", second),
    ]
    assert labels.select("source_id", "label", "note", "in_atlas").rows() == [
        (second, "interesting", "a note", True)
    ]


def test_a_group_saved_over_itself_still_records_how_it_was_made(own):
    own.groups.save("O'Neil", "number < 5")
    own.groups.save("other", "number > 150")
    saved = own.groups.save("O'Neil", own.groups["O'Neil"] | own.groups["other"], replace=True)
    assert saved.expression == own.groups.expression("O'Neil") == "(number < 5) OR in_group('other')"
