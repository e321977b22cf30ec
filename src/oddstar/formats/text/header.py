"""Finding where the numbers start in a text file of spectra, and what the lines above them say."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from oddstar.errors import InputError
from oddstar.formats.column_names import find_roles, is_doubtful, plays_a_part, stated_unit
from oddstar.formats.headers import statement
from oddstar.formats.options import Chosen
from oddstar.formats.units import spectral_unit, unit_name
from oddstar.tables.delimited import SEPARATORS, count_lines
from oddstar.tables.spelling import MISSING_NUMBER, NUMBER

MAX_TITLE_LINES = 200
"""How many lines that are neither comments, cards nor blank may stand above the table."""

_LINE = re.compile(rb"(?:\xef\xbb\xbf)?([^\r\n]*)(?:\r\n?|\n|$)")
_CARD = re.compile(r"(?:#K +(\S+) +(.*)|[#\\ ]*([A-Za-z][\w-]{0,15}) *= *('[^']*'|[^/]*).*)")
_NUMBERED = re.compile(r"(?i)[#%! ]*(?:col(?:umn)?\.? ?)?\(?(\d+)[):.= -]+([^\W\d].*)")
_NOT_A_TITLE = re.compile(r"\s*(#|$|END\s*$|COMMENT|HISTORY)")
_OTHER_COLUMNS = re.compile(r"sky|model|cont|^(time|[mbh]?jd|mag|ra|teff|flux)$")
# No header or row of bare numbers is this long, so the rest of a line need not be looked at.
_LOOK_AT = 50_000


class _Line(NamedTuple):
    text: str
    number: int
    start: int
    end: int

    @property
    def is_comment(self) -> bool:
        return bool(_NOT_A_TITLE.match(self.text) or _CARD.fullmatch(self.text))


@dataclass(frozen=True)
class Header:
    """The layout of a text table."""

    separator: str
    names: tuple[str, ...]
    """As they are written; 1, 2 and so on if `bare`."""
    offset: int
    """The byte at which the rows start."""
    line: int
    """The number of the line that starts there."""
    above: tuple[str, ...] = ()
    """The comments and titles."""
    unit_row: tuple[str, ...] = ()
    bare: bool = False

    @property
    def keys(self) -> list[str]:
        """The names in lower case, with their words joined."""
        return [re.sub(r"(?<=\w) +(?=\w)", "_", name.lower()) for name in self.names]

    @property
    def units(self) -> dict[str, str]:
        named = {key: stated_unit(name) or "" for key, name in zip(self.keys, self.names, strict=True)}
        return named | {key: unit.strip("[]()") for key, unit in zip(self.keys, self.unit_row, strict=False)}

    @property
    def cards(self) -> dict[str, Any]:
        """What lines such as ``CRVAL1 = 5000.`` and ``#K OBJECT Vega`` say."""
        cards: dict[str, Any] = {}
        for found in filter(None, map(_CARD.fullmatch, self.above)):
            key, text = (found[1] or found[3]).upper(), (found[2] or found[4] or "").strip()
            cards[key] = text.strip("'").strip()
            with suppress(ValueError):
                cards[key] = cards[key] if found[1] else int(text) if text.isdecimal() else float(text)
        return cards


def find_header(data: bytes, chosen: Chosen) -> Header:
    """The layout of the table in a file's first bytes. If none is found, that of its first line."""
    above: list[_Line] = []
    titles: list[_Line] = []
    for line in _lines(data, 0, 1):
        if not line.is_comment:
            below = list(
                islice((one for one in _lines(data, line.end, line.number + 1) if not one.is_comment), 3)
            )
            texts = tuple(one.text for one in above)
            for separator in SEPARATORS:
                cells = _cells(line.text, separator)
                if _are_names(cells, chosen) and (separator != " " or _fit(cells, below)):
                    header = Header(separator, tuple(cells), line.end, line.number + 1, texts)
                    return _past_units(header, below[:1], chosen)
                if _are_numbers(cells) and not _is_count(cells, data, line, below):
                    numbers = tuple(map(str, range(1, len(cells) + 1)))
                    return _named_above(
                        Header(separator, numbers, line.start, line.number, texts, (), True), above
                    )
            titles.append(line)
            if len(titles) > MAX_TITLE_LINES:
                break
        above.append(line)
    for separator in SEPARATORS[:-1] if titles else ():
        if len(cells := _cells(titles[0].text, separator)) > 1 and not any(map(_is_number, cells)):
            return Header(separator, tuple(cells), titles[0].end, titles[0].number + 1)
    raise InputError(
        "it holds no spectrum: no line is a row of numbers, and none names a flux column, as `columns=` can."
    )


