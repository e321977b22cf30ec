"""An explanation's departures as curves, in the sigma that its words use."""

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.explanation import Departures


def residuals(star: Departures) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """How far a star lies from its expected spectrum, in sigma.

    Returns
    -------
    per_bin : (bins,) ``(flux - expected) / noise``
    per_stretch : (bins,) within each stretch its signed significance, which weighs all its bins together
        and allows for the prediction's own error; NaN elsewhere
    """
    per_bin = (star.flux - star.expected) / np.where(star.noise > 0, star.noise, np.nan).astype(np.float64)
    per_stretch = np.full(len(per_bin), np.nan)
    for stretch in sorted(star.stretches, key=lambda stretch: stretch.low - stretch.high):
        inside = (star.wavelength >= stretch.low) & (star.wavelength <= stretch.high)
        per_stretch[inside] = stretch.sign * stretch.significance
    return per_bin, per_stretch
