"""The folder of many series: a run for each, and the combined tables."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from echolet._support.files import PathLike, write_bytes, write_text
from echolet._support.run_files import (
    DRAFT_FOLDER,
    FORECAST_FILE,
    MANY_FILE,
    REPORT_FILE,
    RUN_FILE,
    SERIES_FOLDER,
    TABLE_FILE,
    current,
)
from echolet._support.table_files import write_table
from echolet.models.loading import read_model
from echolet.models.separate import SeparateForecasters
from echolet.reservoirs.functions import Functions
from echolet.runs.reading import read_run
from echolet.search.folder import outputs as run_outputs
from echolet.search.many_result import Entry, ManyResult
from echolet.search.replacement import check_not_in_daily_use, drafting, locked
from echolet.search.result import SearchResult
from echolet.search.sameness import AFRESH, AnotherRunError, check_same, differences
from echolet.storage.migrations import FORMAT


def folder_name(id: Hashable) -> str:
    """Safe on any file system. The checksum keeps apart ids that differ only in case or punctuation."""
    plain = re.sub(r"[^A-Za-z0-9]+", "-", str(id))[:40].strip("-") or "id"
    return f"{plain}-{hashlib.sha256(str(id).encode(errors='backslashreplace')).hexdigest()[:10]}"


def holds_many(path: PathLike) -> bool:
    return (Path(path) / MANY_FILE).is_file()


class ManyFolder:
    def __init__(self, path: PathLike, functions: Functions | None = None) -> None:
        self.path, self._functions = current(Path(path)), functions or Functions()

    def run(self, id: Hashable) -> Path:
        return self.path / SERIES_FOLDER / folder_name(id)

    def holds(self, id: Hashable) -> bool:
        return (self.run(id) / RUN_FILE).is_file()

    def load(self, id: Hashable) -> SearchResult:
        return read_run(self.run(id), SearchResult, self._functions)

    def add(self, id: Hashable, files: dict[str, bytes]) -> None:
        """The store comes last, since it marks the series as done."""
        self.run(id).mkdir(parents=True, exist_ok=True)
        for name in set(run_outputs(self.run(id))) - set(files):
            (self.run(id) / name).unlink()
        for name in sorted(files, key=lambda name: name == RUN_FILE):
            write_bytes(self.run(id) / name, files[name])

    def check_data(self, id: Hashable, earlier: str, now: str) -> None:
        if earlier != now:
            raise ValueError(
                f"The series {id!r} was [{earlier}] and is now [{now}]. To tune it alone again, delete {self.run(id)}. "
                f"To forecast from newer data, use echolet forecast {self.path} --data FILE. {AFRESH}"
            )

    def record(self) -> dict[str, Any]:
        file = self.path / MANY_FILE
        try:
            record = json.loads(file.read_bytes())
            newer = record["format"] > FORMAT
            tables = {name: dict(record[name]) for name in ("run", "series", "errors")}
            record = {"id": record["id"], **tables, "dropped": dict(record.get("dropped", {}))}
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{file} is damaged, or is not Echolet's.") from None
        if newer:
            raise ValueError(f"{file} is from a newer Echolet than this one. Upgrade it.")
        return record

    def _write(self, record: dict[str, Any]) -> None:
        write_text(self.path / MANY_FILE, json.dumps({"format": FORMAT, **record}, indent=2) + "\n")

    def begin(self, id: Hashable, names: list[Hashable], identity: dict[str, str]) -> None:
        """The series of an earlier sitting stay in the record until this one concludes."""
        earlier = self.record() if holds_many(self.path) else {"series": {}, "errors": {}, "dropped": {}}
        series = earlier["series"] | {str(name): folder_name(name) for name in names}
        self._write(earlier | {"id": str(id), "run": identity, "series": series})

    def conclude(self, result: ManyResult, changed: bool) -> None:
        """A series that the table no longer has keeps its folder, and is recorded as dropped."""
        record = self.record()
        errors = {str(name): error for name, error in result.errors.items()}
        if not len(result) and any(map(self.holds, record["series"])):  # a sitting that failed leaves the others' work
            return self._write(record | {"errors": record["errors"] | errors})
        series = {str(name): folder_name(name) for name in result.table.index}
        dropped = {name: own for name, own in (record["dropped"] | record["series"]).items() if name not in series}
        if changed or series != record["series"]:
            (self.path / REPORT_FILE).unlink(missing_ok=True)
        self._write(record | {"series": series, "errors": errors, "dropped": dropped})
        write_table(self.path / FORECAST_FILE, result.forecasts)
        write_table(self.path / TABLE_FILE, result.table.assign(folder=[*map(self.place, result.table.index)]))

    def place(self, id: Hashable) -> str:
        return f"{SERIES_FOLDER}/{folder_name(id)}" if self.holds(id) else ""

    def left_out(self) -> dict[str, str]:
        """Why each series that has no model has none."""
        record, waits = self.record(), "The same tune command, without --overwrite, resumes."
        return {id: record["errors"].get(id, waits) for id in record["series"] if not self.holds(id)}

    def unfinished(self) -> str | None:
        if holds_many(self.path / DRAFT_FOLDER):
            return f"The run that is to replace the one in {self.path} has not finished."
        waits = self.left_out().keys() - self.record()["errors"].keys()
        return f"The run in {self.path} has not finished. The same call of tune resumes it." if waits else None

    def model(self) -> SeparateForecasters:
        """Of the series that are tuned. Their ids are text."""
        record = self.record()
        if not (ids := list(filter(self.holds, record["series"]))):
            raise ValueError(f"No series of {self.path} has been tuned.")
        functions = dataclasses.replace(self._functions, required=True)
        return SeparateForecasters.of({id: read_model(self.run(id), functions) for id in ids}, record["id"])

    def result(self) -> ManyResult:
        """As far as the run has come. The ids are text."""
        record = self.record()

        def entry(id: str) -> Entry:
            if not self.holds(id):
                return Entry.failure(record["errors"][id]) if id in record["errors"] else Entry({"status": "waiting"})
            try:
                return Entry.of(self.load(id))
            except ValueError as error:
                return Entry.failure(error)

        return ManyResult(record["id"], {id: entry(id) for id in record["series"]}, self.load)


@contextmanager
def open_many(folder: Path, identity: dict[str, str], overwrite: bool) -> Iterator[Path]:
    """Where to write a new run, or the same run begun earlier.

    The folder is this process's alone until the block ends. An old run stays in it until the block has ended well.
    """
    draft = folder / DRAFT_FOLDER
    with locked(folder), AnotherRunError.naming(folder):
        check_not_in_daily_use(folder)
        if not holds_many(folder):
            own = [name for name in (RUN_FILE, TABLE_FILE, SERIES_FOLDER) if (folder / name).exists()]
            if there := own + run_outputs(folder):
                raise ValueError(f"{folder} holds {there[0]}, but no run of many series. Use another folder.")
            yield folder
            return
        replaces = overwrite or (holds_many(draft) and not differences(ManyFolder(draft).record()["run"], identity))
        if not replaces and any((folder / SERIES_FOLDER).glob(f"*/{RUN_FILE}")):
            check_same(ManyFolder(folder).record()["run"], identity)
        with drafting(folder, overwrite) if replaces else nullcontext(folder) as place:
            yield place
