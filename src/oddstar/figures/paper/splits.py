"""How a class of stars splits into groups: as the user saved them, or else as they lie on the map."""

from dataclasses import dataclass

from oddstar.atlas.atlas import Atlas
from oddstar.atlas.selection import Selection
from oddstar.figures.drawing.style import COLORS, DARK_GRAY
from oddstar.figures.plates import Subgroup

_INSIDE = 0.9
"""A saved group belongs to a class if this share of its stars do."""
_WHOLE = 0.95
"""A saved group that holds this share of a class is the class itself, and no part of it."""
_SMALLEST_SHARE = 0.1
_SMALLEST = 5


@dataclass(frozen=True)
class Split:
    """A selection and its groups, largest first. If it does not split, it is its own only group."""

    whole: Selection
    groups: list[Subgroup]
    how: str
    """A sentence for a caption."""


def saved_groups(atlas: Atlas) -> list[Subgroup]:
    """The user's groups that have stars in this build, largest first."""
    groups = [Subgroup(group.name, group.color, atlas.groups[group.name]) for group in atlas.groups.list()]
    return sorted((group for group in groups if len(group.stars)), key=lambda group: -len(group.stars))


def split(whole: Selection, name: str, saved: list[Subgroup]) -> Split:
    """Split a class by the saved groups within it, if they hold a tenth of it, and else on the map."""
    own = [
        Subgroup(group.name, group.color, inside)
        for group in saved
        if _INSIDE * len(group.stars) <= len(inside := group.stars & whole) < _WHOLE * len(whole)
    ][: len(COLORS)]
    if sum(len(group.stars) for group in own) >= _SMALLEST_SHARE * len(whole):
        if len(own) == 1:
            own.append(Subgroup("The rest", DARK_GRAY, whole - own[0].stars))
        return Split(whole, own, "The groups are those saved in the atlas.")
    return split_on_map(whole, name, _SMALLEST_SHARE)[0]


def split_on_map(whole: Selection, name: str, smallest_share: float) -> tuple[Split, list[str]]:
    """The largest groups that the stars form on the map, and a description of each."""
    smallest = max(_SMALLEST, round(smallest_share * len(whole)))
    found = whole.find_groups(smallest)[: len(COLORS)]
    if not found:
        how = f"The stars do not split on the map into groups of at least {smallest:,} stars."
        return Split(whole, [Subgroup(name, COLORS[0], whole)], how), []
    groups = [Subgroup(f"Group {i + 1}", COLORS[i], group.selection) for i, group in enumerate(found)]
    left = len(whole) - sum(len(group.stars) for group in groups)
    how = f"The groups, of at least {smallest:,} stars, were found on the map by HDBSCAN"
    how += f"; {left:,} of the {len(whole):,} stars are in none." if left else "."
    return Split(whole, groups, how), [group.description for group in found]
