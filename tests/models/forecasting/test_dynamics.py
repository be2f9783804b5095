"""The recursive forecaster as a model of a dynamical system."""

import numpy as np
import pandas as pd
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal

import echolet as el
from echolet.diagnostics import valid_time

LORENZ = el.data.lorenz(9000, step=0.02)
FIELD = el.data.lorenz96(700, sites=10)
SMOOTH = {"spectral_radius": 0.3, "input_scaling": 0.1}


def recursive(units=20, reservoir=SMOOTH, **params):
    return el.ESNForecaster(el.Reservoir(units, **reservoir), **{"strategy": "recursive", "calibration": 0} | params)


def euler(v, rho=30.0):
    x, y, z = np.moveaxis(v, -1, 0)
    return v + 0.02 * np.stack([10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z], axis=-1)


def logistic(rate, steps, start=0.3):
    values = [start]
    for each in np.broadcast_to(rate, steps)[1:]:
        values.append(each * values[-1] * (1 - values[-1]))
    return np.array(values)


def twin_forecast(model, runs, steps, hear, base=lambda v: v):
    """For scale=False. ``hear`` takes rows of states to what each site hears, (sites, rows, heard)."""

    def features(values):
        return np.array([np.hstack([twins.features(model.reservoir_, own), own]) for own in hear(values)])

    rows, changes = [], []
    for run in runs:
        own = features(run)[:, model.washout_ : -1]
        rows += list(own)
        changes += np.hsplit((run[1:] - base(run[:-1]))[model.washout_ :], len(own))
    coef, intercept = twins.ridge(np.vstack(rows), np.vstack(changes), model.ridge_)
    values = runs[-1]
    for _ in range(steps):
        values = np.vstack([values, base(values[-1]) + (features(values)[:, -1] @ coef.T + intercept).ravel()])
    return values[-steps:]


def test_trajectories_train_one_readout_and_none_runs_into_the_next():
    runs = [LORENZ[first : first + length] for first, length in ((0, 90), (500, 200), (2000, 40))]
    model = recursive(ridge=1e-3, scale=False, bounds=None, washout=10, robust=False).fit(runs)
    assert_allclose(model.forecast(6), twin_forecast(model, runs, 6, lambda v: v[None]), atol=1e-6)


def test_short_trajectories_forecast_a_short_new_one():
    model = el.ESNForecaster(el.Reservoir(100, **SMOOTH), horizon=20).fit(np.split(LORENZ[:3000], 15))
    assert model.strategy_ == "recursive"
    assert_allclose(model.forecast(150, history=LORENZ[5000:5030]), LORENZ[5030:5180], atol=0.1)


@pytest.mark.parametrize("periodic", [True, False])
def test_the_sites_of_a_field_share_one_reservoir_and_readout(periodic):
    def hear(values):
        padded = np.pad(values, ((0, 0), (2, 2)), "wrap" if periodic else "constant")
        marks = [[max(2 - site, 0) / 2, max(site - 7, 0) / 2][: 2 * (not periodic)] for site in range(10)]
        return [np.hstack([padded[:, s : s + 5], np.tile(marks[s], (len(values), 1))]) for s in range(10)]

    model = recursive(ridge=1e-3, scale=False, neighbours=2, periodic=periodic, washout=30, robust=False)
    model.fit(FIELD[:120])
    assert_allclose(model.forecast(4), twin_forecast(model, [FIELD[:120]], 4, hear), atol=1e-6)


def test_a_field_is_forecast_far_better_by_neighbours_and_alike_round_the_ring():
    local, whole = (recursive(150, neighbours=count).fit(FIELD[:500]) for count in (3, None))
    times = [np.median(valid_time(model, FIELD[500:], steps=80)) for model in (local, whole)]
    assert times[0] > 2 * times[1]
    turned = local.forecast(5, history=np.roll(FIELD, 3, axis=1))
    assert_allclose(turned, np.roll(local.forecast(5, history=FIELD), 3, axis=1), atol=1e-8)


