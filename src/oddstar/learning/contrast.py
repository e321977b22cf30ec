"""What sets some stars apart from the stars that most resemble them, wavelength by wavelength."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from oddstar.learning.cells import Floats, to_cells
from oddstar.spectra.preparation import fill_gaps

_LOOK_ALIKES = 9
_STRETCHES = 48


def look_alikes(flux: Floats, others: Floats) -> Floats:
    """(n, bins) for each star, the median of the few `others` that are nearest to it.

    Nearness is by the sum of absolute differences, in which a strong feature in a few bins counts for little.
    """
    others, level = fill_gaps(others), float(np.nanmedian(np.abs(others[:, ::7]))) or 1.0
    apart = cdist(*(to_cells(some, None, level)[0] for some in (fill_gaps(flux), others)), "cityblock")
    return np.stack([np.median(others[nearest], axis=0) for nearest in np.argsort(apart)[:, :_LOOK_ALIKES]])


def deciding_stretches(
    wavelength: NDArray[np.float64],
    flux: Floats,
    ordinary: Floats,
    score: Callable[[Floats], NDArray[np.float64]],
) -> pl.DataFrame:
    """Give the stars their look-alikes' flux in one stretch after another, and see how far a score falls.

    Returns
    -------
    ``low`` and ``high`` (nm), the stretch's ``share`` of all the falls, and the stars' mean ``difference``
    from their look-alikes there; in order of wavelength
    """
    count = min(_STRETCHES, len(wavelength) // 2)
    edges, bins = np.linspace(0, len(wavelength) - 1, count + 1), np.arange(len(wavelength))
    # Sharp edges would be features of their own.
    away = np.abs(bins - (edges[:-1, None] + edges[1:, None]) / 2) / edges[1]
    blends = (2 - 2 * away).clip(0, 1).astype(np.float32)
    difference = np.nan_to_num(flux - ordinary)
    fall = (
        score(flux).mean() - np.array([score(flux - blend * difference).mean() for blend in blends])
    ).clip(0)
    ends = np.interp(edges, bins, wavelength)
    mean = [difference[:, inside].mean() for inside in away <= 0.5]
    return pl.DataFrame(
        {"low": ends[:-1], "high": ends[1:], "share": fall / max(fall.sum(), 1e-12), "difference": mean}
    )
