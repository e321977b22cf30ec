"""Emission lines that share a redshift, which no chance set of cosmic rays does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddstar.discovery.surprise.peaks import Peak
from oddstar.spectra.lines import Line
from oddstar.spectra.species import NEBULAR

_REDSHIFTS = (-0.003, 3.0)
_FEWEST = 3
_LEADING = ("H alpha", "[O III]", "[O II]")  # One of these is the strongest line of nearly any nebula.
_REST = np.array([line.wavelength for line in NEBULAR])


@dataclass(frozen=True)
class SharedRedshift:
    """Three or more peaks that are the lines of one nebula or galaxy."""

    redshift: float
    lines: dict[Peak, Line]


def shared_redshift(
    peaks: Sequence[Peak], centers: Sequence[float], blurs: Sequence[float]
) -> SharedRedshift | None:
    """The redshift that explains the most of some emission peaks, the strongest of which come first.

    `centers` are their wavelengths, and `blurs` how far each may be off, in redshift.
    """
    if len(peaks) < _FEWEST:
        return None
    wavelength, within = np.array(centers), np.multiply(centers, blurs)
    leading = _REST[[line.name in _LEADING for line in NEBULAR]]
    stretch = (wavelength[:3, None] / leading).ravel()
    stretch = stretch[(stretch >= 1 + _REDSHIFTS[0]) & (stretch <= 1 + _REDSHIFTS[1])]
    miss = np.abs(wavelength[:, None] - stretch[:, None, None] * _REST) / within[:, None]
    matched = (miss <= 1).any(axis=1).sum(axis=1)
    if not len(stretch) or matched.max() < _FEWEST:
        return None
    best = miss[matched.argmax()]
    lines = {int(k): NEBULAR[best[k].argmin()] for k in np.flatnonzero((best <= 1).any(axis=1))}
    redshift = float(np.mean([wavelength[k] / line.wavelength for k, line in lines.items()])) - 1
    return SharedRedshift(redshift, {peaks[k]: line for k, line in lines.items()})
