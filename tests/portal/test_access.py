"""Who may do what. The rules for other addresses are tested on applications that listen nowhere."""

import pytest

import oddstar

TOKEN = "a-token-for-these-tests"
BEARER = {"authorization": f"Bearer {TOKEN}"}
GROUP = {"name": "red", "where": "bp_rp > 2"}
CHANGES = [
    ("POST", "groups", GROUP),
    ("PATCH", "groups", {"name": "red", "new_name": "x", "color": "#000000"}),
    ("DELETE", "groups", {"name": "red"}),
    ("PUT", "labels", {"source_id": "1", "label": "x"}),
    ("POST", "measurements", {"kind": "slope"}),
    ("POST", "crossmatch", {}),
    ("POST", "samp", {}),
    ("PUT", "notebook", {}),
]


def files_of(path):
    return {file: file.stat().st_mtime_ns for file in path.rglob("*")}


@pytest.mark.parametrize(
    ("access", "headers"),
    [
        ({"host": "0.0.0.0"}, {}),
        ({"host": "0.0.0.0"}, {"authorization": "Bearer wrong"}),
        ({"public_names": ("stars.example",)}, {}),
        ({}, {"x-forwarded-for": "192.0.2.1"}),
        ({"embedded": True}, {}),
        ({"read_only": True}, BEARER),
    ],
)
def test_a_visitor_can_read_but_changes_nothing(connect, writable_atlas_path, access, headers):
    client, before = connect(writable_atlas_path, token=TOKEN, **access), files_of(writable_atlas_path)
    assert client.get("atlas", headers=headers).json()["owner"] is False
    for method, path, body in CHANGES:
        assert client.request(method, path, json=body, headers=headers).status_code == 403
    assert files_of(writable_atlas_path) == before


@pytest.mark.parametrize(("access", "headers"), [({}, {}), ({"host": "0.0.0.0"}, BEARER)])
def test_the_owner_is_on_loopback_or_has_the_token(connect, writable_atlas_path, access, headers):
    client = connect(writable_atlas_path, token=TOKEN, **access)
    assert client.post("groups", json=GROUP, headers=headers).status_code == 204
    assert list(oddstar.open(writable_atlas_path).groups) == ["red"]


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
    client = connect(writable_atlas_path, read_only=True)
    answers = [client.get("atlas"), client.post("python", json={}), client.post("exports/stars", json={})]
    (writable_atlas_path / "user").mkdir(exist_ok=True)
    (writable_atlas_path / "user" / "work.sqlite").write_text("damaged " * 100)
    answers += [client.get("atlas"), client.post("check", json={"where": "label = 'x'"})]
    assert all("damaged" in answer.text for answer in answers[-2:])
    assert not any(str(writable_atlas_path.parent) in answer.text for answer in answers)
