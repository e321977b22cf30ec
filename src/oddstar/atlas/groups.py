"""An atlas's saved groups, as selections."""

from collections.abc import Callable

from oddstar.atlas.selection import Selection
from oddstar.cuts.text import quote_text
from oddstar.store.stars import Stars
from oddstar.work.database import UserWork
from oddstar.work.groups import Group, SavedGroups


class Groups(SavedGroups):
    """``atlas.groups["name"]`` is a group's stars, as is ``in_group('name')`` in a cut."""

    def __init__(self, stars: Stars, work: UserWork, select: Callable[[str], Selection]) -> None:
        super().__init__(stars, work)
        self._select = select

    def __getitem__(self, name: str) -> Selection:
        return self._select(f"in_group({quote_text(name)})")

    def save(
        self, name: str, selection: Selection | str, color: str | None = None, *, replace: bool = False
    ) -> Group:
        """Save a selection or a cut. An existing group of that name is overwritten only if `replace`."""
        chosen = self._select(selection) if isinstance(selection, str) else selection
        return self._store(name, chosen.source_id, chosen.expression, color, replace)
