import shutil
import tempfile

import pytest
from typer.testing import CliRunner

import oddstar
from oddstar.cli.app import app
from oddstar.tables.credits import GAIA_CREDIT
from tests.archives.gaia_server import GaiaServer
from tests.archives.named_stars import IDS, STARS, build_named
from tests.archives.samp_hub import Hub
from tests.archives.servers import Reply
from tests.archives.simbad_server import SimbadServer


def run(*arguments, server=None):
    return CliRunner().invoke(app, list(map(str, arguments)), env=server and server.environment())


@pytest.fixture
def atlas(made_once, tmp_path):
    return shutil.copytree(made_once("named-atlas", build_named), tmp_path / "atlas")


def test_fetched_spectra_wait_for_their_catalog_and_then_build_with_it_unasked(tmp_path):
    rvs, settings = tmp_path / "rvs", {"trees": 8, "window": (850, 851)}
    with GaiaServer(files=4, stars_per_file=40) as gaia:
        gaia.fail("/sync", Reply(status=503))
        result = run("fetch", rvs, "--files", 3, server=gaia)
        assert result.exit_code == 2 and "--min-snr" in result.stderr
        with pytest.raises(oddstar.InputError, match="Run the same fetch again"):
            oddstar.build(rvs, tmp_path / "atlas", **settings)
        gaia.recover()
        assert "a catalog of 120 stars" in run("fetch", rvs, "--files", 3, server=gaia).stdout
    stars = oddstar.build(rvs, tmp_path / "atlas", **settings).stars
    assert stars.column("snr").to_list() == [60 + source_id % 97 for source_id in stars.source_id.tolist()]
    assert (len(stars), stars.gaia_ids, stars.origin.credit) == (120, True, GAIA_CREDIT)


def test_listed_stars_are_fetched_from_the_addresses_given_and_can_be_read(tmp_path):
    with GaiaServer(files=1) as gaia, GaiaServer(files=1) as other:
        gaia.datalink_bins = 2401
        (tmp_path / "ids.csv").write_text("obsid;Mine\n" + "".join(f"1;{i}\n" for i in gaia.ids))
        addresses = ["--datalink-url", f"{gaia.url}/data", "--tap-url", f"{gaia.url}/mirror"]
        ids = ["--ids", tmp_path / "ids.csv", "--id-column", "mine"]
        result = run("fetch", tmp_path / "rvs", *ids, *addresses, "--release", "dr3", server=other)
    assert "3 single spectra and a catalog of 3 stars" in result.stdout
    assert not other.requests
    assert sorted(oddstar.read(tmp_path / "rvs").source_id) == gaia.ids


def test_crossmatch_prints_its_answers_and_fails_when_simbad_does(atlas):
    with SimbadServer() as simbad:
        simbad.add("V* R Leo", "Mi*", ids=[f"Gaia DR3 {IDS[0]}"])
        result = run("crossmatch", atlas, "--where", "ra < 11.5", server=simbad)
        assert result.exit_code == 0
        assert [str(IDS[0]), "matched", "V*", "R", "Leo", "Mi*"] in [
            line.split()[:6] for line in result.stdout.splitlines()
        ]
        simbad.fail("/sync", Reply(status=503))
        result = run("crossmatch", atlas, "--top", STARS, server=simbad)
    assert result.exit_code == 2
    assert f"not complete: {STARS - 2} failed" in result.stderr
    assert oddstar.open(atlas).select("simbad_type = 'Mi*'").source_id.tolist() == [IDS[0]]


def test_a_cut_is_sent_by_samp(atlas, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with Hub(tmp_path) as hub:
        topcat = hub.start_program("topcat")
        assert "Sent 2 stars to topcat" in run("send", atlas, "--where", "ra < 11.5").stderr
        assert run("send", atlas, "--where", "ra < 0").exit_code == 2
    [(name, table)] = topcat
    assert (name, sorted(table["source_id"])) == ("ra < 11.5", IDS[:2].tolist())
