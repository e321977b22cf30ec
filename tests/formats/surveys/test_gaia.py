import csv
import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table

from oddstar.errors import InputError
from oddstar.formats import sources
from oddstar.formats.reading import ReadOptions, find_sources, read, read_source
from oddstar.formats.surveys import gaia
from oddstar.tables.credits import GAIA_CREDIT
from tests.formats.files import assert_same_stars, refusal, saved
from tests.formats.gaia_files import STAR_FORMS, TABLE_FORMS, mock_stars, star_file, table_file

STARS = mock_stars()
EVERY_FORM = [("star", form) for form in STAR_FORMS] + [("table", form) for form in TABLE_FORMS]


def write(folder, stars, layout, form):
    if layout == "table":
        return saved(folder, table_file(stars, form))
    for row in range(len(stars)):
        saved(folder, star_file(stars, row, form), f"{row}.dat")
    return folder


@pytest.mark.parametrize("bins", [2401, 961])
@pytest.mark.parametrize(("layout", "form"), EVERY_FORM)
def test_every_gaia_format_gives_the_same_ids_and_arrays(tmp_path, layout, form, bins):
    stars = mock_stars(2, bins)
    spectra = read(write(tmp_path, stars, layout, form))
    assert_same_stars(spectra, stars)
    assert spectra.source_id.dtype == np.int64
    for name in ("ra", "dec"):
        np.testing.assert_array_equal(spectra.columns[name], stars.columns[name])
    assert replace(spectra.origin, assumptions=()) == gaia.rvs_origin(simulated=False)
    assert spectra.origin.rest_frame
    assert spectra.origin.credit == GAIA_CREDIT
    assert bool(spectra.origin.assumptions) == (layout == "table" and bins == 961)


def test_a_mixture_of_folders_zips_and_formats_reads_as_one(tmp_path):
    stars = mock_stars(7)
    saved(tmp_path, table_file(stars.take(slice(0, 2)), "bulk"), "a/RvsMeanSpectrum_000000-003111.csv.gz")
    with zipfile.ZipFile(tmp_path / "b", "w", zipfile.ZIP_DEFLATED) as archive:
        for row, form in enumerate(("fits", "binary2", "csv"), 2):
            archive.writestr(f"RVS-Gaia DR3 {stars.source_id[row]}.x", star_file(stars, row, form))
        archive.writestr("z.parquet", table_file(stars.take(slice(5, 6)), "parquet"))
        archive.writestr("__MACOSX/._z.parquet", b"\0\5\26\7")
    last = stars.take(slice(6, 7))
    np.savez(
        tmp_path / "c.npz", **{k: getattr(last, k) for k in ("source_id", "wavelength", "flux", "flux_error")}
    )
    spectra = read(tmp_path)
    assert_same_stars(spectra, stars)
    assert spectra.origin.gaia_rvs


def test_several_stars_in_one_table_of_bins_are_told_apart(tmp_path):
    header, *_ = star_file(STARS, 0, "csv").splitlines(keepends=True)
    rows = [star_file(STARS, row, "csv").splitlines(keepends=True)[1:] for row in range(3)]
    by_star, by_wavelength = rows, zip(*rows, strict=True)
    for order in (by_star, by_wavelength):
        assert_same_stars(read(saved(tmp_path, header + b"".join(map(b"".join, order)))), STARS)


@pytest.mark.parametrize("word", ["null", "", "NaN", "nan"])
def test_every_spelling_of_a_missing_value_is_missing(tmp_path, word):
    text = table_file(STARS, "ecsv").decode().replace("NaN", word).replace(",83,", f",{word},", 1)
    spectra = read(saved(tmp_path, text))
    assert_same_stars(spectra, STARS)
    np.testing.assert_array_equal(spectra.columns["combined_ccds"], [np.nan, 83, 83])


