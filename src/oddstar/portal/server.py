"""Running the portal on a port."""

import os
import re
import socket
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import uvicorn

from oddstar.errors import InputError
from oddstar.portal.access import Access
from oddstar.portal.app import create_app
from oddstar.portal.launching import open_in_browser
from oddstar.portal.session import Served
from oddstar.portal.warming import summarize_meanwhile, warm_up
from oddstar.progress import say

DEFAULT_PORT = 8642


class Server:
    """A portal that runs on a thread of this process from its creation until `close`.

    `port` 0 takes any free port; None takes `DEFAULT_PORT` if it is free, and any other if not.
    """

    def __init__(self, path: str | os.PathLike[str], access: Access, port: int | None = 0) -> None:
        self.access = access
        self.served = Served(Path(path), access)
        app = create_app(self.served, access)
        self._listener = _listen(access.host, port)
        self.port: int = self._listener.getsockname()[1]
        warm_up(self.served.current())
        config = uvicorn.Config(
            app, log_level="warning", ws="none", timeout_keep_alive=75, timeout_graceful_shutdown=2
        )
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._uvicorn.run, args=([self._listener],), daemon=True)
        self._thread.start()

    @property
    def url(self) -> str:
        """The address, without the token."""
        host = socket.gethostname() if self.access.host in ("0.0.0.0", "::") else self.access.host
        return f"http://[{host}]:{self.port}/" if ":" in host else f"http://{host}:{self.port}/"

    @property
    def token_fragment(self) -> str:
        """What the owner adds to the address. Browsers do not send a fragment, so no log holds the token."""
        return "" if self.access.public else f"#token={self.access.token}"

    @property
    def link(self) -> str:
        """The address that opens the page."""
        return self.url + self.token_fragment

    def wait(self) -> None:
        """Block until the server stops. Sleeping, unlike joining, lets Ctrl-C through on every system."""
        while self._thread.is_alive():
            time.sleep(0.2)

    def close(self) -> None:
        """Stop serving."""
        self._uvicorn.should_exit = True
        self._thread.join()
        self._listener.close()  # Uvicorn leaves it open if it is stopped before it has started.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def serve(
    path: str | os.PathLike[str],
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    browser: bool = True,
    read_only: bool = False,
    share_work: bool = False,
    allow_hosts: Sequence[str] = (),
) -> None:
    """Serve an atlas's portal until Ctrl-C, and print its link.

    The link holds a token: ``ODDSTAR_TOKEN`` if set, else a new one. With `read_only` anyone may read without
    it, but sees the atlas's groups, labels and notes only if `share_work`.
    """
    if share_work and not read_only:
        raise InputError("`share_work=True` is for a public portal. Add `read_only=True`.")
    access = Access(host, read_only, share_work, tuple(allow_hosts))
    if token := os.environ.get("ODDSTAR_TOKEN"):
        if not re.fullmatch(r"[A-Za-z0-9_-]{16,}", token):
            raise InputError("ODDSTAR_TOKEN must be at least 16 letters, digits, - or _.")
        access = replace(access, token=token)
    say("Loading the atlas. After an install, this also compiles for a few seconds.")
    with Server(path, access, port) as server:
        print(server.link, flush=True)
        if not access.public:
            say("Whoever has that link can read and change the atlas.")
        elif access.hides_work:
            say("Your groups, labels and notes are hidden. `share_work=True` would show them.")
        say("The portal is running. Ctrl-C stops it.")
        summarize_meanwhile(server.served.current())
        if browser:
            open_in_browser(server.link)
        try:
            server.wait()
        except KeyboardInterrupt:
            say("Stopped.")


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, DEFAULT_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None:
            return _listen(host, 0)
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another with --host or --port."
        ) from error
    # Connections inherit this. Without it, small replies can wait 40 ms for the browser's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
