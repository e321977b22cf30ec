"""The Indo-US library of stellar spectra (Valdes et al. 2004), in its own text and FITS files."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.formats.assembly import assemble, id_from_name, one_id
from oddstar.formats.sources import Source
from oddstar.formats.wavelengths import from_angstroms
from oddstar.spectra.spectra import Origin, Spectra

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


def cards_in(comments: str) -> dict[str, str]:
    """The FITS cards that a text file repeats as ``#K KEY value``."""
    return {key: value.strip() for key, value in re.findall(r"^#K (\S+) +(.*)", comments, re.MULTILINE)}


def is_indo_us(cards: Mapping[str, Any]) -> bool:
    return "kpcdf" in str(cards.get("TELESCOP")) and "COVERAGE" in cards


def spectrum(
    cards: Mapping[str, Any], angstroms: NDArray[Any], flux: NDArray[Any], source: Source
) -> Spectra:
    wavelength = from_angstroms(angstroms, air=True)
    bad = flux.astype(np.float32) == _FILLER
    # Some gaps were filled with a model spectrum, which is no measurement either.
    for low, high in re.findall(r"(\d+\.?\d*)-(\d+\.?\d*)", str(cards.get("GAPS", ""))):
        bad |= (angstroms >= float(low)) & (angstroms <= float(high))
    columns = {"sptype": np.array([str(cards.get("SPTYPE", ""))])}
    for key in ("TEFF", "LOGG", "FEH"):
        number = re.match(r"-?\d+\.?\d*(E[+-]\d+)?", str(cards.get(key, "")))
        value = float(number[0]) if number else np.nan
        columns[key.lower()] = np.array([value if value > _UNKNOWN else np.nan])
    source_id = one_id(cards["OBJNAME"]) if cards.get("OBJNAME") else id_from_name(source)
    return assemble(source_id, wavelength, flux, None, _ORIGIN, bad=bad, columns=columns)
