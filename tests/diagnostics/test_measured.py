"""Diagnostics of a matrix of states, against closed forms and against the reservoir that made them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from echolet import Reservoir
from echolet.diagnostics import Record, memory_curve, processing_capacity, separation_spectrum, stability

RNG = np.random.default_rng(0)
U = RNG.uniform(-1, 1, 8000)


def delays(u, count):
    return np.column_stack([np.roll(u, lag) for lag in range(count)])


def test_a_noisy_delay_line_recalls_its_share_of_signal():
    states = delays(U, 6) + RNG.normal(0, U.std(), (len(U), 6))
    found = memory_curve(pd.DataFrame(states), pd.Series(U))
    assert_allclose(found.curve, [0.5] * 6 + [0], atol=0.04)
    assert found.method == "measurement"


def test_many_states_of_noise_get_no_credit():
    noise = RNG.normal(size=(1500, 200))
    assert memory_curve(noise, U[:1500]).capacity == 0
    assert processing_capacity(noise, U[:1500]).total == 0
    assert not separation_spectrum(noise, U[:1500], lags=10).eigenvalues.any()


@pytest.mark.parametrize("u", [U, RNG.normal(3, 2, 8000), RNG.exponential(size=8000)])
def test_capacity_is_split_by_degree_whatever_the_inputs_distribution(u):
    centred = u - u.mean()
    states = np.column_stack([delays(u, 3), centred * np.roll(centred, 1)])
    assert processing_capacity(states, u).by_degree == pytest.approx({1: 3, 2: 1, 3: 0}, abs=0.05)


def test_bits_have_no_squares():
    bits = RNG.integers(0, 2, 4000)
    states = np.column_stack([bits, bits ^ np.roll(bits, 1)])
    assert processing_capacity(states, bits).by_degree == pytest.approx({1: 1, 2: 1, 3: 0}, abs=0.02)


def test_measured_states_agree_with_the_reservoir_that_made_them():
    reservoir = Reservoir(20, input_scaling=0.1).fit(U)
    states = reservoir.transform(U)
    assert memory_curve(states, U).capacity == pytest.approx(memory_curve(reservoir).capacity, rel=0.05)
    measured, own = separation_spectrum(states, U, lags=8), separation_spectrum(reservoir, lags=8)
    assert_allclose(measured.eigenvalues[:4], own.eigenvalues[:4], rtol=0.05)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((delays(U, 3),), "need the inputs"),
        ((delays(U, 3).T, U), "transpose"),
        ((delays(U, 3)[:50], U[:50]), "at least 200"),
        ((delays(U, 3), lfilter([1], [1, -0.9], U)), "not independent"),
        ((delays(U, 3), 0 * U), "constant"),
    ],
)
def test_a_record_that_would_mislead_is_refused(arguments, words):
    for figure in memory_curve, processing_capacity, separation_spectrum:
        with pytest.raises(ValueError, match=words):
            figure(*arguments)


def test_stability_cannot_be_had_from_one_record():
    with pytest.raises(ValueError, match="only the memory"):
        stability(delays(U, 3), U)


def device(seed, steps=5000):
    """The manual's example: the same device, with new inputs and noise for each seed."""
    rng = np.random.default_rng(seed)
    inputs = rng.uniform(-1, 1, steps)
    states = Reservoir(40, activation="sine", input_scaling=0.5).fit(inputs).transform(inputs)
    return states + rng.normal(0, 1e-3, states.shape), inputs


@pytest.fixture(scope="module")
def clean():
    states, inputs = device(0)
    return states, inputs, memory_curve(states, inputs), processing_capacity(states, inputs)


def same_figures(clean, states, inputs, share=0.02):
    memory, processing = memory_curve(states, inputs), processing_capacity(states, inputs)
    assert memory.capacity == pytest.approx(clean[2].capacity, rel=share)
    assert processing.total == pytest.approx(clean[3].total, rel=share)
    return memory


def test_a_clean_record_has_nothing_to_report(clean):
    assert clean[2].record == Record((0,), (), (), 0, ())


@pytest.mark.parametrize(
    ("rows", "units", "deviations"),
    [
        ([4000], 3, 1e30),
        ([1000], 3, 10),
        ([4500], 7, 1),
        ([4500], slice(None), 10),
        ([900, 2000, 4500], slice(None), 1),
        (list(range(100, 5000, 70)), 5, 3),
    ],
)
def test_glitches_in_the_states_are_reported_and_cost_nothing(clean, rows, units, deviations):
    states = clean[0].copy()
    states[rows, units] += deviations * states.std(axis=0)[units]
    found = same_figures(clean, states, clean[1])
    assert found.record.glitches == tuple(rows)
    assert "glitch" in found.meaning


@pytest.mark.parametrize("size", [6, 1e9])
def test_glitches_in_the_input_are_reported_and_cost_nothing(clean, size):
    inputs = clean[1].copy()
    inputs[[1000, 4400]] = size
    assert same_figures(clean, clean[0], inputs).record.input_glitches == (1000, 4400)


