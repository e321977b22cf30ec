"""Whether `audit` gives the completeness that a simulated survey really has.

python -m benchmarks.learning.completeness [--stars 12000] [--seed 11]

A line is planted in some stars before their noise is drawn and before the atlas is built. The share of them
that a cut selects is the truth, but a rough one, since many more would no longer be rare. A sharper truth
comes from new simulated stars that all have the line, through `score`. The audit sees neither.
"""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

import oddstar
from benchmarks.timing import print_table
from oddstar.analysis.shares import Share
from oddstar.simulate.survey import add_noise, simulate
from oddstar.spectra.spectra import Spectra

CENTER, FWHM = 857.5, 0.12
STRENGTHS = (0.02, 0.04, 0.08)
EACH = 100
EXAMPLES = 10
NEW_STARS = 4000


def with_line(strength: NDArray[np.float64], seed: int) -> Spectra:
    """A simulated star for each strength."""
    clean = simulate(len(strength), seed, noise=False)
    offset = (clean.wavelength - CENTER) / FWHM
    continuum = np.nanmedian(clean.flux[:, np.abs(offset) <= 20], axis=1)
    clean.flux[:] += np.outer(strength * continuum, 0.5 ** (4 * offset**2))
    clean.columns["strength"] = strength
    return add_noise(clean, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=12_000)
    parser.add_argument("--seed", type=int, default=11)
    given = parser.parse_args()
    logging.getLogger("oddstar").setLevel(logging.ERROR)
    strength, rng = np.zeros(given.stars), np.random.default_rng(given.seed)
    strength[rng.choice(given.stars, EACH * len(STRENGTHS), replace=False)] = np.repeat(STRENGTHS, EACH)
    with tempfile.TemporaryDirectory() as folder:
        atlas = oddstar.build(with_line(strength, given.seed), Path(folder, "atlas"), trees=16)
        atlas.measure_width(CENTER - FWHM, CENTER + FWHM, "line")
        examples = atlas.select(f"strength = {STRENGTHS[-1]}").sample(EXAMPLES)
        atlas.classify("planted", atlas.select_ids(atlas.stars.source_id[examples]))
        new = {
            level: atlas.score(with_line(np.full(NEW_STARS, level), given.seed + 1 + number), neighbors=0)
            for number, level in enumerate(STRENGTHS)
        }
        scores = [name for name in ("surprise", "oddness") if name in atlas.column_names]
        rows = []
        for cut in ["line < -3 * line_error", *(f"{name}_rank <= 300" for name in scores), "p_planted > 0.5"]:
            sample = atlas.select(cut)
            audited = sample.audit(line=(CENTER, FWHM), strengths=STRENGTHS).completeness
            for row in audited.filter(pl.col("snr_low").is_null()).iter_rows(named=True):
                level, audit = row["strength"], Share.of(row["recovered"], row["trials"])
                built = Share.of(len(sample & atlas.select(f"strength = {level}")), EACH)
                truth = len(new[level].filter(pl.sql_expr(cut))) / NEW_STARS
                inside = "yes" if audit.low <= truth <= audit.high else "no"
                rows.append([cut, level, brief(audit), f"{truth:.1%}", inside, brief(built)])
    header = [
        "cut",
        "strength",
        "audit",
        f"truth, {NEW_STARS:,} new stars",
        "inside",
        f"truth, {EACH} in the atlas",
    ]
    print_table(f"Completeness for a line at {CENTER} nm among {given.stars:,} simulated stars", header, rows)


def brief(share: Share) -> str:
    return f"{share.share:.1%} ({share.low:.1%} to {share.high:.1%})"


if __name__ == "__main__":
    main()
