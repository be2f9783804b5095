"""Output feedback and online learning, against loops in plain NumPy."""

import numpy as np
import pandas as pd
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import echolet as el

rng = np.random.default_rng(0)
U = rng.uniform(-1, 1, (700, 2))
Y = np.column_stack([U[:, 0] * np.roll(U[:, 1], 1), 3 + 2 * np.roll(U[:, 0], 2)]) + 0.1 * rng.normal(size=(700, 2))
W = rng.uniform(0, 2, 700)
SINE = np.sin(np.arange(1500) / 4)
RULES = [{"rule": "rls", "forgetting": 0.95}, {"rule": "force"}, {"rule": "lms"}]


def small(feedback=0.0, **params):
    reservoir = el.Reservoir(21, leak_rate=0.7, feedback_scaling=feedback)
    return el.ESNRegressor(reservoir, **{"ridge": 0.1, "washout": 10, "scale": False, **params})


def twin_loop(reservoir, u, answer, outputs=2):
    """``answer(t, features)`` is what is fed back to the next step. Returns the features."""
    weights, feed, back = reservoir.weights_.toarray(), reservoir.input_weights_, reservoir.feedback_weights_
    x, last, rows, leak = np.zeros(len(feed)), np.zeros(outputs), [], reservoir.leak_rate
    for t, row in enumerate(u):
        x = (1 - leak) * x + leak * np.tanh(weights @ x + feed @ row + back @ last[: back.shape[1]] + reservoir.bias_)
        rows.append(np.concatenate([x, row]))
        last = answer(t, rows[-1])
    return np.array(rows)


def test_teacher_forcing_and_the_closed_loop_match_the_twin():
    model = small(0.4, scale=True).fit(U, Y)
    u, centre, size = (U - U.mean(axis=0)) / U.std(axis=0), Y.mean(axis=0), Y.std(axis=0)
    coef, intercept = twins.ridge(twin_loop(model.reservoir_, u, lambda t, _: (Y[t] - centre) / size)[10:], Y[10:], 0.1)
    assert_allclose(model.coef_, coef, atol=1e-8)

    def free_after(forced):
        def answer(t, x):
            return ((Y[t] if t < forced else coef @ x + intercept) - centre) / size

        return (twin_loop(model.reservoir_, u, answer) @ coef.T + intercept)[forced:]

    assert_allclose(model.predict(U), free_after(0), atol=1e-7)
    assert_allclose(model.predict(U[300:], U[:300], target_history=Y[:300]), free_after(300), atol=1e-7)
    assert model.score(U, Y) == pytest.approx(np.mean(1 - np.mean((free_after(10) - Y[10:]) ** 2, 0) / Y[10:].var(0)))


def test_a_closed_loop_in_halves_by_steps_or_loaded_is_identical(tmp_path):
    model = small(0.4, scale=True).fit(U, Y)
    whole, stream = model.predict(U), model.stream()
    assert_array_equal(model.predict(U[301:], history=U[:301]), whole[301:])
    assert_array_equal(np.vstack([stream.run(U[:301]), stream.step(U[301]), stream.run(U[302:])]), whole)
    model.save(tmp_path / "m")
    assert_array_equal(el.load(tmp_path / "m").predict(U), whole)


def test_feedback_generates_a_pattern_with_no_input(tmp_path):
    model = el.ESNRegressor(el.Reservoir(50, feedback_scaling=0.5), noise=1e-4).fit(None, SINE[:1000])
    model.save(tmp_path / "m")
    stream = el.load(tmp_path / "m").stream(target_history=SINE[:1000])
    assert_allclose(model.predict(500, target_history=SINE[:1000]), SINE[1000:], atol=0.01)
    assert_array_equal([stream.step(), *stream.run(499)], model.predict(500, target_history=SINE[:1000]))


def test_state_noise_penalises_as_a_ridge_of_its_variance_a_row():
    u = np.random.default_rng(1).uniform(-1, 1, 20_000)
    reservoir = el.Reservoir(5, spectral_radius=0)
    noisy = el.ESNRegressor(reservoir, ridge=0, noise=0.5, washout=0, include_input=False).fit(u, u)
    ridged = el.ESNRegressor(reservoir, ridge=0.25 * len(u), washout=0, include_input=False).fit(u, u)
    assert_allclose(noisy.coef_, ridged.coef_, atol=0.01)
    assert_allclose(
        noisy.predict(u[:9]), noisy.reservoir_.transform((u[:9] - u.mean()) / u.std()) @ noisy.coef_ + noisy.intercept_
    )