@pytest.mark.parametrize("latency", [1, 52, 1500, -3, -400])
def test_a_latency_is_found_and_taken_out(clean, latency):
    states = np.roll(clean[0], latency, axis=0)
    found = same_figures(clean, states, clean[1], share=0.04)
    assert found.record.latency == latency
    assert f"latency of {abs(latency):,} step" in found.meaning
    assert separation_spectrum(states, clean[1]).dominance == pytest.approx(
        separation_spectrum(*clean[:2]).dominance, rel=0.05
    )


def test_a_given_latency_is_used_and_a_late_echo_counts():
    states = np.column_stack([np.roll(U, 52), np.roll(U, 252)])
    assert memory_curve(states, U).capacity == pytest.approx(1, abs=0.01)
    assert memory_curve(states, U, latency=0).capacity == pytest.approx(2, abs=0.01)
    with pytest.raises(ValueError, match="for measured states"):
        memory_curve(Reservoir(5), latency=3)


def test_a_device_that_ignores_the_sign_shows_its_latency():
    found = processing_capacity(np.roll(delays(U, 3) ** 2, 90, axis=0), U)
    assert found.by_degree_and_lag[2] == pytest.approx({0: 1, 1: 1, 2: 1}, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_no_latency_or_memory_is_found_in_drifting_noise(seed):
    rng = np.random.default_rng(seed)
    found = memory_curve(lfilter([1], [1, -0.9], rng.normal(size=(2000, 20)), axis=0), rng.normal(size=2000))
    assert (found.capacity, found.record.latency) == (0, 0)


def test_rare_pulses_are_no_glitches():
    rng = np.random.default_rng(1)
    pulses = 1.0 * (rng.random(8000) < 0.03)
    found = memory_curve(delays(pulses, 4) + rng.normal(0, 1e-3, (8000, 4)), pulses)
    assert found.capacity == pytest.approx(3, abs=0.01)
    assert found.record == Record((0,), (), (), 0, ())


@pytest.mark.parametrize(("count", "steps"), [(3, 1700), (40, 130)])
def test_several_runs_give_the_figure_of_one(clean, count, steps):
    states, inputs = zip(*(device(seed, steps) for seed in range(count)), strict=True)
    same_figures(clean, list(states), list(inputs), share=0.04)


def test_each_run_has_its_own_latency(clean):
    first, second = np.split(clean[0], 2)
    states = [np.roll(first, 52, axis=0), np.roll(second, 7, axis=0)]
    assert same_figures(clean, states, np.split(clean[1], 2), share=0.04).record.latencies == (52, 7)


def test_repeats_of_one_input_invent_no_memory():
    states = np.column_stack([delays(U[:1500], 3), np.random.default_rng(2).normal(size=(1500, 80))])
    assert memory_curve([states] * 3, [U[:1500]] * 3).capacity == pytest.approx(2, abs=0.02)


def test_gaps_are_bridged(clean):
    rng, states, inputs = np.random.default_rng(3), clean[0].copy(), clean[1].copy()
    states[rng.random(states.shape) < 0.002] = states[2000:2200] = np.nan
    inputs[rng.random(5000) < 0.03] = np.nan
    gaps = np.isnan(np.column_stack([states, inputs])).any(axis=1).sum()
    record = same_figures(clean, np.column_stack([states, np.full(5000, np.nan)]), inputs, share=0.04).record
    assert (record.gaps, record.absent_units) == (gaps, (40,))


@pytest.mark.parametrize("index", [pd.RangeIndex(8000), pd.date_range("2020", periods=8000, freq="ms")])
def test_dropped_rows_are_gaps(index):
    kept = np.random.default_rng(4).random(8000) > 0.1
    states, inputs = pd.DataFrame(delays(U, 6), index), pd.Series(U, index)
    for pair in (states[kept], inputs[kept]), (states[kept], inputs), (states, inputs[kept]):
        assert memory_curve(*pair).capacity == pytest.approx(5, abs=0.01)


def test_capacity_by_lag_counts_a_product_at_its_oldest_input():
    found = processing_capacity(np.column_stack([U, np.roll(U, 2), np.roll(U, 1) * np.roll(U, 4)]), U)
    assert found.by_lag == pytest.approx({0: 1, 1: 0, 2: 1, 3: 0, 4: 1}, abs=0.01)
    assert sum(found.by_degree_and_lag[2].values()) == pytest.approx(found.by_degree[2])


def test_error_bars_match_the_scatter_over_seeds():
    memories, totals, exponents = [], [], []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        u = rng.uniform(-1, 1, 2000)
        states = delays(u, 6) + rng.normal(0, u.std(), (2000, 6))
        memory, processing = memory_curve(states, u), processing_capacity(states, u, degree=1)
        stable = stability(Reservoir(10), u[:600])
        memories.append((memory.capacity, memory.error))
        totals.append((processing.total, processing.error))
        exponents.append((stable.lyapunov_exponent, stable.lyapunov_error))
    for values, errors in map(np.transpose, (memories, totals, exponents)):
        assert errors.mean() == pytest.approx(values.std(ddof=1), rel=0.4)
    values, errors = np.transpose(memories)
    assert np.mean(np.abs(values - 2.5) < 2 * errors) >= 0.85
