"""What the layers above ask of a model. A class that derives from a protocol gets its defaults."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, Layout
from echolet.charts.curves import Curves
from echolet.data.dataset import Dataset
from echolet.engine.plan import Plan
from echolet.reservoirs import Reservoir
from echolet.validation.climate import Climate
from echolet.validation.held_out import TestSet
from echolet.validation.losses import LEVEL, Loss, coverage
from echolet.validation.quantiles import edges

_RANGES = {
    "spectral_radius": (1e-2, 3),
    "leak_rate": (1e-2, 1),
    "input_scaling": (1e-4, 10),
    "bias_scaling": (1e-2, 3),
    "feedback_scaling": (1e-3, 3),
}


@dataclass(frozen=True)
class SearchSpec:
    """How a model is to be searched."""

    model: "Tunable"  # that candidates are copies of. It has a reservoir.
    data: Dataset  # the part that candidates are scored on
    cv: Any  # None or a description leaves the folds to the model's plan
    loss: Loss
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=_RANGES.copy)  # of the default space
    has_ridge: bool = True
    most_units: float = math.inf
    cautious: bool = False  # the model is good as given: its size and ridge stay, and a trial must clearly beat it
    gives_up: bool = False  # and a default search ends if none of its first few trials does
    conditioning: float = 0.0  # the share of the loss that a finalist may pay for a ridge ten times as large
    fresh: int = 5  # instances that show how much of the chosen one's test score is luck
    choices: Callable[[], Mapping[str, Sequence[Any]]] = dict  # finds those that the automatic method's space adds
    preferred: Callable[[], "SearchSpec | None"] | None = None  # finds a better one, for that method's default space
    free_runs: bool = False  # the model runs in closed loop by itself, and has a climate
    functions: Mapping[str, str] = field(default_factory=dict)  # a checksum of each that the user gave


@runtime_checkable
class Evaluable(Protocol):
    """All that a fit has learned."""

    reservoir: Reservoir  # the first, if there are several

    def test_set(self, data: Dataset, start: int) -> TestSet:
        """The test on the rows from ``start`` on."""

    def predictions(self, data: Dataset, times: Array) -> Array:
        """The answers at the times of a test set, in the shape of its truth."""

    def baselines(self, seen: Dataset, data: Dataset, times: Array) -> dict[str, Array]:
        """The answers of simple methods that were fitted on ``seen``, as this model was."""
        return {}

    def without_reservoirs(self, data: Dataset, test: TestSet) -> Array | None:
        """The predictions of its other parts alone, if it has any."""
        return None

    def estimates_mean(self) -> bool:
        """Whether it aims at a mean that is far from the median, so that only squared errors judge it fairly."""
        return False

    def contenders(self, seen: Dataset, data: Dataset, test: TestSet) -> tuple[Array, dict[str, Array]]:
        """Its predictions for a test, and the baselines'."""
        return self.predictions(data, test.times), self.baselines(seen, data, test.times)

    def coverage(self, data: Dataset, test: TestSet, predicted: Array) -> float | None:
        """The share of the truth that its 90% intervals hold, if it has any."""
        return None

    def curves(self, data: Dataset, test: TestSet, answers: dict[str, Array]) -> list[Curves]:
        """What is worth showing of a test, beyond its predictions. ``answers`` are the baselines'."""
        return []

    def explaining_curves(self) -> list[Curves]:
        """What it has learned: the parts of its forecast, and what its covariates do."""
        return []

    def remarks(self) -> list[str]:
        """Sentences on what it chose for itself."""
        return []

    def climate(self) -> Climate | None:
        """Its long free runs beside its training data, if it can make any."""
        return None

    def drive(self, data: Any) -> Array | None:
        """What the reservoir hears of a user's data. Given None: of the training data, if that was kept."""
        return None

    def warm_up(self) -> int:
        """How many of the first steps of a ``drive`` are unlike the rest."""
        return 0

    def kept_drive(self) -> Array | None:
        """What the reservoir heard of a stretch of the training inputs, if ``drive`` has none of its own."""
        return None

    def fed_back(self) -> Callable[[Array], Array] | None:
        """If ``drive`` leaves out outputs that are fed back: a function that runs the loop and adds them."""
        return None

    def input_layout(self) -> tuple[Layout, int]:
        """The names and the number of the columns that drive it."""
        return self.reservoir.fitted_.layout, self.reservoir.n_features_in_

    def fit_columns(self, targets: list[str]) -> dict[str, list[str]]:
        """The arguments of ``fit`` in their order, each with the columns that went into it."""
        return {"X": [str(name) for name in self.input_layout()[0].names or ()], "y": targets}


@runtime_checkable
class Forecaster(Evaluable, Protocol):
    """A fit that continues any history."""

    data: Dataset  # that it was fitted on
    horizon: int
    future: tuple[bool, ...]  # marks the covariates whose future is known

    @property
    def latest(self) -> Dataset:
        """Those data as they stand after any updates."""
        return self.data

    def forecast(self, data: Dataset, steps: int | None = None) -> Array:
        """The rows after the end of ``data``, (steps, channels)."""

    def quantiles(self, data: Dataset, times: Array, predicted: Array, levels: Array) -> Array | None:
        """Around its forecasts from these origins, if it has any: (origins, steps, channels, levels)."""
        return None

    def coverage(self, data: Dataset, test: TestSet, predicted: Array) -> float | None:
        bounds = self.quantiles(data, test.times, predicted, edges(LEVEL))
        return None if bounds is None else coverage(test.truth, bounds[..., 0], bounds[..., 1])

    def doubts(self, data: Dataset) -> list[str]:
        """Notices on what a forecast from the end of ``data`` does not take as it came."""
        return []

    def season(self) -> int:
        """The period of the seasonal baseline, and of MASE."""
        return 1

    def shortfall(self, level: float) -> str | None:
        """A notice if its intervals rest on too few errors for this level."""
        return None

    def input_layout(self) -> tuple[Layout, int]:
        tables = self.data.targets + self.data.inputs
        names = tuple(name for table in tables for name in table.layout.names or ())
        layout = Layout(False, names if all(table.layout.names for table in tables) else None)
        return layout if self.data.inputs else tables[0].layout, sum(table.channels for table in tables)

    def fit_columns(self, targets: list[str]) -> dict[str, list[str]]:
        names = [str(name) for name in self.input_layout()[0].names or ()]
        count = self.data.targets[0].channels
        return {"y": names[:count]} | ({"X": names[count:]} if self.data.inputs else {})


