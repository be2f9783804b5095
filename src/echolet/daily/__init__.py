"""A run in daily use: new rows, the record of its forecasts, the signal for a refit, and the refit."""

from echolet.daily.refitting import Refit
from echolet.daily.run import DailyRun, open_run

__all__ = ["DailyRun", "Refit", "open_run"]
