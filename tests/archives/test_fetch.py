import subprocess
import sys
from dataclasses import replace

import filelock
import pytest

from oddstar.archives.fetch import fetch
from oddstar.archives.settings import ArchiveSettings
from oddstar.errors import InputError
from tests.archives.servers import Reply, cut


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize(
    ("what", "request_pattern", "after"),
    [("files", r"GET .*\.gz", 6), ("files", "/sync", 3), ("ids", "/data", 1)],
    ids=["in a bulk file", "in the catalog", "in a list"],
)
def test_killed_and_rerun_it_ends_with_the_same_files_and_repeats_none(
    gaia, tmp_path, what, request_pattern, after
):
    job = {"files": 9} if what == "files" else {"ids": [*gaia.ids, gaia.ids[0] + 1]}
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    fetch(whole, **job)
    gaia.fail(request_pattern, cut(0.5, hang=True), after=after)
    code = f"import oddstar; oddstar.fetch({str(killed)!r}, **{job!r})"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as process:
        reached = gaia.hanging.wait(60)
        process.kill()
    assert reached
    finished = [path.stem.removeprefix("RVS_") for path in killed.glob("R*") if path.suffix != ".part"]
    assert finished
    (killed / ".0123456789ab.draft.part").write_bytes(b"what a kill in the middle of a write leaves")
    gaia.recover()
    fetch(killed, **job)
    assert contents(killed) == contents(whole)
    asked = " ".join(request.path + request.form.get("ID", "") for request in gaia.requests)
    assert [name for name in finished if name in asked] == []


def test_a_finished_fetch_asks_again_only_for_the_list(gaia, tmp_path):
    first = fetch(tmp_path, files=3)
    before = contents(tmp_path)
    gaia.recover()
    assert fetch(tmp_path, files=3) == first
    assert [request.path for request in gaia.requests] == ["/gdr3/rvs/_MD5SUM.txt"]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("job", [{}, {"files": 1, "all": True}, {"files": 1, "ids": [5]}, {"files": 0}])
def test_it_needs_exactly_one_thing_to_fetch(gaia, tmp_path, job):
    with pytest.raises(InputError, match=r"exactly one|at least 1"):
        fetch(tmp_path, **job)


def test_releases_are_not_mixed_in_a_folder(gaia, tmp_path):
    fetch(tmp_path, files=1)
    with pytest.raises(InputError, match="holds Gaia DR3, whose ids are not those of DR4"):
        fetch(tmp_path, ids=gaia.ids, settings=gaia.settings(release="DR4"))


def test_a_catalog_of_the_users_own_is_not_overwritten(gaia, tmp_path):
    (tmp_path / "catalog.parquet").write_bytes(b"mine")
    with pytest.raises(InputError, match="fetch did not write"):
        fetch(tmp_path, files=1)
    assert (tmp_path / "catalog.parquet").read_bytes() == b"mine"


def test_a_second_fetch_into_the_same_folder_is_refused(gaia, tmp_path):
    (tmp_path / ".fetch").mkdir()
    with filelock.FileLock(tmp_path / ".fetch/lock"), pytest.raises(InputError, match="Another fetch"):
        fetch(tmp_path, files=1)


def test_a_file_in_place_of_the_folder_is_named(gaia, tmp_path):
    (tmp_path / "rvs").touch()
    with pytest.raises(InputError, match=r"Cannot write to .*rvs"):
        fetch(tmp_path / "rvs", files=1)


def test_a_redirect_is_followed(gaia, tmp_path):
    gaia.fail("/old", Reply(status=301, headers={"Location": f"{gaia.url}/gdr3/rvs/_MD5SUM.txt"}), times=1)
    with pytest.raises(InputError, match=r"csv\.gz: .* 404"):
        fetch(tmp_path, files=1, settings=gaia.settings(bulk_url=f"{gaia.url}/old"))


def test_the_environment_replaces_every_default_address(gaia):
    assert ArchiveSettings() == gaia.settings()
    assert ArchiveSettings.given(release=None, tap_urls=[], downloads=2) == gaia.settings(downloads=2)


@pytest.mark.parametrize(
    "change", [{"release": "3; --"}, {"bulk_url": "rvs/"}, {"tap_urls": ()}, {"downloads": 0}, {"timeout": 0}]
)
def test_unusable_settings_are_refused(gaia, change):
    with pytest.raises(InputError):
        replace(gaia.settings(), **change)


def test_a_variable_that_is_no_number_is_named(monkeypatch):
    monkeypatch.setenv("ODDSTAR_ATTEMPTS", "many")
    with pytest.raises(InputError, match="ODDSTAR_ATTEMPTS is 'many'"):
        ArchiveSettings()
