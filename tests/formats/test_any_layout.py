"""One spectrum, written in every layout with any names, order and units, is never read as another."""

from typing import NamedTuple

import h5py
import numpy as np
import polars as pl
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from oddstar.errors import InputError
from oddstar.formats.reading import read
from oddstar.spectra.air import air_to_vacuum

AIR_NM = 655 + 0.05 * np.arange(24)
NM = air_to_vacuum(AIR_NM)
FLUX = np.random.default_rng(0).uniform(0.9, 1.1, len(NM))
ERROR = np.random.default_rng(1).uniform(0.01, 0.03, len(NM))
BAD = np.arange(len(NM)) == 7

UNITS = {"nm": NM, "Angstrom": 10 * NM, "um": NM / 1e3, "m": NM / 1e9, "cm-1": 1e7 / NM}
AXIS_NAMES = ["wavelength", "WAVE", "lambda", "wl", "Wave_obs", "x"]
FLUX_NAMES = ["flux", "FLUX", "fnu", "flux_reduced", "Intensity", "norm_flux", "y"]
ERRORS = [
    *(("error", name, ERROR) for name in ("err", "FLUX_ERROR", "sigma", "e_flux", "STD", "dy")),
    *(("ivar", name, ERROR**-2) for name in ("ivar", "flux_ivar", "weight")),
    *(("variance", name, ERROR**2) for name in ("var", "Variance", "s2")),
]
MASKS = [
    *(("mask", name, BAD) for name in ("mask", "bad")),
    *(("mask", name, 4 * BAD) for name in ("DQ", "quality", "flags")),
    *(("good", name, ~BAD) for name in ("good", "mask", "ok")),
]
OTHERS = [{}, {"sky": 3 * FLUX}, {"model": FLUX[::-1], "lsf_sigma": 9 * ERROR}]
KNOWN = {
    *AXIS_NAMES[:-1],
    *FLUX_NAMES[:-1],
    "err",
    "FLUX_ERROR",
    "sigma",
    "e_flux",
    "STD",
    "ivar",
    "flux_ivar",
}
KNOWN |= {"var", "Variance", "mask", "bad", "DQ", "quality", "good"}


class Written(NamedTuple):
    columns: dict
    axis: str
    flux: str
    unit: str


def with_unit(spectrum, columns):
    return Table(columns, units={spectrum.axis: spectrum.unit})


def by_astropy(format, *, in_one_row=False):
    def write(spectrum, path):
        columns = {name: values[None] if in_one_row else values for name, values in spectrum.columns.items()}
        if format in ("ascii.ipac", "ascii.mrt"):
            columns = {name: values * 1 for name, values in columns.items()}
        table = with_unit(spectrum, columns)
        if format == "ascii.mrt":
            for column in table.itercols():
                column.format = ".12e" if column.dtype.kind == "f" else None
        table.write(path, format=format)

    return write


def labelled(spectrum):
    """The columns, with the unit in the name, for files that have no other place for it."""
    names = {spectrum.axis: f"{spectrum.axis} [{spectrum.unit}]"}
    return {names.get(name, name): values for name, values in spectrum.columns.items()}


def as_text(separator, start=""):
    return lambda spectrum, path: path.write_text(
        start + pl.DataFrame(labelled(spectrum)).write_csv(separator=separator, quote_style="never")
    )


def as_parquet(nest):
    def write(spectrum, path):
        bins = pl.DataFrame(labelled(spectrum))
        bins.select(nest(pl.all())).write_parquet(path)

    return write


def as_npz(spectrum, path):
    arrays = {n: v if n.startswith(f"{spectrum.axis} ") else v[None] for n, v in labelled(spectrum).items()}
    with path.open("wb") as file:
        np.savez(file, source_id=[1], **arrays)


def as_hdf5(spectrum, path):
    with h5py.File(path, "w", track_order=True) as file:
        file["object_id"] = [b"1"]
        for name, values in spectrum.columns.items():
            file[name] = values[None]
        file[spectrum.axis].attrs["unit"] = spectrum.unit


def as_extensions(kind):
    def write(spectrum, path):
        images = [kind(values * 1.0, name=name) for name, values in spectrum.columns.items()]
        images[list(spectrum.columns).index(spectrum.axis)].header["BUNIT"] = spectrum.unit
        fits.HDUList([fits.PrimaryHDU(), *images]).writeto(path)

    return write


