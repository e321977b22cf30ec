"""SIMBAD, Gaia's archive and TOPCAT, reached from the page. All three are on loopback."""

import shutil
import tempfile
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.archives.named_stars import DEC, IDS, RA, build_named
from tests.archives.samp_hub import Hub, hub_environment
from tests.archives.servers import Reply
from tests.archives.simbad_server import SimbadServer


@pytest.fixture
def simbad(monkeypatch):
    with SimbadServer() as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        server.add("V* R Leo", "Mi*", ids=[f"Gaia DR3 {IDS[0]}"])
        server.add("<b>HD 2</b>", "Be*", ra=RA[1], dec=DEC[1])
        yield server


@pytest.fixture
def tab(simbad, made_once, start_server, visit, tmp_path):
    """The owner's page, with three stars selected."""
    atlas = shutil.copytree(made_once("named-atlas", build_named), tmp_path / "atlas")
    return visit(f"{start_server(atlas).link}&where=ra%20%3C%2012.5")


def test_a_crossmatch_that_failed_is_asked_again_and_fills_the_table(tab, simbad):
    simbad.fail("/sync", Reply(status=403))
    tab.tab("Measure")
    tab.click("Crossmatch")
    expect(tab.page.get_by_text("SIMBAD: 3 failed")).to_be_visible()
    simbad.recover()
    tab.tab("Measure")
    tab.click("Crossmatch")
    expect(tab.page.get_by_text("SIMBAD: 2 matched, 1 no match")).to_be_visible()
    for star, answer in zip(IDS, ["V* R Leo", "<b>HD 2</b>", "no match"], strict=False):
        expect(tab.page.get_by_role("row").filter(has_text=str(star))).to_contain_text(answer)


def test_a_stars_links_ask_the_configured_archives_for_that_star(tab, simbad):
    tab.submit("Find a star by id", f"Gaia DR3 {IDS[1]}")
    tab.sites.append(simbad.url)
    for title in ("SIMBAD", "SIMBAD mirror", "Gaia archive"):
        with tab.page.expect_popup() as opened:
            tab.page.get_by_role("link", name=title, exact=True).click()
        opened.value.wait_for_load_state()
        opened.value.close()
    first, mirror, gaia = (urlsplit(request.path) for request in simbad.seen("sim-id|/sync"))
    assert (first.path, mirror.path) == ("/main/sim-id", "/mirror/sim-id")
    assert parse_qs(first.query) == parse_qs(mirror.query) == {"Ident": [f"Gaia DR3 {IDS[1]}"]}
    assert parse_qs(gaia.query)["QUERY"] == [f"SELECT * FROM gaiadr3.gaia_source WHERE source_id = {IDS[1]}"]


def test_the_selection_goes_to_topcat_once_that_runs(tab, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for name, value in hub_environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    tab.click("Export", "Selection")
    tab.click("Send to TOPCAT or Aladin")
    expect(tab.page.get_by_text("No SAMP hub is running")).to_be_visible()
    tab.faults[:] = [fault for fault in tab.faults if "400" not in fault]
    with Hub(tmp_path) as hub:
        topcat = hub.start_program("topcat")
        tab.click("Send to TOPCAT or Aladin")
        expect(tab.page.get_by_text("Sent to topcat.")).to_be_visible()
    [(_, table)] = topcat
    assert sorted(table["designation"]) == [f"Gaia DR3 {star}" for star in IDS[:3]]
