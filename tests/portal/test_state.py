"""What the page remembers and what it must forget, in a browser."""

import json

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import oddstar
from oddstar.errors import InputError
from tests.atlas.small_atlas import small_survey

_PIXELS_OF = """(canvas, color) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const same = (at) => [...color, 255].every((value, channel) => Math.abs(data[at + channel] - value) < 8);
    return data.filter((_, at) => at % 4 === 0 && same(at)).length;
}"""


@pytest.fixture
def mine(writable_atlas_path):
    return oddstar.open(writable_atlas_path)


def test_a_renamed_or_deleted_group_keeps_its_stars_in_undo_links_and_tabs(start_server, visit, mine):
    for name, cut in {"few": "<= 30", "many": "> 100", "hidden": "= 50"}.items():
        mine.groups.save(name, f"weirdness_rank {cut}")
    tab = visit(start_server(mine.path).link)
    tab.click("Hide hidden")
    tab.submit("Cut", "in_group('few') AND weirdness_rank > 10")
    tab.click("Compare", "Groups")
    tab.tab("Review")
    tab.choose("Stars to review", "many")
    star, link = tab.open_star, tab.page.url
    for name in ("many", "hidden", "few"):
        tab.click(f"Edit {name}")
        tab.submit("Group name", f"<b>{name}'s")
    mine.groups.save("few", "weirdness_rank = 1")
    expect(tab.page.get_by_role("button", name="Show <b>hidden's")).to_be_attached()
    linked = visit(link, like=tab)
    assert (tab.selected, tab.open_star, linked.selected) == (20, star, 20)
    linked.page.close()
    tab.tab("Compare")
    expect(tab.region("Compared spectra").locator(".legend li")).to_contain_text(["many's", "few's"])

    tab.click("Edit <b>many's")
    tab.page.get_by_role("button", name="Delete", exact=True).dblclick()
    tab.click("Delete")
    assert "<b>many's" in list(mine.groups)
    tab.click("Yes, delete it")
    expect(tab.region("Compared spectra").locator(".legend")).to_have_count(0)
    tab.tab("Review")
    expect(tab.page.get_by_text("That group has been deleted")).to_be_visible()
    tab.press("Control+z", "Control+z")
    expect(tab.region("Groups")).to_contain_text("many's")
    assert len(mine.groups["<b>many's"]) == len(mine) - 100


def test_each_group_shows_in_its_own_color_inside_another_and_when_just_saved(start_server, visit, mine):
    mine.groups.save("outer", "weirdness_rank <= 200")
    tab = visit(start_server(mine.path).link)
    tab.submit("Cut", "weirdness_rank <= 40")
    tab.save_group("inner")
    expect(tab.region("Stacked spectra").locator(".legend li")).to_have_text(["outer200", "inner40"])
    tab.region("Groups").get_by_title("Select inner").click()
    tab.settle()
    outer, inner = (
        tab.region("Left panel").locator("canvas").evaluate(_PIXELS_OF, list(bytes.fromhex(group.color[1:])))
        for group in mine.groups.list()
    )
    assert (outer, inner > 40) == (0, True)  # Stars outside the selection are faded.
    for number in range(28):
        mine.groups.save(str(number), "weirdness_rank = 1")
    assert len({group.color for group in mine.groups.list()}) == 30


def test_found_groups_outlast_a_tab_but_not_a_cut_and_are_saved_once(owner, mine):
    found = mine.find_groups()
    owner.tab("Find", "Groups")
    owner.click("Find groups")
    listed = owner.region("Groups on the map").locator(".item")
    listed.last.click()
    owner.tab("Table")
    owner.tab("Find", "Groups")
    expect(listed).to_have_text([f"{len(group.selection):,}{group.description}" for group in found])
    owner.click("Save all")
    owner.click("Save all")
    assert owner.selected == len(found[-1].selection)
    assert [group.size for group in mine.groups.list()] == [len(group.selection) for group in found]
    owner.submit("Cut", "weirdness_rank < 50")
    expect(listed).to_have_count(0)


def test_a_measurement_is_listed_redone_with_its_continuum_and_deleted(start_server, visit, mine):
    bands = ((852.0, 853.0), (856.0, 857.0))
    mine.measure_width(853.5, 855.5, "line", bands)
    tab = visit(start_server(mine.path).link)
    tab.tab("Measure")
    expect(tab.page.get_by_role("list", name="Measured")).to_contain_text("853.5")
    tab.click("Redo", "New columns")
    tab.submit("Window high", "855")
    mine.measure_width(853.5, 855, "in_python", bands)
    assert mine.column("line").equals(mine.column("in_python"))

    tab.tab("Measure")
    listed = tab.page.get_by_role("list", name="Measured").get_by_role("listitem")
    listed.filter(has=tab.page.get_by_text("line", exact=True)).get_by_text("Delete").click()
    tab.click("Yes, delete it")
    tab.tab("Spectra")
    assert list(mine.measurements.saved()) == ["in_python"]
    expect(tab.page.get_by_role("alert")).to_have_count(0)


