"""A build that cannot fit says so first, and one that is published is on the disk."""

import errno
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from oddstar.errors import InputError
from oddstar.pipeline.ingest import room, spectra_stage
from oddstar.store import stages
from oddstar.store.arrays import allow_open_files
from tests.pipeline.builds import build, save_split, survey


@pytest.mark.parametrize("lacking", ["of memory", "more on disk"])
def test_a_build_that_cannot_fit_is_refused_before_it_reads(tmp_path, monkeypatch, lacking):
    folder = save_split(tmp_path / "in", survey(), 3)
    monkeypatch.setattr(room, "_WORTH_A_LOOK", 0)
    if lacking == "of memory":
        monkeypatch.setattr(room.psutil, "virtual_memory", lambda: SimpleNamespace(total=100_000))
        monkeypatch.setattr(room.psutil, "swap_memory", lambda: SimpleNamespace(total=0))
    else:
        monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=100_000))
    monkeypatch.setattr(spectra_stage, "read_files", None)
    with pytest.raises(InputError, match=rf"96 stars of 200 bins need at least .* kB {lacking}.*`window=`"):
        build(folder, tmp_path / "atlas")
    assert not (tmp_path / "atlas").exists()


def test_a_build_that_just_fits_on_the_disk_is_not_refused(tmp_path, monkeypatch):
    folder = save_split(tmp_path / "in", survey(), 3)
    needed = sum(build(folder, tmp_path / "first").manifest.files.values())
    monkeypatch.setattr(room, "_WORTH_A_LOOK", 0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=needed))
    assert len(build(folder, tmp_path / "second")) == 120


def test_a_build_that_needs_over_half_of_the_memory_is_warned(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(room.psutil, "virtual_memory", lambda: SimpleNamespace(total=250_000))
    monkeypatch.setattr(room.psutil, "swap_memory", lambda: SimpleNamespace(total=0))
    build(survey(60), tmp_path)
    assert "need at least 138.0 kB of memory, and may take more" in capsys.readouterr().err


def test_a_disk_that_fails_while_later_spectra_are_read_fails_the_build(tmp_path, monkeypatch):
    def failing(path):
        monkeypatch.undo()  # The system tells of a lost write only once.
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(stages, "_SYNCED_AT_ONCE", 0)
    monkeypatch.setattr(stages, "sync", failing)
    with pytest.raises((OSError, InputError), match="Input/output error"):
        build(survey(60), tmp_path / "atlas")
    assert not (tmp_path / "atlas" / "manifest.json").exists()


def test_every_file_is_synced_before_the_manifest_names_it(tmp_path, monkeypatch):
    synced, fsync = set(), os.fsync

    def spy(descriptor):
        if not (tmp_path / "manifest.json").exists():
            synced.add(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", spy)
    build(survey(60), tmp_path)
    assert {file.stat().st_ino for file in (tmp_path / "stages").rglob("*.*")} <= synced


def test_a_stage_that_cannot_be_moved_away_is_left_whole_and_used_again(tmp_path, monkeypatch):
    first, rename = build(survey(60), tmp_path), Path.rename

    def as_on_windows(path, target):
        if path.name in first.manifest.stages.values():
            raise PermissionError
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", as_on_windows)
    build(survey(70), tmp_path)
    assert all(map(stages.Stages(tmp_path / "stages").load, first.manifest.stages.values()))
    assert build(survey(60), tmp_path).build_id == first.build_id


def test_a_low_limit_on_open_files_is_raised():
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        allow_open_files(300)
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] > 600
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
