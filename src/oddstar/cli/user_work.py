"""The commands for saved groups, labels and notes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from oddstar.cli import options
from oddstar.cli.opening import noting_missing, open_atlas
from oddstar.cli.printing import print_table
from oddstar.errors import InputError
from oddstar.progress import say, warn

if TYPE_CHECKING:
    from oddstar.atlas.atlas import Atlas

commands = typer.Typer()

_SHOWN_CUT = 70


@commands.command()
def groups(
    atlas: options.AtlasPath,
    save: Annotated[
        str | None, typer.Option(metavar="NAME", help="Save --where or --ids as a group.")
    ] = None,
    where: options.Where = "",
    ids: Annotated[Path | None, typer.Option(metavar="FILE", help="A list or a table of ids.")] = None,
    color: Annotated[str | None, typer.Option(metavar="#RRGGBB", help="The saved group's color.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite a group of that name.")] = False,
    rename: Annotated[tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="Rename a group.")] = None,
    delete: Annotated[str | None, typer.Option(metavar="NAME", help="Delete a group.")] = None,
    restore: Annotated[str | None, typer.Option(metavar="NAME", help="Bring a deleted group back.")] = None,
    out: options.OutFile = None,
    force: options.Force = False,
) -> None:
    """List, save, rename, delete or export the groups of an atlas."""
    import polars as pl

    from oddstar.cuts.text import shortened
    from oddstar.store.provenance import check
    from oddstar.tables.id_lists import read_ids

    if bool(save) != bool(where or ids) or ((color or replace) and not save):
        raise InputError("To save a group, give --save NAME with --where CUT or --ids FILE.")
    opened = _open(atlas, "groups", out, write=bool(save or rename or delete or restore))
    if out:
        check(opened.stars, out, inputs=[ids], force=force)
    if save:
        selection = opened.select(where) & (
            opened.select_ids(read_ids(ids, release=opened.stars.gaia_release)) if ids else opened.select()
        )
        opened.groups.save(save, noting_missing(selection), color, replace=replace)
    if restore:
        opened.groups.restore(restore)
    if rename:
        opened.groups.rename(*rename)
    if out:
        opened.groups.export(out, force=force)
        say(f"Wrote the groups' members to {out}.")
    if delete:  # After the export, which may be meant as its backup.
        opened.groups.delete(delete)
    rows = [
        (g.name, g.size, g.present, g.color, shortened(g.expression, _SHOWN_CUT))
        for g in opened.groups.list()
    ]
    print_table(pl.DataFrame(rows, ["group", "stars", "in_atlas", "color", "cut"], orient="row"))


@commands.command()
def labels(
    atlas: options.AtlasPath,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID...]", help="The stars to label.")] = None,
    label: Annotated[
        str | None, typer.Option(help='A thumb or a class, in place of both; "" clears them.')
    ] = None,
    thumb: Annotated[str | None, typer.Option(help='"interesting" or "not interesting".')] = None,
    star_class: Annotated[str | None, typer.Option(help='Its class, such as "carbon star".')] = None,
    note: Annotated[str | None, typer.Option(help='Its note; "" clears it.')] = None,
    table: Annotated[
        Path | None, typer.Option("--import", metavar="FILE", help="Take labels from a table.")
    ] = None,
    column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Its column of classes or thumbs; by default label or class."),
    ] = None,
    id_column: Annotated[str | None, typer.Option(metavar="NAME", help="Its column of ids.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Let it overwrite labels that differ.")] = False,
    out: options.OutFile = None,
    force: options.Force = False,
) -> None:
    """List, import or export your labels and notes, or change those of some stars."""
    if (not ids) != ({label, thumb, star_class, note} == {None}):
        raise InputError("To label a star, give its id with --label, --thumb, --star-class or --note.")
    if not table and (column or id_column or replace):
        raise InputError("--column, --id-column and --replace go with --import FILE.")
    opened = _open(atlas, "labels", out, write=bool(ids or table))
    if table:
        count = opened.labels.import_table(table, column, id_column=id_column, replace=replace)
        say(f"Changed the labels of {count:,} stars.")
    if ids and len(ids) > 1:
        opened.stars.rows_of(ids)  # Refuse a wrong id before any star is changed.
    for source_id in ids or ():
        opened.labels.set(source_id, label, note, thumb=thumb, star_class=star_class)
    if out:
        opened.labels.export(out, force=force)
        say(f"Wrote the labels and notes to {out}.")
    elif not table:
        print_table(opened.labels.table())


def _open(atlas: Path, content: Literal["groups", "labels"], out: Path | None, *, write: bool) -> "Atlas":
    """The atlas. If it does not open, an export of the user's work is still made, and ends the command."""
    from oddstar.work.rescue import rescue

    try:
        return open_atlas(atlas, write=write)
    except InputError as error:
        if write or out is None or not rescue(atlas, content, out):
            raise
        warn(f"{error}\nWrote the {content} to {out} all the same.")
        raise typer.Exit from None
