"""The default regressor in streams, files, later training and searches."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sensors import CALM, GAPPY, NOISE, TRAINED, X, Y, dated, error, small, undated
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit

import echolet as el
from echolet.models.regressor import rules

pytestmark = pytest.mark.filterwarnings("ignore::echolet.ShortHistoryWarning", "ignore:X has gaps")
LATER = slice(TRAINED, None)
PATCHY = GAPPY.drop(X.index[1290:1300])


def through_file(kept, folder):
    kept.save(folder / "kept.echolet")
    return el.load(folder / "kept.echolet")


def through_pickle(kept, folder):
    return pickle.loads(pickle.dumps(kept))


def tuned(model, *data, **options):
    return el.tune(model, *data, progress=False, workers=1, **options)


def test_a_stream_in_pieces_and_steps_equals_the_whole():
    stream = dated().stream(PATCHY[:1000])
    outputs = [*stream.run(PATCHY[1000:1280]), *(stream.step(row) for _, row in PATCHY[1280:].iterrows())]
    assert_allclose(outputs, dated().predict(PATCHY)[1000:], atol=1e-9)


def test_the_calendar_turns_on_under_rows_without_dates():
    outputs = dated().stream(X[:TRAINED]).run(X[LATER].to_numpy())
    assert_allclose(outputs, dated().predict(X[LATER]), atol=1e-9)


@pytest.mark.parametrize("stored", [through_file, through_pickle])
def test_a_stored_model_does_all_that_it_did(stored, tmp_path):
    model, loaded = copy.deepcopy(dated()), stored(dated(), tmp_path)
    assert_array_equal(loaded.predict_quantiles(X[LATER]), model.predict_quantiles(X[LATER]))
    assert_array_equal(loaded.importance(), model.importance())
    assert_array_equal(loaded.partial_fit(X[LATER], Y[LATER]).coef_, model.partial_fit(X[LATER], Y[LATER]).coef_)


@pytest.mark.parametrize("stored", [through_file, through_pickle])
@pytest.mark.parametrize("rule", ["rls", "lms"])
def test_a_stream_resumes_part_way(stored, rule, tmp_path):
    whole, halted = (dated().stream(PATCHY[:TRAINED], rule=rule) for _ in range(2))
    halted.learn(PATCHY[TRAINED:1290], Y)
    resumed = stored(halted, tmp_path).learn(PATCHY[1290:], Y)
    assert_allclose(resumed, whole.learn(PATCHY[LATER], Y)[90:], atol=1e-9)


def test_least_squares_goes_on_from_the_rows_of_the_fit():
    stream = dated().stream(X[:TRAINED], rule="rls")
    assert error(stream.learn(X[LATER], Y[LATER]), Y[LATER]) < error(dated().predict(X[LATER]), Y[LATER])
    assert error(stream.model.predict(X)[200:TRAINED], Y[200:TRAINED]) < 1.5 * NOISE


@pytest.mark.parametrize("learning", [{"rule": "rls", "forgetting": 0.99}, {"rule": "lms"}])
def test_a_stream_follows_a_drift(learning):
    outputs = dated().stream(X[:TRAINED], **learning).learn(X[LATER], Y[LATER] + 1)
    assert error(outputs[150:], Y[-150:] + 1) < 2 * NOISE


def test_least_squares_refuses_a_network_too_large_for_it(monkeypatch):
    monkeypatch.setattr(rules, "_WIDEST_ENSEMBLE", 100)
    with pytest.raises(ValueError, match="Use partial_fit"):
        dated().stream(rule="rls")


def test_partial_fit_is_the_mean_of_ridge_regressions_on_all_rows():
    """The rows of the fit get little weight, since the second stage heard a held-out estimate in them."""
    inputs, level = X.to_numpy(), CALM.to_numpy()
    model = small().fit(inputs[:600], level[:600], np.full(600, 2.0))
    model.partial_fit(inputs[600:], level[600:], np.full(900, 2e4))
    stream, fitted, estimates = model.stream(), model.fitted_, []
    states = np.array([(stream.step(row), stream.state)[1] for row in inputs])
    features, weights = np.hstack([states, fitted.scaling.apply(inputs)]), np.repeat([0, 1, 1e4], [60, 540, 900])
    for member in fitted.ensemble.sums:
        rows = np.column_stack([np.ones(1500), features[:, member.columns] * member.factors])
        penalty = np.diag([0] + [member.ridge] * len(member.columns))
        estimates.append(rows @ np.linalg.solve((rows.T * weights) @ rows + penalty, (rows.T * weights) @ level))
    assert_allclose(model.predict(inputs)[600:], np.mean(estimates, axis=0)[600:], atol=1e-3)


def test_only_the_ratios_of_the_weights_matter_to_partial_fit():
    def fitted(weight):
        model = small().fit(X[:800], Y[:800], np.full(800, weight))
        return model.partial_fit(X[800:], Y[800:] + 1, np.full(700, weight))

    assert_allclose(fitted(100.0).predict(X), fitted(1.0).predict(X), atol=1e-6)


def test_partial_fit_in_pieces_equals_one_piece():
    whole, pieces = copy.deepcopy(dated()).partial_fit(PATCHY[LATER], Y), copy.deepcopy(dated())
    pieces.partial_fit(PATCHY[TRAINED:1290], Y).partial_fit(PATCHY[1290:], Y)
    assert_allclose(pieces.predict(PATCHY[-20:]), whole.predict(PATCHY[-20:]), atol=1e-6)


def test_partial_fit_keeps_no_rows():
    model, piece = copy.deepcopy(undated()), (X.to_numpy(), CALM.to_numpy())
    sizes = [len(pickle.dumps(model.partial_fit(*piece))) for _ in range(3)]
    assert np.ptp(sizes) < 100


def test_reservoirpy_runs_the_same_network():
    pytest.importorskip("reservoirpy")
    assert_allclose(el.to_reservoirpy(undated()).run(X.to_numpy())[:, 0], undated().predict(X.to_numpy()), atol=1e-8)
    with pytest.raises(ValueError, match="hears the calendar"):
        el.to_reservoirpy(dated())


def test_a_grid_search_can_choose_between_one_reservoir_and_an_ensemble():
    search = GridSearchCV(small(), {"members": [0, 1]}, cv=TimeSeriesSplit(2, test_size=200)).fit(X, Y)
    assert search.best_params_ == {"members": 1}


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"ridge": 1.0}, "takes no ridge"),
        ({"reservoir": el.Reservoir(activation="relu")}, "take no activation"),
        ({"max_units": 10}, "max_units of at least 30"),
    ],
)
def test_what_an_ensemble_cannot_do_is_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        small(members=2, **parameters).fit(X, Y)


def test_the_diagnostics_take_the_joined_network():
    found = el.diagnostics.stability(dated(), X)
    assert found.lyapunov_exponent < 0
    assert "some units remember for longer" in found.meaning
    assert "washout" not in found.meaning


def test_a_search_beats_the_baselines_and_its_model_can_be_fitted_again():
    result = tuned(small(), PATCHY, Y, test=0.2, trials=3)
    assert "time of year" in result.summary()
    assert not len(result.comparison.fresh_losses)
    assert result.best_model.score(X, Y) > 0.9
    assert_array_equal(clone(result.best_model).fit(PATCHY, Y).predict(X), result.best_model.predict(X))


def test_a_search_tests_outputs_that_are_never_measured_together():
    result = tuned(small(), X, pd.DataFrame({"level": Y[::2], "flow": CALM[1::2]}), test=0.2, trials=1)
    assert "300 test rows" in result.summary()


@pytest.mark.parametrize("options", [{"method": "random", "trials": 2}, {"method": "guided", "trials": 19}])
def test_other_methods_search_an_ensemble_that_is_asked_for(options):
    result = tuned(small(members=1, max_units=60), X[:500], CALM[:500], **options)
    assert "1 member" in result.best_model.summary()
    assert result.best_model.score(X[500:], CALM[500:]) > 0.8


def test_a_search_resumes_as_if_it_had_never_stopped(tmp_path):
    model, data = small(max_units=60), (X[:500], CALM[:500])
    tuned(model, *data, trials=2, path=tmp_path / "run")
    resumed, whole = (tuned(model, *data, trials=3, path=path) for path in (tmp_path / "run", None))
    assert resumed.best_params == whole.best_params
    assert_array_equal(el.load(tmp_path / "run").predict(X), whole.best_model.predict(X))
