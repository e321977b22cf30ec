"""Stacks of an atlas's spectra, and outside spectra to lay over them."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from oddstar.analysis.stacks import Stack, stack
from oddstar.progress import say
from oddstar.spectra.spectra import Spectra
from oddstar.store.stars import Stars

if TYPE_CHECKING:
    from oddstar.analysis.overlay import Match


def stack_stars(stars: Stars, mask: NDArray[np.bool_], max_stars: int | None = None) -> Stack:
    """The stack of the stars in a mask, or of a sample of them."""
    rows = np.flatnonzero(mask) if max_stars is None else stars.sample(mask, max_stars)
    split = np.split(rows, np.searchsorted(rows, [part.start for part in stars.parts[1:]]))
    flux = [
        (part.flux, some - part.start) for part, some in zip(stars.parts, split, strict=True) if len(some)
    ]
    return stack(stars.wavelength, flux, int(np.count_nonzero(mask)))


def overlay_model(
    stars: Stars,
    model: str | PathLike[str] | Spectra,
    resolving_power: float | None = None,
    model_resolving_power: float | None = None,
    onto: Stack | None = None,
    match: Match = "continuum",
) -> NDArray[np.float64]:
    """See `Atlas.overlay`."""
    from oddstar.analysis.overlay import overlay

    return overlay(
        model if isinstance(model, Spectra) else read_model(model),
        stars.wavelength,
        stars.origin.resolving_power if resolving_power is None else resolving_power,
        model_resolving_power,
        target=None if onto is None else onto.median,
        match=match,
    )


def read_model(path: str | PathLike[str], **options: Any) -> Spectra:
    """Read a spectrum to overlay, and say what had to be assumed, since air for vacuum would shift it."""
    from oddstar.formats.reading import read

    model = read(path, **options)
    for assumption in model.origin.assumptions:
        say(f"{path}: {assumption}")
    return model
