"""Online learning, feedback and fits in pieces beside ReservoirPy on one core: python benchmarks/online.py"""

from common import best_seconds, print_machine, print_table  # isort: skip

import numpy as np
from reservoirpy import ESN, nodes

import echolet as el

STEPS, SINGLE_STEPS, PIECES, RIDGE, RATE = 3000, 500, 10, 1e-2, 1e-3
X = np.random.default_rng(0).uniform(-1, 1, (STEPS, 1))
Y = X * np.roll(X, 1)


def ours(units, feedback=0.0):
    reservoir = el.Reservoir(units, leak_rate=0.3, connectivity=0.1, feedback_scaling=feedback)
    return el.ESNRegressor(reservoir, ridge=RIDGE, washout=0, scale=False, include_input=False)


def theirs(units, readout, feedback=False):
    """It is initialised here, as ours is drawn beforehand, so that the jobs time the steps alone."""
    reservoir = nodes.Reservoir(units, sr=0.9, lr=0.3, input_connectivity=1.0, seed=0)
    model = ESN(reservoir, readout, feedback=feedback)
    model.initialize(X, Y)
    return model


def learning(units, readout, feedback=0.0, **options):
    stream, peer = ours(units, feedback).stream(**options), theirs(units, readout, feedback > 0)
    stream.learn(X[:1], Y[:1])
    return lambda: stream.learn(X, Y), lambda: peer.partial_fit(X, Y)


def learning_by_steps(units):
    stream, peer = ours(units).stream(rule="rls"), theirs(units, nodes.RLS(RIDGE))
    stream.learn(X[:1], Y[:1])
    return (
        lambda: [stream.learn_step(X[t], Y[t]) for t in range(SINGLE_STEPS)],
        lambda: [peer.partial_fit(X[t : t + 1], Y[t : t + 1]) for t in range(SINGLE_STEPS)],
    )


def closed_loop(units):
    model, peer = ours(units, 1.0).fit(X, Y), theirs(units, nodes.Ridge(RIDGE), True).fit(X, Y)
    return lambda: model.predict(X), lambda: peer.run(X)


def forced_fit(units):
    """Both draw their weights within the time."""
    return lambda: ours(units, 1.0).fit(X, Y), lambda: theirs(units, nodes.Ridge(RIDGE), True).fit(X, Y)


def in_pieces(units):
    """Both solve after each piece. ReservoirPy's Ridge has no partial_fit, so its worker's sums are added up."""
    model, peer = ours(units).fit(X, Y), theirs(units, nodes.Ridge(RIDGE))
    pieces = list(zip(np.split(X, PIECES), np.split(Y, PIECES), strict=True))

    def by_peer():
        sums = [0] * 5
        for x, y in pieces:
            sums = [a + b for a, b in zip(sums, peer.readout.worker(peer.reservoir.run(x), y), strict=True)]
            peer.readout.master([sums])

    return lambda: [model.partial_fit(x, y) for x, y in pieces], by_peer


def jobs(units):
    yield "Recursive least squares", learning(units, nodes.RLS(RIDGE), rule="rls")
    yield (
        "The same, forgetting 0.999",
        learning(units, nodes.RLS(RIDGE, forgetting=0.999), rule="rls", forgetting=0.999),
    )
    yield f"The same, {SINGLE_STEPS} calls of one step", learning_by_steps(units)
    yield "FORCE", learning(units, nodes.RLS(RIDGE), 1.0, rule="force")
    yield "Least mean squares", learning(units, nodes.LMS(RATE), rule="lms", learning_rate=RATE)
    yield "`fit` with feedback", forced_fit(units)
    yield "Closed loop", closed_loop(units)
    yield f"A fit in {PIECES} pieces", in_pieces(units)


def rows():
    for units in (100, 500):
        for job, (own, peer) in jobs(units):
            took = best_seconds({"own": own, "peer": peer}, 2)
            yield {
                "Job": job,
                "Units": units,
                "Seconds": took["own"],
                "ReservoirPy / Echolet": took["peer"] / took["own"],
            }


if __name__ == "__main__":
    print_machine()
    print_table(rows())
