import csv
import errno
import io
import json
from pathlib import Path
from urllib.parse import unquote

import polars as pl
import pytest
from astropy.io import fits, votable
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st

from oddstar.errors import InputError
from oddstar.tables import write as export
from oddstar.tables.catalog import read_catalog
from oddstar.tables.escapes import from_ascii
from oddstar.tables.write import MEDIA_TYPES, table_bytes, write_table

ID = 4296238438875177601
TABLE = pl.DataFrame(
    {
        "source_id": [ID, 2**63 - 1, 7],
        "pmra": [0.1 + 0.2, None, float("-inf")],
        "snr": pl.Series([1.5, 1e-30, None], dtype=pl.Float32),
        "transits": pl.Series([None, 0, 999_999], dtype=pl.UInt32),
        "trained": [True, False, True],
        "label": pl.Series(["M giant", None, "a,b"], dtype=pl.Categorical),
    }
)
SELECTION = "note = 'a ''b'' é' AND\n" + " OR ".join(f"\"x/{n}\" <> 'a & b'" for n in range(20))
FORMULAS = ["=1+1", "+1", "-1", "@A1", "\t=1", "  =1", "'=1"]

seeded = settings(derandomize=True, max_examples=25, deadline=None, database=None)
awkward = st.text(st.sampled_from("ab1 ,;\"'\\\n\r\t#=&<>%:{é星😀\u2028\x85"), max_size=90)


def header_of(data, format):
    """A file's header, as read without our own readers."""
    if format == "csv":
        return json.loads(
            unquote(
                "".join(row["provenance"] for row in csv.DictReader(io.StringIO(data.decode(), newline="")))
            )
        )
    if format == "ecsv":
        return Table.read(io.BytesIO(data), format="ascii.ecsv").meta
    if format == "fits":
        return {
            key: from_ascii(value) for key, value in Table.read(io.BytesIO(data), format="fits").meta.items()
        }
    if format == "vot":
        return {
            p.name: p.value for p in votable.parse_single_table(io.BytesIO(data), verify="exception").params
        }
    return pl.read_parquet_metadata(io.BytesIO(data))


@pytest.mark.parametrize("format", MEDIA_TYPES)
@pytest.mark.parametrize("rows", [3, 1])
def test_values_and_units_come_back_through_our_reader(tmp_path, format, rows):
    path = tmp_path / f"stars.{format}"
    write_table(TABLE.head(rows), path, units={"snr": "K", "absent": "m"}, meta={"selection": SELECTION})
    catalog = read_catalog(path)
    assert catalog.table.cast({"snr": pl.Float32}).rows() == TABLE.head(rows).rows()
    assert catalog.units == ({} if format == "csv" else {"snr": "K"})


@pytest.mark.parametrize("format", ["csv", "ecsv", "fits", "vot"])
def test_astropy_reads_it_with_no_options(tmp_path, format):
    path = tmp_path / f"stars.{format}"
    write_table(TABLE, path, units={"pmra": "mas/yr"}, meta={"selection": SELECTION}, gaia_ids=True)
    table = Table.read(path)
    for name in ("source_id", "pmra", "transits"):
        assert table[name].tolist() == TABLE[name].to_list()
    assert (table["designation"][0], table["label"][2]) == (f"Gaia DR3 {ID}", "a,b")
    assert table["pmra"].unit == (None if format == "csv" else "mas/yr")


@pytest.mark.parametrize("format", ["csv", "ecsv", "fits", "vot"])
def test_an_empty_selection_gives_its_columns_and_no_rows(tmp_path, format):
    write_table(TABLE.clear(), tmp_path / f"none.{format}", meta={"selection": "snr < 0"})
    table = Table.read(tmp_path / f"none.{format}")
    assert (len(table), table.colnames) == (0, TABLE.columns + ["provenance"] * (format == "csv"))


