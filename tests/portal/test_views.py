"""Panels, selections and links, in a browser."""

import io

import numpy as np
import pytest
from astropy.table import Table
from playwright.sync_api import expect

from oddstar.spectra.lines import CA_TRIPLET
from tests.portal.excess import PICTURE

_OPACITY = """(canvas, pixels) => {
    const { left, top } = canvas.getBoundingClientRect();
    const context = canvas.getContext("2d");
    const { data, width } = context.getImageData(0, 0, canvas.width, canvas.height);
    const at = (value) => Math.floor(value * devicePixelRatio);
    return pixels.map(([x, y]) => data[4 * (at(y - top) * width + at(x - left)) + 3]);
}"""


@pytest.fixture
def tab(visit, public_url):
    return visit(public_url)


def span(tab, panel, axis="x"):
    """How much of a linear axis is in view."""
    values, pixels = tab.ticks(panel, axis)
    return abs(np.polyfit(pixels, values, 1)[0])


@pytest.mark.parametrize("scale", [1, 2])
def test_every_star_is_painted_where_the_axes_say_with_bright_at_the_top(visit, public_url, atlas, scale):
    tab = visit(public_url, device_scale_factor=scale)
    stars = atlas.table(columns=["bp_rp", "abs_g"]).drop_nulls().to_numpy()
    pixels = tab.to_pixels("Right panel", stars)
    canvas = tab.region("Right panel").locator("canvas")
    assert min(canvas.evaluate(_OPACITY, pixels.tolist())) > 200
    assert (
        np.mean(np.array(canvas.evaluate(_OPACITY, (pixels * [0, 1] + [pixels[:, 0].max() + 8, 0]).tolist())))
        == 0
    )
    assert pixels[stars[:, 1].argmin(), 1] == pixels[:, 1].min()
    expect(tab.region("Right panel")).to_contain_text(f"{len(stars):,} stars in view")


def test_zooming_and_panning_keep_stars_under_the_mouse_and_can_be_undone(tab, atlas):
    star = atlas.top(1, "abs_g").row(0, named=True)
    place, whole = [(star["bp_rp"], star["abs_g"])], span(tab, "Right panel")
    start = tab.to_pixels("Right panel", place)[0].round()
    tab.page.mouse.move(*start)
    tab.page.mouse.wheel(0, -500)
    tab.settle()
    assert span(tab, "Right panel") == pytest.approx(whole / 2, rel=0.02)
    tab.drag([start, start - 60])
    moved = tab.to_pixels("Right panel", place)[0]
    np.testing.assert_allclose(moved, start - 60, atol=2)

    tab.page.wait_for_url(lambda url: "region" in url)
    tab.page.mouse.move(*moved)
    expect(tab.page.get_by_role("tooltip")).to_contain_text(
        f"{star['source_id']}oddness {star['oddness']:.4g}"
    )
    tab.page.mouse.click(*moved)
    expect(tab.region("Star")).to_contain_text(str(star["source_id"]))

    left, top, right, bottom = tab.area("Right panel")
    tab.click("Zoom")
    tab.drag([(left + 10, top + 10), (left + 10 + (right - left) / 4, bottom - 10)])
    assert span(tab, "Right panel") == pytest.approx(whole / 8, rel=0.03)
    tab.click("Reset zoom", "Right panel")
    assert span(tab, "Right panel") == pytest.approx(whole)
    tab.press("Control+z")
    assert span(tab, "Right panel") == pytest.approx(whole / 8, rel=0.03)


def test_a_marked_or_selected_star_is_picked_before_a_nearer_one_in_the_crowd(connect, atlas):
    ids, x, y = atlas.top(20, columns=["map_x", "map_y"]).drop("rank").get_columns()
    frame = {"x": [x[19] - 10, x[19] + 10], "y": [y[19] - 10, y[19] + 10], "width": 30, "height": 30}
    question = PICTURE | {"frame": frame, "at": [15, 15], "column": "snr"}
    near = atlas.select(f"abs(map_x - {x[19]}) < 1 AND abs(map_y - {y[19]}) < 1 AND oddness_rank != 20")
    where, client = f"source_id = {near.source_id[0]}", connect(atlas.path, read_only=True)
    assert client.post("pick", json=question).json()["source_id"] == str(ids[19])
    assert client.post("pick", json=question | {"where": where}).json()["source_id"] == str(near.source_id[0])
    marked = {"marked": {"around": str(ids[19])}, "where": where}
    assert client.post("pick", json=question | marked).json()["source_id"] == str(ids[19])


def test_presets_and_custom_axes_are_equal_flipped_or_logarithmic_as_asked(tab, atlas):
    tab.choose("Plot", "Galactic X-Z", "Left panel")
    assert span(tab, "Left panel", "x") == pytest.approx(span(tab, "Left panel", "y"), rel=0.01)
    sun = tab.region("Left panel").locator(".sun").first.bounding_box()
    center = [sun["x"] + sun["width"] / 2, sun["y"] + sun["height"] / 2]
    np.testing.assert_allclose(center, tab.to_pixels("Left panel", [(0, 0)])[0], atol=1)

    tab.click("Axes and marks", "Right panel")
    tab.choose("X column", "snr")
    tab.page.get_by_label("Log").first.check()
    tab.page.get_by_label("Flip").first.check()
    tab.press("Escape", "b")
    values, pixels = tab.ticks("Right panel", "x")
    from_log = np.polyfit(np.log10(values), pixels, 1)
    _, top, _, bottom = tab.area("Right panel")
    tab.drag([(np.polyval(from_log, 2), top + 1), (np.polyval(from_log, np.log10(200)), bottom - 1)])
    assert from_log[0] < 0
    assert tab.selected == pytest.approx(
        len(atlas.select("snr BETWEEN 100 AND 200 AND abs_g IS NOT NULL")), rel=0.04
    )

    tab.choose("Color by", "truth", "Left panel")
    expect(tab.region("Left panel").locator(".legend li").first).to_have_text("ordinary")
    tab.choose("Color by", "teff_gspphot", "Left panel")
    tab.click("Color options", "Left panel")
    tab.page.get_by_label("low limit").fill("4000")
    tab.submit("high limit", "6000")
    expect(tab.region("Left panel").locator(".color-key")).to_have_text("40006000K · meanMissing")


