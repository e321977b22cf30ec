"""Turning a drawing into PNG or PDF."""

import io
import struct
import threading
from collections.abc import Callable, Sequence
from typing import Any, Literal

import matplotlib
import numpy as np
from isal import isal_zlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray

from oddstar.figures.drawing.boxes import Box
from oddstar.figures.drawing.style import DPI, SETTINGS

Format = Literal["png", "pdf"]

_DRAWING = threading.Lock()
"""Matplotlib's settings, fonts and formula parser are shared by all threads."""
_SETTINGS: Any = {name: value for name, value in matplotlib.rcParamsDefault.items() if name != "backend"}
_SETTINGS |= SETTINGS


def render(
    draw: Callable[[Box], object],
    inches: tuple[float, float],
    formats: Sequence[Format],
    *,
    simulated: bool = False,
    dpi: int = DPI,
) -> list[bytes]:
    """Let `draw` fill a new figure, and return its file in each format. Safe to call from any thread."""
    with _DRAWING, matplotlib.rc_context(_SETTINGS):
        figure = Figure(inches, dpi=dpi)
        box = Box(figure, 0, 0, *inches).inset(top=0.04)
        if simulated:
            box.text(box.width - 0.04, 0.04, "Simulated data", 7, color="#b2182b", ha="right")
        draw(box.inset(bottom=0.1 * simulated))
        return [_png(figure) if format == "png" else _pdf(figure) for format in formats]


def _pdf(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return file.getvalue()


def _png(figure: Figure) -> bytes:
    """Matplotlib's own writer takes ten times as long, for a file of the same size."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels: NDArray[np.uint8] = np.asarray(canvas.buffer_rgba())
    height, width, _ = pixels.shape
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))  # Each starts with 0, for no filter.
    per_meter = round(figure.dpi / 0.0254)
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0),
        b"pHYs" + struct.pack(">IIB", per_meter, per_meter, 1),
        b"IDAT" + isal_zlib.compress(rows.data, 2),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", isal_zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
