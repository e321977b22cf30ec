"""The command that serves the portal."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def serve(
    atlas: Annotated[Path, typer.Argument(help="The atlas's folder.")],
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default 8642, or any free port if that is taken.")
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open the portal in a browser.")] = True,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Open to anyone, without the token; changes nothing.")
    ] = False,
    share_work: Annotated[
        bool, typer.Option("--share-work", help="With --read-only, show your groups, labels and notes too.")
    ] = False,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A public host name, as behind a proxy."),
    ] = None,
) -> None:
    """Explore an atlas in the browser."""
    from oddstar.portal import server

    server.serve(
        atlas,
        host=host,
        port=port,
        browser=browser,
        read_only=read_only,
        share_work=share_work,
        allow_hosts=allow_host or (),
    )
