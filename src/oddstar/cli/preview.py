"""The command that shows how a file is read."""

from pathlib import Path
from typing import Annotated

import typer

from oddstar.cli import options
from oddstar.cli.printing import print_facts
from oddstar.progress import say

commands = typer.Typer()


@commands.command()
def preview(
    path: Annotated[
        Path, typer.Argument(metavar="FILE", help="Spectra. Of a folder or zip, the first file.")
    ],
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="PNG", help="Draw it, with known lines marked.")
    ] = None,
    air: options.Air = None,
    wavelength_unit: options.WavelengthUnit = None,
    grid: options.Grid = None,
    columns: options.Columns = None,
    hdu: options.Hdu = None,
    wavelengths: options.Wavelengths = None,
    force: options.Force = False,
) -> None:
    """Show how a file is read: what is taken for what, what is assumed and what is left unused."""
    keywords = dict(locals())
    from oddstar.figures import preview as previewing

    print_facts(previewing.preview(**keywords).facts)
    say(
        f"Drew the first spectrum in {out}"
        if out
        else "Add -o preview.png to see it with known lines marked."
    )
