import numpy as np
import pandas as pd
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from echolet import ESNRegressor, Reservoir
from echolet.models.regressor.estimator import EXPECTED_FAILED_CHECKS

rng = np.random.default_rng(0)
U = rng.uniform(-1, 1, (900, 2)) * [1, 5] + [0, 3]
Y = np.column_stack([U[:, 0] * np.roll(U[:, 1], 1), np.roll(U[:, 0], 2)]) + 0.3 * rng.normal(size=(900, 2))


def small(**params):
    return ESNRegressor(Reservoir(30, leak_rate=0.7), **{"ridge": 1e-2, "washout": 20, **params})


def twin_features(model, u, trained_on=U):
    drive = (u - trained_on.mean(axis=0)) / trained_on.std(axis=0) if model.scale else u
    states = twins.states(model.reservoir_, drive)
    return np.column_stack([states, drive]) if model.include_input else states


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("include_input", [True, False])
def test_fit_and_predict_match_the_twin(scale, include_input):
    model = small(scale=scale, include_input=include_input).fit(U[:700], Y[:700])
    features = twin_features(model, U, U[:700])
    coef, intercept = twins.ridge(features[20:700], Y[20:700], 1e-2)
    assert_allclose(model.coef_, coef, atol=1e-7)
    assert_allclose(model.intercept_, intercept, atol=1e-7)
    assert_allclose(model.predict(U), features @ coef.T + intercept, atol=1e-8)


def test_each_sequence_starts_from_rest_and_loses_its_own_washout():
    inputs, targets = np.split(U, [100, 530]), np.split(Y, [100, 530])
    model = small().fit(inputs, targets)
    features = [twin_features(model, u) for u in inputs]
    coef, intercept = twins.ridge(np.vstack([f[20:] for f in features]), np.vstack([y[20:] for y in targets]), 1e-2)
    for predicted, own in zip(model.predict(inputs), features, strict=True):
        assert_allclose(predicted, own @ coef.T + intercept, atol=1e-8)


def test_auto_ridge_is_the_best_on_three_rolling_folds():
    model = small(ridge="auto", start="rest").fit(U, Y)
    features, y = twin_features(model, U)[20:], Y[20:]

    def loss(penalty):
        errors = []
        for held in np.array_split(np.arange(440, 880), 3):
            coef, intercept = twins.ridge(features[: held[0]], y[: held[0]], penalty)
            misses = features[held] @ coef.T + intercept - y[held]
            errors.append(np.sqrt(np.mean(misses**2, axis=0)) / np.ptp(y[held], axis=0))
        return np.mean(errors)

    best = min(10.0 ** np.arange(-8, 4, 0.5), key=loss)
    assert 1e-8 < best < 1e3
    assert model.ridge_ == pytest.approx(best)
    assert_allclose(model.coef_, twins.ridge(features, y, best)[0], atol=1e-6)


def test_auto_ridge_is_one_without_rows_to_validate_on():
    assert ESNRegressor().fit(U[:4], Y[:4]).ridge_ == 1


@parametrize_with_checks([ESNRegressor(washout=0)], expected_failed_checks=lambda _: EXPECTED_FAILED_CHECKS)
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_a_clone_is_unfitted_and_fits_to_the_same_numbers():
    model = small().fit(U, Y)
    copy = clone(model)
    with pytest.raises(NotFittedError):
        copy.predict(U)
    assert_array_equal(copy.fit(U, Y).predict(U), model.predict(U))
    assert not hasattr(model.reservoir, "n_features_in_")


def test_a_changed_parameter_takes_effect_at_the_next_fit():
    model = small().fit(U, Y)
    before = model.predict(U)
    model.set_params(ridge=3.0, reservoir__leak_rate=0.2, reservoir__units=12)
    assert_array_equal(model.predict(U), before)
    fresh = ESNRegressor(Reservoir(12, leak_rate=0.2), ridge=3.0, washout=20)
    assert_array_equal(model.fit(U, Y).predict(U), fresh.fit(U, Y).predict(U))


def test_the_default_reservoir_takes_nested_parameters():
    assert ESNRegressor().set_params(reservoir__units=7).fit(U, Y).coef_.shape == (2, 9)


def test_a_pipeline_scaler_equals_the_models_own():
    pipeline = make_pipeline(StandardScaler(), small(scale=False)).fit(U, Y)
    assert_allclose(pipeline.predict(U), small().fit(U, Y).predict(U), atol=1e-8)


