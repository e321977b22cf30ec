"""GALAH's spectra (DR3 and DR4): a file for each of the four arms."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from oddstar.formats.assembly import Found, Taken, one_id
from oddstar.formats.fits.axis import header_axis
from oddstar.formats.headers import number
from oddstar.formats.options import ReadOptions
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
_NOT_NORMALIZED = replace(_ORIGIN, normalization="continuum", assumptions=())


def matches(hdus: Any) -> bool:
    return "input_sigma" in hdus or (
        "HERMES" in str(hdus[0].header.get("INSTRUME")) and "relative_error" in hdus
    )


def read(hdus: Any, source: Source, options: ReadOptions) -> Iterator[Found]:
    header, relative = hdus[0].header, hdus["input_sigma" if "input_sigma" in hdus else "relative_error"]
    # A few hundred stars of DR3 have no normalized flux.
    image = next((hdu for hdu in hdus if hdu.name.lower().startswith("normali")), hdus[0])
    axis = header_axis(image.header, image.shape[-1]) or header_axis(header, image.shape[-1])
    # The survey's id for an observation is in the file's name and nowhere else.
    arm = ARM_IN_NAME.search(source.file_name)
    name = source.file_name[arm.start() - 15 : arm.start()] if arm else ""
    error = np.abs(image.data * relative.data)
    columns: dict[str, Any] = {key: number(header, f"{key}_ICRS", f"{key}_OBS") for key in ("ra", "dec")}
    if name:  # It is made of the night, the run, how exposures were combined, and the fiber's pivot.
        columns |= {
            "plate": name[:10],
            "fiber": int(name[-3:]),
            "date": f"20{name[:2]}-{name[2:4]}-{name[4:6]}",
        }
    yield Found(
        one_id(name) if name else None,
        axis and Axis(axis.values, "angstrom", air=True),
        image.data,
        error,
        _NOT_NORMALIZED if image is hdus[0] else _ORIGIN,
        Taken("the file's name", "the header", image.name, f"{relative.name} times the flux", "error 0"),
        ~(error > 0),
        columns,
        number(header, "RVCOM") if header.get("RVCOM_OK") == 1 else np.nan,
    )
