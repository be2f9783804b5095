"""The files of a run folder, and reading its forecast back without the libraries that made it."""

import hashlib
import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import echolet

RUN_FILE, MODEL_FILE, SUMMARY_FILE = "run.sqlite", "model.echolet", "summary.json"
FORECAST_FILE, REPORT_FILE, PROPOSAL_FILE = "forecast.csv", "report.html", "proposal.toml"
JOURNAL_FILE, LOCK_FILE = f"{RUN_FILE}-journal", ".lock"
BEGINNING_FILE = ".beginning.lock"  # of a study
MANY_FILE, TABLE_FILE, SERIES_FOLDER = "many.json", "summary.csv", "series"
LATEST_FILE, ISSUED_FOLDER = "latest.echolet", "issued"  # of a run in daily use

OUTPUTS = (MODEL_FILE, SUMMARY_FILE, FORECAST_FILE, REPORT_FILE, PROPOSAL_FILE)
RUN_FILES = (*OUTPUTS, JOURNAL_FILE, RUN_FILE)
MANY_FILES = (FORECAST_FILE, TABLE_FILE, REPORT_FILE, MANY_FILE)

# Within a run's folder: the run that is to replace it, first while it is searched and then while it is copied in.
DRAFT_FOLDER, READY_FOLDER = ".echolet-draft", ".echolet-ready"


def current(folder: Path) -> Path:
    """Where to read a run. Until a new one has been copied in, the folder holds some of the old and some of the new."""
    real = folder.resolve()
    of_one_series = real.parent.parent / READY_FOLDER / real.parent.name / real.name
    return next(filter(Path.is_dir, [folder / READY_FOLDER, of_one_series]), folder)


def run_of(file: Path) -> Path | None:
    """The folder of the run that needs this file. A report can be written again, so none needs that."""
    for marker, names in (RUN_FILE, RUN_FILES), (MANY_FILE, MANY_FILES):
        if file.name.lower() in {*names, LOCK_FILE, LATEST_FILE} - {REPORT_FILE} and file.with_name(marker).is_file():
            return file.parent
    in_record = file.parent.name == ISSUED_FOLDER and (file.parent.parent / LATEST_FILE).is_file()
    return file.parent.parent if in_record else None


class StoredForecast(NamedTuple):
    text: str
    rows: int
    notices: list[str]


def _digest(folder: Path, table: bytes) -> str:
    with (folder / MODEL_FILE).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(echolet.__version__.encode() + table)
    return digest.hexdigest()


def forecast_record(folder: Path, rows: int, notices: list[str]) -> dict[str, object]:
    """For the summary. It ties the forecast that has just been written to the model beside it."""
    return {"digest": _digest(folder, (folder / FORECAST_FILE).read_bytes()), "rows": rows, "notices": notices}


def stored_forecast(folder: Path) -> StoredForecast | None:
    """None unless the run has ended, and its model, its forecast and Echolet's version are as they were then."""
    if (folder / DRAFT_FOLDER).exists():  # there is more to say than the stored notices
        return None
    if (folder / LATEST_FILE).exists():  # the record is that of the tuned model
        return None
    folder = current(folder)
    with suppress(OSError, ValueError, LookupError, TypeError, sqlite3.Error):
        record = json.loads((folder / SUMMARY_FILE).read_bytes())["forecast"]
        table = (folder / FORECAST_FILE).read_bytes()
        with closing(sqlite3.connect(f"{(folder / RUN_FILE).resolve().as_uri()}?mode=ro", uri=True)) as run:
            ended = run.execute("SELECT 1 FROM facts WHERE name = 'choice'").fetchone()
        if ended and record["digest"] == _digest(folder, table):
            return StoredForecast(table.decode(), int(record["rows"]), list(map(str, record["notices"])))
    return None
