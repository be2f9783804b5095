"""Writing to the SQLite file of a run."""

import hashlib
import io
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from echolet.runs.database import HAS_CHECKSUM, MEASURES, MODULUS, Database, hash_sum
from echolet.runs.space import Params
from echolet.search.problem import Outcome
from echolet.search.space import by_content
from echolet.search.trial import Trial
from echolet.storage import archive


def _text(params: Params) -> str:
    return json.dumps(params, default=repr)


def _key(params: Params) -> str:
    return hashlib.sha256(_text(dict(sorted(by_content(params).items()))).encode()).hexdigest()[:24]


class Store(Database):
    """Changes last once the ``transaction`` around them has ended."""

    def __init__(self, path: Path | None) -> None:
        super().__init__(path, writable=True)

    def _add_checksum(self) -> None:
        with self._db:
            self._db.execute("BEGIN")
            self._db.execute(f"PRAGMA application_id = {HAS_CHECKSUM}")
            self._db.execute("CREATE TABLE checksum (value INTEGER)")
            self._db.execute("INSERT INTO checksum VALUES (?)", (self._checksum(),))
        self._has_checksum = True

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """It keeps other writers waiting. One within another is part of that."""
        if self._db.in_transaction:
            yield
            return
        with self._errors():
            if self._on_disk and not self._has_checksum:
                self._add_checksum()
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield

    def version(self) -> int:
        """It changes when another connection has written."""
        return int(self._value("PRAGMA data_version"))

    def _put(self, table: str, key: dict[str, Any], rest: tuple[Any, ...]) -> None:
        """Add or replace the row with this ``key``. It is hashed as it reads back, since SQLite converts values."""
        row = *key.values(), *rest
        replace = f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})"
        if not self._on_disk:
            self._db.execute(replace, row)
            return
        select = f"SELECT * FROM {table} WHERE {' AND '.join(f'{name} = ?' for name in key)}"
        before = hash_sum(self._db.execute(select, row[: len(key)]))
        self._db.execute(replace, row)
        after = hash_sum(self._db.execute(select, row[: len(key)]))
        self._move_checksum(after - before)

    def _move_checksum(self, change: int) -> None:
        if self._on_disk:
            self._db.execute("UPDATE checksum SET value = (value + ?) % ?", (change % MODULUS, MODULUS))

    def drop_fact(self, name: str) -> None:
        with self.transaction():
            self._move_checksum(-hash_sum(self._rows("SELECT * FROM facts WHERE name = ?", name)))
            self._db.execute("DELETE FROM facts WHERE name = ?", (name,))

    def has_stage(self, stage: str) -> bool:
        return bool(self._rows("SELECT 1 FROM trials WHERE stage = ? LIMIT 1", stage))

    def rename_stage(self, stage: str, name: str) -> None:
        place = 1 + MEASURES.index("stage")
        for number, *rest in self._rows("SELECT * FROM trials WHERE stage = ?", stage):
            self._put("trials", {"number": number}, (*rest[:place], name, *rest[place + 1 :]))

    def add_ticket(self, number: int, text: str) -> None:
        self._put("tickets", {"number": number}, (text,))

    def tickets(self) -> list[Any]:
        columns = "number, params, stage, r2, seconds, error, value"
        return self._rows(f"SELECT {columns} FROM trials JOIN tickets USING (number) ORDER BY number")

    def set_facts(self, **facts: Any) -> None:
        with self.transaction():
            for name, value in facts.items():
                archive.pack(stream := io.BytesIO(), value)
                self._put("facts", {"name": name}, (stream.getvalue(),))

    def outcome(self, params: Params, seed: int) -> Outcome | None:
        query = "SELECT loss, r2, ridge, seconds, error FROM outcomes WHERE params = ? AND seed = ?"
        for *numbers, seconds, error in self._rows(query, _key(params), seed):
            loss, r2, ridge = (math.nan if number is None else number for number in numbers)
            return Outcome(loss, r2, ridge, seconds, error)
        return None

    def outcome_counts(self) -> tuple[int, int]:
        """How many there are, and how many of them are failures."""
        return self._rows("SELECT count(*), count(error) FROM outcomes")[0]

    def add_outcome(self, params: Params, seed: int, outcome: Outcome) -> None:
        self._put("outcomes", {"params": _key(params), "seed": seed}, tuple(vars(outcome).values()))

    def add_trial(self, trial: Trial, elapsed: float | None) -> None:
        """``elapsed`` is None for a trial that was rebuilt from stored outcomes, which keeps the time it had."""
        if elapsed is None:
            own, latest = "SELECT elapsed FROM trials WHERE number = ?", "SELECT max(elapsed) FROM trials"
            elapsed = self._value(f"SELECT coalesce(({own}), ({latest}), 0)", trial.number)
        measures = (getattr(trial, name) for name in MEASURES)
        self._put("trials", {"number": trial.number}, (_text(trial.values), *measures, elapsed))

    def extent(self) -> tuple[int, float]:
        """How many trials have been begun, and the seconds of search that they took."""
        return self._rows("SELECT coalesce(max(number) + 1, 0), coalesce(max(elapsed), 0) FROM trials")[0]
