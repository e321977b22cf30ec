import csv
import errno
import io
import json
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest
from astropy.io import fits, votable
from astropy.table import Table
from astropy.units import UnrecognizedUnit
from hypothesis import given, settings
from hypothesis import strategies as st

from oddstar.errors import InputError
from oddstar.tables import fits_writer
from oddstar.tables.catalog import read_catalog
from oddstar.tables.credits import GAIA_CREDIT
from oddstar.tables.escapes import from_ascii
from oddstar.tables.write import MEDIA_TYPES, export_table, table_bytes, to_astropy, write_table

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
    write_table(TABLE, path, units={"pmra": "mas/yr"}, meta={"selection": SELECTION}, release="DR3")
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
    assert b'source_id,designation,provenance\n5,"Gaia DR4 5",' in table_bytes(table, "csv", release="DR3")


def test_a_failed_export_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(fits_writer, "MAX_FITS_TEXT_BYTES", 10)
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


UNITS = {"pmra": "mas/yr", "snr": "dex", "transits": "log(cm.s**-2)", "trained": "cgs"}
LONG_CUT = f"source_id IN ({', '.join(str(ID + n) for n in range(20_000))}) OR note = '#1'"
HEADER = {"units": UNITS, "meta": {"selection": SELECTION, "credit": GAIA_CREDIT}, "release": "DR3"}
ASTROPY_FORMATS = {"ecsv": "ascii.ecsv", "fits": "fits", "vot": "votable", "mrt": "ascii.mrt"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", [*ASTROPY_FORMATS, "in memory"])
def test_astropy_knows_every_unit_and_one_that_a_format_lacks_is_given_in_words(tmp_path, format):
    if format == "in memory":
        table = to_astropy(TABLE, **HEADER)
    else:
        export_table(TABLE, tmp_path / f"a.{format}", **HEADER)
        table = Table.read(tmp_path / f"a.{format}", format=ASTROPY_FORMATS[format])
    assert (table["source_id"].tolist(), table["pmra"].unit) == (TABLE["source_id"].to_list(), "mas/yr")
    assert (table["transits"].tolist(), table["snr"].tolist()[::2]) == ([None, 0, 999_999], [1.5, None])
    assert not any(isinstance(column.unit, UnrecognizedUnit) for column in table.itercols())
    assert table["snr"].unit == "dex" or "dex" in (table["snr"].description or table.meta["TCOMM4"])


@pytest.mark.parametrize("rows", [2, 5000])
def test_the_simplest_readers_take_a_csv_file_with_a_long_cut(tmp_path, rows):
    table = pl.DataFrame({"source_id": ID + np.arange(rows), "snr": 1.5})
    export_table(table, path := tmp_path / "a.csv", **HEADER | {"meta": {"selection": LONG_CUT}})
    assert max(map(len, path.read_bytes().splitlines())) < 2**15
    read = np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")
    assert read["source_id"].tolist() == table["source_id"].to_list()
    cut = header_of(path.read_bytes(), "csv")["selection"]
    assert cut == LONG_CUT if rows > 2 else cut.endswith("(cut short)")


@pytest.mark.skipif(not shutil.which("stilts"), reason="needs STILTS")
@pytest.mark.parametrize("format", ["csv", "ecsv", "fits", "vot", "mrt"])
def test_topcats_library_reads_the_stars_the_cut_and_the_credit(tmp_path, format):
    cut = "snr > 1 AND " * 20 + "label = 'M giant'"
    table = pl.concat([TABLE.drop("label")] * 20).with_columns(pl.col("pmra").clip(-1, 1))
    export_table(
        table, tmp_path / f"a.{format}", **HEADER | {"meta": {"selection": cut, "credit": GAIA_CREDIT}}
    )
    command = [
        "stilts",
        "tpipe",
        f"in={tmp_path / f'a.{format}'}",
        f"ifmt={format.replace('vot', 'votable')}",
    ]
    done = subprocess.run([*command, "ofmt=votable"], capture_output=True, check=True)
    assert done.stderr == b""
    read = votable.parse_single_table(io.BytesIO(done.stdout))
    assert read.array["source_id"].tolist() == table["source_id"].to_list()
    assert read.array["transits"].tolist() == table["transits"].to_list()
    if format == "csv":
        told = json.loads(unquote("".join(read.array["provenance"])))
    else:
        told = {param.name.lower().removeprefix("hierarch "): str(param.value) for param in read.params}
    if format != "mrt":  # Its header is a note, which is for people.
        assert (told["selection"], told["credit"]) == (cut, GAIA_CREDIT)


def test_latex_is_rounded_escaped_and_breaks_across_pages_when_long():
    table = pl.DataFrame({"name": ["a_b & 5%"], "teff": [5866.123], "ra": [252.35787028], "none": [None]})
    text = table_bytes(table, "tex", units={"teff": "K"}, meta={"selection": "x\n\\input{y}"}).decode()
    assert "name & teff (K) & ra & none \\\\\n\\hline\na\\_b \\& 5\\% & 5866 & 252.35787 &  \\\\" in text
    assert not any("\\input" in line for line in text.splitlines() if not line.startswith("%"))
    assert b"\\begin{longtable}" in table_bytes(pl.concat([table] * 50), "tex")
