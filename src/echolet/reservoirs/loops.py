"""Compiled loops in which a readout takes part in each step: it feeds the reservoir, or it learns.

They call ``kernel`` and ``readouts.online``. numba's cache does not notice changes there, so delete it after any.
"""

import math
from typing import Any

import numpy as np

from echolet._arrays import Array
from echolet._compiling import compiled
from echolet.readouts.online import VECTOR, least_squares, mean_squares, products
from echolet.reservoirs.kernel import advance, features


@compiled
def _step(machine: Any, inputs: Array, t: int, width: int, extras: int, last: Array, feed: Array, x: Array) -> None:
    """Feed row t and then ``last``. ``x`` (padded, lanes) gets ``width`` features and then ``extras`` inputs."""
    channels = inputs.shape[1]
    for lane in range(x.shape[1]):
        for channel in range(channels):
            feed[channel, lane] = inputs[t, channel]
        for channel in range(len(last)):
            feed[channels + channel, lane] = last[channel, lane]
    advance(machine, feed)
    features(machine, x)
    for channel in range(extras):
        for lane in range(x.shape[1]):
            x[width + channel, lane] = inputs[t, channel]


@compiled
def _read(coef: Array, intercept: Array, x: Array, partial: Array, out: Array, t: int) -> None:
    lanes = x.shape[1]
    for k in range(out.shape[2]):
        products(x.size // VECTOR, coef, k * x.size, x, partial)
        for lane in range(lanes):
            value = 0.0
            for j in range(lane, VECTOR, lanes):
                value += partial[j]
            out[lane, t, k] = value + intercept[k * lanes + lane]


@compiled
def closed_loop(
    machine: Any, inputs: Array, width: int, extras: int, readout: Any, scaling: Any, last: Array, out: Array
) -> None:
    """Write each lane's outputs to ``out`` (lanes, steps, outputs), and feed them back, scaled, through ``last``.

    ``readout`` is the coefficients (outputs, padded features * lanes) and the intercepts (outputs * lanes,).
    """
    (coef, intercept), (centre, size), lanes = readout, scaling, len(out)
    feed, x = np.empty((inputs.shape[1] + len(last), lanes)), np.zeros((coef.shape[1] // lanes, lanes))
    partial = np.empty(VECTOR)
    for t in range(len(inputs)):
        _step(machine, inputs, t, width, extras, last, feed, x)
        _read(coef, intercept, x, partial, out, t)
        for k in range(len(last)):
            for lane in range(lanes):
                last[k, lane] = (out[lane, t, k] - centre[k]) / size[k]


@compiled
def learn(
    machine: Any, rows: Any, width: int, extras: int, readout: Any, scaling: Any, last: Array, rule: Any, out: Array
) -> None:
    """As ``closed_loop`` on one lane, but the readout learns from each row after predicting it.

    It skips rows with no weight or a missing target.
    A known target is fed back, unless the rule is to feed back the readout's own corrected output.
    """
    (inputs, targets, weights), (coef, intercept), (centre, size) = rows, readout, scaling
    recursive, own, setting, moments = rule
    feed, x = np.empty((inputs.shape[1] + len(last), 1)), np.zeros((coef.shape[1], 1))
    partial, error, corrected = np.empty(VECTOR), np.empty(len(coef)), np.empty((1, 1, len(coef)))
    flat = x.reshape(-1)
    for t in range(len(inputs)):
        _step(machine, inputs, t, width, extras, last, feed, x)
        _read(coef, intercept, x, partial, out, t)
        counts = weights[t] > 0
        for k in range(len(coef)):
            error[k] = targets[t, k] - out[0, t, k]
            counts &= not math.isnan(targets[t, k])
        if counts:
            if recursive:
                least_squares(moments, setting, flat, weights[t], error, readout)
            else:
                mean_squares(setting, flat, weights[t], error, readout)
        if len(last):
            _read(coef, intercept, x, partial, corrected, np.int64(0))
        for k in range(len(last)):
            value = corrected[0, 0, k] if own or math.isnan(targets[t, k]) else targets[t, k]
            last[k, 0] = (value - centre[k]) / size[k]
