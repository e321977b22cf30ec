"""All that the discovery scores have learned from a survey."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from oddstar.discovery.defects.cleaning import Cleaner
from oddstar.discovery.rarity import Crowd
from oddstar.discovery.surprise.local_models import FOLDS
from oddstar.discovery.tails import Tails
from oddstar.discovery.velocities.correlation import Velocities
from oddstar.metric.stored import StoredArrays

REVISION = 3
"""Raised whenever the model or what it gives changes."""


@dataclass(frozen=True, eq=False)
class DiscoveryModel(StoredArrays):
    """What a survey's stars and defects look like, and how each test turns out among its stars."""

    cleaner: Cleaner
    crowd: Crowd
    uncommon: NDArray[np.bool_]
    """(stars of the crowd,) which of them have few like them."""
    departures: NDArray[np.float32]
    """(uncommon stars, rank) the direction of each from the ordinary stars nearest to it."""
    ordinary: NDArray[np.bool_]
    """(neighborhoods,) which of them hold hardly any such stars."""
    search_tails: Tails
    pattern_tails: Tails
    """Of the two families of tests for surprise: those that search the whole window, and the patterns."""
    rarity_tails: Tails
    double_tails: Tails

    def double_evidence(self, velocities: Velocities) -> NDArray[np.float64]:
        """(n,) the evidence that stars have a second set of lines. Its test allows for their noise."""
        doubling = self.cleaner.census.doubling(velocities)
        return self.double_tails.evidence(doubling, np.zeros(len(doubling)))[:, 0]

    @cached_property
    def highest_ordinary(self) -> NDArray[np.float32]:
        """(bins,) the most flux that the mean of any ordinary neighborhood has."""
        return np.asarray(self.cleaner.model.local.mean[np.repeat(self.ordinary, FOLDS)].max(axis=0))

    @property
    def wavelength(self) -> NDArray[np.float64]:
        return self.cleaner.model.wavelength
