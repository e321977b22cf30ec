"""Small inputs and quick builds for the tests of building."""

import hashlib
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from oddstar.pipeline.run import build_atlas
from oddstar.simulate.survey import simulate
from oddstar.store.stars import Stars

WINDOW = (853.5, 855.5)
QUICK = {"window": WINDOW, "trees": 12, "min_samples_split": 8}


@cache
def _survey():
    return simulate(240, 3)


def survey(stars=120, start=0):
    """A copy of some simulated stars, which a test may change."""
    return _survey().take(np.arange(start, start + stars))


def bare(spectra, **changes):
    """The same stars without their catalog columns."""
    return replace(spectra, columns={}, **changes)


def save(path, spectra):
    path.parent.mkdir(parents=True, exist_ok=True)
    errors = {} if spectra.flux_error is None else {"flux_error": spectra.flux_error}
    arrays = {"source_id": spectra.source_id, "wavelength": spectra.wavelength, "flux": spectra.flux}
    np.savez(path, **arrays, **errors, **spectra.columns)
    return path


def save_split(folder, spectra, files):
    for number, rows in enumerate(np.array_split(np.arange(len(spectra)), files)):
        save(folder / f"part{number:03d}.npz", spectra.take(rows))
    return folder


def save_catalog(path, ids, **columns):
    pl.DataFrame({"source_id": ids, **columns}).write_csv(path)
    return path


def build(inputs, path, **settings):
    build_atlas(inputs, path, **QUICK | settings)
    return Stars(path)


def redone(stars):
    """The steps that the latest build could not reuse."""
    return set(stars.manifest.seconds) - set(stars.manifest.reused)


def assert_same_stars(one, other):
    """Each star has the same columns, spectrum and leaves, in whatever order and from whatever files."""
    tables = [
        stars.table().drop("file", "added_in_build", strict=False).sort("source_id") for stars in (one, other)
    ]
    assert tables[0].equals(tables[1])
    here, there = np.arange(len(one)), other.rows_of(one.source_id)
    np.testing.assert_array_equal(one.leaves(here), other.leaves(there))
    np.testing.assert_array_equal(one.spectra(here).flux, other.spectra(there).flux)
    np.testing.assert_array_equal(one.spectra(here).flux_error, other.spectra(there).flux_error)


def snapshot(folder):
    return {file: hashlib.sha256(file.read_bytes()).digest() for file in folder.rglob("*") if file.is_file()}
