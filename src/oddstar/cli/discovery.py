"""The commands that say what is odd about stars."""

from pathlib import Path
from typing import Annotated

import typer

from oddstar.cli import options
from oddstar.cli.opening import open_atlas
from oddstar.cli.printing import print_table, printable
from oddstar.errors import InputError
from oddstar.progress import say

commands = typer.Typer()

Star = Annotated[str, typer.Argument(metavar="ID", help="A star of the atlas.")]


@commands.command()
def explain(
    atlas: options.AtlasPath,
    source_id: Star,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", metavar="FILE", help="Write its spectrum and the expected one."),
    ] = None,
    force: options.Force = False,
) -> None:
    """Say why a star is odd, or that it is not."""
    from oddstar.store.provenance import write

    opened = open_atlas(atlas)
    found = opened.explain(source_id)
    star = opened.stars.table([opened.row_of(source_id)]).row(0, named=True)
    name = star["source_id"]
    print(printable(str(name)))
    for score in sorted(set(opened.scores) - {"weirdness"}):
        title, rank = f"{score.capitalize()}:", star[f"{score}_rank"]
        print(f"{title:10} {star[score]:.1f}, rank {rank:,} of {len(opened):,}")
    margin = "" if star["weirdness_error"] is None else f" +/- {star['weirdness_error']:.3f}"
    rank, best, worst = (star[f"weirdness_rank{end}"] for end in ("", "_best", "_worst"))
    print(
        f"Weirdness: {star['weirdness']:.3f}{margin}, rank {rank:,} ({best:,} to {worst:,} with other trees)"
    )
    print(found)
    if out:
        meta = {"content": f"the spectrum of {name} and the expected one", "verdict": found.verdict}
        write(opened.stars, found.table(), out, meta, {"wavelength": "nm"}, force=force)
        say(f"Wrote the spectra to {out}.")


@commands.command()
def families(
    atlas: options.AtlasPath,
    top: Annotated[int, typer.Option(help="How many of the most surprising stars to group.")] = 2000,
    count: Annotated[int, typer.Option(help="Most families.")] = 20,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="Write every star's family.")
    ] = None,
    residuals: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each family's mean residual.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Group the most surprising stars by what is odd about them."""
    import polars as pl

    from oddstar.store.provenance import check, write

    if out and residuals and out.resolve() == residuals.resolve():
        raise InputError("Give -o and --residuals different files.")
    opened = open_atlas(atlas)
    for path in filter(None, (out, residuals)):
        check(opened.stars, path, force=force)
    found = opened.families(top, count)
    if not found:
        say("No star departs significantly from its prediction, so there are no families and no files.")
        return
    rows = [(f.number, len(f), f.median_surprise, f.source_id.item(0), f.description) for f in found]
    print_table(pl.DataFrame(rows, ["family", "stars", "surprise", "typical_star", "oddity"], orient="row"))
    if out:
        members = pl.concat(
            opened.stars.table(f.rows, ["source_id", "surprise"]).with_columns(
                family=f.number, oddity=pl.lit(f.description)
            )
            for f in found
        )
        write(opened.stars, members, out, {"content": "families of outliers"}, force=force)
        say(f"Wrote {len(members):,} stars to {out}.")
    if residuals:
        means = {"wavelength": opened.stars.wavelength} | {f"family_{f.number}": f.residual for f in found}
        meta = {"content": "mean flux minus prediction of each family"}
        write(
            opened.stars,
            pl.DataFrame(means, nan_to_null=True),
            residuals,
            meta,
            {"wavelength": "nm"},
            force=force,
        )
        say(f"Wrote the mean residuals to {residuals}.")
