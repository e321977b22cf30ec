"""A small simulated survey with its surprise model."""

import pytest

from benchmarks.discovery.planting import clean_survey
from oddstar.discovery.surprise.fitting import fit_surprise
from oddstar.simulate.survey import add_noise


@pytest.fixture(scope="session")
def clean():
    """2,000 ordinary stars without noise."""
    return clean_survey(2000, 5)


@pytest.fixture(scope="session")
def survey(clean):
    return add_noise(clean, 5)


@pytest.fixture(scope="session")
def model(survey):
    return fit_surprise(survey.wavelength, survey.flux, survey.flux_error)


@pytest.fixture(scope="session")
def giants():
    """40 ordinary giants of middling S/N that the model has not seen."""
    stars = add_noise(clean_survey(500, 6), 6)
    snr, teff = stars.columns["rvs_spec_sig_to_noise"], stars.columns["rv_template_teff"]
    common = (abs(teff - 4700) < 300) & (stars.columns["logg_gspphot"] < 3) & (snr > 60) & (snr < 150)
    return stars.take(common).take(slice(40))
