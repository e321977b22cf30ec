"""Measurements, automatic groups, discovery and outside programs, through the page or the API."""

import base64
import shutil
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
from playwright.sync_api import expect

import oddstar
from oddstar.metric.settings import MapSettings
from oddstar.pipeline.run import change_map
from tests.archives.samp_hub import Hub
from tests.archives.simbad_server import SimbadServer


def model_text():
    wavelength = np.arange(845, 872, 0.002)
    flux = 5 - 4 * np.exp(-0.5 * ((wavelength - 858) / 0.01) ** 2)
    return "".join(f"{a:.3f} {b:.5f}\n" for a, b in zip(wavelength, flux, strict=True)).encode()


def test_a_window_dragged_on_a_spectrum_and_the_standard_measurements_become_columns(
    owner, writable_atlas_path
):
    atlas = oddstar.open(writable_atlas_path)
    owner.click("Measure a window")
    box = owner.page.locator(".u-over").bounding_box()
    ends = np.interp([853.5, 855.5], atlas.stars.wavelength[[0, -1]], [box["x"], box["x"] + box["width"]])
    owner.drag([(x, box["y"] + 30) for x in ends])
    dragged = [float(owner.page.get_by_label(f"Window {end}").input_value()) for end in ("low", "high")]
    np.testing.assert_allclose(dragged, [853.5, 855.5], atol=0.06)
    owner.submit("Column name", "my_line")
    expect(owner.page.get_by_role("img", name="Stars against my_line (nm)")).to_be_attached()
    atlas.measure_width(*dragged, "in_python")
    np.testing.assert_array_equal(atlas.column("my_line"), atlas.column("in_python"))

    for button, column in [
        ("Measure slope", "slope"),
        ("Measure Ca II", "ew_cat"),
        ("Measure the map", "map_quality"),
    ]:
        owner.tab("Measure")
        owner.click(button)
        expect(owner.page.get_by_role("img", name=f"Stars against {column}")).to_be_attached()
        assert column in atlas.column_names

    owner.click("Overlay a model spectrum")
    file = {"name": "model.txt", "mimeType": "text/plain", "buffer": model_text()}
    owner.page.get_by_label("Spectrum file").set_input_files(file)
    owner.click("Overlay")
    expect(owner.region("Stacked spectra").locator(".legend")).to_contain_text("model.txt")


def test_families_and_explanations_are_pythons(owner, writable_atlas_path):
    atlas = oddstar.open(writable_atlas_path)
    family = atlas.families()[0]
    owner.tab("Find")
    owner.page.get_by_role("button", name=f"Family 1 {len(family)} star").click()
    owner.click("Review the selection")
    assert owner.selected == len(family)
    star = owner.open_star
    details, values = owner.region("Star details"), atlas.star(star)
    expect(details).to_contain_text(atlas.explain(star).summary)
    expect(details).to_contain_text(
        f"{values['weirdness_rank_best']:,} to {values['weirdness_rank_worst']:,}"
    )


def test_a_lasso_keeps_its_stars_through_a_rebuild_and_the_page_offers_the_new_maps(
    owner, writable_atlas_path
):
    left, top, right, bottom = owner.area("Left panel")
    owner.click("Lasso")
    owner.drag([(left + 2, top + 2), (right - 2, top + 2), (left + 2, bottom - 2)])
    before = oddstar.open(writable_atlas_path).select(owner.where).source_id.tolist()
    change_map(writable_atlas_path, "default", MapSettings(neighbors=5, min_dist=0.1))
    change_map(writable_atlas_path, "wide", MapSettings(neighbors=40))

    owner.tab("Table")
    owner.choose("Plot", "Map: wide", "Right panel")
    expect(owner.page.get_by_role("img", name="map_y_wide against map_x_wide")).to_be_attached()
    expect(owner.page.locator(".outline")).to_have_count(0)
    owner.reload()
    assert 0 < owner.selected == len(before) < 1500
    assert oddstar.open(writable_atlas_path).select(owner.where).source_id.tolist() == before


