"""GALAH's spectra (DR4): a file for each of the four arms."""

import numpy as np
from astropy.io import fits

from oddstar.formats.assembly import assemble, id_from_name, one_id
from oddstar.formats.fits.image import header_axis, number
from oddstar.formats.sources import GALAH_NAME, Source
from oddstar.formats.wavelengths import from_angstroms
from oddstar.spectra.spectra import Origin, Spectra

_ORIGIN = Origin(
    "GALAH",
    observed_frame=True,
    resolving_power=28_000,
    assumptions=("The flux is the survey's own continuum-normalized one.",),
    credit="Spectra from the GALAH survey, taken with HERMES at the Anglo-Australian Telescope.",
)


def is_galah(hdus: fits.HDUList) -> bool:
    return (
        "HERMES" in str(hdus[0].header.get("INSTRUME")) and "normalized" in hdus and "relative_error" in hdus
    )


def arm(hdus: fits.HDUList, source: Source) -> Spectra:
    header, flux = hdus[0].header, hdus["normalized"].data
    angstroms = header_axis(hdus["normalized"].header, len(flux)).values
    # The survey's id for an observation is in the file's name and nowhere else.
    named = GALAH_NAME.search(source.file_name)
    error = np.abs(flux * hdus["relative_error"].data)
    return assemble(
        one_id(named[1]) if named else id_from_name(source),
        from_angstroms(angstroms, air=True),
        flux,
        error,
        _ORIGIN,
        bad=~(error > 0),
        columns={name: np.array([number(header, f"{name}_ICRS", f"{name}_OBS")]) for name in ("ra", "dec")},
        velocity=number(header, "RVCOM") if header.get("RVCOM_OK") == 1 else np.nan,
    )