def test_the_readout_corrects_the_physics():
    run = LORENZ[:300]
    size = np.sqrt(np.mean((euler(run) - run) ** 2, axis=0))
    model = recursive(ridge=1e-3, scale=False, bounds=None, physics=euler, robust=False).fit(run)
    twin = twin_forecast(model, [run], 5, lambda v: [np.hstack([v, (euler(v) - v) / size])], euler)
    assert_allclose(model.forecast(5), twin, atol=1e-6)


def test_physics_may_take_one_state_at_a_time():
    def plain(state):
        x, y, z = map(float, state)
        return [x + 0.2 * (y - x), y + 0.02 * (x * (30 - z) - y), z + 0.02 * (x * y - 8 / 3 * z)]

    one, many = (recursive(physics=f, ridge=1e-4).fit(LORENZ[:400]).forecast(9) for f in (plain, euler))
    assert_allclose(one, many, atol=1e-6)


def test_a_file_holds_no_physics_and_knows_its_own(tmp_path):
    result = el.tune(recursive(physics=euler, horizon=5), LORENZ[:400], trials=2, instances=1, path=tmp_path)
    expected = result.best_model.forecast()
    assert_array_equal(el.load(tmp_path, physics=euler).forecast(), expected)
    assert_array_equal(el.load_run(tmp_path, physics=euler).best_model.forecast(), expected)
    with pytest.raises(ValueError, match="physics=function"):
        el.load(tmp_path)
    with pytest.raises(ValueError, match="physics=function"):
        el.load_run(tmp_path).best_model.forecast()
    with pytest.raises(ValueError, match="answers differ"):
        el.load(tmp_path, physics=lambda v: euler(v, 28))
    with pytest.raises(ValueError, match="physics"):
        el.tune(recursive(physics=np.sin, horizon=5), LORENZ[:400], trials=2, instances=1, path=tmp_path)


def test_known_inputs_drive_the_forecast():
    rate = np.random.default_rng(0).uniform(3.2, 3.9, 520)
    y = logistic(rate, 520)
    model = recursive(60, {"spectral_radius": 0.01, "input_scaling": 0.1}, horizon=5).fit(y[:500], rate[:500])
    assert_allclose(model.forecast(X=rate[500:505]), y[500:505], atol=0.01)
    assert_allclose(model.forecast(3, history=y[:510], X=rate), y[510:513], atol=0.01)
    with pytest.raises(ValueError, match="future values"):
        model.forecast()


def test_a_bifurcation_is_predicted_beyond_the_rates_of_training():
    """The logistic map's fixed point splits in two at 3, and all the training is in chaos."""
    rates = 3.6, 3.7, 3.8, 3.9
    model = recursive(0, {"delays": 1, "degree": 3}, washout=1, ridge=1e-9)
    model.fit([logistic(rate, 200) for rate in rates], [np.full(200, rate) for rate in rates])
    for rate in 2.9, 3.1:
        with pytest.warns(el.ExtrapolationWarning):
            run = model.forecast(300, history=np.full(2, 0.6), X=np.full(302, rate))
        assert_allclose(np.sort(run[-2:]), np.sort(logistic(rate, 300)[-2:]), atol=0.01)


@pytest.fixture(scope="module")
def noisy():
    seen = LORENZ + np.random.default_rng(0).normal(0, 0.05, LORENZ.shape) * LORENZ.std(axis=0)
    return seen, *(recursive(100, horizon=20, denoise=flag).fit(seen[:4000]) for flag in (True, False))


def test_filtering_the_noise_brings_forecasts_nearer_the_truth(noisy):
    seen, *models = noisy
    filtered, plain = (
        np.median([np.abs(m.forecast(20, history=seen[t - 400 : t]) - LORENZ[t : t + 20]).mean() for t in times])
        for m in models
        for times in [range(5000, 8000, 100)]
    )
    assert filtered < 0.7 * plain
    assert "noise" in models[0].summary()


def test_a_filtered_forecast_reads_no_later_rows_and_survives_saving(noisy, tmp_path):
    seen, model, _ = noisy
    together = model.fitted_.free_runs(model.dataset(seen), np.array([5999, 6010, 7000]), 5)
    assert_allclose(together[0], model.forecast(5, history=seen[:6000]), atol=1e-8)
    model.save(tmp_path / "model")
    assert_array_equal(el.load(tmp_path / "model").forecast(), model.forecast())
    with pytest.raises(ValueError, match="denoise=False"):
        model.export(tmp_path / "model.c")


