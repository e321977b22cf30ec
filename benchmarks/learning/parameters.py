"""How well `estimate` carries stellar parameters, and how true its errors are, beside ridge regression.

python -m benchmarks.learning.parameters [--seed 11]

Every figure is for stars whose values were hidden from the atlas. The method was tuned on seed 1.
"""

import argparse
import logging
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import RidgeCV

import oddstar
from benchmarks.discovery import real_sets
from benchmarks.timing import print_table
from oddstar.atlas.atlas import Atlas
from oddstar.simulate import survey
from oddstar.spectra.preparation import fill_gaps
from oddstar.spectra.spectra import Spectra

Values = NDArray[np.float64]

STARS, LABELS, FOLDS = 4000, 400, 10
PARAMETERS = {"teff": "teff", "logg": "logg", "feh": "metallicity"}
HEADER = ["", "ridge", "estimate", "ratio", "within one error", "flagged as outside"]


def simulated_with_truth(seed: int) -> tuple[Spectra, dict[str, Values]]:
    """The simulator's catalog has errors of its own, so the true values are caught on their way."""
    with (
        patch.object(survey, "stellar_flux", wraps=survey.stellar_flux) as synthesis,
        patch.dict("os.environ", ODDSTAR_THREADS="1"),
    ):
        spectra = survey.simulate(STARS, seed)
    batches = [call.args[0] for call in synthesis.call_args_list]
    return spectra, {
        name: np.concatenate([getattr(one, field) for one in batches]) for name, field in PARAMETERS.items()
    }


def hidden(atlas: Atlas, column: str) -> Values:
    """(4, n) ridge's estimate, and ours with its error and flag; NaN for the stars that have a value."""
    labels = atlas.column(column).to_numpy()
    flux, known = fill_gaps(atlas.stars.spectra(np.arange(len(atlas))).flux), ~np.isnan(labels)
    ridge = RidgeCV(np.logspace(-4, 3, 15)).fit(flux[known], labels[known]).predict(flux)
    ours = atlas.table(columns=atlas.estimate(column).columns).to_numpy().T.astype(float)
    return np.where(known, np.nan, [ridge, *ours])


def figures(name: str, truth: Values, found: Values) -> list[str]:
    judged = ~np.isnan(truth) & ~np.isnan(found[0])
    ridge, ours = np.abs(found[:2, judged] - truth[judged])
    error, outside = found[2:, judged]
    medians = np.median(ridge), np.median(ours)
    shares = (f"{np.mean(one):.0%}" for one in (ours <= error, outside))
    return [name, *(f"{one:.3g}" for one in medians), f"{medians[1] / medians[0]:.2f}", *shares]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=11)
    seed = parser.parse_args().seed
    logging.getLogger("oddstar").setLevel(logging.ERROR)
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        spectra, truth = simulated_with_truth(seed)
        labeled = rng.permutation(STARS) < LABELS
        columns = {name: np.where(labeled, values, np.nan) for name, values in truth.items()}
        atlas = oddstar.build(
            replace(spectra, columns=spectra.columns | columns), Path(folder, "simulated"), trees=8
        )
        rows = np.argsort(atlas.stars.rows_of(spectra.source_id))
        print_table(
            f"Simulated stars: median error from {LABELS} labels, on {STARS - LABELS:,} others",
            HEADER,
            [figures(name, values[rows], hidden(atlas, name)) for name, values in truth.items()],
        )
        spectra = real_sets.indo_us()
        fold = rng.permutation(len(spectra)) % FOLDS
        columns = {
            f"{name}_{number}": np.where(fold == number, np.nan, spectra.columns[name])
            for name in PARAMETERS
            for number in range(FOLDS)
        }
        atlas = oddstar.build(
            replace(spectra, columns=spectra.columns | columns | {"fold": fold}),
            Path(folder, "real"),
            trees=8,
        )
        fold, table = atlas.column("fold").to_numpy(), []
        for name in PARAMETERS:
            found = np.choose(fold, [hidden(atlas, f"{name}_{number}") for number in range(FOLDS)])
            table.append(figures(name, atlas.column(name).to_numpy(), found))
        print_table(f"Indo-US: median difference from the library's values, in {FOLDS} folds", HEADER, table)


if __name__ == "__main__":
    main()
