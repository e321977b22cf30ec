"""The real surveys that the benchmarks use, what is known of their stars, and their two halves.

``ODDSTAR_TEST_DATA`` names the folder of real spectra, and ``ODDSTAR_SPEX`` that of the SpeX Prism Library,
which the ``splat`` package ships. Methods are tuned on one half of each set and reported on the other.
"""

import os
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from astropy.io import fits
from numpy.typing import NDArray

import oddstar
from oddstar.spectra.resampling import resample
from oddstar.spectra.spectra import Origin, Spectra

H_ALPHA_CORE = (656.20, 656.73)
SPEX_WINDOW = (900.0, 2400.0)
SPEX_CLASSES = ("subdwarf", "low gravity", "spectral binary", "not a dwarf")

_SPEX_STEP = 3.3  # nm, as in most of the library's files.
_SPEX_OTHERS = ("GIANT", "WD", "CARBON", "GALAXY")


def data_folder() -> Path:
    return Path(os.environ["ODDSTAR_TEST_DATA"])


def in_tuning_half(source_id: NDArray[Any]) -> NDArray[np.bool_]:
    """Which stars may be looked at while a method is tuned. The others are for reporting."""
    return np.array([zlib.crc32(str(name).encode()) >> 7 & 1 for name in source_id], bool)


def h_alpha() -> Spectra:
    """5,000 high-resolution spectra without errors. Columns: ``known_class``, ``background``, ``emitter``."""
    spectra = oddstar.read(data_folder() / "h-alpha" / "h-alpha.npz")
    core = (spectra.wavelength >= H_ALPHA_CORE[0]) & (spectra.wavelength <= H_ALPHA_CORE[1])
    return replace(spectra, columns=spectra.columns | {"emitter": spectra.flux[:, core].mean(axis=1) > 1})


def indo_us() -> Spectra:
    """912 stars of types O to M in the RVS band, without errors. Columns: ``sptype``, ``teff`` and so on."""
    return oddstar.read(data_folder() / "indo-us" / "indo-us.npz")


def lamost_folders() -> list[Path]:
    """The files of 1,174 A, F and G stars at low resolution."""
    return [data_folder() / "lamost" / "spectra", data_folder() / "lamost-more"]


def spex_labels() -> pl.DataFrame:
    """The library's catalog with ``source_id`` and ``kind``: "ordinary", one of `SPEX_CLASSES`, or ""."""
    table = pl.read_csv(data_folder() / "spex" / "labels.csv", infer_schema_length=None)
    column = pl.col
    kinds = [
        column("METALLICITY_CLASS").is_not_null(),
        column("GRAVITY_CLASS_OPTICAL").str.contains("beta|gamma|delta"),
        column("SBINARY") == "Y",
        column("OBJECT_TYPE").str.to_uppercase().str.contains("|".join(_SPEX_OTHERS)),
    ]
    ordinary = pl.when((column("OBJECT_TYPE") == "VLM") & (column("QUALITY_FLAG") == "OK")).then(
        pl.lit("ordinary")
    )
    named = (pl.when(test).then(pl.lit(name)) for test, name in zip(kinds, SPEX_CLASSES, strict=True))
    return table.with_columns(
        source_id=column("DATA_FILE").str.strip_suffix(".fits"),
        kind=pl.coalesce(*named, ordinary, pl.lit("")),
    )


def spex() -> Spectra:
    """The SpeX Prism spectra that have errors, from 900 to 2400 nm. Columns: ``kind``, ``object_type``."""
    grid = np.arange(*SPEX_WINDOW, _SPEX_STEP)
    files = {path.name.split(".")[0]: path for path in Path(os.environ["ODDSTAR_SPEX"]).glob("*.fits*")}
    labels = spex_labels().filter(pl.col("source_id").is_in(list(files))).unique("source_id", keep="first")
    found = {}
    for name in sorted(labels["source_id"]):
        rows = fits.getdata(files[name]).astype(float)
        if len(rows) >= 3 and (rows[2] > 0).any():
            wavelength, first = np.unique(1000 * rows[0, np.isfinite(rows[0])], return_index=True)
            values = rows[1:3, np.isfinite(rows[0])][:, first]
            values = (values / np.nanmedian(np.abs(values[0]))).astype(np.float32)
            found[name] = resample(wavelength, values[:1], values[1:], grid)
    labels = pl.DataFrame({"source_id": list(found)}).join(labels, "source_id", maintain_order="left")
    flux, error = map(np.concatenate, zip(*found.values(), strict=True))
    columns = {
        name.lower(): labels[name].fill_null("").to_numpy().astype(str) for name in ("kind", "OBJECT_TYPE")
    }
    origin = Origin("SpeX Prism", normalization="median")
    return Spectra(np.array(list(found)), grid, flux, error, columns, origin=origin)
