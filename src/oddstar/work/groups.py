"""Named, colored groups of stars, saved in the atlas."""

import json
import re
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.cuts.text import quote_text, replace_groups
from oddstar.errors import InputError
from oddstar.progress import warn
from oddstar.spectra.ids import same_ids
from oddstar.store.provenance import describe_groups, write
from oddstar.store.stars import Stars
from oddstar.work.database import UserWork, check_text
from oddstar.work.labels import with_presence

MAX_GROUPS = 500
MAX_NAME = 100
COLORS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#999933", "#882255")
"""People with color blindness can tell them apart."""
PALETTE = (
    *COLORS,
    "#7755dd", "#ff3366", "#33aa22", "#885533", "#ee44bb", "#ff9988", "#bbaaff", "#006666",
    "#226611", "#2288ff", "#664488", "#aa0011", "#55cccc", "#88cc77", "#ccaa77", "#99bb00",
    "#dd88ff", "#990099", "#996600", "#667744", "#cc5566", "#ff6655",
)  # fmt: skip
"""Given in turn to new groups. Each after `COLORS` is as far in CIELAB as can be from those before it."""

_DELETED_KEPT = 50
_PINNED = re.compile("(?s).*@([0-9a-f]{8})")
_EARLIER = "SELECT id, expression, source_ids FROM groups JOIN members ON key = groups.members WHERE name = ?"


@dataclass(frozen=True)
class Group:
    """A saved group. Its members are fixed when it is saved; `expression` only records how."""

    name: str
    color: str
    expression: str
    size: int
    """Stars saved in it."""
    present: int
    """Those of them that are in the present build."""
    id: str
    """It outlasts a change of name."""

    @property
    def cut(self) -> str:
        """The cut that selects its stars whatever it is called later."""
        return f"in_group({quote_text(f'{self.name}@{self.id}')})"


