"""A table as LaTeX that needs no package."""

import re

from oddstar.figures.exhibits import Table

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
_PAGE_LINES = 50


def escape(text: str) -> str:
    """Text that LaTeX prints as it is, on one line. Accents and other scripts stay as UTF-8."""
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).translate(_ESCAPES)


def latex_table(table: Table) -> str:
    """A ``table*`` environment for each page of rows. Columns of long text wrap."""
    longest = [max(map(len, cells)) for cells in zip(table.header, *table.rows, strict=True)]
    columns = "".join(r"p{0.2\textwidth}" if length > _WIDE_CHARACTERS else "l" for length in longest)
    header, *rows = (" & ".join(map(escape, cells)) + r" \\" for cells in (table.header, *table.rows))
    page = _PAGE_LINES // -(-min(max(longest), 90) // _WIDE_CHARACTERS)
    lines = []
    for start in range(0, len(rows), page):
        lines += [
            r"\begin{table*}",
            r"\centering\footnotesize",
            r"\addtocounter{table}{-1}\caption{Continued.}"
            if start
            else rf"\caption{{{escape(table.caption)}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\hline", header, r"\hline", *rows[start : start + page], r"\hline"),
            r"\end{tabular}",
            r"\end{table*}",
        ]
    return "\n".join(lines) + "\n"
