"""Build atlases of many sizes and kinds, and time every feature through the command, Python and the portal.

Each cell is the first call and, after the slash, the same call again, in seconds; the second may come from a
cache. Kernels are already compiled. Memory is the peak without mapped files. A million stars take 37 GB of
disk. The real sets are found through ODDSTAR_TEST_DATA.
"""

import argparse
import multiprocessing
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import oddstar
from benchmarks.features import building
from benchmarks.features.calls import Feature, features
from benchmarks.portal.gestures import portal_client
from benchmarks.processes import peak_memory, run
from benchmarks.timing import print_table, timed
from oddstar.simulate.survey import simulate
from oddstar.spectra.resampling import resample

INPUTS = ["1000", "30000", "100000", "312295", "1000000", "961-bins", "8000-bins", "indo-us", "lamost"]
_REGRIDDED_STARS = 10_000
_SLOW_SECONDS = 5
"""A call that took longer is not repeated."""

Door = tuple[dict[str, str], float]
"""Each feature's cell, and the peak memory in GB."""


def build_arguments(name: str, seed: int, scratch: Path) -> list[object]:
    """What `oddstar build` needs for an input other than a plain simulated survey."""
    if name.endswith("-bins"):
        survey, grid = (
            simulate(_REGRIDDED_STARS, seed),
            np.linspace(846, 870, int(name.removesuffix("-bins"))),
        )
        flux, error = resample(survey.wavelength, survey.flux, survey.flux_error, grid)
        arrays = {"source_id": survey.source_id, "wavelength": grid, "flux": flux, "flux_error": error}
        np.savez(scratch / "survey.npz", simulated=True, **arrays, **survey.columns)
        return [scratch / "survey.npz", "--window", 846, 870.01]
    data = Path(os.environ["ODDSTAR_TEST_DATA"]) / name
    if name == "indo-us":
        return [data / "indo-us.npz", "--window", 847.5, 868.5]
    return [data / "spectra", "--catalog", data / "labels.csv", "--id-column", "obsid"]


def twice(call: Callable[[], object]) -> str:
    first = timed(call)[1]
    return f"{first:.2f} / {timed(call)[1]:.2f}" if first < _SLOW_SECONDS else f"{first:.1f}"


def by_command(atlas: Path, chosen: list[Feature]) -> Door:
    peaks: list[float] = []
    cells = {
        name: twice(lambda words=words: peaks.append(run(words[0], atlas, *words[1:])))
        for name, words, _, _ in chosen
        if words
    }
    return cells, max(peaks)


def _call_python(path: Path) -> Door:
    chosen = features(oddstar.open(path), path.parent)
    with peak_memory(os.getpid()) as peak:
        atlas = oddstar.open(path)
        cells = {feature.name: twice(partial(feature.python, atlas)) for feature in chosen if feature.python}
    return cells, peak()


def by_python(atlas: Path, chosen: list[Feature]) -> Door:
    """In a new process, so that first calls pay for their imports."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_call_python, [atlas])


def by_portal(atlas: Path, chosen: list[Feature]) -> Door:
    with portal_client(atlas) as (post, peak):
        cells = {
            feature.name: twice(partial(post, *feature.request)) for feature in chosen if feature.request
        }
    return cells, peak()


def feature_rows(atlas: Path) -> Iterator[list[str]]:
    chosen, doors = features(oddstar.open(atlas), atlas.parent), []
    for door in (by_command, by_python, by_portal):
        shutil.rmtree(atlas / "user", ignore_errors=True)  # So that no door finds another's measurements.
        oddstar.open(atlas).labels.set(
            oddstar.open(atlas).top(1, by="surprise")["source_id"][0], "interesting"
        )
        doors.append(door(atlas, chosen))
    for feature in chosen:
        yield [feature.name, *(cells.get(feature.name, "") for cells, _ in doors)]
    yield ["Peak memory, GB", *(f"{peak:.2f}" for _, peak in doors)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", default=INPUTS, help=f"numbers of stars, or any of {INPUTS[5:]}")
    parser.add_argument("--seed", type=int, default=83)
    parser.add_argument("--scratch", type=Path, help="keep the atlases here, instead of deleting each")
    options = parser.parse_args()
    for name in options.inputs:
        with tempfile.TemporaryDirectory() as temporary:
            scratch = options.scratch / name if options.scratch else Path(temporary)
            scratch.mkdir(parents=True, exist_ok=True)
            if name.isdecimal():
                built = building.measure(int(name), options.seed, scratch)
            else:
                built = building.time_build(build_arguments(name, options.seed, scratch), scratch / "atlas")
            (scratch / "survey.npz").unlink(missing_ok=True)
            print_table(
                f"{name}: building", ["", ""], [(row, f"{value:.3g}") for row, value in built.items()]
            )
            print_table(
                f"{name}: features",
                ["", "Command", "Python", "Portal"],
                list(feature_rows(scratch / "atlas")),
            )


if __name__ == "__main__":
    main()
