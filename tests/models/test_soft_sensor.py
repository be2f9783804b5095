"""The default regressor learns a known system from data as it comes: slow, dated, gappy and rarely measured."""

import dataclasses

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sensors import CALM, DAYS, GAPPY, NOISE, SPAN, TRAINED, X, Y, dated, error, small, undated, well

import echolet as el
from echolet.models.regressor import lineages
from echolet.models.regressor.position import open_loop

pytestmark = pytest.mark.filterwarnings("ignore::echolet.ShortHistoryWarning", "ignore:X has gaps")
LATER = slice(TRAINED, None)


@pytest.mark.parametrize("span", [1, 10, 200])
def test_it_finds_the_time_scale_among_useless_inputs(span):
    inputs, level = well(range(5000), span=span)
    inputs = np.column_stack([inputs, np.random.default_rng(2).normal(size=(5000, 8))])
    model = el.ESNRegressor().fit(inputs[:4000], level[:4000])
    assert error(model.predict(inputs)[4000:], level[4000:]) < 0.35  # of a deviation of 1


def test_the_network_is_a_plain_leaky_one():
    model, inputs = undated(), X.to_numpy()
    own, known = model.reservoir_, inputs[:TRAINED]
    state, leaks, expected = model.stream().state, np.array(own.leak_rate), []
    for row in (inputs - known.mean(axis=0)) / known.std(axis=0):
        state = (1 - leaks) * state + leaks * np.tanh(own.weights_ @ state + own.input_weights_ @ row + own.bias_)
        expected.append(model.intercept_ + model.coef_ @ np.append(state, row))
    assert_allclose(model.predict(inputs), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("most", "outputs", "r2"), [(30, 1, 0.5), (100, 3, 0.5), (100, 1, 0.85), (300, 1, 0.85), (1000, 2, 0.85)]
)
def test_max_units_bounds_the_whole_network(most, outputs, r2):
    levels = np.outer(CALM, np.arange(1, outputs + 1))
    model = el.ESNRegressor(members=3, max_units=most).fit(X[:TRAINED], levels[:TRAINED])
    assert len(model.reservoir_.bias_) == model.reservoir_.units <= most
    assert model.score(X[LATER], levels[LATER]) > r2


def test_it_hears_the_season():
    assert error(dated().predict(X[LATER]), Y[LATER]) < 2 * NOISE


def test_it_hears_the_hour_on_the_local_clock():
    inputs, level = well(pd.date_range("2020-02-20", periods=1500, freq="h", tz="Europe/Berlin"), span=1)
    level += 4 * np.sin(2 * np.pi * level.index.hour.to_numpy() / 24)
    model = small().fit(inputs[:800], level[:800])  # the clocks change after these
    assert error(model.predict(inputs[1000:]), level[1000:]) < 3 * NOISE


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2020-03-01", periods=600, freq="D", tz="Europe/Berlin"),
        pd.date_range("2020-03-01", periods=600, freq="ms"),
        pd.date_range("1950-03-01", periods=600, freq="ME"),
        pd.period_range("1950-03", periods=600, freq="M"),
        pd.bdate_range("2020-03-01", periods=600),
    ],
    ids=["zoned", "milliseconds", "month ends", "periods", "business days"],
)
def test_dates_that_go_on_from_training_need_no_history(index):
    inputs, level = well(index)
    model = small().fit(inputs[:500], level[:500])
    whole = model.predict(inputs)
    for first in 500, 100:
        assert_allclose(model.predict(inputs[first:]), whole[first:], atol=1e-9)
    assert model.score(inputs[500:], level[500:]) > 0.8


def test_polars_and_unsorted_rows_give_the_same_numbers():
    expected = dated().predict(X)
    assert_array_equal(dated().predict(X.sample(frac=1, random_state=0)).sort_index(), expected)
    assert_array_equal(dated().predict(pl.from_pandas(X.reset_index(names="day")))["level"], expected)


def test_rows_without_dates_or_at_another_step_are_refused():
    with pytest.raises(ValueError, match="Give X its dates"):
        dated().predict(X.to_numpy())
    with pytest.raises(ValueError, match=r"7 days .* apart"):
        dated().predict(X[::7])


