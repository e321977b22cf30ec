import numpy as np
import polars as pl
import pytest

import oddstar
from oddstar.atlas import likeness
from oddstar.errors import InputError

BE_STARS = {"HD 164284", "HD 5394"}


@pytest.fixture(scope="module")
def atlas(simulated_atlas_path):
    return oddstar.open(simulated_atlas_path, read_only=True)


def queue(atlas, liked=(), disliked=(), other=(), rows=None, count=10):
    words = ["Interesting"] * len(liked) + ["not interesting"] * len(disliked) + ["giant?"] * len(other)
    labels = pl.DataFrame({"source_id": [*liked, *disliked, *other], "label": words})
    return likeness.queue(atlas.columns, labels, rows, count)


def test_examples_of_a_feature_lead_to_its_other_stars_whatever_their_type(marked):
    lines = marked.select("mark = 'emission'")
    assert np.ptp(lines.table()["rv_template_teff"].to_numpy()) > 2000
    found = likeness.more_like(marked.columns, lines.rows[:3], 60)
    assert "feature" in found.shared
    sure = found.table.filter("beyond_chance")
    assert set(lines.rows[3:]) <= set(sure["row"])
    assert len(sure) < 1.5 * len(lines)
    assert f"after the first {len(sure)}" in found.summary
    assert set(marked.more_like(lines.source_id[0], len(lines) - 1)["row"]) == set(lines.rows[1:])


def test_examples_of_a_type_lead_to_that_type(atlas):
    hot = atlas.select("rv_template_teff > 8000")
    found = likeness.more_like(atlas.columns, hot.sample(5), 20)
    assert found.shared == "type"
    assert hot.mask[found.table["row"]].mean() >= 0.9
    assert found.table["likeness"].is_sorted(descending=True)


def test_random_examples_are_mostly_said_to_share_nothing(atlas):
    draws = np.random.default_rng(0).choice(len(atlas), (16, 8), replace=False)
    found = [likeness.more_like(atlas.columns, rows, 10) for rows in draws]
    assert sum(one.shared == "nothing" and not one.table["beyond_chance"].any() for one in found) >= 13


def test_ids_and_selections_give_the_same_stars_in_any_order(marked):
    examples = marked.select_ids(marked.select("mark = 'trough'").source_id[:4])
    found = marked.more_like(examples, 20)
    assert found.equals(marked.more_like([*map(str, examples.source_id[::-1]), examples.source_id[0]], 20))
    assert not examples.mask[found["row"]].any()


@pytest.mark.parametrize("cut", ["rv_template_teff > 8000", "mark = 'emission'"])
def test_the_shortlist_of_a_large_atlas_loses_none_of_the_best(marked, monkeypatch, cut):
    examples = marked.select_ids(marked.select(cut).source_id[:3])
    whole = marked.more_like(examples, 12)["row"].to_list()
    monkeypatch.setattr(likeness, "_SHORTLIST", 40)
    assert marked.more_like(examples, 12)["row"].to_list() == whole


def test_one_real_be_star_leads_to_the_others_with_broad_lines(indo_us_atlas_path):
    real = oddstar.open(indo_us_atlas_path, read_only=True)
    assert set(real.more_like("HD 202904", 5)["source_id"]) >= BE_STARS
    assert set(queue(real, ["HD 202904"], count=5)["source_id"]) >= BE_STARS


def test_the_queue_starts_as_the_ranking_and_puts_labeled_stars_last(atlas):
    ranking = atlas.top(10, by="oddness" if "oddness" in atlas.column_names else "surprise")[
        "source_id"
    ].to_list()
    assert atlas.queue(count=10)["source_id"].to_list() == ranking
    listed = queue(atlas, other=[*ranking[:2], 12345], count=len(atlas))
    assert listed["source_id"].to_list()[:8] == ranking[2:]
    assert listed.tail(2).select("source_id", "label").rows() == [(star, "giant?") for star in ranking[:2]]


def test_a_thumb_up_brings_its_kind_first_and_a_thumb_down_sends_another_away(marked):
    lines, troughs = marked.select("mark = 'emission'"), marked.select("mark = 'trough'")
    assert troughs.mask[marked.queue(count=60)["row"]].sum() > 10
    listed = queue(marked, lines.source_id[:1], troughs.source_id[:2], count=60)["row"]
    assert lines.mask[listed[: len(lines) - 1]].all()
    assert not troughs.mask[listed].any()


def test_a_queue_within_a_cut_holds_only_its_stars(atlas):
    liked, rows = atlas.stars.source_id[:1], atlas.select("bp_rp < 1").rows
    assert sorted(queue(atlas, liked, rows=rows, count=len(atlas))["row"]) == rows.tolist()
    assert queue(atlas, liked, rows=rows[:0]).is_empty()


def test_requests_past_the_limits_are_refused(atlas):
    for ask in (lambda: atlas.more_like(atlas.stars.source_id[0], 0), lambda: atlas.queue(count=-1)):
        with pytest.raises(InputError, match="Ask for 1 to 5,000"):
            ask()
    for examples in ([], atlas.select()):
        with pytest.raises(InputError, match="some of the stars"):
            atlas.more_like(examples)
