"""A small atlas of invented stars that passes for Gaia's, since simulated atlases are never crossmatched."""

import numpy as np

import oddstar
from oddstar.spectra.spectra import Origin, Spectra

STARS = 120
IDS = 4296238438875177601 + 128 * np.arange(STARS)
RA, DEC = 10.0 + np.arange(STARS), np.full(STARS, 60.0)


def build_named(path, ids=IDS, gaia=True, step=0.01, **columns):
    """Build it, with `columns` in place of the positions `RA` and `DEC` if any are given."""
    flux = np.random.default_rng(0).normal(1, 0.01, (STARS, 30)).astype(np.float32)
    columns = columns or {"ra": RA, "dec": DEC}
    spectra = Spectra(ids, 850 + step * np.arange(30), flux, columns=columns, origin=Origin(gaia_rvs=gaia))
    return oddstar.build(
        spectra, path, trees=8, min_samples_split=8, window=(850, 850 + 29 * step), min_snr=0
    )
