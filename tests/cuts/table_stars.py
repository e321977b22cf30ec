"""A plain table to evaluate cuts on."""

import numpy as np
import polars as pl

from oddstar.cuts.evaluation import evaluate
from oddstar.cuts.parsing import parse
from oddstar.errors import InputError
from oddstar.spectra.ids import parse_ids


class TableStars:
    def __init__(self, **columns):
        self.table = pl.DataFrame(columns)

    def __len__(self):
        return len(self.table)

    def column(self, name):
        if name.lower() not in self.table:
            raise InputError(f"no column {name!r}")
        return self.table[name.lower()]

    def rows_with_ids(self, ids):
        return np.flatnonzero(
            np.isin(self.table["source_id"].to_numpy().astype(str), parse_ids(ids).astype(str))
        )

    def rows_related(self, term):
        return np.array([0])

    def mask(self, term):
        return evaluate(term, self)

    def rows(self, cut):
        return np.flatnonzero(self.mask(parse(cut))).tolist()
