"""Text, FITS images and tables that come from no known survey."""

import numpy as np
import polars as pl
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st

from oddstar.formats.reading import read
from oddstar.spectra.air import air_to_vacuum
from tests.formats.files import refusal, saved

NM = np.array([500.5, 501.5, 502.5, 503.5])
FLUX = np.array([1.5, 0.25, 1200.5, 2], np.float32)


def lines(pattern, scale=1):
    return "".join(
        pattern.format(w=w * scale, f=f, e=f / 4) + "\n" for w, f in zip(NM, FLUX.tolist(), strict=True)
    )


@pytest.mark.parametrize(
    "text",
    [
        lines("{w} {f} {e}"),
        lines("  {w}\t\t{f}   {e} "),
        lines("{w:.18e}, {f:.18e}, {e:.18e}"),
        lines("{w};{f};{e}").replace(".", ","),
        lines("{w} {f} {e}").replace(".", ","),
        lines('"{w}","{f}","{e}"').replace(".", ","),
        "\ufeff" + lines("{w},{f},{e}").replace("\n", "\r\n"),
        "Spectrum of my star, 2024\n\n" + lines("{w}\t{f}\t{e}\n") + ",,\n".replace(",", "\t"),
        "# observed on 3 May\n" + lines("{w} {f} {e}\n# a remark"),
        "".join(reversed(lines("{w} {f} {e}").splitlines(keepends=True))),
        "Wavelength (nm) Flux Error\n" + lines("{w} {f} {e}"),
        "\ufeffA title\n,FLUX_ERR,Wave,Flux,\n" + lines("0,{e},{w},{f},"),
        "lambda,flux,sigma\nnm,adu,adu\n" + lines("{w},{f},{e}"),
        "# sky wave flux err\n" + lines("7 {w} {f} {e}"),
        "wave_vac_angstrom|flux|err\n" + lines("{w}|{f}|{e}", 10),
    ],
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, text):
    spectra = read(saved(tmp_path, text, "HD 1.txt"))
    assert spectra.source_id.tolist() == ["HD 1"]
    np.testing.assert_array_equal(spectra.wavelength, NM)
    np.testing.assert_array_equal(spectra.flux, [FLUX])
    np.testing.assert_array_equal(spectra.flux_error, [FLUX / 4])
    assert (spectra.origin.normalization, spectra.origin.observed_frame) == ("median", False)


@pytest.mark.parametrize(
    ("header", "scale", "options", "air", "assumed"),
    [
        ("", 10, {}, True, ["taken to be angstrom", "taken to be in air"]),
        ("", 10, {"air": False}, False, ["taken to be angstrom", "taken to be in vacuum"]),
        ("", 1, {}, False, ["taken to be nm", "taken to be in vacuum"]),
        ("", 1, {"air": True}, True, ["taken to be nm", "taken to be in air"]),
        ("", 1e-3, {}, False, ["taken to be micron", "taken to be in vacuum"]),
        ("", 1e-9, {"wavelength_unit": "m"}, False, ["taken to be m;", "taken to be in vacuum"]),
        ("wave_air[nm] flux\n", 1, {}, True, []),
        (
            "wave_air[nm] flux\n",
            10,
            {"air": False, "wavelength_unit": "angstrom"},
            False,
            ["stated as nm, but `wavelength_unit=` made it angstrom", "in air, but `air=False` overrode"],
        ),
        ("# wavelengths converted from air to vacuum\n", 10, {}, False, ["taken to be angstrom"]),
        ("# VACUUM = T\n# Wavelength (Angstrom)\n", 10, {}, False, []),
        (
            "# wavelengths not converted to vacuum\n",
            10,
            {},
            True,
            ["prose", "angstrom", "taken to be in air"],
        ),
        ("# vacuum wavelengths\n# wavelength flux\n# angstroms\n", 10, {}, False, []),
    ],
)
def test_what_text_does_not_say_is_an_option_and_is_recorded(tmp_path, header, scale, options, air, assumed):
    spectra = read(saved(tmp_path, header + lines("{w} {f}", scale)), **options)
    np.testing.assert_allclose(spectra.wavelength, air_to_vacuum(NM) if air else NM, rtol=1e-14)
    _frame, *sentences = spectra.origin.assumptions
    assert all(words in sentence for words, sentence in zip(assumed, sentences, strict=True))
    assert spectra.flux_error is None


