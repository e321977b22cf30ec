import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddstar.errors import InputError
from oddstar.formats.reading import read
from oddstar.formats.text.array_cells import read_arrays

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def arrays(*cells):
    return read_arrays(pl.Series(cells), pl.Series(range(1, len(cells) + 1)))


def test_the_shortest_digits_of_any_float32_give_it_back():
    random = np.random.default_rng(0)
    values = random.integers(0, 2**32, 10_000, np.uint32).view(np.float32)
    values = np.concatenate([values[np.isfinite(values)], random.normal(1, 0.1, 10_000).astype(np.float32)])
    found = arrays(f"[{','.join(map(str, values))}]").astype(np.float32)
    assert found.tobytes() == values.tobytes()


@SEEDED
@given(
    st.from_regex(
        r"[+-]?(0{0,25}[0-9]{1,12}\.?[0-9]{0,25}|\.0{0,20}[0-9]{1,20})([eE][+-]?[012]?[0-5])?", fullmatch=True
    )
)
def test_any_spelling_of_a_number_is_read_as_python_reads_it(text):
    assert arrays(f"[1,{text}]")[0, 1] == pytest.approx(float(text), rel=5e-16, abs=0)


@SEEDED
@given(st.text("0123456789.-+eEna", max_size=7))
def test_what_python_refuses_as_a_number_is_refused(text):
    try:
        expected = float("nan" if text.lower() in ("", "na", "-", "--", "---") else text)
    except ValueError:
        with pytest.raises(InputError, match="line 1 has"):
            arrays(f"[1,{text}]")
    else:
        np.testing.assert_allclose(arrays(f"[1,{text}]"), [[1, expected]], rtol=5e-16)


@pytest.mark.parametrize(
    "cell", ["[1,NaN,3]", "(1.0, nan, 3.0)", "1 NaN\n 3", "[ 1 , null , 3 ]", "[1,,3D0]"]
)
def test_arrays_are_read_in_each_spelling(cell):
    np.testing.assert_array_equal(arrays(cell, "", "null")[:, 2], [3, np.nan, np.nan])
    np.testing.assert_array_equal(arrays(cell), [[1, np.nan, 3]])


@pytest.mark.parametrize(
    "cell", ["[1,2]", "[1,2,3,4]", "[1,2,3", "[1,2 3]", "[1-2-3]", "[1 ... 3]", "7", "[1,2,3)"]
)
def test_a_broken_array_is_refused(cell):
    with pytest.raises(InputError, match="line 2 "):
        arrays("[1,2,3]", cell)


@pytest.mark.parametrize("separator", [",", ";", " "])
@pytest.mark.parametrize("between", [",", ", ", ",\t", " "])
def test_long_arrays_that_begin_alike_each_keep_their_own_end(tmp_path, separator, between):
    flux = np.ones((3, 900))
    flux[:, -1] = 2, 3, 4
    rows = [(f"star{k}", f'"[{between.join(map(str, row))}]"', '"a ""b"""') for k, row in enumerate(flux)]
    path = tmp_path / "stars.csv"
    path.write_text("".join(separator.join(row) + "\n" for row in [("source_id", "flux", "note"), *rows]))
    spectra = read(path, grid=(500, 600))
    np.testing.assert_array_equal(spectra.flux, flux)
    assert spectra.columns["note"].tolist() == ['a "b"'] * 3
