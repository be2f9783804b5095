import numpy as np
import pytest
import twins
from numpy.testing import assert_allclose

from echolet import ESNRegressor, Reservoir
from echolet.engine import sums as engine
from echolet.engine.plan import ANY_RIDGE, score_batch
from echolet.readouts.ridge import OrthogonalSums
from echolet.validation.folds import CircularFolds, RollingFolds
from echolet.validation.losses import Loss

WASHOUT = 40
rng = np.random.default_rng(0)
U = rng.uniform(-1, 1, 1000)
NOISY = np.column_stack([U * np.roll(U, 1), 100 * np.roll(U, 3)]) + rng.normal(size=(1000, 2)) * [0.1, 10]
SMOOTH = np.sin(U)[:, None]
FOLDS = pytest.mark.parametrize("cv", [CircularFolds(3), RollingFolds(3)], ids=["circular", "rolling"])


def reservoirs(count, **fixed):
    """They share their weights, and differ in every gain."""
    draws = np.random.default_rng(1).uniform(0.2, 1, (count, 4))
    names = "spectral_radius", "leak_rate", "input_scaling", "bias_scaling"
    return [Reservoir(25, **dict(zip(names, row, strict=True)) | fixed).fit(U) for row in draws]


def scores(batch, y, ridge, cv, loss="nrmse"):
    model = ESNRegressor(washout=WASHOUT, scale=False, start="rest")
    plan = model.plan(model.dataset(U, y), cv, Loss(loss))
    return score_batch(plan, batch[0].network_.wiring, [(reservoir.network_.gains, ridge) for reservoir in batch])


def brute_force(reservoir, y, ridges, cv, loss="nrmse"):
    """The loss and R^2 for each ridge."""
    features, y = np.column_stack([twins.states(reservoir, U), U])[WASHOUT:], y[WASHOUT:]

    def on_fold(ridge, train, held):
        coef, intercept = twins.ridge(features[train], y[train], ridge)
        misses = features[held] @ coef.T + intercept - y[held]
        squared = np.mean(misses**2, axis=0)
        error = np.abs(misses) if loss == "mae" else np.sqrt(squared) / np.ptp(y[held], axis=0)
        return error.mean(), np.mean(1 - squared / y[held].var(axis=0))

    return np.array([np.mean([on_fold(ridge, *fold) for fold in cv.split(y)], axis=0) for ridge in ridges])


def spy(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)

    def counted(*args):
        calls.append(None)
        return original(*args)

    monkeypatch.setattr(owner, name, counted)
    return calls


@FOLDS
@pytest.mark.parametrize("loss", ["nrmse", "mae"])
def test_scores_match_brute_force(cv, loss):
    batch = reservoirs(5)
    for reservoir, score in zip(batch, scores(batch, NOISY, 1e-3, cv, loss), strict=True):
        assert_allclose([score.loss, score.r2], brute_force(reservoir, NOISY, [1e-3], cv, loss)[0], rtol=1e-7)


@FOLDS
@pytest.mark.parametrize("bounds", [(1e-6, 1e3), (10.0, 1e3)])
def test_the_best_ridge_within_bounds_matches_brute_force(cv, bounds):
    batch, grid = reservoirs(3), 10.0 ** np.arange(np.log10(bounds[0]), 3.1, 0.5)
    for reservoir, score in zip(batch, scores(batch, NOISY, bounds, cv), strict=True):
        losses = brute_force(reservoir, NOISY, grid, cv)[:, 0]
        last = np.flatnonzero(losses <= 1.01 * losses.min())[-1]  # the largest ridge within 1% of the least loss
        assert_allclose([score.loss, score.ridge], [losses[last], grid[last]], rtol=1e-6)


