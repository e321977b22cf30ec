"""Opening a link that holds a token, without showing it to the computer's other accounts."""

import atexit
import html
import sys
import tempfile
import threading
import webbrowser
from functools import partial
from pathlib import Path

from oddstar.progress import warn

_KEPT_SECONDS = 60


def open_in_browser(link: str) -> None:
    """On Linux anyone can read a browser's command line, so it gets a private file that leads to the link.

    The file lies in the home folder, since a browser that came as a snap can read little else.
    """
    if sys.platform in ("win32", "darwin") or "#token=" not in link:
        webbrowser.open(link)
        return
    try:
        with tempfile.NamedTemporaryFile(
            "w", encoding="utf-8", prefix="oddstar-", suffix=".html", dir=Path.home(), delete=False
        ) as file:
            file.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(link)}">')
    except OSError as error:
        warn(f"Open the link yourself: the home folder takes no file ({error.strerror}).")
        return
    remove = partial(Path(file.name).unlink, missing_ok=True)
    atexit.register(remove)
    timer = threading.Timer(_KEPT_SECONDS, remove)
    timer.daemon = True
    timer.start()
    webbrowser.open(Path(file.name).as_uri())
