"""GALAH's spectra (DR4): a file for each of the four arms."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from oddstar.formats.assembly import Found, one_id
from oddstar.formats.fits.image import header_axis
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import number
from oddstar.formats.sources import Source
from oddstar.formats.wavelengths import Axis
from oddstar.spectra.spectra import Origin

ARM_IN_NAME = re.compile(r"(?<=\d{15})[1-4](?=\.fits(?:\.gz)?$)")
"""A file is named for its observation and its arm."""

_ORIGIN = Origin(
    "GALAH",
    observed_frame=True,
    resolving_power=28_000,
    assumptions=("The flux is the survey's own continuum-normalized one.",),
    credit="Spectra from the GALAH survey, taken with HERMES at the Anglo-Australian Telescope.",
)


def matches(hdus: Any) -> bool:
    return (
        "HERMES" in str(hdus[0].header.get("INSTRUME")) and "normalized" in hdus and "relative_error" in hdus
    )


def read(hdus: Any, source: Source, options: ReadOptions) -> Iterator[Found]:
    header, flux = hdus[0].header, hdus["normalized"].data
    angstroms = header_axis(hdus["normalized"].header, len(flux)).values
    # The survey's id for an observation is in the file's name and nowhere else.
    arm = ARM_IN_NAME.search(source.file_name)
    error = np.abs(flux * hdus["relative_error"].data)
    yield Found(
        one_id(source.file_name[arm.start() - 15 : arm.start()]) if arm else None,
        Axis(angstroms, "angstrom", air=True),
        flux,
        error,
        _ORIGIN,
        bad=~(error > 0),
        columns={name: number(header, f"{name}_ICRS", f"{name}_OBS") for name in ("ra", "dec")},
        velocity=number(header, "RVCOM") if header.get("RVCOM_OK") == 1 else np.nan,
    )
