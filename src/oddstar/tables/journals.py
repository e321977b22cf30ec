"""Tables as journals take them: LaTeX, and the machine-readable form of the AAS and the CDS."""

import re
import textwrap
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import polars as pl

from oddstar.tables.columns import Header
from oddstar.tables.escapes import to_ascii
from oddstar.tables.units import described

# pdfLaTeX takes accented letters as UTF-8, but stops at these, which astronomers write in notes.
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho varsigma sigma "
    "tau upsilon phi chi psi omega"
)
_SYMBOLS = {chr(0x3B1 + i): name for i, name in enumerate(_GREEK.split()) if name != "omicron"}
_SYMBOLS |= {"Δ": "Delta", "±": "pm", "≈": "approx", "≤": "leq", "≥": "geq", "⊙": "odot"}
_ESCAPES = str.maketrans(
    {
        **{symbol: rf"$\{name}$" for symbol, name in _SYMBOLS.items()},
        **{character: rf"\{character}" for character in "&%$#_{}"},
        # After a row's \\, a bracket or a star would be read as its option.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_WIDE_CHARACTERS = 30
_PAGE_ROWS = 45
_RULE = "-" * 80
_POSITIONS = ("ra", "dec", "l", "b")


def escape(text: str) -> str:
    """Text that LaTeX prints as it is, on one line. Accents and other scripts stay as UTF-8."""
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).translate(_ESCAPES)


def tabular(caption: str, names: Sequence[str], cells: Sequence[Sequence[str]]) -> str:
    """A ``table*``, or a ``longtable`` if it would not fit on a page. Columns of long text wrap."""
    longest = [max(map(len, column)) for column in zip(names, *cells, strict=True)]
    columns = "".join(r"p{0.2\textwidth}" if length > _WIDE_CHARACTERS else "l" for length in longest)
    header, *rows = (" & ".join(map(escape, row)) + r" \\" for row in (names, *cells))
    title = rf"\caption{{{escape(caption)}}}"
    if len(rows) <= _PAGE_ROWS:
        start = [r"\begin{table*}", r"\centering\footnotesize", title, rf"\begin{{tabular}}{{{columns}}}"]
        lines = [*start, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", r"\end{table*}"]
    else:
        start = [r"% Needs \usepackage{longtable}", r"{\footnotesize", rf"\begin{{longtable}}{{{columns}}}"]
        head = [r"\hline", header, r"\hline"]
        lines = [*start, title + r" \\", *head, r"\endfirsthead", *head, r"\endhead", *rows, r"\hline"]
        lines.append(r"\end{longtable}}")
    return "\n".join(lines) + "\n"


def write_latex(table: pl.DataFrame, file: BinaryIO, units: Header, meta: Header) -> None:
    """Numbers are rounded for print. The header becomes comments, and its ``title`` the caption."""
    names = [f"{name} ({units[name]})" if name in units else name for name in table.columns]
    cells = [_cells(column, 8 if column.name in _POSITIONS else 4)[1] for column in table]
    comments = "".join(f"% {line}\n" for line in _notes(meta))
    file.write((comments + tabular(_title(meta), names, list(zip(*cells, strict=True)))).encode())


def write_mrt(table: pl.DataFrame, file: BinaryIO, units: Header, meta: Header) -> None:
    """Fixed-width ASCII under its byte-by-byte description. Astropy's writer has no place for the header."""
    fields, columns, start = [], [], 1
    for column in table:
        column = _narrowest(column)
        kind, cells = _cells(column, 12 if column.dtype == pl.Float64 else 7)
        cells = [to_ascii(cell) for cell in cells]
        width = max([1, *map(len, cells)])
        columns.append([cell.ljust(width) if kind == "A" else cell.rjust(width) for cell in cells])
        about = described(units.get(column.name), "cds")
        label = re.sub(r"\s", "_", to_ascii(column.name))
        words = ["?"] * (kind != "A" and "" in cells) + [
            label.replace("_", " "),
            about.get("description", ""),
        ]
        place = f"{start:4}-{start + width - 1:4} {f'{kind[0]}{width}{kind[1:]}':6}"
        fields.append(f"{place} {about.get('unit', '---'):8} {label:20} {to_ascii(' '.join(words).strip())}")
        start += width + 1
    lines = [
        *(f"Title: {to_ascii(_title(meta))[:200]}", "Authors:", "Table:", "=" * 80),
        *("Byte-by-byte Description of file: table.dat", _RULE),
        *(f"    Bytes Format {'Units':8} {'Label':20} Explanations", _RULE, *fields, _RULE),
        *("Note (G):", *(f"    {line}" for line in _notes(meta)), _RULE),
        *map(" ".join, zip(*columns, strict=True)),
    ]
    file.write("".join(f"{line}\n" for line in lines).encode())


def _title(meta: Header) -> str:
    cut = textwrap.shorten(meta.get("selection", ""), 160, placeholder=" ...")
    return meta.get("title") or meta.get("content") or f"Stars selected by {cut}"


def _notes(meta: Header) -> list[str]:
    entries = (to_ascii(f"{key}: {value}") for key, value in meta.items())
    return [line for entry in entries for line in textwrap.wrap(entry, 76, break_on_hyphens=False)]


def _narrowest(column: pl.Series) -> pl.Series:
    """Flags as numbers, and in single precision what has only been widened from it."""
    if column.dtype == pl.Float64 and (column.cast(pl.Float32).cast(pl.Float64) == column).all():
        return column.cast(pl.Float32) if (column.abs() < 1e5).all() else column
    return column.cast(pl.Int64) if column.dtype == pl.Boolean else column


def _cells(column: pl.Series, digits: int) -> tuple[str, list[str]]:
    """A column's Fortran format without its width, and its text, which is empty where a value is missing.

    The largest number gets `digits` significant digits, and none gets under three unless it needs fewer.
    """
    if not column.dtype.is_float():
        return "I" if column.dtype.is_integer() else "A", column.cast(pl.String).fill_null("").to_list()
    values = column.to_numpy()
    known = values[np.isfinite(values) & (values != 0)]
    powers = np.floor(np.log10(np.abs(known))).astype(int) if len(known) else np.zeros(1, int)
    most = max(digits - 1 - powers.max(), 2 - powers.min(), 0)
    if most > digits + 3 or powers.max() > digits + 3:
        kind, decimals = "E", digits - 1
    else:
        exact = (n for n in range(most) if (known.astype(float).round(n).astype(known.dtype) == known).all())
        kind, decimals = "F", next(exact, most)
    return f"{kind}.{decimals}", [f"{v:.{decimals}{kind}}" if np.isfinite(v) else "" for v in values]
