"""What a shared model does with each series that it meets.

A model fits the screen and the base forecast of a series at every forecast, since the series may be new. So it keeps
the rules that it was trained with, and a change to a default here reaches only later models.
"""

import math
from dataclasses import dataclass, field

from echolet._support.arrays import Array
from echolet.data.calendars.holidays import Holidays
from echolet.engine.scaling import Scaling
from echolet.forecasting.base.forecast import BaseRules
from echolet.forecasting.base.seasons import SeasonRules
from echolet.forecasting.bounds import Bounds
from echolet.forecasting.estimand import EstimandRules
from echolet.forecasting.screen import ScreenRules
from echolet.forecasting.support import Support
from echolet.storage.registry import stored


@stored("profile rules")
@dataclass(frozen=True)
class ProfileRules:
    # Seasons are renewed more seldom than for one series, which saves most of the time.
    base: BaseRules = field(default_factory=lambda: BaseRules(SeasonRules(refresh=16, shortest_stretch=4)))
    screen: ScreenRules = field(default_factory=ScreenRules)
    estimands: EstimandRules = field(default_factory=EstimandRules)
    tracked: int = 400  # the latest origins, on which a series is judged
    judged: int = 40  # of them, for its own choices
    discounts: tuple[float, ...] = (0.92,)  # the usual one first
    many_cycles: float = math.inf  # from which, in format 2, a series chooses its own transform, discount and seasons,
    margin: float = 0.02  # if they lower its error by this share
    rows_per_effect: int = 0  # with fewer, a series has no effects, and the readouts stand in for them
    drops_padding: bool = True


@stored("feature rules")
@dataclass(frozen=True)
class FeatureRules:
    """Sizes are in a series' units."""

    level_gains: tuple[float, ...] = (1.0, 0.3, 0.08, 0.02)  # of plain smoothers
    drift: float = 0.5  # a random walk's share of the fitted line's slope
    spans: tuple[int, int, int] = (4, 16, 64)  # of moving means
    cycles: int = 7  # past ones of each season that are looked at
    sharpness: tuple[float, ...] = (2.0, 8.0)  # the powers of their errors by which the plain forecasts are blended
    harmonics: int = 6  # of the season that all series may share, which a short one cannot show
    holidays: int = 4  # columns whose effects they may share
    largest: float = 12.0  # size of a feature
    heard: float = 3.0  # the size at which what the reservoir hears levels off
    usual_level: float = 10.0  # at which an effect that is a share of the level counts as 1,
    largest_level: float = 3.0  # and the most that it counts as
    young: float = 10.0  # rows, at which a series counts as half new
    memory: int = 100  # errors that give a series its unit
    recent_memory: int = 30  # and the size of its latest errors far ahead
    growth: float = 0.4  # the prior power of the step in the units,
    growth_belief: float = 3.0  # and the forecasts that it weighs as
    least_unit: float = 0.02  # of the mean change
    least_share: float = 0.2  # of the level, over the square of the rows: a few points do not show how far it moves
    logged: tuple[float, float] = (0.1, 100.0)  # added to a size before its logarithm is taken, and its limit


@stored("series rules")
@dataclass(frozen=True)
class SeriesRules:
    horizon: int
    periods: tuple[float, ...]
    transform: str | None  # or "auto"
    bounds: Bounds
    robust: bool
    holidays: Holidays | None
    future: Array  # marks the inputs whose future is known
    inputs: Scaling
    static: Scaling
    history: int  # the latest rows that are read
    sparsest: int = 10  # rows on the calendar for each given one
    strays: float = 0.1  # the share of rows that may share their step with another
    unusual: float = 2.5  # deviations, from which a covariate excuses an innovation
    profile: ProfileRules = field(default_factory=ProfileRules)
    features: FeatureRules = field(default_factory=FeatureRules)
    days: tuple[int, ...] = ()  # of the month, that have a column
    support: Support | None = None  # of the standardised inputs
    events: dict[str, Array] = field(default_factory=dict)  # the ticks of each of the user's own
    peers: int = 30  # series that a new one is forecast from,
    peer_paths: int = 50  # each with so many possible futures

    @property
    def season(self) -> int:
        return round(self.periods[0]) if self.periods else 1
