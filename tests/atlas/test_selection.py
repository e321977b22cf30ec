import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st

import oddstar
from oddstar.errors import InputError
from tests.atlas.small_atlas import STARS, TWINS, build_small, small_survey


def numbers(selection):
    return sorted(selection.table(["number"])["number"])


def test_a_cut_gives_rows_ids_and_a_table(small):
    chosen = small.select("2 <= Number < 6 AND kind = 'odd'")
    assert numbers(chosen) == [3, 5]
    assert sorted(chosen.source_id) == sorted(small_survey().source_id[[3, 5]])
    assert chosen.table().columns == small.column_names
    assert len(small.select()) == STARS


def test_an_unknown_column_is_named_with_the_likely_one(small):
    with pytest.raises(InputError, match=r"'wierdness'.*Did you mean weirdness"):
        small.select("wierdness > 0.5")


CUTS = [
    "",
    "patchy > 8",
    "patchy < 4 OR kind = 'odd'",
    "polygon(number, patchy, 0, 0, 99, 0, 50, 20)",
    "map_x > map_y",
]
STEPS = {"&": set.__and__, "|": set.__or__, "-": set.__sub__}


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("&|-~"), st.sampled_from(CUTS)), max_size=8))
def test_selections_behave_as_sets_and_their_expression_reproduces_them(small, steps):
    chosen, expected = small.select("number < 90"), set(range(90))
    for step, cut in steps:
        other = small.select(cut)
        if step == "~":
            chosen, expected = ~chosen, set(range(STARS)) - expected
        else:
            chosen = {"&": chosen & other, "|": chosen | other, "-": chosen - other}[step]
            expected = STEPS[step](expected, set(numbers(other)))
    assert numbers(chosen) == sorted(expected) == numbers(small.select(chosen.expression))


def test_subtracting_keeps_stars_without_a_value(small):
    assert numbers(small.select("number < 5") - small.select("patchy > 0")) == [0, 3]


def test_listed_ids_are_exact_and_those_not_found_are_reported(small):
    first, second = small_survey().source_id[:2].tolist()
    chosen = small.select_ids([f"Gaia DR3 {first}", second, second + 1])
    assert numbers(chosen) == [0, 1]
    assert chosen.missing_ids == small.select(chosen.expression).missing_ids == [str(second + 1)]
    assert len(small.select_ids([])) == 0
    with pytest.raises(InputError, match="float"):
        small.select_ids([float(first)])


def test_text_ids_work_in_cuts_groups_and_labels(tmp_path):
    names = np.array([f"BD+{number} O'Neil" for number in range(STARS - 2)] + ["7", "007"])
    atlas = build_small(tmp_path / "atlas", replace(small_survey(), source_id=names, flux_error=None))
    atlas.groups.save("few", atlas.select_ids(["BD+4 O'Neil", "007"]))
    atlas.labels.set("7", "seven")
    assert numbers(atlas.select("in_group('few') OR label = 'seven'")) == [4, STARS - 2, STARS - 1]
    assert numbers(atlas.select("source_id = 7 OR source_id LIKE 'BD+2 %'")) == [2, STARS - 2]
    assert atlas.measure_width(854, 855) == ["ew_854_855"]
    assert np.isfinite(atlas.neighborhood("007", 20).residual).all()


def test_top_and_pages_are_ranked_within_the_cut(small):
    top = small.top(3, by="patchy", where="kind = 'even'", columns=["number"])
    assert top.select("rank", "number").rows() == [(1, 158), (2, 154), (3, 152)]
    assert len(small.top(999, by="patchy")) == small.column("patchy").count()
    page = small.select("number > 9").page("number", descending=False, offset=20, limit=2)
    assert page.select("rank", "number").rows() == [(21, 30), (22, 31)]
    assert small.select("number > 9").rank_of(page["source_id"][1], "number", descending=False) == 22
    assert small.select("FALSE").page().is_empty()
    assert small.top(STARS).select(pl.col("rank") == pl.col("oddness_rank")).to_series().all()
    by_weirdness = small.top(STARS, by="weirdness")
    assert by_weirdness.select(pl.col("rank") == pl.col("weirdness_rank")).to_series().all()


def test_neighbors_keep_a_catalogs_own_distance_apart(small):
    star = small_survey().source_id[TWINS[0]]
    table = small.neighbors(star, 10)
    assert set(table.filter(distance=0)["number"]) >= set(TWINS[1:])
    assert star not in table["source_id"]
    assert (table["catalog_distance"] == 10 * table["number"]).all()
    assert set(small.select(f"neighbors('{star}', 10)").source_id) == {star, *table["source_id"]}


def test_a_star_is_set_against_the_median_of_its_neighbors(small):
    star = small.stars.source_id[7]
    around = small.neighborhood(star, 21)
    rows = small.stars.rows_of(small.neighbors(star, 21)["source_id"])
    np.testing.assert_allclose(
        around.stack.median, np.nanmedian(small.stars.spectra(rows).flux, axis=0), 1e-6
    )
    np.testing.assert_array_equal(around.flux, small.spectrum(star).flux[0])


def test_a_stack_is_exact_unless_a_sample_is_asked_for(small):
    chosen = small.select("kind = 'odd'")
    np.testing.assert_allclose(
        chosen.stack().median, np.nanmedian(small.stars.spectra(chosen.rows).flux, 0), 1e-6
    )
    sampled = chosen.stack(max_stars=11)
    assert (sampled.stars, sampled.selected) == (11, 80)
    assert set(chosen.sample(11)) < set(chosen.sample(30)) < set(chosen.rows)
    with pytest.raises(InputError, match="no stars"):
        small.select("FALSE").stack()


def test_histograms_of_two_selections_share_their_bins(small):
    low, high = (small.select(cut).histogram("patchy", 4) for cut in ("number < 60", "number >= 60"))
    np.testing.assert_array_equal(low.edges, high.edges)
    assert (low.missing, low.counts.sum(), high.counts[0]) == (20, 40, 0)


def test_an_export_says_how_it_was_selected_and_measured(own, tmp_path):
    own.groups.save("early", "number < 50")
    own.measure_width(854, 855, "line")
    chosen = own.select("in_group('early') AND map_x > map_y - 100")
    chosen.export(tmp_path / "stars.ecsv")
    table = Table.read(tmp_path / "stars.ecsv")
    assert (
        list(table["source_id"])
        == list(own.select(table.meta["selection"]).source_id)
        == list(chosen.source_id)
    )
    assert json.loads(table.meta["groups"]) == {"early": "number < 50"}
    assert "854-855 nm" in table.meta["measurements"]
    assert (table["line"].unit, table.meta["simulated"]) == ("nm", "true")
    assert chosen.to_bytes("ecsv") == (tmp_path / "stars.ecsv").read_bytes()


def test_an_exported_stack_has_the_calcium_line_at_its_wavelength(small, tmp_path):
    small.select().export_stack(tmp_path / "stack.parquet")
    deepest = pl.read_parquet(tmp_path / "stack.parquet").sort("median").row(0, named=True)
    assert deepest["wavelength"] == pytest.approx(854.444, abs=0.011)


def test_the_python_of_a_selection_makes_it_again(small):
    chosen, names = small.select("""kind != 'it''s "odd"\\' AND map_y > map_x"""), {}
    exec(chosen.python(), names)
    assert numbers(names["selection"]) == numbers(chosen)


def test_an_unknown_build_setting_is_refused_before_any_work(tmp_path):
    with pytest.raises(TypeError, match="tres"):
        oddstar.build(small_survey(), tmp_path / "atlas", tres=5)
    assert not (tmp_path / "atlas").exists()