def test_grid_search_scores_each_setting():
    leaks, cv = [0.01, 0.9], TimeSeriesSplit(2)
    search = GridSearchCV(small(), {"reservoir__leak_rate": leaks}, cv=cv).fit(U, Y)
    for leak, score in zip(leaks, search.cv_results_["mean_test_score"], strict=True):
        model = ESNRegressor(Reservoir(30, leak_rate=leak), ridge=1e-2, washout=20)
        scores = [r2_score(Y[held], model.fit(U[train], Y[train]).predict(U[held])) for train, held in cv.split(U)]
        assert score == pytest.approx(np.mean(scores))
    assert search.best_params_ == {"reservoir__leak_rate": 0.9}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ESNRegressor(rigde=1), "'rigde'.*Did you mean 'ridge'"),
        (lambda: ESNRegressor().set_params(warmup=1), "'warmup'.*Did you mean 'washout'"),
        (lambda: small().set_params(reservoir__leakrate=1), "'leakrate'.*Did you mean 'leak_rate'"),
        (lambda: small(ridge=-1).fit(U, Y), "ridge=-1.*at least 0"),
        (lambda: ESNRegressor(Reservoir(leak_rate=1.5)).fit(U, Y), "leak_rate=1.5.*above 0 and at most 1"),
        (lambda: ESNRegressor(Reservoir(0)).fit(U, Y), "units=0.*from 1"),
        (lambda: ESNRegressor(50).fit(U, Y), "reservoir=50"),
        (lambda: small(washout=1000).fit(U, Y), "washout=1000.*900 steps"),
        (lambda: small().fit(U, Y[:899]), "900 steps.*899"),
        (lambda: small().fit([U, U], [Y]), "2 sequences and y 1"),
        (lambda: small().fit(U, Y * np.nan), "NaN in every row"),
        (lambda: small().fit(U, Y).score(U, Y * np.nan), "NaN in every row"),
        (lambda: small().fit(U, Y).score(U, Y[:, 0]), "y has 1 features.*expecting 2"),
        (lambda: small().fit(U, Y).predict(U, history=U[:, 0]), "history has 1 features.*expecting 2"),
        (lambda: ESNRegressor(Reservoir(9, spectral_radius=9, activation="linear")).fit(U, Y), "overflowed"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_predicting_twice_in_halves_or_by_steps_gives_identical_numbers():
    model = small().fit(U, Y)
    whole, stream = model.predict(U), model.stream()
    assert_array_equal(model.predict(U), whole)
    assert_array_equal(model.predict(U[401:], history=U[:401]), whole[401:])
    assert_array_equal(np.vstack([stream.run(U[:401]), stream.step(U[401]), stream.run(U[402:])]), whole)


def test_the_defaults_learn_an_even_function():
    u = np.random.default_rng(1).uniform(-1, 1, 2000)
    model = ESNRegressor().fit(u[:1500], u[:1500] ** 2)
    assert r2_score(u[1500:] ** 2, model.predict(u[1500:], history=u[:1500])) > 0.95


@pytest.mark.parametrize(("times", "plus"), [(1e6, 0), (1e-6, 0), (1, 1e6)])
def test_new_units_give_the_same_predictions(times, plus):
    u, y = U * times + plus, Y * times + plus
    predicted = small(ridge="auto").fit(u, y).predict(u)
    assert_allclose((predicted - plus) / times, small(ridge="auto").fit(U, Y).predict(U), atol=1e-6)


def test_predicting_the_means_of_unlike_columns_scores_zero():
    y = Y * [1, 1e3] + [0, 1e6]
    assert small(ridge=1e30, washout=0).fit(U, y).score(U, y) == pytest.approx(0, abs=1e-9)


def test_rows_with_a_missing_target_are_left_out_and_counted():
    y = Y.copy()
    y[[50, 51, 600], [0, 1, 1]] = np.nan
    model = small().fit(U, y)
    rows = np.setdiff1d(np.arange(20, 900), [50, 51, 600])
    assert model.missing_targets_ == 3
    assert_allclose(model.coef_, twins.ridge(twin_features(model, U)[rows], Y[rows], 1e-2)[0], atol=1e-7)


@pytest.mark.parametrize("bad", [-np.inf, np.inf])
def test_a_bad_input_is_located_and_harms_no_later_call(bad):
    model, u = small().fit(U, Y), U.copy()
    before = model.predict(U)
    u[17, 1] = bad
    for call in (lambda: model.predict(u), lambda: model.fit(u, Y)):
        with pytest.raises(ValueError, match="row 17, column 1"):
            call()
    assert_array_equal(model.predict(U), before)


def test_constant_columns_work():
    u, y = np.column_stack([U, np.full(900, 0.1)]), np.column_stack([Y[:, 1], np.full(900, 7.3)])
    predicted = ESNRegressor().fit(u, y).predict(u)
    assert_allclose(predicted[:, 1], 7.3, rtol=1e-12)
    assert r2_score(U[98:-2, 0], predicted[100:, 0]) > 0.7


@pytest.mark.parametrize("units", range(1, 11))
def test_a_tiny_reservoir_matches_the_twin(units):
    model = ESNRegressor(Reservoir(units, connectivity=0.01), ridge=1e-2, washout=0).fit(U, Y)
    assert_allclose(model.coef_, twins.ridge(twin_features(model, U), Y, 1e-2)[0], atol=1e-7)


def test_lists_and_flat_arrays_are_accepted():
    expected = small().fit(U[:, :1], Y[:, :1]).predict(U[:, :1])
    assert_array_equal(small().fit(U[:, 0], Y[:, 0]).predict(U[:, 0]), expected[:, 0])
    assert_array_equal(small().fit(U[:, :1].tolist(), Y[:, :1].tolist()).predict(U[:, :1].tolist()), expected)


def test_frames_keep_their_labels_and_are_matched_by_name():
    dates = pd.date_range("2020", periods=900)
    u, y = pd.DataFrame(U, dates, ["a", "b"]), pd.DataFrame(Y, dates, ["p", "q"])
    model, expected = small().fit(u, y), small().fit(U, Y).predict(U)
    pd.testing.assert_frame_equal(model.predict(u[["b", "a"]]), pd.DataFrame(expected, dates, ["p", "q"]))
    assert model.score(u, y[["q", "p"]]) == pytest.approx(r2_score(Y, expected))
    with pytest.raises(ValueError, match=r"lacks the columns \['b'\]"):
        model.predict(u.rename(columns={"b": "c"}))
