from dataclasses import replace

import numpy as np
import pytest

from benchmarks.discovery.planting import in_window
from oddstar.discovery.explanation import find_departures
from oddstar.discovery.fitting import fit_discovery
from oddstar.simulate.blemishes import DEFECTS
from oddstar.simulate.population import ORDINARY
from oddstar.simulate.survey import simulate
from oddstar.spectra.spectra import Origin, Spectra
from tests.discovery.features import bump, explained, plus, prepared, scored, usual

NAMES = {"bad_column": "bad pixel"}


@pytest.fixture(scope="module")
def blemished():
    stars = in_window(simulate(2000, 8, defects=True))
    stars = prepared(stars.take(np.random.default_rng(0).permutation(2000)))
    stars = stars.take(stars.columns["truth"] == ORDINARY)
    model = fit_discovery(stars)
    return stars, model, scored(model, stars)


@pytest.mark.parametrize("defect", DEFECTS)
def test_a_defect_is_named_and_does_not_lift_its_star(blemished, defect):
    stars, _, table = blemished
    theirs = table.filter(stars.columns["true_defect"] == defect)
    assert theirs["defects"].str.contains(NAMES.get(defect, defect.replace("_", " "))).sum() > 0.7 * len(
        theirs
    )
    assert (theirs["oddness"] > table["oddness"].quantile(0.95)).mean() < 0.2
    assert (theirs["verdict"] == "real feature").mean() < 0.1


def test_sound_stars_are_seldom_said_to_have_a_defect(blemished):
    stars, _, table = blemished
    assert table.filter(stars.columns["true_defect"] == "")["defects"].is_not_null().mean() < 0.005


@pytest.mark.parametrize("defect", DEFECTS)
def test_a_defect_hides_no_feature_elsewhere_and_the_flux_stays_as_it_is(blemished, defect):
    stars, model, _ = blemished
    theirs = stars.take(stars.columns["true_defect"] == defect)
    theirs = plus(theirs, -0.25 * bump(stars.wavelength, 857.5, 0.06))
    before = theirs.flux.copy()
    found = scored(model, theirs)
    assert (
        (found["verdict"] == "real feature") & (abs(found["feature_wavelength"] - 857.5) < 0.1)
    ).sum() > 0.8 * len(theirs)
    np.testing.assert_array_equal(theirs.flux, before)


@pytest.mark.parametrize(
    ("center", "width", "height", "text"),
    [
        (858.0, 0.005, 0.4, "cosmic ray at 858.0"),
        (847.5, 0.06, -0.3, "noisy end"),
        (856.0, 0.008, -0.9, "bad pixel at 856.0"),
    ],
)
def test_even_a_clean_survey_knows_what_cannot_have_come_through_the_spectrograph(
    model, giants, center, width, height, text
):
    found = explained(model, plus(giants, height * bump(giants.wavelength, center, width)))
    assert usual(star.verdict for star in found) == "likely artifact"
    assert usual(star.defects[0].text[: len(text)] for star in found) == text
    assert found[0].defects[0].text in str(found[0])


@pytest.fixture(scope="module")
def coarse():
    """Featureless stars whose cosmic rays are as wide as lines, and the survey's model."""
    rng, wavelength = np.random.default_rng(1), np.geomspace(460, 860, 2700)
    flux = rng.normal(1, 0.01, (500, len(wavelength)))
    for row in range(100):
        flux[row] += rng.uniform(0.1, 1) * bump(np.arange(2700), rng.uniform(20, 2680), 1)
    flux += np.outer(rng.normal(0, 0.05, 500) * (rng.random(500) < 0.3), bump(wavelength, 557.89, 0.13))
    origin = Origin(resolving_power=1800)
    stars = prepared(Spectra(np.arange(500), wavelength, flux.astype("f4"), origin=origin))
    return stars.take(np.arange(200, 212)), fit_discovery(stars.take(rng.permutation(500)))


def lines(wavelength, redshift, heights):
    return sum(
        height * bump(wavelength, center * (1 + redshift), center * 2.4e-4)
        for center, height in heights.items()
    )


@pytest.mark.parametrize(
    ("heights", "verdict", "kind"),
    [
        ({701.0: 0.5}, "likely artifact", "cosmic ray"),
        ({557.89: 0.9}, "likely artifact", "sky residual"),
        ({656.46: 0.5}, "real feature", None),
    ],
)
def test_where_narrow_peaks_are_common_only_their_place_tells_them_apart(coarse, heights, verdict, kind):
    stars, model = coarse
    found = scored(model, plus(stars, lines(stars.wavelength, 0, heights)))
    assert usual(found["verdict"]) == verdict
    assert kind is None or usual(found["defects"]) == kind


def test_lines_that_share_a_redshift_are_real_and_reported_as_such(coarse):
    stars, model = coarse
    galaxy = lines(stars.wavelength, 0.1234, {656.46: 0.5, 658.53: 0.2, 500.82: 0.25, 486.27: 0.15})
    star = find_departures(model, plus(stars, galaxy).take([0]), 500)
    assert star.verdict == "real feature"
    assert star.redshift == pytest.approx(0.1234, abs=1e-4)
    assert "share a redshift of 0.1234" in star.summary
    assert star.stretches[0].description == "emission at H alpha 737.5 nm"


def test_a_sky_line_is_sought_where_it_was_observed(coarse):
    stars, model = coarse
    moved = replace(
        plus(stars, lines(stars.wavelength, -1e-3, {557.89: 0.9})), applied_velocity=np.full(12, 300.0)
    )
    assert usual(scored(model, moved)["defects"]) == "sky residual"
