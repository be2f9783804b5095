"""A forecaster's parameters, checked."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.arrays import carry_forward
from echolet._support.checks import check_choice, check_flag, check_integer, check_number, is_auto
from echolet.data.calendars.holidays import check_holidays
from echolet.data.dataset import Dataset
from echolet.forecasting.base import transforms
from echolet.forecasting.bounds import Bounds, check_within, checked_bounds
from echolet.forecasting.recursive.physics import Physics
from echolet.forecasting.series.history import future_columns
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
    periods: tuple[float, ...] | None
    transforms: tuple[str | None] | None
    bounds: Bounds  # none at all in format 1
    holidays: str | None
    robust: bool
    # A panel has only those above.
    strategy: str = "direct"
    future: tuple[bool, ...] = ()  # one for each covariate
    washout: int | None = None
    lags: int | None = None
    members: int = 1
    calibration: float = 0.0
    scale: bool = True
    longest_history: int = 50_000  # the latest rows that a direct forecaster trains on, and reads before an origin
    neighbours: int | None = None
    periodic: bool = True
    physics: Physics | None = None
    noise: float = 0.0
    denoise: bool = False
    bridge_rows: int = 400  # before a gap, that its estimate reads
    remembered: int | None = 4000  # rows that a direct forecast reads, beyond those that its seasons look back over

    @classmethod
    def common(cls, params: dict[str, Any], channels: list[str], rows: int, dated: bool) -> "Settings":
        """From the parameters that a forecaster and a panel both have."""
        transform, holidays = params["transform"], params["holidays"]
        if transform is not None:
            check_choice("transform", transform, ("auto", *transforms.NAMES))
        if holidays is not None and not dated:
            raise ValueError(f"holidays={holidays!r} needs dates, but the series has none.")
        return cls(
            horizon=check_integer("horizon", params["horizon"], 1, MAX_HORIZON),
            periods=None if is_auto(params["period"]) else _periods(params["period"], rows),
            transforms=None if is_auto(transform) else (transform,),
            bounds=checked_bounds(params["bounds"], channels),
            holidays=None if holidays is None else check_holidays(holidays),
            robust=check_flag("robust", params["robust"]),
        )

    @classmethod
    def of(cls, params: dict[str, Any], data: Dataset) -> "Settings":
        def whole(name: str, low: int, high: int | None) -> int | None:
            return None if is_auto(params[name]) else check_integer(name, params[name], low, high)

        strategy = check_choice("strategy", params["strategy"], ("auto", "direct", "recursive"))
        if (cause := _needs_recursive(params, data)) and strategy == "direct":
            raise ValueError(f"{cause} needs strategy='recursive' or 'auto'.")
        strategy = "recursive" if cause else strategy
        settings = dataclasses.replace(
            cls.common(params, data.targets[0].labels, len(data), data.calendar is not None),
            strategy=strategy,
            future=_future(params["future"], data, strategy),
            washout=whole("washout", 0, None),
            lags=whole("lags", 1, len(data)),
            members=whole("members", 1, MAX_MEMBERS) or (1 if strategy == "recursive" else _MEMBERS),
            calibration=check_number("calibration", params["calibration"], 0, 0.5),
            scale=check_flag("scale", params["scale"]),
            neighbours=_neighbours(params["neighbours"], params["periodic"], data),
            periodic=check_flag("periodic", params["periodic"]),
            physics=_physics(params["physics"], data),
            noise=check_number("noise", params["noise"], 0, 1),
            denoise=check_flag("denoise", params["denoise"]),
        )
        check_within(settings.bounds, data.targets[0].values, data.targets[0].labels)
        if strategy == "recursive" and dataclasses.replace(settings, future=()).needs_direct:
            remedy = f"which {cause[0].lower()}{cause[1:]} rules out" if cause else "or 'auto'"
            raise ValueError(f"Holidays, a period and a transform need strategy='direct', {remedy}.")
        return settings

    @property
    def needs_direct(self) -> bool:
        return bool(self.future or self.holidays or self.periods or any(self.transforms or ()))

    def held_out(self, rows: int) -> int:
        """How many of the latest rows calibrate the intervals."""
        return max(0, min(int(np.ceil(self.calibration * rows)), _MOST_HELD_OUT, rows - _FEWEST_KEPT))


def _needs_recursive(params: dict[str, Any], data: Dataset) -> str | None:
    """What only a closed loop can use."""
    if len(data.starts) > 1:
        return "A list of trajectories"
    return next((name for name in ("neighbours", "physics") if params[name] is not None), None)


def _future(named: Any, data: Dataset, strategy: str) -> tuple[bool, ...]:
    mask = future_columns(named, data)
    if strategy == "recursive" and named is not None and not mask.all():
        raise ValueError(
            f"A recursive forecaster needs the future of all of X, but future leaves out "
            f"{data.inputs[0].labels[mask.argmin()]}. Put that into y to forecast it too, or use strategy='direct'."
        )
    return tuple((mask | (strategy == "recursive")).tolist())


def _neighbours(count: Any, periodic: Any, data: Dataset) -> int | None:
    if count is None:
        return None
    sites = data.targets[0].channels
    if (2 if periodic else 1) * check_integer("neighbours", count, 0) >= sites:
        raise ValueError(f"neighbours={count} on either side is too many for {sites} sites, one in each column of y.")
    return int(count)


def _physics(function: Any, data: Dataset) -> Physics | None:
    if function is None:
        return None
    if data.coding.levels:
        raise ValueError("With physics, X must hold numbers, and not categories or events.")
    inputs = data.inputs[0].values[: len(data)] if data.inputs else np.empty((len(data), 0))
    return Physics.of(function, carry_forward(data.targets[0].values), carry_forward(inputs))


def _periods(given: Any, rows: int) -> tuple[float, ...]:
    """A period of 1 is no season."""
    listed = [] if given is None else list(given) if isinstance(given, list | tuple | np.ndarray) else [given]
    periods = {check_number("period", each, 2, rows) for each in listed if each != 1}
    return tuple(sorted(periods))
