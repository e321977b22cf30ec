"""A small atlas with awkward columns, quick enough to rebuild within a test."""

from dataclasses import replace
from functools import cache

import numpy as np

import oddstar
from oddstar.simulate.survey import simulate

STARS = 160
TWINS = [3, 40, 41, 150]
"""Rows that have one and the same spectrum."""


@cache
def small_survey():
    survey = simulate(STARS, seed=5)
    flux = survey.flux.copy()
    flux[TWINS] = flux[TWINS[0]]
    number = np.arange(STARS)
    columns = {
        "number": number,
        "patchy": np.where(number % 3, number / 10, np.nan),
        "kind": np.where(number % 2, "odd", "even"),
        "distance": number * 10.0,
        "rv_expected_sig_to_noise": 60.0 + number,
    }
    return replace(survey, flux=flux, columns=columns)


def build_small(path, spectra=None, **settings):
    settings = {"trees": 16, "min_samples_split": 8, "window": (852, 859), "forget": "all"} | settings
    return oddstar.build(small_survey() if spectra is None else spectra, path, **settings)
