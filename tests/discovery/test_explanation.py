import numpy as np
import pytest

from tests.discovery.features import bump, explained, plus, scored, usual, with_feature


@pytest.mark.parametrize(
    ("center", "width", "height", "description", "verdict"),
    [
        (854.444, 0.06, 1.3, "emission at Ca II 854.4 nm", "real feature"),
        (854.444, 0.04, 0.4, "filled core at Ca II 854.4 nm", "real feature"),
        (862.314, 0.19, -0.15, "absorption at DIB 862.3 nm", "real feature"),
        (860.07, 0.3, 0.1, "emission at Paschen 14 860.1 nm", "real feature"),
        (867.1, 0.05, 0.25, "emission at 867.10 nm (nearest line: ", "real feature"),
        (859.0, 2.0, -0.08, "broad deficit", "rare but smooth"),
    ],
)
def test_a_feature_is_named_and_judged(model, giants, center, width, height, description, verdict):
    found = explained(model, plus(giants, height * bump(giants.wavelength, center, width)))
    assert usual(star.stretches[0].description[: len(description)] for star in found) == description
    assert usual(star.verdict for star in found) == verdict
    assert usual(star.stretches[0].low <= center <= star.stretches[0].high for star in found)
    assert usual(star.stretches[0].sign for star in found) == np.sign(height)


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_a_line_that_is_only_shallower_is_never_called_emission(model, giants, share):
    line = bump(giants.wavelength, 866.452, 0.3) * (1 - giants.flux)
    found = explained(model, plus(giants, share * line))
    assert usual(star.stretches[0].line for star in found) == "Ca II 866.5 nm"
    assert not any(stretch.kind == "emission" for star in found for stretch in star.stretches)


def test_the_expected_spectrum_is_not_pulled_by_the_feature(model, giants):
    change = 0.3 * bump(giants.wavelength, 860.07, 0.3)
    for star, before in zip(explained(model, plus(giants, change)), giants.flux, strict=False):
        assert abs(np.mean((star.expected - before)[change > 0.1])) < 0.015
        assert star.stretches[0].amplitude == pytest.approx(0.3, abs=0.07)


def test_significance_and_noise_are_stated_truly(model, giants):
    found = explained(model, with_feature(giants, -bump(giants.wavelength, 853.3, 0.04), 14))
    assert 11 < np.median([star.stretches[0].significance for star in found]) < 15
    assert found[0].stretches[0].text.endswith(f"{found[0].stretches[0].significance:.0f} sigma")
    assert np.nanmedian([star.noise for star in found] / giants.flux_error[:12]) == pytest.approx(1, abs=0.1)


def test_a_barely_significant_feature_is_said_to_be_possibly_chance(model, giants):
    stars = with_feature(giants, -bump(giants.wavelength, 853.3, 0.04), 5.3)
    doubtful = stars.take((scored(model, stars)["verdict"] == "possible feature").to_numpy())
    assert "one star in a hundred" in explained(model, doubtful.take([0] * 12))[0].summary


def test_a_well_predicted_star_is_consistent_with_noise(model, giants):
    found = explained(model, giants)
    assert usual((star.verdict, star.stretches, star.defects) for star in found) == (
        "consistent with noise",
        (),
        (),
    )


def test_a_member_of_a_rare_class_is_told_how_many_share_it_and_what_sets_it_apart(model, survey):
    members = survey.take((scored(model, survey)["verdict"] == "rare class").to_numpy())
    assert len(members) >= 3
    for star in explained(model, members):
        assert 5 <= star.class_size <= 150
        assert (
            f"rare class of about {star.class_size} stars. It differs from the nearest ordinary"
            in star.summary
        )


def test_an_explanation_says_what_the_columns_say(model, survey):
    table = scored(model, survey).with_row_index().sort("oddness", descending=True).head(12)
    for star, row in zip(
        explained(model, survey.take(table["index"].to_numpy())), table.rows(named=True), strict=True
    ):
        assert (star.oddness, star.verdict) == (row["oddness"], row["verdict"])
        assert row["feature_wavelength"] is None or row["feature_wavelength"] == star.stretches[0].center