def test_rows_that_overlap_their_history_are_pointed_out():
    with pytest.warns(el.DataWarning, match="begins 9 days"):
        dated().predict(X[LATER], history=X[: TRAINED + 10])


@pytest.mark.parametrize("index", [pd.RangeIndex(1500), pd.RangeIndex(3), pd.Index(np.arange(1500) * 100)])
def test_numbers_at_another_step_are_no_gaps(index):
    model = small().fit(X.set_axis(np.arange(1500) / 10), CALM.to_numpy())
    rows = X[: len(index)]
    assert_array_equal(model.predict(rows.set_axis(index)), model.predict(rows.to_numpy()))


def test_a_gap_returns_to_the_mean_at_the_rate_of_the_autocorrelation():
    inputs = CALM.to_numpy()
    model, gappy, filled = small(members=1).fit(inputs, Y.to_numpy()), inputs.copy(), inputs.copy()
    gappy[100:110] = np.nan
    filled[100:110] = inputs.mean() + (inputs[99] - inputs.mean()) * CALM.autocorr() ** np.arange(1, 11)
    with pytest.warns(el.DataWarning, match="gaps in 10 rows"):
        assert_allclose(model.predict(gappy), model.predict(filled), atol=0.02)


def test_absent_rows_are_blank_rows():
    lost = DAYS[400:420].append(DAYS[1300:1305])
    blank, absent = X.drop(lost).reindex(DAYS), X.drop(lost)
    one, other = (small().fit(each, Y.drop(lost)) for each in (blank, absent))
    assert_allclose(one.predict(blank).drop(lost), one.predict(absent), atol=1e-6)
    assert error(one.predict(absent), other.predict(absent)) < NOISE


@pytest.mark.parametrize("reservoir", [None, el.Reservoir(50, leak_rate=0.05, input_scaling=0.1)])
def test_gaps_in_training_and_history_cost_little(reservoir):
    model = small(reservoir=reservoir).fit(GAPPY[:TRAINED], CALM[:TRAINED])
    assert model.score(GAPPY, CALM) > 0.85
    assert_allclose(model.predict(GAPPY[600:], history=GAPPY[:600]), model.predict(GAPPY)[600:], atol=1e-9)


def test_a_column_without_values_is_refused():
    with pytest.raises(ValueError, match="no values in wind"):
        small().fit(X.assign(wind=np.nan), Y)


def test_rare_measurements_at_odd_times_are_enough():
    random = np.random.default_rng(0)
    samples = CALM.sample(120, random_state=0)
    samples.index += pd.to_timedelta(random.uniform(0, 23, 120), "h")
    assert small().fit(X, samples).score(X, CALM) > 0.9


def test_too_few_measurements_are_pointed_out():
    with pytest.warns(el.DataWarning, match="only 15 rows"):
        small().fit(X, Y[::100])


@pytest.mark.parametrize("late", ["0min", "20min"])
def test_the_measurements_of_one_row_are_averaged_by_their_weights(late):
    inputs, level = well(pd.date_range("2020", periods=600, freq="h"))
    twice = pd.concat([level + 3, (level - 1).shift(freq=late)])
    model = small().fit(inputs, twice, np.repeat([1.0, 3.0], 600))
    assert_allclose(model.predict(inputs), small().fit(inputs, level).predict(inputs), atol=1e-6)


def test_rows_without_weight_are_as_if_not_measured():
    is_sound = (DAYS.year != 2001) | (DAYS.month > 6)
    weighted = small().fit(X, Y.where(is_sound, 99), 5.0 * is_sound)
    assert_allclose(weighted.predict(X), small().fit(X, Y.where(is_sound)).predict(X), atol=1e-6)


def test_many_records_with_a_constant_each():
    records = [well(range(100 + 20 * seed), seed, span=5) for seed in range(9)]
    inputs = [own.assign(depth=seed) for seed, (own, _) in enumerate(records)]
    levels = [own + seed / 2 for seed, (_, own) in enumerate(records)]
    inputs[2]["wind"] = np.nan
    unseen = inputs.pop(4), levels.pop(4)
    model = small().fit(inputs, levels)
    assert model.score(*unseen) > 0.9
    response = model.response("depth").level
    assert np.polyfit(response.index, response, 1)[0] == pytest.approx(0.5, abs=0.05)
    assert [len(own) for own in model.predict_interval(inputs)[0]] == list(map(len, inputs))


