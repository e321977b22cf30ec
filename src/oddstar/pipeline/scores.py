"""The scores that judge a star by its spectrum. A line in `SCORES` adds one to ``build`` and ``score``.

Weirdness is not among them, since it comes from the forest and from the leaves of all stars.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from oddstar.discovery.surprise.fitting import REFERENCE_STARS, fit_surprise
from oddstar.discovery.surprise.model import SurpriseModel
from oddstar.discovery.surprise.score import surprise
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
    sample: int
    """Most stars to fit on."""
    fit: Callable[[PreparedSpectra, int, Advance, Path], None]
    """Given the sample in random order and a seed, advances by 1 in all and saves the model in the folder."""
    evaluate: Callable[[Path, PreparedSpectra], Columns]
    """The `columns` of some stars by the model in the folder. Each star's depend on that star alone."""
    columns: tuple[str, ...]
    ranked: tuple[str, ...]
    """Those of the columns that lead the atlas's table, and get a ``COLUMN_rank``."""
    units: Mapping[str, str] = field(default_factory=dict)


def _fit_surprise(sample: PreparedSpectra, seed: int, advance: Advance, folder: Path) -> None:
    fit_surprise(sample.wavelength, sample.flux, sample.flux_error, seed, advance).save(folder)


def _surprise(folder: Path, stars: PreparedSpectra) -> Columns:
    return {"surprise": surprise(SurpriseModel.load(folder), stars.flux, stars.flux_error)}


SCORES = (Score("surprise", 1, REFERENCE_STARS, _fit_surprise, _surprise, ("surprise",), ("surprise",)),)

FIRST_COLUMNS = (
    *("source_id", "weirdness", *(column for score in SCORES for column in score.ranked)),
    *("snr", "map_x", "map_y"),
)
