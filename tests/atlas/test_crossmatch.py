import shutil

import numpy as np
import pytest

import oddstar
from oddstar.atlas import crossmatch as module
from oddstar.atlas.crossmatch import cached_matches, crossmatch
from oddstar.atlas.identities import star_links
from oddstar.errors import InputError
from oddstar.store.stars import Stars
from tests.archives.named_stars import DEC, IDS, RA, STARS, build_named
from tests.archives.servers import MAINTENANCE, Reply
from tests.archives.simbad_server import SimbadServer

ARCSEC = 1 / 3600


@pytest.fixture(autouse=True)
def simbad(monkeypatch):
    with SimbadServer() as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        server.add("V* R Leo", "Mi*", ids=[f"Gaia DR3 {IDS[0]}"], sp_type="M7e", nbref=900)
        server.add("a nearer neighbor", ra=RA[0], dec=60)
        server.add("HD   2", "Be*", ra=RA[1], dec=60 + 2 * ARCSEC)
        yield server


@pytest.fixture
def stars(made_once, tmp_path):
    return Stars(shutil.copytree(made_once("named-atlas", build_named), tmp_path / "atlas"))


def ask(stars, *numbers, **options):
    return crossmatch(stars, stars.rows_of(IDS[list(numbers)]), **options)


def test_the_id_comes_first_then_the_position_and_rows_keep_their_order(stars):
    table = ask(stars, 2, 0, 1, 0)
    mira = (IDS[0], "matched", "V* R Leo", "Mi*", "Mira Variable", "M7e", 900, "id", None)
    assert table.rows() == [
        (IDS[2], "no match", *[None] * 7),
        mira,
        (IDS[1], "matched", "HD   2", "Be*", "Be Star", None, 1, "position", pytest.approx(2)),
        mira,
    ]


def test_answers_are_reused_until_a_refresh(stars, simbad):
    first = ask(stars, 0, 1, 2)
    simbad.recover()
    simbad.add("new", ids=[f"Gaia DR3 {IDS[2]}"])
    assert ask(Stars(stars.path), 0, 1, 2).equals(first)
    assert not simbad.requests
    assert ask(stars, 2, refresh=True)["simbad_name"].to_list() == ["new"]
    assert sorted(cached_matches(stars)["source_id"]) == IDS[:3].tolist()


def test_stars_are_asked_for_in_batches(stars, simbad, monkeypatch):
    monkeypatch.setattr(module, "_BATCH_STARS", 50)
    table = crossmatch(stars, np.arange(STARS))
    assert dict(table["simbad_status"].value_counts().rows()) == {"matched": 2, "no match": STARS - 2}
    assert len(simbad.requests) == 6


@pytest.mark.parametrize("fault", [MAINTENANCE, Reply(status=403), Reply(status=503)])
def test_a_mirror_answers_when_the_first_service_does_not(stars, simbad, fault):
    simbad.fail("/main", fault)
    assert ask(stars, 0, 1)["simbad_status"].to_list() == ["matched", "matched"]


def test_failed_no_match_and_not_asked_stay_apart_and_the_failed_are_asked_again(stars, simbad, capsys):
    ask(stars, 2)
    simbad.fail("/sync", Reply(status=503), after=1)
    ask(stars, 0, 1)
    assert "SIMBAD failed for 1 stars" in capsys.readouterr().err
    status = oddstar.open(stars.path).column("simbad_status").gather(stars.rows_of(IDS[:4]))
    assert status.to_list() == ["matched", "failed", "no match", "not asked"]
    assert ask(stars, 0, refresh=True)["simbad_name"].to_list() == ["V* R Leo"]
    simbad.recover()
    assert ask(stars, 0, 1)["simbad_name"].to_list() == ["V* R Leo", "HD   2"]


def test_a_rebuild_keeps_answers_and_a_fast_star_is_then_found_at_simbads_epoch(stars, simbad):
    simbad.add("fast", ra=RA[3] - 32 * ARCSEC, dec=60 - 48 * ARCSEC)
    simbad.add("where it is now", ra=RA[3], dec=60)
    assert ask(stars, 0, 1, 3)["simbad_name"].to_list() == ["V* R Leo", "HD   2", "where it is now"]
    pmra = np.where(np.isin(IDS, IDS[[0, 3]]), 1000, np.nan)
    rebuilt = build_named(stars.path, ra=RA, dec=DEC, pmra=pmra, pmdec=3 * pmra).stars
    assert sorted(cached_matches(rebuilt)["simbad_name"]) == ["HD   2", "V* R Leo"]
    table = ask(rebuilt, 1, 3, 4)
    assert table["simbad_name"].to_list() == ["HD   2", "fast", None]
    assert table["simbad_separation"][1] < 0.02


