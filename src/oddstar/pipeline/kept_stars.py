"""The stars that a build keeps, and how the later stages work through them.

What is done for every star is a function of one part, which reads its inputs from the atlas folder. So a
cluster runs the same functions as a laptop, and no process holds all spectra or all leaves.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.metric.sampling import choose
from oddstar.pipeline.workers import Workers
from oddstar.progress import Advance
from oddstar.store.arrays import StoredPart
from oddstar.store.manifest import COLUMNS
from oddstar.store.stages import Stage, Stages, write_parquet

Columns = Mapping[str, Any]
"""By name, (n,) numbers or text. NaN and None are missing values."""


@dataclass(frozen=True, eq=False)
class KeptStars:
    """Prepared stars on disk, and what makes stages of them."""

    stages: Stages
    workers: Workers
    parts: Sequence[StoredPart]
    source_id: NDArray[Any]
    key: str
    """A hash of the ids, order, wavelengths and spectra, whichever files they came from."""
    seed: int

    def sample(self, count: int, purpose: str) -> NDArray[np.int64]:
        """The rows of up to `count` stars in random order, which that of the files does not change."""
        return choose(self.source_id, count, self.seed, purpose)

    def ranks(self, score: pl.Series) -> pl.Series:
        """The column ``NAME_rank``: 1 for the highest score, with ties by id."""
        ranks = np.empty(len(score), np.int64)
        ranks[np.lexsort((self.source_id, -score.to_numpy()))] = np.arange(1, len(score) + 1)
        return pl.Series(f"{score.name}_rank", ranks)

    def columns_stage(
        self,
        kind: str,
        made_from: dict[str, Any],
        title: str,
        of_part: Callable[[StoredPart], Columns],
        finish: Callable[[pl.DataFrame], pl.DataFrame] = lambda table: table,
    ) -> Stage:
        """A stage of columns. `finish` adds those that need all stars at once."""

        def write(folder: Path, advance: Advance) -> dict[str, Any]:
            tables = self.workers.run(partial(_table, of_part), self.parts, advance)
            table = finish(pl.concat(tables, how="vertical_relaxed", rechunk=True))
            write_parquet(table, folder / COLUMNS)
            return {"columns": table.columns}

        return self.stages.make(kind, made_from, write, title=title, total=len(self.source_id))


def _table(of_part: Callable[[StoredPart], Columns], part: StoredPart, advance: Advance) -> pl.DataFrame:
    table = pl.DataFrame(dict(of_part(part)), nan_to_null=True)
    advance(part.size)
    return table
