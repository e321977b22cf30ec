"""The commands that stack, compare and find groups."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from oddstar.cli import options
from oddstar.cli.opening import noting_missing, open_atlas
from oddstar.cli.printing import print_table
from oddstar.errors import InputError
from oddstar.progress import say

commands = typer.Typer()

MapName = Annotated[str | None, typer.Option("--map", metavar="NAME", help="If the atlas has several maps.")]


@commands.command()
def stack(
    atlas: options.AtlasPath,
    file: Annotated[Path, typer.Argument(help="Ends in .csv, .ecsv, .parquet, .fits or .vot.")],
    where: options.Where = "",
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="One spectrum to broaden and resample beside it.")
    ] = None,
    resolving_power: Annotated[
        float | None, typer.Option(metavar="R", help="The survey's, if its files do not tell.")
    ] = None,
    model_resolving_power: Annotated[
        float | None, typer.Option(metavar="R", help="The model's, if it is not infinitely sharp.")
    ] = None,
    match: Annotated[
        Literal["continuum", "median", "none"], typer.Option(help="What of the stack to scale the model to.")
    ] = "continuum",
    air: options.Air = None,
    wavelength_unit: options.WavelengthUnit = None,
    force: options.Force = False,
) -> None:
    """Write the median spectrum of some stars, and their 2.5th and 97.5th percentiles."""
    selection = noting_missing(open_atlas(atlas).select(where))
    overlay: dict[str, Any] = {}
    if model:
        from oddstar.atlas.stacking import read_model
        from oddstar.store.provenance import check

        check(selection.columns.stars, file, inputs=[model], force=force)
        overlay = {
            "model": read_model(model, air=air, wavelength_unit=wavelength_unit),
            "resolving_power": resolving_power,
            "model_resolving_power": model_resolving_power,
            "match": match,
        }
    selection.export_stack(file, force=force, **overlay)
    say(f"Wrote the stack of {len(selection):,} stars to {file}.")


@commands.command()
def compare(
    atlas: options.AtlasPath,
    cut: Annotated[str, typer.Argument(help="The first group, such as \"in_group('giants')\".")],
    other: Annotated[str | None, typer.Argument(help="The second. By default, all other stars.")] = None,
    n: Annotated[int, typer.Option("-n", min=1, help="How many columns to list.")] = 10,
) -> None:
    """List the columns and wavelengths that set two groups of stars apart."""
    opened = open_atlas(atlas)
    second = None if other is None else noting_missing(opened.select(other))
    comparison = noting_missing(opened.select(cut)).compare(second)
    say(f"{comparison.first.selected:,} stars against {comparison.second.selected:,}.{comparison.sampling}")
    print_table(comparison.columns.select("column", "effect", "significance", "summary").head(n))
    print()
    print_table(comparison.stretches)


@commands.command()
def find_groups(
    atlas: options.AtlasPath,
    where: options.Where = "",
    min_size: Annotated[int | None, typer.Option(metavar="N", help="By default 0.1%, at least 10.")] = None,
    map_name: MapName = None,
    save: Annotated[
        str | None, typer.Option(metavar="NAME", help='Save them as the groups "NAME 1", "NAME 2", ...')
    ] = None,
) -> None:
    """Find the groups that stars form on the map, and say what sets each apart."""
    import polars as pl

    opened = open_atlas(atlas, write=bool(save))
    selection = noting_missing(opened.select(where))
    found = {
        f"{save or ''} {i}".strip(): g for i, g in enumerate(selection.find_groups(min_size, map_name), 1)
    }
    if save:
        if taken := [name for name in opened.groups if name in found]:
            raise InputError(f"There is already a group {taken[0]!r}. Give --save another name.")
        for name, group in found.items():
            opened.groups.save(name, group.selection)
    rows = [(name, len(group.selection), group.description) for name, group in found.items()]
    print_table(pl.DataFrame(rows, ["group", "stars", "description"], orient="row"))
    left = len(selection) - sum(row[1] for row in rows)
    say(f"{left:,} of {len(selection):,} stars are in no group." if found else "These stars do not split.")


@commands.command()
def identical(
    atlas: options.AtlasPath,
    n: Annotated[int, typer.Option("-n", help="How many groups to list.")] = 20,
    min_size: Annotated[int, typer.Option(metavar="N", help="The fewest stars in a group.")] = 2,
) -> None:
    """List the groups of stars that share all their leaves."""
    print_table(open_atlas(atlas).identical_groups(min_size, n))


@commands.command()
def mutual(
    atlas: options.AtlasPath,
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Two or more stars.")],
) -> None:
    """Give the distances among some stars, and their ranks as each other's neighbors."""
    print_table(open_atlas(atlas).mutual_ranks(ids))
