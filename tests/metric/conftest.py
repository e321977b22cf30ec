import numpy as np
import pytest

from benchmarks.method.reference import simulated_flux
from oddstar.metric.leaves import find_leaves
from oddstar.metric.settings import ForestSettings
from oddstar.metric.training import train_forest


@pytest.fixture(scope="session")
def flux():
    """Every sixteenth bin of 2,000 simulated stars."""
    return simulated_flux(2000, seed=11)[:, ::16].copy()


@pytest.fixture(scope="session")
def forest(flux):
    return train_forest(flux, ForestSettings(trees=150), seed=0)


@pytest.fixture(scope="session")
def leaves(forest, flux):
    return find_leaves(forest, flux)


@pytest.fixture(scope="session")
def differing(leaves):
    """The brute-force matrix: the number of trees in which each pair of stars differs."""
    return np.array([(leaves != star).sum(axis=1) for star in leaves])
