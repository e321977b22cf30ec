"""Archives and programs whose tables are ordinary, but for the medium or unit that they leave unsaid."""

import re
from collections.abc import Iterator
from dataclasses import replace

from oddstar.formats.assembly import Found
from oddstar.formats.from_table import spectra_in
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows
from oddstar.formats.sources import Source

# What shows it, in the cards of `_KEYS`, the names or the comments; whether it is in air; its unit.
_CUSTOMS = {
    "ESO's standard for spectra": (r"PRODCATG=.* em\.wl", False, None),
    "FUSE": (r"TELESCOP= *'?FUSE", False, "angstrom"),
    "space telescopes": (r"TELESCOP=(HST|JWST|IUE|GALEX)", False, None),
    "CALSPEC": (r"staterror syserror", False, None),
    "SDSS": (r"TELESCOP=SDSS|V_ASTRA=|bestfit skyflux", False, None),
    "PypeIt": (r"DMODCLS=", False, None),
    "ESO's pipelines": (r"INSTRUME=(XSHOOTER|UVES|HARPS|FEROS|GIRAFFE)", True, None),
    "iSpec": (r" waveobs flux err", True, None),
    "Libre-ESpRIT": (r"\*\*\*Reduced spectrum", True, None),
}
_KEYS = ("PRODCATG", "TELESCOP", "INSTRUME", "DMODCLS", "V_ASTRA")


def matches(rows: Rows) -> bool:
    return _maker(rows) is not None


def _maker(rows: Rows) -> str | None:
    cards = [f"{key}={rows.cards[key]}" for key in _KEYS if key in rows.cards]
    text = " ".join(["", *cards, *rows.names, *rows.ucds.values(), *rows.comments])
    return next((maker for maker, (mark, _, _) in _CUSTOMS.items() if re.search(mark, text)), None)


def read(rows: Rows, source: Source, options: ReadOptions) -> Iterator[Found]:
    maker = _maker(rows) or ""
    _, air, unit = _CUSTOMS[maker]
    if maker == "PypeIt" and "mask" not in dict(options.chosen):  # Its masks are true in good bins.
        rows = replace(rows, roles=replace(rows.roles, mask=None, good=rows.roles.good or rows.roles.mask))
    if rows.cards.get("TELESCOP") == "JWST" and "id" not in dict(options.chosen):  # It numbers its slits.
        rows = replace(rows, roles=replace(rows.roles, id=None), numbered=True)
    custom = f"Wavelengths were taken to be in {'air' if air else 'vacuum'}, as is the custom of {maker}."

    def by_custom(found: Found) -> Found:
        axis = found.axis and replace(found.axis, unit=found.axis.unit or unit)
        if axis and axis.air is None and options.air is None:
            axis = replace(axis, air=air, assumptions=(*axis.assumptions, custom))
        return replace(found, axis=axis, arms=tuple(map(by_custom, found.arms)))

    return map(by_custom, spectra_in(rows, source, options))