@pytest.mark.parametrize(("feedback", "noise"), [(0.6, 0.0), (0.6, 0.05), (0.0, 0.05)])
def test_a_trial_is_scored_in_free_run(feedback, noise):
    space = {"ridge": el.search.LogUniform(1e-6, 1e3)} | ({"feedback_scaling": [feedback]} if feedback else {})
    cv = [(np.arange(200), np.arange(200, 700))]
    result = el.tune(small(noise=noise), U, Y, space=space, trials=1, cv=cv, instances=1, progress=False)
    model = small(feedback, noise=noise, ridge=result.best_params["ridge"]).fit(U[:200], Y[:200])
    predicted = model.predict(U[200:], U[:200], target_history=Y[:200] if feedback else None)
    errors = np.sqrt(np.mean((predicted - Y[200:]) ** 2, axis=0)) / np.ptp(Y[200:], axis=0)
    assert result.best_loss == pytest.approx(errors.mean())


@pytest.mark.parametrize("method", ["auto", "random", "guided"])
def test_every_method_tunes_the_feedback_of_a_generator(method, tmp_path):
    model = el.ESNRegressor(el.Reservoir(30, feedback_scaling=1.0))
    result = el.tune(
        model, None, SINE[:600], method=method, trials=32, instances=1, test=100, progress=False, path=tmp_path
    )
    assert result.trials.feedback_scaling.nunique() > 5
    assert result.best_model.reservoir_.feedback_scaling == result.best_params["feedback_scaling"]
    assert_allclose(result.best_model.predict(100, target_history=SINE[:600]), SINE[600:700], atol=0.1)


def weighted_ridge(rows, y, weights, ridge):
    centre, level = np.average(rows, 0, weights), np.average(y, 0, weights)
    centred = (rows - centre).T * weights
    coef = np.linalg.solve(centred @ (rows - centre) + ridge * np.eye(rows.shape[1]), centred @ (y - level)).T
    return coef, level - coef @ centre


@pytest.mark.parametrize("forgetting", [1.0, 0.995])
def test_least_squares_from_no_fit_solves_the_faded_ridge_problem(forgetting):
    stream = small().stream(rule="rls", forgetting=forgetting)
    predicted, rows = stream.learn(U, Y, W), twin_loop(stream.model.reservoir_, U, lambda t, x: Y[t])

    def solution(end):
        fading = forgetting ** np.arange(end - 10)[::-1]
        return weighted_ridge(rows[10:end], Y[10:end], W[10:end] * fading, 0.1 * forgetting ** (end - 10))

    assert_allclose(stream.model.coef_, solution(700)[0], atol=1e-9)
    assert_allclose(predicted[400], solution(400)[0] @ rows[400] + solution(400)[1], atol=1e-9)


@pytest.mark.parametrize("ridge", [0.1, 1e-20])
@pytest.mark.parametrize("feedback", [0.0, 0.4])
def test_least_squares_goes_on_from_a_fit_exactly(feedback, ridge):
    model = small(feedback, ridge=ridge).fit(U[:300], Y[:300])
    before, stream = model.coef_.copy(), model.stream(U[:300], target_history=Y[:300] if feedback else None, rule="rls")
    stream.learn(U[300:], Y[300:])
    assert_allclose(stream.model.predict(U), small(feedback, ridge=ridge).fit(U, Y).predict(U), atol=1e-7)
    assert_array_equal(model.coef_, before)


def test_force_matches_the_twin():
    stream, seen = small(0.4, washout=0).stream(rule="force"), []
    stream.learn(U[:120], Y[:120])

    def answer(t, x):
        seen.append(x)
        coef, intercept = twins.ridge(seen, Y[: t + 1], 0.1)
        return coef @ x + intercept

    rows = twin_loop(stream.model.reservoir_, U[:120], answer)
    assert_allclose(stream.model.coef_, twins.ridge(rows, Y[:120], 0.1)[0], atol=1e-9)


@pytest.mark.parametrize("rate", [0.01, None])
def test_least_mean_squares_matches_the_twin(rate):
    stream, y = small(0.2, washout=0).stream(rule="lms", learning_rate=rate), Y.copy()
    y[50] = np.nan
    predicted, matrix, expected = stream.learn(U, y, W), np.zeros((2, 24)), []

    def answer(t, x):
        row = np.append(x, 1)
        expected.append(matrix @ row)
        if t == 50:
            return expected[-1]
        matrix[:] += W[t] * (rate or 0.5 / (row @ row)) * np.outer(Y[t] - expected[-1], row)
        return Y[t]

    twin_loop(stream.model.reservoir_, U, answer)
    assert_allclose(predicted, expected, atol=1e-10)


@pytest.mark.parametrize("options", RULES, ids=lambda options: options["rule"])
@pytest.mark.parametrize("parts", [{}, {"reservoir__layers": 2, "reservoir__delays": 2}])
def test_a_stream_saved_at_any_point_resumes_bit_for_bit(options, parts, tmp_path):
    whole, stream = (small(0.3).set_params(**parts).stream(**options) for _ in range(2))
    expected, got = whole.learn(U, Y), []
    for piece in np.split(np.arange(699), [4, 333]):
        stream.save(tmp_path / "s")
        stream = el.load(tmp_path / "s")
        got.append(stream.learn(U[piece], Y[piece]))
    assert_array_equal(np.vstack([*got, stream.learn_step(U[699], Y[699])]), expected)
    assert_array_equal(stream.run(U), whole.run(U))


