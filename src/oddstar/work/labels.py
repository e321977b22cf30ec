"""What the user has said of single stars: a thumb, a class and a note."""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from os import PathLike
from typing import Literal, cast, get_args

import polars as pl

from oddstar.errors import InputError
from oddstar.progress import warn
from oddstar.spectra.ids import parse_ids, same_ids
from oddstar.store.provenance import write
from oddstar.store.stars import Stars
from oddstar.work.database import UserWork, check_text

MAX_LABEL = 100
MAX_NOTE = 10_000

Thumb = Literal["interesting", "not interesting", ""]

_SAVE = (
    "INSERT INTO labels VALUES (?1, ?2, ?3, ?4, ?5) "
    "ON CONFLICT (source_id) DO UPDATE SET thumb = ?2, star_class = ?3, note = ?4, changed = ?5"
)


@dataclass(frozen=True)
class Label:
    """What the user has said of a star. Empty text means nothing yet."""

    thumb: Thumb = ""
    star_class: str = ""
    note: str = ""

    @property
    def label(self) -> str:
        """The thumb, or else the class."""
        return self.thumb or self.star_class


class Labels:
    """Saved at once and by id, so they outlive rebuilds, even one that drops the star."""

    def __init__(self, stars: Stars, work: UserWork) -> None:
        self._stars = stars
        self._work = work

    def set(
        self,
        source_id: int | str,
        label: str | None = None,
        note: str | None = None,
        *,
        thumb: str | None = None,
        star_class: str | None = None,
        note_was: str | None = None,
    ) -> Label:
        """Change what is said of a star. None keeps what is there, and "" clears it.

        Parameters
        ----------
        label : a thumb or a class, in place of both
        thumb : "interesting" or "not interesting"
        star_class : any text, such as "carbon star"
        note_was : the note that was edited. Lines that another writer has saved since are kept.
        """
        if label is not None:
            one = as_label(label)
            thumb = one.thumb if thumb is None else thumb
            star_class = one.star_class if star_class is None else star_class
        _checked(thumb or "", (star_class or "").strip(), "")
        key, now = self._key(source_id), datetime.now(UTC).isoformat(timespec="seconds")
        with self._work.write() as database:
            query = "SELECT thumb, star_class, note FROM labels WHERE source_id = ?"
            old = Label(*database.execute(query, (key,)).fetchone() or ())
            if note is not None and note_was is not None:
                note = _merged(old.note, note_was, note)
            new = Label(
                old.thumb if thumb is None else cast(Thumb, thumb),
                old.star_class if star_class is None else star_class.strip(),
                old.note if note is None else check_text("A note", note, MAX_NOTE),
            )
            if new == Label():
                database.execute("DELETE FROM labels WHERE source_id = ?", (key,))
            elif new != old:
                database.execute(_SAVE, (key, *astuple(new), now))
        return new

    def get(self, source_id: int | str) -> Label:
        """A star's thumb, class and note."""
        return self.get_many([self._key(source_id)])[0]

    def get_many(self, ids: Sequence[str]) -> list[Label]:
        """The same for ids that are written as the atlas writes them."""
        listed = "source_id IN (SELECT value FROM json_each(?))"
        query = f"SELECT source_id, thumb, star_class, note FROM labels WHERE {listed}"
        saved = {key: said for key, *said in self._work.read(query, json.dumps(list(ids)))}
        return [Label(*saved.get(key, ())) for key in ids]

    def table(self) -> pl.DataFrame:
        """The columns of `label_table`, ``changed`` (UTC) and ``in_atlas``, oldest first."""
        return with_presence(saved_labels(self._work), self._stars)

    def import_table(
        self,
        path: str | PathLike[str],
        column: str | None = None,
        *,
        id_column: str | None = None,
        replace: bool = False,
    ) -> int:
        """Take labels from a table with a row for each star, all or none, and count the stars changed.

        Parameters
        ----------
        column : holds classes or thumbs. By default ``label`` or ``class``, or what `export` writes.
        replace : overwrite what you have said of a star otherwise. Without it, that is an error.
        """
        from oddstar.work.label_import import read_labels

        table = with_presence(read_labels(path, column, id_column), self._stars)
        if not table["in_atlas"].any():
            raise InputError(f"None of the {len(table):,} labeled stars of {path} is in the atlas.")
        if absent := (~table["in_atlas"]).sum():
            warn(f"Note: {absent:,} of the {len(table):,} labeled stars of {path} are not in the atlas.")
        table, now = (
            table.filter("in_atlas").drop("in_atlas"),
            datetime.now(UTC).isoformat(timespec="seconds"),
        )
        keys = self._stars.source_id[self._stars.rows_of(table["source_id"].to_list())]
        with self._work.write() as database:
            saved = {
                key: said
                for key, *said in database.execute("SELECT source_id, thumb, star_class, note FROM labels")
            }
            changes = []
            for key, (_, *given) in zip(map(str, keys), table.iter_rows(), strict=True):
                old = saved.get(key, ["", "", ""])
                new = _checked(*(one or was for one, was in zip(given, old, strict=True)))
                if not replace and any(was and was != one for one, was in zip(new, old, strict=True)):
                    raise InputError(
                        f"{path} says otherwise of the star {key} than your labels do, so nothing was "
                        "imported. Add `replace=True` to overwrite them."
                    )
                changes += [(key, *new, now)] * (new != old)
            database.executemany(_SAVE, changes)
        return len(changes)

    def export(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write `table` in the format of the file's suffix."""
        write(self._stars, self.table(), path, meta={"content": "labels and notes"}, force=force)

    def _key(self, source_id: int | str) -> str:
        """A star that a rebuild dropped is known by the label that it left."""
        try:
            return str(self._stars.source_id[self._stars.rows_of([source_id])[0]])
        except InputError:
            key = str(parse_ids([source_id])[0])
            if self.get_many([key]) == [Label()]:
                raise
            return key


def as_label(text: str) -> Label:
    """One word for a star, read as a thumb if it is one, and else as a class."""
    text = text.strip()
    return Label(thumb=cast(Thumb, text)) if text in get_args(Thumb) else Label(star_class=text)


def label_table(rows: Sequence[Sequence[str]], *more: str) -> pl.DataFrame:
    """``source_id``, ``label``, ``note``, ``thumb`` and ``star_class``, from ids with a `Label`'s fields."""
    said = ["thumb", "star_class", "note", *more]
    table = pl.DataFrame(rows, dict.fromkeys(["source_id", *said], pl.String), orient="row")
    table = table.with_columns(pl.col(said).replace("", None))
    return table.select(
        "source_id", pl.coalesce("thumb", "star_class").alias("label"), "note", "thumb", "star_class", *more
    )


def _checked(thumb: str, star_class: str, note: str) -> list[str]:
    if thumb not in get_args(Thumb):
        raise InputError(f'A thumb is "interesting", "not interesting" or "", not {thumb[:40]!r}.')
    return [thumb, check_text("A label", star_class, MAX_LABEL), check_text("A note", note, MAX_NOTE)]


def _merged(saved: str, was: str, edited: str) -> str:
    """An edited note, after those lines of the saved one that its writer has not seen."""
    unseen = [line for line in saved.split("\n") if line not in was.split("\n") and line not in edited]
    return "\n".join([*unseen, edited] if edited else unseen)


def saved_labels(work: UserWork) -> pl.DataFrame:
    """`Labels.table` without ``in_atlas``, which needs no build."""
    rows = work.read("SELECT source_id, thumb, star_class, note, changed FROM labels ORDER BY rowid")
    return label_table(rows, "changed")


def with_presence(table: pl.DataFrame, stars: Stars) -> pl.DataFrame:
    """Give saved ids the atlas's type if they all have it, and add ``in_atlas``."""
    present = stars.column("source_id")
    typed = same_ids(table["source_id"], present)
    found = typed.is_in(present.filter(present.is_in(typed.implode())).implode()).fill_null(False)
    return table.with_columns(table["source_id"] if typed.has_nulls() else typed, in_atlas=found)
