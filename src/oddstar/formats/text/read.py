"""Tables in text: ECSV, CSV and its kin, and bare columns of numbers."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.column_names import Roles, find_roles, roles_among
from oddstar.formats.limits import MAX_LINE_BYTES, batch_stars, check_whole
from oddstar.formats.options import ReadOptions
from oddstar.formats.positions import by_position
from oddstar.formats.rows import Rows, from_polars
from oddstar.formats.sources import Contents
from oddstar.formats.text.array_cells import Aside, read_arrays, set_aside
from oddstar.formats.text.header import Header, find_header
from oddstar.spectra.ids import parse_ids
from oddstar.tables.columns import Table
from oddstar.tables.delimited import Layout, count_lines, cut_rows
from oddstar.tables.read import cause_of, ecsv_header, parse_table, table_kind
from oddstar.tables.spelling import NUMBER, has_decimal_commas, numbers, typed, without_missing

_ITEM = rf"(?:{NUMBER}|nan|null|true|false)"
_ARRAY = re.compile(rf"[(\[]\s*{_ITEM}?[,\s)\]]|(?:{_ITEM}\s+){{3}}", re.IGNORECASE)
_USUAL_NUMBER = r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?"
_LINE = "\n"  # the name of the column of line numbers, which no file's column has


def read_text(contents: Contents, options: ReadOptions) -> Iterator[Rows]:
    if b"\0" in contents.head:
        raise InputError("it is in no format that holds spectra. If it is text, save it as UTF-8.")
    if table_kind(contents.head) in ("IPAC", "machine-readable"):
        yield _fixed_width(contents.whole(), options)
        return
    unread = contents.blocks()
    start = b"".join(islice(unread, 2))
    header = find_header(start, options.chosen)
    names, described = header.keys, _describe(header)
    blocks = (block for block in _blocks(start, unread, header) if len(block[0]))
    chosen = () if header.bare else options.chosen
    has_flux = header.bare or find_roles(tuple(names), chosen).flux
    first, aside = next(blocks, (None, {})) if has_flux else (None, {})
    arrays = [c.name for c in first.drop(_LINE) if _has_arrays(c)] if first is not None else []
    described = replace(described, roles=roles_among(names, chosen, arrays))
    if first is None:
        yield replace(described, columns=dict.fromkeys(names, np.empty(0)))
    elif described.roles.flux in arrays:
        yield from _star_rows(chain([(first, aside)], blocks), described, arrays)
    else:
        for block, _ in blocks:
            first = first.vstack(block)
            check_whole(int(first.estimated_size()))
        yield _bare(first, described, header, options) if header.bare else _bin_rows(first, described)


def _star_rows(
    blocks: Iterator[tuple[pl.DataFrame, Aside]], described: Rows, arrays: list[str]
) -> Iterator[Rows]:
    roles, bins, start = described.roles, None, 0
    for block, aside in blocks:
        for batch in block.iter_slices(batch_stars(bins or 0)):
            columns = _columns(batch.drop(arrays), roles, scalars=True)
            for name in roles.per_bin:
                columns[name] = read_arrays(
                    batch[name], batch[_LINE], bins, may_differ=bool(roles.wavelength), aside=aside
                )
                bins = bins or columns[name][0].size
            yield replace(described, columns=columns, start=start)
            start += len(batch)


def _bin_rows(cells: pl.DataFrame, described: Rows) -> Rows:
    return replace(described, columns=_columns(cells, described.roles, scalars=bool(described.roles.id)))


def _bare(cells: pl.DataFrame, described: Rows, header: Header, options: ReadOptions) -> Rows:
    texts = cells.drop(_LINE).get_columns()
    gridded = options.gives_wavelengths or "CRVAL1" in described.cards
    digits = gridded and all(text.str.contains("^-?[0-9]+$").all() for text in texts)
    if digits and header.separator == "," and len(texts) == 2 and not options.chosen:
        raise InputError(
            f"line {header.line} may be one number with a decimal comma, or two. Use decimal points, "
            "or say which column is which with `columns=`."
        )
    comma = has_decimal_commas(texts)
    columns = {text.name: numbers(text, cells[_LINE], comma=comma).to_numpy() for text in texts}
    roles, assumed = by_position(columns, options, gridded=gridded, comments=described.comments)
    columns = {name: columns[name] for name in roles.per_bin}
    if roles.id:
        columns[roles.id] = parse_ids(cells[roles.id], lines=cells[_LINE])
    return replace(described, columns=columns, roles=roles, assumptions=assumed)


def _fixed_width(data: bytes, options: ReadOptions) -> Rows:
    table = parse_table(data, "it")
    assert isinstance(table, Table)
    names = [column.name.lower() for column in table.columns]
    columns = dict(zip(names, map(from_polars, table.columns), strict=True))
    header = Header(" ", (), 0, 0, tuple(re.findall(r"(?m)^\\.*", data[: 2**16].decode(errors="replace"))))
    units, comments = {name.lower(): unit for name, unit in table.units.items()}, header.above
    return Rows(columns, roles_among(names, options.chosen), names, units, {}, header.cards, comments)


def _blocks(start: bytes, blocks: Iterator[bytes], header: Header) -> Iterator[tuple[pl.DataFrame, Aside]]:
    """The cells, a block of whole lines at a time."""
    names = [f"column {name}" if header.bare else name for name in header.names]  # A row may read "1 2".
    layout, line = Layout(header.separator, names, header.line), header.line
    rest = b""
    for block in chain([start[header.offset :]], blocks, [None]):
        if block is None:
            data = rest
        # A carriage return at the very end may be half of a line end.
        elif cut := block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1:
            data, rest = rest + memoryview(block)[:cut], block[cut:]
        else:
            data, rest = b"", rest + block
        if len(rest) > MAX_LINE_BYTES:
            raise InputError(f"a line is longer than {MAX_LINE_BYTES // 2**20} MiB, the limit.")
        if data:
            data, aside = set_aside(data)
            table = cut_rows(data, layout, line)
            cells = dict(zip(header.keys, table.columns, strict=True)) | {_LINE: table.lines}
            yield pl.DataFrame(cells).drop("", strict=False), aside
            line += count_lines(data)


def _describe(header: Header) -> Rows:
    """What the lines above the table say, as `Rows` without columns."""
    if not header.above or "%ECSV" not in header.above[0]:
        comments = [line.lstrip("#%! \t") for line in header.above]
        return Rows({}, Roles(), header.keys, header.units, {}, header.cards, comments)
    try:
        described = ecsv_header(header.above)
        meta = described.get("meta") or {}
        parts = meta if isinstance(meta, list) else [meta]
        cards = {key.upper(): value for part in parts for key, value in part.items()}
        units = {field["name"].lower(): str(field.get("unit", "")) for field in described["datatype"]}
        comments = [
            *(field.get("description", "") for field in described["datatype"]),
            *cards.get("COMMENTS", ()),
        ]
        return Rows({}, Roles(), header.keys, units, {}, cards, list(map(str, comments)))
    except Exception as error:  # YAML that is damaged, or of another shape
        raise InputError(f"its ECSV header is damaged ({cause_of(error)}).") from error


def _has_arrays(cells: pl.Series) -> bool:
    first = next((cell for row in range(min(len(cells), 20)) if (cell := cells[row]) and len(cell) > 4), "")
    return bool(_ARRAY.match(first[:1000].lstrip()))


def _columns(cells: pl.DataFrame, roles: Roles, *, scalars: bool) -> dict[str, NDArray[Any]]:
    lines, columns = cells[_LINE], {}
    texts = [text for text in cells if text.name != _LINE and (scalars or text.name in roles.per_bin)]
    comma = has_decimal_commas([text for text in texts if text.name != roles.id])
    for text in texts:
        if text.name in roles.per_bin:
            columns[text.name] = numbers(text, lines, comma=comma).to_numpy()
            continue
        # A table with a row for each bin repeats its star's values in all of them.
        distinct = text.head(1) if text.n_unique() == 1 else text
        if text.name == roles.id and roles.sure_id:
            values = parse_ids(distinct, lines=lines)
        elif len(distinct) == 1 and re.fullmatch(_USUAL_NUMBER, distinct[0] or "") and not comma:
            values = np.array([json.loads(distinct[0])])  # As `typed` would, in a hundredth of its time.
        else:
            values = from_polars(typed(without_missing(distinct.str.strip_chars()), lines, "", comma=comma))
        columns[text.name] = values.repeat(len(text) // len(values))
    return columns
