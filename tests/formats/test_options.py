"""Nothing is guessed or dropped in silence, and an option says what a file cannot."""

import h5py
import numpy as np
import polars as pl
import pytest

import oddstar
from oddstar.errors import InputError
from oddstar.formats.reading import ReadOptions, find_sources, read
from oddstar.tables.outputs import SEAL
from tests.formats.files import refusal, saved

NM = 600 + 0.5 * np.arange(12)
FLUX = np.random.default_rng(0).uniform(0.9, 1.1, 12).astype(np.float32)


def text(*columns, head=""):
    return head + "".join(" ".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def said(spectra):
    return " ".join(spectra.origin.assumptions)


@pytest.mark.parametrize(
    "content",
    [
        text(NM, FLUX, head="12\n"),
        text(NM, FLUX, head="A title\n 12 1\n"),
        text(NM, FLUX, head="UT      = '10:20:30'  / time of the exposure\nEND\n\n"),
        text(FLUX, head="CRVAL1  = 600.\nCDELT1  = 0.5\nCRPIX1  = 1\nEND\n"),
        text([0, *NM, "nan"], [0, *FLUX, "nan"]),
        text(np.repeat(NM, [1] * 5 + [2] + [1] * 6), np.repeat(FLUX, [1] * 5 + [2] + [1] * 6)),
        text([*NM[4:], *NM[:7]], [0, 0, *FLUX[6:], *FLUX[:7]]),
        text(1e7 / NM, FLUX, head="wavenumber (cm-1) flux\n"),
        text(np.log(NM), FLUX, head="ln_wave flux\n"),
        text(range(12), NM, FLUX, head="id wave flux\n"),
        text(FLUX, 10 * NM, head="# Column 1: flux in Jy\n# Column 2: vacuum wavelength in Angstrom\n"),
        text(np.log10(NM), FLUX, head="wave[log(nm)] flux\n"),
        text(NM, FLUX, ["F"] * 12, head="wave flux mask\n"),
    ],
    ids=lambda content: content[:20],
)
def test_counts_cards_padding_repeats_and_orders_leave_the_spectrum_as_it_is(tmp_path, content):
    star = read(saved(tmp_path, content, "star.txt"))
    assert star.source_id.tolist() == ["star"]
    np.testing.assert_allclose([star.wavelength, star.flux[0]], [NM, FLUX], rtol=1e-6)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (text(NM, FLUX / 9, FLUX, head="x dy y\n"), "wavelength=x,flux=y,error=dy"),
        (text(NM, FLUX / 9, FLUX, head="# wave noise signal\n"), {"flux": "Signal", "error": 2}),
        (text(NM, NM, FLUX, FLUX / 9), "wave=2, flux=3, flux_error=4"),
        (text(NM, FLUX, FLUX / 9, [1] * 12, head="wave flux err mask\n"), "good=mask"),
        (text(NM, FLUX, FLUX / 9, [8] * 12, head="wave flux err dq\n"), {"mask": None}),
    ],
)
def test_what_is_refused_is_read_with_the_option_that_the_refusal_names(tmp_path, content, columns):
    path = saved(tmp_path, content)
    assert "`columns=" in refusal(path)
    star = read(path, columns=columns)
    np.testing.assert_allclose(
        [star.wavelength, star.flux[0], star.flux_error[0]], [NM, FLUX, FLUX / 9], rtol=1e-6
    )


@pytest.mark.parametrize("columns", ["flux", "sky=a", "flux=a,flux=b", "flux="])
def test_senseless_columns_are_refused(columns):
    with pytest.raises(InputError, match="ROLE=NAME"):
        ReadOptions(columns=columns)


def test_an_error_goes_only_with_its_own_flux(tmp_path):
    path = saved(tmp_path, text(NM, 900 * FLUX, FLUX, 9 * FLUX, head="wave flux norm_flux err\n"))
    assert "norm_flux" in said(read(path))
    star = read(path, columns="flux=norm_flux")
    assert star.flux_error is None
    assert "flux, err." in said(star)


def test_fill_values_and_infinite_errors_are_missing_bins(tmp_path):
    flux, error = np.array([-9999, 1e30, 5, *FLUX[3:]]), [1, 1, np.inf, *[0.1] * 9]
    star = read(saved(tmp_path, text(NM, flux, error)))
    np.testing.assert_array_equal(star.flux[0], [np.nan] * 3 + list(FLUX[3:]))
    assert "Fill values" in said(star)
    steep = 10.0 ** -(2 * np.arange(12))  # as from the ultraviolet to the far infrared
    assert not np.isnan(read(saved(tmp_path, text(NM, steep))).flux).any()


def test_files_with_one_name_get_ids_that_tell_them_apart(tmp_path):
    for name in ("a/night/star.txt", "b/night/star.txt", "b/other.txt", "c.blue", "c.red"):
        saved(tmp_path, text(NM, FLUX), name)
    stars = read(tmp_path)
    assert stars.source_id.tolist() == ["a/night/star", "b/night/star", "other", "c.blue", "c.red"]
    assert "share a name" in said(stars)


def test_what_oddstar_wrote_into_a_folder_is_passed_over_unless_it_is_named(tmp_path, capsys):
    saved(tmp_path, text(NM, FLUX), "star.txt")
    stack = saved(tmp_path, text(NM, FLUX, head=f"# {SEAL}\nwavelength median\n"), "stack.txt")
    assert read(tmp_path).source_id.tolist() == ["star"]
    assert "stack.txt" in capsys.readouterr().err
    assert read(stack).source_id.tolist() == ["stack"]


