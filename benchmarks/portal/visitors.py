"""Simulated visitors on a read-only portal on loopback: errors, response times and the server's memory.

Each sends the requests that the page would, then pauses for one to three seconds. Requests past each
limit follow. On Linux the server runs under a cap of 6 GiB on its memory, mapped files aside.
"""

import argparse
import asyncio
import sys
import time
from collections import defaultdict
from functools import partial
from typing import Any

import httpx
import numpy as np
import psutil

import oddstar
from benchmarks.portal.gestures import serving
from benchmarks.processes import unmapped_bytes
from benchmarks.timing import print_table, timed
from oddstar.portal.limits import BODY_BYTES
from tests.portal.excess import TOO_MUCH

MAP = {"x": {"column": "map_x"}, "y": {"column": "map_y"}}
MEMORY_CAP = 6 * 2**30


class Visitor:
    def __init__(self, client: httpx.AsyncClient, stars: list[tuple], seed: int) -> None:
        self.client, self.stars, self.random = client, stars, np.random.default_rng(seed)
        self.where = ""
        self.milliseconds: dict[str, list[float]] = defaultdict(list)
        self.errors: list[str] = []

    async def browse(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            await asyncio.sleep(self.random.uniform(1, 3))
            action = self.random.choice(
                [self.view, self.lasso, self.star, self.table], p=[0.6, 0.15, 0.15, 0.1]
            )
            await action(*self.stars[self.random.integers(len(self.stars))])

    async def view(self, source_id: str, x: float, y: float) -> None:
        await self.ask("View", self.picture(x, y, self.random.uniform(1, 15)))

    async def lasso(self, source_id: str, x: float, y: float) -> None:
        turns = np.linspace(0, 2 * np.pi, 60)
        ring = [x, y] + self.random.uniform(0.3, 2) * np.column_stack([np.cos(turns), np.sin(turns)])
        self.where = f"polygon(map_x, map_y, {', '.join(f'{value:.3f}' for value in ring.ravel())})"
        series = [{"name": "", "color": "#000000", "cut": cut} for cut in ("", self.where)]
        await self.ask(
            "Lasso",
            *[self.picture(x, y, 15)] * 2,
            ("check", {"where": self.where}),
            ("points", MAP | {"where": self.where}),
            ("histogram", {"column": "weirdness", "series": series}),
        )
        await self.ask("Stack after a lasso", ("stacks", {"series": series}))

    async def star(self, source_id: str, x: float, y: float) -> None:
        marks = ("points", MAP | {"marked": {"around": source_id}})
        await self.ask("Star", ("star", {"source_id": source_id}), marks, marks)
        await self.ask("Explanation after a star", ("explanation", {"source_id": source_id}))

    async def table(self, source_id: str, x: float, y: float) -> None:
        await self.ask("Table", ("table", {"where": self.where, "by": "surprise", "columns": ["weirdness"]}))

    def picture(self, x: float, y: float, reach: float) -> tuple[str, dict[str, Any]]:
        frame = {"x": [x - reach, x + reach], "y": [y - reach, y + reach], "width": 500, "height": 320}
        return "picture", MAP | {"frame": frame, "where": self.where, "color": {"kind": "column"}}

    async def ask(self, action: str, *questions: tuple[str, dict[str, Any]]) -> None:
        start = time.perf_counter()
        asked = (self.client.post(path, json=body) for path, body in questions)
        for answer in await asyncio.gather(*asked, return_exceptions=True):
            if not isinstance(answer, httpx.Response) or answer.status_code != 200:
                self.errors.append(f"{action}: {answer!r}")
        self.milliseconds[action].append(1000 * (time.perf_counter() - start))


async def watch_memory(pid: int, seconds: float) -> list[float]:
    """Megabytes, mapped files aside where the system tells them apart, twice a second."""
    server, samples = psutil.Process(pid), []
    for _ in range(int(2 * seconds)):
        samples.append(unmapped_bytes(server) / 1e6)
        await asyncio.sleep(0.5)
    return samples


async def soak(
    url: str, pid: int, stars: list[tuple], count: int, seconds: float
) -> tuple[list[Visitor], list[float]]:
    async with httpx.AsyncClient(base_url=f"{url}api/", timeout=60, trust_env=False) as client:
        visitors = [Visitor(client, stars, seed) for seed in range(count)]
        memory, *_ = await asyncio.gather(
            watch_memory(pid, seconds), *(one.browse(seconds) for one in visitors)
        )
    return visitors, memory


def time_refusals(url: str) -> list[tuple[str, int, int]]:
    rows = []
    with httpx.Client(base_url=f"{url}api/", timeout=10, trust_env=False) as client:
        for name, (path, body) in (TOO_MUCH | {"body": ("check", {"where": " " * BODY_BYTES})}).items():
            response, seconds = timed(partial(client.post, path, json=body))
            rows.append((name, response.status_code, round(1000 * seconds)))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("atlas")
    parser.add_argument("--visitors", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=120)
    options = parser.parse_args()
    atlas = oddstar.open(options.atlas, read_only=True)
    sample = atlas.table(atlas.select().sample(5000), ["source_id", "map_x", "map_y"])
    stars = [(str(source_id), x, y) for source_id, x, y in sample.iter_rows()]
    with serving(options.atlas) as (url, pid):
        if hasattr(psutil, "RLIMIT_DATA"):
            psutil.Process(pid).rlimit(psutil.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        visitors, memory = asyncio.run(soak(url, pid, stars, options.visitors, options.seconds))
        refusals = time_refusals(url)

    actions = sorted({action for one in visitors for action in one.milliseconds}, reverse=True)
    times = {action: np.concatenate([one.milliseconds[action] for one in visitors]) for action in actions}
    print_table(
        f"{options.visitors} simulated visitors for {options.seconds:g} s, {len(atlas):,} stars",
        ["Action", "Times", "Median (ms)", "95th percentile (ms)"],
        [(action, len(ms), *map(round, np.percentile(ms, [50, 95]))) for action, ms in times.items()],
    )
    errors = [error for one in visitors for error in one.errors]
    sixths = ", ".join(f"{np.median(part):,.0f}" for part in np.array_split(memory, 6))
    print(f"\nErrors: {len(errors)}. The target for a view's 95th percentile is 500 ms.")
    print(f"The server's median memory in each sixth of the run: {sixths} MB.")
    print_table("Requests past a limit", ["Limit", "Status", "Time (ms)"], refusals)
    if errors:
        sys.exit("\n".join(errors[:10]))


if __name__ == "__main__":
    main()
