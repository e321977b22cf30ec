"""Build atlases of ever wider spectra, and time the portal's first answers on each."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import oddstar
from benchmarks.features.building import time_build
from benchmarks.portal.gestures import portal_client
from benchmarks.timing import print_table
from oddstar.simulate.survey import simulate


def write_wide(path: Path, stars: int, bins: int, seed: int) -> None:
    """Each simulated star is pieced together from random runs of its own spectrum, with white noise."""
    clean, rng = simulate(stars, seed, noise=False), np.random.default_rng(seed)
    ends = np.sort(rng.integers(clean.flux.shape[1], size=(bins // 100, 2)))
    source = np.concatenate([np.arange(*run)[:: rng.choice([-1, 1])] for run in ends])[:bins]
    error = clean.flux_error.take(source, axis=1)
    flux = clean.flux.take(source, axis=1) + error * rng.standard_normal(error.shape, np.float32)
    wavelength = 400 * np.exp(5e-6 * np.arange(bins))
    np.savez(
        path, simulated=True, source_id=clean.source_id, wavelength=wavelength, flux=flux, flux_error=error
    )


def first_answers(atlas: Path) -> dict[str, float]:
    """Seconds from starting `oddstar serve` to each answer, asked for in turn."""
    one = {"source_id": str(oddstar.open(atlas).top(1)["source_id"][0])}
    requests = {"table": {"limit": 20}, "star": one, "explanation": one}
    start, results = time.perf_counter(), {}
    with portal_client(atlas) as (post, peak):
        for path, body in requests.items():
            post(path, body)
            results[f"Portal: first {path}, s"] = time.perf_counter() - start
        post("stacks", {"series": [{"name": "", "color": "#000000", "cut": ""}]})
        results["Portal: first stack of all, s"] = time.perf_counter() - start
    return results | {"Portal: peak memory, GB": peak()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bins", nargs="*", type=int, default=[10_000, 100_000])
    parser.add_argument("--stars", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=83)
    options = parser.parse_args()
    for bins in options.bins:
        with tempfile.TemporaryDirectory() as scratch:
            survey, atlas = Path(scratch, "survey.npz"), Path(scratch, "atlas")
            write_wide(survey, options.stars, bins, options.seed)
            results = time_build([survey], atlas) | first_answers(atlas)
            print_table(f"{bins:,} bins", ["", ""], [(row, f"{value:.3g}") for row, value in results.items()])


if __name__ == "__main__":
    main()
