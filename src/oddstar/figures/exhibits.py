"""The things that a report is made of. All their text is plain; each output format escapes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from oddstar.figures.drawing.boxes import Box


@dataclass(frozen=True)
class Plate:
    """A numbered figure, ready to be drawn."""

    number: str
    """That of its counterpart in the paper, or ``"A1"`` and so on if it has none."""
    caption: str
    inches: tuple[float, float]
    draw: Callable[[Box], object]

    @property
    def stem(self) -> str:
        """The name of its files."""
        return f"figure-{self.number.lower():0>2}"


@dataclass(frozen=True)
class Omission:
    """Figures whose inputs are absent."""

    figures: str
    reason: str
    remedy: str = ""
    """For whoever makes the report, and not on the page."""


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    files: Sequence[str] = ()
    """Where it is saved too."""
    links: Sequence[str] = ()
    """For its first rows, the `Card` that each leads to."""


@dataclass(frozen=True)
class Card:
    """One star's picture with its explanation. It is only on the page."""

    anchor: str
    title: str
    verdict: str
    lines: Sequence[str]
    inches: tuple[float, float]
    draw: Callable[[Box], object]


@dataclass(frozen=True)
class Code:
    """A cut, to be copied as it is."""

    text: str


Exhibit = Plate | Omission | Table | Card | Code | str
"""Bare text is a paragraph."""


@dataclass(frozen=True)
class Section:
    title: str
    exhibits: Sequence[Exhibit]


@dataclass(frozen=True)
class Contents:
    """A whole report, ready to be drawn."""

    title: str
    opening: str
    sections: Sequence[Section]
    tables: Mapping[str, bytes]
    """Files by name."""

    @property
    def exhibits(self) -> list[Exhibit]:
        return [exhibit for section in self.sections for exhibit in section.exhibits]


def number(value: float | None, form: str) -> str:
    """A table's cell for a number that may be missing."""
    return "" if value is None or value != value else format(value, form)
