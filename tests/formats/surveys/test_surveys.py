"""Real files of other surveys."""

import shutil

import numpy as np
import pytest
from astropy.io import fits

from oddstar.formats.reading import ReadOptions, find_sources, read, read_source
from oddstar.spectra.lines import CA_TRIPLET
from oddstar.spectra.normalization import normalize
from oddstar.spectra.resampling import SPEED_OF_LIGHT, rest_wavelength
from tests.formats.files import assert_same_stars, refusal, saved

# Vacuum nm. Taking air for vacuum would move each by 83 km/s.
H_ALPHA, H_BETA, H_GAMMA = 656.461, 486.268, 434.168
MG_B1, NA_D2, CA_K = 518.505, 589.158, 393.478
APOGEE_MG = (1574.502, 1575.329, 1577.015)


def offset(spectra, lines, width=150, star=0):
    """By how many km/s the dips, `width` km/s wide, miss `lines` once the star is at rest."""
    velocity = spectra.velocity[star] if spectra.origin.observed_frame else 0
    wavelength = rest_wavelength(spectra.wavelength, np.nan_to_num(velocity))
    flux = normalize(spectra.wavelength, spectra.flux[[star]], None, "continuum")[0][0]
    trials = np.linspace(-1, 1, 401) * max(300, 2 * width)
    level = np.zeros(len(trials))
    for line in lines:
        speed = SPEED_OF_LIGHT * (wavelength / line - 1)
        near = (np.abs(speed) < trials[-1] + 4 * width) & np.isfinite(flux)
        if near.sum() < 10:
            continue
        weight = np.exp(-0.5 * ((speed[near] - trials[:, None]) / width) ** 2)
        level += weight @ flux[near] / weight.sum(axis=1)
    assert level.any()
    return trials[level.argmin()]


def each(path):
    return [batch for source in find_sources(path) for batch in read_source(source, ReadOptions())]


def test_gaias_calcium_lines_are_at_their_vacuum_wavelengths(real_data):
    spectra = read(real_data / "gaia-rvs")
    assert max(abs(offset(spectra, CA_TRIPLET, 20, star)) for star in range(4)) <= 3


def test_the_indo_us_arrays_have_calcium_where_it_belongs(real_data):
    spectra = read(real_data / "indo-us" / "indo-us.npz")
    assert (len(spectra), spectra.flux_error, spectra.origin.gaia_rvs) == (912, None, False)
    assert set(spectra.columns) == {"sptype", "teff", "logg", "feh"}
    cool = np.flatnonzero(spectra.columns["teff"] < 6000)[::20]
    assert abs(np.median([offset(spectra, CA_TRIPLET, 40, star) for star in cool])) <= 5


def test_indo_us_text_is_moved_to_vacuum_and_never_shifted(real_data):
    library = read(real_data / "indo-us" / "indo-us.npz")
    stars = each(real_data / "indo-us" / "text")
    assert len(stars) == 7
    for star in stars:
        assert star.origin.rest_frame
        assert not star.origin.observed_frame
        assert abs(offset(star, [H_ALPHA, H_BETA], 40)) <= 30  # The library itself is 25 off for G 245-32.
        assert not (star.flux == np.float32(0.0001)).any()
        assert not (star.columns["teff"] < 0).any()
    star = stars[0]
    same = library.flux[library.source_id == star.source_id[0]][0]
    band = np.interp(library.wavelength, star.wavelength, star.flux[0])
    np.testing.assert_allclose(band / np.median(band), same, atol=1e-3)
    assert np.isnan(star.flux[0, (star.wavelength > 680.1) & (star.wavelength < 682.8)]).all()


def test_stelib_is_moved_to_vacuum_and_its_padding_masked(real_data):
    stars = each(real_data / "stelib")
    assert len(stars) == 8
    offsets = [offset(star, [410.289, H_BETA, H_ALPHA, *CA_TRIPLET], 60) for star in stars]
    assert max(map(abs, offsets)) <= 60  # a bin, which is how far the library's own wavelengths wander
    assert abs(np.median(offsets)) <= 25
    assert all(star.origin.rest_frame and not (star.flux == 0).any() for star in stars)


