"""Spectra on the page and in saved figures: models, residuals, continua and units."""

import base64
import io

import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image
from playwright.sync_api import expect

import oddstar
from oddstar.figures.labels import unit_named
from oddstar.portal import limits
from oddstar.portal.routes import figures

_PIXELS = """canvas => {
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return [width, [...data]];
}"""


@pytest.fixture
def saved(monkeypatch):
    """``saved(tab, region)`` saves a figure, and gives its panel, its texts and its picture."""
    drawn, render = [], figures.render

    def watching(draw, *arguments, **options):
        return render(lambda box: drawn.append((draw.__self__, draw(box))), *arguments, **options)

    def save(tab, region):
        picture = np.asarray(Image.open(io.BytesIO(tab.download("Save figure", "PNG", region)[0])))
        panel, plot = drawn[-1]
        box, dpi = plot.box, plot.box.figure.dpi
        left, bottom, width, height = (round(dpi * v) for v in (box.left, box.bottom, box.width, box.height))
        texts = [one.get_text() for one in box.figure.artists if isinstance(one, Text)]
        return panel, texts, picture[::-1][bottom : bottom + height, left : left + width, :3][::-1]

    monkeypatch.setattr(figures, "render", watching)
    return save


def upload(tab, file=None, medium=None):
    tab.click("Overlay a model spectrum")
    if file:
        tab.page.get_by_label("Spectrum file").set_input_files(file)
    if medium:
        tab.choose("Air or vacuum", medium)
    tab.click("Overlay")


def choose_unit(tab, symbol):
    tab.click("Spectrum options")
    tab.click(symbol)
    tab.press("Escape")


def drag_across(tab, low, high):
    """From one wavelength to another, in the unit shown, as the readout gives them."""
    chart = tab.page.get_by_role("figure", name="Flux")
    box, shown = chart.locator(".u-over").bounding_box(), []
    pixels, y = box["x"] + box["width"] * np.array([0.1, 0.9]), box["y"] + 20
    for x in pixels:
        tab.page.mouse.move(x, y)
        tab.settle()
        shown.append(float(chart.locator("output").inner_text().split()[0]))
    tab.drag([(x, y) for x in np.polyval(np.polyfit(shown, pixels, 1), [low, high])])


def test_a_saved_scatter_panel_has_the_screens_colors_in_the_screens_places(visit, public_url, saved):
    tab = visit(public_url)
    tab.submit("Cut", "bp_rp < 1.2")
    _, texts, picture = saved(tab, "Right panel")
    width, data = tab.region("Right panel").locator("canvas").evaluate(_PIXELS)
    screen = np.reshape(data, (-1, width, 4))
    paper = np.asarray(Image.fromarray(picture).resize((width, len(screen)), Image.Resampling.BOX))
    solid = screen[..., 3] == 255
    assert "Overlapping stars" in texts and solid.sum() > 1000
    assert np.median(np.abs(paper[solid] - screen[solid][:, :3]).max(axis=1)) < 20
    assert (paper[screen[..., 3] == 0] > 250).mean() > 0.95


def test_saved_stacks_and_comparisons_follow_the_switches_and_have_their_difference(visit, public_url, saved):
    tab = visit(public_url)
    tab.submit("Cut", "bp_rp < 1")
    panel, texts, _ = saved(tab, "Stacked spectra")
    assert {"Ca II", "Difference"} <= set(texts) and all(curve.band for curve in panel.curves)
    tab.click("Spectrum options")
    for switch in ("Mark known lines", "Show bands"):
        tab.page.get_by_label(switch).uncheck()
    tab.click("μm")
    tab.press("Escape")
    tab.tab("Compare")
    panel, texts, _ = saved(tab, "Compared spectra")
    assert {"Vacuum wavelength (μm)", "0.850", "Difference"} <= set(texts) and "Ca II" not in texts
    assert not any(curve.band for curve in panel.curves)
    listed = tab.region("Differences").get_by_role("button", name="μm")
    expect(listed).to_have_count(len(panel.spans))
    expect(listed.first).to_contain_text(f"{panel.spans[0].low / 1000:.5f}")


def test_a_stars_residual_reaches_the_sigma_of_its_words_on_the_page_and_on_paper(
    visit, public_url, atlas, saved
):
    tab, star = visit(public_url), atlas.top(1, "surprise")["source_id"][0]
    tab.page.keyboard.press("/")
    tab.page.keyboard.type(str(star))
    with tab.page.expect_response("**/api/explanation") as answer:
        tab.press("Enter")
    why, sent = atlas.explain(star), answer.value.json()
    main = why.stretches[0]
    center = np.abs(why.wavelength - main.center).argmin()
    assert sent["significance"][center] == pytest.approx(main.sign * main.significance, rel=1e-6)
    residual, apart = np.array(sent["residual"], float), why.flux - why.expected
    inside = (why.wavelength >= main.low) & (why.wavelength <= main.high)
    assert np.nanmax(main.sign * residual[inside]) == pytest.approx(main.significance, rel=1e-5)
    assert np.isclose(residual, apart / why.noise, 1e-5).mean() > 0.2

    choose_unit(tab, "Å")
    expect(tab.region("Star details")).to_contain_text(unit_named("angstrom").reword(main.text))
    expect(tab.region("Star details")).not_to_contain_text(" nm")
    panel, texts, _ = saved(tab, "Star")
    assert {"Expected", "Departure", "8500"} <= set(texts)
    np.testing.assert_allclose(panel.lower[1].values, np.array(sent["significance"], float), 1e-6)


