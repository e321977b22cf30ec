"""Orders, arms and segments: stretches of one spectrum, which are put in order and joined."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.spectra.joining import join_arms
from oddstar.spectra.spectra import Spectra

JOINED = "Orders or arms were joined as they are, and averaged where they overlap. No blaze was removed."

_SHORTEST_SEGMENT = 5


def are_segments(grids: Sequence[NDArray[Any]]) -> bool:
    """Whether no grid lies nearly within another, as those of two stars or two exposures would."""
    spans = sorted((grid[grid > 0].min(), grid[grid > 0].max()) for grid in grids if (grid > 0).any())
    return all(
        min(blue[1], red[1]) - red[0] < 0.9 * min(blue[1] - blue[0], red[1] - red[0])
        for blue, red in pairwise(spans)
    )


def in_order(spectra: Spectra, given: NDArray[Any]) -> tuple[list[Spectra], tuple[str, ...]]:
    """Spectra with bins in the file's order as segments with rising wavelengths, and what was done.

    Parameters
    ----------
    spectra : their wavelengths are NaN in padding
    given : (bins,) the wavelengths as the file has them, for messages
    """
    steps = np.diff(spectra.wavelength)
    if (steps > 0).all():
        return [spectra], ()
    kept = np.flatnonzero(np.isfinite(spectra.wavelength))
    measured = (np.nan_to_num(spectra.flux) != 0).any(axis=0)
    lost = np.flatnonzero((measured & np.isnan(spectra.wavelength))[kept[0] : kept[-1]])
    if len(lost):
        raise InputError(f"the wavelength of bin {kept[0] + lost[0] + 1} is missing. Remove that bin.")
    steps = np.diff(spectra.wavelength[kept])
    way = 1 if np.count_nonzero(steps > 0) >= np.count_nonzero(steps < 0) else -1
    turns = np.flatnonzero(way * steps < 0)
    runs = [run[::way] for run in np.split(kept, turns + 1)]
    short = len(turns) and min(len(np.unique(given[run])) for run in runs) < _SHORTEST_SEGMENT
    mostly_repeats = 3 * np.count_nonzero(steps == 0) > len(steps)
    if short or mostly_repeats or not are_segments([spectra.wavelength[run] for run in runs]):
        at = np.flatnonzero(way * steps <= 0)[0]
        raise InputError(
            f"its wavelengths are out of order: {given[kept[at]]:.10g} is followed by "
            f"{given[kept[at + 1]]:.10g}, in bin {kept[at + 1] + 1}. If it holds several stars, name their "
            "ids with `columns='id=NAME'`; if these are no wavelengths, use `columns=` or `wavelengths=`."
        )
    averaged = ("Bins with the same wavelength were averaged.",) * bool((steps == 0).any())
    dropped = ("Bins without a wavelength were dropped.",) * bool(measured.sum() > measured[kept].sum())
    return [_averaged(spectra, run) for run in runs], averaged + dropped + (JOINED,) * bool(len(turns))


def _averaged(spectra: Spectra, bins: NDArray[np.int64]) -> Spectra:
    """These bins, with one for each wavelength."""
    wavelength, starts, counts = np.unique(spectra.wavelength[bins], return_index=True, return_counts=True)

    def mean(values: NDArray[np.float32]) -> NDArray[np.float32]:
        return (np.add.reduceat(values[:, bins], starts, axis=1) / counts).astype(np.float32, order="C")

    error = None if spectra.flux_error is None else mean(spectra.flux_error)
    return replace(spectra, wavelength=wavelength, flux=mean(spectra.flux), flux_error=error)


def join_segments(segments: Sequence[Spectra]) -> Spectra:
    """As `join_arms`; but unless all have errors, each fades out toward its ends and the result has none."""
    if len(segments) == 1:
        return segments[0]
    for segment in segments:  # Extraction leaves zeros at the ends of orders.
        for flux in (segment.flux, segment.flux[:, ::-1]):
            flux[np.logical_and.accumulate(flux == 0, axis=1)] = np.nan
    blank = [np.isnan(segment.flux).all() for segment in segments]
    if all(
        s.flux_error is not None and (empty or (s.flux_error > 0).any())
        for s, empty in zip(segments, blank, strict=True)
    ):
        return join_arms(segments)
    return replace(join_arms(list(map(_fading, segments))), flux_error=None)


def _fading(segment: Spectra) -> Spectra:
    bins = np.arange(1, len(segment.wavelength) + 1, dtype=np.float32)
    return replace(segment, flux_error=np.full_like(segment.flux, np.minimum(bins, bins[::-1]) ** -0.5))
