"""partial_fit, sample weights and scikit-learn readouts."""

import pickle

import numpy as np
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import echolet as el

rng = np.random.default_rng(0)
U = rng.uniform(-1, 1, (900, 2)) * [1, 2] + [0, 1]
Y = np.column_stack([U[:, 0] * np.roll(U[:, 1], 1), np.roll(U[:, 0], 2)]) + 0.3 * rng.normal(size=(900, 2))
W = rng.uniform(0, 3, 900)
QUICK = {"method": "random", "instances": 1, "workers": 1, "progress": False}


def small(reservoir=(), **params):
    own = el.Reservoir(**{"units": 30, "leak_rate": 0.7, **dict(reservoir)})
    return el.ESNRegressor(own, **{"ridge": 1e-2, "washout": 20, "scale": False, **params})


def features(model, u):
    return np.column_stack([twins.states(model.reservoir_, u), u])


@pytest.mark.parametrize(
    ("reservoir", "params"),
    [
        ({}, {}),
        ({}, {"include_input": False, "ridge": 0}),
        ({"feedback_scaling": 0.3}, {"noise": 0.01}),
        ({"layers": 2, "squares": True, "delays": 2}, {}),
    ],
)
def test_pieces_equal_one_fit_across_a_save(reservoir, params, tmp_path):
    y = Y.copy()
    y[[98, 99, 100, 500, 501]] = np.nan
    whole, model = small(reservoir, **params).fit(U, y, W), small(reservoir, **params)
    for piece in np.split(np.arange(900), [100, 101, 102, 500, 502]):
        model.partial_fit(U[piece], y[piece], W[piece]).save(tmp_path / "m")
        model = el.load(tmp_path / "m")
    assert_allclose(model.coef_, whole.coef_, atol=1e-7)
    assert_allclose(model.intercept_, whole.intercept_, atol=1e-7)
    assert model.missing_targets_ == 5


def test_the_first_piece_settles_scaling_ridge_and_washout():
    model = small(scale=True, ridge="auto", washout="auto").partial_fit(U[:300], Y[:300])
    ridge = model.ridge_
    model.set_params(ridge=5.0).partial_fit(U[300:], Y[300:])
    rows = features(model, (U - U[:300].mean(axis=0)) / U[:300].std(axis=0))
    assert (model.ridge_, model.washout_) == (ridge, 30)
    assert_allclose(model.coef_, twins.ridge(rows[30:], Y[30:], ridge)[0], atol=1e-7)


def test_a_list_adds_sequences_that_start_from_rest():
    inputs, targets = np.split(U, 3), np.split(Y, 3)
    model = small().fit(inputs[0], targets[0]).partial_fit(inputs[1:], targets[1:])
    assert_allclose(model.coef_, small().fit(inputs, targets).coef_, atol=1e-8)


def test_pieces_outgrow_the_gram_sums_and_keep_their_digits():
    u = np.sin(np.arange(20_000) / 7)
    y = np.roll(u, 3) ** 3
    model = small(ridge=1e-10).partial_fit(u[:60], y[:60])
    assert not model.fitted_.statistics.orthogonal
    model.partial_fit(u[60:], y[60:])
    assert model.fitted_.statistics.orthogonal
    coef = twins.ridge(features(model, u)[20:], y[20:], 1e-10)[0]
    assert np.linalg.norm(model.coef_ - coef) < 1e-3 * np.linalg.norm(coef)  # what a fit allows its Gram sums


def test_a_refused_piece_loses_nothing():
    model = small().partial_fit(U[:400], Y[:400])
    with pytest.raises(ValueError, match=r"y has 1 features.*expecting 2"):
        model.partial_fit(U[400:], Y[400:, 0])
    assert_allclose(model.partial_fit(U[400:], Y[400:]).coef_, small().fit(U, Y).coef_, atol=1e-8)


def test_weights_in_fit_and_score_match_scikit_learn():
    model = small().fit(U, Y, sample_weight=W)
    peer = Ridge(1e-2).fit(features(model, U)[20:], Y[20:], W[20:])
    assert_allclose(model.coef_, peer.coef_, atol=1e-7)
    assert model.score(U, Y, W) == pytest.approx(r2_score(Y, model.predict(U), sample_weight=W))