def test_masks_and_inverse_variance_are_honored_and_other_columns_are_not_errors(tmp_path):
    spectra = read(saved(tmp_path, "wave flux ivar mask\n500 1 4e40 0\n501 2 0 0\n502 3 4 8\n503 inf 16 0\n"))
    np.testing.assert_array_equal(spectra.flux, [[1, np.nan, np.nan, np.nan]])
    assert spectra.flux_error[0, 0] == pytest.approx(5e-21, rel=1e-6, abs=0)
    assert read(saved(tmp_path, "wave flux sky\n" + lines("{w} {f} {e}"))).flux_error is None


def test_only_long_runs_of_zeros_are_gaps(tmp_path):
    flux = [0] * 5 + [1, 0, 0, 0, 0, 1]
    spectra = read(saved(tmp_path, "".join(f"{500 + i} {value}\n" for i, value in enumerate(flux))))
    np.testing.assert_array_equal(spectra.flux[0], [np.nan] * 5 + flux[5:])


@pytest.mark.parametrize(
    ("name", "expected"), [("12.txt.gz", 12), ("007.dat", "007"), ("5.50.txt", "5.50.txt")]
)
def test_a_file_without_an_id_is_named_for_itself(tmp_path, name, expected):
    assert read(saved(tmp_path, lines("{w} {f}"), name)).source_id.tolist() == [expected]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1500 1\n1600 2\n", "`wavelength_unit=`"),
        ("0 1\n1 2\n2 3\n", "only count the bins"),
        ("950 1\n1000 2\n", "`wavelength_unit=`"),
        ("500 1\n502 1\n501 1\n503 1\n", "502 is followed by 501"),
        ("500 1\n500 1\n", "out of order"),
        ("500 1\n", "at least 2 bins"),
        ("500 1\n501 one\n", "line 2 has 'one'"),
        ("500 1 2\n501 1", "line 2 has 2 cells where 3 belong"),
        ("500,1\n501,1,5\n", "line 2 has 3 cells where 2 belong"),
        ("500;1,234\n501;2,345\n", "line 1 has '1,234'"),
        ("500 1 2 3\n501 1 2 3\n", "4 columns of numbers and no names"),
        ("wave,flux\n500,1\n,2\n502,1\n", "wavelength of bin 2 is missing"),
        ("wave [kg],flux\n500,1\n501,2\n", "'kg'"),
        ("wave,flux,FLUX\n500,1,1\n501,2,2\n", "two columns named 'flux'"),
        ("wave,flux\n", "no rows"),
        ("time,flux\n5000,1\n5001,2\n", "`columns='wavelength=NAME'`"),
        ("source_id,teff\n5000,5777\n5001,4000\n", "`catalog=`"),
    ],
)
def test_text_that_cannot_be_trusted_is_refused(tmp_path, text, cause):
    assert cause in refusal(saved(tmp_path, text))


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(
    st.lists(st.floats(width=32, min_value=-8, max_value=8).filter(bool), min_size=2, max_size=20),
    st.sampled_from([" ", "\t", ",", ";", ", "]),
    st.sampled_from(["{!r}", "{:.9e}", "{:.20E}"]),
)
def test_any_floats_written_as_text_come_back_exactly(tmp_path_factory, flux, separator, form):
    text = "".join(f"{400 + i}{separator}{form.format(value)}\n" for i, value in enumerate(flux))
    spectra = read(saved(tmp_path_factory.getbasetemp(), text, "floats.txt"))
    np.testing.assert_array_equal(spectra.flux[0], np.array(flux, np.float32))


