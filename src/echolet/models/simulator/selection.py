"""Choosing the dead times, the linear model and the networks, all by the error of simulating held-out stretches."""

import copy
import dataclasses
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array
from echolet.engine.plan import ANY_RIDGE, Ridge, score_batch
from echolet.engine.scaling import Scaling
from echolet.models.simulator.committee import Committee, refined, trained
from echolet.models.simulator.orders import Orders, find_dead_times
from echolet.models.simulator.stretches import Stretches, interpolated
from echolet.models.simulator.task import Simulation, SimulationPlan
from echolet.reservoirs.lanes import Wiring
from echolet.reservoirs.parameters import resolve, searchable
from echolet.reservoirs.reservoir import NoReservoir, Reservoir
from echolet.reservoirs.weights import draw_weights

_LAGS = (1, 2, 3, 5, 8, 12)
_DEPTHS = (1, 2, 3, 5)
SEARCHED_DEPTH = 2
# In every second candidate a unit hears about one input, and strongly. That suits a curve on one input alone.
_SPARSE_LINKS = 1.2
_SPARSE_GAIN = 3.0
_PROMPT = 3  # one candidate in so many hears the inputs with no delay
_ROWS_PER_WEIGHT = 3  # that a linear model needs
_NEAR_BEST = 1.05  # the smallest linear model with no more than this times the least squared error is taken
_ROUGH = 0.05  # an input's mean squared change in a step, over its variance
_CLEAR_WIN = 1.3  # a ratio of squared errors
_TRIED = 3  # candidates that are tried on steps, for each one that is kept
_RESTLESS = 3.0  # a committee's squared error counts so many times more if none of its readouts comes to rest
_REFINED = 4 / 3  # candidates that are refined, for each one that is kept
# A candidate's parameters lie within these factors of the reservoir's.
_SPREAD = {"spectral_radius": 2, "leak_rate": 3.5, "input_scaling": 8, "feedback_scaling": 5, "bias_scaling": 2}
_SEED_STRIDE = 2**32  # further than any search's instances reach


@dataclass(frozen=True)
class LinearModel:
    committee: Committee  # refined
    error: float
    base: Array  # its readout that simulates all stretches best, which a large ridge gives back
    arx: Committee  # by least squares on all rows
    arx_error: float


