"""ADQL queries to a TAP service, and to its mirrors when it fails."""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import polars as pl

from oddstar.archives.connection import ArchiveError, Connection, Unavailable
from oddstar.errors import InputError
from oddstar.progress import say
from oddstar.tables.columns import Table
from oddstar.tables.read import parse_table
from oddstar.tables.spelling import MISSING
from oddstar.tables.write import table_bytes

R = TypeVar("R")
Schema = Mapping[str, type[pl.DataType]]

MAX_ROWS = 50_000
"""Asked for in each query; it is also what ESA allows without a login."""


class Mirrors:
    """Services with the same tables. The one that answered last is asked first."""

    def __init__(self, urls: Sequence[str]) -> None:
        self._urls = list(urls)

    def ask(self, job: Callable[[str], R]) -> R:
        """The result of `job` at the first address where it succeeds."""
        reasons = []
        for url in list(self._urls):
            try:
                return job(url)
            except ArchiveError as error:
                reasons.append(str(error))
                self._urls.append(self._urls.pop(0))
                if len(reasons) < len(self._urls):
                    say(f"{error}; trying {self._urls[0]}")
        raise ArchiveError("; ".join(reasons))


def query(
    connection: Connection, url: str, adql: str, schema: Schema, upload: pl.DataFrame | None = None
) -> pl.DataFrame:
    """Run one query, whose columns are those of `schema`. An upload is the table ``TAP_UPLOAD.t``.

    A query that times out is not sent again, and the server may cut the result short without a sign.
    """
    form = {"REQUEST": "doQuery", "LANG": "ADQL", "FORMAT": "csv", "MAXREC": str(MAX_ROWS), "QUERY": adql}
    files = None
    if upload is not None:
        form["UPLOAD"] = "t,param:t"
        files = {"t": ("t.vot", table_bytes(upload, "vot"), "application/x-votable+xml")}

    def attempt() -> pl.DataFrame:
        # SIMBAD bans an address that sends more than about five queries a second.
        connection.wait(connection.settings.pause / 4)
        return _parse(connection.ask("POST", f"{url.rstrip('/')}/sync", data=form, files=files), schema, url)

    return connection.persist(attempt, retry_timeouts=False)


def _parse(reply: bytes, schema: Schema, url: str) -> pl.DataFrame:
    try:
        # A service need only offer VOTable, and may send that whatever was asked for.
        table = parse_table(reply, url)
        if isinstance(table, Table):
            text = pl.DataFrame(table.columns).fill_nan(None).cast(pl.String)
        elif table.endswith("\n"):
            text = pl.read_csv(io.BytesIO(reply), infer_schema=False, null_values=MISSING)
        else:  # it may end inside its last number, which would pass with another value
            raise InputError("cut short")
        return text.rename(str.lower).select(
            pl.col(name).str.strip_chars().replace("", None).cast(kind) for name, kind in schema.items()
        )
    except (InputError, pl.exceptions.PolarsError):
        raise Unavailable(f"{url} did not send the whole table asked for") from None
