"""The commands that make or change an atlas, and the one that scores new spectra against it."""

from pathlib import Path
from typing import Annotated

import typer

from oddstar.cli import options
from oddstar.cli.compiling import announce_compiling
from oddstar.cli.printing import print_table
from oddstar.metric.settings import ForestSettings, MapSettings
from oddstar.progress import say

commands = typer.Typer()

MapNeighbors = Annotated[int, typer.Option(help="Size of each star's neighborhood on the map.")]
MinDist = Annotated[float, typer.Option(help="How closely the map may pack stars.")]
MapStars = Annotated[int, typer.Option(help="Most stars that shape the map. The rest are placed on it.")]


@commands.command()
def build(
    inputs: options.InputPaths,
    out: Annotated[Path, typer.Option("-o", "--out", metavar="ATLAS", help="A new folder, or an atlas.")],
    catalog: options.CatalogFile = None,
    id_column: options.IdColumn = None,
    window: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="LO HI", help="Vacuum nm. By default the paper's, or what 95% of spectra cover."
        ),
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
        float, typer.Option(help="Below this, abs_g and galactic_x/y/z are empty.")
    ] = 5.0,
    air: options.Air = None,
    wavelength_unit: options.WavelengthUnit = None,
    grid: options.Grid = None,
    skip_bad: options.SkipBad = False,
    trees: Annotated[int, typer.Option(help="Trees in the forest.")] = ForestSettings.trees,
    max_features: Annotated[
        float, typer.Option(help="Share of the bins tried at each split.")
    ] = ForestSettings.max_features,
    min_samples_split: Annotated[
        int, typer.Option(help="A node with fewer rows becomes a leaf.")
    ] = ForestSettings.min_samples_split,
    max_real: Annotated[int, typer.Option(help="Most real spectra to train on.")] = ForestSettings.max_real,
    fake_share: Annotated[float, typer.Option(help="Fakes for each real one.")] = ForestSettings.fake_share,
    map_name: Annotated[
        str,
        typer.Option(metavar="NAME", help="The map that the next three options are for. Others are kept."),
    ] = "default",
    map_neighbors: MapNeighbors = MapSettings.neighbors,
    min_dist: MinDist = MapSettings.min_dist,
    max_fit: MapStars = MapSettings.max_fit,
    seed: options.Seed = 0,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, which shares the disk.")
    ] = None,
) -> None:
    """Build an atlas from spectra, or bring one up to date."""
    from oddstar.formats.reading import ReadOptions
    from oddstar.pipeline.run import build_atlas
    from oddstar.pipeline.settings import BuildSettings

    settings = BuildSettings(
        catalog=catalog,
        id_column=id_column,
        window=window,
        min_snr=min_snr,
        normalize=normalize,
        rest_frame=rest_frame,
        velocity_column=velocity_column,
        min_parallax_over_error=min_parallax_over_error,
        read=ReadOptions(air=air, wavelength_unit=wavelength_unit, grid=grid, skip_bad=skip_bad),
        forest=ForestSettings(trees, max_features, min_samples_split, max_real, fake_share),
        map=MapSettings(map_neighbors, min_dist, max_fit),
        map_name=map_name,
        seed=seed,
        scheduler=scheduler,
    )
    try:
        with announce_compiling():
            build_atlas(inputs, out, settings)
    except KeyboardInterrupt:
        say("Stopped. Finished work is kept, and the same command carries on.")
        raise
    say(
        f"The atlas is in {out}. Open it with `oddstar serve`, or list its weirdest stars with `oddstar top`."
    )


@commands.command("map")
def map_(
    atlas: options.AtlasPath,
    name: Annotated[str, typer.Argument(help="The map's name. Its columns are map_x_NAME and map_y_NAME.")],
    map_neighbors: MapNeighbors = MapSettings.neighbors,
    min_dist: MinDist = MapSettings.min_dist,
    max_fit: MapStars = MapSettings.max_fit,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the map instead.")] = False,
) -> None:
    """Add another map to an atlas, or change or remove one."""
    from oddstar.pipeline.run import change_map

    change_map(atlas, name, None if remove else MapSettings(map_neighbors, min_dist, max_fit))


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
    skip_bad: options.SkipBad = False,
) -> None:
    """Judge new spectra against a built atlas."""
    from oddstar.atlas.atlas import Atlas
    from oddstar.formats.reading import ReadOptions
    from oddstar.tables.write import table_format, write_table

    if out is not None:
        table_format(out)
    opened = Atlas(atlas)
    stars = opened.stars
    table = opened.score(
        inputs,
        resample=resample,
        neighbors=neighbors,
        catalog=catalog,
        id_column=id_column,
        normalize=normalize,
        read=ReadOptions(air=air, wavelength_unit=wavelength_unit, grid=grid, skip_bad=skip_bad),
    )
    if out is None:
        hidden = ["designation", "snr_source", *["problem"] * table["problem"].is_null().all()]
        print_table(table.drop(hidden, strict=False))
        return
    meta = {
        "scored_against": f"{stars.path.name} ({len(stars):,} stars, {stars.origin.survey})",
        "build_id": stars.build_id,
    }
    write_table(table, out, meta=meta)
    say(f"Wrote {len(table):,} stars to {out}")
