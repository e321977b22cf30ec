"""A map's quality for an atlas's own stars, and for new ones that are placed on it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from oddstar.analysis.map_quality import REFERENCE_STARS, kept_neighbors
from oddstar.metric.leaves import find_leaves
from oddstar.metric.sampling import choose
from oddstar.metric.starmap import place
from oddstar.progress import Advance
from oddstar.spectra.preparation import fill_gaps
from oddstar.store.stars import Stars
from oddstar.threads import chunks
from oddstar.work.map_history import map_columns

_CHUNK = 131_072


def quality_of_all(stars: Stars, map_name: str | None, advance: Advance) -> NDArray[np.float64]:
    """(n,) from the stars' stored leaves and places."""
    xy, reference = _places(stars, map_name)
    own = np.full(len(stars), -1)
    own[reference] = np.arange(len(reference))
    reference_leaves = stars.leaves(reference)
    quality = np.empty(len(stars))
    for rows in chunks(len(stars), _CHUNK):
        leaves = stars.leaves(np.arange(rows.start, rows.stop))
        quality[rows] = kept_neighbors(leaves, xy[rows], own[rows], reference_leaves, xy[reference])
        advance(len(leaves))
    return quality


def quality_meter(stars: Stars, map_name: str | None) -> Callable[..., list[NDArray[np.float64]]]:
    """The same as a function of new spectra."""
    xy, reference = _places(stars, map_name)
    star_map = stars.star_map(map_name or next(n for n in stars.maps if map_columns(stars, n)[0] == "map_x"))

    def measure(flux: NDArray[np.float32], _: object) -> list[NDArray[np.float64]]:
        leaves, strangers = find_leaves(stars.forest, fill_gaps(flux)), np.full(len(flux), -1)
        placed = place(star_map, leaves).xy.astype(np.float64)
        return [kept_neighbors(leaves, placed, strangers, stars.leaves(reference), xy[reference])]

    return measure


def _places(stars: Stars, map_name: str | None) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Where all stars lie, and the rows of those among which neighbors are sought, in hash order."""
    xy = stars.table(names=map_columns(stars, map_name)).to_numpy().astype(np.float64)
    return xy, choose(stars.source_id, REFERENCE_STARS, 0, "map quality")
