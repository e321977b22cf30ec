"""The stages of a map: its layout, and every star's place on it."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from oddstar.metric.settings import MapSettings
from oddstar.metric.starmap import StarMap, fit_map, place
from oddstar.pipeline.kept_stars import Columns, KeptStars
from oddstar.progress import Advance
from oddstar.store.arrays import StoredPart, gather, map_array
from oddstar.store.manifest import map_column
from oddstar.store.stages import Stage, as_floats

REVISION = 2


def map_stages(stars: KeptStars, leaves: Stage, name: str, settings: MapSettings) -> dict[str, Stage]:
    """The two stages by their roles, made or found."""

    def lay_out(folder: Path, advance: Advance) -> None:
        rows = stars.sample(settings.max_fit, "map")
        chosen = gather((map_array(leaves.folder / part.leaves_file) for part in stars.parts), rows)
        fit_map(chosen, settings, stars.seed, advance).save(folder)

    made_from = {"revision": REVISION, "forest": leaves.made_from["forest"], **as_floats(settings)}
    layout = stars.stages.make("map", made_from, lay_out, title=f"Map ({name})")
    of_part = partial(_place_part, name, layout.folder, leaves.folder)
    places = stars.columns_stage("places", {"map": layout.name, "name": name}, f"Places ({name})", of_part)
    return {f"map:{name}": layout, f"places:{name}": places}


def place_columns(name: str, star_map: StarMap, leaves: NDArray[np.uint16]) -> Columns:
    """Where some stars lie on a map, and whether each place is poor."""
    placed = place(star_map, leaves)
    columns = {"map_x": placed.xy[:, 0], "map_y": placed.xy[:, 1], "map_poor": placed.poor}
    return {map_column(column, name): values for column, values in columns.items()}


def _place_part(name: str, layout: Path, leaves: Path, part: StoredPart) -> Columns:
    return place_columns(name, StarMap.load(layout), map_array(leaves / part.leaves_file))
