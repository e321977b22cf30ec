"""IUE's low-dispersion spectra (mxlo): a row for each aperture, with a first wavelength and a step."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from oddstar.formats.assembly import Found
from oddstar.formats.from_table import spectra_in
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows
from oddstar.formats.sources import Source
from oddstar.formats.wavelengths import Axis


def matches(rows: Rows) -> bool:
    return {"aperture", "wavelength", "deltaw", "flux"} <= rows.columns.keys()


def read(rows: Rows, source: Source, options: ReadOptions) -> Iterator[Found]:
    row = int(np.argmax(rows.columns["aperture"] == "LARGE"))  # Only its flux is absolute.
    star = {name: values[row] for name, values in rows.columns.items()}
    axis = Axis(
        float(star["wavelength"]) + float(star["deltaw"]) * np.arange(len(star["flux"])),
        "angstrom",
        air=False,
    )
    assumed = ("Of IUE's two apertures, the large one was read.",) * (len(rows.columns["flux"]) > 1)
    bins = {name: star[name] for name in rows.roles.per_bin}
    names = [name for name in rows.names if rows.columns.get(name, rows.columns["flux"]).ndim > 1]
    rows = replace(rows, columns=bins, names=names, axis=axis, assumptions=assumed)
    for found in spectra_in(rows, source, options):
        yield replace(found, taken=found.taken._replace(wavelength="wavelength and deltaw"))
