"""Nothing is lost: not to a killed build, a full disk, a second build, damage or a move."""

import errno
import json
import os
import shutil
import signal
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest

from benchmarks.features.kill_build import kill_trial
from oddstar.atlas.atlas import Atlas
from oddstar.errors import InputError
from oddstar.pipeline import publish as folder
from oddstar.store import stages
from oddstar.store.stars import Stars
from tests.pipeline.builds import assert_same_stars, build, redone, save, save_split, snapshot, survey

SINCE_FORMAT_2 = ("additions", "mask", "catalogs", "id_columns")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("original")
    file = save(root / "in.npz", survey(60))
    return file, build(file, root / "atlas")


@pytest.fixture
def path(original, tmp_path):
    return Path(shutil.copytree(original[1].path, tmp_path / "a [copy] here"))


def test_a_folder_with_other_files_is_never_written_to(tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "thesis"}')
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="is not empty and is not an atlas"):
        build(survey(60), tmp_path)
    with pytest.raises(InputError, match="is a file"):
        build(survey(60), tmp_path / "manifest.json")
    assert snapshot(tmp_path) == before and len(list(tmp_path.iterdir())) == 1


def test_a_second_build_is_refused_while_the_atlas_still_opens(path, original):
    with folder.claim(path):
        with pytest.raises(InputError, match="Another build is writing"):
            build(survey(70), path)
        assert_same_stars(Stars(path), original[1])
    assert len(build(survey(70), path)) == 70


def test_an_open_view_outlives_a_rebuild_and_so_does_the_users_work(path, original):
    view, star = Stars(path), original[1].source_id[3]
    Atlas(path).labels.set(star, label="interesting")
    assert view.is_current()
    build(survey(80), path, seed=1)
    assert not view.is_current()
    assert_same_stars(view, original[1])
    assert view.forest.trees == 12 and Atlas(path).star(star)["label"] == "interesting"


def test_a_view_two_builds_old_says_so_and_old_stages_do_not_pile_up(path):
    view = Stars(path)
    for seed in (1, 2):
        build(survey(60), path, seed=seed)
    with pytest.raises(InputError, match="has been rebuilt"):
        view.column("weirdness")
    assert [len(list(path.glob(f"stages/{kind}-*"))) for kind in ("spectra", "leaves", "forest")] == [1, 1, 2]


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_build_that_fails_at_each_stage_in_turn_keeps_the_old_atlas_and_ends_right(
    path, original, tmp_path, monkeypatch, failure
):
    seal, failed = stages.Stages.publish, []

    def fail_once(self, draft, kind, *rest):
        if kind not in failed:
            failed.append(kind)
            raise failure
        return seal(self, draft, kind, *rest)

    unbroken = build(survey(70), tmp_path / "unbroken")
    monkeypatch.setattr(stages.Stages, "publish", fail_once)
    for _ in unbroken.manifest.stages:
        with pytest.raises((InputError, KeyboardInterrupt)) as raised:
            build(survey(70), path)
        assert raised.value is failure or "No space left on device" in str(raised.value)
        assert_same_stars(Stars(path), original[1])
        assert not list(path.glob("stages/draft*"))
    stars = build(survey(70), path)
    assert_same_stars(stars, unbroken)
    assert redone(stars) == {"places:default"}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_table_written_to_a_full_disk_raises_the_error_that_builds_report(original):
    with pytest.raises(OSError, match="space"):
        stages.write_parquet(original[1].table(), Path("/dev/full"))


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
def test_a_killed_build_leaves_a_whole_atlas_and_a_rerun_ends_as_an_unbroken_one(tmp_path):
    inputs = save_split(tmp_path / "in", survey(240), 4)
    options = ["--window", "853", "856", "--trees", "30"]
    outcomes = kill_trial(inputs, tmp_path, options, [signal.SIGKILL, signal.SIGINT], seed=0)
    assert [outcome.problem for outcome in outcomes] == [None, None]


@pytest.mark.parametrize(
    "pattern", ["spectra-*/flux.npy", "leaves-*/leaves-*.npy", "weirdness-*/*.parquet", "forest-*/start.npy"]
)
@pytest.mark.parametrize("harm", ["delete", "truncate", "overwrite"])
def test_damage_is_named_and_a_rebuild_mends_it(path, original, pattern, harm):
    (file,) = path.glob(f"stages/{pattern}")
    content = file.read_bytes()
    file.unlink()
    if harm != "delete":
        file.write_bytes(content[:-10] if harm == "truncate" else b"x" * len(content))
    with pytest.raises(InputError, match=r"is damaged.*oddstar build"):
        stars = Stars(path)
        _ = stars.table(), stars.forest
    assert_same_stars(build(original[0], path), original[1])


@pytest.mark.parametrize("text", ["", "{", "[]", '{"oddstar_format": 1}'])
def test_a_damaged_manifest_is_named_and_a_rebuild_mends_it(path, original, text):
    (path / "manifest.json").write_text(text)
    with pytest.raises(InputError, match=r"is damaged: manifest\.json"):
        Stars(path)
    assert redone(build(original[0], path)) == set()


def test_a_manifest_with_any_field_missing_or_mistyped_counts_as_damaged(path, original):
    file = path / "manifest.json"
    text = file.read_text()
    whole = json.loads(text)
    fixed = ("origin", "settings", "preparation", "inputs", "catalog", "counts", "forest")
    fields = [(key,) for key in whole] + [(section, key) for section in fixed for key in whole[section]]
    fields += [("maps", "default", "min_dist"), ("parts", 0), ("parts", 0, "stop"), ("stages", "leaves")]
    for *outer, key in fields:
        for mistyped in (True, False):
            if not mistyped and (outer in (["origin"], ["maps", "default"]) or key in SINCE_FORMAT_2):
                continue  # These have defaults, so that a later release can add to them.
            manifest = json.loads(text)
            section = reduce(getitem, outer, manifest)
            if mistyped:
                section[key] = [{"not": "right"}]
            else:
                del section[key]
            file.write_text(json.dumps(manifest))
            with pytest.raises(InputError, match=r"is damaged: manifest\.json"):
                Stars(path)
    assert_same_stars(build(original[0], path), original[1])


def test_a_newer_format_is_neither_read_nor_overwritten(path):
    manifest = path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"oddstar_format": 3}))
    before = snapshot(path)
    for action in (lambda: Stars(path), lambda: build(survey(60), path)):
        with pytest.raises(InputError, match=r"format 3.*Upgrade oddstar"):
            action()
    assert snapshot(path) == before


def test_a_moved_read_only_atlas_opens_and_is_left_as_it_is(path, original, tmp_path):
    moved = path.rename(tmp_path / "moved")
    entries = [moved, *moved.rglob("*")]
    for entry in entries:
        entry.chmod(0o555)
    try:
        atlas = Atlas(moved)
        assert_same_stars(atlas.stars, original[1])
        assert len(atlas.top(3)) == len(atlas.neighbors(atlas.stars.source_id[0], 3)) == 3
        assert [moved, *moved.rglob("*")] == entries
    finally:
        for entry in entries:
            entry.chmod(0o755)


def test_an_atlas_holds_only_open_formats(original):
    files = [file for file in original[1].path.rglob("*") if file.is_file()]
    assert {file.suffix for file in files} <= {".json", ".npy", ".parquet", ".txt", ".lock"}
    assert not any(np.load(file).dtype.hasobject for file in files if file.suffix == ".npy")
