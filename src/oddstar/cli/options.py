"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

AtlasPath = Annotated[Path, typer.Argument(metavar="ATLAS", help="The atlas's folder.")]
InputPaths = Annotated[list[Path], typer.Argument(metavar="INPUT", help="Spectra: files, folders or zips.")]
Where = Annotated[str, typer.Option(metavar="CUT", help='Only these stars, as in "abs_g < 3 AND bp_rp < 1".')]
OutFile = Annotated[
    Path | None,
    typer.Option("-o", "--out", metavar="FILE", help="Write .csv, .ecsv, .parquet, .fits or .vot."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace an output file that oddstar did not write.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same atlas.")]

CatalogFile = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE", help="A table to join by id; repeatable. What fetch saved is found unasked."
    ),
]
IdColumn = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="The column of ids: of all catalogs, or of each.")
]
HowToNormalize = Annotated[
    Literal["none", "median", "continuum"] | None,
    typer.Option(help="By default, what the files' format needs."),
]
Air = Annotated[
    bool | None, typer.Option("--air/--vacuum", help="What the wavelengths are, whatever files say.")
]
WavelengthUnit = Annotated[
    str | None, typer.Option(metavar="UNIT", help="Such as nm or angstrom, whatever files say.")
]
Grid = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="FIRST LAST", help="First and last wavelength in nm, for tables that give none."),
]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="ROLE=NAME,...",
        help="Name or number of the id, wavelength, flux, error, ivar, variance, mask, good.",
    ),
]
Hdu = Annotated[str | None, typer.Option(metavar="N", help="Number or name of the FITS extension of flux.")]
Wavelengths = Annotated[Path | None, typer.Option(metavar="FILE", help="One grid for all files of flux.")]
SkipBad = Annotated[
    bool | None, typer.Option("--skip-bad", help="Leave out files that cannot be read, and list them.")
]
