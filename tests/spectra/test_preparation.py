import numpy as np
import pytest

from oddstar.spectra.preparation import (
    NO_FLUX,
    NOT_NORMALIZED,
    TOO_MANY_GAPS,
    Preparation,
    fill_gaps,
    prepare,
)
from oddstar.spectra.resampling import SPEED_OF_LIGHT
from oddstar.spectra.spectra import Origin, Spectra

GRID = np.linspace(500, 510, 501)
INNER = GRID[200:300]


def flat(stars, **fields):
    flux = np.ones((stars, len(GRID)), np.float32)
    return Spectra(np.arange(stars), GRID, flux, flux / 80, **fields)


def with_line(velocity, origin):
    spectra = flat(1, velocity=np.array([velocity]), origin=origin)
    spectra.flux[0] -= 0.5 * np.exp(-0.5 * ((GRID - 505 * (1 + 200 / SPEED_OF_LIGHT)) / 0.05) ** 2)
    return spectra


def line_center(prepared):
    return np.average(INNER, weights=1 - prepared.flux[0])


def test_gaps_are_filled_with_straight_lines_and_level_ends():
    flux = np.array([[np.nan, 1, np.nan, np.nan, 4, np.nan], [1, 2, 3, 4, 5, 6], [np.nan] * 6], np.float32)
    np.testing.assert_array_equal(fill_gaps(flux), [[1, 1, 2, 3, 4, 4], [1, 2, 3, 4, 5, 6], [1] * 6])
    assert np.isnan(flux).sum() == 10


def test_a_fifth_of_the_window_may_be_missing_and_no_more():
    spectra = flat(3)
    spectra.flux[0, 200:220] = spectra.flux[1, 200:221] = spectra.flux[2, :200] = np.nan
    prepared = prepare(spectra, Preparation(INNER))
    assert prepared.problem.tolist() == [None, TOO_MANY_GAPS, None]
    np.testing.assert_allclose(prepared.gap_share, [0.2, 0.21, 0])


def test_infinite_flux_and_impossible_errors_count_as_not_measured():
    spectra = flat(1)
    spectra.flux[0, 200], spectra.flux_error[0, 201:204] = np.inf, [0, -1, np.inf]
    prepared = prepare(spectra, Preparation(INNER))
    assert np.flatnonzero(np.isnan(prepared.flux)).tolist() == [0, 1, 2, 3]
    assert np.flatnonzero(np.isnan(prepared.flux_error)).tolist() == [0, 1, 2, 3]
    assert prepared.snr == pytest.approx([80])
    assert np.isinf(spectra.flux[0, 200])


@pytest.mark.parametrize(
    ("how", "problems"),
    [
        (None, [None, NOT_NORMALIZED, NO_FLUX]),
        ("median", [None, None, NO_FLUX]),
        ("none", [None, None, NO_FLUX]),
    ],
)
def test_flux_far_from_one_is_a_problem_unless_the_user_chose_a_normalization(how, problems):
    spectra = flat(3)
    spectra.flux[1:] *= np.array([[3000], [0]], np.float32)
    assert prepare(spectra, Preparation(INNER, how)).problem.tolist() == problems


@pytest.mark.parametrize(
    ("origin", "asked", "shifted"),
    [
        (Origin(observed_frame=True), None, True),
        (Origin(observed_frame=True), False, False),
        (Origin(), None, False),
        (Origin(), True, True),
        (Origin(rest_frame=True), True, False),
    ],
)
def test_only_the_observed_frame_or_a_request_shifts_and_never_the_rest_frame(origin, asked, shifted):
    prepared = prepare(with_line(200, origin), Preparation(INNER, rest_frame=asked))
    assert line_center(prepared) == pytest.approx(505 if shifted else 505.3369, abs=2e-3)
    assert np.isfinite(prepared.velocity[0]) == shifted


@pytest.mark.parametrize(("header", "catalog"), [(-50, 200), (200, np.nan)])
def test_a_catalog_velocity_overrides_the_header_where_it_has_one(header, catalog):
    prepared = prepare(
        with_line(header, Origin(observed_frame=True)), Preparation(INNER), np.array([catalog])
    )
    assert line_center(prepared) == pytest.approx(505, abs=2e-3)


def test_a_window_on_one_line_keeps_the_line_when_the_continuum_is_divided_out():
    prepared = prepare(with_line(0, Origin()), Preparation(GRID[264:271], "continuum"))
    assert prepared.flux.min() == pytest.approx(0.5, abs=0.01)
