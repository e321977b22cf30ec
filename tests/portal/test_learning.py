"""From the first screen to an audited sample. The tests share one page and one atlas."""

import re
import shutil

import pytest
from playwright.sync_api import expect

import oddstar
from oddstar.portal.access import Access
from oddstar.portal.server import Server
from tests.atlas.marked_atlas import EACH, LINE
from tests.portal.browsing import Visit

EXAMPLES = "mark = 'emission' AND bp_rp < 1.2"


@pytest.fixture(scope="module")
def mine(marked, tmp_path_factory):
    return oddstar.open(shutil.copytree(marked.path, tmp_path_factory.mktemp("learning") / "atlas"))


@pytest.fixture(scope="module")
def shared_tab(browser, mine):
    with (
        Server(mine.path, Access()) as server,
        browser.new_context(viewport={"width": 1280, "height": 720}) as context,
    ):
        yield Visit(context, server.link)


@pytest.fixture
def tab(shared_tab):
    """It is at the first view."""
    shared_tab.page.evaluate("location.hash = 'first'")
    shared_tab.settle()
    yield shared_tab
    assert shared_tab.faults == []


def figure(tab, name):
    return tab.region("Result").get_by_label(name, exact=True)


def test_the_first_screen_says_why_the_oddest_star_is_odd_and_offers_cuts_by_verdict(tab, mine):
    (oddest,) = mine.top(1, "oddness").iter_rows(named=True)
    why, details = mine.explain(oddest["source_id"]), tab.region("Star details")
    assert tab.open_star == str(oddest["source_id"])
    expect(details).to_contain_text(f"{why.verdict}{why.summary}")
    expect(details).to_contain_text(why.stretches[0].text)
    expect(tab.region("Queue").locator("[aria-current=true]")).to_contain_text(why.stretches[0].kind)

    tab.region("Verdicts").get_by_role("button", name="real feature").click()
    tab.settle()
    assert tab.selected == (mine.column("verdict") == "real feature").sum() > 0
    tab.region("Verdicts").get_by_role("button", name="odd at VO 857.6 nm").click()
    tab.settle()
    chosen = mine.select(tab.where).table()
    assert (chosen["mark"] == "emission").sum() > EACH / 2
    assert (chosen["feature_wavelength"] - LINE[0]).abs().max() < 1


def test_velocities_become_columns_and_a_stars_correlation_is_drawn(tab, mine):
    correlation = mine.explain(tab.open_star).correlation
    points = tab.region("Star details").locator("polyline").get_attribute("points").split()
    heights = [-float(point.split(",")[1]) for point in points]
    assert heights.index(max(heights)) == correlation.coefficient.argmax()
    tab.tab("Measure")
    tab.click("Measure velocities")
    expect(tab.page.get_by_role("img", name="Stars against velocity (km/s)")).to_be_attached()


def test_more_like_lists_stars_by_likeness_and_selects_only_those_beyond_chance(tab, mine):
    star = tab.open_star
    tab.click("More like this")
    tiles = tab.region("Matches").locator(".tile .clip")
    expect(tiles).to_have_text(list(map(str, mine.more_like(star, 12)["source_id"])))

    tab.submit("Cut", EXAMPLES)
    tab.choose("Examples", "the selection")
    alike = mine.more_like(mine.select(EXAMPLES), 600).filter("beyond_chance")["source_id"]
    assert 0 < len(alike) < 100
    tab.click(f"Select the {len(alike)} alike")
    assert set(mine.select(tab.where).source_id) == set(alike)
    expect(tiles.first).to_have_text(str(alike[0]))
    tab.click("Go to where chance begins")
    expect(tab.region("Matches").locator("h4:text('Chance begins here') + .tile b")).to_have_text(
        str(len(alike) + 1)
    )


def test_a_class_learns_from_the_answers_about_its_doubtful_stars(tab, mine):
    tab.submit("Cut", EXAMPLES)
    tab.tab("Measure", "Classify")
    tab.submit("Name of the class", "line")
    expect(figure(tab, "Members")).to_have_text(str(len(mine.select("p_line > 0.5"))))
    expect(figure(tab, "Cross-validated precision")).not_to_contain_text("%")
    low, high = map(float, tab.page.locator(".deciding span").first.inner_text()[:-3].split("\N{EN DASH}"))
    assert low - LINE[1] < LINE[0] < high + LINE[1]

    tab.click("Review the most doubtful")
    first = tab.open_star
    tab.press("i")
    second = tab.open_star
    tab.press("x")
    tab.click("Back to Classify")
    assert tab.where == EXAMPLES
    tab.click("Select the members")  # Which must not become the examples.
    tab.click("Classify")
    learned = mine.measurements.saved()["p_line"]
    assert set(learned.example_ids) == {first, *map(str, mine.select(EXAMPLES).source_id)}
    assert learned.counterexample_ids == (second,)
    expect(figure(tab, "Cross-validated precision")).to_contain_text("%")


def test_an_estimate_is_plotted_against_the_catalog_and_its_disagreements_are_a_cut(tab, mine):
    tab.tab("Measure", "Estimate")
    tab.choose("Column to estimate", "teff")
    tab.click("Estimate")
    expect(tab.page.get_by_role("img", name="teff_estimate against teff")).to_be_attached()
    expect(figure(tab, "Within one stated error")).to_have_text(f"{mine.estimate('teff').within_error:.0%}")
    tab.click("Select the stars that disagree")
    assert tab.selected == len(mine.select("abs(teff - teff_estimate) > 3 * teff_estimate_error"))


def test_an_audit_shows_completeness_and_takes_its_purity_from_review(tab, mine):
    tab.submit("Cut", "surprise > 3.5")
    tab.tab("Measure", "Audit")
    tab.choose("Feature to inject", "A Gaussian line")
    for label, value in zip(("Center", "FWHM"), LINE, strict=True):
        tab.page.get_by_label(label).fill(str(value))
    tab.submit("Strengths", "0.03")
    sample = mine.select("surprise > 3.5")
    kept = sample.last_audit()
    overall = kept.completeness.row(0, named=True)
    cell = tab.page.get_by_label("Completeness").locator("td.end").first
    assert cell.get_attribute("title").startswith(f"{overall['recovered']} of {overall['trials']};")

    tab.click(f"Review the {len(kept.drawn)} drawn")
    tab.press("i", "i", "i", "x")
    tab.click("Back to Audit")
    expect(figure(tab, "Purity")).to_have_text(re.compile(f"^{sample.last_audit().purity.low:.0%} to "))
    with tab.page.expect_download() as report:
        tab.click("Report for co-authors")
    assert "75% (3 of 4;" in report.value.path().read_text(encoding="utf-8")


def test_export_gives_the_recipe(tab, mine):
    tab.click("Export")
    tab.page.get_by_role("button", name="recipe").click()
    expect(tab.page.get_by_label("Recipe", exact=True)).to_have_value(mine.recipe())
    tab.press("Escape")


def test_routes_go_by_the_atlases_ranking_unless_told_otherwise(connect, marked):
    client, top = connect(marked.path, read_only=True), marked.top(3, "oddness")
    ids = list(map(str, top["source_id"]))
    assert client.post("queue", json={"limit": 3}).json()["ids"] == ids
    assert [row["source_id"] for row in client.post("table", json={"limit": 3}).json()["rows"]] == ids
    plane = {"x": {"column": "oddness"}, "y": {"column": "snr"}}
    marks = client.post("points", json=plane).json()
    assert [mark["x"] for mark in marks[:3]] == pytest.approx(top["oddness"].to_list())
