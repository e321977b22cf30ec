"""Wavelengths that are a formula in a header: the FITS standard's, or IRAF's."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.headers import number
from oddstar.formats.units import spectral_unit, unit_name
from oddstar.formats.wavelengths import Axis, from_logarithms

_STANDARD = re.compile(r"(WAVE|AWAV|FREQ|WAVN|ENER)(-[A-Z0-9]{3})?")
_NOT_SPECTRAL = re.compile(r"MULTISPE|VEL[OA]|VRAD|VOPT|ZOPT|BETA|TIME|^(RA|DEC|GLON|GLAT)-|-TAB$")
_SI = {"FREQ": "Hz", "WAVN": "1/m", "ENER": "J"}


def header_axis(cards: Mapping[str, Any], bins: int) -> Axis | None:
    """The wavelengths of the first axis; None if the cards give none that can be worked out."""
    kind = str(cards.get("CTYPE1") or "").upper().strip()
    start, step, origin = number(cards, "CRVAL1"), number(cards, "CD1_1", "CDELT1"), number(cards, "CRPIX1")
    if "CD1_1" not in cards and "PC1_1" in cards:
        step *= number(cards, "PC1_1")
    counts_pixels = start in (0, 1) and step == 1
    if np.isnan(start + step) or counts_pixels or _NOT_SPECTRAL.search(kind) or cards.get("DC-FLAG") == 2:
        return None
    standard, unit = _STANDARD.fullmatch(kind), header_unit(cards)
    assumed: tuple[str, ...] = ()
    if np.isnan(origin):
        origin, rule = (0, "the FITS standard") if standard else (1, "IRAF's custom")
        assumed = (f"CRPIX1 is absent and was taken to be {origin}, by {rule}; `grid=` sets the range.",)
    values = start + step * (np.arange(1, bins + 1) - origin)
    air = {"AWAV": True, "WAVE": False}.get(standard[1]) if standard else None
    # Some put the logarithm itself in CRVAL1 of WAVE-LOG.
    misused = kind.endswith("-LOG") and 2.9 < start < 5 and unit_name(unit or "angstrom") == "angstrom"
    if standard and standard[2] and not misused:
        return Axis(_by_the_standard(kind, start, step, origin, unit, bins), unit, air, assumed)
    if cards.get("DC-FLAG") == 1 or re.search("LOG|^LN", kind):
        values, base = from_logarithms(values, "log10" if cards.get("DC-FLAG") == 1 else kind.lower()[:5])
        return Axis(values, unit, air, assumed + base)
    return Axis(values, unit or _SI.get(kind), air, assumed)


def header_unit(cards: Mapping[str, Any]) -> str | None:
    """The unit of the first axis."""
    iraf = re.search(r"\bunits=(\S+)", str(cards.get("WAT1_001")))
    return next(filter(None, (cards.get("CUNIT1"), iraf and iraf[1], cards.get("XUNITS"))), None)


def _by_the_standard(kind: str, start: float, step: float, origin: float, unit: str | None, bins: int) -> Any:
    """An axis that is even in something else than it gives, such as WAVE-LOG or WAVE-F2W, in its own unit."""
    from astropy.wcs import WCS

    name = unit or _SI.get(kind[:4], "nm")
    own = spectral_unit(str(unit_name(name) or name))
    world = WCS(naxis=1)
    world.wcs.ctype, world.wcs.cunit = [kind], [own]
    world.wcs.crval, world.wcs.cdelt, world.wcs.crpix = [start], [step], [origin]
    values = world.wcs_pix2world(np.arange(bins), 0)[0]
    return world.wcs.cunit[0].to(own, values)


def multispec_wavelengths(header: Any, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """(orders, bins) wavelengths of IRAF's multispec, in the header's unit."""
    from astropy.io import fits
    from specutils import SpectrumCollection  # slow to import

    if header.get("LTV1", 0) != 0 or header.get("LTM1_1", 1) != 1 or "WAT2_001" not in header:
        raise InputError("its MULTISPE axis is trimmed, binned or not described. Give `wavelengths=`.")
    # specutils wants a bare image of the orders, described by two cards or more.
    cards = {"WCSDIM": 2, "CTYPE1": "MULTISPE", "CTYPE2": "MULTISPE", "WAT2_002": ""} | dict(header["WAT2_*"])
    bare = fits.HDUList([fits.PrimaryHDU(np.zeros(shape, np.float32), fits.Header(sorted(cards.items())))])
    orders = SpectrumCollection.read(bare, format="iraf", spectral_axis_unit="Angstrom", flux_unit="adu")
    return np.asarray(orders.spectral_axis.value)
