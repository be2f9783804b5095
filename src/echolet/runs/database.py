"""The SQLite file of a run.

``outcomes`` holds every score ever computed, by parameters and seed. A method is deterministic, so running it again
against that table resumes it. ``trials`` is the readable record, and ``facts`` holds the rest in the saved-model form.
An objective's run has no ``outcomes``: its ``trials`` are the truth, with a row of JSON for each in ``tickets``.
SQLite has no checksums, so ``checksum`` holds the sum of a hash of every row, which each write brings up to date.
"""

import hashlib
import io
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from echolet.storage import archive
from echolet.storage.migrations import FORMAT

_SCHEMA = f"""
BEGIN;
PRAGMA user_version = {FORMAT};
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value BLOB);
CREATE TABLE IF NOT EXISTS outcomes (
    params TEXT, seed INTEGER, loss REAL, r2 REAL, ridge REAL, seconds REAL, error TEXT, PRIMARY KEY (params, seed)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS trials (
    number INTEGER PRIMARY KEY, params TEXT, loss REAL, r2 REAL, loss_error REAL, instances INTEGER, status TEXT,
    stage TEXT, seconds REAL, error TEXT, elapsed REAL
);
CREATE TABLE IF NOT EXISTS tickets (number INTEGER PRIMARY KEY, value TEXT);
COMMIT;
"""
MEASURES = ("loss", "r2", "loss_error", "instances", "status", "stage", "seconds", "error")
COLUMNS = ("trial", *MEASURES, "elapsed")  # of the table of trials, beside its parameters and further measures
_TABLES = ("facts", "outcomes", "trials", "tickets")
MODULUS = 2**62  # the sum of two hashes fits SQLite's integers
_WAIT_SECONDS = 300  # for another process's write
HAS_CHECKSUM = 0x4563686F  # "Echo", as the file's application_id. A file without it was written before checksums.
_OF_THE_SYSTEM = ("FULL", "IOERR", "BUSY", "LOCKED", "READONLY", "CANTOPEN", "PERM", "NOMEM")  # not of the content


def hash_sum(rows: Iterable[tuple[Any, ...]]) -> int:
    """It depends on no order, so a row can be added or taken out by itself."""
    return sum(int.from_bytes(hashlib.sha256(ascii(row).encode()).digest()[:8]) for row in rows) % MODULUS


class Database:
    """A run's file, verified. A reader takes a copy, so that a search waits only for that. With no path it is new."""

    def __init__(self, path: Path | None, *, writable: bool = False) -> None:
        self._name, self._on_disk = str(path), path is not None
        with self._errors(), ExitStack() as on_failure:
            self._db = sqlite3.connect(path or ":memory:", timeout=_WAIT_SECONDS, check_same_thread=False)
            on_failure.callback(self.close)
            if (version := self._value("PRAGMA user_version")) > FORMAT:
                raise ValueError(f"{path} has format {version}, from a newer Echolet than this one. Upgrade it.")
            if not writable:
                with closing(self._db) as file:
                    self._db = sqlite3.connect(":memory:", check_same_thread=False)
                    file.backup(self._db)
            if not self._value("PRAGMA user_version") and not self._rows("SELECT 1 FROM sqlite_master"):
                self._db.executescript(_SCHEMA)  # it is new, or its writer was stopped before it made its tables
            self._verify()
            on_failure.pop_all()

    def _verify(self) -> None:
        with self._db:
            self._db.execute("BEGIN")  # so that a search which is still writing changes nothing meanwhile
            if (fault := self._value("PRAGMA integrity_check(1)")) != "ok":
                raise self._damaged(fault)
            self._tables = {name for (name,) in self._rows("SELECT name FROM sqlite_master")}
            self._has_checksum = "checksum" in self._tables or self._value("PRAGMA application_id") == HAS_CHECKSUM
            if self._has_checksum and self._rows("SELECT value FROM checksum") != [(self._checksum(),)]:
                raise self._damaged("its rows do not match their checksum")

    def _checksum(self) -> int:
        tables = [table for table in _TABLES if table != "tickets" or table in self._tables]  # which older files lack
        return sum(hash_sum(self._db.execute(f"SELECT * FROM {table}")) for table in tables) % MODULUS

    def _damaged(self, fault: object) -> ValueError:
        return ValueError(f"{self._name} is damaged, or is not an Echolet run: {fault}.")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(_OF_THE_SYSTEM):
                raise OSError(f"Cannot use {self._name}: {error}. The trials stored so far are kept.") from None
            raise self._damaged(error) from None

    def close(self) -> None:
        self._db.close()

    def _rows(self, query: str, *values: Any) -> list[Any]:
        with self._errors():
            return self._db.execute(query, values).fetchall()

    def _value(self, query: str, *values: Any) -> Any:
        return self._rows(query, *values)[0][0]

    def fact(self, name: str, default: Any = None) -> Any:
        rows = self._rows("SELECT value FROM facts WHERE name = ?", name)
        if rows and not isinstance(rows[0][0], bytes):
            raise self._damaged(f"its {name} is no archive")
        return archive.unpack(io.BytesIO(rows[0][0]), self._name) if rows else default

    def has_fact(self, name: str) -> bool:
        return bool(self._rows("SELECT 1 FROM facts WHERE name = ?", name))

    def params(self, number: int) -> dict[str, Any]:
        return dict(json.loads(self._value("SELECT params FROM trials WHERE number = ?", number)))

    def trials(self) -> pd.DataFrame:
        """The parameters, then the columns that every run has, and then any further measures."""
        rows = self._rows("SELECT * FROM trials ORDER BY number")
        tickets = self._rows("SELECT * FROM tickets") if "tickets" in self._tables else []
        try:
            table = pd.DataFrame(rows, columns=["trial", "params", *MEASURES, "elapsed"]).set_index("trial")
            params = pd.DataFrame([json.loads(text) for text in table.pop("params")], table.index)
            measures = pd.DataFrame([json.loads(text)["measures"] for _, text in tickets], [own for own, _ in tickets])
            table = params.join(table.astype(dict.fromkeys(["loss", "r2", "loss_error", "seconds", "elapsed"], float)))
            measures = measures.rename(columns={name: f"{name} (measure)" for name in table})
            return table.join(measures.astype(float)) if measures.size else table
        except (ValueError, TypeError, AttributeError, KeyError) as error:  # in a file that has no checksum
            raise self._damaged(f"a trial cannot be read ({error})") from None
