"""The Indo-US library of stellar spectra (Valdes et al. 2004), in its own text and FITS files."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from oddstar.formats.assembly import Found, Taken, one_id
from oddstar.formats.from_table import spectra_in
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows
from oddstar.formats.sources import Source
from oddstar.formats.wavelengths import Axis
from oddstar.spectra.spectra import Origin

# The headers give velocities, but those have been applied.
_ORIGIN = Origin(
    "Indo-US",
    normalization="median",
    rest_frame=True,
    resolving_power=5000,
    credit="Spectra from the Indo-US Library of Coudé Feed Stellar Spectra (Valdes et al. 2004), NOAO.",
)
_FILLER = np.float32(0.0001)
_UNKNOWN = -1e9  # A parameter that nobody measured is given as -2147483647.


def matches(rows: Rows) -> bool:
    return "kpcdf" in str(rows.cards.get("TELESCOP")) and "COVERAGE" in rows.cards


def read(rows: Rows, source: Source, options: ReadOptions) -> Iterator[Found]:
    for found in spectra_in(rows, source, options):
        yield (
            found
            if found.axis is None
            else _spectrum(rows.cards, found.axis.values, found.flux[0], found.taken)
        )


def _spectrum(cards: Any, angstroms: Any, flux: Any, taken: Taken) -> Found:
    bad = flux.astype(np.float32) == _FILLER
    # Some gaps were filled with a model spectrum, which is no measurement either.
    for low, high in re.findall(r"(\d+\.?\d*)-(\d+\.?\d*)", str(cards.get("GAPS", ""))):
        bad |= (angstroms >= float(low)) & (angstroms <= float(high))
    columns: dict[str, Any] = {"sptype": str(cards.get("SPTYPE", ""))}
    for key in ("TEFF", "LOGG", "FEH"):
        number = re.match(r"-?\d+\.?\d*(E[+-]\d+)?", str(cards.get(key, "")))
        value = float(number[0]) if number else np.nan
        columns[key.lower()] = value if value > _UNKNOWN else np.nan
    source_id = one_id(cards["OBJNAME"]) if cards.get("OBJNAME") else None
    taken = taken._replace(id="OBJNAME", mask="flux 0.0001; GAPS")
    return Found(source_id, Axis(angstroms, "angstrom", air=True), flux, None, _ORIGIN, taken, bad, columns)
