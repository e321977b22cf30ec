"""Who may do what. The rules for other addresses are tested on applications that listen nowhere."""

import stat
import sys
import webbrowser
from contextlib import closing

import pytest
from playwright.sync_api import expect

import oddstar
from oddstar.portal.launching import open_in_browser

GROUP = {"name": "red", "where": "bp_rp > 2"}
CHANGES = [
    ("POST", "groups", GROUP),
    ("PATCH", "groups", {"id": "0", "name": "x", "color": "#000000"}),
    ("DELETE", "groups", {"id": "0"}),
    ("POST", "groups/restore", {"id": "0"}),
    ("PUT", "labels", {"atlas": "", "changes": []}),
    ("POST", "measurements", {"kind": "slope"}),
    ("DELETE", "measurements", {"name": "slope"}),
    ("POST", "classify", {"name": "red", "examples": "bp_rp > 2"}),
    ("POST", "estimate", {"column": "bp_rp"}),
    ("POST", "audit", {"where": "surprise > 4"}),
    ("PUT", "measurements", {"kind": "slope"}),
    ("DELETE", "measurements", {"name": "slope"}),
    ("POST", "recipe", {}),
    ("POST", "crossmatch", {}),
    ("POST", "samp", {}),
    ("PUT", "notebook", {}),
]


def files_of(path):
    return {file: file.stat().st_mtime_ns for file in path.rglob("*")}


@pytest.mark.parametrize("access", [{}, {"host": "0.0.0.0"}, {"embedded": True, "read_only": True}])
def test_no_route_answers_without_the_token(connect, writable_atlas_path, access):
    client = connect(writable_atlas_path, **access)
    routes = client.get("openapi.json").json()["paths"]
    assert client.get("atlas", headers={"authorization": "Bearer wrong"}).status_code == 401
    del client.headers["authorization"]
    for path, methods in routes.items():
        for method in methods:
            answer = client.request(method, path.removeprefix("/api/"), json={})
            assert (answer.status_code, "x-atlas-revision" in answer.headers) == (401, False), path


def test_a_visitor_can_read_but_changes_nothing(connect, writable_atlas_path):
    client, before = connect(writable_atlas_path, read_only=True), files_of(writable_atlas_path)
    assert client.get("atlas").json()["owner"] is False
    for method, path, body in CHANGES:
        assert client.request(method, path, json=body).status_code == 403
    assert files_of(writable_atlas_path) == before


@pytest.mark.parametrize("shared", [False, True])
def test_a_visitor_sees_the_owners_work_only_if_it_is_shared(connect, writable_atlas_path, shared):
    atlas = oddstar.open(writable_atlas_path)
    star = str(atlas.top(1)["source_id"][0])
    atlas.labels.set(star, thumb="interesting", star_class="secret", note="secret")
    group = atlas.groups.save("secret", "bp_rp > 2")
    client = connect(writable_atlas_path, read_only=True, share_work=shared)
    everyone = {"name": "all", "color": "#000000", "cut": ""}
    roads = [
        ("check", {"where": "in_group('unknown')"}),
        ("table", {"columns": ["note"]}),
        ("histogram", {"column": "star_class", "series": [everyone]}),
        ("exports/stars", {"where": f"source_id = {star}"}),
        ("exports/labels", {}),
        ("labels", {"ids": [star]}),
    ]
    assert ("secret" in client.get("atlas").text) == shared
    for path, question in roads:
        assert ("secret" in client.post(path, json=question).text) == shared, path
    for cut in ("note LIKE 's%'", "label IS NOT NULL", group.cut):
        assert (client.post("check", json={"where": cut}).json()["size"] > 0) == shared, cut
    figure = client.post("figures/stacks", json={"series": [everyone | {"cut": group.cut}]})
    assert figure.status_code == (200 if shared else 400)
    learned = client.post("queue", json={"by": None}).json()
    atlas.labels.set(star, "", "")
    assert (learned != client.post("queue", json={"by": None}).json()) == shared


