"""FITS images and extensions that come from no known survey."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS

from oddstar.formats.reading import read
from oddstar.spectra.air import air_to_vacuum
from tests.formats.files import refusal
from tests.formats.surveys.mocks import BINS, ERROR, FLUX, image, primary, table

NM = 600 + 0.5 * np.arange(BINS)
AXIS = {"CRVAL1": 600.0, "CDELT1": 0.5, "CRPIX1": 1, "CUNIT1": "nm"}
ROWS = np.array([NM, FLUX, ERROR])
BANDS = AXIS | {"BANDID1": "spectrum - background fit", "BANDID2": "raw - no clean", "BANDID3": "sigma - fit"}


def written(folder, hdus):
    fits.HDUList(hdus).writeto(folder / "star.fits", overwrite=True)
    return folder / "star.fits"


LAYOUTS = {
    "rows": ([primary({}, ROWS)], {}),
    "columns": ([primary({}, ROWS.T)], {}),
    "rows and flags": ([primary({}, np.vstack([ROWS, 0 * NM]))], {}),
    "orders of three rows": ([primary({}, np.array([ROWS[:, 20:], ROWS[:, :20]]))], {}),
    "bands": ([primary(BANDS, np.array([[FLUX], [2 * FLUX], [ERROR]]))], {}),
    "labelled rows": (
        [primary(AXIS | {"ROW1": "Variance", "ROW2": "Spectrum"}, np.array([ERROR**2, FLUX]))],
        {},
    ),
    "rows by number": ([primary(AXIS, np.array([ERROR, FLUX]))], {"columns": "flux=2,error=1"}),
    "wavelengths first": ([primary({}), image(NM, "WAVE"), image(FLUX, "FLUX"), image(ERROR, "ERRS")], {}),
    "an extension by number": ([primary(AXIS, FLUX), image(ERROR)], {"columns": {"error": 1}}),
    "sky first": (
        [primary({}), *(image(a, n, **AXIS) for n, a in (("SKY", NM), ("SCI", FLUX), ("ERR", ERROR)))],
        {},
    ),
    "beside a list of lines": (
        [primary(AXIS, FLUX), image(ERROR, "ERR"), table("FITTED", wave=NM[5::9], flux=FLUX[5::9])],
        {},
    ),
    "an image of orders": (
        [
            primary({}),
            *(
                image(a.reshape(2, -1), n)
                for n, a in zip(("WAVEDATA_VAC_BARY", "SCIDATA", "ERRDATA"), ROWS, strict=True)
            ),
        ],
        {},
    ),
    "orders in one cell": (
        [
            primary({}),
            table(
                name=None,
                object=["x"],
                **{n: [a.reshape(2, -1)] for n, a in zip(("wave", "flux", "err"), ROWS, strict=True)},
            ),
        ],
        {},
    ),
    "one of two tables": (
        [primary({}), table("A", wave=NM, flux=2 * FLUX), table("B", wave=NM, flux=FLUX, err=ERROR)],
        {"hdu": "b"},
    ),
    "an arm in each extension": (
        [
            primary({}),
            *(
                image(values[bins], f"{arm}_{name}")
                for arm, bins in (("R", slice(20, None)), ("B", slice(20)))
                for name, values in zip(("WAVE", "FLUX", "ERR"), ROWS, strict=True)
            ),
        ],
        {},
    ),
}


@pytest.mark.parametrize(("hdus", "options"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_spectrum_is_found_in_rows_bands_and_extensions(tmp_path, hdus, options):
    star = read(written(tmp_path, hdus), **options)
    assert star.source_id.tolist() == ["star"]
    np.testing.assert_allclose([star.wavelength, star.flux[0], star.flux_error[0]], ROWS, rtol=1e-6)


@pytest.mark.parametrize(
    ("hdus", "options", "cause"),
    [
        (LAYOUTS["one of two tables"][0], {}, "HDU 1 A, HDU 2 B hold spectra of the same wavelengths"),
        (LAYOUTS["one of two tables"][0], {"hdu": 7}, "no extension 7 for `hdu=`, only 0 PRIMARY, 1 A, 2 B"),
        (LAYOUTS["rows by number"][0], {}, "`columns='flux=1,error=2'`"),
        (LAYOUTS["wavelengths first"][0], {"columns": "error=noise"}, "no column 'noise'"),
    ],
)
def test_what_is_ambiguous_or_absent_is_refused(tmp_path, hdus, options, cause):
    assert cause in refusal(written(tmp_path, hdus), **options)


def test_a_row_or_extension_that_is_not_known_for_errors_is_named_and_not_used(tmp_path):
    for hdus, name in (
        ([primary({}, np.array([NM, FLUX, FLUX / ERROR]))], "column or row 3"),
        ([primary(AXIS, FLUX), image(ERROR)], "hdu 1"),
    ):
        star = read(written(tmp_path, hdus))
        assert star.flux_error is None
        assert f"errors or a mask: {name}." in " ".join(star.origin.assumptions)


def test_rows_are_stars_if_errors_lie_beside_them_or_the_user_says_so(tmp_path):
    first = primary(AXIS, np.array([FLUX, 2 * FLUX]))
    for hdus, options in (([first, image([ERROR] * 2, "ERR")], {}), ([first], {"columns": "flux=primary"})):
        stars = read(written(tmp_path, hdus), **options)
        assert stars.source_id.tolist() == ["star/1", "star/2"]
        np.testing.assert_array_equal(stars.flux, first.data)


@pytest.mark.parametrize(
    "cards",
    [
        {"CTYPE1": "WAVE", "CUNIT1": "Angstrom", "CRVAL1": 6000.0, "CDELT1": 5.0},
        {"CTYPE1": "WAVE-F2W", "CUNIT1": "nm", "CRVAL1": 600.0, "CDELT1": 0.5, "CRPIX1": 9},
        {"CTYPE1": "FREQ", "CUNIT1": "THz", "CRVAL1": 500.0, "CDELT1": -0.5, "CRPIX1": 1},
        {"CTYPE1": "WAVN", "CUNIT1": "cm-1", "CRVAL1": 15000.0, "CDELT1": -5.0, "CRPIX1": 1},
    ],
)
def test_the_standards_axes_are_in_vacuum_and_as_astropy_has_them(tmp_path, cards):
    expected = WCS(cards).pixel_to_world(np.arange(BINS)).to_value("nm")
    star = read(written(tmp_path, [primary(cards, FLUX)]))
    np.testing.assert_allclose(star.wavelength, expected, rtol=1e-12)
    assert any("CRPIX1" in line for line in star.origin.assumptions) == ("CRPIX1" not in cards)


@pytest.mark.parametrize(
    ("cards", "angstroms"),
    [
        ({"CTYPE1": "Wavelength", "CRVAL1": 6000, "CDELT1": 5}, 10 * NM),
        ({"CTYPE1": "log(wavelength)", "CRVAL1": 8.7, "CDELT1": 1e-4}, np.exp(8.7 + 1e-4 * np.arange(BINS))),
        ({"CTYPE1": "log(wavelength)", "CRVAL1": 3.7, "CDELT1": 1e-4}, 10 ** (3.7 + 1e-4 * np.arange(BINS))),
    ],
)
def test_axes_with_other_names_are_in_air(tmp_path, cards, angstroms):
    star = read(written(tmp_path, [primary(cards, FLUX)]))
    np.testing.assert_allclose(star.wavelength, air_to_vacuum(angstroms / 10), rtol=1e-12)


def test_irafs_orders_are_joined_and_overlaps_averaged_by_their_errors(tmp_path):
    text = 'wtype=multispec spec1 = "1 2 0 6100. 5. 20 0. 0. 0." spec2 = "2 3 0 6020. 5. 20 0. 0. 0."'
    cards = {"CTYPE1": "MULTISPE", "WAT0_001": "system=multispec", "WAT1_001": "units=angstroms"}
    cards |= {"WAT2_001": text[:68], "WAT2_002": text[68:], "BANDID1": "spectrum", "BANDID2": "sigma"}
    bands = np.array([[[6], [1]], [[2], [1]]]) * np.ones(20)
    star = read(written(tmp_path, [primary(cards, bands)]), air=False)
    np.testing.assert_allclose(star.wavelength, 602 + 0.5 * np.arange(36))
    np.testing.assert_allclose(star.flux[0], [1] * 16 + [2] * 4 + [6] * 16, rtol=1e-6)


def test_a_header_gives_the_stars_name_position_and_date(tmp_path):
    cards = AXIS | {"OBJECT": "Vega", "RA": "01:30:00.0", "DEC": "-00:30:00", "DATE-OBS": "2020-02-03T04:05"}
    found = {
        name: values[0] for name, values in read(written(tmp_path, [primary(cards, FLUX)])).columns.items()
    }
    assert found == {"object": "Vega", "ra": 22.5, "dec": -0.5, "date": "2020-02-03"}
    assert "ra" not in read(written(tmp_path, [primary(cards | {"EQUINOX": 1950.0}, FLUX)])).columns


@pytest.mark.parametrize(
    ("cards", "ucd", "air"),
    [
        ({"PRODCATG": "SCIENCE.SPECTRUM"}, "em.wl", False),
        ({"PRODCATG": "SCIENCE.SPECTRUM"}, "em.wl;obs.atmos", True),
        ({"TELESCOP": "HST"}, "", False),
        ({"HISTORY": "Wavelengths: vacuum"}, "", False),
        ({"HISTORY": "Wavelengths are to be converted to vacuum"}, "", True),
    ],
)
def test_the_medium_follows_what_is_stated_and_else_the_archives_custom(tmp_path, cards, ucd, air):
    hdu = table(wave=10 * NM, flux=FLUX)
    hdu.header["TUCD1"] = ucd
    star = read(written(tmp_path, [primary(cards), hdu]))
    np.testing.assert_allclose(star.wavelength, air_to_vacuum(NM) if air else NM)


def test_a_slits_number_is_no_id(tmp_path):
    for hdu in (table(wave=NM, flux=FLUX), table(source_id=[1], wave=[NM], flux=[FLUX])):
        hdu.header["SOURCEID"] = 1
        assert read(written(tmp_path, [primary({"TELESCOP": "JWST"}), hdu])).source_id.tolist() == ["star"]


def test_specutils_reads_a_file_in_which_no_spectrum_is_found(tmp_path):
    columns = {
        "flux": FLUX,
        "ivar": ERROR**-2,
        "pixel_flags": 0 * NM,
        "snr": 9,
        "telescope": "apo",
        "mjd": 1,
        "sdss_id": 7,
    }
    tables = [table(f"T{n}", **{k: np.array([v])[: n == 0] for k, v in columns.items()}) for n in range(4)]
    for n, hdu in enumerate(tables):
        hdu.header.update(CRVAL=3.8, CDELT=1e-4, NPIXELS=BINS, DATASUM="1" if n == 0 else "0")
    star = read(written(tmp_path, [primary({"V_ASTRA": "0.6", "SDSS_ID": 7, "DATASUM": "0"}), *tables]))
    np.testing.assert_allclose(star.wavelength, 10 ** (2.8 + 1e-4 * np.arange(BINS)))
    np.testing.assert_allclose([star.flux[0], star.flux_error[0]], ROWS[1:], rtol=1e-6)
    assert "specutils" in " ".join(star.origin.assumptions)
