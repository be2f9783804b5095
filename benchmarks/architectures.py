"""Each topology and architecture beside ReservoirPy's, on one core: python benchmarks/architectures.py [UNITS ...]

The time covers drawing the weights, any adaptation, and the features of 5,000 steps. Both sides have the same number
of units, links and features. A last table sets a trial with the standard equation as a user's node against a usual one.
"""

from common import best_seconds, print_machine, print_table  # isort: skip

import functools
import sys
import time

import numpy as np
from reservoirpy import mat_gen, nodes

import echolet as el

U = np.random.default_rng(0).uniform(-1, 1, (5000, 3))
LEAKS = [1.0, 0.3, 0.1]


def node(units, kind=nodes.Reservoir, **options):
    return kind(units, **{"sr": 0.9, "rc_connectivity": 10 / units, "input_connectivity": 1.0, "seed": 0} | options)


def structured(units, draw, **options):
    """These have a known radius, so ReservoirPy is spared its eigenvalue solver."""
    return node(units, W=0.9 * draw(units, units, **options), sr=None).run(U)


def deep(units):
    states = [node(units, lr=LEAKS[0]).run(U)]
    for leak in LEAKS[1:]:
        states.append(node(units, lr=leak, input_connectivity=10 / units).run(states[-1]))
    return np.hstack(states)


def cases(units):
    """For each name, Echolet's parameters and ReservoirPy's work."""
    given = el.Reservoir(units).fit(U)
    matrices = {"weights": given.weights_, "input_weights": given.input_weights_, "bias": given.bias_}
    world = functools.partial(mat_gen.small_world, nb_close_neighbours=10)
    return {
        "ring": ({"topology": "ring"}, lambda: structured(units, mat_gen.ring)),
        "delay line": ({"topology": "delay_line"}, lambda: structured(units, mat_gen.line)),
        "orthogonal": ({"topology": "orthogonal"}, lambda: structured(units, mat_gen.orthogonal, seed=0)),
        "small world": ({"topology": "small_world"}, lambda: node(units, W=world).run(U)),
        "given matrices": (
            matrices,
            lambda: nodes.Reservoir(W=matrices["weights"], Win=matrices["input_weights"], bias=matrices["bias"]).run(U),
        ),
        "3 layers": ({"layers": 3, "leak_rate": LEAKS}, lambda: deep(units)),
        "3 in parallel": (
            {"parallel": 3, "leak_rate": LEAKS},
            lambda: np.hstack([node(units, lr=leak).run(U) for leak in LEAKS]),
        ),
        "plasticity": (
            {"plasticity": 0.2, "plasticity_epochs": 1},
            lambda: node(units, nodes.IPReservoir, sigma=0.2, epochs=1).fit(U).run(U),
        ),
    }


def row(name, params, peer):
    def own():
        return el.Reservoir(**params).fit_transform(U)

    assert own().shape == peer().shape
    seconds = best_seconds({"Echolet": own, "ReservoirPy": peer})
    times = {f"{library} (ms)": 1e3 * each for library, each in seconds.items()}
    return {
        "part": name,
        "units": params["units"],
        **times,
        "times faster": seconds["ReservoirPy"] / seconds["Echolet"],
    }


def rows(sizes):
    for units in sizes:
        for name, (params, peer) in cases(units).items():
            yield row(name, params | {"units": units}, peer)
    for delays in (2, 10):
        params, peer = {"units": 0, "delays": delays}, lambda delays=delays: nodes.NVAR(delays, 2).run(U)
        np.testing.assert_array_equal(el.Reservoir(**params).fit_transform(U), peer())
        yield row(f"polynomials of {delays} delays", params, peer)


def standard(state, recurrent, drive):
    return np.tanh(recurrent + drive)


def trial_seconds(units, equation, trials=32):
    """Of the processor. Two budgets are subtracted, which leaves out the checks and the final fit."""
    model, data = el.ESNRegressor(el.Reservoir(units, node=equation)), el.data.narma(len(U))

    def search(count):
        start = time.process_time()
        el.tune(model, *data, method="random", trials=count, instances=1, workers=1, progress=False)
        return time.process_time() - start

    short, long = (min(search(count) for _ in range(3)) for count in (trials, 3 * trials))
    return (long - short) / (2 * trials)


def node_rows(sizes):
    for units in sizes:
        usual, own = (trial_seconds(units, equation) for equation in (None, standard))
        yield {"units": units, "a trial (ms)": 1e3 * usual, "with a node (ms)": 1e3 * own, "ratio": own / usual}


if __name__ == "__main__":
    print_machine()
    sizes = [int(size) for size in sys.argv[1:]] or (100, 500)
    print_table(rows(sizes))
    print_table(node_rows(sizes))
