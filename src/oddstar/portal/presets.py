"""The plots, table columns and cuts that the page offers for an atlas, given the columns that it has."""

from dataclasses import dataclass

from oddstar.analysis.known_columns import (
    DIAGRAM_CUTS,
    GRAVITIES,
    TEMPERATURES,
    first_present,
    usual_columns,
)
from oddstar.atlas.atlas import Atlas
from oddstar.work.map_history import map_columns


@dataclass(frozen=True)
class Axis:
    column: str
    flip: bool = False
    log: bool = False


@dataclass(frozen=True)
class Preset:
    title: str
    x: Axis
    y: Axis
    equal: bool = False
    sun: bool = False
    """Whether the Sun is at the origin."""
    map: str | None = None
    """The name of the map that this is."""


def presets(atlas: Atlas) -> list[Preset]:
    """The first two are the page's first view."""
    planes = {name: map_columns(atlas.stars, name) for name in atlas.stars.maps}
    maps = [
        Preset(f"Map: {name}" if number else "Map", Axis(x), Axis(y), map=name)
        for number, (name, (x, y)) in enumerate(planes.items())
    ]
    temperature, gravity = (first_present(atlas, names) or "" for names in (TEMPERATURES, GRAVITIES))
    others = [
        Preset("Color-magnitude diagram", Axis("bp_rp"), Axis("abs_g", flip=True)),
        Preset("Teff-log g", Axis(temperature, flip=True, log=True), Axis(gravity, flip=True)),
        Preset("Weirdness and surprise", Axis("weirdness"), Axis("surprise")),
        Preset("Galactic X-Y", Axis("galactic_x"), Axis("galactic_y"), equal=True, sun=True),
        Preset("Galactic X-Z", Axis("galactic_x"), Axis("galactic_z"), equal=True, sun=True),
        Preset("Sky, equatorial", Axis("ra", flip=True), Axis("dec")),
        Preset("Sky, Galactic", Axis("l", flip=True), Axis("b")),
    ]
    present = [
        plot for plot in others if all(first_present(atlas, [axis.column]) for axis in (plot.x, plot.y))
    ]
    return [maps[0], *present, *maps[1:]]


def table_columns(atlas: Atlas) -> list[str]:
    """The table's columns until the user chooses others."""
    return [*usual_columns(atlas), *atlas.columns.user_names]


def example_cuts(atlas: Atlas) -> list[dict[str, str]]:
    """Cuts for a new user to try."""
    if all(first_present(atlas, [name]) for name in ("abs_g", "bp_rp")):
        return [{"title": f"Cut out the {name.lower()}", "cut": cut} for name, cut in DIAGRAM_CUTS.items()][
            :2
        ]
    return [{"title": "Cut out the weirdest", "cut": "weirdness_rank <= 50"}]
