"""The paper's walks through the portal, in a browser, checked against Python."""

import io

import numpy as np
import polars as pl
from astropy.table import Table
from matplotlib.path import Path as Outline
from playwright.sync_api import expect

import oddstar
from oddstar.spectra.lines import CA_TRIPLET

# For each column of the canvas, the lowest row that has the color of the text, in the screen's pixels.
_LOWEST_INK = """canvas => {
    const ink = getComputedStyle(document.body).color.match(/\\d+/g).map(Number);
    const { data, width, height } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const lowest = Array(width).fill(0);
    for (let i = 0; i < width * height; i++) {
        const same = ink.every((value, channel) => Math.abs(data[4 * i + channel] - value) < 25);
        if (same && data[4 * i + 3] > 120) lowest[i % width] = Math.floor(i / width);
    }
    return { lowest, ...canvas.getBoundingClientRect().toJSON() };
}"""


def deepest_lines_on_screen(tab, count):
    """The wavelengths that the page gives when the mouse is on the deepest dips of the drawn spectrum."""
    chart = tab.region("Star").locator("figure").first
    drawn = chart.locator("canvas").evaluate(_LOWEST_INK)
    depth, found = np.array(drawn["lowest"]), []
    for _ in range(count):
        column = depth.argmax()
        depth[max(column - 25, 0) : column + 25] = 0
        tab.page.mouse.move(drawn["x"] + column + 0.5, drawn["y"] + drawn["height"] / 2)
        tab.settle()
        found.append(float(chart.locator("output").inner_text().removesuffix(" nm")))
    return sorted(found)


def test_blue_giants_are_cut_on_the_diagram_split_on_the_map_compared_and_exported(
    owner, writable_atlas_path
):
    atlas = oddstar.open(writable_atlas_path)
    left, top, _, _ = owner.area("Right panel")
    owner.click("Box")
    owner.drag([owner.to_pixels("Right panel", [(1, 3)])[0], (left + 1, top + 1)])
    giants = atlas.select(owner.where)
    assert owner.selected == len(giants) > 100
    assert not atlas.select("abs_g < 2.93 AND bp_rp < 0.98") - giants  # A mouse is good to a pixel.
    assert not giants - atlas.select("abs_g < 3.07 AND bp_rp < 1.02")

    places = giants.table(["map_x", "map_y", "teff_gspphot"])
    center = places.filter(pl.col("teff_gspphot") > 7500).median().row(0)[:2]
    turns = np.linspace(0, 2 * np.pi, 9)[:-1]
    ring = center + 1.5 * np.column_stack([np.cos(turns), np.sin(turns)])
    owner.click("Intersect")
    owner.click("Lasso")
    owner.drag(owner.to_pixels("Left panel", ring))
    hot, inside = atlas.select(owner.where), Outline(ring).contains_points(places[:, :2].to_numpy())
    assert owner.selected == len(hot)
    assert np.count_nonzero(hot.mask[giants.rows] != inside) <= 0.05 * inside.sum()

    owner.save_group("hot")
    owner.choose("How this step combines", "not")
    cut = owner.where
    owner.save_group("cool")
    assert atlas.groups["hot"].rows.tolist() == hot.rows.tolist()
    assert atlas.groups["cool"].rows.tolist() == (giants - hot).rows.tolist()
    sizes = [len(hot), len(giants - hot)]
    keys = owner.region("Stacked spectra").locator(".legend li")
    expect(keys).to_contain_text([f"hot{sizes[0]}", f"cool{sizes[1]}"])
    expect(owner.page.get_by_role("figure", name="Difference")).to_be_visible()

    with owner.page.expect_response("**/api/histogram") as drawn:
        owner.choose("Histogram column", "teff_gspphot")
    for name, counted in zip(["hot", "cool"], drawn.value.json()[1:], strict=False):
        assert counted["counts"] == atlas.groups[name].histogram("teff_gspphot").counts.tolist()
    owner.click("Compare", "Groups")
    expect(owner.region("Differences")).to_contain_text("higher teff_gspphot")

    content, name = owner.download("Export", "ECSV")
    exported = Table.read(content.decode(), format="ascii.ecsv")
    assert name == "selection.ecsv"
    assert exported["source_id"].tolist() == (giants - hot).source_id.tolist()
    assert exported.meta["selection"] == cut


