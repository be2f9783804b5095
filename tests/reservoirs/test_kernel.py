"""The compiled state update against NumPy, at every lane width."""

import numpy as np
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from echolet import Reservoir
from echolet.engine.closed_loop import Routing, free_runs, taps
from echolet.engine.scaling import Scaling
from echolet.engine.task import Readout
from echolet.reservoirs.kernel import WIDTHS
from echolet.reservoirs.lanes import Gains, Lanes, Wiring, full_batches
from echolet.reservoirs.weights import Weights

U = np.random.default_rng(0).uniform(-1, 1, (80, 2))


def candidates(count, units=37, **shared):
    """Contracting reservoirs with one set of weights, which differ in every multiplier."""
    draws = np.random.default_rng(1).uniform(0.1, 0.9, (count, 5))
    return [
        Reservoir(units, spectral_radius=r, leak_rate=leak, input_scaling=[a, b], bias_scaling=c, **shared).fit(U)
        for r, leak, a, b, c in draws
    ]


def batch(reservoirs):
    return Lanes(reservoirs[0].network_.wiring, [reservoir.network_.gains for reservoir in reservoirs])


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("activation", ["tanh", "linear"])
@pytest.mark.parametrize("topology", ["sparse", "iid", "symmetric"])
def test_every_lane_matches_the_twin(topology, activation, width):
    reservoirs = candidates(width, topology=topology, activation=activation)
    for reservoir, states in zip(reservoirs, batch(reservoirs).run(U), strict=True):
        assert_allclose(states, twins.states(reservoir, U), rtol=0, atol=1e-12)


@pytest.mark.parametrize("units", [1, 2, 3, 7, 8, 9, 31, 32, 33, 64, 161, 330])
@pytest.mark.parametrize("connectivity", [0.01, 0.3])
def test_sizes_around_the_strips_chunks_and_bands_match_the_twin(units, connectivity):
    reservoirs = candidates(2, units, connectivity=connectivity, input_connectivity=0.3)
    for reservoir, states in zip(reservoirs, batch(reservoirs).run(U), strict=True):
        assert_allclose(states, twins.states(reservoir, U), rtol=0, atol=1e-12)


def vector_tanh(values):
    """One unit with no recurrence and no bias is tanh itself."""
    wiring = Wiring(Weights(sparse.csr_array((1, 1)), np.ones((1, 1)), np.zeros(1)), activation="tanh")
    restart, out = np.ones(len(values), bool), np.empty((1, len(values), 1))
    Lanes(wiring, [Gains(0.0, 1.0, 1.0, 0.0)]).record(values[:, None], np.arange(len(values)), out, restart=restart)
    return out.ravel()


def test_tanh_is_within_a_few_roundings_of_numpy_and_odd():
    seams = (np.arange(60) + 0.5) * np.log(2) / 2  # where the range reduction changes its integer
    sizes = np.concatenate([np.linspace(0, 25, 50_001), np.logspace(-300, 300, 6001), seams, np.nextafter(seams, 0)])
    assert_allclose(vector_tanh(sizes), np.tanh(sizes), rtol=1e-15, atol=0)
    assert_array_equal(vector_tanh(-sizes), -vector_tanh(sizes))
    assert vector_tanh(sizes).max() == 1


def test_tanh_saturates_at_infinity_and_passes_nan():
    assert_array_equal(vector_tanh(np.array([np.inf, -np.inf, np.nan, 0.0])), [1, -1, np.nan, 0])


@pytest.mark.parametrize("width", WIDTHS)
def test_a_lane_is_independent_of_its_batch_even_when_chaotic(width):
    reservoirs = [Reservoir(45, spectral_radius=1 + i / 4, leak_rate=1 - i / 40).fit(U) for i in range(width)]
    alone = np.array([reservoir.transform(U) for reservoir in reservoirs])
    assert_array_equal(batch(reservoirs).run(U), alone)
    assert_array_equal(batch(reservoirs[::-1]).run(U), alone[::-1])


