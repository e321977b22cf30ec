"""The time of ``oddstar report`` as a whole command, and how the cool stars split in the atlas.

The split is found on the map, without the simulator's truth. The atlas is only read.
"""

import argparse
import tempfile
from pathlib import Path

import oddstar
from benchmarks.processes import run
from benchmarks.timing import print_table, timed
from oddstar.figures.paper.classes import split_classes
from oddstar.figures.paper.differences import comparison, crossing
from oddstar.work.measurement_kinds import SLOPE


def time_report(path: Path) -> list[object]:
    with tempfile.TemporaryDirectory() as out:
        _, seconds = timed(lambda: run("report", path, "-o", out))
        megabytes = Path(out, "report.html").stat().st_size / 1e6
        return [len(list(Path(out).glob("*.pdf"))), f"{megabytes:.1f}", f"{seconds:.1f}"]


def cool_splits(atlas: oddstar.Atlas) -> list[list[object]]:
    rows: list[list[object]] = []
    for kind, parts in split_classes(atlas).items():
        if not kind.slope:
            continue
        row = [kind.name, f"{len(parts.whole):,}", "; ".join(f"{len(g.stars):,}" for g in parts.groups)]
        if len(parts.groups) < 2:
            rows.append([*row, "no split", ""])
            continue
        pair = parts.groups[:2]
        strays = crossing(*(SLOPE.measure_rows(atlas.stars, group.stars.rows) for group in pair))
        rows.append([*row, ", ".join(cells[0] for cells in comparison(*pair).rows[:3]), strays])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("atlas", type=Path, help="the folder of a built atlas")
    path = parser.parse_args().atlas
    atlas = oddstar.open(path, read_only=True)
    title = f"{len(atlas):,} stars ({atlas.stars.origin.survey})"
    print_table(f"Report of {title}", ["Figures", "Page (MB)", "Seconds"], [time_report(path)])
    header = ["Class", "Stars", "Groups", "Columns that best separate them", "Stars whose slopes overlap"]
    print_table(f"Cool stars among {title}", header, cool_splits(atlas))


if __name__ == "__main__":
    main()
