"""The reservoir and its stream, as users call them."""

import pickle

import numpy as np
import pandas as pd
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score

from echolet import Reservoir

U = np.random.default_rng(0).uniform(-1, 1, (120, 2))


@pytest.fixture
def reservoir():
    return Reservoir(20, leak_rate=0.4).fit(U)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"leak_rate": 1.5}, r"leak_rate=1\.5.*above 0 and at most 1"),
        ({"leak_rate": 0}, "leak_rate=0.*above 0"),
        ({"units": 0}, "units=0.*from 1 to 20,000"),
        ({"units": 2.5}, "whole number"),
        ({"spectral_radius": -1}, "spectral_radius=-1.*at least 0"),
        ({"spectral_radius": np.nan}, "spectral_radius=nan"),
        ({"entry_deviation": -1}, "entry_deviation=-1.*at least 0"),
        ({"bias_scaling": np.inf}, "bias_scaling=inf"),
        ({"connectivity": 0}, "connectivity=0.*above 0 and at most 1"),
        ({"connectivity": 0.5, "topology": "iid"}, "needs topology='sparse'"),
        ({"input_connectivity": 2}, "input_connectivity=2.*at most 1"),
        ({"input_scaling": [1, 2, 3]}, "3 values.*2 channels"),
        ({"input_scaling": [1, -2]}, "input_scaling=-2"),
        ({"activation": "tan"}, "Did you mean 'tanh'"),
        ({"topology": "symetric"}, "Did you mean 'symmetric'"),
        ({"input_distribution": "x"}, "uniform, sign, ones"),
        ({"random_state": -1}, "random_state=-1.*at least 0"),
    ],
)
def test_an_impossible_parameter_is_named_with_what_is_allowed(params, message):
    with pytest.raises(ValueError, match=message):
        Reservoir(**params).fit(U)


@pytest.mark.parametrize(("wrong", "right"), [("leakrate", "leak_rate"), ("sr", "spectral_radius")])
def test_a_misspelt_parameter_gets_its_near_match(wrong, right):
    for call in (Reservoir, Reservoir().set_params):
        with pytest.raises(ValueError, match=f"'{wrong}'.*Did you mean '{right}'"):
            call(**{wrong: 0.5})


def test_an_unfitted_reservoir_says_so():
    with pytest.raises(NotFittedError):
        Reservoir().transform(U)


@pytest.mark.parametrize("change", [{"units": 9}, {"leak_rate": 0.1}, {"activation": "linear"}, {"random_state": 5}])
def test_a_changed_parameter_takes_effect_at_the_next_fit(reservoir, change):
    before = reservoir.transform(U)
    assert_array_equal(reservoir.set_params(**change).transform(U), before)
    after = reservoir.fit_transform(U)
    assert not np.array_equal(after, before)
    assert_array_equal(after, Reservoir(**{"units": 20, "leak_rate": 0.4, **change}).fit_transform(U))


def test_one_seed_gives_one_result(reservoir):
    states = reservoir.transform(U)
    for same in (reservoir, clone(reservoir).fit(U), pickle.loads(pickle.dumps(reservoir))):
        assert_array_equal(same.transform(U), states)


def test_the_weights_handed_out_are_copies(reservoir):
    expected = twins.states(reservoir, U)
    reservoir.weights_.data[:] = reservoir.input_weights_[:] = reservoir.bias_[:] = 0
    assert_array_equal(twins.states(reservoir, U), expected)


def test_the_default_bias_lets_a_readout_learn_an_even_function():
    u = np.random.default_rng(1).uniform(-1, 1, 2000)
    states = Reservoir().fit_transform(u)
    coef, intercept = twins.ridge(states[50:1500], u[50:1500] ** 2, 1e-6)
    assert r2_score(u[1500:] ** 2, states[1500:] @ coef + intercept) > 0.95
    unbiased = Reservoir(bias_scaling=0).fit(u)
    assert_array_equal(unbiased.transform(-u), -unbiased.transform(u))


def test_every_kind_of_input_gives_the_same_states(reservoir):
    expected = twins.states(reservoir, U)
    frozen = U.copy()
    frozen.flags.writeable = False
    for given in (U.tolist(), np.asfortranarray(U), frozen, pd.DataFrame(U)):
        assert_allclose(reservoir.transform(given), expected, rtol=0, atol=1e-12)
    assert_array_equal(Reservoir(5).fit_transform(U[:, 0]), Reservoir(5).fit_transform(U[:, :1]))


def test_a_frame_keeps_its_dates_and_is_matched_by_column_name(reservoir):
    frame = pd.DataFrame(U, pd.date_range("2020", periods=len(U)), ["a", "b"])
    states = clone(reservoir).fit(frame).transform(frame[["b", "a"]])
    assert states.index.equals(frame.index)
    assert_array_equal(states, reservoir.transform(U))


def test_sequences_of_unequal_length_each_start_from_rest(reservoir):
    sequences = [U[:50], U[50:51], U[51:]]
    for states, sequence in zip(reservoir.transform(sequences), sequences, strict=True):
        assert_allclose(states, twins.states(reservoir, sequence), rtol=0, atol=1e-12)


def test_a_stream_in_halves_or_steps_equals_the_whole(reservoir):
    whole, stream = reservoir.transform(U), reservoir.stream()
    assert_array_equal(np.vstack([stream.run(U[:47]), stream.run(U[47:])]), whole)
    assert_array_equal(stream.state, whole[-1])
    assert_array_equal(reservoir.stream().state, np.zeros(20))
    stream.reset()
    assert_array_equal([stream.step(row) for row in U], whole)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_refused_input_is_located_and_leaves_the_stream_unharmed(reservoir, bad):
    stream, damaged = reservoir.stream(), U[60:].copy()
    stream.run(U[:60])
    damaged[7, 1] = bad
    with pytest.raises(ValueError, match="row 7, column 1"):
        stream.run(damaged)
    with pytest.raises(ValueError, match=r"3 features.*2 features"):
        stream.step([1, 2, 3])
    assert_array_equal(stream.run(U[60:]), reservoir.transform(U)[60:])


def test_an_overflow_is_an_error_and_leaves_the_stream_unharmed():
    reservoir = Reservoir(10, spectral_radius=1e6, activation="linear").fit(U)
    stream = reservoir.stream()
    stream.run(U[:3])
    with pytest.raises(ValueError, match=r"overflowed.*spectral_radius"):
        stream.run(U)
    assert_array_equal(stream.run(U[3:6]), reservoir.transform(U[:6])[3:])
