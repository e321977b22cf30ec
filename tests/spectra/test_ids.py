import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddstar.errors import InputError
from oddstar.spectra.ids import id_series, ids_to_numpy, parse_ids

ID = 4296238438875177601


@pytest.mark.parametrize(
    "values",
    [
        ID,
        str(ID),
        np.array(ID),
        np.int64(ID),
        np.array([ID], ">i8"),
        np.array([ID], np.uint64),
        np.array([ID], object),
        np.array([str(ID)], "S"),
        pl.Series([ID]),
        iter([ID]),
        *(
            [form.format(ID)]
            for form in (" {} ", "Gaia DR3 {}", "gaia_edr3_{}", "GaiaDR3\u00a0{}", "'{}", '="{}"')
        ),
    ],
)
def test_every_spelling_of_a_gaia_id_gives_the_same_integer(values):
    ids = parse_ids(values)
    assert (ids.dtype, ids.tolist()) == (np.int64, [ID])


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 2**63 - 1), st.sampled_from([int, str, "Gaia DR3 {}".format]))))
def test_mixed_spellings_keep_every_digit(pairs):
    assert parse_ids([spell(number) for number, spell in pairs]).tolist() == [number for number, _ in pairs]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["HD 1 ", 5, "Gaia DR2 7"], ["HD 1", "5", "Gaia DR2 7"]),
        (["007", "8"], ["007", "8"]),
        (np.array([2**63 + 1], np.uint64), [str(2**63 + 1)]),
        ([2**70, 1], [str(2**70), "1"]),
        (["J1234.5+6789", "+12"], ["J1234.5+6789", "+12"]),
    ],
)
def test_ids_that_an_integer_would_change_stay_text(values, expected):
    ids = parse_ids(values)
    assert (ids.dtype.kind, ids.tolist()) == ("U", expected)


@pytest.mark.parametrize("value", ["4.29624E+18", "4,29624E+18", f"{ID}.0", "4e18", f"{ID:,}", float(ID)])
def test_an_id_that_went_through_a_float_is_refused(value):
    with pytest.raises(InputError, match="digits may have been lost"):
        parse_ids([ID, value])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "4.3E+18"], r"list.csv, line 9: the id '4.3E\+18'"),
        (["1", " "], "line 9: an id is empty"),
        (np.ma.array([1, 2], mask=[0, 1]), "line 9: an id is empty"),
        (np.array([1.0, 2.0]), "list.csv: the id 1.0 is stored as a float"),
        ([1, True], "integer or text"),
        ([1, "Gaia DR2 5"], "line 9: 'Gaia DR2 5' is not a DR3 id"),
    ],
)
def test_a_refusal_names_the_file_the_line_and_the_value(values, message):
    with pytest.raises(InputError, match=message):
        id_series(values, source="list.csv", lines=[2, 9])


def test_one_long_id_does_not_give_a_hundred_thousand_others_its_length():
    ids = pl.Series([f"star {number}" for number in range(100_000)])
    with_long = ids_to_numpy(pl.concat([ids, pl.Series(["x" * 500])]))
    assert with_long.nbytes < ids_to_numpy(ids).nbytes
    assert with_long.tolist() == [*ids, "x" * 500]