def image(folder, cards, data=FLUX, extensions=()):
    path = folder / "star.fits"
    fits.HDUList([fits.PrimaryHDU(data, fits.Header(cards)), *extensions]).writeto(path, overwrite=True)
    return path


@pytest.mark.parametrize(
    ("cards", "expected"),
    [
        ({"CRVAL1": 5005, "CDELT1": 10}, air_to_vacuum(NM)),
        ({"CRVAL1": 5025, "CD1_1": 10, "CDELT1": 1, "CRPIX1": 3, "VACUUM": True}, NM),
        ({"CRVAL1": 500.5, "CDELT1": 1, "CUNIT1": "nm", "CTYPE1": "AWAV", "CRPIX1": 1}, air_to_vacuum(NM)),
        ({"CRVAL1": 5.005e-7, "CDELT1": 1, "PC1_1": 1e-9, "CUNIT1": "m"}, NM),
        ({"CRVAL1": 3.7, "CD1_1": 0.01, "DC-FLAG": 1, "VACUUM": True}, 10 ** (2.7 + 0.01 * np.arange(4))),
        (
            {"CRVAL1": 500, "CDELT1": 5, "CTYPE1": "WAVE-LOG", "CUNIT1": "nm", "CRPIX1": 1},
            500 * np.exp(0.01 * np.arange(4)),
        ),
    ],
)
def test_an_images_wavelengths_follow_its_header(tmp_path, cards, expected):
    spectra = read(image(tmp_path, cards, FLUX[None, None]))
    np.testing.assert_allclose(spectra.wavelength, expected, rtol=1e-13)
    np.testing.assert_array_equal(spectra.flux, [FLUX])


def test_an_image_brings_its_errors_mask_and_velocity(tmp_path):
    extensions = [fits.ImageHDU(FLUX / 4, name="ERR"), fits.ImageHDU(np.array([0, 1, 0, 0]), name="MASK")]
    spectra = read(image(tmp_path, {"CRVAL1": 5005, "CDELT1": 10, "RV": 12.5, "VHELIO": 3}, FLUX, extensions))
    np.testing.assert_array_equal(spectra.flux_error, [FLUX / 4 * [1, np.nan, 1, 1]])
    assert (spectra.velocity.tolist(), spectra.origin.observed_frame) == ([12.5], False)


@pytest.mark.parametrize(
    ("cards", "data", "cause"),
    [
        ({}, FLUX, "`grid=`"),
        ({"CRVAL1": 3.7, "CDELT1": 1e-4, "CUNIT1": "Angstrom"}, FLUX, "no stellar spectrum"),
        ({"CRVAL1": 5000, "CDELT1": 1, "CTYPE1": "MULTISPE"}, FLUX, "MULTISPE"),
        ({"CRVAL1": 5000, "CDELT1": 1}, np.ones((20, 30)), "30 x 20 pixels"),
        ({}, None, "no image"),
    ],
)
def test_an_image_that_is_no_spectrum_is_refused(tmp_path, cards, data, cause):
    assert cause in refusal(image(tmp_path, cards, data))


def test_the_grid_option_gives_an_image_its_wavelengths(tmp_path):
    np.testing.assert_array_equal(read(image(tmp_path, {}), grid=(500.5, 503.5)).wavelength, NM)


def test_a_table_with_its_arrays_in_one_row_is_one_star(tmp_path):
    hdu = fits.table_to_hdu(
        Table({"WAVE": [NM * 10], "FLUX": [FLUX], "ERR": [FLUX]}, units={"WAVE": "Angstrom"})
    )
    hdu.header["TUCD1"] = "em.wl;obs.atmos"
    hdu.writeto(tmp_path / "eso.fits")
    spectra = read(tmp_path)
    assert spectra.source_id.tolist() == ["eso"]
    np.testing.assert_allclose(spectra.wavelength, air_to_vacuum(NM))