class Study:
    """The records' stretches for given dead times, and a linear model for each number of lags."""

    def __init__(self, records: Sequence[Array], dead_times: tuple[int, ...], lags: int | None) -> None:
        columns = records[0].shape[1]
        known = sum(np.count_nonzero(~np.isnan(record[:, len(dead_times) :]).all(axis=1)) for record in records)
        options = [lags] if lags else [n for n in _LAGS if n * columns * _ROWS_PER_WEIGHT <= known] or [1]
        self.stretches = Stretches.of(records, dead_times, max(options))
        self._dead_times, self._outputs = dead_times, columns - len(dead_times)
        self.models = {count: self._linear(count) for count in options}
        least = min(model.error for model in self.models.values())
        self.linear = next(model for model in self.models.values() if model.error <= _NEAR_BEST * least)
        self.arx = min(self.models.values(), key=lambda model: model.arx_error).arx

    @classmethod
    def of(cls, records: Sequence[Array], inputs: int, dead_times: tuple[int, ...] | None, lags: int | None) -> "Study":
        """A smooth input cannot tell a dead time from a slow response, so there a dead time has to win clearly."""
        if dead_times is not None:
            return cls(records, dead_times, lags)
        found = cls(records, find_dead_times(list(map(interpolated, records)), inputs), lags)
        if not any(found._dead_times):
            return found
        without = cls(records, (0,) * inputs, lags)
        roughness = min(np.mean(np.diff(found.stretches.taught[:, c]) ** 2) for c in np.flatnonzero(found._dead_times))
        margin = _NEAR_BEST if roughness > _ROUGH else 1 / _CLEAR_WIN
        return found if found.linear.error <= margin * without.linear.error else without

    def task(self, lags: int, depth: int, prompt: bool = False, units: Scaling | None = None) -> Simulation:
        orders = Orders(lags, min(depth, lags), self._dead_times, self._outputs, prompt)
        return Simulation(self.stretches, orders, self.models[lags].base, units)

    def _linear(self, lags: int) -> LinearModel:
        orders, stretches = Orders(lags, 1, self._dead_times, self._outputs), self.stretches
        task = Simulation(stretches, orders, np.zeros((self._outputs, 1 + len(orders.routing.seen))))
        plain, on_all = trained(NoReservoir(0), task, ANY_RIDGE)
        plain = plain.stabilised()
        committee = min(refined(plain, task).stabilised(), plain, key=lambda each: each.error(stretches))
        errors = stretches.errors(committee.reservoir.network_, task.routing, committee.matrices)
        base = committee.matrices[np.argmin(np.sum(errors**2, axis=1))]
        arx = dataclasses.replace(plain, matrices=on_all).stabilised()
        return LinearModel(committee, committee.error(stretches), base, arx, plain.error(stretches))

    def networks(self, reservoir: Reservoir, ridge: Ridge, candidates: int, members: int) -> list[Committee]:
        """The best of some variations on the reservoir, best first. The first candidate is the reservoir itself."""
        rng, task_for = np.random.default_rng(reservoir.random_state), functools.cache(self.task)
        plan_for = functools.cache(SimulationPlan)
        screened = []
        for number in range(candidates):
            own, depth, lags = reservoir, SEARCHED_DEPTH, self.searched_lags
            if number:
                own = _varied(reservoir, number, rng)
                depth = min(int(rng.choice(_DEPTHS)), max(self.models))
                lags = int(rng.choice([count for count in self.models if count >= depth]))
            plan = plan_for(task := task_for(lags, depth, any(self._dead_times) and number % _PROMPT == _PROMPT - 1))
            if number % 2 and own.input_connectivity == 1:
                own.input_connectivity = min(1.0, _SPARSE_LINKS / plan.channels)
                own.input_scaling = np.multiply(own.input_scaling, _SPARSE_GAIN).item()
            blueprint, gains = resolve(own, plan.channels, plan.fed)
            plan.check_room(blueprint.features(plan.channels))
            wiring = Wiring(draw_weights(blueprint, plan.channels, own.random_state), blueprint.activation)
            (score,) = score_batch(plan, wiring, [(gains, ridge)])
            screened.append((score.loss, number, own, task, score.ridge))
        best = [each for each in sorted(screened) if np.isfinite(each[0])][: _TRIED * members]
        tried = [(trained(own, task, ridge)[0], task) for _, _, own, task, ridge in best]
        finalists = sorted(tried, key=lambda pair: self._cost(pair[0]))[: math.ceil(_REFINED * members)]
        return sorted((refined(*pair) for pair in finalists), key=self._cost)[:members]

    def _cost(self, committee: Committee) -> float:
        return committee.error(self.stretches) * (1 + _RESTLESS * committee.restless(self._steps))

    @functools.cached_property
    def _steps(self) -> Stretches:
        return self.stretches.with_steps()

    @property
    def searched_lags(self) -> int:
        enough = max(self.linear.committee.orders.lags, SEARCHED_DEPTH)
        return min((count for count in self.models if count >= enough), default=max(self.models))


def _varied(reservoir: Reservoir, number: int, rng: np.random.Generator) -> Reservoir:
    """With other weights, and other values of the parameters that have an effect."""
    factors = {name: spread ** rng.uniform(-1, 1) for name, spread in _SPREAD.items()}
    own = copy.copy(reservoir)
    for name in factors.keys() & searchable(reservoir):
        setattr(own, name, getattr(reservoir, name) * factors[name])
    if "leak_rate" in searchable(reservoir):
        own.leak_rate = min(own.leak_rate, 1.0)  # type: ignore[assignment,type-var]
    own.random_state = (
        int(rng.integers(_SEED_STRIDE)) if own.random_state is None else own.random_state + number * _SEED_STRIDE
    )
    return own