def test_clean_data_is_not_filtered():
    assert_array_equal(*(recursive(denoise=flag).fit(LORENZ[:2000]).forecast(5) for flag in (True, False)))


@pytest.mark.parametrize(
    ("params", "y"),
    [({"lags": 3, "members": 3}, LORENZ[:, 0]), ({"physics": euler}, LORENZ), ({"neighbours": 2}, FIELD)],
)
def test_a_stream_gives_the_forecasts_of_each_history(params, y):
    model = recursive(ridge=1e-4, **params).fit(y[:400])
    stream = model.stream()
    assert_allclose(stream.preview(7), model.forecast(7), atol=1e-7)
    steps = [stream.step(y[400]), *stream.run(y[401:404])]
    assert_allclose(steps, [model.forecast(1, history=y[:t])[0] for t in range(400, 404)], atol=1e-7)
    with pytest.raises(ValueError, match="measured"):
        stream.run(np.zeros((2, 17)))
    assert_allclose([stream.step(), *stream.run(3)], model.forecast(4, history=y[:404]), atol=1e-7)


def test_named_trajectories_are_matched_by_column_and_tested_on_further_ones():
    runs = [pd.DataFrame(run, columns=list("xyz")) for run in np.split(LORENZ[:1200], 6)]
    result = el.tune(recursive(50, horizon=10), [runs[0], runs[1][list("zxy")], *runs[2:4]], trials=8, test=runs[4:])
    assert result.comparison.table().mae.iloc[0] < 0.02 * LORENZ.std()
    assert list(result.best_model.forecast(history=runs[5]).columns) == list("xyz")


@pytest.mark.parametrize(
    ("params", "y", "words"),
    [
        ({"neighbours": 5}, FIELD, "too many for 10 sites"),
        ({"neighbours": 1, "strategy": "direct"}, FIELD, "needs strategy='recursive'"),
        ({"physics": lambda v: v[..., :2]}, LORENZ[:99], "state of 3 values"),
        ({"physics": lambda v: v * np.nan}, LORENZ[:99], "NaN"),
        ({"physics": "lorenz"}, LORENZ[:99], "pass a function"),
        ({"noise": -1}, LORENZ[:99], "noise"),
        ({}, [LORENZ[:99], LORENZ[:99, :2]], r"y\[1\]"),
        ({}, list(LORENZ[:99]), "rows of one series"),
    ],
)
def test_mistakes_are_named(params, y, words):
    with pytest.raises(ValueError, match=words):
        recursive(**params).fit(y)


def test_a_slow_reservoir_says_when_its_history_is_too_short():
    model = recursive(reservoir={"leak_rate": 0.02}, washout=50).fit(LORENZ[:1500])
    with pytest.warns(el.ShortHistoryWarning):
        model.forecast(history=LORENZ[2000:2100])


def test_noise_and_lags_are_searched_only_where_they_may_help(tmp_path):
    def space(y, **params):
        return el.tune(recursive(30, horizon=10, **params), y, trials=2, instances=1).setup.space

    assert "noise" not in space(el.data.henon(600))
    assert "noise" in space(FIELD[:300], neighbours=3)
    assert not {"noise", "lags"} & set(space(FIELD[:300], neighbours=3, noise=0.01, lags=1))


@pytest.mark.parametrize("leak", [0.4, 1.0])
def test_a_trial_finds_a_ridge_about_as_good_as_any(leak):
    y, model = el.data.mackey_glass(1200), recursive(250, {"leak_rate": leak, "input_scaling": 0.2}, horizon=40)
    found, tried = (
        el.tune(model, y, space={"ridge": ridges}, instances=1).trials.loss.min()
        for ridges in (el.search.LogUniform(1e-28, 1), (10.0 ** np.arange(-24, -4, 2)).tolist())
    )
    assert found < 2 * tried