def test_forgetting_stays_sound_through_a_long_silence():
    stream = small().stream(rule="rls", forgetting=0.98)
    stream.learn(np.zeros((50_000, 2)), np.zeros((50_000, 2)))
    assert np.abs(stream.learn(U, Y) - Y)[300:, 1].mean() < 0.6 * np.abs(Y[:, 1] - 3).mean()


def test_divergence_is_an_error_and_leaves_the_stream_unharmed():
    stream, same = (small().stream(rule="lms", learning_rate=5.0) for _ in range(2))
    assert_array_equal(stream.learn(U[:15], Y[:15]), same.learn(U[:15], Y[:15]))
    with pytest.raises(ValueError, match="Lower learning_rate"):
        stream.learn(U, Y)
    assert_array_equal(stream.run(U), same.run(U))


def test_a_learning_stream_keeps_labels_and_matches_columns_by_name():
    u, y = pd.DataFrame(U, columns=["a", "b"]), pd.DataFrame(Y, columns=["p", "q"])
    stream = small().stream(rule="rls")
    parts = [stream.learn(u[:300], y[:300]), stream.learn(u[300:][["b", "a"]], y[300:][["q", "p"]])]
    expected = pd.DataFrame(small().stream(rule="rls").learn(U, Y), columns=["p", "q"])
    pd.testing.assert_frame_equal(pd.concat(parts), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: small().fit(None, Y), "X is None.*feedback_scaling"),
        (lambda: small(noise=-1).fit(U, Y), "noise=-1"),
        (lambda: small(1).fit(None, Y).predict(U), "without input.*number of steps"),
        (lambda: small(1).fit(U, Y).predict(U, target_history=Y), "needs history"),
        (lambda: small(1).fit(U, Y).predict(U, U[:5], target_history=Y), "history has 5 steps and target_history"),
        (lambda: small().fit(U, Y).predict(U, U, target_history=Y), "model with feedback"),
        (lambda: small().stream(rule="rsl"), "Did you mean 'rls'"),
        (lambda: small().stream(rule="force"), "feedback_scaling"),
        (lambda: small().stream(rule="rls", forgetting=1.1), "forgetting=1.1"),
        (lambda: small().stream(rule="lms", forgetting=0.9), "forgetting is for"),
        (lambda: small().stream(rule="rls", learning_rate=0.1), "learning_rate is for"),
        (lambda: small().stream(rule="rls").run(U), "Call learn first"),
        (lambda: small(ridge=0).stream(rule="rls").learn(U, Y), "ridge above 0"),
        (lambda: small().stream(rule="rls").learn([U, U], [Y, Y]), "one sequence at a time"),
        (lambda: small().fit(U, Y).stream().learn(U, Y), "no rule"),
        (lambda: small().fit(U, Y).stream(rule="lms").model.partial_fit(U, Y), "keeps no sums"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_stream_without_a_rule_needs_a_fit():
    with pytest.raises(NotFittedError):
        small().stream()


@pytest.mark.parametrize(("rule", "feedback"), [("rls", 0.0), ("lms", 0.0), ("rls", 0.5), ("force", 0.5)])
def test_single_steps_learn_as_one_call_does_despite_refused_ones(rule, feedback, monkeypatch, tmp_path):
    monkeypatch.setattr("echolet.models.regressor.stream._REPLAYED_STEPS", 7)
    X = np.random.default_rng(0).uniform(-1, 1, (160, 2))
    y = X[:, 0] * np.roll(X[:, 1], 1)
    model = el.ESNRegressor(el.Reservoir(20, feedback_scaling=feedback), washout=5).fit(X[:120], y[:120])
    X[130, 1] = y[135] = np.nan
    whole, single = model.stream(rule=rule), model.stream(rule=rule)
    expected, found = whole.learn(X[120:], y[120:]), []
    for t in range(120, 160):
        if t % 9 == 0:
            with pytest.raises(ValueError, match="inf"):
                single.learn_step([np.inf, 0], 0.0)
        if t == 150:
            single.save(tmp_path / "stream.echolet")
            single = el.load(tmp_path / "stream.echolet")
        found.append(single.learn_step(X[t], y[t]))
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(single.run(X[:9]), whole.run(X[:9]))


def test_a_single_step_that_overflows_leaves_the_earlier_ones():
    X = np.random.default_rng(0).uniform(-1, 1, 30)
    model = el.ESNRegressor(el.Reservoir(10), ridge=1e-2, washout=0, scale=False)
    whole, single = (model.stream(rule="lms", learning_rate=1e40) for _ in range(2))
    whole.learn(X, 0 * X)
    for u in X:
        single.learn_step(u, 0.0)
    with pytest.raises(ValueError, match="overflowed"):
        single.learn_step(1e140, 1e140)
    np.testing.assert_array_equal(single.state, whole.state)
    assert single.learn_step(0.5, 1.0) == whole.learn([0.5], [1.0])[0]
