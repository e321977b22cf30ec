"""Opening an atlas and selecting its stars, with the notes that any command owes its user."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from oddstar.cli.printing import printable
from oddstar.progress import warn

if TYPE_CHECKING:
    from oddstar.atlas.atlas import Atlas
    from oddstar.atlas.selection import Selection

_SHOWN_IDS = 5


def open_atlas(path: Path, *, write: bool = False) -> Atlas:
    """An atlas, refused at once if the command will `write` and cannot."""
    from oddstar.atlas.atlas import Atlas

    atlas = Atlas(path)
    if write:
        atlas.require_writable()
    if atlas.stars.origin.simulated:
        warn("Note: these stars are simulated.")
    return atlas


def noting_missing(selection: Selection) -> Selection:
    """The selection, after naming any ids that it lists and the atlas lacks."""
    if missing := selection.missing_ids:
        shown = printable(", ".join(missing[:_SHOWN_IDS])) + (", ..." if len(missing) > _SHOWN_IDS else "")
        warn(f"Note: {len(missing):,} of the ids are not in the atlas: {shown}")
    return selection
