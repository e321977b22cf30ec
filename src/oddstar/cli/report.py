"""The command that writes a report: of a sample, or the paper's figures."""

from pathlib import Path
from typing import Annotated

import typer

from oddstar.cli import options

commands = typer.Typer()


@commands.command()
def report(
    atlas: options.AtlasPath,
    out: Annotated[
        Path, typer.Option("-o", "--out", metavar="DIR", help="A new folder, or that of an earlier report.")
    ],
    where: Annotated[
        str | None,
        typer.Option(metavar="CUT", help="Report on these stars, in place of the paper's figures."),
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="List the sample in this order.")] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B", help="The sample's table has these columns.")
    ] = None,
    names: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The sample's stars go by this column.")
    ] = None,
    spectra: Annotated[int, typer.Option(help="How many of the sample's spectra to draw.")] = 40,
    unit: Annotated[str, typer.Option(help="Show wavelengths in nm, angstrom or micron.")] = "nm",
    notes: Annotated[bool, typer.Option("--notes", help="Put your notes in the table.")] = False,
    model: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A model spectrum for figure 7. Give it once for each, up to six."),
    ] = None,
    air: options.Air = None,
    wavelength_unit: options.WavelengthUnit = None,
    force: options.Force = False,
) -> None:
    """Write a report of a sample, or else the paper's figures: one page, with figures and tables as files."""
    from oddstar.figures import report as reporting

    page = reporting.report(
        atlas,
        out,
        where=where,
        by=by,
        columns=[name.strip() for name in columns.split(",")] if columns else None,
        names=names,
        spectra=spectra,
        unit=unit,
        notes=notes,
        models=model or (),
        air=air,
        wavelength_unit=wavelength_unit,
        force=force,
    )
    print(page)
