"""Reading labels from a table."""

from os import PathLike

import polars as pl

from oddstar.errors import InputError
from oddstar.tables.catalog import read_catalog

_FIELDS = ("thumb", "star_class", "note")


def read_labels(path: str | PathLike[str], column: str | None, id_column: str | None) -> pl.DataFrame:
    """``source_id``, ``thumb``, ``star_class`` and ``note``, null where the table says nothing.

    The cells of `column`, or else of ``label`` or ``class``, are thumbs where they read as such and otherwise
    classes. Without `column`, the columns that `Labels.export` writes are taken as they are.
    """
    table = read_catalog(path, id_column).table
    either = (
        column.strip().lower()
        if column
        else next((name for name in ("label", "class") if name in table), None)
    )
    exact = [name for name in _FIELDS if name in table and not column]
    if (either or "") not in table and not exact:
        present = ", ".join(table.columns[1:]) or "only ids"
        wanted = f"column {column!r}" if column else "column label, class, thumb, star_class or note"
        raise InputError(f"{path} has no {wanted}. Name one with `column=`. It has: {present}.")

    def text(name: str | None) -> pl.Expr:
        cells = pl.lit(table[name]) if name in table.columns and name else pl.lit(None)
        cells = cells.cast(pl.String)
        if name != "note":  # A class from a web page or a Mac must equal the one that is typed in a cut.
            cells = cells.str.normalize("NFC").str.replace_all("\u00a0", " ")
        return cells.replace("", None)

    word = text(either).str.strip_chars()
    is_thumb = word.str.to_lowercase().is_in(["interesting", "not interesting"])
    thumb, star_class, note = (text(name if name in exact else None) for name in _FIELDS)
    return table.select(
        "source_id",
        thumb=pl.coalesce(thumb, pl.when(is_thumb).then(word)).str.strip_chars().str.to_lowercase(),
        star_class=pl.coalesce(star_class, pl.when(~is_thumb).then(word)).str.strip_chars(),
        note=note,
    ).filter(pl.any_horizontal(pl.col(_FIELDS).is_not_null()))