def test_a_search_trains_with_the_weights_and_skips_rows_without_any():
    weights, y = W * (np.arange(900) % 5 > 0), np.where(np.arange(900)[:, None] % 5, Y, 1e3)
    cv = [(np.arange(500), np.arange(500, 800))]
    result = el.tune(
        small(), U, y, sample_weight=weights, space={"leak_rate": [0.7]}, trials=1, cv=cv, test=100, **QUICK
    )
    predicted, held = small().fit(U[:500], y[:500], weights[:500]).predict(U), 500 + np.flatnonzero(weights[500:800])
    errors = np.sqrt(np.mean((predicted - Y)[held] ** 2, axis=0)) / np.ptp(Y[held], axis=0)
    assert result.best_loss == pytest.approx(errors.mean())
    assert_allclose(result.best_model.coef_, small().fit(U, y, weights).coef_)
    assert result.comparison.table().rmse.max() < 2


def test_a_run_does_not_resume_with_other_weights(tmp_path):
    options = {"space": {"leak_rate": [0.7]}, "trials": 1, "path": tmp_path, **QUICK}
    el.tune(small(), U, Y, W, **options)
    with pytest.raises(ValueError, match="checksum"):
        el.tune(small(), U, Y, W[::-1], **options)


@pytest.mark.parametrize("reservoir", [{}, {"feedback_scaling": 0.2}, {"plasticity": 0.3}])
def test_scikit_learns_ridge_as_the_readout_equals_our_own(reservoir):
    ours, theirs = (small(reservoir, readout=each).fit(U, Y, W) for each in (None, Ridge(1e-2)))
    assert_allclose(theirs.readout_.coef_, ours.coef_, atol=1e-7)
    assert_allclose(theirs.predict(U[:50]), ours.predict(U[:50]), atol=1e-7)
    assert_array_equal(pickle.loads(pickle.dumps(theirs)).predict(U[:50]), theirs.predict(U[:50]))


def test_a_single_target_readout_is_fitted_to_each_target():
    model = small(readout=make_pipeline(StandardScaler(), SVR())).fit(U[:200], Y[:200], W[:200])
    rows = features(model, U[:200])
    peer = make_pipeline(StandardScaler(), SVR()).fit(rows[20:], Y[20:200, 1], svr__sample_weight=W[20:200])
    assert_allclose(model.predict(U[:200])[:, 1], peer.predict(rows), atol=1e-2)


def test_a_readouts_own_parameters_are_tuned():
    theirs = el.tune(
        small(readout=make_pipeline(Ridge())), U, Y, space={"readout__ridge__alpha": [0.1, 1e3]}, trials=6, **QUICK
    )
    ours = el.tune(small(), U, Y, space={"ridge": [0.1, 1e3]}, trials=6, **QUICK)
    assert_allclose(theirs.trials.loss, ours.trials.loss)
    assert theirs.trials.loss.nunique() == 2
    assert theirs.best_model.readout_[0].alpha == 0.1


def test_a_default_search_leaves_out_the_ridge_that_a_readout_replaces():
    assert "ridge" not in el.tune(small(readout=Ridge()), U, Y, trials=4, instances=1, progress=False).best_params


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: small().fit(U, Y, W[1:]), r"shape \(899,\).*\(900,\)"),
        (lambda _: small().fit([U, U], [Y, Y], W), "an array for each sequence"),
        (lambda _: small().fit(U, Y, -W), "must not be negative"),
        (lambda _: small().fit(U, Y, W * np.nan), "sample_weight holds NaN"),
        (lambda _: small().fit(U, Y, W * 0), "sample_weight is zero in every row"),
        (lambda _: small(readout="svr").fit(U, Y), "readout='svr'"),
        (lambda _: small(readout=LogisticRegression()).fit(U, Y), "is a classifier"),
        (lambda _: small(readout=KNeighborsRegressor()).fit(U, Y, W), "KNeighborsRegressor takes no sample_weight"),
        (lambda _: small(readout=Ridge()).partial_fit(U, Y), "not Ridge"),
        (lambda _: small(readout=Ridge()).stream(rule="rls"), "not Ridge"),
        (lambda path: small(readout=Ridge()).fit(U, Y).save(path), "A Ridge cannot be saved"),
        (lambda path: small(readout=Ridge()).fit(U, Y).stream().save(path), "A Ridge cannot be saved"),
        (lambda path: el.tune(small(readout=Ridge()), U, Y, path=path), "A Ridge cannot be saved"),
    ],
)
def test_a_mistake_is_named(call, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        call(tmp_path / "out")
    assert not list(tmp_path.iterdir())
