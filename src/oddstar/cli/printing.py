"""Results on standard output: aligned text for people, with nothing cut off or rounded that names a star."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from oddstar.option_names import as_flags

if TYPE_CHECKING:
    import polars as pl

_MISSING = "-"
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_table(table: pl.DataFrame) -> None:
    """Print every row under a header, numbers to the right and text to the left. Null is ``-``."""
    columns = []
    for column in table:
        cells = [printable(column.name), *_cells(column)]
        width = max(map(len, cells))
        columns.append(
            [cell.rjust(width) if column.dtype.is_numeric() else cell.ljust(width) for cell in cells]
        )
    print("\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True)))


def print_facts(facts: Mapping[str, Any], indent: str = "") -> None:
    """Print nested names and values, one on a line. Sentences in a list each get their own line."""
    for name, value in facts.items():
        label = indent + printable(name)
        if isinstance(value, Mapping) and value:
            print(label)
            print_facts(value, indent + "  ")
        elif isinstance(value, list) and any(" " in str(item) for item in value):
            print(label, *(f"{indent}  {_fact(item)}" for item in value), sep="\n")
        else:
            print(f"{label:<29} {_fact(value)}")


def printable(text: str) -> str:
    """Text from a file, without the control characters that a terminal would obey."""
    return _CONTROL.sub(" ", text)


def _cells(column: pl.Series) -> list[str]:
    values = column.to_list()
    if not column.dtype.is_float():
        return [_MISSING if value is None else printable(str(value)) for value in values]
    largest = max((abs(value) for value in values if value and math.isfinite(value)), default=1)
    decimals = min(4, 6 - math.ceil(math.log10(largest)))
    return [_MISSING if value is None else _number(value, decimals) for value in values]


def _number(value: float, decimals: int) -> str:
    """With the column's decimals, so that the points line up, unless that would hide the value."""
    hidden = decimals < 0 or 0 < abs(value) < 10.0 ** (1 - decimals)
    return f"{value:.3g}" if hidden else f"{value:.{decimals}f}"


def _fact(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or value in ("", [], {}):
        return "none"
    if isinstance(value, list):
        return ", ".join(map(_fact, value))
    return f"{value:.7g}" if isinstance(value, float) else printable(as_flags(str(value)))
