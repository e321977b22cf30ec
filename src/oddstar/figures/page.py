"""Drawing a report, and putting it on one page that needs no other file."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.resources import files as package_files

import jinja2

from oddstar.figures.drawing.files import Format, render
from oddstar.figures.exhibits import Card, Contents, Plate
from oddstar.progress import track

PAGE = "report.html"

_CARD_DPI = 190
_LARGEST_ATTACHED = 5_000_000  # Bytes.


def report_files(contents: Contents, *, simulated: bool, alone: bool = False) -> dict[str, bytes]:
    """The page, the tables and each figure as PNG and PDF, by name.

    With `alone` the page is to travel without the others, so it links to nothing that it does not hold.
    """
    formats: Sequence[Format] = ["png"] if alone else ["png", "pdf"]
    drawn = [exhibit for exhibit in contents.exhibits if isinstance(exhibit, Plate | Card)]
    files, cards = dict(contents.tables), {}
    with track("Drawing", len(drawn)) as advance:
        for one in drawn:
            if isinstance(one, Card):
                (cards[f"{one.anchor}.png"],) = render(
                    one.draw, one.inches, ["png"], simulated=simulated, dpi=_CARD_DPI
                )
            else:
                pictures = render(one.draw, one.inches, formats, simulated=simulated)
                files |= {f"{one.stem}.{kind}": data for kind, data in zip(formats, pictures, strict=True)}
            advance(1)
    return files | {PAGE: _page(contents, files | cards, simulated, alone).encode()}


def _page(contents: Contents, files: Mapping[str, bytes], simulated: bool, alone: bool) -> str:
    def embedded(name: str) -> str:
        return base64.b64encode(files[name]).decode()

    def address(name: str) -> str:
        if name in contents.tables and len(files[name]) <= _LARGEST_ATTACHED:
            return f"data:application/octet-stream;base64,{embedded(name)}"
        return "" if alone else name

    folder = package_files("oddstar.figures")
    script = (folder / "sorting.js").read_text(encoding="utf-8")
    pages = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return pages.from_string((folder / PAGE).read_text(encoding="utf-8")).render(
        contents=contents,
        simulated=simulated,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        kind=lambda exhibit: type(exhibit).__name__,
        embedded=embedded,
        address=address,
    )
