"""The command that shows oddstar at work on a simulated survey."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from oddstar.cli import options
from oddstar.cli.compiling import announce_compiling
from oddstar.errors import InputError
from oddstar.metric.settings import MIN_STARS
from oddstar.progress import say, track

commands = typer.Typer()


@commands.command()
def demo(
    stars: Annotated[int, typer.Option(min=MIN_STARS, help="How many stars to simulate.")] = 5000,
    out: Annotated[Path, typer.Option("-o", "--out", metavar="ATLAS", help="Where to build.")] = Path(
        "oddstar-demo"
    ),
    serve: Annotated[bool, typer.Option(help="Serve the portal afterward.")] = True,
    browser: Annotated[bool, typer.Option(help="Open the portal in a browser.")] = True,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="By default, as for serve.")] = None,
    seed: options.Seed = 0,
) -> None:
    """Simulate a survey, build its atlas and open it. Needs no network."""
    from oddstar.pipeline.publish import previous_manifest
    from oddstar.pipeline.run import build_atlas
    from oddstar.simulate.writing import write_survey

    earlier = previous_manifest(out)
    if earlier and not earlier.origin.simulated:
        raise InputError(
            f"{out} is an atlas of real spectra, which the demo would replace. Give -o a new folder."
        )
    with tempfile.TemporaryDirectory(prefix="oddstar-demo-") as scratch, announce_compiling():
        survey = Path(scratch, "simulated.npz")
        with track(f"Simulating {stars:,} stars", stars) as advance:
            write_survey(survey, stars, seed, advance=advance)
        build_atlas(survey, out, seed=seed, replace=True, forget="all")
    say(f"The atlas of simulated stars is in {out}.")
    if serve:
        from oddstar.portal import server

        server.serve(out, port=port, browser=browser)
