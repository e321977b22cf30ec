import numpy as np
import pytest

import oddstar
from oddstar.analysis.widths import WidthMeter
from oddstar.errors import InputError
from oddstar.portal.session import Build
from oddstar.portal.warming import warm_up
from oddstar.simulate.survey import add_noise, simulate
from oddstar.work.measurement_kinds import CALCIUM_SUM, noise_correlation
from tests.atlas.small_atlas import TWINS


@pytest.fixture(scope="module")
def simulated(simulated_atlas_path):
    return oddstar.open(simulated_atlas_path, read_only=True)


def test_cool_stars_split_in_two_by_a_slope_that_the_template_temperature_explains(simulated):
    first, second = simulated.select("abs_g < 5 AND bp_rp > 3").find_groups()
    assert "slope" in first.description
    comparison = first.selection.compare(second.selection)
    assert {"slope", "rv_template_teff"} <= set(comparison.columns["column"].head(3))
    assert "truth" not in comparison.columns["column"]
    assert set(comparison.stretches["difference"].sign()) == {-1, 1}

    simulated.measure_slope()
    a, b = (group.selection.histogram("slope", 200).counts for group in (first, second))
    assert not (a * b).any()
    assert len(simulated.select(second.selection.expression)) == b.sum() > 10


def test_calcium_is_stronger_in_real_supergiants_than_in_dwarfs_of_like_temperature(indo_us_atlas_path):
    atlas = oddstar.open(indo_us_atlas_path, read_only=True)
    assert atlas.measure_calcium() == ["ew_ca850", "ew_ca854", "ew_ca866", "ew_cat"]
    # By spectral class, since the library gives some dwarfs a supergiant's log g.
    supergiants = atlas.select("(sptype LIKE '%Ia%' OR sptype LIKE '%Ib%') AND sptype NOT LIKE '%II%'")
    for teff in (4000, 5000, 6000):
        alike = atlas.select(f"{teff} <= teff < {teff + 1000} AND feh > -0.5")
        comparison = (alike & supergiants).compare(alike & atlas.select("logg > 4"))
        (calcium,) = comparison.columns.filter(column="ew_cat").iter_rows(named=True)
        assert calcium["effect"] > 0.8
        assert calcium["first"] > 1.25 * calcium["second"]


def test_an_atlass_width_errors_match_the_simulated_surveys_noise(simulated):
    clean = simulate(1500, seed=3, noise=False)
    noisy = add_noise(clean, 4)
    meter = WidthMeter(clean.wavelength, CALCIUM_SUM.windows)
    widths, errors = meter.measure(noisy.flux, noisy.flux_error, noise_correlation(simulated.stars))
    assert np.nanstd((widths - meter.measure(clean.flux)[0]) / errors) == pytest.approx(1, abs=0.07)


def test_a_measurement_is_kept_and_never_redefined_silently(own, capsys):
    assert own.measure_width(854, 855.25) == ["ew_854_855p25", "ew_854_855p25_error"]
    own.measure_width(854, 855, "line")
    capsys.readouterr()
    reopened = oddstar.open(own.path)
    assert reopened.column("line").equals(own.column("line"))
    assert "Measuring" not in capsys.readouterr().err
    for name in ("line", "line_error", "number", "label", "../line"):
        with pytest.raises(InputError, match="name"):
            reopened.measure_width(856, 857, name)
    reopened.measurements.remove("line")
    assert "line_error" not in own.column_names


def test_a_damaged_measurement_is_made_again(own):
    own.measure_slope()
    (file,) = (own.path / "user" / "measurements").iterdir()
    file.write_bytes(file.read_bytes()[:100])
    assert oddstar.open(own.path).column("slope").equals(own.column("slope"))


def test_calcium_outside_the_window_is_refused_whole(own):
    with pytest.raises(InputError, match="cover 852 to"):
        own.measure_calcium()
    assert not own.measurements.saved()


def test_identical_groups_equal_a_count_of_distinct_rows(small):
    leaves = small.stars.leaves(np.arange(len(small)))
    sizes = np.unique(leaves, axis=0, return_counts=True)[1]
    groups = small.identical_groups()
    assert groups["stars"].to_list() == sorted(sizes[sizes > 1], reverse=True)
    members = [set(small.select(cut).table()["number"]) for cut in groups["cut"]]
    assert list(map(len, members)) == groups["stars"].to_list()
    assert any(set(TWINS) <= numbers for numbers in members)
    assert small.identical_groups(min_size=1000).is_empty()


def test_mutual_ranks_agree_with_each_stars_list_of_neighbors(small):
    ids = small.select("number IN (3, 7, 40, 99)").source_id
    pairs = small.mutual_ranks(ids)
    assert len(pairs) == 12
    for star, other, distance, rank, reverse in pairs.iter_rows():
        listed = small.neighbors(star, len(small), columns=[]).filter(source_id=other)
        assert (rank, distance) == listed.select("rank", "distance").row(0)
        assert reverse == pairs.filter(source_id=other, other_id=star)["rank"].item()


def test_map_quality_is_a_share_and_well_above_chance(simulated):
    (name,) = simulated.measure_map_quality()
    quality = simulated.column(name)
    assert 0 <= quality.min() <= quality.max() <= 1
    assert quality.mean() > 5 * 60 / len(simulated)


def test_comparing_needs_stars_on_both_sides(small):
    with pytest.raises(InputError, match="both sides"):
        small.select().compare()
    assert small.select("number = 1").compare("number = 2").stretches.is_empty()
    assert small.select("number < 3").find_groups() == small.select("FALSE").find_groups() == []


def test_a_comparison_with_the_rest_names_the_column_of_the_cut(small):
    best = small.select("kind = 'odd'").compare().columns.row(0, named=True)
    assert (best["column"], best["effect"], best["summary"]) == ("kind", 1, "kind is odd (100% vs 0%)")


def test_the_review_queue_learns_from_the_saved_labels(own):
    first = own.queue()["source_id"][0]
    own.labels.set(first, "interesting")
    assert own.queue().select("source_id", "label").row(-1) == (first, "interesting")
    assert len(own.queue("number < 9")) == 9


def test_a_warmed_atlas_is_unchanged(own):
    warm_up(Build(own))
    assert own.columns.revision() == ""
