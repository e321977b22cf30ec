"""Getting the user's work out of an atlas whose build is damaged."""

from pathlib import Path
from typing import Literal

from oddstar.tables.write import export_table
from oddstar.work.database import UserWork
from oddstar.work.groups import saved_members
from oddstar.work.labels import saved_labels


def rescue(atlas: Path, content: Literal["groups", "labels"], path: Path) -> bool:
    """Export groups or labels, if there are any. The inputs are unknown, so only an export is replaced."""
    work = UserWork(atlas, read_only=True)
    table = saved_members(work) if content == "groups" else saved_labels(work)
    if len(table):
        export_table(table, path, meta={"content": content, "atlas": atlas.name}, inputs=[atlas])
    return bool(len(table))