def test_one_file_gives_the_wavelengths_of_many(tmp_path):
    grid = saved(tmp_path, text(NM, head="#valovna dolzina\n"), "grid.dat")
    saved(tmp_path, text(FLUX, head="#flux\n"), "1.dat")
    saved(tmp_path, text(FLUX, FLUX / 50), "2.dat")
    assert "`wavelengths=`" in refusal(tmp_path / "1.dat")
    stars = read(tmp_path, wavelengths=grid)
    assert (stars.source_id.tolist(), stars.wavelength.tolist()) == ([1, 2], NM.tolist())
    np.testing.assert_allclose([*stars.flux, stars.flux_error[1]], [FLUX, FLUX, FLUX / 50], rtol=1e-6)
    assert "has 5 bins, but" in refusal(saved(tmp_path, text(FLUX[:5]), "3.dat"), wavelengths=grid)
    commas = saved(tmp_path, text(FLUX).replace(".", ","), "4.dat")
    assert "decimal comma" in refusal(commas, wavelengths=grid)

    before = find_sources(tmp_path / "1.dat", (), ReadOptions(wavelengths=grid))
    grid.write_text(text(NM + 100))
    assert find_sources(tmp_path / "1.dat", (), ReadOptions(wavelengths=grid)) != before
    assert read(tmp_path / "1.dat", wavelengths=grid).wavelength[0] == 700
    with pytest.raises(InputError, match="must start with a column of them"):
        read(tmp_path / "2.dat", wavelengths=tmp_path / "1.dat")


def test_a_build_takes_files_of_flux_with_their_one_file_of_wavelengths(tmp_path):
    random, wavelength = np.random.default_rng(0), 600 + 0.1 * np.arange(80)
    grid = saved(tmp_path, text(wavelength), "stars/grid.dat")
    for star in range(60):
        saved(tmp_path, text(random.normal(1, 0.02, 80)), f"stars/{star}.dat")
    atlas = oddstar.build(tmp_path / "stars", tmp_path / "atlas", wavelengths=grid, trees=4)
    assert len(atlas) == 60
    np.testing.assert_allclose(atlas.stars.wavelength, wavelength)
    assert atlas.score(tmp_path / "stars" / "3.dat")["source_id"].to_list() == [3]


def test_rows_are_stars_by_any_usual_id_and_one_stars_rows_are_joined(tmp_path):
    rows = {"wave": [NM[:6], NM[6:], NM], "flux": [FLUX[:6], FLUX[6:], FLUX]}
    pl.DataFrame(rows | {"targetid": [11, 11, 12]}).write_parquet(tmp_path / "a")
    stars = read(tmp_path / "a")
    assert stars.source_id.tolist() == [11, 12]
    np.testing.assert_array_equal(stars.flux, [FLUX, FLUX])

    pl.DataFrame(rows | {"kic": [1, 2, 3]}).write_parquet(tmp_path / "a")
    assert "`columns='id=NAME'`" in refusal(tmp_path / "a")
    assert read(tmp_path / "a", columns="id=kic").source_id.tolist() == [1, 2, 3]
    assert read(tmp_path / "a", columns="id=none").source_id.tolist() == ["a/1", "a/2", "a/3"]


def test_an_id_that_repeats_across_files_is_said_and_can_be_set_aside(tmp_path):
    for name in "ab":
        saved(tmp_path, text([1] * 12, NM, FLUX, head="source_id wave flux\n"), name)
    assert "`columns='id=none'`" in said(read(tmp_path))
    assert read(tmp_path, columns="id=none").source_id.tolist() == ["a", "b"]


def test_wavenumbers_that_only_prose_tells_of_are_not_taken_for_angstroms(tmp_path):
    path = saved(tmp_path, text(1e7 / NM, FLUX, head="# first comes the wavenumber, as usual\n"))
    assert "`wavelength_unit=`" in refusal(path)
    np.testing.assert_allclose(read(path, wavelength_unit="cm-1").wavelength, NM)


def test_two_stars_without_ids_in_one_list_are_not_averaged(tmp_path):
    assert "several stars" in refusal(saved(tmp_path, text([*NM, *NM], [*FLUX, *FLUX])))


def test_hdf5_is_read_as_the_multimodal_universe_writes_it_or_with_a_group_for_each_star(tmp_path):
    with h5py.File(tmp_path / "a", "w") as file:
        file.update(object_id=[b"x", b"y"], Z=[0.1, 0.2], FLUX_G=[1.0, 2.0], spectrum_flux=[FLUX, FLUX])
        file.update(spectrum_lambda=[NM, [*NM[:-2], -1, -1]], spectrum_ivar=np.full((2, 12), 4.0))
        file.update(spectrum_mask=[NM == 601] * 2, spectrum_lsf_sigma=np.ones((2, 12)))
    stars = read(tmp_path / "a")
    assert (stars.source_id.tolist(), stars.columns["z"].tolist(), stars.flux_error[0, 0]) == (
        ["x", "y"],
        [0.1, 0.2],
        0.5,
    )
    assert np.argwhere(np.isnan(stars.flux)).tolist() == [[0, 2], [1, 2], [1, 10], [1, 11]]

    with h5py.File(tmp_path / "a", "w") as file:
        file.update({"wave": NM, "x/flux": FLUX, "y/flux": 2 * FLUX})
    stars = read(tmp_path / "a")
    assert stars.source_id.tolist() == ["x", "y"]
    np.testing.assert_array_equal(stars.flux, [FLUX, 2 * FLUX])

    with h5py.File(tmp_path / "a", "a") as file:
        file.create_dataset("err", (12,), "f4", external=[(str(tmp_path / "other"), 0, 48)])
    assert "another file" in refusal(tmp_path / "a")