def test_lamost_stars_come_to_rest_with_their_header_redshifts(real_data):
    stars = each(real_data / "lamost" / "spectra")
    labels = np.genfromtxt(real_data / "lamost" / "labels.csv", delimiter=",", names=True, usecols="obsid")
    assert sorted(star.source_id[0] for star in stars) == sorted(labels["obsid"].astype(int))
    offsets = np.array([offset(star, [H_ALPHA, H_BETA, H_GAMMA]) for star in stars])
    assert abs(np.median(offsets)) <= 10
    assert np.mean(np.abs(offsets) <= 70) >= 0.97  # a bin
    fast = np.abs([star.velocity[0] for star in stars]) > 100
    assert fast.sum() >= 5
    assert np.median(np.abs(offsets[fast])) <= 20


def test_lamost_masks_and_inverse_variance_are_honored(real_data):
    path = min((real_data / "lamost" / "spectra").iterdir())
    star, table = read(path), fits.getdata(path)[0]
    good = (table["IVAR"] > 0) & (table["ANDMASK"] == 0) & (table["FLUX"] != 0)
    assert not good.all()
    np.testing.assert_array_equal(star.flux[0], np.where(good, table["FLUX"], np.nan))
    np.testing.assert_allclose(star.flux_error[0, good], table["IVAR"][good] ** -0.5, rtol=1e-6)


def test_the_old_lamost_layout_reads_like_the_new(real_data):
    star = read(next((real_data / "surveys" / "lamost").glob("spec-*")))
    assert star.source_id.tolist() == [677503031]
    assert star.origin == read(min((real_data / "lamost" / "spectra").iterdir())).origin
    assert abs(offset(star, [H_ALPHA, H_BETA, *CA_TRIPLET])) <= 20


def test_lamost_medium_resolution_has_both_arms_and_no_velocity(real_data):
    star = read(next((real_data / "surveys" / "lamost").glob("med-*")))
    assert star.origin.observed_frame
    assert np.isnan(star.velocity).all()
    blue, red = offset(star, [MG_B1], 25), offset(star, [H_ALPHA], 25)
    assert abs(blue - red) <= 6  # The star's velocity is unknown, but both arms must see the same one.
    assert star.wavelength[0] == pytest.approx(10**2.6896598)  # in vacuum already, says the header


def test_sdss_objects_come_to_rest_at_any_redshift(real_data):
    dwarf, galaxy, quasar = each(real_data / "surveys" / "sdss")
    assert dwarf.source_id.tolist() == [299497923312379904]
    assert [star.columns["class"][0] for star in (dwarf, galaxy, quasar)] == ["STAR", "GALAXY", "QSO"]
    assert abs(offset(dwarf, [H_BETA, H_GAMMA], 800)) <= 200
    assert abs(offset(galaxy, [CA_K, 396.959], 300)) <= 150
    smooth = np.convolve(np.nan_to_num(quasar.flux[0]), np.hanning(21), "same")
    peak = rest_wavelength(quasar.wavelength, quasar.velocity[0])[smooth.argmax()]
    assert 121.57 <= peak <= 122.2  # Lyman alpha, whose blue side is absorbed on the way
    table = fits.getdata(real_data / "surveys" / "sdss" / "spec-0266-51602-0031.fits", 1)
    np.testing.assert_array_equal(dwarf.wavelength, (10 ** table["loglam"]).astype(float) / 10)
    np.testing.assert_array_equal(
        np.isnan(dwarf.flux[0]), (table["and_mask"] & 2**23 != 0) | (table["ivar"] == 0)
    )


def test_an_apogee_visit_comes_to_rest_with_the_velocity_that_the_telescope_saw(real_data):
    star = read(real_data / "surveys" / "apogee")
    assert len(star.wavelength) == 3 * 4096
    assert abs(offset(star, APOGEE_MG, 15)) <= 5  # The heliocentric velocity would leave 11.


def test_galahs_four_files_are_one_star_in_vacuum(real_data):
    star = read(real_data / "surveys" / "galah")
    assert (star.source_id.tolist(), len(star.wavelength)) == ([210115000101005], 4 * 4096)
    for line in (H_BETA, 568.978, H_ALPHA, 777.408):  # one for each arm
        assert abs(offset(star, [line], 8)) <= 3


def test_a_damaged_galah_arm_is_named(real_data, tmp_path):
    folder = shutil.copytree(
        real_data / "surveys" / "galah", tmp_path / "galah", copy_function=shutil.copyfile
    )
    third = folder / "2101150001010053.fits"
    third.write_bytes(third.read_bytes()[:100_000])
    assert f"{third.name}: it is cut short" in refusal(folder)


