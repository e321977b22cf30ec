"""The commands that read an atlas and answer at once."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oddstar.cli import options
from oddstar.cli.opening import noting_missing, open_atlas
from oddstar.cli.printing import print_facts, print_table
from oddstar.errors import InputError
from oddstar.option_names import as_flags
from oddstar.progress import say
from oddstar.store.summary import read_summary

if TYPE_CHECKING:
    from oddstar.atlas.atlas import Atlas

commands = typer.Typer()

Columns = Annotated[str, typer.Option(metavar="A,B", help="The columns to show, instead of the usual ones.")]


@commands.command()
def info(
    atlas: options.AtlasPath,
    dropped: Annotated[
        bool, typer.Option("--dropped", help="List every dropped row with its reason.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
) -> None:
    """Show settings, counts, dropped rows and time per stage."""
    if dropped:
        from oddstar.store.stars import Stars

        table = Stars(atlas).dropped
        if as_json:
            print(table.cast({"source_id": str}).write_json())
        else:
            print_table(table)
        return
    facts = read_summary(atlas)
    if as_json:
        print(as_flags(json.dumps(facts, indent=1)))
    else:
        print_facts(facts)


@commands.command()
def top(
    atlas: options.AtlasPath,
    n: Annotated[int, typer.Option("-n", help="How many stars.")] = 20,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Largest first. By default oddness.")
    ] = None,
    where: options.Where = "",
    columns: Columns = "",
) -> None:
    """List the oddest stars, or the highest in any column."""
    opened = open_atlas(atlas)
    by = by or opened.ranking
    noting_missing(opened.select(where))
    table = opened.top(n, by=by, where=where, columns=_shown(opened, columns, by))
    if table.is_empty():
        meeting = f" that meets the cut {where!r}" if where else ""
        raise InputError(f"{atlas} has no star with a value of {by}{meeting}.")
    print_table(table)


@commands.command()
def neighbors(
    atlas: options.AtlasPath,
    source_id: Annotated[str, typer.Argument(metavar="ID", help="A star of the atlas.")],
    k: Annotated[int, typer.Option("-k", help="How many neighbors.")] = 100,
    columns: Columns = "",
) -> None:
    """List a star's exact nearest neighbors in the forest."""
    opened = open_atlas(atlas)
    print_table(opened.neighbors(source_id, k, columns=_shown(opened, columns)))


@commands.command()
def export(
    atlas: options.AtlasPath,
    file: Annotated[Path, typer.Argument(help="Ending in .csv, .ecsv, .parquet, .fits, .vot, .mrt or .tex.")],
    where: options.Where = "",
    columns: Annotated[str, typer.Option(metavar="A,B", help="Only these columns.")] = "",
    force: options.Force = False,
) -> None:
    """Write the table of stars to a file."""
    opened = open_atlas(atlas)
    selection = noting_missing(opened.select(where))
    if where and not len(selection):
        raise InputError(f"No star of {atlas} meets the cut {where!r}, so {file} was not written.")
    selection.export(file, _names(columns) or None, force=force)
    say(f"Wrote {len(selection):,} stars to {file}")


def _names(columns: str) -> list[str]:
    return [name.strip() for name in columns.split(",") if name.strip()]


def _shown(atlas: Atlas, columns: str, *first: str) -> list[str]:
    from oddstar.analysis.known_columns import usual_columns

    return list(dict.fromkeys([*first, *(_names(columns) or usual_columns(atlas))]))