def test_a_notebook_frames_the_portal_and_gets_the_selection_back(visit, writable_atlas_path, tmp_path):
    atlas = oddstar.open(writable_atlas_path)
    pages = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with (
        closing(oddstar.show(atlas.select("bp_rp > 1"))) as portal,
        ThreadingHTTPServer(("127.0.0.1", 0), pages) as notebook,
    ):
        (tmp_path / "index.html").write_text('<link rel="icon" href="data:,">' + portal._repr_html_())
        Thread(target=notebook.serve_forever, daemon=True).start()
        tab = visit(portal.url)
        tab.sites.append(f"http://127.0.0.1:{notebook.server_port}/")
        tab.page.goto(tab.sites[-1])
        frame = tab.page.frame_locator("iframe")
        expect(frame.get_by_label("Selected stars")).to_have_text(f"{len(atlas.select('bp_rp > 1')):,}")
        assert portal.selection.expression == "bp_rp > 1"
        frame.get_by_label("Cut", exact=True).fill("snr > 100")
        with tab.page.expect_response("**/api/notebook"):
            tab.page.keyboard.press("Enter")
        assert portal.selection.rows.tolist() == atlas.select("snr > 100").rows.tolist()
        tab.page.close()
        notebook.shutdown()


def test_identical_groups_and_mutual_ranks_are_pythons(connect, atlas):
    client = connect(atlas.path, read_only=True)
    identical = atlas.identical_groups()
    listed = [(one["cut"], one["size"]) for one in client.post("identical-groups").json()]
    assert listed == identical.select("cut", "stars").rows()
    pairs = client.post("mutual-ranks", json={"where": "bp_rp > 1", "count": 4}).json()
    expected = atlas.mutual_ranks(atlas.top(4, "weirdness", where="bp_rp > 1")["source_id"])
    assert [(int(p["source_id"]), int(p["other_id"]), p["rank"]) for p in pairs] == expected[
        :, [0, 1, 3]
    ].rows()


def test_an_uploaded_model_is_broadened_and_a_bad_one_is_refused_without_naming_a_path(connect, atlas):
    client = connect(atlas.path, read_only=True)

    def upload(content):
        return client.post("model", json={"content": base64.b64encode(content).decode()})

    flux = np.array(upload(model_text()).json()["flux"], float)
    assert atlas.stars.wavelength[np.nanargmin(flux)] == pytest.approx(858, abs=0.011)
    assert 0.7 < np.nanmin(flux) / np.nanmedian(flux) < 0.8  # Unbroadened, it is 0.2.
    assert upload(b"no spectrum").json()["detail"].startswith("The uploaded file")
    assert "compressed" in upload(b"PK\x03\x04").json()["detail"]


def test_a_selection_goes_to_topcat_by_samp(connect, writable_atlas_path, atlas, tmp_path):
    with Hub(tmp_path) as hub:
        topcat = hub.start_program("topcat")
        sent = connect(writable_atlas_path).post("samp", json={"where": "weirdness_rank <= 5"})
    assert sent.json() == {"message": "Sent to topcat."}
    assert topcat[0][1]["source_id"].tolist() == atlas.select("weirdness_rank <= 5").source_id.tolist()


def test_crossmatch_adds_simbads_columns(connect, indo_us_atlas_path, tmp_path, monkeypatch):
    client = connect(shutil.copytree(indo_us_atlas_path, tmp_path / "atlas"))
    where = "source_id IN ('HD 5394', 'HD 58343')"
    with SimbadServer() as simbad:
        simbad.add("* gam Cas", "Be*", ids=["HD 5394"])
        for name, value in simbad.environment().items():
            monkeypatch.setenv(name, value)
        message = client.post("crossmatch", json={"where": where}).json()["message"]
    rows = client.post("table", json={"where": where, "columns": ["simbad_type"]}).json()["rows"]
    assert "1 matched" in message
    assert {row["source_id"]: row["simbad_type"] for row in rows} == {"HD 5394": "Be*", "HD 58343": None}
