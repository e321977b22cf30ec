import gzip
import tracemalloc

import numpy as np
import polars as pl
import pytest
from astropy.table import MaskedColumn, Table
from hypothesis import given, settings
from hypothesis import strategies as st

from oddstar.errors import InputError
from oddstar.tables import read as tables
from oddstar.tables.catalog import find_catalogs, read_catalog
from oddstar.tables.id_lists import read_ids
from oddstar.tables.write import MEDIA_TYPES, table_bytes

A, B = 4296238438875177601, 3453437075044849408
CLEAN = f"source_id,teff,feh,kind\n{A},5866.5,-0.25,G2\n{B},,0.125,K giant\n"
ROWS = [
    {"source_id": A, "teff": 5866.5, "feh": -0.25, "kind": "G2"},
    {"source_id": B, "teff": None, "feh": 0.125, "kind": "K giant"},
]
SPACED = f'source_id   teff  feh kind\n {A} 5866.5 -0.25 G2\n {B}\tnan  0.125 "K giant"  \n'
SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "spaces": SPACED,
    "header in a comment": "# Stars by source_id\n# " + SPACED,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("5866.5", '"5866,5"'),
    "typeset minus": CLEAN.replace("-", "\u2212"),
    "other case": CLEAN.replace("source_id,teff", "SOURCE_ID, Teff "),
    "spaced name": CLEAN.replace("source_id", "Source ID"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n,,,\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": 'My "best stars, by source_id\nName,Stars of May\n\n' + CLEAN,
    "padded title": "sep=,\nName,my stars,,\n" + CLEAN,
    "comments": '# a "comment\n' + CLEAN.replace("G2\n", 'G2\n# one "more\n'),
    "index": "".join(f"{index},{line}\n" for index, line in zip(["", 0, 1], CLEAN.splitlines(), strict=True)),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "designations": CLEAN.replace(f"\n{A}", f"\nGaia DR3 {A}"),
    "joined files": CLEAN + CLEAN,
    "VizieR": CLEAN.replace("source_id", "Source").replace("kind\n", "kind\n ,K,dex, \n---,--,--,--\n"),
    **{f"missing as {word}": CLEAN.replace(",,", f",{word},") for word in ("null", "NaN", "--", "#N/A")},
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "stars [1].dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_catalog_reads_the_same_however_it_was_saved(saved, text):
    assert read_catalog(saved(text)).table.rows(named=True) == ROWS
    assert read_ids(saved(text)).tolist() == [A, B]


@pytest.mark.parametrize(
    "format",
    ["fits", "votable", "ascii.ecsv", "ascii.tab", "ascii.commented_header", "ascii.ipac", "ascii.mrt"],
)
@pytest.mark.parametrize("packed", [False, True])
def test_what_astropy_writes_is_told_by_content(tmp_path, saved, format, packed):
    teff = MaskedColumn([5866.5, 0], mask=[False, True])
    table = Table({"SOURCE_ID": [A, B], "Teff": teff, "feh": [-0.25, 0.125], "kind": ["G2", "K giant"]})
    table.write(tmp_path / "table", format=format)
    data = (tmp_path / "table").read_bytes()
    assert read_catalog(saved(gzip.compress(data) if packed else data)).table.rows(named=True) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(str(B), "3.45344E+18"), r"line 3: the id '3.45344E\+18' .* digits may have been lost"),
        ("source_id,designation\n4.3E+18,Gaia DR3 5\n", "id_column='designation'"),
        (
            "source_id\n" + "".join(f"42962384388751{n}0000\n" for n in (1, 2, 3)),
            "line 2: .* has rounded them",
        ),
        (table_bytes(pl.DataFrame({"source_id": [float(A)]}), "parquet"), "stored as a float"),
        (CLEAN.replace("5866.5", '"5,866"'), "line 2 has '5,866' in column 'teff', which may have a"),
        (CLEAN.replace("5866.5", '"5,866.5"'), "line 2 has '5,866.5' .* thousands separator"),
        ("id;teff;feh\n1;5.866;0,25\n", "line 2 has '5.866' .* thousands separator"),
        (CLEAN.replace("5866.5", "5866,5"), "line 2 has 5 cells where 4 belong"),
        (CLEAN[:-14], "line 3 has 3 cells"),
        (CLEAN.replace("G2", '"G2'), "line 2: a quote"),
        ("source_id,SOURCE_ID\n1,2\n", "2 different columns"),
        (CLEAN.replace("source_id", "number"), "no column of ids.*number,teff.*id_column"),
        (CLEAN.replace("G2", "é").encode("cp1252"), "line 2 is not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("source_id,teff\n", "has no stars"),
        (" \n", "is empty"),
        (b"PK\x03\x04", "Save its table as CSV"),
        ("<!DOCTYPE html><html>", "web page"),
        (gzip.compress(CLEAN.encode())[:-9], "Cannot read"),
        (table_bytes(pl.DataFrame({"id": [1], "n": [2]}), "ecsv") + b"3,x\n", "line 11: 'x' in column 'n'"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_read_for_certain_is_refused_with_the_file_and_the_cause(saved, content, message):
    path = saved(content)
    with pytest.raises(InputError, match=message) as error:
        read_catalog(path)
    assert str(path) in str(error.value)


def test_a_missing_or_oversized_file_is_refused(tmp_path, saved, monkeypatch):
    with pytest.raises(InputError, match=r"none\.csv"):
        read_catalog(tmp_path / "none.csv")
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 10_000)
    with pytest.raises(InputError, match="GiB"):
        read_catalog(saved(gzip.compress(bytes(10**6))))


def test_the_id_column_can_be_named_and_no_column_takes_the_place_of_another(saved):
    catalog = read_catalog(saved("source_id,My Id,B,b\n1.5,HD 1,12.5,-30\n"), id_column="my id")
    assert catalog.id_column == "My Id"
    assert catalog.table.row(0, named=True) == {
        "source_id": "HD 1",
        "source_id_2": 1.5,
        "b_2": 12.5,
        "b": -30,
    }


def test_a_surveys_own_id_comes_before_its_gaia_id(saved):
    assert read_catalog(saved(f"designation,gaia_source_id,obsid\nJ01,{A},7\n")).id_column == "obsid"


def test_other_columns_settle_whether_a_comma_is_decimal(saved):
    assert read_catalog(saved("id;logg;feh\n1;4,269;-0,25\n")).table.row(0) == (1, 4.269, -0.25)


def test_digits_that_a_number_would_lose_stay(saved):
    flags = "1" + "0" * 40
    table = read_catalog(saved(f"id,other,code,long,flags_gspspec\n1,{A},007,{flags},12\n2,,8,,\n")).table
    assert table.rows() == [(1, A, "007", flags, "12"), (2, None, "8", None, None)]


def test_what_is_left_out_or_read_as_text_is_said(saved, capsys):
    read_catalog(saved("id,teff\n1,5000\n,4000\n2,6000\n3,<3000\n"))
    read_catalog(saved(table_bytes(pl.DataFrame({"id": [1, 1]}), "csv")))
    read_catalog(saved("id,teff\n1,5000\n2,6000\nTotal,11000\n"))
    path = saved("")
    pl.DataFrame({"id": [1], "flux": [[1.0]]}).write_parquet(path)
    assert read_catalog(path).table.columns == ["source_id"]
    said = capsys.readouterr().err
    for phrase in (
        "1 of 4 rows, which have no id",
        "line 5 has '<3000'",
        "1 rows that repeat",
        "'flux'",
        "'Total'",
    ):
        assert phrase in said


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}\n{A}",
        f"\ufeff# my stars\r\n\r\nGaia DR3 {A}  # bright\r\n Gaia DR3 {B} \r\n",
        f"{A}, {B}\n",
        f"{A} {B}",
        f'"{A}",\n"{B}",\n',
        f"My favorite stars\n{A}\n{B}\n",
        f"source_id\n{A}\nGaia DR3 {B}\n",
    ],
)
def test_a_bare_list_of_ids_is_read(saved, text):
    assert read_ids(saved(text)).tolist() == [A, B]


