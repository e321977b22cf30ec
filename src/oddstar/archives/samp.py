"""Sending a table to TOPCAT, Aladin or any other program on this computer's SAMP hub."""

import contextlib
import tempfile
import time
import xmlrpc.client
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from oddstar.errors import InputError
from oddstar.progress import warn
from oddstar.tables.write import table_bytes

_LOAD = "table.load.votable"
_PREFIX = "oddstar-samp-"
_REPLY_SECONDS = 60
_KEEP_SECONDS = 3600


def send_table(
    table: pl.DataFrame,
    name: str,
    *,
    units: Mapping[str, str] | None = None,
    meta: Mapping[str, str] | None = None,
    release: str | None = None,
    to: str | None = None,
) -> list[str]:
    """Load a table into the running programs that take tables, and return their names.

    Parameters
    ----------
    name : what they call the table
    units, meta, release : as for `oddstar.tables.write.write_table`
    to : only the program of this name, in any case
    """
    from pyvo import samp

    samp.conf.use_internet = False  # or pyvo tests the network by calling a search engine
    client = samp.SAMPIntegratedClient(
        name="oddstar", description="An atlas of stellar spectra", callable=False
    )
    faults = (samp.SAMPHubError, xmlrpc.client.Error, OSError, KeyError)
    try:
        client.connect()
    except faults:
        raise InputError("No SAMP hub is running. Start TOPCAT or Aladin on this computer first.") from None
    try:
        receivers = _receivers(client, to)
        url = _save(table_bytes(table, "vot", units=units, meta=meta, release=release)).as_uri()
        title = "".join(filter(str.isprintable, name))[:200]
        message = {"samp.mtype": _LOAD, "samp.params": {"url": url, "table-id": url, "name": title}}
        refusals = {key: _deliver(client, key, message) for key in receivers}
    except faults as error:
        raise InputError(f"The table could not be sent by SAMP: {error}.") from None
    finally:
        with contextlib.suppress(*faults):
            client.disconnect()
    problems = " ".join(
        f"{receivers[key]} did not load the table: {why}." for key, why in refusals.items() if why
    )
    if all(refusals.values()):
        raise InputError(problems)
    if problems:
        warn(problems)
    return [receivers[key] for key, why in refusals.items() if not why]


def _receivers(client: Any, to: str | None) -> dict[str, str]:
    """The names of the programs to send to, by their id on the hub."""
    names = {
        key: client.get_metadata(key).get("samp.name", key) for key in client.get_subscribed_clients(_LOAD)
    }
    if not names:
        raise InputError("No program on the SAMP hub takes tables. Start TOPCAT or Aladin first.")
    chosen = {key: name for key, name in names.items() if to is None or name.lower() == to.lower()}
    if not chosen:
        raise InputError(f"{to} is not on the SAMP hub. These are: {', '.join(names.values())}.")
    return chosen


def _deliver(client: Any, receiver: str, message: dict[str, Any]) -> str:
    """Why the receiver did not take the message; empty if it did."""
    try:
        reply = client.call_and_wait(receiver, message, str(_REPLY_SECONDS))
    except xmlrpc.client.Fault as error:
        return error.faultString[:200]
    if reply.get("samp.status") == "samp.error":
        return reply.get("samp.error", {}).get("samp.errortxt", "")[:200] or "it gave no reason"
    return ""


def _save(votable: bytes) -> Path:
    """A program may answer before it has read the file, so the file stays until a later send removes it."""
    for old in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*.vot"):
        with contextlib.suppress(OSError):  # another user's, or still open
            if time.time() - old.stat().st_mtime > _KEEP_SECONDS:
                old.unlink()
    with tempfile.NamedTemporaryFile(prefix=_PREFIX, suffix=".vot", delete=False) as file:
        file.write(votable)
    return Path(file.name)
