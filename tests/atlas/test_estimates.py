from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import oddstar
from oddstar.cli.app import app
from oddstar.errors import InputError
from tests.atlas.marked_atlas import build_marked, marked_survey

WRONG = [0, 40, 80]


def test_a_column_is_carried_to_the_other_stars_with_errors_that_hold(own_marked):
    printed = CliRunner().invoke(app, ["estimate", str(own_marked.path), "TEFF"]).stdout
    assert printed.splitlines()[1].split()[:2] == ["teff", str(own_marked.column("teff").count())]
    others = own_marked.select("teff IS NULL AND teff_gspphot > 0").table()
    miss = (others["teff_estimate"] - others["teff_gspphot"]).abs()
    assert miss.median() < 0.25 * (others["teff_gspphot"] - others["teff_gspphot"].median()).abs().median()
    assert 0.6 < (miss <= others["teff_estimate_error"]).mean() < 0.76
    assert others["teff_estimate_outside"].mean() < 0.1

    spectra = own_marked.stars.spectra(np.arange(60))
    flux = spectra.flux.copy()
    flux[0] = 2 - flux[0]
    scored = oddstar.open(own_marked.path).score(replace(spectra, source_id=np.arange(60), flux=flux))
    unlabeled = own_marked.column("teff")[:60].is_null()
    np.testing.assert_allclose(
        scored["teff_estimate"].filter(unlabeled),
        own_marked.column("teff_estimate")[:60].filter(unlabeled),
        rtol=1e-4,
    )
    assert scored["teff_estimate_outside"][0]


def test_wrong_catalog_values_stand_out_and_noise_is_not_learned(own_marked):
    survey = marked_survey()
    teff = survey.columns["teff"].copy()
    teff[WRONG] *= 1.5
    noise = np.where(np.isnan(teff), np.nan, np.random.default_rng(0).normal(size=len(teff)))
    atlas = build_marked(
        own_marked.path, replace(survey, columns=survey.columns | {"teff": teff, "[x/h]": noise})
    )
    atlas.estimate("teff")
    suspects = atlas.select("abs(teff - teff_estimate) > 5 * teff_estimate_error").source_id
    assert set(survey.source_id[WRONG]) <= set(suspects)
    assert len(suspects) < 10
    found = atlas.estimate("[x/h]")
    assert found.columns[0] == "x_h_estimate"
    assert found.median_error > 0.9 * found.median_error_of_guess


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("mark", "classify"),
        ("source_id", "not a quantity"),
        ("added_in_build", "differing"),
        ("tef", "no column"),
    ],
)
def test_what_is_no_quantity_is_refused(marked, column, message):
    with pytest.raises(InputError, match=message):
        marked.estimate(column)


def test_an_estimate_is_the_same_however_the_stars_are_split_and_ordered(tmp_path, monkeypatch):
    def estimates(name, spectra):
        atlas = build_marked(tmp_path / name, spectra, min_snr=0)
        atlas.estimate("teff_gspphot")
        return atlas.table().sort("source_id").select("teff_gspphot", value="teff_gspphot_estimate")

    spectra = marked_survey(90, each=2)
    whole = estimates("whole", spectra)
    monkeypatch.setattr("oddstar.pipeline.run.PART_STARS", 37)
    split = estimates("split", spectra.take(np.arange(90)[::-1]))
    assert split.drop_nulls().equals(whole.drop_nulls())
    np.testing.assert_allclose(split["value"], whole["value"], rtol=1e-4)  # Others are predicted in float32.
