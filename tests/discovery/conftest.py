"""A small simulated survey with its discovery model."""

import pytest

from benchmarks.discovery.planting import clean_survey
from oddstar.discovery.fitting import fit_discovery
from oddstar.discovery.model import DiscoveryModel
from oddstar.simulate.survey import add_noise
from tests.discovery.features import prepared


@pytest.fixture(scope="session")
def clean():
    """2,000 ordinary stars without noise."""
    return clean_survey(2000, 5)


@pytest.fixture(scope="session")
def survey(clean):
    return prepared(add_noise(clean, 5))


@pytest.fixture(scope="session")
def model(made_once, survey):
    return DiscoveryModel.load(made_once("discovery-model", lambda path: fit_discovery(survey).save(path)))


@pytest.fixture(scope="session")
def giants():
    """40 ordinary giants of middling S/N that the model has not seen."""
    stars = add_noise(clean_survey(500, 6), 6)
    snr, teff = stars.columns["rvs_spec_sig_to_noise"], stars.columns["rv_template_teff"]
    common = (abs(teff - 4700) < 300) & (stars.columns["logg_gspphot"] < 3) & (snr > 60) & (snr < 150)
    return prepared(stars.take(common).take(slice(40)))