@pytest.mark.parametrize("header", ["", "name\n", "Star name\n"])
def test_names_with_spaces_stay_whole(saved, header):
    assert read_ids(saved(header + "HD 1\nHD 2\nV* R Leo\n")).tolist() == ["HD 1", "HD 2", "V* R Leo"]


def test_a_table_without_a_header_is_not_taken_for_a_list(saved):
    with pytest.raises(InputError, match="line 1 has several values"):
        read_ids(saved(f"{A},5866\n{B},4000\n"))


def test_only_folders_with_a_saved_catalog_have_one(tmp_path):
    (tmp_path / "catalog.parquet").touch()
    paths = [tmp_path, str(tmp_path), tmp_path / "catalog.parquet", tmp_path / "none"]
    assert find_catalogs(paths) == [tmp_path / "catalog.parquet"]


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    st.dictionaries(
        st.integers(0, 2**63 - 1), st.none() | st.floats(allow_nan=False), min_size=1, max_size=2
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
)
def test_numbers_are_exact_or_refused_with_any_separator_and_decimal_mark(
    tmp_path_factory, values, separator, mark
):
    cells = {key: "" if value is None else f'"{value!r}"'.replace(".", mark) for key, value in values.items()}
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text("".join(f"{key}{separator}{cell}\n" for key, cell in {"id": "x", **cells}.items()))
    try:
        assert read_catalog(path).table.rows() == list(values.items())
    except InputError as error:
        assert mark == "," and "may have a thousands separator" in str(error)


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(saved, format):
    data = table_bytes(pl.DataFrame(ROWS), format)
    refused = 0
    for place in np.random.default_rng(0).integers(len(data), size=15):
        for damaged in (data[:place], data[:place] + b"?" + data[place + 1 :]):
            try:
                read_catalog(saved(damaged))
            except InputError:
                refused += 1
    assert refused > 5


