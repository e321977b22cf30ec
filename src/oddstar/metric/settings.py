"""The method's settings. The defaults are the paper's."""

from dataclasses import dataclass
from numbers import Real

from oddstar.errors import InputError

MIN_STARS = 50
"""Fewer stars than this cannot fill even a few leaves."""


def _require(name: str, value: float, low: float, high: float) -> None:
    if not isinstance(value, Real):
        raise InputError(f"{name} must be a number, not {value!r}.")
    if not low <= value <= high:
        raise InputError(f"{name} must be between {low:,} and {high:,}, but is {value:,}.")


@dataclass(frozen=True)
class ForestSettings:
    """How the forest is trained."""

    trees: int = 500
    max_features: float = 0.2
    """Share of the wavelength bins tried at each split."""
    min_samples_split: int = 30
    """A node with fewer distinct training rows becomes a leaf."""
    max_real: int = 32_000
    """Most real spectra to train on."""
    fake_share: float = 0.5
    """Fakes drawn for each real training spectrum."""

    def __post_init__(self) -> None:
        _require("The number of trees", self.trees, 1, 10_000)
        _require("max_features (a share of the bins)", self.max_features, 0.0001, 1)
        _require("min_samples_split", self.min_samples_split, 2, 1_000_000)
        _require("The number of real training spectra", self.max_real, MIN_STARS, 1_000_000)
        _require("The share of fakes", self.fake_share, 0.01, 10)


@dataclass(frozen=True)
class MapSettings:
    """How the UMAP map is laid out."""

    neighbors: int = 25
    """Size of each star's neighborhood, the star included."""
    min_dist: float = 0.5
    max_fit: int = 50_000
    """Most stars that shape the map. The rest are placed on it."""

    def __post_init__(self) -> None:
        _require("The map's number of neighbors", self.neighbors, 2, 200)
        _require("The map's min_dist", self.min_dist, 0, 1)
        _require("The number of stars that shape the map", self.max_fit, MIN_STARS, 1_000_000)
