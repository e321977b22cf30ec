"""Requests that ask for too much, or make no sense."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error

from oddstar.cuts import text as cuts
from oddstar.errors import InputError
from oddstar.portal import limits
from oddstar.portal.routes.selections import pasted_ids
from oddstar.portal.session import Build
from tests.archives.samp_hub import hub_environment
from tests.portal.excess import PICTURE, SERIES, TOO_MUCH

EXAMPLES = int(os.environ.get("ODDSTAR_API_EXAMPLES", "8"))
"""For each operation. Raise it for a longer search."""


@pytest.mark.parametrize("name", TOO_MUCH)
def test_a_request_past_a_limit_is_refused_in_a_short_sentence(connect, atlas, name):
    path, body = TOO_MUCH[name]
    response = connect(atlas.path, read_only=True).post(path, json=body)
    assert response.status_code in (400, 413, 422)
    assert 10 < len(response.json()["detail"]) < 300


def test_a_body_past_the_limit_is_refused_whether_or_not_it_gives_its_length(connect, atlas):
    client, megabyte = connect(atlas.path, read_only=True), b" " * 1_000_000
    assert client.post("check", content=megabyte * 17).status_code == 413
    assert client.post("check", content=iter([megabyte] * 17)).status_code == 413


def test_heavy_jobs_past_the_limit_are_refused_while_pictures_are_still_drawn(connect, atlas, monkeypatch):
    release, stack = threading.Event(), Build.stack
    monkeypatch.setattr(limits, "HEAVY_WAITING", 1)
    monkeypatch.setattr(Build, "stack", lambda build, cut: release.wait(60) and stack(build, cut))
    client, jobs = connect(atlas.path, read_only=True), limits.HEAVY_RUNNING + 2
    with ThreadPoolExecutor(jobs) as pool:
        asked = [pool.submit(client.post, "stacks", json={"series": [SERIES]}) for _ in range(jobs)]
        first, picture = next(as_completed(asked)).result(), client.post("picture", json=PICTURE)
        release.set()
    assert (first.status_code, picture.status_code) == (429, 200)
    assert sorted(job.result().status_code for job in asked) == [200] * (jobs - 1) + [429]


def test_a_visitor_downloads_a_limited_number_of_stars(connect, atlas, monkeypatch):
    monkeypatch.setattr(limits, "VISITOR_EXPORT_STARS", 100)
    assert "Narrow the selection" in connect(atlas.path, read_only=True).post("exports/stars", json={}).text
    assert connect(atlas.path).post("exports/stars", json={}).status_code == 200


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("1 2\t3;4,5\r\n\r\n6", ["1", "2", "3", "4", "5", "6"]),
        ("\ufeffSOURCE_ID\n'HD 5394'\n\"Gaia DR3 7\"", ["HD 5394", "Gaia DR3 7"]),
        ("HD\xa01\rHD  2", ["HD 1", "HD 2"]),
        ("[1, 2]", ["1", "2"]),
    ],
)
def test_ids_are_split_as_people_paste_them(text, ids):
    assert pasted_ids(text) == ids


@pytest.mark.parametrize("text", ["", " ,\n", "1\n" * (cuts.MAX_VALUES + 1)], ids=["empty", "blank", "many"])
def test_no_ids_or_too_many_are_refused(text):
    with pytest.raises(InputError, match="Paste"):
        pasted_ids(text)


def with_real_names(body, real, draw):
    """Random text is never a column, a cut or an id, and so would test only the first check of each route."""
    if isinstance(body, list):
        return [with_real_names(item, real, draw) for item in body]
    if not isinstance(body, dict):
        return body
    return {
        key: draw(st.sampled_from([*real[key] * 3, value]))
        if key in real
        else with_real_names(value, real, draw)
        for key, value in body.items()
    }


@pytest.mark.filterwarnings("ignore:Glyph")
def test_schemathesis_gets_no_server_error(start_server, writable_atlas_path, atlas, tmp_path, monkeypatch):
    # No other program is reached: SIMBAD is never asked about simulated stars, and this folder has no hub.
    for name, value in hub_environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    server = start_server(writable_atlas_path)
    token = {"x-oddstar-token": server.access.token}
    schema = schemathesis.openapi.from_url(f"{server.url}api/openapi.json", headers=token)
    columns = ["weirdness", "abs_g", "source_id", "truth", "in_training", "label", "gap_share", "ra"]
    stars, selections = [str(atlas.stars.source_id[0])], ["", "bp_rp > 2", "FALSE", "weirdness_rank = 1"]
    real = dict.fromkeys(["column", "by"], columns) | dict.fromkeys(["where", "cut"], selections)
    real |= dict.fromkeys(["source_id", "around"], stars)
    statuses = []

    @settings(max_examples=EXAMPLES, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.data())
    def search(operation, data):
        mode = data.draw(st.sampled_from(list(schemathesis.GenerationMode)))
        case = data.draw(operation.as_strategy(generation_mode=mode))
        case.body = with_real_names(case.body, real, data.draw)
        statuses.append(
            case.call_and_validate(checks=[not_a_server_error], headers=token, timeout=120).status_code
        )

    for operation in schema.get_all_operations():
        search(operation.ok())
    assert {200, 400, 422} <= set(statuses)


_UNTYPED = ("'schema': {}", "'additionalProperties': True", "'items': {}")


def test_every_route_declares_what_it_answers(connect, simulated_atlas_path):
    paths = connect(simulated_atlas_path, read_only=True).get("openapi.json").json()["paths"]
    schemas = {
        path: str(route["responses"].get("200", {}).get("content", {}).get("application/json"))
        for path, methods in paths.items()
        for route in methods.values()
    }
    assert "Star" in schemas["/api/star"]
    assert [path for path, schema in schemas.items() if any(vague in schema for vague in _UNTYPED)] == []
