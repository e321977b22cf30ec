"""The user's labels and notes on single stars."""

from dataclasses import dataclass
from datetime import UTC, datetime
from os import PathLike

import polars as pl

from oddstar.spectra.ids import same_ids
from oddstar.store.provenance import write
from oddstar.store.stars import Stars
from oddstar.work.database import UserWork, check_text

MAX_LABEL = 100
MAX_NOTE = 10_000


@dataclass(frozen=True)
class Label:
    """What the user has said of a star. Empty text means nothing yet."""

    label: str = ""
    note: str = ""


class Labels:
    """Saved at once and by id, so they outlive rebuilds, even one that drops the star."""

    def __init__(self, stars: Stars, work: UserWork) -> None:
        self._stars = stars
        self._work = work

    def set(self, source_id: int | str, label: str | None = None, note: str | None = None) -> Label:
        """Change a star's label, its note or both. None keeps what is there, and "" clears it."""
        values = {
            "id": self._key(source_id),
            "label": label and check_text("A label", label.strip(), MAX_LABEL),
            "note": note and check_text("A note", note, MAX_NOTE),
            "now": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        with self._work.write() as database:
            database.execute("INSERT OR IGNORE INTO labels VALUES (:id, '', '', :now)", values)
            database.execute(
                "UPDATE labels SET label = coalesce(:label, label), note = coalesce(:note, note), "
                "changed = :now WHERE source_id = :id",
                values,
            )
            saved = database.execute(
                "SELECT label, note FROM labels WHERE source_id = :id", values
            ).fetchone()
            database.execute("DELETE FROM labels WHERE source_id = :id AND label = '' AND note = ''", values)
        return Label(*saved)

    def get(self, source_id: int | str) -> Label:
        """A star's label and note."""
        rows = self._work.read("SELECT label, note FROM labels WHERE source_id = ?", self._key(source_id))
        return Label(*rows[0]) if rows else Label()

    def table(self) -> pl.DataFrame:
        """``source_id``, ``label``, ``note``, ``changed`` (UTC) and ``in_atlas``, oldest first."""
        rows = self._work.read(
            "SELECT source_id, nullif(label, ''), nullif(note, ''), changed FROM labels ORDER BY rowid"
        )
        schema = dict.fromkeys(["source_id", "label", "note", "changed"], pl.String)
        return with_presence(pl.DataFrame(rows, schema, orient="row"), self._stars)

    def export(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write `table` in the format of the file's suffix."""
        write(self._stars, self.table(), path, meta={"content": "labels and notes"}, force=force)

    def _key(self, source_id: int | str) -> str:
        return str(self._stars.source_id[self._stars.rows_of([source_id])[0]])


def with_presence(table: pl.DataFrame, stars: Stars) -> pl.DataFrame:
    """Give saved ids the atlas's type if they all have it, and add ``in_atlas``."""
    present = stars.column("source_id")
    typed = same_ids(table["source_id"], present)
    found = typed.is_in(present.filter(present.is_in(typed.implode())).implode()).fill_null(False)
    return table.with_columns(table["source_id"] if typed.has_nulls() else typed, in_atlas=found)