def test_the_link_opens_the_portal_for_the_owners_other_tabs_and_no_other_port_gets_its_token(
    start_server, visit, writable_atlas_path, public_url, monkeypatch, tmp_path
):
    server, opened = start_server(writable_atlas_path), []
    tab = visit(server.url)
    expect(tab.page.get_by_text("This atlas is private")).to_be_visible()
    tab.faults.remove(next(fault for fault in tab.faults if "401" in fault))
    tab.submit("Token", server.link)
    expect(tab.page.get_by_label("Selected stars")).to_have_text("1,500")
    assert visit(server.url, like=tab).selected == 1500
    with tab.page.expect_request("**/api/atlas") as asked:
        tab.sites.append(public_url)
        tab.page.goto(public_url)
    assert server.access.token not in str(asked.value.all_headers())

    if sys.platform == "linux":
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setattr(webbrowser, "open", opened.append)
        open_in_browser(server.link)
        (file,) = tmp_path.glob("oddstar-*.html")
        assert (opened, stat.S_IMODE(file.stat().st_mode)) == ([file.as_uri()], 0o600)
        fresh = visit(public_url)
        fresh.sites += [server.url, opened[0]]
        fresh.page.goto(opened[0])
        expect(fresh.page.get_by_label("Selected stars")).to_have_text("1,500")
        assert fresh.page.url.startswith(server.url)


def test_a_notebook_shows_a_read_only_atlas_without_writing_to_it(visit, writable_atlas_path):
    oddstar.open(writable_atlas_path).groups.save("red", "bp_rp > 2")
    before = files_of(writable_atlas_path)
    with closing(oddstar.show(oddstar.open(writable_atlas_path, read_only=True))) as portal:
        tab = visit(portal.url)
        with tab.page.expect_response("**/api/notebook"):
            tab.submit("Cut", "in_group('red') AND snr > 100")
        tab.save_group("bright")
        expect(tab.region("Groups")).to_contain_text("bright")
        assert len(portal.selection) == tab.selected
        tab.page.close()
    assert files_of(writable_atlas_path) == before


@pytest.mark.parametrize(
    ("access", "headers", "status"),
    [
        ({}, {"host": "localhost:9000", "origin": "http://localhost:9000"}, 200),
        ({}, {"host": "[::1]:8642"}, 200),
        ({}, {"host": "other.example"}, 403),
        ({}, {"host": "127.0.0.1.other.example"}, 403),
        ({}, {"host": "192.0.2.1"}, 403),
        ({}, {"host": "[bad"}, 403),
        ({}, {"origin": "http://other.example"}, 403),
        ({}, {"origin": "http://127.0.0.1:8888"}, 403),
        ({}, {"origin": "null"}, 403),
        ({"host": "0.0.0.0"}, {"host": "192.0.2.1:8642"}, 200),
        ({"host": "0.0.0.0"}, {"host": "other.example"}, 403),
        ({"public_names": ("Stars.example",)}, {"host": "stars.example"}, 200),
        ({"public_names": ("stars.example",)}, {"origin": "https://stars.example"}, 200),
        (
            {"public_names": ("stars.example",)},
            {"host": "stars.example", "origin": "https://other.example"},
            403,
        ),
    ],
)
def test_only_the_portals_own_hosts_and_pages_get_an_answer(connect, atlas, access, headers, status):
    assert connect(atlas.path, **access).post("check", json={}, headers=headers).status_code == status


def test_the_page_cannot_be_framed_or_load_from_elsewhere(connect, atlas):
    response = connect(atlas.path).get("http://127.0.0.1:8642/")
    assert response.status_code == 200
    assert "default-src 'self'" in response.headers["content-security-policy"]
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]


def test_a_visitor_is_not_told_where_the_atlas_is_kept(connect, writable_atlas_path):
    client = connect(writable_atlas_path, read_only=True, share_work=True)
    answers = [client.get("atlas"), client.post("python", json={}), client.post("exports/stars", json={})]
    (writable_atlas_path / "user").mkdir(exist_ok=True)
    (writable_atlas_path / "user" / "work.sqlite").write_text("damaged " * 100)
    answers += [client.get("atlas"), client.post("check", json={"where": "label = 'x'"})]
    assert all("damaged" in answer.text for answer in answers[-2:])
    assert not any(str(writable_atlas_path.parent) in answer.text for answer in answers)