def as_bands(spectrum, path):
    cards = {f"BANDID{n}": name for n, name in enumerate(labelled(spectrum), 1)}
    fits.PrimaryHDU(np.array(list(spectrum.columns.values()), float)[:, None], fits.Header(cards)).writeto(
        path
    )


def as_arms(spectrum, path):
    halves = [{name: values[half] for name, values in spectrum.columns.items()} for half in np.s_[12:, :12]]
    fits.HDUList([fits.PrimaryHDU(), *(fits.table_to_hdu(with_unit(spectrum, h)) for h in halves)]).writeto(
        path
    )


def as_orders(spectrum, path):
    rows = {name: values.reshape(2, -1)[::-1] for name, values in spectrum.columns.items()}
    with_unit(spectrum, rows).write(path, format="fits")


LAYOUTS = {
    **{format: by_astropy(format) for format in ("fits", "votable", "ascii.ecsv", "ascii.ipac", "ascii.mrt")},
    **{f"{format} row": by_astropy(format, in_one_row=True) for format in ("fits", "votable", "ascii.ecsv")},
    "csv": as_text(","),
    "tabs under a title": as_text("\t", "My star\n\n"),
    "names in a comment": as_text(" ", "# "),
    "parquet": as_parquet(lambda columns: columns),
    "parquet lists": as_parquet(lambda columns: columns.implode()),
    "parquet struct": as_parquet(lambda columns: pl.struct(columns.implode()).alias("spectrum")),
    "parquet list of structs": as_parquet(lambda columns: pl.struct(columns).implode().alias("sed")),
    "npz": as_npz,
    "hdf5": as_hdf5,
    "extensions": as_extensions(fits.ImageHDU),
    "compressed": as_extensions(
        lambda data, name: fits.CompImageHDU(data, name=name, compression_type="GZIP_1", quantize_level=0)
    ),
    "bands": as_bands,
    "arms": as_arms,
    "orders": as_orders,
}


def assert_same(spectra, *, errors=True, mask=True):
    np.testing.assert_allclose(spectra.wavelength, NM, rtol=1e-9)
    hidden = np.where(BAD & mask, np.nan, 1)
    np.testing.assert_allclose(spectra.flux, [FLUX * hidden], rtol=1e-6)
    if errors:
        np.testing.assert_allclose(spectra.flux_error, [ERROR * hidden], rtol=1e-6)
    else:
        assert spectra.flux_error is None


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(derandomize=True, database=None, deadline=None, max_examples=15, phases=[Phase.generate])
@given(data=st.data())
def test_a_spectrum_reads_back_the_same_or_is_refused_with_an_option_that_works(
    tmp_path_factory, layout, data
):
    axis, flux, unit = (data.draw(st.sampled_from(list(among))) for among in (AXIS_NAMES, FLUX_NAMES, UNITS))
    (error_role, error, errors), (mask_role, mask, flags) = (
        data.draw(st.sampled_from(x)) for x in (ERRORS, MASKS)
    )
    wavelengths, medium = (
        UNITS[unit],
        data.draw(st.sampled_from(["_vac", "_air"] if unit != "cm-1" else [""])),
    )
    if medium == "_air":
        wavelengths = wavelengths * AIR_NM / NM
    columns = {axis + medium: wavelengths, flux: FLUX, error: errors, mask: flags} | data.draw(
        st.sampled_from(OTHERS)
    )
    way = data.draw(st.sampled_from([1, -1]))
    columns = {name: columns[name][::way] for name in data.draw(st.permutations(list(columns)))}
    path = tmp_path_factory.mktemp("layout") / "star"
    LAYOUTS[layout](Written(columns, axis + medium, flux, unit), path)

    told = {"wavelength": axis + medium, "flux": flux, error_role: error, mask_role: mask}
    assert_same(read(path, columns=told))
    try:
        spectra = read(path)
    except InputError as refusal:
        assert "`columns=" in str(refusal) or "`hdu=" in str(refusal)
        assert not {axis, flux} <= KNOWN or (mask_role, mask) == ("good", "mask")
        return
    assert_same(spectra, errors=error in KNOWN, mask=mask in KNOWN)
    unused = " ".join(line for line in spectra.origin.assumptions if "ot used" in line or "and not" in line)
    assert all(name.lower() in unused.lower() for name in {error, mask} - KNOWN)
