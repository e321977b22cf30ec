"""Remake what comes from docs/tutorial.md: its printed results and pictures, and the notebook.

uv run --group test python -m scripts.tutorial

A ``python`` block may be followed by a ``text`` block, which gets what it prints, and by a picture, which
gets what it draws.
"""

import io
import re
import tempfile
import textwrap
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import Any
from unittest.mock import patch

import matplotlib.pyplot as plt
import nbformat
from nbformat import v4
from PIL import Image

from oddstar.portal.access import Access
from oddstar.portal.server import Server
from tests.portal.browsing import Visit, chromium

DOCS = Path(__file__).resolve().parent.parent / "docs"
PAGE, NOTEBOOK = DOCS / "tutorial.md", DOCS / "tutorial.ipynb"

_STEP = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?P<printed>\n```text\n.*?^```\n)?"
    r"(?P<picture>\n!\[[^\n]*\]\((?P<file>[^)]*)\)\n)?",
    re.MULTILINE | re.DOTALL,
)


def notebook(page: str) -> str:
    """The page as a notebook that has not been run."""
    cells, end = [], 0
    for step in _STEP.finditer(page):
        cells += [
            v4.new_markdown_cell(page[end : step.start()].strip()),
            v4.new_code_cell(step["code"].strip()),
        ]
        end = step.end()
    cells.append(v4.new_markdown_cell(page[end:].strip()))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"  # They are random by default.
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.writes(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})) + "\n"


def with_results(page: str) -> str:
    """Run the page's steps, save their pictures, and give the page with what they printed."""
    variables: dict[str, Any] = {}

    def run(step: re.Match[str]) -> str:
        with redirect_stdout(io.StringIO()) as out, patch.object(plt, "show"):
            exec(step["code"], variables)
        if step["picture"]:
            plt.savefig(drawn := io.BytesIO(), dpi=100)
            save_small(drawn, DOCS / step["file"])
        lines = "\n".join(textwrap.fill(line, 100) for line in out.getvalue().splitlines())
        printed = f"\n```text\n{lines}\n```\n" if step["printed"] else ""
        return f"```python\n{step['code']}```\n{printed}{step['picture'] or ''}"

    return _STEP.sub(run, page)


def photograph_portal(atlas: Path) -> None:
    with Server(atlas, Access()) as server, chromium() as browser:
        visit = Visit(browser.new_context(viewport={"width": 1440, "height": 900}), server.link)
        if visit.faults:
            raise SystemExit(visit.faults[0])
        save_small(io.BytesIO(visit.page.screenshot()), DOCS / "images" / "portal.png")


def save_small(picture: io.BytesIO, path: Path) -> None:
    """With a palette, a PNG takes a third of the room."""
    Image.open(picture).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=3).save(
        path, optimize=True
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        page = with_results(PAGE.read_text(encoding="utf-8"))
        PAGE.write_text(page, encoding="utf-8", newline="\n")
        NOTEBOOK.write_text(notebook(page), encoding="utf-8", newline="\n")
        photograph_portal(Path("mock-atlas").resolve())


if __name__ == "__main__":
    main()