@pytest.mark.parametrize(
    ("name", "stars", "first"),
    [
        ("gaia-catalog/1710099405832VAL-result.vot", 2, 4583627001381815936),
        ("gaia-catalog/1712337806100O-result.ecsv", 5, 6636090334814214528),
        ("gaia-catalog/cone_search.json", 50, 6636090334814214528),
        ("gaia-catalog/HD17505.csv", 1, 464668186732616448),
        ("lamost/labels.csv", 300, 1001907151),
    ],
)
def test_real_catalogs_are_read(real_data, name, stars, first):
    table = read_catalog(real_data / name).table
    assert (len(table), table["source_id"][0], table["dec"].dtype) == (stars, first, pl.Float64)
    if "designation" in table.columns:
        assert table["designation"].to_list() == [f"Gaia DR3 {n}" for n in table["source_id"]]


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#VALUE!"])
def test_a_row_that_starts_with_a_spreadsheets_error_is_no_comment(tmp_path, error):
    path = tmp_path / "catalog.csv"
    path.write_text(f"teff,source_id\n{error},{A}\n#NOTE, a comment\n5000,{B}\n")
    assert read_catalog(path).table.rows() == [(A, None), (B, 5000)]


def test_saved_catalogs_are_found_in_subfolders_as_their_spectra_are(tmp_path):
    for folder in ("north", "south/deep", ".hidden"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "catalog.parquet").touch()
    found = find_catalogs([tmp_path, tmp_path / "north"])
    assert found == [tmp_path / "north/catalog.parquet", tmp_path / "south/deep/catalog.parquet"]


def test_a_star_with_several_rows_gets_the_first_of_the_fullest(saved, capsys):
    text = "apogee_id,field,teff\n2M1,a,-9999\n2M2,d,5500\n2M1,b,3700\n2M1,c,3710\n"
    assert read_catalog(saved(text)).table.rows() == [("2M2", "d", 5500), ("2M1", "b", 3700)]
    assert "1 stars several rows that differ, such as 2M1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("others", "value", "missing"),
    [
        ((4000, 7000), -9999, True),
        ((-2, 0.5), -9999.99, True),
        ((-400, 400), -999, True),
        ((-1, 5), -99, True),
        ((8, 19), 99.99, True),
        ((-400, 400), -99, False),
        ((-60, 60), -99, False),
        ((-5000, 5000), -999, False),
        ((-998, -800), -999, False),
        ((3000, 9000), 9999, False),
        ((0, 998), 999, False),
    ],
)
def test_nines_are_missing_only_where_no_measurement_lies(saved, capsys, others, value, missing):
    table = pl.DataFrame({"id": range(22), "x": np.float32([value, value, *np.linspace(*others, 20)])})
    for format in ("csv", "fits"):
        assert read_catalog(saved(table_bytes(table, format))).table["x"].null_count() == 2 * missing
    assert ("for missing values in x" in capsys.readouterr().err) == missing


def test_nines_that_pile_up_below_the_other_values_are_missing_however_close(saved):
    table = pl.DataFrame({"id": range(25), "x": [-999] * 5 + list(range(-998, -978))})
    assert read_catalog(saved(table_bytes(table, "csv"))).table["x"].null_count() == 5


def test_one_long_id_does_not_give_every_id_of_a_catalog_its_length(saved):
    path = saved("id,x\n" + "x" * 500 + ",1\n" + "".join(f"star{row},1\n" for row in range(20_000)))
    read_catalog(path)
    tracemalloc.start()
    read_catalog(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**24 + 20_000 * 500  # A block of the file, and a quarter of what NumPy would take.


def test_the_row_of_units_under_viziers_header_gives_units(saved, capsys):
    catalog = read_catalog(saved(f"RA_ICRS\tSource\tPlx\ndeg\t \tmas\n---\t---\t---\n010.5\t{A}\t  2.4\n"))
    assert (catalog.units, catalog.table.rows()) == ({"ra_icrs": "deg", "plx": "mas"}, [(A, 10.5, 2.4)])
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("format", ["csv", "fits"])
def test_an_export_gives_back_its_names_and_words_that_look_missing(saved, format):
    table = pl.DataFrame(
        {"source_id": [1, 2, 3], "tëff": ["null", "NaN", " a"], "label": ["none", None, "1"]}
    )
    assert read_catalog(saved(table_bytes(table, format))).table.equals(table)


def test_a_catalog_and_a_list_know_a_later_release_by_its_designations(saved):
    path = saved(f"designation,teff\nGaia DR4 {A},5000\n")
    assert (read_catalog(path).release, read_ids(path, release="DR4").tolist()) == ("DR4", [A])
    with pytest.raises(InputError, match="is not a DR3 id"):
        read_ids(path)


def test_names_from_a_web_page_or_with_a_last_comma_are_the_plain_names(saved):
    assert read_ids(saved("name,\nHD\u00a05394,\nRR Lyr,\n")).tolist() == ["HD 5394", "RR Lyr"]


def test_a_bare_list_keeps_a_names_spaces_and_brackets(saved):
    assert read_ids(saved('HD  5394\n[BM83] 2,\n"RR Lyr"\n')).tolist() == ["HD  5394", "[BM83] 2", "RR Lyr"]
