"""Simulating a measured system from its inputs."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin, clone

from echolet._support.arrays import Array, as_tables, holds_sequences
from echolet._support.checks import check_integer, is_auto
from echolet._support.text import counted
from echolet._support.threads import one_blas_thread
from echolet.data.dataset import Dataset, joined
from echolet.data.rows import answer
from echolet.engine.plan import as_ridge
from echolet.engine.scaling import Scaling
from echolet.export.exportable import Exportable
from echolet.export.graph import Program
from echolet.models.base import Model
from echolet.models.notices import SeenInputs
from echolet.models.pairs import paired, weighted_r2, with_histories
from echolet.models.protocols import SearchSpec
from echolet.models.simulator.ensemble import Ensemble
from echolet.models.simulator.fitted import SimulatorFit, of_outputs
from echolet.models.simulator.gaps import (
    BRIEF,
    Grid,
    cut_at_gaps,
    held,
    on_grids,
    warn_of_gaps,
    warn_of_holding,
    without_long_gaps,
)
from echolet.models.simulator.glitches import without_glitches
from echolet.models.simulator.orders import MAX_DEAD_TIME, MAX_LAGS
from echolet.models.simulator.program import simulator_program
from echolet.models.simulator.selection import Study
from echolet.models.simulator.stream import SimulatorStream
from echolet.models.simulator.task import OWN_FOLDS, SimulationPlan
from echolet.reservoirs.parameters import resolve
from echolet.reservoirs.reservoir import Reservoir
from echolet.storage.registry import stored
from echolet.validation.losses import Loss, check_level

_FEWEST_ROWS = 30  # a start, and a few rows for each stretch
_MOST_GUESSED = 0.55  # past this share, too few stretches would hold an output to validate it on
_MOST_CANDIDATES = 10_000
_FRESH = 2  # instances in a test. Each is an ensemble, so they cost much and differ little.
# Of a search. They are narrow, since each fit varies the winner again.
_RANGES = {
    "spectral_radius": (0.2, 0.8),
    "leak_rate": (0.25, 0.8),
    "input_scaling": (0.04, 0.5),
    "feedback_scaling": (0.08, 0.6),
    "bias_scaling": (0.4, 1.2),
}


@stored("ESNSimulator")
@dataclass(eq=False, repr=False)
class ESNSimulator(RegressorMixin, Exportable, Model):
    """Echo state networks that simulate a system's outputs from its inputs, starting from a few measured outputs.

    Each network hears recent inputs and its own recent outputs, and corrects a linear ARX model of them. It is refined
    and chosen on the error of free simulations. The answer is the median of the best, or the linear model's if they
    add nothing.

    Parameters
    ----------
    reservoir : Reservoir, optional
        What the candidates are variations of, and the source of their seeds. Unless given, ``Reservoir(40,
        spectral_radius=0.5, leak_rate=0.45, input_scaling=0.12, feedback_scaling=0.2, bias_scaling=0.7)``. A
        ``feedback_scaling`` of 0 takes the value of ``input_scaling``.
    lags : int or "auto"
        How many past outputs and inputs the readout sees. "auto" tries up to 12, and takes 18 for a double integrator.
    dead_time : int, one int an input, or "auto"
        The steps before an input has any effect. "auto" looks for up to 200.
    ridge : float or "auto"
        The penalty on departing from the linear model.
    candidates : int
        How many reservoirs are tried.
    members : int
        How many of them are kept, each with four readouts. With 0 the model is linear.

    Attributes
    ----------
    lags_, dead_time_
        Of the linear model. The second has an entry for each input.
    gain_ : array
        For each output, the share of the linear model's held-out RMSE that the reservoirs took away.
    reservoir_
        The best member's.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.signal import lfilter
    >>> u = np.repeat(np.random.default_rng(0).uniform(-1, 1, 80), 10)
    >>> y = lfilter([0, 0.2], [1, -1.5, 0.7], np.tanh(2 * u))
    >>> model = ESNSimulator().fit(u[:600], y[:600])
    >>> simulated = model.predict(u[620:], history=u[600:620], target_history=y[600:620])
    >>> bool(np.abs(simulated - y[620:]).max() < 0.02)
    True
    """

    reservoir: Reservoir | None = None
    _: KW_ONLY
    lags: int | str = "auto"
    dead_time: int | Sequence[int] | str = "auto"
    ridge: float | str = "auto"
    candidates: int = 48
    members: int = 6

    data_names = ("X", "y")

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on a record (steps, channels) of inputs and one of outputs, or on lists of them. Both may hold NaN."""
        self.fit_dataset(self.dataset(X, y))
        return self

    def predict(self, X: Any, history: Any = None, *, target_history: Any = None) -> Any:
        """A free simulation, after the inputs ``history`` and the outputs ``target_history`` that were measured then.

        Without those it starts at the steady state for the first input, and gives a ``ShortHistoryWarning``.
        """
        return self._simulated(X, history, target_history, None)[0]

    def predict_interval(
        self, X: Any, history: Any = None, *, target_history: Any = None, level: float = 0.9
    ) -> tuple[Any, Any]:
        """The lower and upper edge of a band round ``predict`` that should hold the share ``level`` of the outputs."""
        lower, upper = self._simulated(X, history, target_history, check_level(level))
        return lower, upper

    def predict_ahead(self, X: Any, y: Any, steps: int = 1) -> Any:
        """Each row's output from the inputs up to it, and the outputs ``y`` up to ``steps`` rows before it.

        The first ``steps`` rows have none to go on, and are NaN.
        """
        fitted = self.fitted_
        tables = as_tables(X, "X", missing=True)
        data = paired(tables, y)
        check_integer("steps", steps, 1)
        answers = []
        for given, ordered, outputs in zip(tables, data.inputs, data.targets, strict=True):
            inputs = fitted.as_input(ordered)
            measured = fitted.as_output(outputs, "y", inputs)
            grid = Grid.of(inputs)
            inputs, measured = grid.spread(inputs), grid.spread(measured)
            if steps >= len(inputs):
                rows = counted(len(inputs), "row")
                raise ValueError(f"steps={steps} leaves nothing to predict in a record of {rows}.")
            warn_of_holding(inputs.values)
            inputs = dataclasses.replace(inputs, values=held(inputs.values, fitted.usual_inputs))
            fitted.seen.check(inputs)
            with np.errstate(all="ignore"):
                ahead = fitted.ensemble.ahead(fitted.signals(inputs.values, measured.values), steps)
            padded = np.pad(fitted.units.undo(ahead), ((steps, 0), (0, 0)), constant_values=np.nan)
            answers.append(answer(padded[grid.places], fitted.outputs, given))
        return answers if holds_sequences(X) else answers[0]

    def stream(self, history: Any = None, *, target_history: Any = None) -> SimulatorStream:
        """A simulation to run step by step, which starts as ``predict`` does."""
        stream = SimulatorStream(self.fitted_)
        if history is None and target_history is not None:
            raise ValueError("target_history needs history, the inputs at the same steps.")
        if history is not None:
            table = self.fitted_.as_input(history, "history")
            measured = None
            if target_history is not None:
                measured = self.fitted_.as_output(target_history, "target_history", table)
            stream._advance(table, measured)
        return stream

    def score(self, X: Any, y: Any) -> float:  # type: ignore[override]
        """R^2 of a free simulation of each record from its first 20 rows and any dead time: the outputs' mean."""
        fitted, data = self.fitted_, paired(as_tables(X, "X", missing=True), y)
        targets = tuple(fitted.as_output(y, "y", u) for u, y in zip(data.inputs, data.targets, strict=True))
        data = on_grids(Dataset(targets, tuple(map(fitted.as_input, data.inputs))))
        warn_of_holding(joined(data.inputs))
        test = fitted.test_set(data, 0)
        return weighted_r2(test.truth[:, 0], fitted.predictions(data, test.times)[:, 0], np.ones(len(test.times)))

    def summary(self) -> str:
        """What the model chose, and how much the reservoirs added over the linear model."""
        return " ".join(self.fitted_.remarks())

    def _simulated(self, X: Any, history: Any, target_history: Any, level: float | None) -> list[Any]:
        """The simulation, or given a level, the two edges."""
        answers = []
        if history is not None and not np.isscalar(history):
            history = as_tables(history, "history", missing=True)
        for table, inputs, outputs in with_histories(as_tables(X, "X", missing=True), history, target_history):
            stream = self.stream(inputs, target_history=outputs)
            table = self.fitted_.as_input(table)
            stream._check_start()
            middle, *width = stream._advance(table, None, level)
            values = [middle - width[0], middle + width[0]] if width else [middle]
            answers.append([answer(each, self.fitted_.outputs, table) for each in values])
        return [list(each) for each in zip(*answers, strict=True)] if holds_sequences(X) else answers[0]

    def _program(self) -> Program:
        return simulator_program(self.fitted_)

    def _trial(self, sample: Any) -> tuple[Array, Array]:
        fitted = self.fitted_
        inputs = fitted.seen.sample if sample is None else fitted.complete(fitted.as_input(sample, "sample"))
        return inputs, np.full((len(inputs), len(self.gain_)), np.nan)

    def dataset(self, X: Any = None, y: Any = None) -> Dataset:
        if X is None:
            raise ValueError("A simulator needs the inputs X. For a system that has none, use ESNForecaster.")
        data = on_grids(paired(as_tables(X, "X", missing=True), y))
        rule = f"Training bridges gaps of up to {BRIEF} rows, and starts afresh after longer ones."
        warn_of_gaps(joined(data.inputs), rule)
        return data

    def search_spec(self, data: Dataset, names: Collection[str], cv: Any, loss: Any) -> SearchSpec:
        """A trial scores one network before it is refined, which stands for the variations that a fit then tries."""
        if unscored := {"candidates", "members"} & set(names):
            raise ValueError(f"{unscored.pop()} cannot be searched: a trial scores one network. Set it on the model.")
        spec = super().search_spec(data, names, cv, loss)
        folds = OWN_FOLDS if cv is None else spec.cv
        return dataclasses.replace(spec, cv=folds, ranges=_RANGES, cautious=True, fresh=_FRESH)

    def plan(self, data: Dataset, cv: Any, loss: Loss) -> SimulationPlan:
        data, _ = without_glitches(_trainable(data))
        units = of_outputs(_scaling(data), data.inputs[0].channels)
        return SimulationPlan(self._study(data).usual_task(units), cv, loss)

    def fit_dataset(self, data: Dataset) -> SimulatorFit:
        reservoir = self._reservoir()
        ridge = as_ridge(self.ridge)
        candidates = check_integer("candidates", self.candidates, 1, _MOST_CANDIDATES)
        members = check_integer("members", self.members, 0, _MOST_CANDIDATES)
        data, glitches = without_glitches(_trainable(data))
        study = self._study(data)
        scaling = _scaling(data)
        outputs = of_outputs(scaling, data.inputs[0].channels).apply(joined(data.targets))
        with one_blas_thread(), np.errstate(all="ignore"):
            networks = study.networks(reservoir, ridge, candidates, members) if members else []
            ensemble = Ensemble.of(study, networks, outputs)
        layouts = data.inputs[0].layout, data.targets[0].layout
        seen = SeenInputs.of(without_long_gaps(data))
        self.fitted_ = SimulatorFit(ensemble, study.linear.arx, scaling, *layouts, seen, glitches)
        return self.fitted_

    def fit_instance(self, data: Dataset, like: SimulatorFit) -> SimulatorFit:
        """The dead times do not depend on the seed, so they are not sought again."""
        return clone(self).set_params(dead_time=like.ensemble.linear.orders.dead_times).fit_dataset(data)

    def _study(self, data: Dataset) -> Study:
        inputs = data.inputs[0].channels
        longest = max(map(len, data.inputs))
        lags = None if is_auto(self.lags) else check_integer("lags", self.lags, 1, min(MAX_LAGS, longest))
        dead_times = None if is_auto(self.dead_time) else _checked_dead_times(self.dead_time, inputs, longest)
        scaling = _scaling(data)
        pairs = zip(data.inputs, data.targets, strict=True)
        records = [scaling.apply(np.hstack([u.values, y.values])) for u, y in pairs]
        with one_blas_thread(), np.errstate(all="ignore"):
            found = Study.of(records, inputs, dead_times, lags)
        guessed = found.stretches.guessed[found.stretches.scored].mean(axis=0)
        if guessed.max() > _MOST_GUESSED:
            raise ValueError(
                f"{data.targets[0].labels[guessed.argmax()]} of y has long gaps in {guessed.max():.0%} of the rows in "
                "which other outputs were measured. Give it a simulator of its own, or leave those rows out."
            )
        return found

    @staticmethod
    def _usual_reservoir() -> Reservoir:
        return Reservoir(
            40, spectral_radius=0.5, leak_rate=0.45, input_scaling=0.12, feedback_scaling=0.2, bias_scaling=0.7
        )

    def _reservoir(self) -> Reservoir:
        own = clone(super()._reservoir())
        if np.ndim(own.input_scaling) or own.input_weights is not None:
            raise ValueError(
                "A simulator's reservoir hears several lags, so it takes one input_scaling and no input_weights."
            )
        resolve(own, 1)  # checks it
        if own.random_state is not None:
            check_integer("random_state", own.random_state, 0)
        return own.set_params(feedback_scaling=own.feedback_scaling or own.input_scaling)

    def _set_attributes(self) -> None:
        fitted = self._fitted
        orders = fitted.ensemble.linear.orders
        blend = fitted.ensemble.blend
        self.reservoir_ = fitted.reservoir
        self.n_features_in_ = len(orders.dead_times)
        self.lags_ = orders.lags
        self.dead_time_ = list(orders.dead_times)
        self.gain_ = 1 - blend.error / blend.linear_error


