"""DESI's coadded spectra: hundreds of fibers in a file, each in up to three arms."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.assembly import Found, from_inverse_variance
from oddstar.formats.limits import batch_stars
from oddstar.formats.options import ReadOptions
from oddstar.formats.sources import Source
from oddstar.formats.wavelengths import Axis
from oddstar.spectra.ids import parse_ids
from oddstar.spectra.spectra import Origin
from oddstar.threads import chunks

_ORIGIN = Origin(
    "DESI",
    normalization="continuum",
    observed_frame=True,
    resolving_power=3000,
    assumptions=("Fibers on the sky, or on no target, were left out.",),
    credit="Spectra from DESI; see data.desi.lbl.gov for the acknowledgement of each release.",
)


def matches(hdus: Any) -> bool:
    return "FIBERMAP" in hdus and any(f"{arm}_FLUX" in hdus for arm in "BRZ")


def read(hdus: Any, source: Source, options: ReadOptions) -> Iterator[Found]:
    targets = np.flatnonzero(hdus["FIBERMAP"].data["OBJTYPE"] == "TGT")
    if not len(targets):
        raise InputError("it is a DESI file with no fiber on a target.")
    arms = [arm for arm in "BRZ" if f"{arm}_FLUX" in hdus]
    for batch in chunks(len(targets), batch_stars(sum(hdus[f"{arm}_FLUX"].shape[-1] for arm in arms))):
        first, *rest = (_arm(hdus, arm, targets[batch]) for arm in arms)
        yield replace(first, arms=tuple(rest))


def _arm(hdus: Any, arm: str, rows: NDArray[np.int64]) -> Found:
    fibers = hdus["FIBERMAP"].data
    error, bad = from_inverse_variance(hdus[f"{arm}_IVAR"].data[rows])
    return Found(
        parse_ids(fibers["TARGETID"][rows]),
        Axis(hdus[f"{arm}_WAVELENGTH"].data, "angstrom", air=False),
        hdus[f"{arm}_FLUX"].data[rows],
        error,
        _ORIGIN,
        bad | (hdus[f"{arm}_MASK"].data[rows] != 0),
        {name: fibers[f"TARGET_{name}"][rows].astype(np.float64) for name in ("ra", "dec")},
        np.nan,  # Redshifts are in other files.
    )
