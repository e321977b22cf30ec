"""Doing at the start what the first clicks would otherwise wait for: imports, loading and compiling."""

import threading
from contextlib import suppress

import numpy as np

from oddstar.analysis import raster
from oddstar.analysis.pixels import Frame, star_at
from oddstar.errors import InputError
from oddstar.portal.session import Build
from oddstar.work.training import embedded

_SLOW_TO_EMBED = 30_000

_WIDE_BINS = 10_000
"""With more, the work on spectra would take many seconds and gigabytes, so it waits until it is asked for."""


def warm_up(build: Build) -> None:
    atlas = build.atlas
    x, y = (build.numbers(name, False).values for name in ("map_x", "map_y"))
    frame = Frame((0, 1), (0, 1), 8, 8)
    raster.draw(frame, x, y, raster.Shading(np.zeros(len(x)), (0, 1)))
    star_at(frame, x, y, (0, 0), 1)
    atlas.stars.table()
    corner = atlas.select("polygon(map_x, map_y, 0, 0, 1, 0, 0, 1) OR weirdness >= 0")
    if len(atlas.stars.wavelength) > _WIDE_BINS:
        return
    few = atlas.select_ids(atlas.stars.source_id[corner.sample(2)])
    few.compare(atlas.select_ids(atlas.stars.source_id[:2]))
    first = str(atlas.stars.source_id[0])
    build.neighborhood(first)
    build.stack("")
    atlas.oddities.warm()


def summarize_meanwhile(build: Build) -> None:
    """Start on what learning from examples needs of a large atlas. Until it is done, only that waits."""

    def summarize() -> None:
        with suppress(RuntimeError, InputError):  # Python is ending, or a request will meet the same fault.
            embedded(build.atlas.columns)

    if len(build.atlas) > _SLOW_TO_EMBED and len(build.atlas.stars.wavelength) <= _WIDE_BINS:
        threading.Thread(target=summarize, daemon=True).start()