@pytest.mark.parametrize("width", WIDTHS[:-1])
def test_an_overflowing_lane_harms_no_other(width):
    reservoirs = candidates(width, activation="linear")
    healthy = batch(reservoirs).run(U)
    reservoirs[1].set_params(spectral_radius=1e30).fit(U)
    mixed = batch(reservoirs).run(U)
    assert not np.isfinite(mixed[1, -1]).any()
    assert_array_equal(np.delete(mixed, 1, axis=0), np.delete(healthy, 1, axis=0))


def test_a_restart_begins_from_rest_and_slots_choose_what_is_written():
    reservoirs = candidates(4)
    slots, out = np.full(len(U), -1), np.full((4, 3, 40), 7.0)
    slots[[10, 49, 55]] = 2, 0, 1
    batch(reservoirs).record(U, slots, out, column=2, restart=np.arange(len(U)) == 50)
    for reservoir, written in zip(reservoirs, out, strict=True):
        first, second = twins.states(reservoir, U[:50]), twins.states(reservoir, U[50:])
        assert_allclose(written[:, 2:39], [first[49], second[5], first[10]], rtol=0, atol=1e-12)
    assert (out[:, :, [0, 1, 39]] == 7).all()


def test_states_can_be_measured_from_an_earlier_one():
    reservoirs = candidates(2)
    lanes = batch(reservoirs)
    lanes.skip(U[:20])
    lanes.measure_from_here()
    expected = np.array([twins.states(reservoir, U) for reservoir in reservoirs])
    assert_allclose(lanes.run(U[20:]), expected[:, 20:] - expected[:, 19:20], rtol=0, atol=1e-12)


@pytest.mark.parametrize("differenced", [False, True])
def test_free_runs_match_a_plain_loop_and_continue_exactly(differenced):
    (reservoir,) = candidates(1)
    rng, runs, lags = np.random.default_rng(2), sum(WIDTHS), np.array([1, 3])
    readout = Readout(rng.normal(0, 0.1, (2, 37 + 4)), rng.normal(0, 0.1, 2))
    routing = Routing(taps([1], [0, 1]), taps(lags, [0, 1]), Scaling(np.zeros(2), np.ones(2)), differenced)
    start, signals = rng.uniform(-1, 1, (runs, 37)), rng.uniform(-1, 1, (runs, 3 + 12, 2))
    signals[:, 3:] = np.nan
    (got,) = free_runs(reservoir.network_, routing, [readout], start, signals, 12)

    weights, feed, bias, leak = reservoir.weights_, reservoir.input_weights_, reservoir.bias_, reservoir.leak_rate
    for run in range(runs):
        x, series = start[run], signals[run, :3]
        for _ in range(12):
            row = readout.intercept + readout.coef @ np.append(x, series[-lags])
            x = (1 - leak) * x + leak * np.tanh(weights @ x + feed @ (row - differenced * series[-1]) + bias)
            series = np.vstack([series, row])
        assert_allclose(got[run], series[3:], rtol=0, atol=1e-12)

    known = np.concatenate([signals[:1, :3], got[:1, :6], np.full((1, 6, 2), np.nan)], axis=1)
    lanes = reservoir.network_.lanes(start[:1])
    lanes.skip(known[0, 3:9] - differenced * known[0, 2:8])
    assert_array_equal(free_runs(reservoir.network_, routing, [readout], lanes.states, known, 6)[0], got[:1, 6:])


@pytest.mark.parametrize(
    ("count", "widest", "sizes"),
    [(0, 16, []), (31, 16, [16, 8, 4, 2, 1]), (33, 99, [16, 16, 1]), (11, 5, [4, 4, 2, 1]), (2, 0, [1, 1])],
)
def test_batches_leave_no_lane_empty(count, widest, sizes):
    parts = [list(range(count))[part] for part in full_batches(count, widest)]
    assert [len(part) for part in parts] == sizes
    assert [item for part in parts for item in part] == list(range(count))


def test_shapes_that_the_kernel_cannot_take_are_refused():
    with pytest.raises(ValueError, match="3 lanes"):
        batch(candidates(3))
    with pytest.raises(ValueError, match=r"1 channels.*take 2"):
        batch(candidates(1)).run(U[:, :1])
