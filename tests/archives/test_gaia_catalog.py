from dataclasses import replace

import polars as pl
import pytest

from oddstar.archives.fetch import fetch
from oddstar.errors import InputError
from oddstar.tables.catalog import find_catalogs, read_catalog
from oddstar.tables.write import table_bytes
from tests.archives.gaia_server import FLAGS, SOURCE_COLUMNS
from tests.archives.servers import MAINTENANCE, Reply, cut, query_error


def catalog_ids(folder):
    return read_catalog(*find_catalogs([folder])).table["source_id"].to_list()


def test_the_catalog_has_exactly_the_fetched_stars_with_types_and_units(gaia, tmp_path):
    fetch(tmp_path, files=5)
    catalog = read_catalog(tmp_path / "catalog.parquet")
    ids = [i for name, ids in gaia.ids_by_file.items() if (tmp_path / name).exists() for i in ids]
    assert catalog.table["source_id"].to_list() == ids
    assert catalog.table["rv_expected_sig_to_noise"].to_list() == [60 + i % 97 for i in ids]
    assert catalog.table["flags_gspspec"].to_list()[:2] == [FLAGS, None]
    assert catalog.table["teff_gspspec"].to_list()[:2] == [4800.5, None]
    assert catalog.units["pmra"] == "mas/yr"


def test_the_served_columns_are_those_of_the_real_table(real_data):
    real = read_catalog(real_data / "gaia-catalog/1710099405832VAL-result.vot").table
    assert set(SOURCE_COLUMNS.split()) <= set(real.columns)


@pytest.mark.parametrize("what", ["all", "ids"])
@pytest.mark.parametrize(("limit", "value"), [("row_cap", 7), ("row_cap", 12), ("widest_range", 2**60)])
def test_a_silent_row_cap_or_a_timeout_loses_no_row(gaia, tmp_path, what, limit, value):
    setattr(gaia, limit, value)
    fetch(tmp_path, **({"all": True} if what == "all" else {"ids": gaia.ids}))
    assert catalog_ids(tmp_path) == gaia.ids
    assert not gaia.seen("/mirror")


def test_a_service_that_answers_only_in_votable_gives_the_same_catalog(gaia, tmp_path):
    def as_votable(reply):
        table = pl.read_csv(reply.body, schema_overrides={"flags_gspspec": pl.String})
        return Reply(table_bytes(table, "vot"))

    fetch(tmp_path / "csv", files=1)
    gaia.fail("/sync", as_votable)
    fetch(tmp_path / "vot", files=1)
    assert (tmp_path / "vot/catalog.parquet").read_bytes() == (tmp_path / "csv/catalog.parquet").read_bytes()


def reversed_rows(reply):
    header, *rows = reply.body.splitlines(keepends=True)
    return replace(reply, body=b"".join([header, *rows[::-1]]))


@pytest.mark.parametrize(
    "fault",
    [
        MAINTENANCE,
        Reply(status=429),
        Reply(status=408),
        Reply(),
        Reply(b"other,columns\n1,2\n"),
        query_error("Unknown table", 200),
        cut(0.5),
        reversed_rows,
        lambda reply: replace(reply, body=reply.body[:-3]),
        lambda reply: replace(reply, body=reply.body.partition(b"\n")[0] + b"\n"),
    ],
    ids=["page", "429", "408", "empty", "columns", "error", "cut", "unsorted", "short", "no rows"],
)
def test_a_mirror_takes_over_and_is_then_asked_first(gaia, tmp_path, fault):
    gaia.fail("/esa", fault)
    fetch(tmp_path, all=True)
    assert catalog_ids(tmp_path) == gaia.ids
    paths = [request.path for request in gaia.seen("/sync")]
    assert paths == sorted(paths)
    assert paths[-1] == "/mirror/sync"


def test_with_tap_down_the_spectra_arrive_and_a_rerun_asks_only_for_what_is_missing(gaia, tmp_path):
    gaia.fail("/sync", Reply(status=503), after=3)
    with pytest.raises(InputError, match="catalog is not complete"):
        fetch(tmp_path, all=True)
    assert (len(list(tmp_path.glob("*.csv.gz"))), find_catalogs([tmp_path])) == (20, [])
    gaia.recover()
    fetch(tmp_path, all=True)
    assert catalog_ids(tmp_path) == gaia.ids
    assert (len(gaia.seen("/sync")), len(gaia.seen("csv.gz"))) == (3, 0)


def test_a_catalog_that_lacks_newly_fetched_stars_is_withdrawn(gaia, tmp_path):
    fetch(tmp_path, files=1)
    gaia.fail("/sync", Reply(status=503))
    with pytest.raises(InputError, match="catalog is not complete"):
        fetch(tmp_path, files=2)
    assert find_catalogs([tmp_path]) == []


def test_files_and_listed_stars_in_one_folder_share_a_catalog(gaia, tmp_path):
    fetch(tmp_path, files=1)
    fetch(tmp_path, ids=[gaia.ids[0], gaia.ids[-1]])
    assert catalog_ids(tmp_path) == [*gaia.ids[:3], gaia.ids[-1]]


def test_listed_stars_without_a_catalog_row_are_named(gaia, tmp_path, capsys):
    gaia.database.execute("DELETE FROM gaiadr3.gaia_source WHERE source_id = ?", [gaia.ids[1]])
    assert fetch(tmp_path, ids=gaia.ids[:3]).catalog_rows == 2
    assert f"No catalog row for 1 of the stars: {gaia.ids[1]}" in capsys.readouterr().err


def test_a_service_that_timed_out_is_asked_for_smaller_slices_from_then_on(gaia, tmp_path):
    gaia.widest_range, timeouts = 2**59, []
    gaia.fail("/sync", lambda reply: timeouts.append(reply.status == 500) or reply)
    fetch(tmp_path, all=True)
    assert (catalog_ids(tmp_path), sum(timeouts)) == (gaia.ids, 4)


def test_a_later_release_gets_its_columns_from_wherever_the_service_has_them(gaia, tmp_path, capsys):
    gaia.publish_dr4()
    fetch(tmp_path, ids=[f"Gaia DR4 {gaia.ids[0]}"], settings=gaia.settings(release="DR4"))
    catalog = read_catalog(tmp_path / "catalog.parquet")
    star = catalog.table.row(0, named=True)
    assert (catalog.release, star["designation"]) == ("DR4", f"Gaia DR4 {gaia.ids[0]}")
    assert [star[name] for name in ("dec", "vbroad", "rv_method_used", "mg_gspphot")] == [21, 9.5, 2, 4.5]
    assert "teff_gspspec" in capsys.readouterr().err


def test_what_cannot_be_done_for_a_release_is_refused(gaia, tmp_path):
    later = gaia.settings(release="DR4")
    with pytest.raises(InputError, match="bulk files of Gaia DR3, not those of DR4"):
        fetch(tmp_path, files=1, settings=later)
    with pytest.raises(InputError, match="is not a DR4 id"):
        fetch(tmp_path, ids=[f"Gaia DR3 {gaia.ids[0]}"], settings=later)
    assert not gaia.requests
    gaia.products.append(("Gaia DR4", "MEAN_SPECTRUM_RVS"))
    with pytest.raises(InputError, match=r"has no table gaiadr4\.gaia_source"):
        fetch(tmp_path, ids=gaia.ids[:1], settings=later)


def test_fetched_files_that_are_named_one_by_one_bring_their_catalog(gaia, tmp_path):
    fetch(tmp_path, files=2)
    assert find_catalogs(tmp_path.glob("*.csv.gz")) == [tmp_path / "catalog.parquet"]
