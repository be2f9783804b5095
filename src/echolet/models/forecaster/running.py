"""One series in daily use: taking in rows, issuing forecasts, and the errors since the fit."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, with_time_index
from echolet.data.calendars.timeline import future_index
from echolet.data.dataset import Dataset
from echolet.data.reading.columns import ORDERED_BY, has_name, unnumbered
from echolet.data.reading.time_column import is_clock_name
from echolet.forecasting.as_of import gap_notice
from echolet.forecasting.errors.calibration import Calibration
from echolet.forecasting.errors.size import scaled
from echolet.forecasting.fit import SeriesFit
from echolet.forecasting.forecast import Wanted
from echolet.forecasting.series.updating import gaps_since, updated
from echolet.forecasting.support import check_units
from echolet.models.forecaster.components import components
from echolet.models.running import REFERENCE_ROWS, UNSETTLED, WATCHED_ROWS, DailyUse, Errors, Outlook, record_of
from echolet.models.tables import arguments_in, forecast_frame, forecast_table
from echolet.validation.losses import LEVEL
from echolet.validation.quantiles import edges, widest


class RunningSeries(SeriesFit, DailyUse):
    @property
    def time_column(self) -> Any:
        return self.data.index.name

    @property
    def categories(self) -> list[str]:
        return list(self.data.coding.levels)

    @property
    def as_of(self) -> Any:
        return self.latest.index[-1]

    @property
    def rows_since_fit(self) -> int:
        if self.data.targets[0].index is None or not self.latest.index.is_monotonic_increasing:
            return max(0, len(self.latest) - len(self.data))
        return int(np.count_nonzero(self.latest.index > self.data.index[-1]))

    def with_rows(self, y: Any, X: Any, cut: bool = False) -> tuple[Self, list[str]]:
        if len(self.data.starts) > 1 and not cut:
            raise ValueError("A model of several trajectories has no one series to bring up to date. Pass a history.")
        history = updated(self.latest, y, X, cut, strict=not cut)
        for trained, own, label in zip(
            *(each.targets[0].values.T for each in (self.data, history)), self._labels, strict=True
        ):
            check_units(trained, own, label)
        return self.reading(history), [] if cut else gap_notice(gaps_since(self.latest, history))

    def with_table(self, table: Any, cut: bool = False) -> tuple[Self, list[str]]:
        return self.with_rows(*arguments_in(self, self._by_time(table)), cut)  # type: ignore[arg-type]

    def _by_time(self, table: Any) -> pd.DataFrame:
        """A column or a table of any library as the reader gives a file, with its times in the index."""
        frame = pd.DataFrame(with_time_index(table)[0])
        if self.time_column is None:
            return self._without_step_numbers(frame)
        if named := [name for name in frame if has_name(name, [self.time_column])]:
            frame = frame.set_index(named[0])
        if frame.index.dtype.kind == "f" and self.data.index.dtype.kind == "i" and not (frame.index % 1).any():
            frame.index = frame.index.astype(np.int64)  # the reader takes a column of one or two rows for values
        return frame

    def _without_step_numbers(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A file's own count says nothing of the rows that pandas numbered, since it may begin anywhere."""
        if self.data.index.dtype.kind not in "iu":
            return frame
        if frame.index.name is not None and frame.index.dtype.kind in "iu":
            return unnumbered(frame)
        used = [label for table in self.data.targets + self.data.inputs for label in table.labels]
        if clocks := [name for name in frame if is_clock_name(name) and not has_name(name, used)]:
            frame = frame.copy(deep=False)
            frame.attrs[ORDERED_BY] = clocks[0]
        return frame

    def before(self, steps: int) -> Self:
        """Covariates that were known ahead stay."""
        history = self.latest
        return self.reading(history.with_tables((history.targets[0][: len(history) - steps],), history.inputs))

    def reading_as(self, other: Self) -> Self:
        return self.reading(other.latest)

    def outlook(
        self,
        steps: int | None = None,
        level: float = LEVEL,
        quantiles: Sequence[float] = (),
        by: Sequence[str] | None = None,
        recorded: bool = False,
    ) -> Outlook:
        if by is not None:
            raise ValueError("Totals (--by) are for a model of many series.")
        fitted: Any = self
        table = forecast_table(fitted, steps, level, self.latest, quantiles)
        notices = [*fitted.doubts(self.latest), fitted.shortfall(widest(np.append(edges(level), quantiles)))]
        return Outlook(table, list(filter(None, notices)), self._record(table) if recorded else None)

    def _record(self, table: pd.DataFrame) -> pd.DataFrame:
        steps, channels = len(table), len(self._labels)
        values = table.to_numpy().reshape(steps, channels, -1)
        values = np.dstack([values, np.full((steps, channels, 2), np.nan)])  # for a model without intervals
        columns = dict(zip(("forecast", "lower", "upper"), np.moveaxis(values, -1, 0), strict=False))
        columns |= self.issue(self.latest, None, Wanted(baselines=True)).baselines
        return record_of(
            series=np.repeat(self._labels, steps),
            times=table.index[np.tile(np.arange(steps), channels)],
            steps=np.tile(np.arange(1, steps + 1), channels),
            columns={name: own.T.ravel() for name, own in columns.items()},
        )

    def components(self, data: Dataset, steps: int | None, past: bool) -> pd.DataFrame:
        """Several channels head their own columns."""
        if past:
            origins, steps = self.past_origins(data), 1
            index = data.index[origins + 1]
        else:
            origins, steps = np.array([len(data) - 1]), self.checked_steps(data, steps)
            index = future_index(data.index, steps, data.calendar)
        parts = components(self, data, origins, steps)
        tables = [pd.DataFrame({name: each.ravel() for name, each in own.items()}, index) for own in parts]
        names = data.targets[0].layout.names or range(len(tables))
        return tables[0] if len(tables) == 1 else pd.concat(tables, axis=1, keys=list(names))

    def component_table(self) -> pd.DataFrame:
        table = self.components(self.latest, None, past=False)
        names = ["_".join(map(str, name)) if isinstance(name, tuple) else name for name in table]
        index = forecast_frame(self.latest, np.zeros((len(table), len(self._labels)))).index
        return table.set_axis(names, axis=1).set_axis(index)

    def past_origins(self, data: Dataset) -> Array:
        """Those that have rows enough before them, and one of their own trajectory after."""
        return np.setdiff1d(np.arange(int(self.predictor.lags[-1]), len(data) - 1), data.starts - 1)

    def fitted_values(self, data: Dataset) -> Array:
        """Each row's forecast from the one before, or NaN."""
        values, origins = np.full(data.targets[0].values.shape, np.nan), self.past_origins(data)
        if len(origins):
            values[origins + 1] = self.points_after(self.past(data), origins, 1)[:, 0]
        return values

    def observed(self) -> pd.DataFrame:
        values = pd.DataFrame(self.latest.targets[0].values)
        return pd.DataFrame(
            {
                "series": np.repeat(self._labels, len(values)),
                "time": self.latest.index[np.tile(np.arange(len(values)), values.shape[1])],
                "actual": values.to_numpy().T.ravel(),
                "change": values.diff(self.season()).to_numpy().T.ravel(),
            }
        )

    def errors(self) -> dict[str, Errors]:
        """The usual ones are raised to the size that they had on held-out rows. Glitches are left out."""
        past, origins = self.past(self.latest), self.past_origins(self.latest)
        end = len(past) - self.rows_since_fit - 1
        usual = origins[(origins < end) & (origins >= end // UNSETTLED)][-REFERENCE_ROWS:]
        since = origins[origins >= end][-WATCHED_ROWS:]
        if not len(origins := np.append(usual, since)):
            return {}
        predicted = self.points_after(past, origins, 1)[:, 0]
        errors = scaled(past.values[origins + 1] - predicted, self.predictor.error_scales(past, origins, 1)[:, 0])
        found = {}
        for channel, label in enumerate(self._labels):
            own, optimism = errors[:, channel], 1.0
            if isinstance(self.calibration, Calibration):
                model = self.calibration.channels[channel]
                own = own / model.level_part(predicted[:, channel])
                fitted = own[: len(usual)][-max(1, len(model.latest) * self.calibration.stride) :]
                optimism = max(1.0, _mean_size(model.latest[:, :1]) / (_mean_size(fitted) or np.inf))
            raw = Errors(optimism * own[: len(usual)], own[len(usual) :])
            found[label] = raw.steadied(*np.split(predicted[:, channel], [len(usual)]))
        return found

    @property
    def _labels(self) -> list[str]:
        return self.data.targets[0].labels


def _mean_size(errors: Array) -> float:
    return float(np.nansum(np.abs(errors)) / max(1, np.count_nonzero(~np.isnan(errors))))
