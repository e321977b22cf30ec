import io
import pickle
import tracemalloc
import zipfile

import numpy as np
import pytest

from oddstar.formats.reading import ReadOptions, find_sources, read, read_source
from tests.formats.files import assert_same_stars, refusal, saved
from tests.formats.gaia_files import mock_stars

STARS = mock_stars()
ARRAYS = {name: getattr(STARS, name) for name in ("source_id", "wavelength", "flux", "flux_error")}


def npz(folder, save=np.savez, **changes):
    file = io.BytesIO()
    save(file, **{name: values for name, values in (ARRAYS | changes).items() if values is not None})
    return saved(folder, file.getvalue())


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("change", [np.asarray, np.asfortranarray, lambda flux: flux.astype(">f8")])
def test_arrays_come_back_however_they_were_stored(tmp_path, save, change):
    spectra = read(npz(tmp_path, save, flux=change(STARS.flux)))
    assert_same_stars(spectra, STARS)
    assert spectra.flux.flags.writeable
    assert (spectra.origin.gaia_rvs, spectra.origin.simulated) == (True, False)


def test_other_arrays_with_a_value_for_each_star_are_columns(tmp_path):
    extra = {
        "Teff": np.arange(3.0),
        "kind": np.array([b"a", b"b", b"c"]),
        "other": np.ones(5),
        "simulated": True,
    }
    spectra = read(npz(tmp_path, **extra))
    assert {name: values.tolist() for name, values in spectra.columns.items()} == {
        "teff": [0, 1, 2],
        "kind": ["a", "b", "c"],
    }
    assert spectra.origin.simulated


def test_another_grid_is_not_gaias_and_may_run_backwards(tmp_path):
    spectra = read(npz(tmp_path, wavelength=np.linspace(700, 600, 2401)))
    np.testing.assert_array_equal(spectra.flux, STARS.flux[:, ::-1])
    assert (spectra.wavelength[0], spectra.origin.gaia_rvs, spectra.origin.assumptions) == (600, False, ())


def test_units_and_air_can_be_overridden_except_on_gaias_grid(tmp_path):
    options = {"wavelength_unit": "angstrom", "air": True}
    assert_same_stars(read(npz(tmp_path), **options), STARS)
    spectra = read(npz(tmp_path, wavelength=np.linspace(8498.02, 9000, 2401)), **options)
    assert spectra.wavelength[0] == pytest.approx(850.035, abs=1e-3)


def test_a_large_file_is_streamed_in_bounded_memory(tmp_path):
    stars, bins = 20 * 4096 + 1, 100
    flux = np.arange(stars, dtype=np.float32).repeat(bins).reshape(stars, bins)
    path = npz(
        tmp_path, source_id=np.arange(stars), wavelength=500.0 + np.arange(bins), flux=flux, flux_error=None
    )
    sizes = []
    tracemalloc.start()
    for batch in read_source(*find_sources(path), ReadOptions()):
        assert (batch.flux[:, -1] == batch.source_id).all()
        sizes.append(len(batch))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sizes == [4096] * 20 + [1]
    assert peak < flux.nbytes / 3


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_no_pickle_is_ever_loaded(tmp_path):
    trap = Trap(tmp_path / "sprung")
    for name in ("source_id", "note"):
        assert "pickle" in refusal(npz(tmp_path, **{name: np.array([trap] * 3)}))
    assert "pickle" in refusal(saved(tmp_path, pickle.dumps(trap)))
    assert not trap.path.exists()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"flux": None}, "no array named flux"),
        ({"wavelength": None}, "no array named wavelength"),
        ({"flux": STARS.flux.T}, "(stars, bins)"),
        ({"flux": STARS.flux[0]}, "(stars, bins)"),
        ({"flux": STARS.flux[:0]}, "no stars"),
        ({"flux": STARS.flux.astype(str)}, "must be numbers"),
        ({"flux_error": STARS.flux[:2]}, "flux_error has shape (2, 2401)"),
        ({"source_id": STARS.source_id.astype(float)}, "stored as a float"),
        ({"wavelength": np.full(2401, 500)}, "out of order"),
    ],
)
def test_wrong_arrays_are_refused(tmp_path, changes, cause):
    assert cause in refusal(npz(tmp_path, **changes))


def test_a_damaged_file_is_refused(tmp_path):
    whole = npz(tmp_path).read_bytes()
    assert "cut short" in refusal(saved(tmp_path, whole[:-500]))
    flipped = whole.replace(STARS.flux[1, 500:504].tobytes(), bytes(16))
    assert "damaged" in refusal(saved(tmp_path, flipped))
    with zipfile.ZipFile(io.BytesIO(whole)) as old, zipfile.ZipFile(tmp_path / "short", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name)[: -8 if name == "flux.npy" else None])
    assert "not as long as its header says" in refusal(tmp_path / "short")


def test_angstroms_do_not_pass_for_nanometers(tmp_path):
    path = npz(tmp_path, wavelength=np.linspace(6000, 7000, 2401))
    assert "`wavelength_unit=`" in refusal(path)
    assert read(path, wavelength_unit="angstrom").wavelength[0] == 600
    assert read(path, wavelength_unit="nm").wavelength[0] == 6000


def test_masks_and_errors_go_by_the_names_that_they_have_in_tables(tmp_path):
    flux = np.ones((3, 2401))
    ivar, mask = 4 * flux, flux < 0
    ivar[0, 5], mask[1, 6] = 0, True
    spectra = read(npz(tmp_path, flux=flux, flux_error=None, IVAR=ivar, mask=mask, sky=flux))
    assert np.argwhere(np.isnan(spectra.flux)).tolist() == [[0, 5], [1, 6]]
    assert spectra.flux_error[2, 0] == 0.5
    assert read(npz(tmp_path, flux_error=None, flux_err=flux / 4)).flux_error[0, 0] == 0.25


def test_arrays_whose_names_differ_only_in_case_do_not_replace_each_other(tmp_path):
    assert "two columns named 'b'" in refusal(npz(tmp_path, b=np.zeros(3), B=np.ones(3)))