def _checked_dead_times(dead_time: Any, inputs: int, longest: int) -> tuple[int, ...]:
    """One for each input. ``longest`` is the length of the longest record."""
    given = np.ravel(np.array(dead_time, object)).tolist()
    if len(given) == 1:
        given *= inputs
    if len(given) != inputs:
        raise ValueError(f"dead_time has {len(given)} values, but there are {inputs} inputs.")
    limit = min(MAX_DEAD_TIME, longest // 2)
    return tuple(check_integer("dead_time", each, 0, limit) for each in given)


def _trainable(data: Dataset) -> Dataset:
    """Cut at the inputs' long gaps, unless those leave too little."""
    cut = cut_at_gaps(data)
    rows = len(without_long_gaps(cut))
    if rows < min(len(data), _FEWEST_ROWS):
        worst = data.inputs[0].labels[np.isnan(joined(data.inputs)).sum(axis=0).argmax()]
        raise ValueError(
            f"The gaps in X, most of all in {worst}, leave {counted(rows, 'row')}, and a simulator needs "
            f"{_FEWEST_ROWS}. Only gaps of up to {BRIEF} rows are bridged. Fill that input in, or leave it out."
        )
    return cut


def _scaling(data: Dataset) -> Scaling:
    """Of the inputs and then the outputs, each by its known values."""
    columns = [column[~np.isnan(column)] for column in np.hstack([joined(data.inputs), joined(data.targets)]).T]
    for column, label in zip(columns[data.inputs[0].channels :], data.targets[0].labels, strict=True):
        if len(column) < _FEWEST_ROWS:
            raise ValueError(f"y has {counted(len(column), 'value')} in {label}, and a simulator needs {_FEWEST_ROWS}.")
    each = [Scaling.of(column[:, None]) for column in columns]
    return Scaling(np.concatenate([own.centre for own in each]), np.concatenate([own.size for own in each]))