def test_back_goes_back_after_undo_and_the_table_keeps_its_place(visit, public_url):
    tab = visit(public_url)
    for rank in range(251, 256):
        tab.submit("Cut", f"weirdness_rank <= {rank}")
    tab.press(*["Control+z"] * 3)  # The field has let go of the keys.
    for move, selected in [(tab.page.go_back, 251), (tab.page.go_forward, 252), (tab.page.reload, 252)]:
        move()
        expect(tab.page.get_by_label("Selected stars")).to_have_text(str(selected))

    tab.tab("Table")
    tab.click("Next")
    row = tab.page.locator("tbody .link").nth(70)
    star = row.inner_text()
    row.click()
    tab.tab("Table")
    expect(tab.page.get_by_role("button", name=star, exact=True)).to_be_in_viewport()

    tab.click("weirdness_rank <= 252")
    tab.submit("Edit the cut", "weirdness_rank <= 7")
    assert (tab.selected, tab.where) == (7, "weirdness_rank <= 7")


def test_a_search_replaces_the_last_one_and_its_error_and_all_unknown_ids_are_listed(
    visit, public_url, atlas
):
    tab, star = visit(public_url), str(atlas.stars.source_id[0])
    tab.page.keyboard.type("/404\n")
    expect(tab.page.get_by_role("alert")).to_have_text("The atlas has no star 404.")
    tab.page.keyboard.type(f"{star}\n")
    expect(tab.region("Star").locator("h2")).to_have_text(star)
    expect(tab.page.get_by_role("alert")).to_have_count(0)
    expect(tab.page.get_by_label("Find a star by id")).to_have_value("")

    unknown = "\n".join(map(str, range(1, 13)))
    tab.click("Paste ids")
    tab.page.get_by_label("Ids", exact=True).fill(f"{star}\n{unknown}")
    tab.click("Select")
    expect(tab.page.get_by_label("Unknown ids")).to_have_value(unknown)
    tab.press("Escape")
    tab.click("Keys and cuts")
    for cut in tab.page.locator("pre").inner_text().splitlines():
        atlas.select(cut)


def test_a_visitors_work_from_the_first_release_is_still_theirs(visit, public_url, atlas):
    tab, stars = visit(public_url), atlas.stars.source_id[:2].astype(str)
    work = {
        "groups": [{"name": "few", "color": "#e69f00", "cut": "weirdness_rank <= 3", "size": 3}],
        "labels": {stars[0]: {"label": "interesting", "note": "a"}, stars[1]: {"label": "Mira", "note": ""}},
    }
    tab.page.evaluate(
        "([k, v]) => localStorage.setItem(k, v)", [f"oddstar work / {atlas.path.name}", json.dumps(work)]
    )
    tab.reload()
    expect(tab.region("Groups")).to_contain_text("few3")
    expect(tab.region("Labels").locator(".item")).to_contain_text(["interesting", "Mira", "with a note"])


def test_a_column_is_suggested_by_a_part_of_its_name(atlas):
    with pytest.raises(InputError, match="Did you mean teff_gspphot or"):
        atlas.select("teff > 7000")


def test_stars_are_found_and_pasted_by_ids_and_names_however_they_are_spaced(connect, tmp_path):
    survey = small_survey()
    ids = ["HD  5394", "BD+20 1", "(x)", *(f"star {n}" for n in range(3, len(survey)))]
    names = ["* gam Cas", "twin", "twin", *[None] * (len(ids) - 3)]
    pl.DataFrame({"source_id": ids, "name": names}).write_parquet(tmp_path / "names.parquet")
    np.savez(tmp_path / "stars.npz", source_id=ids, wavelength=survey.wavelength, flux=survey.flux)
    atlas = oddstar.build(
        tmp_path / "stars.npz", tmp_path / "atlas", trees=4, catalog=tmp_path / "names.parquet"
    )
    assert {atlas.find(text) for text in ("HD5394", "hd 5394", "Gam Cas")} == {"HD  5394"}
    for text, message in {"BD+2 01": "no star", "BD-20 1": "no star", "twin": "2 stars are called"}.items():
        with pytest.raises(InputError, match=message):
            atlas.find(text)
    pasted = connect(atlas.path).post("check-ids", json={"text": "HD  5394\n(x)\nVega"}).json()
    assert (pasted["size"], pasted["missing"]) == (2, ["Vega"])
