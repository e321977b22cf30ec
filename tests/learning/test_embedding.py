import numpy as np
import pytest

from oddstar.learning.fitting import fit_embedding
from oddstar.learning.likeness import fit_likeness


@pytest.fixture(scope="module")
def spectra(marked):
    return marked.stars.spectra(np.arange(len(marked)))


@pytest.fixture(scope="module")
def model(spectra):
    return fit_embedding(spectra.flux, spectra.flux_error)


def test_cosmic_rays_and_gaps_hardly_move_a_stars_type(spectra, model):
    flux, error = spectra.flux[:100].copy(), spectra.flux_error[:100]
    clean = model.embed(flux, error)
    flux[:, [100, 433, 800]] += 5
    flux[:, 900:940] = np.nan
    cosine = model.embed(flux, error).direction @ clean.direction.T
    assert (cosine.argmax(axis=1) == np.arange(100)).mean() > 0.9


def test_a_star_is_embedded_alike_in_any_company_and_any_flux_unit(spectra, model):
    whole = model.embed(spectra.flux, spectra.flux_error).take(slice(5, 8))
    alone = model.embed(spectra.flux[5:8], spectra.flux_error[5:8])
    np.testing.assert_allclose(alone.direction, whole.direction, atol=1e-4)
    flux, error = spectra.flux * np.float32(1e-17), spectra.flux_error * np.float32(1e-17)
    tiny = fit_embedding(flux, error).embed(flux[5:8], error[5:8])
    np.testing.assert_allclose(
        tiny.direction @ tiny.direction.T, whole.direction @ whole.direction.T, atol=1e-2
    )


@pytest.mark.parametrize(("stars", "bins"), [(700, 1000), (12, 9)])
def test_masked_bins_missing_errors_and_flat_spectra_give_numbers(spectra, stars, bins):
    flux, error = spectra.flux[:stars, :bins].copy(), spectra.flux_error[:stars, :bins].copy()
    flux[:, 2:6] = error[:, 2:6] = error[::2] = np.nan
    flux[3] = 1
    embedded = fit_embedding(flux, error).embed(flux, error)
    assert all(np.isfinite(values).all() for values in vars(embedded).values())


def test_a_held_out_likeness_is_that_of_a_fit_without_the_star(spectra, model):
    stars, examples = model.embed(spectra.flux, spectra.flux_error), np.array([0])
    with_it = fit_likeness(stars, examples, examples[:0], np.arange(1, 400))
    without = fit_likeness(stars, examples, examples[:0], np.arange(1, 399))
    assert with_it.held_out[-1] == pytest.approx(without.of(stars.take(np.array([399])), stars)[0], abs=2e-3)
