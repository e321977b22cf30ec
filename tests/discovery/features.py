"""Adding features of known size to spectra."""

import numpy as np

from benchmarks.discovery.planting import NOISE_CORRELATION, matched_significance


def bump(wavelength, center, width):
    return np.exp(-0.5 * ((wavelength - center) / width) ** 2)


def with_feature(spectra, shape, significance):
    """The flux of all stars, each with `shape` at that matched-filter significance."""
    sizes = [
        significance / matched_significance(shape, error, NOISE_CORRELATION) for error in spectra.flux_error
    ]
    return (spectra.flux + np.outer(sizes, shape)).astype(np.float32)
