"""Finding where the numbers start in a text file of spectra, and what the lines above them say."""

import csv
import re
from dataclasses import dataclass, field, replace

from oddstar.errors import InputError
from oddstar.formats.column_names import find_roles
from oddstar.formats.options import unit_name
from oddstar.tables.delimited import SEPARATORS
from oddstar.tables.spelling import MISSING_NUMBER, NUMBER

MAX_TITLE_LINES = 200
"""How many lines that are neither comments nor blank may stand above the table."""

_BARE_NAMES = ("wavelength", "flux", "flux_error")
_OF_OTHER_TABLES = {
    "source_id", "designation", "obsid", "id", "ra", "time", "mjd", "bjd", "jd", "mag", "teff",
}  # fmt: skip
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n|$)")
# No header or row of bare numbers is this long, so the rest of a line need not be looked at.
_LOOK_AT = 50_000


@dataclass(frozen=True)
class Header:
    """The layout of a text table."""

    separator: str
    names: tuple[str, ...]
    """Lower case."""
    offset: int
    """The byte at which the rows start."""
    line: int
    """The number of the line that starts there."""
    above: str = ""
    """The comments and titles."""
    units: dict[str, str] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()


def find_header(head: bytes) -> Header:
    """The layout of the table in the first bytes of a file. Names are optional for two or three columns."""
    above: list[str] = []
    titles = 0
    for number, match in enumerate(_LINE.finditer(head), 1):
        line = match[1][:_LOOK_AT].decode("utf-8-sig", "replace").strip(" ")
        if line.strip() and not line.lstrip().startswith("#"):
            for separator in SEPARATORS:
                cells = _cells(line, separator)
                if _are_names(cells):
                    return _named(
                        Header(separator, tuple(cells), match.end(), number + 1, "\n".join(above)), head
                    )
                if _are_numbers(cells):
                    start = match.start() + 3 * match[1].startswith(b"\xef\xbb\xbf")
                    return _bare(Header(separator, (), start, number, "\n".join(above)), len(cells), above)
            titles += 1
            if titles > MAX_TITLE_LINES:
                break
        above.append(line)
    if other := _other_table(above):
        return other
    raise InputError("it holds no spectrum: no line names a flux column, and none is a row of numbers.")


def _cells(line: str, separator: str) -> list[str]:
    """A line's cells in lower case, without empty ones at the end."""
    if separator == " ":
        cells = [
            cell.strip('"') for cell in re.findall(r'"[^"]*"|[^\s(\[]+\s*[(\[][^)\]]{0,40}[)\]]|\S+', line)
        ]
    elif separator not in line or (separator == "\t" and "\t\t" in line.strip()):
        return []  # Tabs that line up columns are padding.
    else:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    cells = [cell.strip().lower() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _are_names(cells: list[str]) -> bool:
    if len(cells) < 2 or _are_numbers(cells):
        return False
    roles = find_roles(tuple(cells))
    return roles.flux is not None and (roles.wavelength is not None or roles.source_id is not None)


def _are_numbers(cells: list[str]) -> bool:
    numeric = [bool(re.fullmatch(NUMBER, cell)) for cell in cells]
    return (
        len(cells) > 1
        and numeric[0]
        and all(ok or c in MISSING_NUMBER for ok, c in zip(numeric, cells, strict=True))
    )


def _named(header: Header, head: bytes) -> Header:
    """Join the words of each name, and take in a row of units or dashes below the names."""
    header = replace(header, names=tuple(re.sub(r"(?<=\w) +(?=\w)", "_", name) for name in header.names))
    below = _LINE.match(head, header.offset)
    assert below is not None
    cells = _cells(below[1][:_LOOK_AT].decode(errors="replace"), header.separator)
    moved = replace(header, offset=below.end(), line=header.line + 1)
    wavelength = find_roles(header.names).wavelength or ""
    unit = dict(zip(header.names, cells, strict=False)).get(wavelength, "").strip("[]()")
    if unit_name(unit):
        return replace(moved, units={wavelength: unit})
    return moved if cells and not "".join(cells).strip("-=") else header


def _bare(header: Header, width: int, above: list[str]) -> Header:
    """Name the columns of a table that starts with numbers: from the last comments, or by their order."""
    last = [line.lstrip("#%! \t") for line in above if line.strip("#-= \t")][-3:]
    rows = [_cells(line, separator) for line in reversed(last) for separator in (header.separator, ",", " ")]
    unit = next(
        (cells[0] for cells in rows if 0 < len(cells) <= width and unit_name(cells[0].strip("[]()"))), ""
    )
    names = next((cells for cells in rows if len(cells) == width and _are_names(cells)), None)
    if names is not None:
        header = replace(header, names=tuple(names))
    elif other := _other_table(above):
        return other
    else:
        if width > len(_BARE_NAMES):
            raise InputError(
                f"it has {width} columns of numbers and no names for them. "
                "Add a first line that names wavelength, flux and, if there is one, flux_error."
            )
        first = next(
            (cells[0] for cells in rows if len(cells) == width and find_roles((cells[0],)).wavelength), None
        )
        assumed = ("An unnamed third column was taken to be the standard deviation of the flux.",) * (
            width == 3
        )
        header = replace(header, names=(first or "wavelength", *_BARE_NAMES[1:width]), assumptions=assumed)
    return replace(header, units={header.names[0]: unit.strip("[]()")} if len(unit.strip("[]()")) > 1 else {})


def _other_table(lines: list[str]) -> Header | None:
    """The names of a catalog or a light curve, if one of these lines heads one."""
    for line in lines:
        for separator in () if line.lstrip().startswith("#") else SEPARATORS:
            cells = _cells(line, separator)
            numeric = any(re.fullmatch(NUMBER, cell) for cell in cells)
            if len(cells) > 1 and _OF_OTHER_TABLES & set(cells) and not numeric:
                return Header(separator, tuple(cells), 0, 0)
    return None
