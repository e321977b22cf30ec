"""The command that gives a sample's completeness and purity."""

import shlex
from typing import Annotated

import typer

from oddstar.cli import options
from oddstar.cli.opening import open_atlas
from oddstar.cli.printing import print_table, printable
from oddstar.errors import InputError
from oddstar.progress import say

commands = typer.Typer()


@commands.command()
def audit(
    atlas: options.AtlasPath,
    where: Annotated[str, typer.Option(metavar="CUT", help='The sample, as in "p_emitter > 0.5".')],
    line: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="NM FWHM", help="Inject a Gaussian line; both in vacuum nm."),
    ] = None,
    companion: Annotated[
        float | None, typer.Option(metavar="KM/S", help="Inject another star at this velocity.")
    ] = None,
    strengths: Annotated[
        str | None,
        typer.Option(metavar="A,B,...", help="Of the feature. A line's are negative for absorption."),
    ] = None,
    known: Annotated[
        str | None, typer.Option(metavar="CUT", help="Stars that belong, to count those found.")
    ] = None,
    star_class: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Judge purity by this class in your labels, not by thumbs."),
    ] = None,
    trials: Annotated[int, typer.Option(help="Stars to inject at each strength.")] = 600,
    draw: Annotated[int, typer.Option(help="Stars to draw for review.")] = 50,
    seed: Annotated[int, typer.Option(help="Of that draw.")] = 0,
    save: Annotated[str | None, typer.Option(metavar="NAME", help="Save the drawn stars as a group.")] = None,
    out: options.OutFile = None,
    force: options.Force = False,
) -> None:
    """Measure how complete and how pure a sample is.

    Completeness: a feature is written into other stars' spectra, which then meet the same scores and cut.
    By default it is the sample's mean residual. Purity: give the drawn stars a thumb up or down, and run it
    again.
    """
    from oddstar.store.provenance import check, write

    try:
        levels = None if strengths is None else [float(word) for word in strengths.split(",")]
    except ValueError:
        raise InputError("--strengths takes numbers with commas between, such as 0.1,0.2,0.5.") from None
    opened = open_atlas(atlas, write=bool(save))
    if out:
        check(opened.stars, out, force=force)
    found = opened.select(where).audit(
        line=line,
        companion=companion,
        strengths=levels,
        known=known,
        star_class=star_class,
        trials=trials,
        draw=draw,
        seed=seed,
    )
    if save:
        drawn = opened.select(found.drawn_cut)
        if save not in list(opened.groups) or (opened.groups[save].mask != drawn.mask).any():
            opened.groups.save(save, drawn)
    print_table(found.completeness)
    print(f"\n{printable(found.summary)}")
    if len(found.unreviewed):
        print("\nTo review:", printable(shlex.join(map(str, found.unreviewed))))
    if out:
        write(
            opened.stars,
            found.completeness,
            out,
            {"selection": found.cut, "audit": found.summary},
            force=force,
        )
        say(f"Wrote the completeness to {out}.")
