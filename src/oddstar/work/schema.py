"""The tables of the user's database, and how a file of format 1 becomes one of format 2."""

import sqlite3

FORMAT = 2
PERSONAL = ("groups", "deleted_groups", "members", "labels")
"""The tables that a public portal keeps from its visitors."""

_GROUP = "name TEXT, color TEXT, expression TEXT, size INTEGER, members TEXT, id TEXT"
_TABLES = {
    # Ids are text whatever their type in the atlas, since a rebuild may change that type.
    "groups": f"{_GROUP}, PRIMARY KEY (name)",
    "deleted_groups": _GROUP,
    "members": "key TEXT PRIMARY KEY, source_ids TEXT",
    "labels": "source_id TEXT PRIMARY KEY, thumb TEXT, star_class TEXT, note TEXT, changed TEXT",
    "measurements": "name TEXT PRIMARY KEY, definition TEXT",
}
_WAS_THUMB = "label IN ('interesting', 'not interesting')"
_FROM_FORMAT_1 = {
    "groups": "name, color, expression, size, members, substr(members, 1, 8) AS id",
    "labels": f"source_id, CASE WHEN {_WAS_THUMB} THEN label ELSE '' END AS thumb, "
    f"CASE WHEN {_WAS_THUMB} THEN '' ELSE label END AS star_class, note, changed",
}


def create(database: sqlite3.Connection) -> None:
    """Give an empty database its tables."""
    database.execute("CREATE TABLE revisions (name TEXT PRIMARY KEY, token TEXT)")
    for name in _TABLES:
        _create_table(database, name)
    database.execute(f"PRAGMA user_version = {FORMAT}")


def migrate(database: sqlite3.Connection) -> None:
    """Change a file of format 1, inside the transaction of its first write."""
    for name, columns in _FROM_FORMAT_1.items():
        database.execute(f"CREATE TABLE moving AS SELECT {columns} FROM {name} ORDER BY rowid")
        database.execute(f"DROP TABLE {name}")
        _create_table(database, name)
        database.execute(f"INSERT INTO {name} SELECT * FROM moving ORDER BY rowid")
        database.execute("DROP TABLE moving")
    _create_table(database, "deleted_groups")
    database.execute(f"PRAGMA user_version = {FORMAT}")


def prepare_reading(database: sqlite3.Connection, found: int, hidden: tuple[str, ...]) -> None:
    """Make a connection see the present format, and nothing in the `hidden` tables. The file is untouched.

    SQLite looks a name up among the temporary tables and views first.
    """
    old = found < FORMAT
    for name, columns in _TABLES.items():
        if name in hidden or (old and name == "deleted_groups"):
            database.execute(f"CREATE TEMP TABLE {name} ({columns})")
        elif old and name in _FROM_FORMAT_1:
            select = f"SELECT rowid AS rowid, {_FROM_FORMAT_1[name]} FROM main.{name}"
            database.execute(f"CREATE TEMP VIEW {name} AS {select}")


def _create_table(database: sqlite3.Connection, name: str) -> None:
    database.execute(f"CREATE TABLE {name} ({_TABLES[name]})")
    database.execute("INSERT OR IGNORE INTO revisions VALUES (?, '')", (name,))
    for change in ("insert", "update", "delete"):
        database.execute(
            f"CREATE TRIGGER {name}_{change} AFTER {change} ON {name} BEGIN "
            f"UPDATE revisions SET token = hex(randomblob(8)) WHERE name = '{name}'; END"
        )
