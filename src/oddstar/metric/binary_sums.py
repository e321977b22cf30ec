"""A number for each of many stars, kept in binary so that one machine word adds for 64 stars.

`digits` are (digits, words) bitmaps, one for each binary digit, lowest first.
"""

import numpy as np
from numpy.typing import NDArray

from oddstar.kernels import borrowing_kernel, kernel
from oddstar.metric.instructions import count_bits


@kernel
def _add(a: np.uint64, b: np.uint64, c: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Sum and carry of three bits, in each of 64 places."""
    return a ^ b ^ c, (a & b) | ((a ^ b) & c)


@kernel
def _add_bitmaps(
    bitmaps: NDArray[np.uint64],
    picks: NDArray[np.uint32],
    digits: NDArray[np.uint64],
    eights: NDArray[np.uint64],
) -> None:
    """Add the picked bitmaps, eight at a time, into three `digits`. Step i carries into ``eights[i + 1]``."""
    for step in range(len(picks) // 8):
        at = 8 * step
        a, b, c, d = picks[at], picks[at + 1], picks[at + 2], picks[at + 3]
        e, f, g, h = picks[at + 4], picks[at + 5], picks[at + 6], picks[at + 7]
        for w in range(bitmaps.shape[1]):
            ones, two_1 = _add(digits[0, w], bitmaps[a, w], bitmaps[b, w])
            ones, two_2 = _add(ones, bitmaps[c, w], bitmaps[d, w])
            ones, two_3 = _add(ones, bitmaps[e, w], bitmaps[f, w])
            digits[0, w], two_4 = _add(ones, bitmaps[g, w], bitmaps[h, w])
            twos, four_1 = _add(digits[1, w], two_1, two_2)
            digits[1, w], four_2 = _add(twos, two_3, two_4)
            digits[2, w], eights[step + 1, w] = _add(digits[2, w], four_1, four_2)


@borrowing_kernel
def add_all(
    bitmaps: NDArray[np.uint64],
    picks: NDArray[np.uint32],
    count: int,
    carries: NDArray[np.uint64],
    digits: NDArray[np.uint64],
) -> None:
    """Add the first `count` picked bitmaps to the numbers in `digits`.

    Bitmap 0 is empty, in `bitmaps` and in each level of `carries`. `picks` are overwritten.
    """
    for level in range(len(carries)):
        steps = (count + 7) // 8
        for i in range(count, 8 * steps):
            picks[i] = 0
        _add_bitmaps(bitmaps, picks[: 8 * steps], digits[3 * level :], carries[level])
        # The carries are added in the same way, into the next three digits.
        bitmaps, count = carries[level], steps
        for i in range(steps):
            picks[i] = i + 1


@kernel
def invert(digits: NDArray[np.uint64], out: NDArray[np.uint64]) -> None:
    for digit in range(len(digits)):
        for w in range(digits.shape[1]):
            out[digit, w] = ~digits[digit, w]


@kernel
def mark_at_least(digits: NDArray[np.uint64], least: int, marks: NDArray[np.uint64]) -> int:
    """Mark the stars whose number reaches `least`, and count them."""
    marks.fill(~np.uint64(0))
    for digit in range(len(digits)):
        if least >> digit & 1:
            for w in range(len(marks)):
                marks[w] &= digits[digit, w]
        else:
            for w in range(len(marks)):
                marks[w] |= digits[digit, w]
    count = 0
    for w in range(len(marks)):
        count += count_bits(marks[w])
    return count
