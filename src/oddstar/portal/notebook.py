"""The portal inside a notebook."""

from __future__ import annotations

import html
import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlencode

from oddstar.atlas.atlas import Atlas
from oddstar.atlas.selection import Selection
from oddstar.portal.access import Access
from oddstar.portal.server import Server


class Portal:
    """A running portal. As the last value of a notebook's cell, it shows the page."""

    def __init__(self, server: Server, url: str, height: int) -> None:
        self._server = server
        self._height = height
        self.url = url
        """The page's address. It holds the token, so keep it to yourself while the portal runs."""

    @property
    def selection(self) -> Selection:
        """The stars that are selected on the page now."""
        served = self._server.served
        return served.current().select(served.notebook_cut)

    def close(self) -> None:
        """Stop the server. It also stops with the notebook's kernel."""
        self._server.close()

    def __repr__(self) -> str:
        return f"<Portal at {self.url}>"

    def _repr_html_(self) -> str:
        size = f'width="100%" height="{self._height}" style="border: 0"'
        return (
            f'<iframe src="{html.escape(self.url)}" title="oddstar" {size} allow="clipboard-write"></iframe>'
        )


def show(
    atlas: Atlas | Selection | str | os.PathLike[str],
    *,
    height: int = 760,
    proxy: str | None = None,
    allow_hosts: Sequence[str] = (),
) -> Portal:
    """Show an atlas's portal in a notebook. ``portal.selection`` is then what is selected in it.

    Parameters
    ----------
    atlas : an atlas, its folder, or a selection to start from. If it is read-only, so is the portal.
    height : in pixels
    proxy, allow_hosts : for a kernel on another machine, the address at which the browser reaches the
        kernel's ports, such as ``"/user/me/proxy/{port}/"``, and the host name in the browser's address bar
    """
    cut = atlas.expression if isinstance(atlas, Selection) else ""
    if isinstance(atlas, Atlas | Selection):
        path, read_only = atlas.columns.stars.path, not atlas.columns.work.writable
    else:
        path, read_only = Path(atlas), False
    access = Access(read_only=read_only, public_names=tuple(allow_hosts), embedded=True)
    server = Server(path, access)
    server.served.notebook_cut = cut
    address = server.url if proxy is None else proxy.replace("{port}", str(server.port))
    return Portal(server, f"{address}#{urlencode({'token': access.token, 'where': cut})}", height)
