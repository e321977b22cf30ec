"""Text that is drawn letter for letter, in a font that has its letters."""

import re
import textwrap
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from oddstar.figures.drawing.style import FONT

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Formula(str):
    """A label of ours in which Matplotlib may read ``$...$``. Any other text is shown as it is."""


def width_of(text: str, points: float) -> float:
    """The length of a line of text, in inches."""
    return sum(_glyph(character)[1] for character in text) * points / 72


def fitted(text: str, points: float, inches: float) -> str:
    """Text on one line, cut short if it would be longer than `inches`."""
    if isinstance(text, Formula):
        return text
    line = _CONTROLS.sub(" ", text[:300])
    while len(line) > 1 and width_of(line, points) > inches:
        line = line[:-2] + "…"
    return line


def wrapped(text: str, points: float, inches: float) -> list[str]:
    """Text as lines of about `inches`."""
    return textwrap.wrap(text, max(int(inches * 72 / (0.46 * points)), 1), max_lines=4, placeholder="…")


def families(text: str) -> list[str]:
    """The usual font, then any installed ones that have the letters which it lacks."""
    return list(dict.fromkeys([FONT, *(_glyph(character)[0] for character in text)]))


@cache
def _glyph(character: str) -> tuple[str, float]:
    """The family of the font that draws a character, and its width over the font's size."""
    font = _open(font_manager.findfont(FONT))
    if character.isprintable() and not font.get_char_index(ord(character)):
        font = _installed_font(character) or font
    index = font.get_char_index(ord(character))
    return font.family_name, font.load_glyph(index).linearHoriAdvance / 65536 / _SIZE if index else 1


_SIZE = 100


@cache
def _open(path: str) -> FT2Font:
    font = FT2Font(path)
    font.set_size(_SIZE, 72)
    return font


def _installed_font(character: str) -> FT2Font | None:
    # Matplotlib's own list of fonts lacks those installed since its first use.
    for path in (font_manager.findfont("DejaVu Sans"), *sorted(font_manager.findSystemFonts())):
        with suppress(RuntimeError, OSError, NotImplementedError):  # A damaged font, or one of bitmaps.
            font = FT2Font(path)
            if font.scalable and font.get_char_index(ord(character)):
                font_manager.fontManager.addfont(path)
                return _open(path)
    return None
