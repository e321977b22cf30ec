"""Stacks of an atlas's spectra, and outside spectra to lay over them."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from oddstar.analysis.stacks import Stack, stack
from oddstar.progress import warn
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
    """`load_model`, and say what had to be assumed, since air for vacuum would shift it."""
    model = load_model(path, **options)
    for assumption in model.origin.assumptions:
        warn(f"{path}: {assumption}")
    return model


def load_model(
    path: str | PathLike[str], air: bool | None = None, wavelength_unit: str | None = None
) -> Spectra:
    """Read a spectrum to overlay. Its assumptions start with any doubt about the medium."""
    from oddstar.formats.reading import read

    model = read(path, air=air, wavelength_unit=wavelength_unit)
    said = [one for one in model.origin.assumptions if "`air=" not in one or "overrode" in one]
    if air is not None or len(said) < len(model.origin.assumptions):
        other = read(path, air=air is False, wavelength_unit=wavelength_unit)
        moved = not np.array_equal(other.wavelength, model.wavelength)
        if air is None:
            taken = "air, and so moved by about 83 km/s" if moved else "vacuum"
            said.insert(0, f"Taken to be in {taken}. The file does not tell: see `air={not moved}`.")
        elif not moved:
            said.insert(0, f"The file tells its own medium, so `air={air}` was not used.")
    return replace(model, origin=replace(model.origin, assumptions=tuple(said)))
