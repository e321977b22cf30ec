"""Adding features of known size to spectra, and scoring them."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.discovery.planting import NOISE_CORRELATION, matched_significance
from oddstar.discovery.columns import discovery_columns
from oddstar.discovery.explanation import find_departures
from oddstar.discovery.fitting import fit_discovery
from oddstar.spectra.spectra import PreparedSpectra


def prepared(spectra):
    return PreparedSpectra(**vars(spectra), applied_velocity=np.zeros(len(spectra)))


def bump(wavelength, center, width):
    return np.exp(-0.5 * ((wavelength - center) / width) ** 2)


def plus(spectra, change):
    return replace(spectra, flux=(spectra.flux + change).astype(np.float32))


def with_feature(spectra, shape, significance):
    """All stars, each with `shape` at that matched-filter significance."""
    own = [matched_significance(shape, error, NOISE_CORRELATION) for error in spectra.flux_error]
    return plus(spectra, np.outer(significance / np.array(own), shape))


def scored(model, spectra):
    return pl.DataFrame(discovery_columns(model, spectra), nan_to_null=True)


def self_scored(spectra):
    return scored(fit_discovery(spectra), spectra)


def explained(model, spectra):
    """The first dozen stars."""
    return [find_departures(model, spectra.take([row]), 2000) for row in range(min(12, len(spectra)))]


def usual(values):
    """The value that five of six have."""
    ((value, count),) = (counts := Counter(values)).most_common(1)
    assert count >= 5 / 6 * counts.total(), counts
    return value
