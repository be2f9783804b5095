"""How the search for a recursive forecaster differs from the usual one."""

import dataclasses
import functools

import numpy as np

from echolet.data.dataset import Dataset
from echolet.engine.probes import PROBE_UNITS, best_probe
from echolet.forecasting.fit import prepared
from echolet.forecasting.recursive.predictor import RecursivePredictor
from echolet.forecasting.settings import Settings
from echolet.models.protocols import SearchSpec

# Slower or harder-driven reservoirs hold many poor optima, where a loop is stable but has learned little.
_RANGES = {"spectral_radius": (1e-2, 2), "leak_rate": (0.1, 1), "input_scaling": (5e-4, 5), "bias_scaling": (0.05, 3)}
_LADDERS: dict[str, tuple[float, ...]] = {"noise": (0.0, 0.003, 0.03), "lags": (1, 4, 12)}
_CLOSE = 1.2  # times the least loss, up to which the second value is searched even so
_EXACT = 1e-6  # a loss that shows the whole state to be seen. Lags would only add false modes to its spectrum.
_MOST_UNITS = 300  # of a probe
_ROWS_PER_LAG = 10  # of the shortest trajectory


def closed_loop_spec(spec: SearchSpec, settings: Settings) -> SearchSpec:
    functions = {"physics": f"checksum {settings.physics.checksum}"} if settings.physics else {}
    units = min(max(spec.model.reservoir.units or 0, PROBE_UNITS), _MOST_UNITS)
    choices = functools.partial(_promising, spec.data, dataclasses.replace(settings, strategy="recursive"), units)
    return dataclasses.replace(spec, ranges=_RANGES, free_runs=True, functions=functions, choices=choices)


def _promising(data: Dataset, settings: Settings, units: int) -> dict[str, tuple[float, ...]]:
    """The training noise and the lags that are worth searching, judged by a few small reservoirs.

    On clean data any noise is far worse than none, and trials with it would be wasted. Larger reservoirs need less of
    both, so the value below the best is kept beside it.
    """

    past = prepared(data, settings)[1]
    chosen = RecursivePredictor.choose(past, settings)

    @functools.cache
    def loss(own: Settings) -> float:
        try:
            return best_probe(RecursivePredictor.task(past, own, chosen, searched=True), units)[1].loss
        except ValueError:  # too few rows
            return float("inf")

    if loss(settings) < _EXACT:
        return {}
    shortest = np.diff([*data.starts, len(data)]).min()
    hides_state = np.isfinite(loss(settings)) and RecursivePredictor.task(past, settings, chosen, True).hides_state
    choices = {}
    for name, ladder in _LADDERS.items():
        if getattr(settings, name):  # the user's own
            continue
        ladder = tuple(value for value in ladder if name != "lags" or value == 1 or value * _ROWS_PER_LAG <= shortest)
        rungs = [settings, *(dataclasses.replace(settings, **{name: value}) for value in ladder[1:])]  # type: ignore[arg-type]
        # A hidden state may gain nothing from a little noise, and much from more.
        best = int(np.argmin([loss(rung) for rung in rungs])) if hides_state else 0
        while best + 1 < len(rungs) and loss(rungs[best + 1]) < loss(rungs[best]):
            best += 1
        settings = rungs[best]
        if best or (rungs[1:] and loss(rungs[1]) < _CLOSE * loss(settings)):
            choices[name] = ladder[max(best - 1, 0) :][:2]
    return choices