def test_cuts_brushes_ids_and_neighbors_combine_as_they_do_in_python(tab, atlas):
    tab.submit("Cut", "abs_gg < 3")
    expect(tab.region("Selection").get_by_role("alert")).to_contain_text("Did you mean abs_g")
    assert tab.selected == len(atlas)

    tab.submit("Cut", "bp_rp > 1.5 OR snr > 200")
    tab.click("Subtract")
    tab.submit("Cut", "teff_gspspec > 4000")
    expected = atlas.select("bp_rp > 1.5 OR snr > 200") - atlas.select("teff_gspspec > 4000")
    assert tab.selected == len(expected) > len(expected & atlas.select("teff_gspspec IS NOT NULL"))

    tab.click("Add")
    ids = atlas.stars.source_id[:3].tolist()
    tab.click("Paste ids")
    tab.page.get_by_label("Ids", exact=True).fill(f"source_id\r\n{ids[0]}, Gaia DR3 {ids[1]}\n{ids[2]} 7\n")
    tab.click("Select")
    expect(tab.page.get_by_label("Unknown ids")).to_have_value("7")
    tab.press("Escape")
    tab.submit("Find a star by id", str(ids[0]))
    tab.click("Neighbors")
    tab.click("Select them")
    expected = expected | atlas.select_ids([*ids, *atlas.neighbors(ids[0])["source_id"]])
    assert tab.selected == len(expected)

    tab.click("Intersect")
    tab.tab("Spectra")
    tab.choose("Histogram column", "dec")
    tab.click("Histogram options")
    tab.page.get_by_label("low limit").fill("-90")
    tab.submit("high limit", "30")
    tab.press("Escape")
    expect(tab.region("Histogram")).to_contain_text(f"{len(atlas.select('dec > 30'))} not shown")
    _, top, _, _ = tab.area("Histogram")
    tab.drag([(x, top + 20) for x in tab.to_pixel("Histogram", "x", [-40, 20])])
    assert tab.selected == pytest.approx(len(expected & atlas.select("dec BETWEEN -40 AND 20")), rel=0.04)
    tab.choose("Histogram column", "in_training")
    tab.region("Histogram").get_by_role("button", name="true").click()
    tab.click("Export")
    code, made = tab.page.get_by_label("Python").input_value(), {}
    exec(code.replace(repr(atlas.path.name), repr(str(atlas.path))), made)
    assert made["selection"].expression == tab.where
    assert len(made["selection"]) == tab.selected


def test_an_empty_selection_and_an_unknown_star_are_said_plainly(tab):
    tab.submit("Cut", "weirdness > 2")
    assert tab.selected == 0
    tab.tab("Table")
    expect(tab.page.get_by_text("No star is selected")).to_be_visible()
    tab.submit("Find a star by id", "12345")
    expect(tab.page.get_by_role("alert")).to_have_text("The atlas has no star 12345.")


def test_back_and_a_pasted_link_restore_the_view(tab, visit, atlas):
    tab.submit("Cut", "bp_rp > 1")
    tab.choose("Plot", "Sky, equatorial", "Right panel")
    tab.tab("Table")
    tab.click("Next")
    second_page = atlas.select("bp_rp > 1").page("oddness", offset=100)["source_id"].cast(str).to_list()
    expect(tab.page.locator("tbody .link")).to_have_text(second_page)
    tab.click(second_page[0])
    tab.click("Link to this view")

    other = visit(tab.page.get_by_label("Link", exact=True).input_value())
    assert (other.selected, other.open_star) == (len(atlas.select("bp_rp > 1")), second_page[0])
    expect(other.page.get_by_role("img", name="dec (deg) against ra (deg)")).to_be_attached()
    for _ in range(3):
        tab.page.go_back()
    expect(tab.page.get_by_role("img", name="abs_g (mag) against bp_rp (mag)")).to_be_attached()
    assert tab.where == "bp_rp > 1"

    other.page.goto(other.page.url[:-20])
    expect(other.page.get_by_role("alert")).to_contain_text("This link is incomplete")


def test_panels_are_saved_as_figures_and_stacks_with_calcium_in_place(tab, atlas):
    for panel, format, start in [
        ("Left panel", "PNG", b"\x89PNG"),
        ("Histogram", "PDF", b"%PDF"),
        ("Stacked spectra", "PDF", b"%PDF"),
    ]:
        assert tab.download("Save figure", format, panel)[0].startswith(start)
    stack = Table.read(io.BytesIO(tab.download("Download stacks", "FITS")[0]), format="fits")
    np.testing.assert_array_equal(stack["median"], atlas.select().stack().median)
    for line in CA_TRIPLET:
        near = stack[np.abs(stack["wavelength"] - line) < 1]
        assert near["wavelength"][near["median"].argmin()] == pytest.approx(line, abs=0.015)
