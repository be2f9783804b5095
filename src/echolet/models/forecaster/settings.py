"""A forecaster's parameters, checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.checks import check_choice, check_flag, check_integer, check_number, is_auto
from echolet.data.calendars.holidays import check_holidays
from echolet.models.dataset import Dataset
from echolet.models.forecaster import transforms
from echolet.models.forecaster.bounds import Bounds, check_within, checked_bounds
from echolet.models.forecaster.history import future_columns
from echolet.storage.registry import stored

MAX_HORIZON = 100_000
MAX_MEMBERS = 100
_MEMBERS = 5
_MOST_HELD_OUT = 10_000  # rows, which is plenty for a quantile
_FEWEST_KEPT = 10  # rows to fit the calibrating model on


@stored("forecast settings")
@dataclass(frozen=True)
class Settings:
    """None leaves a thing to be chosen."""

    horizon: int
    strategy: str
    future: tuple[bool, ...]  # one for each covariate
    washout: int | None
    lags: int | None
    periods: tuple[float, ...] | None
    transforms: tuple[str | None] | None
    members: int
    calibration: float
    scale: bool
    bounds: Bounds  # none at all in format 1
    holidays: str | None
    robust: bool
    longest_history: int = 50_000  # the latest rows that a direct forecaster trains on, and reads before an origin

    @classmethod
    def of(cls, params: dict[str, Any], data: Dataset) -> "Settings":
        def whole(name: str, low: int, high: int | None) -> int | None:
            return None if is_auto(params[name]) else check_integer(name, params[name], low, high)

        strategy = check_choice("strategy", params["strategy"], ("auto", "direct", "recursive"))
        if (transform := params["transform"]) is not None:
            check_choice("transform", transform, ("auto", *transforms.NAMES))
        settings = cls(
            check_integer("horizon", params["horizon"], 1, MAX_HORIZON),
            strategy,
            tuple(future_columns(params["future"], data).tolist()),
            whole("washout", 0, None),
            whole("lags", 1, len(data)),
            None if is_auto(params["period"]) else checked_periods(params["period"], len(data)),
            None if is_auto(transform) else (transform,),
            whole("members", 1, MAX_MEMBERS) or (1 if strategy == "recursive" else _MEMBERS),
            check_number("calibration", params["calibration"], 0, 0.5),
            check_flag("scale", params["scale"]),
            checked_bounds(params["bounds"], data.targets[0].labels),
            _holidays(params["holidays"], data),
            check_flag("robust", params["robust"]),
        )
        check_within(settings.bounds, data.targets[0].values, data.targets[0].labels)
        if strategy == "recursive" and settings.needs_direct:
            raise ValueError("Covariates, holidays, a period and a transform need strategy='direct' or 'auto'.")
        return settings

    @property
    def needs_direct(self) -> bool:
        return bool(self.future or self.holidays or self.periods or any(self.transforms or ()))

    def held_out(self, rows: int) -> int:
        """How many of the latest rows calibrate the intervals."""
        return max(0, min(int(np.ceil(self.calibration * rows)), _MOST_HELD_OUT, rows - _FEWEST_KEPT))


def checked_periods(given: Any, rows: int) -> tuple[float, ...]:
    """A period of 1 is no season."""
    listed = [] if given is None else list(given) if isinstance(given, list | tuple | np.ndarray) else [given]
    periods = {check_number("period", each, 2, rows) for each in listed if each != 1}
    return tuple(sorted(periods))


def _holidays(code: Any, data: Dataset) -> str | None:
    if code is not None and data.calendar is None:
        raise ValueError(f"holidays={code!r} needs dates, but the series has none.")
    return None if code is None else check_holidays(code)
