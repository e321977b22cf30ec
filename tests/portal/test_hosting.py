"""A portal for other people: read-only, behind nginx, and while its atlas is rebuilt."""

import io
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import polars as pl
import pytest
from playwright.sync_api import expect

import oddstar
from oddstar.atlas.selection import Selection
from oddstar.errors import InputError
from oddstar.portal.access import Access
from oddstar.portal.server import DEFAULT_PORT, Server, serve

NGINX_FILE = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    %s
    server { listen 127.0.0.1:%d; %s }
}
"""


@pytest.fixture
def start_nginx(tmp_path):
    """Runs the recipe of docs/hosting.md before a portal's port, and gives its own."""
    nginx, started = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin"), []
    if not nginx:
        pytest.skip("needs nginx")

    def start(portal_port):
        page = (Path(__file__).parents[2] / "docs" / "hosting.md").read_text(encoding="utf-8")
        recipe = re.search(r"```nginx\n(.*?)```", page, re.DOTALL)[1].replace(
            str(DEFAULT_PORT), str(portal_port)
        )
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        folders = "".join(
            f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(NGINX_FILE % (folders, port, recipe))
        started.append(subprocess.Popen([nginx, "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf"]))
        while not (tmp_path / "nginx.pid").exists():
            assert started[0].poll() is None
            time.sleep(0.05)
        return port

    yield start
    for process in started:
        process.terminate()
        process.wait()


def test_a_visitors_groups_and_labels_stay_in_their_browser_and_travel_in_their_links(
    visit, public_url, atlas
):
    tab, size = visit(public_url), len(atlas.select("bp_rp > 2"))
    tab.submit("Cut", "bp_rp > 2")
    tab.save_group("red")
    tab.tab("Review")
    first = tab.open_star
    tab.press("i")
    tab.reload()
    expect(tab.region("Groups")).to_contain_text(f"red{size}")
    labels = pl.read_csv(io.BytesIO(tab.download("Download labels and notes", "CSV")[0]))
    assert labels.select("source_id", "label").rows() == [(int(first), "interesting")]
    assert (atlas.groups.list(), len(atlas.labels.table())) == ([], 0)

    stranger = visit(public_url)
    expect(stranger.region("Groups")).not_to_contain_text("red")
    stranger.submit("Cut", "bp_rp > 1")
    stranger.save_group("red")
    tab.click("Link to this view")
    stranger.page.goto(tab.page.get_by_label("Link", exact=True).input_value())
    both = [f"red{len(atlas.select('bp_rp > 1')):,}", f"red (linked){size}"]
    expect(stranger.region("Groups").get_by_role("listitem")).to_have_text(both)
    expect(stranger.region("Labels")).to_contain_text("interesting yours1")


def test_behind_nginx_the_page_works_under_a_prefix_and_needs_the_token(
    start_nginx, start_server, visit, writable_atlas_path
):
    server = start_server(writable_atlas_path, public_names=("localhost",))
    url = f"http://127.0.0.1:{start_nginx(server.port)}/stars/"
    assert httpx.post(f"{url}api/groups", json={"name": "all"}, trust_env=False).status_code == 401
    token = {"authorization": f"Bearer {server.access.token}"}
    many_ids = {"text": "\n".join(["4296238438875177600"] * 90_000)}  # More than nginx takes by default.
    assert (
        httpx.post(
            f"{url}api/check-ids", json=many_ids, headers=token, trust_env=False, timeout=60
        ).status_code
        == 200
    )

    tab = visit(url.rstrip("/") + server.token_fragment)
    assert "token" not in tab.page.evaluate("location.href")
    tab.submit("Cut", "bp_rp > 2")
    tab.reload()
    tab.save_group("red")
    assert oddstar.open(writable_atlas_path).groups.list()[0].size == tab.selected


def test_a_running_portal_shows_a_rebuild_even_one_that_lands_in_a_request(
    connect, writable_atlas_path, simulated_npz, monkeypatch
):
    client, page = connect(writable_atlas_path), Selection.page
    revision = client.post("groups", json={"name": "red", "where": "bp_rp > 2"}).headers["x-atlas-revision"]

    def page_after_rebuilding(*arguments):
        monkeypatch.setattr(Selection, "page", page)
        for min_snr in (160, 150):  # The files of a build are kept until the next but one.
            oddstar.build(simulated_npz, writable_atlas_path, trees=8, min_snr=min_snr, replace=True)
        return page(*arguments)

    monkeypatch.setattr(Selection, "page", page_after_rebuilding)
    answer = client.post("table", json={"where": "in_group('red')", "by": "ruwe"})
    rebuilt = oddstar.open(writable_atlas_path)
    assert answer.json()["total"] == len(rebuilt.select("bp_rp > 2"))
    assert answer.headers["x-atlas-revision"] > revision
    assert client.get("atlas").json()["stars"] == len(rebuilt) < 1500


def test_the_command_prints_its_address_and_a_label_outlives_a_killed_server(writable_atlas_path, atlas):
    command = [sys.executable, "-m", "oddstar", "serve", writable_atlas_path, "--port", "0", "--no-browser"]
    label = {"source_id": str(atlas.stars.source_id[0]), "star_class": "Mira"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url, token = process.stdout.readline().strip().split("#token=")
            assert url.startswith("http://127.0.0.1:")
            with httpx.Client(
                headers={"authorization": f"Bearer {token}"}, trust_env=False, timeout=60
            ) as client:
                key = client.get(f"{url}api/atlas").json()["key"]
                client.put(f"{url}api/labels", json={"atlas": key, "changes": [label]}).raise_for_status()
        finally:
            process.kill()
    assert oddstar.open(writable_atlas_path).labels.get(label["source_id"]).label == "Mira"


def test_a_taken_port_and_a_weak_token_are_refused_with_the_fix(atlas, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        Server(atlas.path, Access(), taken.getsockname()[1])
    monkeypatch.setenv("ODDSTAR_TOKEN", "secret")
    with pytest.raises(InputError, match="at least 16"):
        serve(atlas.path, browser=False)