def test_a_model_follows_the_last_stack_and_what_was_assumed_of_it_stays_on_screen(
    visit, public_url, atlas, saved, tmp_path
):
    tab, wavelength = visit(public_url), np.arange(8400, 8750, 0.05)
    text = tmp_path / "model.txt"
    np.savetxt(text, np.column_stack([wavelength, 7 - 3 * np.exp(-(((wavelength - 8544.44) / 0.5) ** 2))]))
    upload(tab, text)
    expect(tab.region("Stacked spectra").get_by_role("status")).to_contain_text("in air, and so moved")
    upload(tab, medium="Vacuum")
    expect(tab.region("Stacked spectra").get_by_role("status")).not_to_contain_text("in air")
    for cut in ("rv_template_teff < 3500", "bp_rp < 1"):  # Sloped, then flat.
        with tab.page.expect_response("**/api/scaled-model") as answer:
            tab.submit("Cut", cut)
        flux, stack = np.array(answer.value.json(), float), atlas.select(cut).stack()
        assert stack.wavelength[np.nanargmin(flux)] == pytest.approx(854.444, abs=0.011)
        assert np.abs(np.nanmedian(np.reshape((flux - stack.median)[:2100], (3, -1)), axis=1)).max() < 0.04
    panel, _, _ = saved(tab, "Stacked spectra")
    np.testing.assert_allclose(panel.lower[-1].values, flux - stack.median, atol=1e-6)


def test_a_model_of_the_stated_size_is_read_and_a_larger_one_is_told_the_limit(
    visit, public_url, connect, atlas, tmp_path
):
    largest = b"<html>".ljust(limits.MODEL_BYTES)
    answer = connect(atlas.path).post("model", json={"content": base64.b64encode(largest).decode()})
    assert "web page" in answer.json()["detail"]

    (tmp_path / "large.txt").write_bytes(largest + b" ")
    tab = visit(public_url)
    upload(tab, tmp_path / "large.txt")
    expect(tab.page.get_by_role("alert")).to_contain_text(f"{limits.MODEL_BYTES / 1e6} MB")


@pytest.mark.parametrize("format", ["csv", "ecsv", "fits", "vot", "parquet"])
def test_a_downloaded_stack_is_taken_as_a_model_and_stays_in_place(connect, atlas, format):
    client = connect(atlas.path)
    content = base64.b64encode(client.post("exports/stack", json={"format": format}).content).decode()
    answer = client.post("model", json={"content": content})
    assert answer.status_code == 200, answer.text
    flux, stack = np.array(answer.json()["flux"], float), atlas.select().stack()
    assert abs(np.nanargmin(flux) - np.nanargmin(stack.median)) <= 1


def test_a_choice_of_medium_that_overrules_the_file_is_said(connect, atlas):
    rows = "".join(f"{8400 + step},1\n" for step in range(400))
    for heading, overruled in [("wavelength_air", True), ("wavelength", False)]:
        content = base64.b64encode(f"{heading},flux\n{rows}".encode()).decode()
        said = (
            connect(atlas.path).post("model", json={"content": content, "air": False}).json()["assumptions"]
        )
        assert any("“Air or vacuum” overrode" in one for one in said) == overruled


def test_a_window_and_its_continuum_are_dragged_or_typed_in_angstroms(owner, writable_atlas_path):
    choose_unit(owner, "Å")
    owner.click("Measure a window")
    drag_across(owner, 8534, 8554)
    chart = owner.page.get_by_role("figure", name="Flux").locator("canvas")
    before = chart.screenshot()
    owner.page.get_by_role("radio", name="Continuum").check()
    drag_across(owner, 8560, 8580)
    owner.page.get_by_label("Blue band low").fill("8515")
    owner.page.get_by_label("Column name").fill("core")
    assert chart.screenshot() != before
    owner.click("Measure width")

    atlas = oddstar.open(writable_atlas_path)
    core = atlas.measurements.by_column()["core"]
    (blue, red), window = core.continuum, (core.low, core.high)
    assert blue == (851.5, core.low)
    np.testing.assert_allclose([window, red], [(853.4, 855.4), (856, 858)], atol=0.08)

    owner.click("Measure a window")
    for label, text in {"Window low": "8534", "Window high": "8554", "Fixed continuum": "1.02"}.items():
        owner.page.get_by_label(label).fill(text)
    owner.press("Enter")
    assert str(atlas.measurements.by_column()["ew_853p4_855p4"]).endswith("continuum fixed at 1.02")


def test_the_owner_downloads_a_report_whose_table_sorts(owner, writable_atlas_path, tmp_path):
    atlas = oddstar.open(writable_atlas_path)
    cut = "weirdness_rank <= 3"
    atlas.labels.set(atlas.select(cut).source_id[0], note="not for co-authors")
    owner.submit("Cut", cut)
    content, name = owner.download("Export", "Report for co-authors")
    (tmp_path / name).write_bytes(content)

    page = owner.page.context.new_page()
    page.goto((tmp_path / name).as_uri())
    expect(page.locator(".card")).to_have_count(3)
    expect(page.locator("body")).not_to_contain_text("not for co-authors")
    for column, by, clicks in [("Star", "source_id", 1), ("snr", "snr", 2)]:
        page.get_by_role("button", name=column).click(click_count=clicks)
        order = atlas.select(cut).table(["source_id", "snr"]).sort(by, descending=clicks == 2)
        expect(page.locator(".rows td:nth-child(2)")).to_have_text(list(map(str, order["source_id"])))
