import csv
import io
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddstar.errors import InputError
from oddstar.formats.text.cells import Cells, split_cells

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def cells_of(texts):
    ends = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    bounds = np.stack([ends[:-1], ends[1:]], axis=1).reshape(-1, 1, 2)
    return Cells("".join(texts).encode(), bounds, np.arange(1, len(texts) + 1))


def nearest_float32(text):
    """Correct rounding by exact arithmetic, with ties to even."""
    guess = np.float32(float(text))
    candidates = [guess, np.nextafter(guess, np.float32(np.inf)), np.nextafter(guess, np.float32(-np.inf))]
    return min(candidates, key=lambda c: (abs(Fraction(float(c)) - Fraction(text)), c.view(np.uint32) & 1))


def assert_same_bits(found, expected):
    assert found.dtype == expected.dtype
    assert found.tobytes() == expected.tobytes()


def test_the_shortest_digits_of_any_float_give_it_back():
    random = np.random.default_rng(0)
    for dtype, bits in ((np.float32, np.uint32), (np.float64, np.uint64)):
        values = random.integers(0, np.iinfo(bits).max, 10_000, bits).view(dtype)
        values = np.concatenate([values[np.isfinite(values)], random.normal(1, 0.1, 10_000).astype(dtype)])
        assert_same_bits(cells_of([str(value) for value in values]).numbers(0, dtype), values)


def test_numbers_at_and_beside_a_tie_between_two_floats_round_correctly():
    low = np.random.default_rng(1).uniform(0.5, 2000, 200).astype(np.float32)
    ties = (low.astype(float) + np.nextafter(low, np.float32(np.inf))) / 2
    texts = [
        form.format(tie) for tie in ties for form in ("{:.40f}", "{:.40f}1", "{:.15e}", "{:.16e}", "{:.18e}")
    ]
    texts += ["7.038531e-26", "1.4e-45", "7.006492321624086e-46", "-0.0", "16777217", "3.4028234e38"]
    with np.errstate(over="ignore"):
        expected = np.array([nearest_float32(text) for text in texts[:-1]] + [np.finfo(np.float32).max])
    assert (expected != np.array(texts, float).astype(np.float32)).any()  # Rounding twice gets some wrong.
    assert_same_bits(cells_of(texts).numbers(0, np.float32), expected)
    assert_same_bits(cells_of([f"[{','.join(texts)}]"]).arrays(0, np.float32)[0], expected)


@SEEDED
@given(
    st.from_regex(
        r"[+-]?(0{0,25}[0-9]{1,12}\.?[0-9]{0,25}|\.0{0,20}[0-9]{1,20})([eE][+-]?[012]?[0-5])?", fullmatch=True
    )
)
def test_any_spelling_of_a_number_is_rounded_correctly(text):
    assert_same_bits(cells_of([text]).numbers(0, np.float64), np.array([float(text)]))
    assert_same_bits(cells_of([text]).numbers(0, np.float32), np.array([nearest_float32(text)]))


@SEEDED
@given(st.text("0123456789.-+eEna ", max_size=7))
def test_what_python_refuses_as_a_number_is_refused(text):
    try:
        expected = float("nan" if text.strip().lower() in ("", "na", "--") else text)
    except ValueError:
        with pytest.raises(InputError, match="where a number belongs"):
            cells_of([text]).numbers(0, np.float64)
    else:
        np.testing.assert_array_equal(cells_of([text]).numbers(0, np.float64), [expected])


@pytest.mark.parametrize(
    "cell", ["[1,NaN,3]", "(1.0, nan, 3.0)", "1 NaN\n 3", "[ 1 , null , 3 ]", "[1,,3D0]"]
)
def test_arrays_are_read_in_each_spelling(cell):
    np.testing.assert_array_equal(
        cells_of([cell, "", "null"]).arrays(0, np.float32)[:, 2], [3, np.nan, np.nan]
    )
    np.testing.assert_array_equal(cells_of([cell]).arrays(0, np.float32), [[1, np.nan, 3]])


@pytest.mark.parametrize(
    "cell", ["[1,2]", "[1,2,3,4]", "[1,2,3", "[1,2 3]", "[1-2-3]", "[1 ... 3]", "7", "[1,2,3)"]
)
def test_a_broken_array_is_refused(cell):
    with pytest.raises(InputError, match="line 2 "):
        cells_of(["[1,2,3]", cell]).arrays(0, np.float32)


@SEEDED
@given(
    st.lists(st.lists(st.text('ab ,;"é1', max_size=5).map(str.strip), min_size=3, max_size=3), max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_cells_are_those_that_the_csv_module_wrote(rows, separator, ending, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(rows)
    cells, _ = split_cells(text.getvalue().encode(), separator, 3, 1)
    found = {cells.lines[row]: [cells.text(row, column) for column in range(3)] for row in range(len(cells))}
    assert found == {line: row for line, row in enumerate(rows, 1) if any(row)}
