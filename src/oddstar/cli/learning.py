"""The commands that learn from a few stars: more like them, the queue, classes and estimates."""

import shlex
from typing import Annotated

import typer

from oddstar.cli import options
from oddstar.cli.opening import noting_missing, open_atlas
from oddstar.cli.printing import print_table, printable
from oddstar.errors import InputError
from oddstar.progress import say

commands = typer.Typer()

Count = Annotated[int, typer.Option("-n", help="How many stars.")]

_STRETCHES_SHOWN = 5


@commands.command()
def more_like(
    atlas: options.AtlasPath,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID...]", help="The examples.")] = None,
    where: Annotated[
        str, typer.Option(metavar="CUT", help="Examples by a cut, such as \"in_group('be')\".")
    ] = "",
    n: Count = 20,
    out: options.OutFile = None,
    force: options.Force = False,
) -> None:
    """List the stars most like some examples, be it by type, by a residual feature or by both."""
    from oddstar.store.provenance import write

    if bool(ids) == bool(where):
        raise InputError("Give the examples either by their ids or by --where CUT.")
    opened = open_atlas(atlas)
    table = opened.more_like(ids or noting_missing(opened.select(where)), n).drop("row")
    if out:
        meta = {"content": "the stars most like some examples", "examples": where or ", ".join(ids or ())}
        write(opened.stars, table, out, meta, force=force)
        say(f"Wrote {len(table):,} stars to {out}.")
    else:
        print_table(table)


@commands.command()
def queue(atlas: options.AtlasPath, n: Count = 20, where: options.Where = "") -> None:
    """List the stars to review next, as your labels have taught.

    It learns from the labels "interesting" and "not interesting": see `oddstar labels --help`.
    """
    opened = open_atlas(atlas)
    noting_missing(opened.select(where))
    print_table(opened.queue(where, n).drop("row"))


@commands.command()
def classify(
    atlas: options.AtlasPath,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The class. Its column is p_NAME.")],
    examples: Annotated[
        str | None, typer.Option(metavar="CUT", help="Stars of the class. By default, as last time.")
    ] = None,
    counterexamples: Annotated[str | None, typer.Option(metavar="CUT", help="Stars that are not.")] = None,
) -> None:
    """Give every star its probability of being of a class.

    Stars that you have labeled NAME are examples too, and those of any other class are counterexamples. Label
    the doubtful stars that it lists, and run it again.
    """
    opened = open_atlas(atlas, write=True)
    for cut in filter(None, (examples, counterexamples)):
        noting_missing(opened.select(cut))
    found = opened.classify(name, examples, counterexamples)
    print(found.summary, "\nThe wavelengths that decide (nm):", sep="\n")
    print_table(found.wavelengths.sort("share", descending=True).head(_STRETCHES_SHOWN))
    print("\nMost doubtful:", printable(shlex.join(map(str, found.doubtful))))


@commands.command()
def estimate(
    atlas: options.AtlasPath,
    columns: Annotated[list[str], typer.Argument(metavar="COLUMN...", help="Columns that some stars have.")],
) -> None:
    """Carry columns to all stars, as COLUMN_estimate with its _error and _outside."""
    import polars as pl

    opened = open_atlas(atlas, write=True)
    opened.table(columns=columns)  # Refuse a wrong name before the long work.
    print_table(pl.DataFrame([vars(opened.estimate(column)) for column in columns]).drop("columns"))
