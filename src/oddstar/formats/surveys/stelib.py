"""The STELIB library (Le Borgne et al. 2003)."""

from collections.abc import Iterator
from dataclasses import replace

from oddstar.formats.assembly import Found
from oddstar.formats.from_table import spectra_in
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows
from oddstar.formats.sources import Source
from oddstar.spectra.spectra import Origin

_ORIGIN = Origin(
    "STELIB",
    normalization="median",
    rest_frame=True,
    resolving_power=2000,
    credit="Spectra from the STELIB library (Le Borgne et al. 2003).",
)


def matches(rows: Rows) -> bool:
    return "STARIDEN" in rows.cards and "ISEXTINC" in rows.cards


def read(rows: Rows, source: Source, options: ReadOptions) -> Iterator[Found]:
    for found in spectra_in(replace(rows, origin=_ORIGIN), source, options):
        yield replace(found, axis=found.axis and replace(found.axis, air=True), velocity=None)