@runtime_checkable
class FreeRunner(Forecaster, Protocol):
    """A forecaster that may feed on its own predictions. One that does not refuses these calls."""

    washout: int

    def as_history(self, history: Any, X: Any = None) -> Dataset:
        """A user's series with the fitted channels, or the training data for None."""

    def free_runs(self, data: Dataset, origins: Array, steps: int) -> Array:
        """(origins, steps, channels)"""

    def climate_beside(self, data: Dataset, steps: int | None) -> Climate: ...

    def lyapunov_spectrum(
        self, data: Dataset, count: int | None, steps: int, random_state: int | None
    ) -> tuple[Array, Array]:
        """The exponents and their standard errors."""

    def held_runs(self, data: Dataset, column: int, values: Array, steps: int, continued: bool) -> list[Array]:
        """A free run for each value of one input. One that diverges ends there."""


@dataclass(frozen=True)
class PanelTrial:
    """Forecasts of many series, and what followed. The arrays are (series, steps)."""

    ids: pd.Index
    origins: pd.Index
    times: pd.Index  # of all series' steps in turn
    truth: Array
    scale: Array  # (series,): the mean change over a season, or NaN if there was none
    root_scale: Array  # its root mean square
    forecast: Array
    quantiles: Array  # with a last axis of levels
    baselines: dict[str, Array]
    histories: list[Array]  # each (rows, 1)

    @classmethod
    def joined(cls, trials: Sequence["PanelTrial"]) -> "PanelTrial":
        """One after another."""

        def each(name: str) -> list[Any]:
            return [getattr(trial, name) for trial in trials]

        labels = [each(name)[0].append(each(name)[1:]) for name in ("ids", "origins", "times")]
        arrays = [np.concatenate(each(name)) for name in ("truth", "scale", "root_scale", "forecast", "quantiles")]
        baselines = {name: np.concatenate([own[name] for own in each("baselines")]) for name in trials[0].baselines}
        histories = [history for own in each("histories") for history in own]
        return cls(*labels, *arrays, baselines, histories)  # type: ignore[call-arg]

    def scaled(self, values: Array) -> Array:
        """By each series' scale, with an axis for their one channel."""
        return (values / np.nan_to_num(self.scale, nan=np.inf)[:, None])[..., None]


@runtime_checkable
class PanelForecaster(Evaluable, Protocol):
    """A fit that continues the series of a long table. Cutting its data takes as many steps from each."""

    data: Any
    horizon: int

    def trial(self, history: Any, data: Any, levels: Array) -> PanelTrial:
        """From the end of ``history``, which is a head of ``data``."""

    def series_curves(self, id: Any) -> Curves:
        """One series with its forecast."""

    def season(self) -> int: ...

    def shortfall(self, level: float) -> str | None: ...


@runtime_checkable
class Simulator(Evaluable, Protocol):
    """A fit that starts from measured outputs."""

    warm: int  # how many it likes to have

    def output_layout(self) -> tuple[Layout, int]: ...


@runtime_checkable
class SequencePredictor(Evaluable, Protocol):
    """A fit whose input is a list of sequences."""

    def prediction_table(self, sequences: Any, index: pd.Index) -> pd.DataFrame:
        """Its answers for sequences with these labels."""


@runtime_checkable
class Tunable(Protocol):
    """An estimator with a ``reservoir`` and a ``ridge`` among its parameters. Once fitted, it has a ``fitted_``."""

    data_names: ClassVar[tuple[str, ...]]  # the arguments of ``fit``
    reservoir: Any
    ridge: Any

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...

    def dataset(self, *data: Any, **named: Any) -> Dataset:
        """Check and copy the arguments of ``fit``."""

    def with_test(self, data: Dataset, test: Dataset) -> Dataset:
        """``data`` followed by separate test data."""

    def search_spec(self, data: Dataset, names: Collection[str], cv: Any, loss: Any) -> SearchSpec:
        """For a search of these names, or of the default space if there are none. ``cv`` and ``loss`` are tune's."""

    def plan(self, data: Dataset, cv: Any, loss: Loss) -> Plan[Any]:
        """What the engine needs to score reservoirs for this model."""

    def measured_rows(self, data: Dataset) -> Array:
        """The numbers of the rows that a test's share is taken of."""

    def fit_dataset(self, data: Dataset) -> Evaluable:
        """Fit, and return ``fitted_``."""

    def fit_instance(self, data: Dataset, like: Any) -> Evaluable:
        """A fit that only has to predict. ``like`` differs in its seed alone, so what it chose may be taken over."""
        return self.fit_dataset(data)


@runtime_checkable
class TunableForecaster(Tunable, Protocol):
    """Its fit is a ``Forecaster``."""

    horizon: int


@runtime_checkable
class TunablePanel(TunableForecaster, Protocol):
    """Its fit is a ``PanelForecaster`` instead."""

    id: str | Sequence[str]
    time: str
    target: str
