"""DESI's coadded spectra: hundreds of fibers in a file, each in up to three arms."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.assembly import Found, Taken, from_inverse_variance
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
        yield replace(first, arms=tuple(rest), columns=_columns(hdus, targets[batch]))


def _arm(hdus: Any, arm: str, rows: NDArray[np.int64]) -> Found:
    fibers = hdus["FIBERMAP"].data
    error, bad = from_inverse_variance(hdus[f"{arm}_IVAR"].data[rows])
    return Found(
        parse_ids(fibers["TARGETID"][rows]),
        Axis(hdus[f"{arm}_WAVELENGTH"].data, "angstrom", air=False),
        hdus[f"{arm}_FLUX"].data[rows],
        error,
        _ORIGIN,
        Taken("TARGETID", "each arm's WAVELENGTH", "FLUX", "IVAR, an inverse variance", "IVAR 0; MASK not 0"),
        bad | (hdus[f"{arm}_MASK"].data[rows] != 0),
        velocity=np.nan,  # Redshifts are in other files.
    )


def _columns(hdus: Any, rows: NDArray[np.int64]) -> dict[str, Any]:
    fibers = hdus["FIBERMAP"].data[rows]
    known = {
        "ra": "TARGET_RA",
        "dec": "TARGET_DEC",
        "pmra": "PMRA",
        "pmdec": "PMDEC",
        "ref_epoch": "REF_EPOCH",
    }
    columns: dict[str, Any] = {
        n: fibers[key].astype(np.float64) for n, key in known.items() if key in fibers.names
    }
    for name in {"pmra", "pmdec", "ref_epoch"} & columns.keys() if "ref_epoch" in columns else ():
        columns[name] = np.where(fibers["REF_EPOCH"] > 0, columns[name], np.nan)  # 0 is for no motion known.
    exposures = hdus["EXP_FIBERMAP"].data if "EXP_FIBERMAP" in hdus else fibers
    if {"TILEID", "FIBER", "NIGHT"} <= set(exposures.names):  # Those of each target's first exposure.
        row_of = {target: row for row, target in reversed(list(enumerate(exposures["TARGETID"].tolist())))}
        first = exposures[[row_of[target] for target in fibers["TARGETID"].tolist()]]
        nights = [f"{night[:4]}-{night[4:6]}-{night[6:]}" for night in map(str, first["NIGHT"])]
        columns |= {
            "plate": first["TILEID"].astype(int),
            "fiber": first["FIBER"].astype(int),
            "date": np.array(nights),
        }
    return columns
