import numpy as np
import polars as pl
import pytest

import oddstar
from oddstar.atlas import outliers
from oddstar.atlas.outliers import Oddities
from oddstar.errors import InputError
from tests.discovery.features import bump

BE_STARS = ["HD 202904", "HD 164284", "HD 5394", "HD 58343"]


@pytest.fixture(scope="module")
def atlas(simulated_atlas_path):
    return oddstar.open(simulated_atlas_path, read_only=True)


@pytest.fixture(scope="module")
def real(indo_us_atlas_path):
    return oddstar.open(indo_us_atlas_path, read_only=True)


def labeled(ids, label):
    return pl.DataFrame({"source_id": ids, "label": [label] * len(ids)})


@pytest.mark.parametrize("name", BE_STARS)
def test_real_be_stars_are_in_the_top_five_percent_and_explained_as_emission(real, name):
    assert real.star(name)["surprise_rank"] <= 0.05 * len(real)
    found = real.explain(name)
    assert (found.verdict, found.stretches[0].kind) == ("real feature", "emission")


def test_one_real_be_star_leads_to_the_others_with_broad_lines(real):
    others = {"HD 164284", "HD 5394"}
    assert others <= set(real.more_like("HD 202904", 5)["source_id"])
    assert others <= set(real.oddities.queue(labeled(["HD 202904"], "Interesting"), count=5)["source_id"])


def test_an_explanation_agrees_with_the_atlas(atlas):
    star = atlas.top(1, by="surprise").row(0, named=True)
    found = atlas.explain(star["source_id"])
    assert found.surprise == pytest.approx(star["surprise"], rel=1e-6)
    assert found.forest_share.sum() == pytest.approx(1)
    assert found.stretches[0].text in str(found)
    np.testing.assert_array_equal(found.flux, atlas.spectrum(star["source_id"]).flux[0])


def test_families_hold_each_significant_star_once_with_its_mean_residual(atlas):
    families = atlas.families(count=5)
    rows = np.concatenate([family.rows for family in families])
    assert sorted(rows) == atlas.select("surprise >= 3.5").rows.tolist()
    assert [family.number for family in families] == list(range(1, len(families) + 1))
    assert len(families) <= 5
    first = families[0]
    np.testing.assert_array_equal(first.source_id, atlas.stars.source_id[first.rows])
    explained = np.nanmean(
        [(star.flux - star.expected) for star in map(atlas.explain, first.source_id)], axis=0
    )
    assert np.corrcoef(first.residual[50:-50], explained[50:-50])[0, 1] > 0.5


def test_the_queue_starts_as_the_ranking_and_puts_labeled_stars_last(atlas):
    ranking = atlas.top(10, by="surprise")["source_id"].to_list()
    assert atlas.queue(count=10)["source_id"].to_list() == ranking
    queue = atlas.oddities.queue(labeled([*ranking[:2], 12345], "carbon star?"), count=len(atlas))
    assert queue["source_id"].to_list()[:8] == ranking[2:]
    assert queue.tail(2).select("source_id", "label").rows() == [
        (star, "carbon star?") for star in ranking[:2]
    ]


def test_a_queue_within_a_cut_holds_only_its_stars(atlas):
    liked = labeled(atlas.top(1, by="surprise")["source_id"], "interesting")
    rows = atlas.select("bp_rp < 1").rows
    assert sorted(atlas.oddities.queue(liked, rows, len(atlas))["row"]) == rows.tolist()
    assert atlas.oddities.queue(liked, rows[:0]).is_empty()


def test_a_large_atlas_is_searched_among_its_most_surprising_stars_for_any_star(atlas, monkeypatch):
    monkeypatch.setattr(outliers, "POOL", 40)
    dullest = atlas.stars.source_id[atlas.column("surprise").arg_min()]
    found = Oddities(atlas.stars).more_like(dullest, 40)
    assert set(found["source_id"]) == set(atlas.top(40, by="surprise")["source_id"])
    assert found["similarity"].is_sorted(descending=True)


def test_an_odd_star_below_the_most_surprising_is_also_matched_with_its_peers(atlas, monkeypatch):
    star = atlas.top(15, by="surprise")["source_id"][-1]
    best = atlas.more_like(star, 1)["source_id"][0]
    monkeypatch.setattr(outliers, "POOL", 12)
    found = Oddities(atlas.stars).more_like(star, 12)
    assert found["source_id"][0] == best
    assert found["source_id"].is_unique().all()
    assert found["surprise"].min() < atlas.star(star)["surprise"]


def test_requests_past_the_limits_are_refused(atlas):
    star = atlas.stars.source_id[0]
    for ask in (
        lambda: atlas.families(top=10**6),
        lambda: atlas.more_like(star, 0),
        lambda: atlas.queue(count=-1),
    ):
        with pytest.raises(InputError, match="Ask for 1 to 5,000"):
            ask()


def test_a_window_on_one_line_sees_that_line_alone(simulated_npz, tmp_path):
    spectra = oddstar.read(simulated_npz).take(slice(600))
    teff, logg = spectra.columns["rv_template_teff"], spectra.columns["logg_gspphot"]
    inside, outside = np.flatnonzero((teff == 4750) & (logg < 3))[:2]
    spectra.flux[inside] += bump(spectra.wavelength, 854.444, 0.06)
    spectra.flux[outside] += bump(spectra.wavelength, 866.452, 0.06)
    line = oddstar.build(spectra, tmp_path / "line", window=(853.4, 855.5), trees=8)
    assert line.explain(spectra.source_id[inside]).stretches[0].description == "emission at Ca II 854.4 nm"
    assert line.star(spectra.source_id[inside])["surprise_rank"] <= 6
    assert line.explain(spectra.source_id[outside]).stretches == ()


def test_a_familys_mean_residual_leaves_out_the_bins_that_its_stars_lack(simulated_npz, tmp_path):
    spectra = oddstar.read(simulated_npz).take(slice(600))
    odd = np.flatnonzero(spectra.columns["rv_template_teff"] == 4750)[:8]
    spectra.flux[odd] += bump(spectra.wavelength, 857.5, 0.06)
    peak = np.abs(spectra.wavelength - 857.5).argmin()
    spectra.flux[odd[:4], peak] = spectra.flux[odd, peak + 50] = np.nan
    built = oddstar.build(spectra, tmp_path / "gaps", window=(856, 860), trees=8)
    (family,) = (one for one in built.families() if spectra.source_id[odd[0]] in one.source_id)
    peak = np.abs(family.wavelength - 857.5).argmin()
    assert family.residual[peak] == pytest.approx(family.residual[[peak - 1, peak + 1]].mean(), rel=0.15)
    assert np.isnan(family.residual[peak + 50])
