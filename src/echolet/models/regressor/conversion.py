"""RegressorFit models to and from ReservoirPy. Both start from rest, and give the same predictions from there."""

import importlib
from types import ModuleType
from typing import Any

import numpy as np
from scipy import sparse

from echolet._support.arrays import Array, Layout
from echolet._support.checks import import_extra
from echolet._support.notices import warn
from echolet._support.text import listed
from echolet.engine.scaling import Scaling
from echolet.engine.task import Readout
from echolet.models.notices import ShortHistoryWarning
from echolet.models.regressor.estimator import ESNRegressor
from echolet.models.regressor.fitted import RegressorFit
from echolet.reservoirs import Reservoir
from echolet.reservoirs.functions import name_of
from echolet.reservoirs.reservoir import Draw
from echolet.reservoirs.weights import Weights

_SHARED: dict[Any, str] = {"tanh": "tanh", "linear": "identity", "relu": "relu", "sigmoid": "sigmoid"}
_OURS: dict[Any, Any] = {"sine": np.sin, "softsign": lambda net: net / (1 + np.abs(net))}
_SUPPORTED = "Echolet converts one Reservoir into one Ridge, which may also see the input and feed back its output."


def _library() -> tuple[ModuleType, ModuleType]:
    library = import_extra("reservoirpy", "reservoirpy", "Converting a model")
    return library, importlib.import_module("reservoirpy.nodes")


def _parts(model: Any) -> tuple[Any, Any]:
    """The reservoir and the readout of a graph that Echolet has an equal of."""
    library, nodes = _library()
    if not isinstance(model, library.Model):
        raise ValueError(f"from_reservoirpy takes a model such as Reservoir >> Ridge, not a {type(model).__name__}.")
    kinds = nodes.Input, nodes.Reservoir, nodes.Ridge, nodes.Output
    for node in model.nodes:
        if type(node) not in kinds:
            raise ValueError(f"The node {type(node).__name__} cannot be converted. {_SUPPORTED}")
    found = {kind: [node for node in model.nodes if type(node) is kind] for kind in kinds}
    for kind, own in found.items():
        if len(own) > 1 or (not own and kind in (nodes.Reservoir, nodes.Ridge)):
            raise ValueError(f"A graph with {len(own)} {kind.__name__} nodes cannot be converted. {_SUPPORTED}")
    links = [(type(source).__name__, delay, type(target).__name__) for source, delay, target in model.edges]
    needed = [("Reservoir", 0, "Ridge")]
    needed += [("Input", 0, "Reservoir")] * len(found[nodes.Input])
    needed += [("Ridge", 0, "Output")] * len(found[nodes.Output])
    for source, delay, target in links:
        if (source, delay, target) not in [*needed, ("Input", 0, "Ridge"), ("Ridge", 1, "Reservoir")]:
            late = f" with a delay of {delay}" * bool(delay)
            raise ValueError(f"The link from {source} to {target}{late} cannot be converted. {_SUPPORTED}")
    for source, delay, target in needed:
        if (source, delay, target) not in links:
            raise ValueError(f"A graph with no link from {source} to {target} cannot be converted. {_SUPPORTED}")
    return found[nodes.Reservoir][0], found[nodes.Ridge][0]


def _activation(function: Any) -> str:
    own = importlib.import_module("reservoirpy.activationsfunc")
    known = {np.tanh: "tanh", np.sin: "sine"} | {getattr(own, theirs): ours for ours, theirs in _SHARED.items()}
    if function not in known:
        raise ValueError(
            f"The activation {name_of(function)} cannot be converted, only {listed(list(_SHARED.values()))}."
        )
    return known[function]


def _dense(matrix: Any) -> Array:
    return np.array(matrix.toarray() if sparse.issparse(matrix) else matrix, float, order="C")


