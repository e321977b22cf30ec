import re

import numpy as np
import pytest

import oddstar
from oddstar.errors import InputError
from tests.discovery.features import bump

BE_STARS = ["HD 202904", "HD 164284", "HD 5394", "HD 58343"]


@pytest.fixture(scope="module")
def atlas(simulated_atlas_path):
    return oddstar.open(simulated_atlas_path, read_only=True)


@pytest.fixture(scope="module")
def real(indo_us_atlas_path):
    return oddstar.open(indo_us_atlas_path, read_only=True)


@pytest.mark.parametrize("name", BE_STARS)
def test_real_be_stars_are_in_the_top_tenth_and_explained_as_emission(real, name):
    assert real.star(name)["oddness_rank"] <= 0.1 * len(real)
    assert real.explain(name).stretches[0].kind == "emission"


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


def test_requests_past_the_limits_are_refused(atlas):
    with pytest.raises(InputError, match="Ask for 1 to 5,000"):
        atlas.families(top=10**6)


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


def test_an_oddity_that_follows_a_fiber_is_said_to(simulated_npz, tmp_path):
    spectra = oddstar.read(simulated_npz).take(np.arange(600))
    number = np.arange(600)
    spectra.columns.update(fiber=number % 60, plate=number // 60)
    spectra.flux[number % 60 == 7] -= 0.3 * bump(spectra.wavelength, 857.5, 0.06)
    built = oddstar.build(spectra, tmp_path / "fibers", window=(855.5, 861), trees=8)
    summary = built.explain(spectra.source_id[67]).summary
    assert re.search(
        "follows the fiber: (9|10) of the 10 stars in fiber 7 have it, against . of the 590", summary
    )
    assert "plate" not in summary


def test_top_ranks_by_oddness_and_a_verdict_at_a_wavelength_is_a_cut(atlas):
    top = atlas.top(5)
    assert top["oddness_rank"].to_list() == [1, 2, 3, 4, 5]
    star = atlas.top(1, where="verdict = 'real feature' AND feature_wavelength BETWEEN 850 AND 867")
    assert atlas.explain(star["source_id"][0]).stretches[0].center == star["feature_wavelength"][0]


def test_velocities_are_columns_that_new_stars_get_too(writable_atlas_path):
    own = oddstar.open(writable_atlas_path)
    columns = own.measure_velocities()
    assert columns == ["velocity", "second_velocity", "double_lined", "broadening"]
    assert own.column("velocity").abs().median() < 1
    scores = own.score(own.stars.spectra(np.arange(5)))
    shared = [*columns, "oddness", "verdict", "feature_kind", "defects"]
    assert scores[shared].equals(own.table(np.arange(5), shared))