@pytest.mark.parametrize("form", ["parquet", "fits", "votable", "ascii.ecsv"])
def test_a_table_of_stars_brings_its_own_grid_ids_and_columns(tmp_path, form):
    flags = ["0010", "0200"]
    columns = {
        "Source_ID": ["HD 1", "HD 2"],
        "wavelength": np.array([NM, NM]),
        "flux": np.array([FLUX, FLUX * 2]),
    }
    if form == "parquet":
        pl.DataFrame(columns | {"Flags": flags, "N": [3, None]}).write_parquet(tmp_path / "a")
    else:
        Table(columns | {"Flags": flags, "N": np.ma.array([3, 0], mask=[0, 1])}).write(
            tmp_path / "a", format=form
        )
    spectra = read(tmp_path)
    assert spectra.source_id.tolist() == ["HD 1", "HD 2"]
    np.testing.assert_array_equal(spectra.wavelength, NM)
    np.testing.assert_array_equal(spectra.flux, columns["flux"])
    assert list(spectra.columns) == ["flags", "n"]
    assert spectra.columns["flags"].tolist() == flags
    np.testing.assert_array_equal(spectra.columns["n"], [3, np.nan])


def test_files_on_different_grids_are_resampled_and_say_so(tmp_path):
    for name, start in (("1", 500), ("b", 500.25)):
        saved(tmp_path, "".join(f"{start + i} {start + i}\n" for i in range(20)), name)
    spectra = read(tmp_path)
    assert spectra.source_id.tolist() == ["1", "b"]
    np.testing.assert_allclose(spectra.flux[:, 1:], [spectra.wavelength[1:]] * 2)
    assert "resampled" in spectra.origin.assumptions[-1]


def test_fits_columns_are_read_as_astropy_reads_them(tmp_path):
    columns = [
        fits.Column("source_id", "K", array=[7, 8]),
        fits.Column("bits", "11X", array=np.ones((2, 11), bool)),
        fits.Column("wavelength", "4D", array=[NM, NM]),
        fits.Column("flux", "QD()", array=[FLUX, []]),
        fits.Column("unsigned", "K", bzero=2**63, array=np.array([1, 2**64 - 1], np.uint64)),
        fits.Column("scaled", "E", bscale=0.5, bzero=10, array=np.array([11.0, 12.5])),
        fits.Column("flag", "L", array=[True, False]),
        fits.Column("small", "B", array=[200, 1]),
        fits.Column("name", "9A", array=["it's", ""]),
    ]
    fits.BinTableHDU.from_columns(columns).writeto(tmp_path / "a.fits")
    spectra, table = read(tmp_path), fits.getdata(tmp_path / "a.fits")
    np.testing.assert_array_equal(spectra.flux, [FLUX, FLUX * np.nan])
    found = {name: values.tolist() for name, values in spectra.columns.items()}
    assert found == {name: list(table[name]) for name in ("unsigned", "scaled", "flag", "small", "name")}


def test_votable_cells_may_be_empty_escaped_or_commented(tmp_path):
    text = """<VOTABLE><RESOURCE><TABLE>
    <FIELD name="source_id" datatype="char" arraysize="*"/><FIELD name="wave" datatype="double" unit="nm"/>
    <FIELD name="flux" datatype="float"/><DATA><TABLEDATA>
    <TR><TD>a &amp; b</TD><TD> 500 </TD><TD/></TR> <!-- <TR><TD>no row</TD></TR> -->
    <TR ID="x"><TD><![CDATA[a & b]]></TD><TD>501</TD><TD>2.5</TD></TR>
    </TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>"""
    spectra = read(saved(tmp_path, text))
    assert (spectra.source_id.tolist(), spectra.wavelength.tolist()) == (["a & b"], [500, 501])
    np.testing.assert_array_equal(spectra.flux, [[np.nan, 2.5]])
    assert "float 'x'" in refusal(saved(tmp_path, text.replace("2.5", "x")))
    assert "damaged" in refusal(saved(tmp_path, text.replace("<TD/>", "<TD/><TD/>")))


