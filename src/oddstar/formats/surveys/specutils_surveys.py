"""SDSS, APOGEE and DESI. specutils loads their arrays; ids, masks and velocities are added here."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from astropy.io import fits
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.assembly import assemble, from_inverse_variance, id_from_name, one_id
from oddstar.formats.fits.image import number
from oddstar.formats.limits import batch_stars
from oddstar.formats.sources import Source
from oddstar.formats.wavelengths import from_angstroms
from oddstar.spectra.ids import parse_ids
from oddstar.spectra.joining import join_arms
from oddstar.spectra.resampling import SPEED_OF_LIGHT
from oddstar.spectra.spectra import Origin, Spectra
from oddstar.threads import chunks

_SDSS_CREDIT = (
    "Spectra from the Sloan Digital Sky Survey; see sdss.org for the acknowledgement of each release."
)
_SDSS = Origin(
    "SDSS", normalization="continuum", observed_frame=True, resolving_power=2000, credit=_SDSS_CREDIT
)
_APOGEE = Origin(
    "APOGEE", normalization="continuum", rest_frame=True, resolving_power=22_500, credit=_SDSS_CREDIT
)
_APOGEE_VISIT = replace(_APOGEE, survey="APOGEE visit", rest_frame=False, observed_frame=True)
_DESI = Origin(
    "DESI",
    normalization="continuum",
    observed_frame=True,
    resolving_power=3000,
    assumptions=("Fibers on the sky, or on no target, were left out.",),
    credit="Spectra from DESI; see data.desi.lbl.gov for the acknowledgement of each release.",
)
# Bits 0 to 7 mark bad pixels, 12 strong sky lines, and 14 too little of the profile. The rest only warn.
_APOGEE_BAD = 0xFF | 1 << 12 | 1 << 14


def reader_for(hdus: fits.HDUList) -> Callable[[fits.HDUList, Source], Iterator[Spectra]] | None:
    header = hdus[0].header
    if "FIBERMAP" in hdus and any(f"{arm}_FLUX" in hdus for arm in "BRZ"):
        return _desi
    if "SDSS" in str(header.get("TELESCOP")) and "COADD" in hdus:
        return _sdss
    if len(hdus) > 4 and hdus[1].is_image:
        if str(header.get("SFILE1")).startswith(("apVisit", "asVisit")):
            return _apogee_star
        if "apogee" in str(header.get("SURVEY")) and str(hdus[4].header.get("BUNIT")).startswith(
            "Wavelength"
        ):
            return _apogee_visit
        if isinstance(hdus[4], fits.BinTableHDU) and "ASPCAPFLAG" in hdus[4].columns.names:
            return _aspcap_star
    return None


def _load(hdus: fits.HDUList, label: str) -> Any:
    from specutils import Spectrum, SpectrumList  # slow to import

    return (SpectrumList if label.startswith("DESI") else Spectrum).read(hdus, format=label)


def _angstroms(spectrum: Any) -> NDArray[Any]:
    return spectrum.spectral_axis.to_value("Angstrom")


def _first_row(hdu: fits.BinTableHDU) -> dict[str, Any]:
    return {name.upper(): hdu.data[name][0] for name in hdu.data.names}


def _sdss(hdus: fits.HDUList, source: Source) -> Iterator[Spectra]:
    spectrum = _load(hdus, "SDSS-III/IV spec")
    header, fit = hdus[0].header, hdus[2].data
    known = {name.upper() for name in fit.names}
    keys = [key for key in ("PLATE", "MJD", "FIBERID", "CLASS", "SUBCLASS", "ZWARNING") if key in known]
    position = {name: np.array([number(header, f"PLUG_{name}")]) for name in ("ra", "dec")}
    error, bad = from_inverse_variance(spectrum.uncertainty.array)
    yield assemble(
        one_id(str(fit["SPECOBJID"][0]).strip()) if "SPECOBJID" in known else id_from_name(source),
        from_angstroms(_angstroms(spectrum)),
        spectrum.flux.value,
        error,
        _SDSS,
        bad=bad | spectrum.mask,
        columns=position | {key.lower(): np.array([fit[key][0]]) for key in keys},
        velocity=SPEED_OF_LIGHT * float(fit["Z"][0]),
    )


def _apogee_visit(hdus: fits.HDUList, source: Source) -> Iterator[Spectra]:
    header = hdus[0].header
    # A star has several visits, so the id says which this is.
    visit = "-".join(
        str(header[key]).strip() for key in ("OBJID", "PLATE", "MJD5", "FIBERID") if key in header
    )
    # The wavelengths are as the telescope saw them, so the velocity is the one relative to it.
    velocity = number(header, "VRAD", "VREL")
    spectrum = _load(hdus, "APOGEE apVisit")
    yield _apogee(
        spectrum,
        hdus[3].data.ravel(),
        visit,
        header,
        _APOGEE_VISIT,
        velocity if abs(velocity) < 9999 else np.nan,
    )


def _apogee_star(hdus: fits.HDUList, source: Source) -> Iterator[Spectra]:
    for hdu in hdus[1:4]:  # A star with one visit has one row, which specutils does not expect.
        hdu.data = np.atleast_2d(hdu.data)
    header = hdus[0].header
    yield _apogee(_load(hdus, "APOGEE apStar"), hdus[3].data[0], header["OBJID"], header, _APOGEE)


def _aspcap_star(hdus: fits.HDUList, source: Source) -> Iterator[Spectra]:
    star = _first_row(hdus[4])
    yield _apogee(_load(hdus, "APOGEE aspcapStar"), np.int64(0), star["APOGEE_ID"], star, _APOGEE)


def _apogee(
    spectrum: Any, flags: Any, name: str, cards: Any, origin: Origin, velocity: float | None = None
) -> Spectra:
    flux, error = spectrum.flux.value, spectrum.uncertainty.array
    return assemble(
        one_id(name),
        from_angstroms(_angstroms(spectrum)),
        flux,
        error,
        origin,
        bad=(flags & _APOGEE_BAD != 0) | (flux == 0) | ~(error > 0),
        columns={key.lower(): np.array([number(cards, key)]) for key in ("RA", "DEC")},
        velocity=velocity,
    )


def _desi(hdus: fits.HDUList, source: Source) -> Iterator[Spectra]:
    fibers = hdus["FIBERMAP"].data
    targets = np.flatnonzero(fibers["OBJTYPE"] == "TGT")
    if not len(targets):
        raise InputError("it is a DESI file with no fiber on a target.")
    # specutils copies whatever it is given, and the resolution matrices are most of the file.
    needed = [hdu for hdu in hdus if hdu.name.endswith(("PRIMARY", "_WAVELENGTH", "_FLUX", "_IVAR", "_MASK"))]
    arms = _load(fits.HDUList(needed), "DESI coadd")
    for batch in chunks(len(targets), batch_stars(sum(arm.shape[-1] for arm in arms))):
        yield join_arms([_desi_arm(arm, fibers, targets[batch]) for arm in arms])


def _desi_arm(arm: Any, fibers: fits.FITS_rec, rows: NDArray[np.int64]) -> Spectra:
    error, bad = from_inverse_variance(arm.uncertainty.array[rows])
    return assemble(
        parse_ids(fibers["TARGETID"][rows]),
        from_angstroms(_angstroms(arm)),
        arm.flux.value[rows],
        error,
        _DESI,
        bad=bad | arm.mask[rows],
        columns={name: fibers[f"TARGET_{name}"][rows].astype(np.float64) for name in ("ra", "dec")},
        velocity=np.nan,  # Redshifts are in other files.
    )