def test_outputs_that_are_never_measured_together():
    both = pd.DataFrame({"level": Y, "flow": 10 * CALM})
    apart = pd.DataFrame({"level": both.level[:800], "flow": both.flow[800:]})
    model = small(max_units=400).fit(X, apart)
    assert model.score(X[300:], both[300:]) > 0.8
    assert (model.importance().loc["rain"] > 1).all()
    assert model.predict_quantiles(X, [0.1, 0.9]).columns[-1] == ("flow", 0.9)


def test_rows_before_the_window_join_the_readout(monkeypatch):
    monkeypatch.setattr(lineages, "_ROWS", 600)
    monkeypatch.setattr(lineages, "_MEASURED", 600)
    inputs, shifted = X.to_numpy(), CALM.to_numpy() + 0.5 * (np.arange(1500) < 900)
    model, lower = (small(members=1).fit(inputs, own) for own in (shifted, CALM.to_numpy()))
    assert np.mean((model.predict(inputs) - lower.predict(inputs))[150:]) == pytest.approx(0.5 * 750 / 1350, abs=0.01)


def test_the_window_holds_every_output(monkeypatch):
    monkeypatch.setattr(lineages, "_ROWS", 600)
    monkeypatch.setattr(lineages, "_MEASURED", 600)
    model = small(max_units=400).fit(X, pd.DataFrame({"level": CALM, "early": CALM[:700]}))
    assert error(model.predict(X).early[150:700], CALM[150:700]) < 3 * NOISE


@pytest.mark.parametrize("size", [1e-200, 1e130])
def test_the_units_do_not_matter(size):
    usual, model = small(members=1).fit(X, Y), small(members=1).fit(X * size, Y * size)
    assert_allclose(np.array(model.predict_interval(X * size)) / size, usual.predict_interval(X), atol=1e-6)
    assert_allclose(model.fitted_.uncertainty.r2, usual.fitted_.uncertainty.r2)


def test_constant_data():
    assert_allclose(small().fit(X, np.full(1500, 3.0)).predict_interval(X), 3)
    with pytest.warns(el.DataWarning, match="learned little"):
        model = small().fit(np.ones(1500), CALM)
    assert_allclose(model.predict(np.ones(1500))[150:], CALM[150:].mean(), atol=0.1)


@pytest.mark.parametrize(
    "model",
    [small(max_units=1000), el.ESNRegressor(el.Reservoir(50)), el.ESNRegressor(el.Reservoir(50, feedback_scaling=0.1))],
    ids=["ensemble", "plain", "feedback"],
)
def test_intervals_hold_about_their_share(model):
    inputs, level = well(range(3500), span=3)
    lower, upper = model.fit(inputs[:2000], level[:2000]).predict_interval(inputs[2000:], inputs[:2000], level=0.8)
    assert 0.74 < level[2000:].between(lower, upper).mean() < 0.92


def test_quantiles_rise_and_agree_with_the_intervals():
    quantiles = dated().predict_quantiles(X[::-1], [0.001, 0.05, 0.5, 0.95, 0.999])
    assert (np.diff(quantiles, axis=1) > 0).all()
    assert_allclose(quantiles[[0.05, 0.95]].sort_index().T, dated().predict_interval(X))


@pytest.mark.filterwarnings("ignore::echolet.ExtrapolationWarning")
def test_intervals_widen_far_from_the_training_data():
    near, far = (np.diff(dated().predict_interval(own), axis=0).mean() for own in (X, X + 3))
    assert far > 1.5 * near


@pytest.mark.parametrize(("method", "arguments"), [("predict_interval", [X]), ("importance", []), ("pulse", ["rain"])])
def test_a_model_without_held_out_rows_says_so(method, arguments):
    with pytest.raises(ValueError, match="no held-out"):
        getattr(el.ESNRegressor(ridge=0.1).fit(X, Y), method)(*arguments)