def from_reservoirpy(model: Any) -> ESNRegressor:
    """A fitted regressor that predicts as a fitted ReservoirPy ``Reservoir >> Ridge`` does after its ``reset()``.

    The readout may also see the input, and may feed its output back. Any other graph raises ``ValueError``.
    """
    node, ridge = _parts(model)
    activation = _activation(node.activation)
    if any(part is None or callable(part) for part in (node.W, node.Win, node.bias, ridge.Wout, ridge.bias)):
        raise ValueError("The ReservoirPy model is not fitted. Call its fit first.")
    recurrent, feed, coef = sparse.csr_array(node.W, dtype=float, copy=True), _dense(node.Win), _dense(ridge.Wout).T
    units, fed = len(feed), len(coef) * any(delay for _, delay, _ in model.edges)
    bias, channels = np.broadcast_to(_dense(node.bias).ravel(), units).copy(), feed.shape[1] - fed
    if model.parents[ridge][0] is not node:  # the input comes before the states
        coef = np.roll(coef, -channels, axis=1)
    reservoir = Reservoir(
        units,
        leak_rate=np.asarray(node.lr, float).squeeze().tolist(),
        feedback_scaling=float(fed > 0),
        activation=activation,
        weights=recurrent,
        input_weights=feed[:, :channels].copy() if channels else None,
        bias=bias,
    )
    drawn = Reservoir(**reservoir.get_params())
    drawn.fitted_ = Draw(Weights(recurrent, feed, bias, fed), Layout(False, None))
    readout = Readout(coef.copy(), np.broadcast_to(_dense(ridge.bias).ravel(), len(coef)).copy())
    plain, back = (Scaling(np.zeros(count), np.ones(count)) for count in (channels, fed))
    fitted = RegressorFit(drawn, plain, readout, Layout(False, None), float(ridge.ridge), 0, 0, back)
    converted = ESNRegressor(reservoir, ridge=fitted.ridge, scale=False, include_input=fitted.extras > 0)
    converted.fitted_ = fitted
    return converted


def to_reservoirpy(model: ESNRegressor) -> Any:
    """A ReservoirPy model at rest that predicts as this fitted regressor does. Its weights take in the scaling."""
    if not isinstance(model, ESNRegressor):
        raise ValueError(f"to_reservoirpy takes a fitted ESNRegressor, not a {type(model).__name__}.")
    fitted, own = model.fitted_, model.reservoir_
    library, nodes = _library()
    if not isinstance(fitted.readout, Readout):
        raise ValueError(f"The readout {type(fitted.readout.estimator).__name__} cannot be converted, only ridge.")
    for name, plain in (("node", None), ("layers", 1), ("squares", False), ("delays", 0)):
        if getattr(own, name) != plain:
            raise ValueError(f"{name}={getattr(own, name)} cannot be converted: ReservoirPy's Reservoir has none.")
    if fitted.inlet and fitted.inlet.pace.cycles:
        raise ValueError("This model hears the calendar, which ReservoirPy's does not. Fit it on rows without dates.")
    if fitted.startup:
        message = "ReservoirPy has no guard on a start, so its first outputs will differ, and can be far off."
        warn(f"{message} Fit with start='rest' for a model that converts exactly.", ShortHistoryWarning)
    scaling, back, units = fitted.scaling, fitted.feedback, len(own.bias_)
    feed = np.hstack([own.input_weights_ / scaling.size, own.feedback_weights_ / back.size])
    reservoir = nodes.Reservoir(
        W=own.weights_,
        Win=feed,
        bias=own.bias_ - feed @ np.concatenate([scaling.centre, back.centre]),
        lr=own.network_.gains.leak if np.isscalar(own.network_.gains.leak) else own.network_.gains.leaks(units),
        activation=(_SHARED | _OURS).get(own.activation, own.activation),
    )
    coef, extras = fitted.readout.coef.copy(), fitted.extras
    coef[:, units:] /= scaling.size[:extras]
    intercept = fitted.readout.intercept - coef[:, units:] @ scaling.centre[:extras]
    ridge = nodes.Ridge(fitted.ridge, Wout=coef.T.copy(), bias=intercept)
    members, edges = [reservoir, ridge], [(reservoir, 0, ridge)] + [(ridge, 1, reservoir)] * bool(len(back.size))
    if extras:
        members.insert(0, source := nodes.Input())
        edges += [(source, 0, reservoir), (source, 0, ridge)]
    converted = library.Model(members, edges)
    converted.initialize(np.zeros((1, own.n_features_in_)))
    if fitted.outset:
        reservoir.state = {"out": fitted.outset.rest.copy()}
    for buffer in converted.feedback_buffers.values():
        buffer[:] = back.centre  # which is 0 once scaled
    return converted