class SavedGroups:
    """Groups as they are kept: by the ids of their members.

    Wherever a name is asked for, ``name@id`` means the group of that id, whatever its name is now.
    """

    def __init__(self, stars: Stars, work: UserWork) -> None:
        self._stars = stars
        self._work = work
        self._rows = lru_cache(MAX_GROUPS)(self._load_rows)

    def __iter__(self) -> Iterator[str]:
        return (name for (name,) in self._work.read("SELECT name FROM groups ORDER BY rowid"))

    def _store(self, name: str, members: NDArray[Any], cut: str, color: str | None, replace: bool) -> Group:
        name, color = _checked_name(name), color and _checked_color(color)
        if not len(members):
            raise InputError(f"The selection is empty, so the group {name!r} was not saved.")
        ids, key = list(map(str, members.tolist())), secrets.token_hex(8)
        with self._work.write() as database:
            colors = dict(database.execute("SELECT name, color FROM groups"))
            if name in colors and not replace:
                raise InputError(f"There is already a group {name!r}. Choose another name, or replace it.")
            if name not in colors and len(colors) >= MAX_GROUPS:
                raise InputError(f"An atlas holds up to {MAX_GROUPS} groups. Delete one first.")
            for own_id, earlier, saved in database.execute(_EARLIER, (name,)).fetchall():
                # The record of a group that is saved over itself would otherwise point only to itself.
                asked, cut = cut, _spelled_out(cut, name, own_id, earlier)
                ids += self._waiting(name, _parsed(saved), ids, amended=cut != asked)
            color = color or colors.get(name) or min(PALETTE, key=[*colors.values()].count)
            database.execute("INSERT OR IGNORE INTO groups (name, id) VALUES (?, ?)", (name, key[:8]))
            database.execute(
                "UPDATE groups SET color = ?, expression = ?, size = ?, members = ? WHERE name = ?",
                (color, cut, len(ids), key, name),
            )
            database.execute("INSERT INTO members VALUES (?, ?)", (key, json.dumps(ids)))
            _drop_unused_members(database)
            (group_id,) = database.execute("SELECT id FROM groups WHERE name = ?", (name,)).fetchone()
        return Group(name, color, cut, len(ids), len(self._rows(key)), group_id)

    def rename(self, name: str, new_name: str, color: str | None = None) -> None:
        """Rename a group, and recolor it if asked. Cuts that use only the old name stop with an error."""
        new_name, color, group_id = _checked_name(new_name), color and _checked_color(color), self._id(name)
        with self._work.write() as database:
            taken = "SELECT 1 FROM groups WHERE name = ? AND id != ?"
            if database.execute(taken, (new_name, group_id)).fetchone():
                raise InputError(f"There is already a group {new_name!r}. Choose another name.")
            change = "UPDATE groups SET name = ?, color = coalesce(?, color) WHERE id = ?"
            if not database.execute(change, (new_name, color, group_id)).rowcount:
                raise self._unknown(name)

    def recolor(self, name: str, color: str) -> None:
        """Give a group a color such as ``#0072b2``."""
        self.rename(name, self._field("name", name), color)

    def delete(self, name: str) -> None:
        """Take a group off the list. The last 50 can be restored, and their `Group.cut` still works."""
        group_id = self._id(name)
        with self._work.write() as database:
            _move(database, group_id, "groups", "deleted_groups")
            newest = f"SELECT rowid FROM deleted_groups ORDER BY rowid DESC LIMIT {_DELETED_KEPT}"
            database.execute(f"DELETE FROM deleted_groups WHERE rowid NOT IN ({newest})")
            _drop_unused_members(database)

    def restore(self, name: str) -> None:
        """Bring back the group of that name that was deleted last."""
        query = "SELECT id, name FROM deleted_groups WHERE name = ? OR id = ? ORDER BY rowid DESC"
        with self._work.write() as database:
            if not (found := database.execute(query, (name, _id_in(name))).fetchone()):
                raise InputError(f"No deleted group {name[:MAX_NAME]!r} is kept.")
            if database.execute("SELECT 1 FROM groups WHERE name = ?", found[1:]).fetchone():
                raise InputError(f"There is already a group {found[1]!r}. Rename that one first.")
            _move(database, found[0], "deleted_groups", "groups")

    def holding(self, rows: NDArray[np.int64]) -> Sequence[Group]:
        """The groups whose stars in this build are exactly these rows, which increase."""
        alike = (group for group in self.list() if group.present == len(rows))
        return [group for group in alike if np.array_equal(self.rows(f"@{group.id}"), rows)]

    def pin(self, cut: str) -> str:
        """A cut with each of its groups named for good, as in `Group.cut`."""
        cuts = {group.name: group.cut for group in self.list()} if "in_group" in cut.lower() else {}
        return replace_groups(cut, cuts.get) if cuts else cut

    def version(self, name: str) -> str:
        """A token that changes with a group's members."""
        return self._field("members", name)

    def expression(self, name: str) -> str:
        """The cut that a group was saved from."""
        return self._field("expression", name)

    def rows(self, name: str) -> NDArray[np.int64]:
        """Rows of the members that are in the present build."""
        try:
            return self._rows(self.version(name))
        except KeyError:  # Another writer replaced the group between the two reads.
            return self.rows(name)

    def table(self) -> pl.DataFrame:
        """``group``, ``color``, ``source_id`` and ``in_atlas``: a row for each member of each group."""
        return with_presence(saved_members(self._work), self._stars)

    def export(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write `table` in the format of the file's suffix, with each group's cut in the header."""
        cuts = dict(self._work.read("SELECT name, expression FROM groups ORDER BY rowid"))
        write(
            self._stars, self.table(), path, meta={"content": "groups"} | describe_groups(cuts), force=force
        )

    def list(self) -> Sequence[Group]:
        """All groups, oldest first."""
        query = "SELECT name, color, expression, size, members, id FROM groups ORDER BY rowid"
        try:
            return [
                Group(name, color, cut, size, len(self._rows(key)), group_id)
                for name, color, cut, size, key, group_id in self._work.read(query)
            ]
        except KeyError:  # Another writer replaced or deleted one between the reads.
            return self.list()

    def _waiting(self, name: str, saved: pl.Series, chosen: Sequence[str], amended: bool) -> Sequence[str]:
        """The members that this build lacks. No cut can judge them, so they stay in an amended group."""
        absent = saved.filter(~saved.is_in(self._stars.column("source_id").cast(pl.String).implode()))
        stay = amended and saved.is_in(chosen).any()
        if len(absent):
            fate = "keeps" if stay else "no longer has"
            warn(f"The group {name!r} {fate} its {len(absent):,} stars that are not in the present build.")
        return absent.to_list() if stay else []

    def _load_rows(self, key: str) -> NDArray[np.int64]:
        saved = dict(self._work.read("SELECT key, source_ids FROM members WHERE key = ?", key))
        present = self._stars.column("source_id")
        found = present.is_in(same_ids(_parsed(saved[key]), present).drop_nulls().implode())
        return np.flatnonzero(found.to_numpy())

    def _field(self, field: str, name: str) -> str:
        rows = self._work.read(
            f"SELECT {field}, name = ?1 FROM groups WHERE name = ?1 OR id = ?2 "
            f"UNION ALL SELECT {field}, 0 FROM deleted_groups WHERE id = ?2 ORDER BY 2 DESC",
            name,
            _id_in(name),
        )
        if not rows:
            raise self._unknown(name)
        return rows[0][0]

    def _id(self, name: str) -> str:
        self._work.require_writable()
        return self._field("id", name)

    def _unknown(self, name: str) -> InputError:
        names = ", ".join(map(repr, self)) or "none"
        return InputError(f"There is no group {name[:MAX_NAME]!r}. Saved groups: {names}.")


def _id_in(name: str) -> str | None:
    return match[1] if (match := _PINNED.fullmatch(name)) else None


def _spelled_out(cut: str, name: str, group_id: str, definition: str) -> str:
    """Put a group's own cut in place of each mention of it."""
    own = f"({definition or 'TRUE'})"
    return replace_groups(cut, lambda named: own if named == name or _id_in(named) == group_id else None)


def _move(database: sqlite3.Connection, group_id: str, source: str, target: str) -> None:
    database.execute(f"INSERT INTO {target} SELECT * FROM {source} WHERE id = ?", (group_id,))
    database.execute(f"DELETE FROM {source} WHERE id = ?", (group_id,))


def saved_members(work: UserWork) -> pl.DataFrame:
    """`SavedGroups.table` without ``in_atlas``, which needs no build."""
    saved = work.read(
        "SELECT name, color, value FROM groups JOIN members ON members.key = groups.members, "
        "json_each(source_ids) ORDER BY groups.rowid"
    )
    return pl.DataFrame(saved, dict.fromkeys(["group", "color", "source_id"], pl.String), orient="row")


def _parsed(ids: str) -> pl.Series:
    return pl.Series(json.loads(ids), dtype=pl.String)


def _drop_unused_members(database: sqlite3.Connection) -> None:
    used = "SELECT members FROM groups UNION SELECT members FROM deleted_groups"
    database.execute(f"DELETE FROM members WHERE key NOT IN ({used})")


def _checked_name(name: str) -> str:
    name = check_text("A group's name", name.strip(), MAX_NAME)
    if not name or not name.isprintable():
        raise InputError(f"A group needs a name of one line, not {name!r}.")
    return name


def _checked_color(color: str) -> str:
    if not re.fullmatch("#[0-9a-fA-F]{6}", color):
        raise InputError(f"A color is written like #0072b2, not {color[:20]!r}.")
    return color.lower()
