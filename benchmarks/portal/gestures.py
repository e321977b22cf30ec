"""The portal's speed in a real browser, and the rasterizer's by itself.

Each time in the browser runs from the input event to the frame in which the answer is painted.
"""

import argparse
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import Browser

import oddstar
from benchmarks.processes import command, peak_memory
from benchmarks.timing import median_seconds, print_table
from oddstar.analysis.pixels import Frame
from oddstar.analysis.raster import Shading, draw
from tests.portal.browsing import Visit, chromium

WINDOW = {"width": 1440, "height": 900}
PANELS = ["Left panel", "Right panel"]
STACKED = 30_000

_FIRST_PICTURE = """window.firstPicture = (async () => {
    while (document.querySelectorAll(".scatter canvas").length < 2) await new Promise(requestAnimationFrame);
    await new Promise((painted) => setTimeout(painted));
    return performance.now();
})()"""
_WATCH = """([event, regions]) => {
    const loading = regions.map((name) => `[aria-label="${name}"] [aria-busy=true]`).join();
    const busy = () => document.querySelector(loading);
    let start, began = false;
    addEventListener(event, ({ timeStamp }) => { start = timeStamp; }, { capture: true, once: true });
    window.watched = new Promise((done) => {
        const observer = new MutationObserver(() => {
            began ||= start !== undefined && busy();
            if (!began || busy()) return;
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
        });
        observer.observe(document.body, { subtree: true, childList: true, attributes: true });
    });
}"""


@contextmanager
def serving(atlas: str, *, read_only: bool = True) -> Iterator[tuple[str, int]]:
    """The address and process id of a portal on loopback."""
    options = ["--no-browser", "--port", "0", *["--read-only"] * read_only]
    with subprocess.Popen(command("serve", atlas, *options), stdout=subprocess.PIPE, text=True) as process:
        try:
            if not (url := process.stdout.readline().strip()):
                sys.exit("The portal did not start.")
            yield url, process.pid
        finally:
            process.terminate()


@contextmanager
def portal_client(atlas: Path) -> Iterator[tuple[Callable[[str, object], object], Callable[[], float]]]:
    """A function that posts to the API of a writable portal, and one for its peak memory in GB."""
    with serving(str(atlas), read_only=False) as (link, pid), peak_memory(pid) as peak:
        url, token = link.split("#token=")
        headers = {"x-oddstar-token": token}
        with httpx.Client(base_url=f"{url}api/", headers=headers, timeout=None, trust_env=False) as client:
            yield lambda path, body: client.post(path, json=body).raise_for_status(), peak


def first_picture(browser: Browser, url: str) -> float:
    """With an empty browser cache."""
    with browser.new_context(viewport=WINDOW) as context:
        context.add_init_script(_FIRST_PICTURE)
        return Visit(context, url).page.evaluate("firstPicture")


def watched(tab: Visit, event: str, regions: list[str], act: Callable[[], object]) -> float:
    tab.page.evaluate(_WATCH, [event, regions])
    act()
    milliseconds = tab.page.evaluate("watched")
    tab.settle()
    return milliseconds


def time_gestures(tab: Visit, atlas: oddstar.Atlas, repeats: int) -> Iterator[tuple[str, int, list[float]]]:
    """Every repeat asks for something new, so that no answer comes from a cache."""
    random = np.random.default_rng(0)
    places = atlas.table(random.choice(len(atlas), repeats, replace=False), ["map_x", "map_y"]).to_numpy()
    pixels = tab.to_pixels("Left panel", places)

    def zoom(repeat: int) -> float:
        tab.page.mouse.move(*pixels[0])
        turn = (100 + repeat) * (1 if repeat % 2 else -1)
        return watched(tab, "wheel", PANELS, partial(tab.page.mouse.wheel, 0, turn))

    def lasso(center: np.ndarray) -> float:
        turns = np.linspace(0, 2 * np.pi, 40)
        tab.page.mouse.move(*center)
        tab.page.mouse.down()
        for point in center + 50 * np.column_stack([np.cos(turns), np.sin(turns)]):
            tab.page.mouse.move(*point)
        return watched(tab, "pointerup", [*PANELS, "Histogram", "Selection"], tab.page.mouse.up)

    def stack(repeat: int) -> float:
        tab.page.get_by_label("Cut", exact=True).fill(
            f"weirdness_rank BETWEEN {repeat + 1} AND {repeat + STACKED}"
        )
        return watched(tab, "keydown", ["Stacked spectra"], partial(tab.page.keyboard.press, "Enter"))

    def star(pixel: np.ndarray) -> float:
        return watched(tab, "pointerup", ["Star", *PANELS], partial(tab.page.mouse.click, *pixel))

    yield "View change to painted", 60, [zoom(repeat) for repeat in range(repeats)]
    tab.click("Reset zoom", "Left panel")
    tab.click("Lasso")
    yield "Lasso to both panels, histogram and count", 150, [lasso(pixel) for pixel in pixels]
    yield f"Typed cut to a stack of {min(STACKED, len(atlas)):,}", 400, [stack(n) for n in range(repeats)]
    tab.click("Clear")
    yield "Click to a star with exact neighbors", 200, [star(pixel) for pixel in pixels]


def time_browser(path: str, repeats: int) -> None:
    atlas = oddstar.open(path, read_only=True)
    with serving(path) as (url, _), chromium() as browser:
        results = [("First picture", 1500, [first_picture(browser, url) for _ in range(5)])]
        tab = Visit(browser.new_context(viewport=WINDOW), url)
        tab.tab("Spectra")
        results += time_gestures(tab, atlas, repeats)
    if tab.faults:
        sys.exit(f"The page reported: {tab.faults}")
    print_table(
        f"The portal in headless Chromium, {len(atlas):,} stars ({atlas.stars.origin.survey})",
        ["Action", "Median (ms)", "First time (ms)", "Slowest (ms)", "Target (ms)"],
        [
            (name, round(statistics.median(ms)), round(ms[0]), round(max(ms)), aim)
            for name, aim, ms in results
        ],
    )


def time_rasterizer(points: int) -> None:
    x, y, values = np.random.default_rng(0).normal(size=(3, points))
    frame, rows = Frame((-4, 4), (-4, 4), 600, 500), []
    peer = partial(np.histogram2d, x, y, (frame.width, frame.height), (frame.x, frame.y))
    numpy_seconds = median_seconds(peer, 1)
    for name, shading, selected in [
        ("Density", Shading(None, None), None),
        ("Mean of a column", Shading(values, (-2, 2)), None),
        ("Maximum of a column", Shading(values, (-2, 2), maximum=True), None),
        ("Mean, with a sixth selected", Shading(values, (-2, 2)), values > 1),
    ]:
        seconds = median_seconds(partial(draw, frame, x, y, shading, selected), 9)
        rows.append((name, round(1000 * seconds), 60, f"{numpy_seconds / seconds:.0f}x"))
    title = f"The rasterizer: {points:,} unsorted points on {frame.width} x {frame.height} pixels"
    print_table(title, ["Picture", "Median (ms)", "Target (ms)", "Against counts by numpy.histogram2d"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("atlas", nargs="?", help="without one, only the rasterizer is timed")
    parser.add_argument("--repeats", type=int, default=11)
    parser.add_argument("--points", type=int, default=10_000_000)
    options = parser.parse_args()
    if options.atlas:
        time_browser(options.atlas, options.repeats)
    time_rasterizer(options.points)


if __name__ == "__main__":
    main()
