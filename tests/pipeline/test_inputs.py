from dataclasses import replace

import numpy as np
import pytest
from astropy import units

from oddstar.errors import InputError
from oddstar.formats.reading import ReadOptions
from oddstar.pipeline.ingest.inputs import find_inputs
from oddstar.spectra.spectra import Origin, Spectra
from tests.pipeline.builds import build, survey

SPECTRA = Spectra(np.arange(2), np.array([600.0, 601.0]), np.ones((2, 2)))


def taken(tmp_path, **changes):
    return find_inputs(replace(SPECTRA, **changes), [tmp_path], ReadOptions())[0].spectra


def test_wavelengths_and_velocities_with_astropy_units_are_converted(tmp_path):
    spectra = taken(tmp_path, wavelength=[6000, 6010] * units.AA, velocity=[500, 0] * units.m / units.s)
    assert spectra.wavelength == pytest.approx([600, 601]) and spectra.velocity == pytest.approx([0.5, 0])
    assert taken(tmp_path, wavelength=[6000, 6010] * units.nm).wavelength[0] == 6000
    with pytest.raises(InputError, match="cannot be converted to nm"):
        taken(tmp_path, wavelength=[1, 2] * units.kg)


def test_bare_angstroms_do_not_pass_for_nanometers(tmp_path):
    with pytest.raises(InputError, match="angstroms"):
        taken(tmp_path, wavelength=np.array([6000.0, 6010.0]))


def test_options_for_files_are_not_ignored_for_spectra_in_memory(tmp_path):
    with pytest.raises(InputError, match="apply to files"):
        build(SPECTRA, tmp_path, air=True)


def test_columns_whose_names_differ_only_in_case_do_not_replace_each_other(tmp_path):
    with pytest.raises(InputError, match="two columns named 'b'"):
        taken(tmp_path, columns={"b": np.zeros(2), "B": np.ones(2)})


def test_blank_text_is_missing_as_in_a_catalog(tmp_path):
    spectra = replace(survey(), columns={"kind": np.array(["", "G2"] * 60)})
    assert build(spectra, tmp_path, min_snr=0).column("kind").null_count() == 60


def test_redshifts_do_not_pass_for_velocities(tmp_path):
    spectra = replace(survey(), columns={"z_best": np.linspace(-3e-4, 3e-4, 120)}, origin=Origin())
    with pytest.raises(InputError, match="redshifts"):
        build(spectra, tmp_path, velocity_column="z_best")
