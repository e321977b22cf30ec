from dataclasses import replace

import numpy as np
import pytest

from oddstar.discovery.families import describe_family, group_signatures
from oddstar.discovery.signatures import signatures_of
from tests.discovery.features import bump, scored, with_feature

EACH = 15
FEATURES = [(853.3, 0.04, -1), (853.3, 0.04, 1), (860.07, 0.3, 1), (857.6, 0.1, -1)]
KIND = np.repeat(np.arange(len(FEATURES)), EACH)


@pytest.fixture(scope="module")
def odd(model, survey):
    """Stars of all temperatures, each with one of four features: spectra, surprise and signatures."""
    stars = survey.take(survey.columns["rvs_spec_sig_to_noise"] < 120)
    stars = stars.take(scored(model, stars.take(slice(100)))["surprise"].to_numpy().argsort()[: len(KIND)])
    assert np.ptp(stars.columns["rv_template_teff"]) > 3000
    parts = [
        with_feature(stars.take(kind == KIND), sign * bump(stars.wavelength, center, width), 25).flux
        for kind, (center, width, sign) in enumerate(FEATURES)
    ]
    stars = replace(stars, flux=np.concatenate(parts))
    return stars, scored(model, stars)["surprise"].to_numpy(), signatures_of(model, stars).signature


def test_families_are_the_planted_kinds_and_are_described(model, odd):
    stars, score, signature = odd
    families, strays = group_signatures(signature, score, 10)
    assert len(strays) == 0
    assert sorted(KIND[members].tolist() for members in families) == KIND.reshape(-1, EACH).tolist()
    assert describe_family(model, stars.take(KIND == 2)) == "emission at Paschen 14 860.1 nm"


def test_stars_beyond_the_allowed_families_are_strays(odd):
    *_, score, signature = odd
    families, strays = group_signatures(signature, score, 2)
    assert len(families) == 2
    assert sorted(np.concatenate([*families, strays])) == list(range(len(KIND)))
    assert len(strays) == 2 * EACH
    for count in (0, 1):
        families, strays = group_signatures(signature[:count], score[:count], 5)
        assert (families, len(strays)) == ([], count)
