"""The commands that talk to archives and to other programs."""

from pathlib import Path
from typing import Annotated

import typer

from oddstar.cli import options
from oddstar.cli.printing import print_table
from oddstar.errors import InputError
from oddstar.progress import say

commands = typer.Typer()


@commands.command()
def fetch(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Where to save. A rerun gets what is missing.")
    ],
    files: Annotated[
        int | None, typer.Option(metavar="N", help="N bulk files of about 300 stars, spread over the sky.")
    ] = None,
    ids: Annotated[Path | None, typer.Option(metavar="FILE", help="The stars in a list or a table.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every bulk file: about 20 GB.")] = False,
    id_column: Annotated[str | None, typer.Option(metavar="NAME", help="The table's column of ids.")] = None,
    release: Annotated[str | None, typer.Option(metavar="DR3", help="The Gaia release.")] = None,
    bulk_url: Annotated[str | None, typer.Option(metavar="URL", help="The folder of bulk files.")] = None,
    datalink_url: Annotated[str | None, typer.Option(metavar="URL", help="The service for --ids.")] = None,
    tap_url: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="The catalog's service. Repeat it for mirrors.")
    ] = None,
    downloads: Annotated[int | None, typer.Option(metavar="N", help="Files at once (default 4).")] = None,
) -> None:
    """Download Gaia RVS spectra and their catalog columns."""
    from oddstar.archives.fetch import fetch
    from oddstar.archives.settings import ArchiveSettings

    settings = ArchiveSettings.given(
        release=release and release.upper(),
        bulk_url=bulk_url,
        datalink_url=datalink_url,
        tap_urls=tap_url,
        downloads=downloads,
    )
    got = fetch(folder, files=files, ids=ids, all=everything, id_column=id_column, settings=settings)
    counts = {"bulk files": got.bulk_files, "single spectra": got.single_spectra}
    spectra = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    print(f"{folder} holds {spectra} and a catalog of {got.catalog_rows:,} stars.")


@commands.command()
def crossmatch(
    atlas: options.AtlasPath,
    top: Annotated[
        int | None, typer.Option(metavar="N", help="The N highest stars; 20 if there is no cut either.")
    ] = None,
    where: options.Where = "",
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="What ranks them. By default oddness.")
    ] = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="Ask again for stars with an answer.")] = False,
    simbad_url: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="SIMBAD's TAP service. Repeat it for mirrors.")
    ] = None,
) -> None:
    """Look up SIMBAD's names and types, and keep them in the atlas."""
    from oddstar.archives.settings import ArchiveSettings
    from oddstar.atlas.atlas import Atlas
    from oddstar.atlas.crossmatch import FAILED
    from oddstar.tables.credits import SIMBAD_CREDIT

    settings = ArchiveSettings.given(simbad_urls=simbad_url)
    matches = Atlas(atlas).crossmatch(top, where, by, refresh=refresh, settings=settings)
    if matches.is_empty():
        raise InputError(f"No star of {atlas} meets the cut, so there is nothing to look up.")
    print_table(matches.rename(lambda name: name.removeprefix("simbad_")))
    counts = matches["simbad_status"].value_counts(sort=True)
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.iter_rows())
    if FAILED in matches["simbad_status"]:
        raise InputError(f"The crossmatch is not complete: {summary}.")
    say(f"{summary}.\n{SIMBAD_CREDIT}")


@commands.command()
def send(
    atlas: options.AtlasPath,
    where: options.Where = "",
    name: Annotated[str | None, typer.Option(help="What to call the table; by default, the cut.")] = None,
    to: Annotated[str | None, typer.Option(metavar="PROGRAM", help="Only this one, such as topcat.")] = None,
) -> None:
    """Send the table of stars to TOPCAT or Aladin by SAMP."""
    from oddstar.atlas.atlas import Atlas

    selection = Atlas(atlas, read_only=True).select(where)
    if not len(selection):
        raise InputError(f"No star of {atlas} meets the cut {where!r}, so nothing was sent.")
    receivers = selection.send(name or where or atlas.resolve().name, to)
    say(f"Sent {len(selection):,} stars to {', '.join(receivers)}.")