def test_the_top_twenty_are_each_seen_against_their_neighbors_labeled_and_kept(owner, writable_atlas_path):
    atlas = oddstar.open(writable_atlas_path)
    top = atlas.top(20)["source_id"].cast(pl.String).to_list()
    expect(owner.region("Left panel").locator(".ranked")).to_have_count(20)
    owner.tab("Review")
    owner.click("Neighbors")
    listed = owner.region("Star details").locator(".item span")
    for rank, source_id in enumerate(top):
        assert owner.open_star == source_id
        assert listed.all_inner_texts() == atlas.neighbors(source_id)["source_id"].cast(pl.String).to_list()
        owner.press("x" if rank % 2 else "i")
    expect(owner.region("Left panel").locator(".neighbor")).to_have_count(100)

    note = '=1+1 <img src=x> "Ca II" in emission'
    owner.press("ArrowUp", "t")
    owner.page.keyboard.type("Mira")
    owner.press("Enter", "n")
    owner.page.keyboard.insert_text(note)
    owner.press("Enter")
    expect(owner.region("Labels")).to_contain_text("Mira")
    owner.reload()
    assert owner.open_star == top[-1]
    expect(owner.page.get_by_label("Class", exact=True)).to_have_value("Mira")
    expect(owner.page.get_by_label("Note", exact=True)).to_have_value(note)
    expected = ["interesting", "not interesting"] * 10
    assert [atlas.labels.get(source_id).label for source_id in top] == expected

    owner.press("g")
    expect(owner.region("Gallery").locator(".tile")).to_contain_text(top)
    owner.tab("Table")
    expect(owner.page.get_by_role("cell", name=note)).to_be_attached()
    content, _ = owner.download("Download labels and notes", "CSV")
    assert not pl.read_csv(io.BytesIO(content))["note"].drop_nulls()[0].startswith("=")


def test_a_simulated_star_shows_calcium_at_its_wavelengths_and_links_to_no_archive(visit, public_url, atlas):
    star = atlas.top(1, "snr", "truth = 'ordinary' AND teff_gspphot BETWEEN 4500 AND 5500")["source_id"][0]
    tab = visit(public_url, color_scheme="dark")
    tab.submit("Find a star by id", f"Gaia DR3 {star}")
    assert tab.open_star == str(star)
    np.testing.assert_allclose(deepest_lines_on_screen(tab, 3), CA_TRIPLET, atol=0.06)
    expect(tab.page.get_by_text("Simulated", exact=True)).to_be_visible()
    expect(tab.page.get_by_role("link")).to_have_count(0)


def test_real_stars_with_text_ids_and_no_errors_or_gaia_columns_work_too(
    visit, start_server, indo_us_atlas_path
):
    atlas = oddstar.open(indo_us_atlas_path, read_only=True)
    tab = visit(start_server(indo_us_atlas_path, read_only=True).url)
    plots = tab.region("Right panel").get_by_label("Plot", exact=True).locator("option")
    expect(plots).to_have_text(["Map", "Teff-log g", "Rarity and surprise", "Weirdness and surprise"])
    cut = "teff BETWEEN 4500 AND 5500 AND logg < 3"
    tab.submit("Cut", cut)
    assert tab.selected == len(atlas.select(cut))
    content, _ = tab.download("Export", "CSV")
    assert pl.read_csv(io.BytesIO(content))["source_id"].to_list() == atlas.select(cut).source_id.tolist()

    tab.tab("Table")
    giant = atlas.select(cut).page("oddness", descending=False)["source_id"][0]
    tab.page.get_by_role("columnheader", name="oddness").get_by_role("button").click()
    tab.click(giant)
    assert tab.open_star == giant
    np.testing.assert_allclose(deepest_lines_on_screen(tab, 3), CA_TRIPLET, atol=0.06)
    assert "Ident=HD" in tab.page.get_by_role("link", name="SIMBAD", exact=True).get_attribute("href")
    for name in ("Review", "Compare", "Find", "Measure"):
        tab.tab(name)
        expect(tab.page.get_by_role("alert")).to_have_count(0)
