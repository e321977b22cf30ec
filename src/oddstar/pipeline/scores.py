"""The scores that judge a star by its spectrum. A line in `SCORES` adds one to ``build`` and ``score``.

Weirdness is not among them, since it comes from the forest and from the leaves of all stars.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from oddstar.discovery.columns import discovery_columns
from oddstar.discovery.fitting import fit_discovery, reference_stars
from oddstar.discovery.model import REVISION, DiscoveryModel
from oddstar.metric.stored import StoredArrays
from oddstar.pipeline.kept_stars import Columns
from oddstar.progress import Advance
from oddstar.spectra.spectra import PreparedSpectra


@dataclass(frozen=True)
class Score:
    """A model that is fitted on a sample of the stars, and then gives any star some columns."""

    name: str
    """The model is the stage ``NAME_model``, and its columns are the stage ``NAME``."""
    revision: int
    """Raised whenever the results change. ``build`` then redoes both, and ``score`` uses no older model."""
    sample: Callable[[int], int]
    """Most stars to fit on, given the number of bins."""
    fit: Callable[[PreparedSpectra, int, Advance], StoredArrays]
    """Given the sample in random order and a seed. It advances by 1 in all."""
    model: type[StoredArrays]
    evaluate: Callable[[Any, PreparedSpectra], Columns]
    """The `columns` of some stars by the model. Each star's depend on that star alone."""
    columns: tuple[str, ...]
    ranked: tuple[str, ...]
    """Those of the columns that lead the atlas's table, and get a ``COLUMN_rank``."""
    units: Mapping[str, str] = field(default_factory=dict)


SCORES = (
    Score(
        "oddness",
        REVISION,
        reference_stars,
        fit_discovery,
        DiscoveryModel,
        discovery_columns,
        columns=("oddness", "surprise", "rarity", "verdict", "feature_wavelength", "feature_kind", "defects"),
        ranked=("oddness", "surprise", "rarity"),
        units={"feature_wavelength": "nm"},
    ),
)

FIRST_COLUMNS = (
    *("source_id", "weirdness", *(column for score in SCORES for column in score.ranked)),
    *("snr", "map_x", "map_y"),
)
