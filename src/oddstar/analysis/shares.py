"""A share of some trials, with its confidence interval."""

import math
from dataclasses import dataclass
from typing import Self

_Z = 1.959964


@dataclass(frozen=True)
class Share:
    """`count` of `total`, with Wilson's 95% interval from `low` to `high`."""

    count: int
    total: int
    share: float
    low: float
    high: float

    @classmethod
    def of(cls, count: int, total: int, undecided: int = 0) -> Self:
        """Of at least one trial. The interval allows for further `undecided` ones, whichever way they go."""
        count, total = int(count), int(total)
        low, high = _wilson(count, total + undecided)[0], _wilson(count + undecided, total + undecided)[1]
        return cls(count, total, count / total, low, high)

    def __str__(self) -> str:
        share, low, high = (f"{one:.{int(self.total >= 200)}%}" for one in (self.share, self.low, self.high))
        interval = f"95% interval {low} to {high}"
        return f"{share} ({self.count:,} of {self.total:,}; {interval})"


def _wilson(count: int, total: int) -> tuple[float, float]:
    middle, half = count + _Z**2 / 2, _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4)
    return max((middle - half) / (total + _Z**2), 0), min((middle + half) / (total + _Z**2), 1)