def test_a_votable_may_have_bits_and_never_opens_another_file(tmp_path):
    Table({"wave": NM, "flux": FLUX, "mask": FLUX > 100}).write(tmp_path / "a.vot", format="votable")
    np.testing.assert_array_equal(read(tmp_path / "a.vot").flux, [FLUX * [1, 1, np.nan, 1]])
    stream = f'<BINARY><STREAM type=">" href="{(tmp_path / "a.vot").as_uri()}"/></BINARY>'
    field = '<FIELD name="flux" datatype="float"/>'
    text = f"<VOTABLE><RESOURCE><TABLE>{field}<DATA>{stream}</DATA></TABLE></RESOURCE></VOTABLE>"
    assert "in another file" in refusal(saved(tmp_path, text))


@pytest.mark.parametrize("part", [0, 1])
@pytest.mark.parametrize(
    ("card", "unit", "scale", "expected"),
    [({"VACUUM": True}, "Angstrom", 10, NM), ({"AIRORVAC": "air"}, "nm", 1, air_to_vacuum(NM))],
)
def test_a_fits_tables_header_can_state_the_medium(tmp_path, part, card, unit, scale, expected):
    table = Table({"wave": NM * scale, "flux": FLUX}, units={"wave": unit})
    hdus = fits.HDUList([fits.PrimaryHDU(), fits.table_to_hdu(table)])
    hdus[part].header.update(card)
    hdus.writeto(tmp_path / "star.fits")
    np.testing.assert_allclose(read(tmp_path / "star.fits").wavelength, expected, rtol=1e-12)


def test_a_votables_field_can_state_the_medium(tmp_path):
    table = Table({"wave": NM, "flux": FLUX}, units={"wave": "nm"})
    table["wave"].meta["ucd"] = "em.wl;obs.atmos"
    table.write(tmp_path / "star.vot", format="votable")
    np.testing.assert_allclose(read(tmp_path / "star.vot").wavelength, air_to_vacuum(NM), rtol=1e-12)


def test_wavelengths_that_state_their_medium_win_over_those_that_do_not(tmp_path):
    table = pl.DataFrame({"wave": 10 * air_to_vacuum(NM), "wave_air": 10 * NM, "flux": FLUX})
    spectra = read(saved(tmp_path, table.write_csv()))
    np.testing.assert_allclose(spectra.wavelength, air_to_vacuum(NM), rtol=1e-12)


def test_long_integers_keep_their_digits_beside_a_file_that_lacks_them(tmp_path):
    np.savez(tmp_path / "a.npz", source_id=[1], wavelength=NM, flux=[FLUX], gaia=[4296238438875177601])
    np.savez(tmp_path / "b.npz", source_id=[2], wavelength=NM, flux=[FLUX])
    assert read(tmp_path).columns["gaia"].tolist() == ["4296238438875177601", ""]


@pytest.mark.parametrize("format", ["fits", "votable", "ascii.ecsv"])
def test_columns_whose_names_differ_only_in_case_do_not_replace_each_other(tmp_path, format):
    table = Table({"source_id": [1], "wave": [NM], "flux": [FLUX], "B": [12.0], "b": [-30.0]})
    table.write(tmp_path / "stars", format=format)
    assert "two columns named 'b'" in refusal(tmp_path / "stars")


def test_null_is_missing_in_a_column_of_text_too(tmp_path):
    text = 'source_id,wave,flux,kind\n1,"[500,501]","[1,1]",null\n2,"[500,501]","[1,1]",G2\n'
    assert read(saved(tmp_path, text)).columns["kind"].tolist() == ["", "G2"]
