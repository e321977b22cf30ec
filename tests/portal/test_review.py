"""Labeling in a browser, where no label may be lost or land on another star."""

import io
from contextlib import ExitStack

import polars as pl
import pytest
from playwright.sync_api import expect

import oddstar
from oddstar.portal.access import Access
from oddstar.portal.server import Server
from oddstar.work.labels import Label

THUMBS = {"i": "interesting", "x": "not interesting"}
# Each star whose heading has been in the page, as `seen`.
_WATCH_STARS = """() => {
    window.seen = new Set();
    const heading = () => document.querySelector("section[aria-label=Star]:has(canvas) h2");
    const note = () => seen.add(heading()?.textContent);
    note();
    new MutationObserver(note).observe(document, { subtree: true, childList: true, characterData: true });
}"""


@pytest.fixture
def mine(writable_atlas_path):
    return oddstar.open(writable_atlas_path)


@pytest.fixture
def top(mine):
    return mine.top(120, mine.ranking)["source_id"].cast(pl.String).to_list()


def said(atlas):
    rows = (
        atlas.labels.table().cast(pl.String).fill_null("").select("source_id", "thumb", "star_class", "note")
    )
    return {star: Label(*label) for star, *label in rows.iter_rows()}


def test_a_hundred_unlabeled_stars_typed_through_at_once_each_get_their_thumb_on_screen(owner, mine, top):
    owner.submit("Cut", f"{mine.columns.user_columns['label']} IS NULL")
    owner.tab("Review")
    owner.page.evaluate(_WATCH_STARS)
    owner.page.get_by_label("Stars to review").select_option(
        label="Selection"
    )  # The keys do not wait for it.
    keys = ("xixxi" * 21)[:102]
    owner.page.keyboard.type(keys)
    owner.settle()
    assert said(mine) == {star: Label(THUMBS[key]) for star, key in zip(top, keys, strict=False)}
    assert set(top[:102]) < set(owner.page.evaluate("[...seen]"))
    owner.reload()
    assert owner.open_star == top[102]


def test_on_a_slow_network_text_goes_to_the_star_that_the_keys_led_to_and_undo_takes_it_back(
    owner, mine, top
):
    mine.labels.set(top[8], note="earlier")
    owner.delay(300)
    owner.page.get_by_role("tab", name="Review").click()
    owner.page.keyboard.type("jnis it a mix\ntcarbon star\nixjjjjjnlater\ntMira\nktS\ntMira\n")
    owner.settle()
    before = {top[1]: Label("interesting", "carbon star", "is it a mix"), top[2]: Label("not interesting")}
    later = {top[7]: Label(star_class="Mira"), top[8]: Label("", "Mira", "earlier\nlater")}
    assert said(mine) == before | later
    assert len(mine.select(f"{mine.columns.user_columns['label']} = 'interesting'")) == 1

    owner.page.keyboard.type("gjnin the gallery\ni")
    owner.settle()
    expect(owner.region("Gallery").locator(".tile[aria-current=true]")).to_contain_text(top[9])
    expect(owner.region("Gallery").locator(".tile[aria-current=true]")).to_be_in_viewport()
    assert said(mine)[top[8]] == Label("interesting", "Mira", "earlier\nlaterin the gallery")
    owner.press("Control+z", "Control+z")
    assert said(mine) == before | later
    owner.press("Control+Shift+z")
    expect(owner.page.get_by_label("Note", exact=True)).to_have_value("earlier\nlaterin the gallery")


def test_the_learned_queue_is_pythons_and_ends(owner, mine):
    cut = f"{mine.ranking}_rank <= 5"
    owner.submit("Cut", cut)
    owner.tab("Review")
    owner.choose("Stars to review", "Selection")
    owner.choose("Order", "Learned from labels")
    first = owner.open_star
    assert first == str(mine.queue(cut)["source_id"][0])
    owner.press("i")
    second, learned = owner.open_star, mine.queue(cut)["source_id"].cast(pl.String).to_list()
    rest = [star for star in learned if star not in (first, second)]
    expect(owner.region("Queue").locator(".item span.clip")).to_have_text([first, second, *rest])
    owner.page.keyboard.type("x" * 8)
    owner.settle()
    expect(owner.page.get_by_text("End of the queue")).to_be_visible()
    thumbs = dict.fromkeys(learned, Label("not interesting")) | {first: Label("interesting")}
    assert said(mine) == thumbs


def test_work_done_while_the_server_is_down_is_shown_as_unsaved_and_saved_when_it_is_back(visit, mine, top):
    with ExitStack() as servers:
        first = servers.enter_context(Server(mine.path, Access()))
        tab = visit(first.link)
        tab.tab("Review")
        first.close()
        tab.page.keyboard.type("nwritten offline\ni")
        expect(tab.page.get_by_label("Labels are")).to_have_text("Not saved")
        expect(tab.page.locator(".notice")).to_contain_text("The labels of 1 star are not saved yet")
        assert said(mine) == {}

        second = servers.enter_context(Server(mine.path, Access(), first.port))
        expect(tab.page.locator(".notice")).to_contain_text("needs its token")
        visit(second.link, like=tab)
        expect(tab.page.get_by_label("Labels are")).to_have_text("Saved")
        expect(tab.page.get_by_role("alert")).to_have_count(0)
        assert said(mine) == {top[0]: Label("interesting", note="written offline")}
        tab.faults[:] = [fault for fault in tab.faults if "Failed to load resource" not in fault]
        tab.page.context.close()


def test_a_page_cannot_label_another_atlas_and_a_refused_label_holds_up_no_other(connect, mine, top):
    client = connect(mine.path)
    changes = [{"source_id": star, "thumb": "interesting"} for star in ("404", top[0])]
    assert client.put("labels", json={"atlas": "another", "changes": changes}).status_code == 409
    answer = client.put(
        "labels", json={"atlas": client.get("atlas").json()["key"], "changes": changes}
    ).json()
    assert (answer["labels"][0], answer["problem"]) == (None, "The atlas has no star 404.")
    assert said(mine) == {top[0]: Label("interesting")}


def test_a_long_note_of_several_lines_survives_another_writer_and_downloads_without_a_label(owner, mine, top):
    owner.tab("Review")
    mine.labels.set(top[0], note="from another tab")
    owner.page.get_by_label("Note", exact=True).fill("a" * 5000)
    owner.press("Shift+Enter", "b", "Enter")
    note = f"from another tab\n{'a' * 5000}\nb"
    expect(owner.page.get_by_label("Note", exact=True)).to_have_value(note)
    content, _ = owner.download("Download labels and notes", "Parquet")
    assert pl.read_parquet(io.BytesIO(content))["note"].to_list() == [note]
