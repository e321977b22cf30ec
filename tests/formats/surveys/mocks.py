"""Small simulated files, laid out as each survey's data model says."""

import numpy as np
from astropy.io import fits
from astropy.table import Table

BINS = 40
FLUX = np.random.default_rng(0).uniform(0.8, 1.2, BINS).astype(np.float32)
ERROR = FLUX / 50
IVAR = ERROR**-2
LOGLAM = 3.8 + 1e-4 * np.arange(BINS)
LOG_AXIS = {"CRVAL1": 3.8, "CD1_1": 1e-4, "CDELT1": 1e-4, "CRPIX1": 1, "COEFF0": 3.8, "COEFF1": 1e-4}
AIR_AXIS = {"CRVAL1": 6500.0, "CDELT1": 0.05, "CRPIX1": 1}


def changed(values, **bins):
    """A copy with, say, ``at3=0``."""
    values = np.array(values)
    for name, value in bins.items():
        values[..., int(name[2:])] = value
    return values


def flags(**bins):
    return changed(np.zeros(BINS, np.int32), **bins)


def primary(cards, data=None):
    return fits.PrimaryHDU(data, fits.Header(cards))


def image(data, name=None, **cards):
    return fits.ImageHDU(np.asarray(data), fits.Header(cards), name)


def table(name=None, **columns):
    hdu = fits.table_to_hdu(Table(columns))
    hdu.name = name or ""
    return hdu


def lamost(layout):
    cards = {"TELESCOP": "LAMOST", "RA": 10.0, "DEC": 20.0, "PLANID": "B6212", "SPID": 2, "FIBERID": 3}
    cards |= {"DATE-OBS": "2011-10-27T20:02:34", "CLASS": "STAR", "SUBCLASS": "F9", "Z": 1e-4} | LOG_AXIS
    cards |= {"FILENAME": "spec-55862-B6212_sp02-003.fits"} | ({} if layout == "early" else {"OBSID": 7})
    ivar, mask = changed(IVAR, at3=0), flags(at5=1)
    if layout == "table":
        return [
            primary(cards),
            table("COADD", FLUX=[FLUX], IVAR=[ivar], WAVELENGTH=[10**LOGLAM], ANDMASK=[mask]),
        ]
    if layout == "medium":
        arms = {"COADD_B": slice(20), "COADD_R": slice(20, None)}
        columns = {"FLUX": FLUX, "IVAR": ivar, "LOGLAM": LOGLAM, "ANDMASK": mask}
        return [primary(cards), *(table(n, **{k: v[s] for k, v in columns.items()}) for n, s in arms.items())]
    return [primary(cards, np.array([FLUX, ivar, FLUX if layout == "early" else 10**LOGLAM, mask, mask]))]


def sdss(layout):
    cards = {"TELESCOP": "SDSS 2.5-M", "PLATEID": 266, "MJD": 51602, "FIBERID": 2} | LOG_AXIS
    # Bit 8 describes the whole fiber, 19 only warns, and 23 is a bright sky.
    ivar, mask = changed(IVAR, at3=0), flags(at5=1 << 23, at7=1 << 19) | 1 << 8
    if layout == "spec":
        fit = table(
            SPECOBJID=np.uint64([7]), PLATE=[266], MJD=[51602], FIBERID=[2], CLASS=["STAR "], Z=[1e-4]
        )
        return [primary(cards), table("COADD", flux=FLUX, loglam=LOGLAM, ivar=ivar, and_mask=mask), fit]
    if layout == "spSpec":
        rows = np.array([FLUX, FLUX - 1, changed(ERROR, at3=0), mask])
        return [primary(cards | {"ARRAY1": "SPECTRUM", "ARRAY3": "ERROR", "Z": 1e-4, "SPEC_CLN": 1}, rows)]
    plugs = table("PLUGMAP", OBJTYPE=["SKY", "SERENDIP"], RA=[1.0, 10.0], DEC=[2.0, 20.0])
    return [primary(cards, np.array([0 * FLUX, FLUX])), image([ivar] * 2), image([mask] * 2), plugs]