def _lines(data: bytes, start: int, first: int) -> Iterator[_Line]:
    for number, found in enumerate(_LINE.finditer(data, start), first):
        text = data[found.start(1) : min(found.end(1), found.start(1) + _LOOK_AT)].decode(errors="replace")
        yield _Line(text.strip(" "), number, found.start(1), found.end())


def _cells(line: str, separator: str) -> list[str]:
    """A line's cells, without empty ones at the end."""
    if separator == " ":
        found = re.findall(r'"[^"]*"|[^\s(\[]+\s*[(\[][^)\]]{0,40}[)\]]\S*|\S+', line)
        cells = [cell.strip('"') for cell in found]
    elif separator not in line or (separator == "\t" and re.search(r"\t\t|\d +[\d-]", line.strip())):
        return []  # Tabs that line up columns are padding.
    else:
        cells = [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell.lower()))


def _are_numbers(cells: list[str]) -> bool:
    others = {*MISSING_NUMBER, "true", "false", "t", "f"}
    is_first = bool(cells) and (_is_number(cells[0]) or cells[0].lower() in ("nan", "true", "false"))
    return is_first and all(_is_number(cell) or cell.lower() in others for cell in cells)


def _are_names(cells: list[str], chosen: Chosen) -> bool:
    by_name = tuple(pair for pair in chosen if not pair[1].isdecimal())
    roles = find_roles(tuple(map(str.lower, cells)), by_name)
    return bool(roles.flux and (roles.wavelength or roles.id))


def _fit(cells: list[str], below: list[_Line]) -> bool:
    """Whether words stand over as many cells, as names do and a title does not."""
    return not below or any(
        len(_cells(one.text, " ")) == len(cells) or re.search(r"[\[(\"]", one.text) for one in below
    )


def _is_count(cells: list[str], data: bytes, line: _Line, below: list[_Line]) -> bool:
    """Whether a row of numbers only says how many rows follow, or is a title."""
    if len(cells) == 1 and below and any(len(_cells(below[0].text, s)) > 1 for s in (";", "\t", "|", " ")):
        return True
    if not all(map(str.isdecimal, cells)) or not below:
        return False
    counted = str(count_lines(data[line.end :].strip()) + 1) == cells[0]
    first = re.match(r"\s*([0-9.]+)", below[0].text)
    # A first wavelength or flux may equal the count by chance, but then the next one is like it.
    return counted and not (first and first[1].isdecimal() and abs(int(first[1]) / int(cells[0]) - 1) < 0.1)


def _past_units(header: Header, below: list[_Line], chosen: Chosen) -> Header:
    """Take in a row of units below the names."""
    cells = _cells(below[0].text, header.separator) if below else []
    unit = dict(zip(header.keys, cells, strict=False)).get(
        find_roles(tuple(header.keys), chosen).wavelength or ""
    )
    if unit and _is_unit(unit) and not any(map(_is_number, cells)):
        return replace(header, offset=below[0].end, line=below[0].number + 1, unit_row=tuple(cells))
    return header


def _is_unit(cell: str) -> bool:
    text = cell.strip("[]()")
    return bool(
        unit_name(text)
        or (re.fullmatch(r"(?i)\w?Hz|\w?eV|1/c?m|c?m\^?-1|[cm]m", text) and spectral_unit(text))
    )


def _named_above(header: Header, above: list[_Line]) -> Header:
    """Name the columns of a table of numbers from the last lines above it, if one of them has names."""
    described = [found for line in above if (found := _NUMBERED.fullmatch(line.text))]
    if len(described) > 1 and tuple(found[1] for found in described) == header.names:
        names = (re.sub(r",? in (.*)", r" (\1)", found[2]).strip() for found in described)
        return replace(header, names=tuple(names), bare=False)
    width, last = len(header.names), [line for line in above if line.text.strip("#-=+| \t,;")][-3:]
    for line in reversed(last):
        text = line.text.lstrip("#%! \t")
        rows = (_cells(text, separator) for separator in (header.separator, ",", "\t", " "))
        cells = next((cells for cells in rows if len(cells) == width), [])
        if not cells or _CARD.fullmatch(line.text) or any(map(_is_number, cells)):
            continue
        lower = [cell.lower() for cell in cells]
        if len(cells[0]) > 1 and _is_unit(cells[0]):  # "A title" is not in angstroms.
            header = replace(header, unit_row=tuple(cells[:1]))
        elif width == 1 or (statement(text) and "flux" not in text.lower()):
            continue
        elif (line is last[-1] and text == line.text) or any(map(_is_column, lower)):
            return replace(header, names=tuple(cells), bare=False)
    return header


def _is_column(word: str) -> bool:
    """Whether a word in a comment shows that it names the columns."""
    doubtful = is_doubtful(word) and not find_roles((word,)).flux
    return (
        doubtful or plays_a_part(word) or bool(find_roles((word,)).wavelength or _OTHER_COLUMNS.search(word))
    )
