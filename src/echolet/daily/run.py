"""A run folder in daily use.

The model with all that it has read is one file, and each forecast another. Each is replaced or added whole, and the
model first. So whenever a process is killed, the same call again finishes its work.
"""

import contextlib
import copy
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from echolet._support.arrays import as_pandas
from echolet._support.files import PathLike
from echolet._support.notices import warn_of_data
from echolet._support.outputs import check_format, check_not_of_a_run
from echolet._support.run_files import FORECAST_FILE, LATEST_FILE, RUN_FILE
from echolet._support.table_files import write_table
from echolet._support.text import counted, printable
from echolet.daily.monitor import Signal, signal
from echolet.daily.record import Record, promised, scorecard
from echolet.daily.refitting import Refit, judged
from echolet.daily.workbook import write_workbook
from echolet.data.calendars.labels import is_default
from echolet.data.reading.columns import has_any
from echolet.data.reading.long import LongTable
from echolet.evaluation.comparison import NETWORK, Comparison
from echolet.evaluation.scorecard import Scorecard, difference_in_words
from echolet.forecasting.as_of import time_name
from echolet.models.loading import Latest, read_latest, read_model
from echolet.models.running import DailyUse
from echolet.reservoirs.functions import Function, Functions
from echolet.runs.reading import read_comparison
from echolet.search.folder import unfinished
from echolet.search.many_folder import ManyFolder, holds_many
from echolet.search.replacement import locked
from echolet.storage import archive
from echolet.validation.losses import LEVEL, check_level
from echolet.validation.quantiles import check_levels

_REMEMBERED_TABLES = 5000
_LONGEST_GAP_HORIZONS, _LONGEST_GAP_ROWS = 10, 100  # that one table may skip: the more of the two
_LONGEST_GAP_MONTHS, _FEW_ROWS = 10, 3  # likewise, since a year holds few weeks or months


def open_run(
    path: PathLike,
    *,
    physics: Function = None,
    node: Function = None,
    activation: Function = None,
    topology: Function = None,
) -> "DailyRun":
    """The folder that ``tune`` or ``tune_many`` wrote for a forecaster, to be kept up to date from now on."""
    return DailyRun(Path(path), Functions(physics, node, activation, topology, required=True))


