"""Cuts as text: their limits, their parsed form, and how to write and join them.

Nothing here needs the parser, so commands that are given no cut start quickly.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

MAX_LENGTH = 4_000_000
"""Characters in a cut."""
MAX_WORDS = 3_000
"""Names, numbers and signs in a cut, not counting those in long lists."""
MAX_DEPTH = 30
"""Parentheses inside parentheses."""
MAX_VERTICES = 10_000
"""Vertices of all the polygons in a cut."""
MAX_VALUES = 100_000
"""Ids or other values in all the ``IN`` lists of a cut."""
MAX_NEIGHBORS = 100_000
MAX_SEARCHES = 50
"""Calls of ``neighbors`` in a cut. Each reads every star's leaves."""

KEYWORDS = ("AND", "OR", "NOT", "IN", "IS", "NULL", "BETWEEN", "LIKE", "ILIKE", "TRUE", "FALSE")
TEXT = r"'(?:[^']|'')*+'"
QUOTED_NAME = r'"(?:[^"]|"")*+"'
NUMBER = r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_WORD = re.compile(rf"""{TEXT}|{QUOTED_NAME}|{NUMBER}|[^\s'"()|&~!<>=+\-*/%,.]+|[()|]""")


@dataclass(frozen=True)
class Term:
    """One node of a parsed cut, such as ``Term("<", (Term("column", ("bp_rp",)), Term("number", ("1",))))``.

    Numbers stay as they were typed, so that an id loses no digits.
    """

    operation: str
    arguments: tuple[Any, ...] = ()

    def walk(self) -> Iterator["Term"]:
        """This term and all those inside it."""
        yield self
        for argument in self.arguments:
            if isinstance(argument, Term):
                yield from argument.walk()


EVERYTHING = Term("and")
NOTHING = Term("or")


def quote_text(text: object) -> str:
    """A value as it is written in a cut: ``O'Neil`` becomes ``'O''Neil'``."""
    return "'" + str(text).replace("'", "''") + "'"


def quote_name(name: str) -> str:
    """A column's name as it is written in a cut, in double quotes if it needs them."""
    if re.fullmatch(r"[a-z_][a-z0-9_]*", name) and name.upper() not in KEYWORDS:
        return name
    return '"' + name.replace('"', '""') + '"'


def unquote(word: str) -> str:
    """The inverse of `quote_text` and `quote_name`."""
    mark = word[0]
    return word[1:-1].replace(mark * 2, mark) if mark in "'\"" else word


def ids_cut(ids: Iterable[object]) -> str:
    """The cut that selects these stars."""
    listed = ", ".join(map(quote_text, ids))
    return f"source_id IN ({listed})" if listed else "FALSE"


def rename_columns(cut: str, names: Mapping[str, str]) -> str:
    """Replace the lower-case column names that are keys of `names`, and keep the rest as it was typed."""

    def rename(match: re.Match[str]) -> str:
        word = match[0]
        new = None if word[0] == "'" else names.get(unquote(word).lower())
        return word if new is None else quote_name(new)

    return _WORD.sub(rename, cut)


def replace_groups(cut: str, replacement: Callable[[str], str | None]) -> str:
    """Put ``replacement(name)`` in place of each ``in_group('name')``, unless that is None."""

    def replace(match: re.Match[str]) -> str:
        return (match["name"] and replacement(unquote(match["name"]))) or match[0]

    return re.sub(rf"{TEXT}|{QUOTED_NAME}|(?i:in_group)\s*\(\s*(?P<name>{TEXT}|{NUMBER})\s*\)", replace, cut)


def shortened(text: str, most: int) -> str:
    """A cut, or a piece of one, in at most `most` characters."""
    return text if len(text) <= most else text[: most - 3] + "..."


def intersection(first: str, second: str) -> str:
    """The cut for stars in both."""
    return " AND ".join(f"({cut})" if _has_outer_or(cut) else cut for cut in (first, second) if cut)


def union(first: str, second: str) -> str:
    """The cut for stars in either."""
    return f"{first} OR {second}" if first and second else ""


def complement(cut: str) -> str:
    """The cut for all other stars, those with missing values included."""
    return f"NOT ({cut})" if cut else "FALSE"


def _has_outer_or(cut: str) -> bool:
    # Parentheses are added only where they matter, so that a long series of steps stays shallow.
    depth = 0
    for word in _WORD.findall(cut):
        depth += (word == "(") - (word == ")")
        if depth == 0 and word.upper() in ("OR", "|"):
            return True
    return False