@pytest.mark.parametrize(("y", "loss"), [(NOISY, "nrmse"), (NOISY, "mae"), (SMOOTH, "nrmse")])
def test_a_score_does_not_depend_on_its_batch(y, loss):
    batch, cv = reservoirs(19), RollingFolds(3)
    together = scores(batch, y, ANY_RIDGE, cv, loss)
    assert together == [scores([reservoir], y, ANY_RIDGE, cv, loss)[0] for reservoir in batch]
    assert together[::-3] == scores(batch[::-3], y, ANY_RIDGE, cv, loss)


@pytest.mark.parametrize("loss", ["nrmse", "mae"])
def test_an_overflowing_candidate_harms_no_other(loss):
    sound, cv = reservoirs(7, activation="linear"), CircularFolds(3)
    wild = reservoirs(1, activation="linear", spectral_radius=50)
    mixed = scores(sound[:3] + wild + sound[3:], NOISY, ANY_RIDGE, cv, loss)
    assert mixed.pop(3).loss == np.inf
    assert mixed == scores(sound, NOISY, ANY_RIDGE, cv, loss)
    assert all(np.isfinite(score.loss) for score in mixed)


@FOLDS
def test_a_second_pass_equals_kept_states(cv, monkeypatch):
    batch, passes = reservoirs(1), spy(monkeypatch, engine, "Sweep")
    kept = scores(batch, NOISY, (1e-4, 1e2), cv, "mae")
    assert len(passes) == 1
    monkeypatch.setattr(engine, "MEMORY_BUDGET", 1000)
    assert scores(batch, NOISY, (1e-4, 1e2), cv, "mae") == kept
    assert len(passes) == 3


def test_the_budget_does_not_change_the_scores_of_a_batch(monkeypatch):
    batch, cv = reservoirs(9), RollingFolds(3)
    roomy = scores(batch, SMOOTH, ANY_RIDGE, cv)
    monkeypatch.setattr(engine, "MEMORY_BUDGET", 1000)
    assert scores(batch, SMOOTH, ANY_RIDGE, cv) == roomy


def test_noisy_data_needs_one_pass_and_gram_sums_alone(monkeypatch):
    passes, factored = spy(monkeypatch, engine, "Sweep"), spy(monkeypatch, OrthogonalSums, "add")
    scores(reservoirs(4), NOISY, ANY_RIDGE, RollingFolds(3))
    assert (len(passes), len(factored)) == (1, 0)


@FOLDS
def test_errors_too_small_for_gram_sums_are_predicted(cv, monkeypatch):
    (reservoir,), factored = reservoirs(1, leak_rate=1, input_scaling=2), spy(monkeypatch, OrthogonalSums, "add")
    y = twins.states(reservoir, U).sum(axis=1, keepdims=True) + 1e-8 * np.random.default_rng(2).normal(size=(1000, 1))
    expected = brute_force(reservoir, y, [1e-9], cv)[0, 0]
    assert expected < 1e-8
    assert scores([reservoir], y, 1e-9, cv)[0].loss == pytest.approx(expected, rel=1e-3, abs=0)
    assert not factored


@FOLDS
def test_the_orthogonal_solve_takes_over_in_scoring(cv):
    (reservoir,) = reservoirs(1, leak_rate=1, spectral_radius=0, input_scaling=0.5)
    gram_limit, expected = brute_force(reservoir, SMOOTH, [1e-12, 1e-20], cv)[:, 0]
    assert expected < gram_limit / 100
    assert scores([reservoir], SMOOTH, 1e-20, cv)[0].loss == pytest.approx(expected, rel=0.05, abs=0)
    assert scores([reservoir], SMOOTH, ANY_RIDGE, cv)[0].loss < 1.05 * expected


@pytest.mark.parametrize("ridge", [1e-22, 0, "auto"])
def test_the_orthogonal_solve_takes_over_in_a_fit(ridge):
    reservoir = Reservoir(25, spectral_radius=0, input_scaling=0.5)
    model = ESNRegressor(reservoir, ridge=ridge, scale=False).fit(U[:800], SMOOTH[:800])
    assert_allclose(model.predict(U[800:]), SMOOTH[800:], rtol=0, atol=1e-10)
