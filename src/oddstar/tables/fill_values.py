"""The runs of nines, such as -9999, that catalogs write for a missing number."""

import polars as pl

_NINES = [float(f"{'9' * whole}.{'9' * part}") for whole in range(2, 7) for part in range(4)]
_ENOUGH = 10
"""Other values that it takes to know a column's range."""


def fill_values(column: pl.Series) -> list[float]:
    """The values of a column that are all nines, and that lie where no measurement of its kind does.

    -999 and below count if nothing else is as low. -99, and a repeated 99.99 or 9999, count only far from
    the other values, since they can be a velocity or a temperature.
    """
    if not column.dtype.is_numeric():
        return []
    values = column.drop_nulls()
    is_nines = values.cast(pl.Float32).abs().is_in(pl.Series(_NINES, dtype=pl.Float32).implode())
    if not is_nines.any():
        return []
    others = values.filter(~is_nines).cast(pl.Float64).to_numpy()
    low, high = (others.min(), others.max()) if len(others) else (0, 0)

    def is_fill(value: float, count: int) -> bool:
        if value <= -999:
            return bool(value < low)
        far = value < 0 <= low or max(low - value, value - high) > high - low
        return bool(far and len(others) >= _ENOUGH and (value < 0 or count > 1))

    counts = values.filter(is_nines).alias("value").value_counts()
    return sorted(value for value, count in counts.rows() if is_fill(value, count))
