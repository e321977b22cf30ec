"""The plots, table columns and cuts that the page offers for an atlas, given the columns that it has."""

from dataclasses import dataclass

from pydantic import ConfigDict, with_config

from oddstar.analysis.known_columns import (
    DIAGRAM_CUTS,
    GRAVITIES,
    TEMPERATURES,
    first_present,
    usual_columns,
)
from oddstar.atlas.atlas import Atlas
from oddstar.work.map_history import map_columns

_ALL_SENT = with_config(ConfigDict(json_schema_serialization_defaults_required=True))


@_ALL_SENT
@dataclass(frozen=True)
class PanelAxis:
    column: str
    flip: bool = False
    log: bool = False


@_ALL_SENT
@dataclass(frozen=True)
class Preset:
    title: str
    x: PanelAxis
    y: PanelAxis
    equal: bool = False
    sun: bool = False
    """Whether the Sun is at the origin."""
    map: str | None = None
    """The name of the map that this is."""


def presets(atlas: Atlas) -> list[Preset]:
    """The first two are the page's first view. A plot that lacks most stars comes late."""
    planes = {name: map_columns(atlas.stars, name) for name in atlas.stars.maps}
    maps = [
        Preset(f"Map: {name}" if number else "Map", PanelAxis(x), PanelAxis(y), map=name)
        for number, (name, (x, y)) in enumerate(planes.items())
    ]
    temperature, gravity = (first_present(atlas, names) or "" for names in (TEMPERATURES, GRAVITIES))
    others = [
        Preset("Color-magnitude diagram", PanelAxis("bp_rp"), PanelAxis("abs_g", flip=True)),
        Preset("Teff-log g", PanelAxis(temperature, flip=True, log=True), PanelAxis(gravity, flip=True)),
        Preset("Rarity and surprise", PanelAxis("rarity"), PanelAxis("surprise")),
        Preset("Weirdness and surprise", PanelAxis("weirdness"), PanelAxis("surprise")),
        Preset("Galactic X-Y", PanelAxis("galactic_x"), PanelAxis("galactic_y"), equal=True, sun=True),
        Preset("Galactic X-Z", PanelAxis("galactic_x"), PanelAxis("galactic_z"), equal=True, sun=True),
        Preset("Sky, equatorial", PanelAxis("ra", flip=True), PanelAxis("dec")),
        Preset("Sky, Galactic", PanelAxis("l", flip=True), PanelAxis("b")),
    ]
    present = [
        plot for plot in others if all(first_present(atlas, [axis.column]) for axis in (plot.x, plot.y))
    ]
    present.sort(key=lambda plot: 2 * atlas.column(plot.y.column).count() < len(atlas))
    return [maps[0], *present, *maps[1:]]


def table_columns(atlas: Atlas) -> list[str]:
    """The table's columns until the user chooses others."""
    return [*usual_columns(atlas), *list(atlas.columns.user_names)[1:]]


def example_cut(atlas: Atlas) -> str:
    """A cut for a new user to try."""
    if all(first_present(atlas, [name]) for name in ("abs_g", "bp_rp")):
        return DIAGRAM_CUTS["Blue giants"]
    return f"{atlas.ranking}_rank <= 50"
