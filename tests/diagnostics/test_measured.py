"""Diagnostics of a matrix of states, against closed forms and against the reservoir that made them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from echolet import Reservoir
from echolet.diagnostics import memory_curve, processing_capacity, separation_spectrum, stability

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