def test_desi_arms_are_joined_and_sky_fibers_left_out(real_data):
    (path,) = (real_data / "surveys" / "desi").iterdir()
    spectra = read(path)
    assert spectra.source_id.tolist() == [39627866878511337, 39627866878514741]
    np.testing.assert_allclose(spectra.wavelength, 360 + 0.08 * np.arange(7781))
    with fits.open(path) as hdus:
        np.testing.assert_array_equal(spectra.flux[0, 1000:1100], hdus["B_FLUX"].data[2, 1000:1100])
        flux = np.array([hdus["B_FLUX"].data[2, -1], hdus["R_FLUX"].data[2, 50]])
        weight = np.array([hdus["B_IVAR"].data[2, -1], hdus["R_IVAR"].data[2, 50]])
    assert spectra.flux[0, 2750] == pytest.approx(np.average(flux, weights=weight), rel=1e-5)
    assert spectra.flux_error[0, 2750] == pytest.approx(weight.sum() ** -0.5, rel=1e-5)
    # The targets are faint galaxies, but the sky's oxygen line stands out in their noise.
    near = np.abs(spectra.wavelength - 558) < 5
    assert spectra.wavelength[near][spectra.flux_error[0, near].argmax()] == pytest.approx(557.889, abs=0.08)


def test_surveys_are_told_by_content(real_data, tmp_path):
    for path in sorted((real_data / "surveys").glob("[adls]*/*")):
        assert_same_stars(read(saved(tmp_path, path.read_bytes())), read(path))


def test_real_catalogs_and_file_lists_are_refused_as_what_they_are(real_data):
    for path in [real_data / "lamost" / "labels.csv", *(real_data / "gaia-catalog").iterdir()]:
        assert "`catalog=`" in refusal(path)
    for path in (real_data / "gaia-file-lists").iterdir():
        assert "holds no spectrum" in refusal(path)


def test_frames_are_not_mixed_in_one_array(real_data):
    with pytest.raises(ValueError, match="differ in frame"):
        read([real_data / "gaia-rvs", next((real_data / "surveys" / "lamost").glob("spec-*"))])


def test_real_files_of_other_archives_agree_with_astropy_and_have_their_lines_in_vacuum(real_data):
    folder = real_data / "more-formats"
    for name, column in (("alpha_lyr_stis_011.fits.gz", "WAVELENGTH"), ("NGC4151sic2a.fits", "WAVE")):
        star, table = read(folder / name), fits.getdata(folder / name)
        np.testing.assert_allclose(star.wavelength, table[column].ravel() / 10)
        measured = np.isfinite(star.flux[0])
        assert measured.mean() > 0.99
        np.testing.assert_array_equal(star.flux[0, measured], table["FLUX"].ravel()[measured].astype("f4"))
    assert abs(offset(read(folder / "alpha_lyr_stis_011.fits.gz"), [H_ALPHA, H_BETA], 400) + 21) <= 40
    assert abs(offset(read(folder / "spec-55862-B6212_sp06-003.fits"), [H_ALPHA, H_BETA, *CA_TRIPLET])) <= 35
    iue, table = read(folder / "lwp11854.mxlo"), fits.getdata(folder / "lwp11854.mxlo")
    np.testing.assert_array_equal(iue.flux, np.where(table["QUALITY"] == 0, table["FLUX"], np.nan))
    angstroms, counts = np.loadtxt(folder / "AAO_11.txt", skiprows=175)[::-1].T
    order = read(folder / "AAO_11.txt", air=False)
    np.testing.assert_allclose([order.wavelength, order.flux[0]], [angstroms / 10, counts], rtol=1e-6)

    assert abs(offset(read(folder / "TRES.fits"), [H_ALPHA], 30)) <= 15


def test_the_h_alpha_files_of_flux_read_as_the_arrays_made_of_them(real_data):
    raw, arrays = real_data / "h-alpha" / "raw", read(real_data / "h-alpha" / "h-alpha.npz")
    stars = read(raw, wavelengths=raw / "val.dat")
    assert stars.source_id.tolist() == [1, 3, 47]
    np.testing.assert_allclose(stars.wavelength, arrays.wavelength, rtol=1e-7)
    np.testing.assert_allclose(stars.flux, arrays.flux[np.isin(arrays.source_id, stars.source_id)], atol=2e-4)