class DailyRun:
    """Returned by ``open_run``.

    Attributes
    ----------
    model : ESNForecaster, ESNPanelForecaster or SeparateForecasters
        As it stands after the run's updates and refits. What is done to it directly is not stored.
    """

    def __init__(self, folder: Path, functions: Functions) -> None:
        if not (holds_many(folder) or (folder / RUN_FILE).is_file()):
            raise ValueError(f"{folder} is not a run's folder. Write one with tune.")
        self.folder, self._functions, self._record = folder, functions, Record(folder)
        self._read()

    def _read(self) -> None:
        self._stamp = self._current_stamp()
        if self._stamp:
            self._latest = read_latest(self.folder, self._functions)
        elif notice := ManyFolder(self.folder).unfinished() if holds_many(self.folder) else unfinished(self.folder):
            raise ValueError(notice)
        elif holds_many(self.folder):
            self._latest = Latest(ManyFolder(self.folder, self._functions).model())
        else:
            self._latest = Latest(read_model(self.folder, self._functions))
        if not isinstance(getattr(self._latest.model, "fitted_", None), DailyUse):
            raise ValueError(f"{self.folder} holds a model that does not forecast.")

    def _current_stamp(self) -> tuple[int, int] | None:
        """It changes when another process replaces the file."""
        with contextlib.suppress(FileNotFoundError):
            status = (self.folder / LATEST_FILE).stat()
            return status.st_ino, status.st_mtime_ns
        return None

    @property
    def model(self) -> Any:
        return copy.copy(self._latest.model)

    @property
    def _fitted(self) -> DailyUse:
        return self._latest.model.fitted_

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        with locked(self.folder):
            if self._current_stamp() != self._stamp or not self._stamp:
                self._read()
            yield

    def _store(self, latest: Latest) -> None:
        """The forecast of the tuned model counts as the first that was issued."""
        if not self._stamp:
            with contextlib.suppress(ValueError):  # it had none
                self._issue()
        archive.write(self.folder / LATEST_FILE, latest)
        self._latest, self._stamp = latest, self._current_stamp()

    def _issue(self) -> tuple[pd.DataFrame, list[str]]:
        table, notices, record = self._fitted.outlook(recorded=True)
        assert record is not None
        self._record.add(record.assign(origin=self._fitted.as_of))
        return table, notices

    def _publish(self) -> pd.DataFrame:
        try:
            table, notices = self._issue()
        except ValueError as error:
            (self.folder / FORECAST_FILE).unlink(missing_ok=True)
            raise ValueError(f"The run is up to date, but has no forecast. {error}") from None
        write_table(self.folder / FORECAST_FILE, table)
        warn_of_data(notices)
        return table

    def update(self, table: Any, *, again: bool = False) -> pd.DataFrame:
        """Add a table's new or corrected rows, forecast, and keep both. It returns the forecast as a file holds it.

        The table has the columns that the model was tuned on. One that was given before changes nothing, unless it is
        to be taken ``again``.
        """
        with self._writing():
            frame = table.as_frame()[0] if isinstance(table, LongTable) else pd.DataFrame(as_pandas(table))
            digest, labelled = _digest(frame), _has_times(table, frame, self._fitted.time_column)
            seen = self._latest.tables
            if not again and digest in (seen if labelled else seen[-1:]):
                warn_of_data(
                    ["These rows were given before, so they change nothing. again (--again) takes them once more."]
                )
            else:
                model = self.model
                model.fitted_, notices = self._fitted.with_table(table)
                if notices:  # as there is for any gap
                    _check_leap(self._fitted, model.fitted_, len(frame))
                self._store(Latest(model, (*seen, digest)[-_REMEMBERED_TABLES:]))
                warn_of_data(notices)
            return self._publish()

    def refit(self, *, force: bool = False) -> Refit:
        """Fit again on all rows, with the tuned parameters, unless that proves clearly worse and is not ``force``d."""
        with self._writing():
            refit = judged(self.model, force)
            if refit.adopted:
                self._store(Latest(self.model.refit(), self._latest.tables))
                self._publish()
            return refit

    def refit_due(self) -> bool:
        """Whether the errors have grown well beyond those that the model had when it was fitted."""
        return self.signal().due

    def signal(self) -> Signal:
        return signal(self._fitted.errors(), self._fitted.pools_series)

    def issued(self) -> pd.DataFrame:
        """The forecasts that the run has issued, with their bounds and the baselines', by series, origin and time."""
        return self._record.latest().set_index(["series", "origin", "time"])

    def scores(self, by: str | Sequence[str] = ()) -> pd.DataFrame:
        """Of the issued forecasts whose values have arrived, as in ``Backtest.scores_by``.

        The network's rows also have the ``promised_mae`` and the ``promised_coverage`` of the run's test.
        """
        return self._scores(self._card(), by)

    def _card(self) -> Scorecard:
        return scorecard(self._record.latest(), self._fitted.observed(), self._fitted.estimates_mean())

    def _scores(self, card: Scorecard, by: str | Sequence[str] = ()) -> pd.DataFrame:
        scores, keys = card.scores(by), [by] if isinstance(by, str) else list(by)
        if "total" in keys:
            return scores
        groups = [*(card.rows[key] for key in keys), pd.Series(NETWORK, card.rows.index)]
        tests = self._tests(card.rows.series.unique())
        promises = promised(card, self._fitted.observed(), tests).groupby(groups).mean()
        return pd.concat([scores, promises.reindex(scores.index)], axis=1)

    def _tests(self, names: Sequence[str]) -> dict[str, tuple[Comparison, int]]:
        """For each series, the test that it had in tuning, and its channel there."""
        if holds_many(self.folder):
            many = ManyFolder(self.folder)
            tests = {id: read_comparison(many.run(id)) for id in many.record()["series"] if many.holds(id)}
            name_of = self._latest.model.fitted_.name_of
            return {
                name_of(id, name): (own, at) for id, own in tests.items() if own for at, name in enumerate(own.channels)
            }
        if (test := read_comparison(self.folder)) is None:
            return {}
        return {name: (test, 0 if self._fitted.pools_series else test.channels.index(name)) for name in names}

    def summary(self) -> str:
        """How the forecasts have done, and whether a refit is due, as plain text."""
        lines = [f"As of {time_name(self._fitted.as_of)}, the run has issued {counted(len(self._record), 'forecast')}."]
        try:
            card = self._card()
        except ValueError as nothing:
            return printable("\n".join([*lines, str(nothing), self.signal().sentence()]))
        differences = card.differences()
        rival = differences.change.idxmax()
        lines += ["", self._scores(card).to_string(float_format="{:.4g}".format, na_rep=""), ""]
        lines += [f"The network's error is {difference_in_words(rival, differences.loc[rival])}."]
        return printable("\n".join([*lines, self.signal().sentence()]))

    def __repr__(self) -> str:
        return f"DailyRun({str(self.folder)!r}, as of {time_name(self._fitted.as_of)})"

    def workbook(self, path: PathLike, level: float = LEVEL, quantiles: Sequence[float] = (0.1, 0.5, 0.9)) -> None:
        """Write the forecast as an .xlsx file, with sheets for the grand total, each grouping and the series."""
        check_format(path, Path(path).suffix, (".xlsx",))
        check_not_of_a_run(path)
        write_workbook(
            self._fitted, path, check_level(level), check_levels(quantiles).tolist() if len(quantiles) else []
        )


def _check_leap(before: DailyUse, after: DailyUse, rows: int) -> None:
    """A mistyped year would move the run there for good, since no later file can take a row away."""
    steps = after.rows_since_fit - before.rows_since_fit
    skipped, most = steps - rows, max(_LONGEST_GAP_HORIZONS * before.horizon, _LONGEST_GAP_ROWS)
    if (months := _months_between(before.as_of, after.as_of)) > 0:
        most = min(most, max(_LONGEST_GAP_MONTHS * steps // months, _FEW_ROWS))
    if skipped > most:
        raise ValueError(
            f"The rows reach to {time_name(after.as_of)}, far beyond the run's {time_name(before.as_of)}. Nothing was "
            "changed. Mend that time, or give the rows in between too, even with empty values."
        )


def _months_between(first: Any, last: Any) -> int:
    """Zero for times that are no dates."""
    if not isinstance(first, pd.Timestamp | pd.Period):
        return 0
    return 12 * (last.year - first.year) + last.month - first.month


def _digest(frame: pd.DataFrame) -> str:
    content = repr(list(frame.columns)).encode() + pd.util.hash_pandas_object(frame).to_numpy().tobytes()
    return hashlib.sha256(content).hexdigest()[:16]


def _has_times(table: Any, frame: pd.DataFrame, time: Any) -> bool:
    """Rows without them may well repeat those of an earlier day."""
    parts = table.frames.values() if isinstance(table, LongTable) else [frame]
    if time is not None and any(has_any(part, [time]) for part in parts):
        return True
    return any(not is_default(part.index) or any(kind.kind == "M" for kind in part.dtypes) for part in parts)
