"""Reading Gaia's files, beside Astropy: bulk files, their memory, and files of one star each.

The spectra are simulated, and written as the archive writes them.
"""

import argparse
import os
import tempfile
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from benchmarks.timing import median_seconds, print_table, timed
from oddstar.formats.reading import ReadOptions, Source, find_sources, read, read_source
from oddstar.threads import map_threads, thread_count
from tests.formats.gaia_files import STAR_FORMS, mock_stars, star_file, table_file

STARS_PER_FILE = 300
"""The average of DR3's bulk files."""
_ASTROPY_FORMATS = {"csv": "ascii.csv", "ecsv": "ascii.ecsv", "fits": "fits"}
_TEMPLATES = 5


def on_threads(threads: int, function: Callable[[], Any]) -> Any:
    os.environ["ODDSTAR_THREADS"] = str(threads)
    try:
        return function()
    finally:
        del os.environ["ODDSTAR_THREADS"]


def stream(paths: list[Path]) -> int:
    """Read files as a build does, keeping nothing."""

    def count(source: Source) -> int:
        return sum(map(len, read_source(source, ReadOptions())))

    return sum(map_threads(count, find_sources(paths)))


def astropy_bulk(path: Path) -> list[np.ndarray]:
    table = Table.read(path, format="ascii.ecsv")
    return [np.stack(table[name]) for name in ("flux", "flux_error")]


def peak_megabytes(paths: list[Path]) -> float:
    tracemalloc.start()
    stream(paths)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def bulk(folder: Path, files: int, peer_files: int, cores: int) -> None:
    content = table_file(mock_stars(STARS_PER_FILE), "bulk")
    paths = [folder / f"RvsMeanSpectrum_{index:06}.csv.gz" for index in range(files)]
    for path in paths:
        path.write_bytes(content)
    ours, theirs = read(paths[0]), astropy_bulk(paths[0])
    np.testing.assert_array_equal([ours.flux, ours.flux_error], theirs)

    few = paths[:peer_files]
    peer = len(few) * STARS_PER_FILE / median_seconds(lambda: [astropy_bulk(path) for path in few], 3)
    rows = [["Astropy's ECSV reader", 1, f"{peer:,.0f}", "1.0"]]
    for threads in sorted({1, min(2, cores), cores}):
        rate = files * STARS_PER_FILE / on_threads(threads, lambda: median_seconds(lambda: stream(paths), 3))
        rows.append(["oddstar", threads, f"{rate:,.0f}", f"{rate / peer:.1f}"])
    title = f"Bulk files of {STARS_PER_FILE} simulated spectra ({files} files; Astropy on {len(few)})"
    print_table(title, ["Reader", "Cores", "Spectra/s", "Times Astropy"], rows)
    counts = sorted({max(1, files // 10), max(1, files // 3), files})
    peaks = [[count, f"{peak_megabytes(paths[:count]):.0f}"] for count in counts]
    print_table("Memory while streaming bulk files", ["Files", "Peak allocated, MB"], peaks)


def write_stars(folder: Path, form: str, count: int) -> list[Path]:
    """A few files are written properly, and the rest are copies with other ids."""
    stars = mock_stars(_TEMPLATES)
    templates = [star_file(stars, row, form) for row in range(_TEMPLATES)]
    paths = [folder / f"RVS_Gaia_DR3_{index:06}.{form}" for index in range(count)]
    for index, path in enumerate(paths):
        old, new = stars.source_id[index % _TEMPLATES], stars.source_id[0] + 128 * index
        path.write_bytes(templates[index % _TEMPLATES].replace(b"%d" % old, b"%d" % new))
    return paths


def astropy_loop(paths: list[Path], form: str) -> np.ndarray:
    tables = (Table.read(path, format=_ASTROPY_FORMATS.get(form, "votable")) for path in paths)
    return np.array([np.ma.filled(table["flux"], np.nan) for table in tables], np.float32)


def single_stars(form: str, count: int, peer_count: int, cores: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        paths = write_stars(Path(folder), form, count)
        np.testing.assert_array_equal(read(paths[:2]).flux, astropy_loop(paths[:2], form))
        few = paths[:peer_count]
        peer = timed(lambda: astropy_loop(few, form))[1] * count / len(few)
        times = [on_threads(threads, lambda: timed(lambda: read(folder))[1]) for threads in (1, cores)]
    mark = "*" if len(few) < count else ""
    return [form, f"{peer:.1f}{mark}", *(f"{seconds:.1f} ({peer / seconds:.1f}x)" for seconds in times)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bulk-files", type=int, default=60)
    parser.add_argument("--peer-bulk-files", type=int, default=3)
    parser.add_argument("--stars", type=int, default=5000, help="files of one star, in each format")
    parser.add_argument("--peer-stars", type=int, default=500, help="how many of those Astropy reads")
    parser.add_argument("--forms", nargs="*", choices=STAR_FORMS, default=STAR_FORMS)
    args = parser.parse_args()
    cores = thread_count()
    if args.bulk_files:
        with tempfile.TemporaryDirectory() as folder:
            bulk(Path(folder), args.bulk_files, args.peer_bulk_files, cores)
    print_table(
        f"{args.stars:,} files of one simulated star, seconds (* extrapolated from {args.peer_stars:,})",
        ["Format", "Astropy loop", "oddstar, 1 core", f"oddstar, {cores} cores"],
        [single_stars(form, args.stars, args.peer_stars, cores) for form in args.forms],
    )


if __name__ == "__main__":
    main()
