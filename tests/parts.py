"""Every part of a reservoir, and every kind of model with data to fit it on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

import echolet as el
from echolet.reservoirs.topologies import TOPOLOGIES

_rng = np.random.default_rng(0)
U = _rng.uniform(-1, 1, (160, 2))
Y = U[:, 0] * np.roll(U[:, 1], 1)
WAVE = np.sin(np.arange(160) / 3) + 0.05 * U[:, 0]
SEQUENCES = [np.sin(np.arange(20 + n % 5) * (0.3 + n % 2)) + _rng.normal(0, 0.1, 20 + n % 5) for n in range(20)]


def signs(units, rng):
    return rng.choice([-1.0, 1.0], (units, units))


def gains(units, rng):
    return rng.uniform(0.5, 1.5, units)


def uneven(state, recurrent, drive, mixing=0.2, gain=gains):
    return np.tanh(gain * (recurrent + drive)) - mixing * state[::-1]


def functions(part):
    """What loading has to be handed."""
    return {name: value for name, value in part.items() if callable(value)}


PARTS = {name: {"units": 12, "topology": name} for name in TOPOLOGIES} | {
    "given": {"topology": sparse.coo_matrix(_rng.normal(size=(6, 6))), "bias": _rng.normal(size=6)},
    "deep": {"units": 7, "layers": 3, "leak_rate": [1.0, 0.5, 0.2]},
    "parallel": {"units": 5, "parallel": 2, "leak_rate": [0.9, 0.3]},
    "plastic": {"units": 9, "plasticity": 0.3},
    "sine": {"units": 6, "activation": "sine"},
    "node": {"units": 6, "node": uneven, "node_params": {"mixing": 0.1}, "leak_rate": 0.8},
    "generated": {"units": 6, "topology": signs},
    "squares": {"units": 6, "squares": True},
    "polynomials": {"units": 0, "delays": 2, "stride": 2},
    "all": {"units": 4, "topology": "ring", "layers": 2, "parallel": 2, "plasticity": 0.3, "squares": True}
    | {"delays": 2, "degree": 1},
}


@dataclass(frozen=True)
class Kind:
    build: Callable  # from the reservoir's parameters
    data: tuple
    answer: Callable  # from the fitted model
    halves: Callable  # the same answer, with the input given in two parts


def _regress_in_halves(model):
    stream = model.stream()
    return np.concatenate([stream.run(U[:71]), stream.run(U[71:])])


def _pool_in_halves(model):
    stream = model.stream()
    stream.run(SEQUENCES[0][:7])
    answer = stream.run(SEQUENCES[0][7:])
    return [stream.probabilities if isinstance(model, el.ESNClassifier) else answer]


def _forecaster(strategy):
    return Kind(
        lambda **own: el.ESNForecaster(el.Reservoir(**own), horizon=3, strategy=strategy, members=2),
        (WAVE,),
        lambda model: model.forecast(history=WAVE),
        lambda model: model.forecast(),
    )


def _panel(series):
    """Its halves are the first series and the rest."""
    table = pd.concat(pd.DataFrame({"unique_id": n, "ds": range(80), "y": WAVE[20 * n :][:80]}) for n in range(series))
    parts = [part for part in (table[table.unique_id == 0], table[table.unique_id > 0]) if len(part)]
    return Kind(
        lambda **own: el.ESNPanelForecaster(el.Reservoir(**own), horizon=3, ridge=0.01),
        (table,),
        lambda model: model.forecast().y.to_numpy(),
        lambda model: np.concatenate([model.forecast(part).y for part in parts]),
    )


KINDS = {
    "regressor": Kind(
        lambda **own: el.ESNRegressor(el.Reservoir(**own)), (U, Y), lambda model: model.predict(U), _regress_in_halves
    ),
    "feedback": Kind(
        lambda **own: el.ESNRegressor(el.Reservoir(**own, feedback_scaling=0.1), noise=0.01),
        (U, Y),
        lambda model: model.predict(U),
        _regress_in_halves,
    ),
    "simulator": Kind(
        lambda **own: el.ESNSimulator(el.Reservoir(**own), lags=2, dead_time=0, candidates=1),
        (U, Y),
        lambda model: model.stream().run(U),
        _regress_in_halves,
    ),
    "direct": _forecaster("direct"),
    "recursive": _forecaster("recursive"),
    "panel": _panel(4),
    "panel of one": _panel(1),
    "classifier": Kind(
        lambda **own: el.ESNClassifier(el.Reservoir(**own)),
        (SEQUENCES, ["slow", "fast"] * 10),
        lambda model: model.predict_proba(SEQUENCES[:1]),
        _pool_in_halves,
    ),
    "sequence regressor": Kind(
        lambda **own: el.ESNSequenceRegressor(el.Reservoir(**own)),
        (SEQUENCES, [0.3, 1.3] * 10),
        lambda model: model.predict(SEQUENCES[:1]),
        _pool_in_halves,
    ),
}
