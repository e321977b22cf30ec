"""How stars stand to one another in the forest: identical leaves, distances and mutual ranks."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.cuts.text import quote_text
from oddstar.errors import InputError
from oddstar.metric.neighbors import distances
from oddstar.store.stars import Stars
from oddstar.threads import map_threads

MAX_MUTUAL = 100


def same_leaves(stars: Stars, row: int) -> NDArray[np.int64]:
    """Rows of the stars that share every leaf with this one, itself included."""
    weirdness = stars.column("weirdness").to_numpy()
    candidates = np.flatnonzero(weirdness == weirdness[row])
    return candidates[(stars.leaves(candidates) == stars.leaves([row])).all(axis=1)]


def identical_groups(stars: Stars, min_size: int, limit: int) -> pl.DataFrame:
    """Groups of stars that the forest cannot tell apart, largest first.

    Returns
    -------
    ``source_id`` of the first member, ``stars``, their ``weirdness``, and the ``cut`` that selects them
    """
    if min_size < 2 or limit < 1:
        raise InputError(f"Ask for at least 1 group of at least 2 stars, not {limit} of {min_size}.")
    # Weirdness depends on the leaves alone, so only stars that share it need their leaves read.
    shared = stars.table(names=["weirdness"]).select(pl.len().over("weirdness") >= min_size).to_series()
    candidates = np.flatnonzero(shared.to_numpy())
    leaves = np.ascontiguousarray(stars.leaves(candidates))
    keys = leaves.view(f"V{leaves.shape[1] * leaves.itemsize}").ravel()
    _, first, sizes = np.unique(keys, return_index=True, return_counts=True)
    order = np.lexsort((first, -sizes))[: min(limit, np.count_nonzero(sizes >= min_size))]
    table = stars.table(candidates[first[order]], ["source_id", "weirdness"])
    cuts = pl.Series([f"same_leaves({quote_text(star)})" for star in table["source_id"]], dtype=pl.String)
    return table.select("source_id", stars=sizes[order], weirdness="weirdness", cut=cuts)


def mutual_ranks(stars: Stars, rows: NDArray[np.int64]) -> pl.DataFrame:
    """A row for each ordered pair of some stars.

    Returns
    -------
    ``source_id``, ``other_id``, their ``distance``, the ``rank`` of the other among all of the first star's
    neighbors (1 is the nearest; ties go by id), and the ``reverse_rank``
    """
    rows = np.array(list(dict.fromkeys(rows)), np.int64)
    if not 2 <= len(rows) <= MAX_MUTUAL:
        raise InputError(f"Mutual ranks need 2 to {MAX_MUTUAL} different stars, not {len(rows):,}.")
    leaves, names = stars.leaves(rows), stars.source_id

    def ranks_from(star: int) -> NDArray[np.int64]:
        apart = np.concatenate([distances(leaves[[star]], part.leaves)[0] for part in stars.parts])
        apart[rows[star]] = -1  # The star itself takes rank 0.
        closer = [np.count_nonzero(apart < apart[row]) for row in rows]
        return np.add(closer, [np.count_nonzero(names[apart == apart[row]] < names[row]) for row in rows])

    rank = np.array(list(map_threads(ranks_from, range(len(rows)))))
    one, other = np.nonzero(~np.eye(len(rows), dtype=np.bool_))
    ids = stars.column("source_id").gather(rows)
    return pl.DataFrame(
        {
            "source_id": ids.gather(one),
            "other_id": ids.gather(other),
            "distance": distances(leaves, leaves)[one, other],
            "rank": rank[one, other],
            "reverse_rank": rank[other, one],
        }
    )
