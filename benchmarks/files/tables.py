"""Exporting a table and reading it back as a catalog, beside Astropy."""

import argparse
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from astropy.table import Table

from benchmarks.timing import print_table, timed
from oddstar.tables.catalog import read_catalog
from oddstar.tables.write import write_table

FORMATS = {"csv": "ascii.csv", "ecsv": "ascii.ecsv", "fits": "fits", "vot": "votable", "parquet": None}


def invented_table(rows: int) -> pl.DataFrame:
    """Forty columns with the types of an atlas's."""
    rng = np.random.default_rng(0)
    columns = {"source_id": np.sort(rng.integers(2**62, size=rows))}
    columns |= {f"double_{n}": rng.normal(size=rows) for n in range(10)}
    columns |= {f"single_{n}": rng.normal(size=rows).astype(np.float32) for n in range(27)}
    return pl.DataFrame(
        {**columns, "trained": rng.random(rows) < 0.1, "label": rng.choice(["a", "bc"], rows)}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=312_295)
    parser.add_argument("--peer-rows", type=int, default=10_000, help="Astropy's text formats are slow")
    options = parser.parse_args()
    table, results = invented_table(options.rows), []
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for suffix, peer_format in FORMATS.items():
            ours, theirs = Path(folder, f"ours.{suffix}"), Path(folder, f"theirs.{suffix}")
            write = timed(partial(write_table, table, ours))[1]
            read = timed(partial(read_catalog, ours))[1]
            peer = ["", ""]
            if peer_format:
                part = table if suffix == "fits" else table.head(options.peer_rows)
                sample = Table({column.name: column.to_numpy() for column in part})
                sample["label"] = sample["label"].astype(str)
                jobs = (partial(job, theirs, format=peer_format) for job in (sample.write, Table.read))
                mark = "*" if len(part) < len(table) else ""
                peer = [f"{timed(job)[1] * len(table) / len(part):.2f}{mark}" for job in jobs]
            results.append([suffix, f"{write:.2f}", peer[0], f"{read:.2f}", peer[1]])
    header = ["Format", "Export", "Astropy writes", "Read as a catalog", "Astropy reads"]
    print_table(f"Seconds for {options.rows:,} rows of 40 columns (* = extrapolated)", header, results)


if __name__ == "__main__":
    main()
