"""An explanation's departures as curves, in the sigma that its words use."""

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.explanation import Departures


def residuals(star: Departures) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """How far a star lies from its expected spectrum, in sigma.

    Returns
    -------
    residual : (bins,) ``(flux - expected) / noise``, but each stretch is scaled, with its wings, to peak at
        its significance. That weighs all its bins together and allows for the prediction's own error, and so
        can be ten times more or less than the highest bin. Bins that go the other way are not scaled.
    significance : (bins,) within each stretch its signed significance; NaN elsewhere
    """
    per_bin = (star.flux - star.expected) / np.where(star.noise > 0, star.noise, np.nan).astype(np.float64)
    residual, significance = per_bin.copy(), np.full(len(per_bin), np.nan)
    for stretch in sorted(star.stretches, key=lambda stretch: stretch.significance):
        inside = (star.wavelength >= stretch.low) & (star.wavelength <= stretch.high)
        shape = stretch.sign * np.nan_to_num(per_bin)
        if shape[inside].max(initial=0) < stretch.significance:  # Or its noise would be scaled up with it.
            width = max(int(inside.sum()) // 4, 1)
            shape = np.convolve(shape, np.ones(width) / width, "same")
        if (peak := shape[inside].max(initial=0)) > 0:
            own = _with_wings(inside, shape > 1) & (inside | np.isnan(significance)) & ~np.isnan(per_bin)
            scaled = stretch.significance * np.minimum(shape / peak, 1)
            residual[own] = stretch.sign * np.where(shape > 0, scaled, shape)[own]
        significance[inside] = stretch.sign * stretch.significance
    return residual, significance


def _with_wings(inside: NDArray[np.bool_], raised: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The bins of a stretch, and the raised ones that join it without a break."""
    either = inside | raised
    run = np.cumsum(~either)
    return np.asarray(either & (run == run[inside][0]))
