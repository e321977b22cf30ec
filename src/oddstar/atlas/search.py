"""Finding stars by an id or a name as people type them."""

import re
from collections.abc import Sequence

import polars as pl

from oddstar.atlas.columns import Columns
from oddstar.errors import InputError

_NAME_COLUMN = re.compile(r"(^|_)(id|ident|identifier|designation|desig|object|target|star)$|name$")
_LISTED = 5


def find_star(columns: Columns, text: str) -> str:
    """The id, as text, of the one star that has this id, or else this name."""
    try:
        return str(columns.stars.source_id[columns.stars.rows_of([text])[0]])
    except InputError:
        if not (found := stars_named(columns, [text]).get(text)):
            raise
    if len(found) > 1:
        more = ", ..." * (len(found) > _LISTED)
        raise InputError(f"{len(found):,} stars are called {text}: {', '.join(found[:_LISTED])}{more}.")
    return found[0]


def stars_named(columns: Columns, names: Sequence[str]) -> dict[str, list[str]]:
    """The ids of the stars for each name that any has, whatever its case and spaces.

    Ids that are text come first, then text columns such as ``name``, ``simbad_name`` and ``apogee_id``.
    """
    asked = pl.DataFrame({"asked": names}, {"asked": pl.String}).with_columns(key=_key(pl.col("asked")))
    ids, found = columns.get("source_id"), dict[str, list[str]]()
    for name in sorted(filter(_NAME_COLUMN.search, columns.names()), key="source_id".__ne__):
        if (values := columns.get(name)).dtype == pl.String:
            keyed = pl.DataFrame({"id": ids, "key": values}).with_columns(_key(pl.col("key")))
            matches = keyed.filter(pl.col("key") != "").join(asked.unique(), "key")
            found = dict(matches.group_by("asked").agg(pl.col("id").sort().cast(pl.String)).rows()) | found
    return found


def _key(name: pl.Expr) -> pl.Expr:
    """Spaces count only between digits, where ``BD+2 01`` is not ``BD+20 1``. SIMBAD's prefixes do not."""
    plain = name.str.to_lowercase().str.replace(r"^\s*(v?\*+|name)\s", "")
    return plain.str.replace_all(r"(\d)[\s_]+(\d)", "$1|$2").str.replace_all(r"[\s_()\[\]]", "")
