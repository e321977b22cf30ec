import csv
import io

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddstar.formats.reading import read
from oddstar.tables.catalog import read_catalog
from oddstar.tables.delimited import Layout, cut_rows


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    st.lists(st.lists(st.text('ab ,;"é1', max_size=5).map(str.strip), min_size=3, max_size=3), max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_cells_are_those_that_the_csv_module_wrote(rows, separator, ending, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(rows)
    table = cut_rows(text.getvalue().encode(), Layout(separator, ["x", "y", "z"], 0), 1)
    found = dict(zip(table.lines, pl.DataFrame(table.columns).fill_null("").rows(), strict=True))
    assert found == {line: tuple(row) for line, row in enumerate(rows, 1) if any(row)}


@pytest.mark.parametrize(
    ("cell", "value"),
    [("INDEF", None), ("#N/A", None), ("--", None), ("5.0D+03", 5000), ("\u22122", -2), ("2,5", 2.5)],
)
def test_spectra_and_catalogs_spell_numbers_alike(tmp_path, cell, value):
    (tmp_path / "star").write_text(f"wave;flux\n500;1\n501;{cell}\n#END\n", "utf-8")
    (tmp_path / "catalog").write_text(f"id;x\n1;1\n2;{cell}\n#END\n", "utf-8")
    assert pl.Series(read(tmp_path / "star").flux[0]).fill_nan(None).to_list() == [1, value]
    assert read_catalog(tmp_path / "catalog").table["x"].to_list() == [1, value]
