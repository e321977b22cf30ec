"""Every survey's reader, on mocks."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.io import fits

from oddstar.formats.reading import read
from oddstar.formats.surveys import known
from oddstar.spectra.air import air_to_vacuum
from tests.formats.files import saved
from tests.formats.surveys import mocks
from tests.formats.surveys.mocks import BINS, ERROR, FLUX

LOG_NM = 10**mocks.LOGLAM / 10
AIR_NM = air_to_vacuum(650 + 0.005 * np.arange(BINS))
LAMOST = {"plate": "B6212", "fiber": 253, "date": "2011-10-27", "class": "STAR"}
SDSS = {"plate": 266, "fiber": 2, "date": "2000-02-28"}
VISIT = {"plate": "5095", "fiber": 2, "date": "2011-10-10", "apogee_id": "2M1"}
DESI = {"plate": 9, "fiber": 2, "date": "2021-04-06", "ra": 10, "pmra": 500, "ref_epoch": 2015.5}
AT_REST, UNKNOWN, BY_Z = "at rest", np.nan, 29.9792458

# The file, and then its survey, id, velocity and some of its columns.
FILES = {
    "LAMOST table": (mocks.lamost("table"), "LAMOST", 7, BY_Z, LAMOST),
    "LAMOST image": (mocks.lamost("image"), "LAMOST", 7, BY_Z, LAMOST),
    "early LAMOST": (mocks.lamost("early"), "LAMOST", "spec-55862-B6212_sp02-003", BY_Z, LAMOST),
    "LAMOST medium": (mocks.lamost("medium"), "LAMOST medium resolution", 7, BY_Z, LAMOST),
    "spec": (mocks.sdss("spec"), "SDSS", 7, BY_Z, SDSS | {"class": "STAR"}),
    "spSpec": (mocks.sdss("spSpec"), "SDSS", "star", BY_Z, SDSS | {"class": "STAR"}),
    "spPlate": (mocks.sdss("spPlate"), "SDSS", "266-51602-2", UNKNOWN, SDSS | {"ra": 10}),
    "apVisit DR16": (mocks.apogee("visit DR16"), "APOGEE visit", "2M1-5095-55844-2", 30, VISIT),
    "apVisit DR19": (mocks.apogee("visit DR19"), "APOGEE visit", "2M1-5095-55844-2", UNKNOWN, VISIT),
    "apStar": (mocks.apogee("two visits"), "APOGEE", "2M1", AT_REST, {}),
    "apStar of one visit": (mocks.apogee("one visit"), "APOGEE", "2M1", AT_REST, {}),
    "aspcapStar": (mocks.apogee("aspcap"), "APOGEE", "2M1", AT_REST, {}),
    "mwmStar": (mocks.mwm_star(), "SDSS-V Milky Way Mapper", 7, AT_REST, {}),
    "DESI": (mocks.desi(), "DESI", 7, UNKNOWN, DESI),
}


def written(folder, hdus, name="star.fits"):
    fits.HDUList(hdus).writeto(folder / name)
    return folder / name


def assert_is_the_mock(star, wavelength, *, errors=True):
    """Each mock has lost bins 3 and 5, in the two ways that its survey has, and only warns of bin 7."""
    np.testing.assert_allclose(star.wavelength[:BINS], wavelength, rtol=1e-7)
    np.testing.assert_array_equal(star.flux[:, :BINS], [mocks.changed(FLUX, at3=np.nan, at5=np.nan)])
    if errors:
        expected = mocks.changed(ERROR, at3=np.nan, at5=np.nan)
        np.testing.assert_allclose(star.flux_error[0, :BINS], expected, rtol=1e-6)


@pytest.mark.parametrize(("hdus", "survey", "source_id", "velocity", "columns"), FILES.values(), ids=FILES)
def test_a_surveys_file_is_read_as_its_data_model_says(tmp_path, hdus, survey, source_id, velocity, columns):
    star = read(written(tmp_path, hdus))
    assert_is_the_mock(star, LOG_NM)
    assert (star.origin.survey, star.source_id.tolist()) == (survey, [source_id])
    assert {name: star.columns[name][0] for name in columns} == columns
    assert (star.origin.rest_frame, star.origin.observed_frame) == (velocity == AT_REST, velocity != AT_REST)
    if velocity != AT_REST:
        np.testing.assert_allclose(star.velocity, [velocity])


@pytest.mark.parametrize(("release", "velocity"), [(3, np.nan), (4, 30)])
def test_galahs_files_of_one_observation_are_one_normalized_star(tmp_path, release, velocity):
    for arm in range(2):
        written(tmp_path, mocks.galah(release, arm), f"170418003701205{arm + 1}.fits")
    star = read(tmp_path)
    assert_is_the_mock(star, AIR_NM)
    assert star.source_id.tolist() == [170418003701205]
    assert [star.columns[name][0] for name in ("plate", "fiber", "date")] == ["1704180037", 205, "2017-04-18"]
    np.testing.assert_array_equal(star.velocity, [velocity])


def test_other_files_with_names_like_galahs_stay_apart(tmp_path):
    for arm in (1, 2):
        written(tmp_path, [mocks.primary(mocks.AIR_AXIS, FLUX)], f"170418003701205{arm}.fits")
    assert read(tmp_path).source_id.tolist() == [1704180037012051, 1704180037012052]


def test_the_libraries_are_in_air_and_at_rest(tmp_path):
    stelib, indo_us = read(written(tmp_path, mocks.stelib())), read(saved(tmp_path, mocks.indo_us()))
    for star, survey in ((stelib, "STELIB"), (indo_us, "Indo-US")):
        assert_is_the_mock(star, AIR_NM, errors=False)
        assert (star.origin.survey, star.origin.rest_frame, star.velocity) == (survey, True, None)
    assert indo_us.source_id.tolist() == ["HD 1"]
    np.testing.assert_array_equal([indo_us.columns["teff"], indo_us.columns["logg"]], [[5000], [np.nan]])


def test_iue_gives_its_large_aperture_in_vacuum(tmp_path):
    assert_is_the_mock(read(written(tmp_path, mocks.iue())), 275 + 0.25 * np.arange(BINS))


def test_a_visit_without_a_velocity_says_where_to_get_one(tmp_path):
    assert "vrel" in read(written(tmp_path, mocks.apogee("visit DR19"))).origin.assumptions[0]


def test_a_fiber_that_was_lost_names_its_mask_and_stops_nothing(tmp_path):
    hdus = mocks.lamost("image")
    hdus[0].data[1] = 0
    assert "masked, by IVAR 0" in read(written(tmp_path, hdus)).origin.assumptions[0]


def test_a_new_survey_needs_only_its_line_in_the_table(tmp_path, monkeypatch):
    def read_mine(hdus, source, options):
        for found in known.lamost.read(hdus, source, options):
            yield replace(found, origin=replace(found.origin, survey="Mine"))

    mine = known.SurveyFormat(lambda hdus: hdus[0].header.get("TELESCOP") == "Mine", read_mine)
    monkeypatch.setattr(known, "SURVEYS", (*known.SURVEYS, mine))
    hdus = mocks.lamost("table")  # Its table would pass for a plain one.
    hdus[0].header["TELESCOP"] = "Mine"
    assert read(written(tmp_path, hdus)).origin.survey == "Mine"
