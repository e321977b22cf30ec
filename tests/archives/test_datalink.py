import json
from dataclasses import replace

import pytest

from oddstar.archives.datalink import saved_ids
from oddstar.archives.fetch import fetch
from oddstar.errors import InputError
from oddstar.tables.id_lists import read_ids
from tests.archives.gaia_server import datalink_file
from tests.archives.servers import CALLER, MAINTENANCE, SESSION, Reply, cut, error_page


def batch_sizes(gaia):
    return [len(request.form["ID"].split(",")) for request in gaia.seen("/data")]


def test_listed_stars_come_in_batches_of_fifty_with_their_catalog(gaia, tmp_path):
    (tmp_path / "ids.txt").write_text("\n".join(f"Gaia DR3 {i}" for i in gaia.ids[::-1] + gaia.ids[:2]))
    folder = fetch(tmp_path / "rvs", ids=tmp_path / "ids.txt").folder
    assert batch_sizes(gaia) == [50, 10]
    assert saved_ids(folder) == read_ids(folder / "catalog.parquet").tolist() == gaia.ids
    assert (folder / f"RVS_{gaia.ids[7]}.csv").read_bytes() == datalink_file(gaia.ids[7], 10)


def test_stars_without_a_spectrum_are_named(gaia, tmp_path, capsys):
    absent = [gaia.ids[0] + 1, gaia.ids[1] + 1]
    assert fetch(tmp_path, ids=[gaia.ids[0], *absent]).no_spectrum == absent
    assert f"No RVS spectrum for 2 of 3 ids: {absent[0]}, {absent[1]}" in capsys.readouterr().err
    assert json.loads((tmp_path / "fetch.json").read_text())["no_spectrum"] == list(map(str, absent))


def test_no_spectrum_at_all_is_an_error_that_leaves_the_folder_as_it_was(gaia, tmp_path):
    fetch(tmp_path, ids=gaia.ids[:1])
    with pytest.raises(InputError, match="No RVS spectrum for 1 of 1 ids: 12345"):
        fetch(tmp_path, ids=[12345])
    assert read_ids(tmp_path / "catalog.parquet").tolist() == gaia.ids[:1]


def test_a_lower_limit_is_taken_from_the_message(gaia, tmp_path):
    gaia.id_limit = 25
    assert fetch(tmp_path, ids=gaia.ids).single_spectra == 60
    assert batch_sizes(gaia) == [50, 25, 25, 10]


def test_the_older_name_of_the_structure_is_tried_once_and_then_kept(gaia, tmp_path):
    gaia.structures = ["INDIVIDUAL", "RAW"]
    assert fetch(tmp_path, ids=gaia.ids).single_spectra == 60
    asked = [request.form["DATA_STRUCTURE"] for request in gaia.seen("/data")]
    assert asked == ["DATAMODEL_STANDARD", "INDIVIDUAL", "INDIVIDUAL"]


@pytest.mark.parametrize(
    ("release", "structures", "reason", "requests"),
    [
        ("DR3", [], "data structure has been deprecated", 2),
        ("DR4", None, "No services found for Gaia DR4", 1),
    ],
)
def test_a_parameter_error_is_not_retried_and_shows_only_its_reason(
    gaia, tmp_path, capsys, release, structures, reason, requests
):
    gaia.structures = gaia.structures if structures is None else structures
    with pytest.raises(InputError, match=reason) as error:
        fetch(tmp_path, ids=gaia.ids, settings=gaia.settings(release=release))
    assert len(gaia.requests) == requests
    shown = str(error.value) + capsys.readouterr().err
    assert CALLER not in shown
    assert SESSION not in shown


@pytest.mark.parametrize(
    "fault",
    [
        MAINTENANCE,
        cut(0.5),
        Reply(status=429, headers={"Retry-After": "0"}),
        error_page("java.lang.NullPointerException"),
        lambda reply: replace(reply, body=reply.body[:-200]),
        lambda reply: replace(reply, body=reply.body.replace(b"846.01", b"846.02")),
    ],
    ids=["page", "cut", "429", "500", "short zip", "damaged zip"],
)
def test_a_bad_reply_is_retried_and_nothing_of_it_is_kept(gaia, tmp_path, fault):
    gaia.fail("/data", fault, times=3)
    with pytest.raises(InputError, match="Cannot download spectra"):
        fetch(tmp_path, ids=gaia.ids[:3])
    assert saved_ids(tmp_path) == []
    gaia.fail("/data", fault, times=2)
    assert fetch(tmp_path, ids=gaia.ids[:3]).single_spectra == 3


def test_a_batch_that_times_out_is_halved(gaia, tmp_path):
    gaia.fail("/data", Reply(status=504), times=1)
    assert fetch(tmp_path, ids=gaia.ids).single_spectra == 60
    assert batch_sizes(gaia) == [50, 25, 25, 10]


def test_an_interrupted_list_asks_for_no_star_twice_but_a_finished_one_checks_the_absent(gaia, tmp_path):
    ids = gaia.ids + [source_id + 1 for source_id in gaia.ids]
    gaia.fail("/data", Reply(status=503), after=2)
    with pytest.raises(InputError, match="Finished ones are kept"):
        fetch(tmp_path, ids=ids)
    gaia.recover()
    assert len(fetch(tmp_path, ids=ids).no_spectrum) == 60
    assert batch_sizes(gaia) == [20]
    gaia.recover()
    fetch(tmp_path, ids=ids)
    assert batch_sizes(gaia) == [50, 10]


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (["HD 1", 5], "'HD 1' is not a Gaia source_id"),
        ([-5], "not a Gaia source_id"),
        ([4.296238438875178e18], "float"),
        ([], "only 1 to 50,000"),
        (range(1, 50_002), "bulk files"),
    ],
)
def test_unusable_ids_are_refused_before_any_request(gaia, tmp_path, ids, message):
    with pytest.raises(InputError, match=message):
        fetch(tmp_path / "rvs", ids=ids)
    assert not gaia.requests
    assert not (tmp_path / "rvs").exists()