@pytest.mark.parametrize("format", MEDIA_TYPES)
@seeded
@given(text=awkward)
def test_any_selection_comes_back_from_the_header(format, text):
    meta = {"selection": f"({text}){SELECTION})", "note": f"x{text}y", "atlas": text + "."}
    header = header_of(table_bytes(TABLE, format, meta=meta), format)
    assert {key: header[key if key in header else key.upper()] for key in meta} == meta


@pytest.mark.parametrize("format", MEDIA_TYPES)
@seeded
@given(notes=st.lists(awkward.map(lambda text: f"{text}.".lstrip()), min_size=1, max_size=4))
def test_any_note_comes_back(tmp_path_factory, format, notes):
    path = tmp_path_factory.getbasetemp() / f"notes.{format}"
    table = pl.DataFrame({"source_id": [f"#{n}" for n in range(len(notes) + 1)], "note": [*notes, "text"]})
    write_table(table, path)
    assert read_catalog(path).table.rows() == table.rows()
    if format in ("ecsv", "vot"):
        assert Table.read(path)["note"].tolist()[:-1] == notes


def test_no_text_in_a_csv_file_starts_as_a_formula_and_numbers_keep_their_sign(tmp_path):
    table = pl.DataFrame({"source_id": [f"-{n}a" for n in range(7)], "=note": FORMULAS, "rv": -1.5})
    write_table(table, tmp_path / "a.csv", meta={"selection": "=1"})
    with (tmp_path / "a.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert [row[1] for row in rows] == [f"'{text}" for text in ["=note", *FORMULAS]]
    assert rows[1] == ["'-0a", "'=1+1", "-1.5", '{"selection": "=1"}']
    assert read_catalog(tmp_path / "a.csv").table.rows(named=True) == table.rows(named=True)


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_odd_column_names_survive(tmp_path, format):
    names = ["source_id", "[fe/h]", "*", "^a$", 'a "b", <c>', "no", "w" * 68]
    write_table(
        pl.DataFrame([pl.Series(name, [n]) for n, name in enumerate(names)]), tmp_path / f"a.{format}"
    )
    table = read_catalog(tmp_path / f"a.{format}").table
    assert table.row(0) == tuple(range(len(names)))
    assert table.columns == [*names[:2], "*_", "^a$_", *names[4:]]


def test_a_fits_file_is_standard_and_a_missing_boolean_is_not_false():
    data = table_bytes(pl.DataFrame({"flag": [True, None, False], "note": ["é\n", "", None]}), "fits")
    fits.open(io.BytesIO(data)).verify("exception")
    assert Table.read(io.BytesIO(data), format="fits")["flag"].tolist() == [1, None, 0]


def test_characters_that_xml_forbids_are_replaced():
    data = table_bytes(pl.DataFrame({"note": ["a\x00\x1bb"]}), "vot", meta={"selection": "\x07"})
    assert Table.read(io.BytesIO(data), format="votable")["note"][0] == "a\ufffd\ufffdb"


def test_a_designation_that_the_table_has_is_kept():
    table = pl.DataFrame({"source_id": [5], "designation": ["Gaia DR4 5"]})
    assert b'source_id,designation,provenance\n5,"Gaia DR4 5",' in table_bytes(table, "csv", gaia_ids=True)


def test_a_failed_export_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "MAX_FITS_TEXT_BYTES", 10)
    (tmp_path / "a.fits").write_text("old")
    with pytest.raises(InputError, match="pads every row of 'label'"):
        write_table(TABLE, tmp_path / "a.fits")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_a_full_disk_is_named(tmp_path, monkeypatch, format):
    class Full(io.BytesIO):
        name = str(tmp_path / "draft")

        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"Cannot write .*No space left"):
        patch.setattr(Path, "open", lambda *arguments: Full())
        write_table(TABLE, tmp_path / f"a.{format}")


@pytest.mark.parametrize(("name", "message"), [("a.xlsx", "one of .csv"), ("no/a.CSV", "Cannot write")])
def test_an_unusable_path_is_named(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_table(TABLE, tmp_path / name)
