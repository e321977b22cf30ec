"""The command that makes a mock survey."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def simulate(
    out: Annotated[
        Path, typer.Argument(help="A name ending in .npz for one file; else a new folder of Gaia bulk files.")
    ],
    stars: Annotated[int, typer.Option(help="How many stars.")] = 20_000,
    seed: Annotated[int, typer.Option(help="The same seed gives the same survey.")] = 0,
    min_snr: Annotated[float, typer.Option(help="Lowest S/N. Gaia publishes spectra down to 20.")] = 50,
    defects: Annotated[
        bool, typer.Option("--defects", help="Add cosmic rays, sky residuals, ripples and the like.")
    ] = False,
    rare_classes: Annotated[bool, typer.Option("--rare-classes", help="Add two classes of 2% each.")] = False,
) -> None:
    """Make a mock Gaia RVS survey, with planted rare stars and their truth."""
    from oddstar.progress import say, track
    from oddstar.simulate.population import RARE_EVERY
    from oddstar.simulate.writing import write_survey

    with track("Simulating", stars) as advance:
        write_survey(
            out, stars, seed, min_snr=min_snr, defects=defects, rare_classes=rare_classes, advance=advance
        )
    rare = f"{stars // RARE_EVERY:,} rare ones" + ", and the members of rare classes" * rare_classes
    say(f"Wrote {stars:,} simulated stars to {out}. The column `truth` marks the {rare}.")
