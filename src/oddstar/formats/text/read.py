"""Tables in text: ECSV, CSV and its kin, and bare columns of numbers."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddstar.errors import InputError
from oddstar.formats.column_names import Roles, roles_among, stated_air
from oddstar.formats.limits import MAX_LINE_BYTES, batch_stars, check_whole
from oddstar.formats.options import ReadOptions
from oddstar.formats.rows import Rows, from_polars
from oddstar.formats.sources import Contents
from oddstar.formats.text.array_cells import read_arrays
from oddstar.formats.text.header import Header, find_header
from oddstar.spectra.ids import parse_ids
from oddstar.tables.delimited import Layout, count_lines, cut_rows
from oddstar.tables.read import cause_of, ecsv_header
from oddstar.tables.spelling import NUMBER, has_decimal_commas, numbers, typed, without_missing

_ITEM = rf"(?:{NUMBER}|nan|null|true|false)"
_ARRAY = re.compile(rf"[(\[]\s*{_ITEM}?[,\s)\]]|(?:{_ITEM}\s+){{3}}", re.IGNORECASE)
_USUAL_NUMBER = r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?"
_LINE = "\n"  # the name of the column of line numbers, which no file's column has


def read_text(contents: Contents, options: ReadOptions) -> Iterator[Rows]:
    if b"\0" in contents.head:
        raise InputError("it is in no format that holds spectra. If it is text, save it as UTF-8.")
    header = find_header(contents.head)
    roles, described = roles_among(header.names), _describe(header)
    blocks = filter(len, _blocks(contents, header))
    first = next(blocks, None) if roles.flux and header.line else None
    if first is None or roles.flux is None:
        yield replace(described, columns=dict.fromkeys(header.names, np.empty(0)))
    elif _has_arrays(first[roles.flux]):
        bins = None
        for block in chain([first], blocks):
            for batch in block.iter_slices(batch_stars(bins or 0)):
                arrays = {}
                for name in roles.per_bin:
                    arrays[name] = read_arrays(batch[name], batch[_LINE], bins)
                    bins = arrays[name].shape[1]
                rest = batch.drop(c.name for c in batch if c.name != _LINE and _has_arrays(c))
                yield replace(described, columns=_columns(rest, roles) | arrays)
    else:
        for block in blocks:
            first = first.vstack(block)
            check_whole(int(first.estimated_size()))
        yield replace(described, columns=_columns(first, roles))


def _blocks(contents: Contents, header: Header) -> Iterator[pl.DataFrame]:
    """The cells, a block of whole lines at a time."""
    blocks, layout = contents.blocks(), Layout(header.separator, list(header.names), header.line)
    rest, line = next(blocks)[header.offset :], header.line
    for block in chain(blocks, [None]):
        # A carriage return at the very end may be half of a line end.
        cut = 0 if block is None else (block.rfind(b"\n") + 1) or (block.rfind(b"\r", 0, -1) + 1)
        if block is None or cut:
            data, rest = b"".join([rest, memoryview(block or b"")[:cut]]), b""
            table = cut_rows(data, layout, line)
            line += count_lines(data)
            yield pl.DataFrame({c.name: c for c in table.columns if c.name} | {_LINE: table.lines})
        rest += (block or b"")[cut:]
        if len(rest) > MAX_LINE_BYTES:
            raise InputError(f"a line is longer than {MAX_LINE_BYTES // 2**20} MiB, the limit.")


def _describe(header: Header) -> Rows:
    """What the lines above the table say, as `Rows` without columns."""
    if "%ECSV" not in header.above[:12]:
        about = [line for line in header.above.lower().splitlines() if "wave" in line or "lambda" in line]
        cards = {key: value.strip() for key, value in re.findall(r"(?m)^#K (\S+) +(.*)", header.above)}
        return Rows({}, header.units, cards, stated_air(" ".join(about)), assumptions=header.assumptions)
    try:
        described = ecsv_header(tuple(header.above.splitlines()))
        meta = described.get("meta") or {}
        cards = {
            k.upper(): v for part in (meta if isinstance(meta, list) else [meta]) for k, v in part.items()
        }
        return Rows({}, {f["name"].lower(): str(f.get("unit", "")) for f in described["datatype"]}, cards)
    except Exception as error:  # YAML that is damaged, or of another shape
        raise InputError(f"its ECSV header is damaged ({cause_of(error)}).") from error


def _has_arrays(cells: pl.Series) -> bool:
    first = next((cell for cell in cells.head(100) if cell and len(cell) > 4), "")
    return bool(_ARRAY.match(first[:1000].lstrip()))


def _columns(cells: pl.DataFrame, roles: Roles) -> dict[str, NDArray[Any]]:
    lines, columns = cells[_LINE], {}
    texts = [text for text in cells if text.name != _LINE and (roles.source_id or text.name in roles.per_bin)]
    comma = has_decimal_commas([text for text in texts if text.name != roles.source_id])
    for text in texts:
        if text.name in roles.per_bin:
            columns[text.name] = numbers(text, lines, comma=comma).to_numpy()
            continue
        # A table with a row for each bin repeats its star's values in all of them.
        distinct = text.head(1) if text.n_unique() == 1 else text
        if text.name == roles.source_id:
            values = parse_ids(distinct, lines=lines)
        elif len(distinct) == 1 and re.fullmatch(_USUAL_NUMBER, distinct[0] or "") and not comma:
            values = np.array([json.loads(distinct[0])])  # As `typed` would, in a hundredth of its time.
        else:
            values = from_polars(typed(without_missing(distinct.str.strip_chars()), lines, "", comma=comma))
        columns[text.name] = values.repeat(len(text) // len(values))
    return columns