def apogee(layout):
    error, mask = changed(ERROR, at3=0), flags(at5=1 << 1, at7=1 << 9)
    if layout.startswith("visit"):
        cards = {"OBJID": "2M1", "PLATE": "5095", "MJD5": 55844, "FIBERID": 2, "DATE-OBS": "2011-10-10T05:51"}
        cards |= {"SURVEY": "apogee", "VRAD": 30.0} if layout == "visit DR16" else {"SURVEY": "SDSS-V"}
        padded = (np.append(values, [0, 0])[::-1].reshape(3, -1) for values in (FLUX, error, mask))
        grid = 10 ** (3.8 + 1e-4 * np.arange(BINS + 2))[::-1].reshape(3, -1)
        return [primary(cards), *map(image, padded), image(grid, BUNIT="Wavelength (Ang)")]
    if layout == "aspcap":
        arrays = (changed(FLUX, at5=1e-4), changed(error, at5=1e6), FLUX)
        return [
            primary({}),
            *(image(a, **LOG_AXIS) for a in arrays),
            table(APOGEE_ID=["2M1"], ASPCAPFLAG=[0]),
        ]
    arrays = ([a, a[::-1]] if layout == "two visits" else a for a in (FLUX, error, mask, FLUX))
    return [primary({"OBJID": "2M1", "SFILE1": "apVisit-dr17.fits"}), *(image(a, **LOG_AXIS) for a in arrays)]


def mwm_star():
    columns = {"wavelength": 10**LOGLAM, "flux": FLUX, "ivar": changed(IVAR, at3=0)}
    columns |= {"pixel_flags": flags(at5=1 << 1, at7=1 << 9)}
    tables = [
        table(name, **{key: values[None][: int(name == "APOGEE/APO")] for key, values in columns.items()})
        for name in ("BOSS/APO", "BOSS/LCO", "APOGEE/APO", "APOGEE/LCO")
    ]
    return [primary({"SDSS_ID": 7, "V_ASTRA": "0.6.0"}), *tables]


def desi():
    fibers = {
        "TARGETID": [-1, 7],
        "OBJTYPE": ["SKY", "TGT"],
        "TARGET_RA": [1.0, 10.0],
        "TARGET_DEC": [2.0, 20.0],
    }
    fibers |= {"PMRA": [0.0, 500.0], "PMDEC": [0.0, -3.0], "REF_EPOCH": [0.0, 2015.5]}
    nights = table(
        "EXP_FIBERMAP", TARGETID=[7, -1, 7], TILEID=[9, 9, 8], FIBER=[2, 1, 5], NIGHT=[20210406] * 3
    )
    arrays = {"FLUX": FLUX, "IVAR": changed(IVAR, at3=0), "MASK": flags(at5=1)}
    hdus = [primary({}), table("FIBERMAP", **fibers), nights]
    for arm, bins in (("B", slice(20)), ("R", slice(20, None))):
        hdus += [image(10 ** LOGLAM[bins], f"{arm}_WAVELENGTH")]
        hdus += [image([values[bins]] * 2, f"{arm}_{name}") for name, values in arrays.items()]
    return hdus


def galah(release, arm):
    bins, cards = slice(20 * arm, 20 * arm + 20), AIR_AXIS | {"CRPIX1": 1 - 20 * arm}
    relative = changed(ERROR / FLUX, at3=0, at5=0)[bins]
    first = primary(
        cards | {"INSTRUME": "HERMES-2dF", "RVCOM": 30.0, "RVCOM_OK": release - 3}, 900 * FLUX[bins]
    )
    if release == 4:
        return [first, image(FLUX[bins], "normalized", **cards), image(relative, "relative_error", **cards)]
    others = [
        image(relative, name, **cards) for name in ("input_sigma", "no_sky_subspectrum", "no_sky_sigma")
    ]
    return [first, *others, image(FLUX[bins], "normalised spectra", **cards)]


def iue():
    both = {"SIGMA": [ERROR] * 2, "QUALITY": [flags(at3=-2, at5=-4096)] * 2, "FLUX": [FLUX / 2, FLUX]}
    grid = {"WAVELENGTH": [2750.0] * 2, "DELTAW": [2.5] * 2}
    return [primary({"TELESCOP": "IUE"}), table(APERTURE=["SMALL", "LARGE"], **grid, **both)]


def stelib():
    return [
        primary(
            AIR_AXIS | {"STARIDEN": "HD 1", "ISEXTINC": "YES", "RV": 9.0},
            changed(FLUX, at3=np.nan, at5=np.nan),
        )
    ]


def indo_us():
    cards = {"TELESCOP": "kpcdf", "COVERAGE": "6500-6502", "GAPS": "6500.24-6500.26", "OBJNAME": "HD 1"}
    rows = zip(6500 + 0.05 * np.arange(BINS), changed(FLUX, at3=1e-4), strict=True)
    head = "".join(
        f"#K {key} {value}\n" for key, value in (cards | {"TEFF": "5000.", "LOGG": "-2147483647"}).items()
    )
    return head + "".join(f"{wavelength:.2f} {flux!s}\n" for wavelength, flux in rows)
