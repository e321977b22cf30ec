"""The commands that make or change an atlas, and the one that scores new spectra against it."""

from pathlib import Path
from typing import Annotated, Any

import typer

import oddstar
from oddstar.cli import options
from oddstar.cli.compiling import announce_compiling
from oddstar.cli.printing import print_table, printable
from oddstar.metric.settings import ForestSettings, MapSettings
from oddstar.progress import say

commands = typer.Typer()


def _setting(help: str, default: object, *flag: str) -> Any:
    """An option whose default the library supplies."""
    return typer.Option(*flag, help=help, show_default=str(default))


MapNeighbors = Annotated[
    int | None,
    _setting("Size of each star's neighborhood on the map.", MapSettings.neighbors, "--map-neighbors"),
]
MinDist = Annotated[float | None, _setting("How closely the map may pack stars.", MapSettings.min_dist)]
MapStars = Annotated[
    int | None, _setting("Most stars that shape the map. The rest are placed on it.", MapSettings.max_fit)
]


@commands.command()
def build(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="INPUT", help="Spectra: files, folders or zips. By default, the last build's."
        ),
    ] = None,
    *,
    path: Annotated[Path, typer.Option("-o", "--out", metavar="ATLAS", help="A new folder, or an atlas.")],
    add: Annotated[
        bool, typer.Option("--add", help="Keep the atlas's inputs and catalogs, and add these.")
    ] = False,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Go ahead even if inputs or most stars leave, or labeled ids change."),
    ] = False,
    forget: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OPTION", help="Put a remembered option, or all, back to its default; repeatable."
        ),
    ] = None,
    catalog: options.CatalogFile = None,
    id_column: options.IdColumn = None,
    window: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="LO HI", help="Vacuum nm. By default the paper's, or what 95% of spectra cover."
        ),
    ] = None,
    mask: Annotated[
        list[tuple[float, float]] | None,
        typer.Option(metavar="LO HI", help="Leave out this range, in vacuum nm; repeatable."),
    ] = None,
    min_snr: Annotated[float | None, typer.Option(help="By default 50 for Gaia RVS, else no cut.")] = None,
    normalize: options.HowToNormalize = None,
    rest_frame: Annotated[
        bool | None, typer.Option(help="Shift by velocity. By default, formats in the observed frame are.")
    ] = None,
    velocity_column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Shift by this catalog column: km/s, or z for redshift."),
    ] = None,
    min_parallax_over_error: Annotated[
        float | None, _setting("Below this, abs_g and galactic_x/y/z are empty.", 5)
    ] = None,
    air: options.Air = None,
    wavelength_unit: options.WavelengthUnit = None,
    grid: options.Grid = None,
    columns: options.Columns = None,
    hdu: options.Hdu = None,
    wavelengths: options.Wavelengths = None,
    skip_bad: options.SkipBad = None,
    trees: Annotated[int | None, _setting("Trees in the forest.", ForestSettings.trees)] = None,
    max_features: Annotated[
        float | None, _setting("Share of the bins tried at each split.", ForestSettings.max_features)
    ] = None,
    min_samples_split: Annotated[
        int | None, _setting("A node with fewer rows becomes a leaf.", ForestSettings.min_samples_split)
    ] = None,
    max_real: Annotated[
        int | None, _setting("Most real spectra to train on.", ForestSettings.max_real)
    ] = None,
    fake_share: Annotated[
        float | None, _setting("Fakes for each real one.", ForestSettings.fake_share)
    ] = None,
    map_name: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The map that the next three options are for. Others are kept."),
    ] = None,
    neighbors: MapNeighbors = None,
    min_dist: MinDist = None,
    max_fit: MapStars = None,
    seed: Annotated[int | None, _setting("The same seed gives the same atlas.", 0)] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, which shares the disk.")
    ] = None,
) -> None:
    """Build an atlas from spectra, or bring one up to date. It remembers the options of its last build."""
    keywords = dict(locals())
    try:
        with announce_compiling():
            oddstar.build(**keywords)
    except KeyboardInterrupt:
        say("Stopped. Finished work is kept, and the same command carries on.")
        raise
    say(f"The atlas is in {path}. Open it with `oddstar serve`, or list its oddest stars with `oddstar top`.")


@commands.command("map")
def map_(
    atlas: options.AtlasPath,
    name: Annotated[str, typer.Argument(help="The map's name. Its columns are map_x_NAME and map_y_NAME.")],
    neighbors: MapNeighbors = None,
    min_dist: MinDist = None,
    max_fit: MapStars = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the map instead.")] = False,
) -> None:
    """Add another map to an atlas, or change or remove one."""
    from oddstar.pipeline.run import change_map
    from oddstar.pipeline.settings import settings_from

    settings = settings_from({"neighbors": neighbors, "min_dist": min_dist, "max_fit": max_fit})
    change_map(atlas, name, None if remove else settings.map)


@commands.command()
def recipe(
    atlas: options.AtlasPath,
    into: Annotated[Path | None, typer.Option(metavar="DIR", help="Build there, and not in place.")] = None,
) -> None:
    """Print the commands that make an atlas and its columns again."""
    print(*map(printable, oddstar.open(atlas, read_only=True).recipe(into).split("\n")), sep="\n")


@commands.command()
def score(
    atlas: options.AtlasPath,
    inputs: options.InputPaths,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="Write all columns, as export does.")
    ] = None,
    resample: Annotated[bool, typer.Option("--resample", help="Accept spectra on another grid.")] = False,
    neighbors: Annotated[int, typer.Option("-k", "--neighbors", help="Nearest stars to list.")] = 5,
    catalog: options.CatalogFile = None,
    id_column: options.IdColumn = None,
    normalize: options.HowToNormalize = None,
    air: options.Air = None,
    wavelength_unit: options.WavelengthUnit = None,
    grid: options.Grid = None,
    columns: options.Columns = None,
    hdu: options.Hdu = None,
    wavelengths: options.Wavelengths = None,
    skip_bad: options.SkipBad = False,
    force: options.Force = False,
) -> None:
    """Judge new spectra against a built atlas."""
    keywords = dict(locals())
    table = oddstar.open(keywords.pop("atlas"), read_only=True).score(**keywords)
    if out is None:
        hidden = ["designation", "snr_source", *["problem"] * table["problem"].is_null().all()]
        print_table(table.drop(hidden, strict=False))
    else:
        say(f"Wrote {len(table):,} stars to {out}")
