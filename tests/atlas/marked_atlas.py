"""An atlas in which some stars of every type carry one of two features."""

from dataclasses import replace

import numpy as np

import oddstar
from oddstar.simulate.survey import simulate

LINE = (857.5, 0.12)
"""Center and FWHM of the emission, in nm."""
HEIGHT = 0.3
EACH = 20


def marked_survey(stars=700, seed=8, each=EACH):
    survey = simulate(stars, seed)
    mark = np.full(stars, "none", "U8")
    mark[np.random.default_rng(seed).choice(stars, 2 * each, replace=False)] = ["emission", "trough"] * each
    for name, center, width, height in (("emission", *LINE, HEIGHT), ("trough", 852.5, 0.5, -0.15)):
        survey.flux[mark == name] += height * 0.5 ** (4 * ((survey.wavelength - center) / width) ** 2)
    teff = np.where(np.arange(stars) % 4, np.nan, survey.columns["teff_gspphot"])
    return replace(survey, columns=survey.columns | {"mark": mark, "teff": teff})


def build_marked(path, spectra=None, **settings):
    return oddstar.build(
        marked_survey() if spectra is None else spectra, path, trees=8, window=(851, 861), **settings
    )
