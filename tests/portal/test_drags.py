"""Axes, and what a drag on them selects, in a browser."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect


@pytest.fixture
def tab(visit, public_url):
    return visit(public_url)


def middle(tab, panel):
    return np.reshape(tab.area(panel), (2, 2)).mean(axis=0)


def zoom_in(tab, panel, turns):
    tab.page.mouse.move(*middle(tab, panel))
    tab.page.mouse.wheel(0, -turns)
    expect(tab.page).to_have_url(re.compile("region"))
    tab.settle()


def set_limits(tab, low, high):
    tab.page.get_by_label("low limit").fill(str(low))
    tab.submit("high limit", str(high))


def test_a_log_axis_has_numbers_at_their_places_at_any_zoom(tab):
    tab.choose("Plot", "Teff-log g", "Right panel")
    for _ in range(4):
        values, pixels = tab.ticks("Right panel", "x")
        assert len(values) >= 2 and np.abs(np.diff(pixels)).min() > 30
        assert np.abs(np.polyval(np.polyfit(np.log(values), pixels, 1), np.log(values)) - pixels).max() < 1
        zoom_in(tab, "Right panel", 700)


def test_a_brush_past_the_edges_selects_the_stars_that_are_drawn_to_the_last(tab, atlas):
    tab.choose("Histogram column", "bp_rp")
    left, top, right, _ = tab.area("Histogram")
    tab.drag([(left + 0.5, top + 20), (right - 1, top + 20)])
    assert tab.selected == atlas.column("bp_rp").count()

    tab.click("Histogram options")
    set_limits(tab, 1, 1.5)
    tab.press("Escape")
    tab.drag([(left + 0.5, top + 20), (right + 15, top + 20)])
    assert tab.selected == len(atlas.select("bp_rp BETWEEN 1 AND 1.5"))


def test_a_box_or_lasso_past_the_edges_selects_only_stars_in_view(tab):
    zoom_in(tab, "Right panel", 500)
    in_view = int(tab.region("Right panel").get_by_text("in view").inner_text().split()[0].replace(",", ""))
    left, top, right, bottom = tab.area("Right panel")
    start, (right, bottom) = (left + 0.1, top + 0.1), (right + 15, bottom + 200)
    for tool, path in [
        ("Box", [start, (right, bottom)]),
        ("Lasso", [start, (right, top - 40), (right, bottom), (left - 200, bottom)]),
    ]:
        tab.click(tool)
        tab.drag(path)
        assert 0.98 * in_view <= tab.selected <= in_view < 1400


def test_a_slip_a_stroke_and_a_drag_ended_by_escape_leave_the_view_as_it_was(tab):
    tab.submit("Cut", "bp_rp > 1")
    tab.click("Lasso")
    selected = tab.selected
    x, y = tab.area("Right panel")[2] - 30, tab.area("Right panel")[3] - 15
    tab.drag([(x, y), (x + 5, y + 2)])
    tab.drag([(x, y), (x - 40, y)])
    assert tab.selected == selected < 1500

    chart = tab.page.get_by_role("figure", name="Flux").bounding_box()
    for tool, (x, y) in [
        ("Lasso", middle(tab, "Left panel")),
        ("Pan", middle(tab, "Histogram")),
        ("Pan", middle(tab, "Left panel")),
        ("Pan", (chart["x"] + 200, chart["y"] + 40)),
    ]:
        tab.click(tool)
        ticks = tab.ticks("Left panel", "x")
        tab.page.mouse.move(x, y)
        tab.page.mouse.down()
        tab.page.mouse.move(x + 50, y, steps=3)
        tab.press("Escape")
        tab.page.mouse.move(x + 50, y + 30, steps=3)
        tab.page.mouse.up()
        tab.settle()
        np.testing.assert_array_equal(tab.ticks("Left panel", "x"), ticks)
        assert tab.selected == selected
    expect(tab.page.get_by_role("button", name="Show all wavelengths")).to_be_disabled()


def test_a_limit_that_a_log_scale_cannot_have_is_refused_where_it_is_typed(tab):
    tab.click("Color options", "Left panel")
    tab.page.get_by_label("Log scale").check()
    tab.settle()
    set_limits(tab, 0, 1)
    expect(tab.page.get_by_role("dialog").get_by_role("alert")).to_contain_text("must be over 0")
    expect(tab.region("Left panel").locator("canvas")).to_be_visible()


def test_a_star_that_is_searched_for_comes_into_view(tab, atlas):
    zoom_in(tab, "Left panel", 1500)
    tab.page.keyboard.press("/")
    tab.page.keyboard.type(str(atlas.top(1, "map_x")["source_id"][0]))
    tab.press("Enter")
    spot = tab.region("Left panel").locator(".open-star").bounding_box()
    np.testing.assert_allclose([spot["x"], spot["y"]], middle(tab, "Left panel"), atol=12)