def test_column_names_match_in_any_case_and_order(tmp_path):
    table = Table.read(table_file(STARS, "ecsv").decode(), format="ascii.ecsv")
    table.rename_columns(table.colnames, [name.upper() for name in table.colnames])
    table[table.colnames[::-1]].write(tmp_path / "astropy.ecsv")
    assert_same_stars(read(tmp_path), STARS)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_rows_that_straddle_blocks_read_the_same(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(sources, "_HEAD_BYTES", 1000)
    monkeypatch.setattr(sources, "_BLOCK_BYTES", 7001)
    text = table_file(STARS, "ecsv").decode().replace("\n", ending)
    assert_same_stars(read(saved(tmp_path, text)), STARS)
    text = star_file(STARS, 0, "csv").decode().replace("\n", ending)
    assert_same_stars(read(saved(tmp_path, text)), STARS.take(slice(1)))
    assert "line 2402 " in refusal(saved(tmp_path, text.replace(",870.0,,", ",870.0,x,")))


def test_a_simulated_file_says_so_and_credits_nobody(tmp_path):
    text = (
        table_file(STARS, "ecsv")
        .decode()
        .replace("\nsource_id,", "\n# meta:\n#   simulated: true\nsource_id,")
    )
    origin = read(saved(tmp_path, text)).origin
    assert (origin.simulated, origin.gaia_rvs, origin.credit) == (True, True, "")


def test_an_unknown_number_of_bins_spans_the_band_only_if_the_calcium_lines_agree(tmp_path):
    stars = mock_stars(bins=1201)
    spectra = read(saved(tmp_path, table_file(stars, "bulk")))
    assert_same_stars(spectra, stars)
    assert "1201 bins were spread evenly from 846 to 870 nm" in spectra.origin.assumptions[0]

    window = slice(150, 2250)
    trimmed = replace(
        STARS,
        wavelength=STARS.wavelength[window],
        flux=STARS.flux[:, window],
        flux_error=STARS.flux_error[:, window],
    )
    path = saved(tmp_path, table_file(trimmed, "bulk"))
    assert "`grid=`" in refusal(path)
    assert_same_stars(read(path, grid=(847.5, 868.49)), trimmed)


def test_options_for_other_files_leave_gaia_alone(tmp_path):
    saved(tmp_path, star_file(STARS, 0, "csv"), "a")
    saved(tmp_path, table_file(STARS.take(slice(1, 3)), "bulk"), "b")
    assert_same_stars(read(tmp_path, air=True, wavelength_unit="angstrom", grid=(400, 500)), STARS)


@pytest.mark.parametrize(("layout", "form"), EVERY_FORM)
def test_a_file_that_is_cut_short_is_refused(tmp_path, layout, form):
    whole = star_file(STARS, 0, form) if layout == "star" else table_file(STARS, form)
    for share in (0.3, 0.61, 0.9):
        assert "cut short" in refusal(saved(tmp_path, whole[: int(share * len(whole))]))


def test_a_csv_that_is_cut_between_rows_is_refused(tmp_path):
    lines = star_file(STARS, 0, "csv").splitlines(keepends=True)
    assert "cut short: the spectrum ends at 869 nm" in refusal(saved(tmp_path, b"".join(lines[:-100])))


def test_a_row_with_another_number_of_bins_is_refused_with_its_line(tmp_path):
    text = table_file(STARS, "csv").decode().replace('"(NaN, NaN, ', '"(NaN, ', 1)
    assert "line 4 has an array of 2400 values, but others have 2401" in refusal(saved(tmp_path, text))


def test_an_id_that_went_through_a_float_is_refused_with_its_line(tmp_path):
    text = star_file(STARS, 0, "csv").decode().replace(str(STARS.source_id[0]), "4.29624E+18")
    assert "line 2: the id '4.29624E+18' went through a float" in refusal(saved(tmp_path, text))


def test_a_table_that_went_through_a_spreadsheet_keeps_its_columns(tmp_path):
    rows = list(csv.reader(io.StringIO(table_file(STARS, "csv").decode())))
    header = [name.replace("_", " ").title() for name in [*rows[0], "note"]]
    for row in rows[1:]:
        row[3] = row[3].replace(".", ",").replace("-", "\N{MINUS SIGN}")
        row.append("(a note) of several words")
    text = "".join(";".join(row) + "\n" for row in [header, ["-"] * 10, *rows[1:]])
    spectra = read(saved(tmp_path, text))
    assert_same_stars(spectra, STARS)
    assert spectra.origin == gaia.rvs_origin(simulated=False)
    np.testing.assert_array_equal(spectra.columns["dec"], STARS.columns["dec"])
    assert spectra.columns["note"][0] == "(a note) of several words"
    for stray in ("Total", "#N/A"):
        assert f"one row's id is {stray!r}" in refusal(saved(tmp_path, text + stray + ";" * 9))


def test_spectra_of_single_transits_are_not_taken_for_mean_ones(tmp_path):
    text = table_file(mock_stars(bins=961), "csv").replace(b"combined_transits", b"transit_id")
    assert "epoch data" in refusal(saved(tmp_path, text))


def test_the_real_rvs_files_read_bin_for_bin(real_data):
    paths = sorted((real_data / "gaia-rvs").iterdir(), key=str)
    spectra = read(real_data / "gaia-rvs")
    assert len(spectra) == len(paths) == 4
    assert spectra.origin == gaia.rvs_origin(simulated=False)
    for star, path in enumerate(paths):
        rows = list(csv.DictReader(io.StringIO(path.read_text())))
        assert spectra.source_id[star] == int(rows[0]["source_id"])
        assert spectra.wavelength.tolist() == [float(row["wavelength"]) for row in rows]
        for name in ("flux", "flux_error"):
            expected = np.array([float(row[name] or "nan") for row in rows], np.float32)
            np.testing.assert_array_equal(getattr(spectra, name)[star], expected, strict=True)


@pytest.mark.parametrize(("layout", "form"), EVERY_FORM)
def test_real_rvs_spectra_are_the_same_in_every_format(real_data, tmp_path, layout, form):
    stars = read(real_data / "gaia-rvs" / "KOI-001.csv")
    stars = replace(stars, columns={name: stars.columns[name] for name in ("ra", "dec")})
    assert_same_stars(read(write(tmp_path, stars, layout, form)), stars)


def test_gaias_other_products_are_refused_by_name(real_data):
    products = {
        "XP_SAMPLED": "XP sampled",
        "XP_CONT": "XP continuous",
        "MCMC": "MCMC",
        "gaia_epoch": "photometry",
    }
    found = find_sources(real_data / "gaia-other-products")
    assert len(found) == 28
    for source in found:
        (product,) = (text for start, text in products.items() if source.file_name.startswith(start))
        with pytest.raises(InputError, match=f"{source.file_name}: it holds Gaia .*{product}.*, not RVS"):
            list(read_source(source, ReadOptions()))


@pytest.mark.parametrize("form", ["csv", "ecsv", "fits", "xml"])
def test_the_archives_own_containers_decode_as_astropy_decodes_them(real_data, tmp_path, monkeypatch, form):
    """The only real FITS and VOTable files at hand hold XP spectra, so their refusal is lifted here."""
    monkeypatch.setattr(gaia, "_XP_GRID", np.arange(2.0))
    folder = real_data / "gaia-other-products"
    (path,) = folder.glob(f"*/*_{form.replace('xml', 'vot')}.zip")
    with zipfile.ZipFile(path) as archive:
        star = archive.extract(f"XP_SAMPLED-Gaia DR3 5937083312263887616.{form}", tmp_path)
    spectra = read(star)
    assert spectra.source_id.tolist() == [5937083312263887616]
    assert spectra.columns["ra"].tolist() == [251.51920772923995]
    np.testing.assert_array_equal(spectra.flux[0], Table.read(star)["flux"].astype(np.float32))

    expected = Table.read(folder / "gaiaxpy-raw" / "XP_SAMPLED_RAW_dr3int6.fits")
    tables = list(folder.glob(f"*/XP_SAMPLED_RAW*.{form}"))
    assert tables
    for table in tables:
        spectra = read(table, grid=(336, 1020))
        assert spectra.source_id.tolist() == list(expected["source_id"])
        np.testing.assert_array_equal(spectra.flux_error, np.stack(expected["flux_error"]))
