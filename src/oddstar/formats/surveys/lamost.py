"""LAMOST's spectra: low resolution as an image (to DR7) or a table (from DR8), and medium resolution."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from astropy.io import fits
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.assembly import assemble, from_inverse_variance, one_id
from oddstar.formats.fits.image import number
from oddstar.formats.wavelengths import from_angstroms
from oddstar.spectra.joining import join_arms
from oddstar.spectra.resampling import SPEED_OF_LIGHT
from oddstar.spectra.spectra import Origin, Spectra

_CREDIT = "Spectra from LAMOST, which the National Astronomical Observatories of China operate."
_LOW = Origin("LAMOST", normalization="continuum", observed_frame=True, resolving_power=1800, credit=_CREDIT)
_MEDIUM = Origin(
    "LAMOST medium resolution",
    normalization="continuum",
    observed_frame=True,
    resolving_power=7500,
    assumptions=("Only the coadded arms were read, not the single exposures.",),
    credit=_CREDIT,
)
_IMAGE_ROWS = ("FLUX", "IVAR", "WAVELENGTH", "ANDMASK")


def is_lamost(hdus: fits.HDUList) -> bool:
    # A spectrum that a user has reduced to one row may still carry the telescope's header.
    return hdus[0].header.get("TELESCOP") == "LAMOST" and hdus[0].header["NAXIS"] != 1


def spectrum(hdus: fits.HDUList) -> Spectra:
    header = hdus[0].header
    if header["NAXIS"] == 2:
        return _arm(header, dict(zip(_IMAGE_ROWS, hdus[0].data, strict=False)), _LOW)
    if "COADD" in hdus:
        return _arm(header, _columns(hdus["COADD"]), _LOW)
    arms = [_arm(header, _columns(hdus[name]), _MEDIUM) for name in ("COADD_B", "COADD_R") if name in hdus]
    if not arms:
        raise InputError("it is a LAMOST file without a coadded spectrum. Is it cut short?")
    return join_arms(arms)


def _columns(hdu: fits.BinTableHDU) -> dict[str, NDArray[Any]]:
    return {name.upper(): hdu.data[name].ravel() for name in hdu.data.names}


def _arm(header: fits.Header, data: Mapping[str, NDArray[Any]], origin: Origin) -> Spectra:
    angstroms = data["WAVELENGTH"] if "WAVELENGTH" in data else 10 ** data["LOGLAM"].astype(np.float64)
    error, bad = from_inverse_variance(data["IVAR"])
    redshift = number(header, "Z")
    columns = {"ra": number(header, "RA"), "dec": number(header, "DEC")}
    labels = {key.lower(): str(header[key]) for key in ("CLASS", "SUBCLASS") if key in header}
    return assemble(
        one_id(header["OBSID"]),
        from_angstroms(angstroms),
        data["FLUX"],
        error,
        origin,
        bad=bad
        | (data["ANDMASK"] != 0)
        | (data["FLUX"] == 0),  # Some lost bins are zero and yet have weight.
        columns={name: np.array([value]) for name, value in (columns | labels).items()},
        velocity=SPEED_OF_LIGHT * redshift,
    )