def test_text_ids_are_names_only_for_stars_without_a_position(tmp_path, simbad):
    ids = np.array([f"HIP {number}" for number in range(STARS)])
    ids[3] = "étoile"
    simbad.add("* alf Tst", ids=["HIP 1", "HIP 2"])
    ra = np.where(np.isin(np.arange(STARS), [2, 3]), -9999, RA)
    stars = build_named(tmp_path, ids, gaia=False, ra=ra, dec=DEC).stars
    table = crossmatch(stars, stars.rows_of(ids[1:4]))
    assert table.select("simbad_status", "simbad_name").rows() == [
        ("matched", "HD   2"),
        ("matched", "* alf Tst"),
        ("not asked", None),
    ]
    with pytest.raises(InputError, match="no Gaia ids, names or positions"):
        crossmatch(stars, stars.rows_of(ids[3:4]))


def test_a_simulated_atlas_is_refused(simulated_atlas_path, simbad):
    with pytest.raises(InputError, match="simulated"):
        crossmatch(Stars(simulated_atlas_path), [0])
    assert not simbad.requests


def test_a_damaged_cache_says_what_to_do(stars):
    (stars.path / "simbad.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"simbad\.parquet cannot be read\. Delete it"):
        cached_matches(stars)


def test_a_later_release_is_asked_for_exported_and_linked_under_its_own_name(tmp_path, simbad):
    names = np.array([f"Gaia DR4 {number}" for number in IDS])
    atlas = build_named(tmp_path, step=0.025, designation=names, ra=RA + 0.5, dec=DEC)
    simbad.add("the DR4 star", ids=[names[0]])
    assert ask(atlas.stars, 0)["simbad_name"].to_list() == ["the DR4 star"]
    assert atlas.select(f"source_id IN ('{names[0]}')").to_astropy(["source_id"])["designation"] == names[0]
    links = star_links(atlas.stars, atlas.row_of(names[0]))
    assert links["SIMBAD"] == f"{simbad.url}/main/sim-id?Ident=Gaia+DR4+{IDS[0]}"
    assert "gaiadr4.gaia_source" in links["Gaia archive"]
    with pytest.raises(InputError, match="is not a DR4 id"):
        atlas.star(f"Gaia DR3 {IDS[0]}")


def test_ids_on_another_grid_than_that_of_dr3_are_not_called_dr3(tmp_path):
    atlas = build_named(tmp_path, step=0.025, ra=RA + 0.5, dec=DEC)
    assert ask(atlas.stars, 0)["simbad_status"].to_list() == ["no match"]
    assert b"DR3" not in atlas.select().to_bytes("csv")
    assert "DR3" not in str(star_links(atlas.stars, 0)).upper()


def test_a_star_with_another_id_of_the_same_release_is_no_match_however_near(stars, simbad):
    simbad.add("companion", ids=["Gaia DR3 77"], ra=RA[5], dec=60 + 0.5 * ARCSEC)
    simbad.add("bystander", ids=["Gaia DR2 78"], ra=RA[6], dec=60 + 3 * ARCSEC)
    simbad.add("known from DR2", ids=["Gaia DR2 79"], ra=RA[7], dec=60 - 3.2 * ARCSEC, pmra=0, pmdec=200)
    assert ask(stars, 5, 6, 7)["simbad_name"].to_list() == [None, None, "known from DR2"]


def test_gaia_ids_on_another_surveys_spectra_are_matched_at_gaias_epoch(tmp_path, simbad):
    star, ra, dec = 5817850518933465216, 252.35787028, -63.58134854
    ids = np.array([star, *range(1, STARS)])
    motion = {"pmra": np.zeros(STARS), "pmdec": np.full(STARS, 1000.0)}
    places = {"ra": np.full(STARS, ra), "dec": np.full(STARS, dec)}
    stars = build_named(tmp_path, ids, gaia=False, **places, **motion).stars
    simbad.add("itself", ids=[f"Gaia DR3 {star}"], ra=ra, dec=dec - 16 * ARCSEC, pmra=0, pmdec=1000)
    simbad.add("bystander", ids=["Gaia DR3 5"], ra=ra, dec=dec + 2 * ARCSEC)
    assert crossmatch(stars, stars.rows_of([star, 1]))["simbad_name"].to_list() == ["itself", "bystander"]
