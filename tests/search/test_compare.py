"""Several models with one budget; even draws of choices; and searches that stop too early."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose
from parts import KINDS, WAVE, U, Y
from scipy import stats

import echolet as el
from echolet.evaluation.pairs import paired_differences
from echolet.search import Choice, Integer, Study, Uniform
from echolet.search.evenness import evened
from echolet.search.run import Search
from echolet.storage.migrations import migrated

EIGHT = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]
QUICK = {"space": {"input_scaling": Uniform(0.1, 1)}, "method": "random", "trials": 2, "instances": 1, "workers": 1}


def regressor(units=8, **reservoir):
    return el.ESNRegressor(el.Reservoir(units, **reservoir), ridge=1e-4)


@pytest.fixture(scope="module")
def contest():
    models = {"small": regressor(2), "large": regressor(40), "twin": regressor(40)}
    return el.compare(models, *el.data.narma(1200), test=400, seeds=6, loss="rmse", **QUICK)


def test_each_loss_is_that_of_the_choice_on_a_fresh_seed_and_unseen_rows(contest):
    u, y = el.data.narma(1200)
    assert contest.losses.index.min() > 1
    for seed, loss in contest.losses.large.items():
        model = regressor(40, random_state=seed, **contest.searches["large"].best_params).fit(u[:800], y[:800])
        assert np.sqrt(np.mean((model.predict(u[800:], history=u[:800]) - y[800:]) ** 2)) == pytest.approx(loss)
    assert {search.setup.search_rows for search in contest.searches.values()} == {800}


def test_a_real_difference_is_found_and_twins_are_level(contest):
    assert contest.differences.better.fillna("").tolist() == ["large", "twin", ""]
    assert contest.differences.difference["large", "small"] == pytest.approx(
        (contest.losses.large - contest.losses.small).mean()
    )
    assert "It is better than small. This test cannot tell it from twin." in contest.summary()
    assert "Bonferroni" in contest.summary()


def test_the_figure_shows_every_loss_and_interval(contest):
    figure = contest.plot()
    losses, differences = figure.axes
    assert_allclose(losses.lines[0].get_xdata(), contest.losses.to_numpy().ravel())
    assert_allclose(
        np.array(differences.collections[0].get_segments())[..., 0], contest.differences[["lower", "upper"]]
    )
    assert "large - small" in figure._repr_html_()


def test_without_noise_from_the_rows_the_interval_is_the_paired_t_interval():
    first, second, third = np.random.default_rng(0).normal(size=(3, 10))
    losses = {name: np.tile(own[:, None], 13) for name, own in zip("abc", (first, second, third), strict=True)}
    found = paired_differences(losses, 0.94).loc[("b", "a"), ["lower", "upper"]]
    assert_allclose(found.astype(float), stats.ttest_rel(second, first).confidence_interval(0.98))


def test_the_interval_covers_the_luck_of_seeds_and_rows():
    rng, held = np.random.default_rng(0), 0
    for _ in range(300):
        errors = rng.normal(size=(10, 1)) + rng.normal(size=(1, 12)) + rng.normal(size=(10, 12)) / 3
        losses = np.column_stack([errors.mean(axis=1), (errors.sum(axis=1, keepdims=True) - errors) / 11])
        held += paired_differences({"a": 0 * losses, "b": losses}, 0.9).better.isna().all()
    assert 0.86 < held / 300 < 0.95


def test_a_model_that_diverged_has_no_interval():
    losses = np.ones((3, 13))
    found = paired_differences({"a": losses, "b": losses * [[1], [np.inf], [1]]}, 0.9)
    assert found[["lower", "upper", "better"]].isna().all(axis=None)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_every_kind_of_model_is_compared(kind):
    models = {"tanh": kind.build(units=6), "sine": kind.build(units=6, activation="sine")}
    contest = el.compare(models, *kind.data, seeds=2, **QUICK)
    assert np.isfinite(contest.losses).all(axis=None)
    assert "fresh seeds" in contest.summary()


def test_two_strategies_are_compared_with_spaces_of_their_own_and_resume(tmp_path):
    models = {name: KINDS[name].build(units=6) for name in ("direct", "recursive")}
    options = QUICK | {"spaces": {"direct": {"leak_rate": [0.5, 1]}}, "seeds": 2, "loss": "mae", "path": tmp_path}
    first, again = (el.compare(models, WAVE, **options) for _ in range(2))
    assert [list(search.best_params) for search in first.searches.values()] == [["leak_rate"], ["input_scaling"]]
    assert first.losses.equals(again.losses)


def test_an_unfair_comparison_is_refused_before_any_search():
    pair = {"a": regressor(), "b": regressor()}
    for models, options, words in [
        ([regressor(), regressor()], {}, "dict of two"),
        (pair, {"test": 0}, "no search sees"),
        (pair, {"spaces": {"c": {}}}, "'c'"),
        (pair, {"seeds": 1}, "seeds"),
    ]:
        with pytest.raises(ValueError, match=words):
            el.compare(models, U, Y, **options)
    with pytest.raises(ValueError, match="horizon"):
        el.compare({str(h): el.ESNForecaster(horizon=h) for h in (2, 3)}, WAVE)


@pytest.mark.parametrize("seed", range(3))
def test_eight_random_trials_reach_eight_choices(seed):
    options = {"method": "random", "random_state": seed}
    space = {"leak_rate": EIGHT, "input_scaling": Uniform(0.1, 1)}
    assert sorted(el.tune(regressor(), U, Y, space=space, trials=8, instances=1, **options).trials.leak_rate) == EIGHT
    study = Study(space, **options)
    assert sorted(study.ask().params["leak_rate"] for _ in range(8)) == EIGHT
    study = Study(space, method="guided", trials_per_stage=16, random_state=seed)
    assert sorted(study.ask().params["leak_rate"] for _ in range(16)) == sorted(2 * EIGHT)


@pytest.mark.parametrize("sizes", [(2, 4), (8, 5), (3, 3, 3), (8, 8, 8)])
def test_several_lists_are_covered_each_and_together_however_they_are_batched(sizes):
    space = {str(axis): Choice(range(size)) if axis else Integer(0, size - 1) for axis, size in enumerate(sizes)}
    points = evened(space, np.zeros((40, len(sizes))), 0)
    assert_allclose(evened(space, np.zeros((9, len(sizes))), 0, first=31), points[31:])
    assert [len(set(points[:size, axis])) for axis, size in enumerate(sizes)] == list(sizes)
    assert np.prod(sizes) > 40 or len(np.unique(points[: np.prod(sizes)], axis=0)) == np.prod(sizes)


def test_a_run_of_an_earlier_release_resumes_with_its_own_draws(tmp_path, monkeypatch):
    assert migrated("setup", {}, 2, {})["even"] is False
    options, setup = QUICK | {"space": {"leak_rate": EIGHT}, "path": tmp_path}, Search.setup
    with monkeypatch.context() as earlier:
        earlier.setattr(Search, "setup", lambda *given: dataclasses.replace(setup(*given), even=False))
        el.tune(regressor(), U, Y, **options)
    resumed = el.tune(regressor(), U, Y, **options | {"trials": 8})
    assert resumed.trials.leak_rate.tolist() == [EIGHT[int(8 * share)] for share in np.random.default_rng(0).random(8)]


def test_the_summary_says_when_a_budget_stopped_a_search_early(tmp_path):
    data = el.data.narma(1000)
    short = el.tune(el.ESNRegressor(el.Reservoir(30)), *data, trials=32, path=tmp_path)
    assert "still improving" in short.summary()
    assert el.load_run(tmp_path).verdict() == short.verdict()
    whole = el.tune(el.ESNRegressor(el.Reservoir(30)), *data)
    assert whole.best_loss < short.best_loss
    assert "still improving" not in whole.summary()
    assert not el.tune(regressor(), *data, space={"leak_rate": EIGHT}, trials=8).still_improving


@pytest.mark.parametrize(("losses", "improving"), [(range(12, 0, -1), True), (range(1, 13), False)])
def test_late_gains_show_that_any_search_was_still_improving(losses, improving):
    study = Study({"x": Uniform(0, 1)}, method="random")
    for loss in losses:
        study.tell(study.ask(), float(loss))
    assert study.result().still_improving == improving
