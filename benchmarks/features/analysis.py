"""Measurements, comparisons and selections on a built atlas, beside SciPy, specutils and NumPy.

The atlas is opened read-only, so it is not changed and nothing measured earlier is reused.
"""

import argparse
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from scipy.optimize import linprog, minimize

import oddstar
from benchmarks.timing import median_seconds, print_table, timed
from oddstar.atlas.atlas import Atlas
from oddstar.cuts.text import ids_cut
from oddstar.portal.session import Build
from oddstar.portal.warming import warm_up
from oddstar.progress import no_progress
from oddstar.work.measurement_kinds import SLOPE

Row = tuple[str, str, str, str]


def simplex_slope(x: np.ndarray, y: np.ndarray) -> float:
    """The quick way to an L1 line in SciPy, from the least-squares line. It is not exact."""
    fit = minimize(
        lambda line: np.abs(y - line[0] * x - line[1]).sum(), np.polyfit(x, y, 1), method="Nelder-Mead"
    )
    return fit.x[0]


def exact_slope(x: np.ndarray, y: np.ndarray) -> float:
    """SciPy's exact way, in its faster, dual form."""
    return -linprog(-y, A_eq=[x, np.ones_like(x)], b_eq=[0, 0], bounds=(-1, 1)).eqlin.marginals[0]


def beside(task: str, ours: float, peer: str, theirs: float) -> Row:
    return task, f"{ours:.3f} s", f"{peer}: {theirs:,.1f} s", f"{theirs / ours:,.0f}x"


def slopes(atlas: Atlas, peer_stars: int) -> list[Row]:
    rows = atlas.select().sample(peer_stars)
    x = atlas.stars.wavelength - atlas.stars.wavelength.mean()
    spectra = [(x[np.isfinite(y)], y[np.isfinite(y)].astype(float)) for y in atlas.stars.spectra(rows).flux]
    (values,), seconds = timed(lambda: SLOPE.measure(atlas.stars, no_progress))
    results = []
    for name, fit in (("SciPy Nelder-Mead", simplex_slope), ("SciPy linprog", exact_slope)):
        theirs, took = timed(lambda fit=fit: [fit(*spectrum) for spectrum in spectra])
        task = f"L1 slopes (largest difference {np.abs(values[rows] - theirs).max():.0e} per nm)"
        results.append(beside(task, seconds, f"{name}*", took * len(atlas) / len(rows)))
    return results


def widths(atlas: Atlas, peer_stars: int) -> list[Row]:
    from astropy import units as u
    from specutils import SpectralRegion, Spectrum
    from specutils.analysis import equivalent_width

    wavelength = atlas.stars.wavelength
    low, high = wavelength[len(wavelength) // 3], wavelength[len(wavelength) // 3 + len(wavelength) // 10]
    flux = atlas.stars.spectra(atlas.select().sample(peer_stars)).flux
    region = SpectralRegion(low * u.nm, high * u.nm)
    spectra = [Spectrum(spectral_axis=wavelength * u.nm, flux=star * u.one) for star in flux]
    _, took = timed(lambda: [equivalent_width(spectrum, regions=region) for spectrum in spectra])
    _, seconds = timed(lambda: atlas.measure_width(low, high, "benchmark_width"))
    task = f"A new width column with errors, {high - low:.1f} nm"
    return [beside(task, seconds, "specutils, no errors*", took * len(atlas) / len(flux))]


def stacks(atlas: Atlas) -> list[Row]:
    selection = atlas.select_ids(atlas.stars.source_id[atlas.select().sample(30_000)])
    flux = atlas.stars.spectra(selection.rows).flux
    _, theirs = timed(lambda: np.percentile(flux, [2.5, 50, 97.5], axis=0))
    return [beside(f"Stack of {len(flux):,}", median_seconds(selection.stack), "np.percentile", theirs)]


def interactions(atlas: Atlas) -> list[Row]:
    """Each call is given a new cut, so that none is answered from the cache."""
    fresh = count()
    xy = atlas.table(columns=["map_x", "map_y"]).to_numpy()
    angle = np.linspace(0, 2 * np.pi, 300)
    ring = np.median(xy, axis=0) + xy.std(axis=0) * np.c_[np.cos(angle), np.sin(angle)]
    ids = atlas.stars.source_id[atlas.select().sample(10_000)].tolist()

    def lasso() -> str:
        return f"polygon(map_x, map_y, {', '.join(f'{x:.4f}' for x in ring.ravel() + next(fresh) / 1e3)})"

    inside = atlas.select(lasso())
    tasks: dict[str, Callable[[], object]] = {
        "Comparison of a lasso with the rest": inside.compare,
        "Lasso of 300 vertices": lambda: atlas.select(lasso()),
        "Typed cut": lambda: atlas.select(f"0.{next(fresh)} < weirdness < 1 AND map_x + map_y > 0"),
        f"{len(ids):,} pasted ids": lambda: atlas.select(ids_cut(ids[next(fresh) % 20 :])),
        "First page of all stars, sorted": atlas.select().page,
        "A page from the middle": partial(atlas.select().page, offset=len(atlas) // 2),
        "A star against its 100 neighbors": lambda: atlas.neighborhood(ids[next(fresh) % len(ids)]),
        "Groups with identical leaves": atlas.identical_groups,
        "Automatic groups with descriptions": atlas.find_groups,
    }
    return [(name, f"{median_seconds(task, 3):.3f} s", "", "") for name, task in tasks.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("atlas", type=Path)
    parser.add_argument("--peer-stars", type=int, default=200, help="stars given to the peers marked *")
    options = parser.parse_args()
    atlas = oddstar.open(options.atlas, read_only=True)
    warm_up(Build(atlas))
    rows = slopes(atlas, options.peer_stars) + widths(atlas, options.peer_stars) + stacks(atlas)
    title = f"Analysis of {len(atlas):,} stars by {len(atlas.stars.wavelength):,} bins"
    print_table(title, ["Task", "oddstar", "Peer", "Ratio"], rows + interactions(atlas))
    print(f"\n* On one core, extrapolated from {options.peer_stars} stars. Kernels were compiled beforehand.")


if __name__ == "__main__":
    main()