def test_importance_tells_the_drivers_from_the_rest():
    worth = dated().importance().level
    assert min(worth["rain"], worth["time of year"]) > 2
    assert abs(worth["wind"]) < 0.2


def test_the_pulse_and_the_response_are_those_of_the_well():
    assert_allclose(dated().pulse("rain", 100).level, np.sqrt(2 / SPAN) * (1 - 1 / SPAN) ** np.arange(100), atol=0.04)
    response = dated().response("rain").level
    assert np.polyfit(response.index, response, 1)[0] == pytest.approx(np.sqrt(2 * SPAN), rel=0.25)
    with pytest.raises(ValueError, match="'snow' is not a column"):
        dated().response("snow")


def test_the_summary_says_what_the_model_is():
    assert f"{dated().reservoir_.units} units in all. It also hears the time of year" in dated().summary()
    assert el.ESNRegressor(el.Reservoir(20), ridge=1).fit(X, Y).summary() == "The model is one network of 20 units."


@pytest.mark.parametrize(("r2", "words"), [(0.854, "85%"), (0.996, "99.6%"), (0.9997, "over 99.9%")])
def test_the_summary_never_rounds_up_to_the_whole_variance(r2, words):
    fitted = dated().fitted_
    uncertainty = dataclasses.replace(fitted.uncertainty, r2=np.array([r2]))
    assert f"explains {words} of" in dataclasses.replace(fitted, uncertainty=uncertainty).summary()


def test_runs_side_by_side_equal_those_made_alone():
    explanation = dated().fitted_.explanation()
    versions = [explanation.probe.rows * factor for factor in np.linspace(0.5, 1, 19)]
    for rows, outputs in zip(versions, explanation._runs(versions, explanation.readout), strict=True):
        alone = open_loop(dated().fitted_.lanes_at_rest(), explanation.readout, dated().fitted_.scaled(rows))
        assert_allclose(outputs, alone, atol=1e-9)


@pytest.mark.parametrize("members", [0, 2])
@pytest.mark.filterwarnings("ignore:The model has learned little")
def test_a_flow_has_no_negative_quantiles_until_one_is_measured(members, tmp_path):
    flow = (CALM - 0.3).clip(0)
    small(members=members).fit(X[:TRAINED], np.column_stack([flow, flow + 50])[:TRAINED]).save(tmp_path / "a.echolet")
    model = el.load(tmp_path / "a.echolet")
    lower, _ = model.predict_interval(X[LATER])
    assert np.min(np.asarray(lower), axis=0)[0] == 0
    assert model.response("rain").min().min() >= 0
    assert model.fitted_.uncertainty.floor.tolist() == [0, -np.inf]
    model.partial_fit(X[LATER], np.column_stack([flow - 0.01, flow + 50])[LATER])
    assert np.min(np.asarray(model.predict_interval(X[:TRAINED])[0])) < 0


@pytest.mark.parametrize("members", [0, 1])
@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.filterwarnings("ignore:The model has learned little")
def test_blank_rows_that_hold_measurements_are_no_steps(members, labelled):
    readings = Y[::3].shift(9, freq="h")
    table = pd.concat([X, readings]).sort_index()
    inputs, level = table[X.columns], table.level if labelled else table.level.to_numpy()
    expected = small(members=members).fit(X, readings).predict(X).reindex(table.index, method="ffill")
    model = small(members=members).fit(inputs, level)
    assert_allclose(model.predict(inputs), expected, atol=1e-9)
    assert_allclose(model.stream(rule="lms").learn(inputs, level)[10:50], expected[10:50], atol=1e-9)


def test_a_test_is_a_share_of_the_measurements_and_must_hold_some():
    level = Y.where((np.arange(len(Y)) < 1000) & (np.arange(len(Y)) % 2 == 0))
    for test in 0.2, None:
        result = el.tune(small(members=1), X, level, trials=1, test=test)
        assert list(result.comparison.times) == list(level.dropna().index[-100:])
    for test in 300, (X[LATER], level[LATER]):
        with pytest.raises(ValueError, match="rows that are kept for the test hold no known target"):
            el.tune(small(members=1), X, level, trials=1, test=test)
