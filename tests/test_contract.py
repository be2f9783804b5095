"""What holds for every part of a reservoir in every kind of model."""

import numpy as np
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from parts import KINDS, PARTS, U, Y, functions
from sklearn.base import clone

import echolet as el
from echolet.diagnostics import climate
from echolet.search import Uniform
from echolet.search.setup import describe_model

each_part = pytest.mark.parametrize("part", PARTS.values(), ids=PARTS)
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


@each_part
def test_the_kernel_matches_the_twin_and_the_seed_matters(part):
    reservoir = el.Reservoir(**part).fit(U)
    assert_allclose(reservoir.transform(U), twins.features(reservoir, U), rtol=0, atol=1e-12)
    other = el.Reservoir(**part, random_state=1).fit_transform(U)
    assert np.array_equal(other, reservoir.transform(U)) == (reservoir.units == 0)


@each_kind
@each_part
def test_a_clone_a_loaded_copy_and_two_halves_give_the_same_answer(kind, part, tmp_path):
    model = kind.build(**part).fit(*kind.data)
    answer = kind.answer(model)
    assert np.isfinite(answer).all()
    assert_array_equal(kind.answer(clone(model).fit(*kind.data)), answer)
    model.save(tmp_path / "model")
    assert_array_equal(kind.answer(el.load(tmp_path / "model", **functions(part))), answer)
    assert_allclose(kind.halves(model), answer, rtol=0, atol=1e-10)


@each_kind
@each_part
def test_it_is_tuned_and_the_run_opens_again(kind, part, tmp_path):
    space = {"input_scaling": Uniform(0.1, 1)}
    options = {"method": "random", "trials": 2, "instances": 1, "workers": 1, "path": tmp_path}
    result = el.tune(kind.build(**part), *kind.data, space=space, **options)
    assert result.trials.loss.nunique() == 2
    ranked = result.trials.sort_values("loss").input_scaling.tolist()
    if kind is KINDS["recursive"]:  # a wrong climate ranks last
        fitted = {gain: kind.build(**part, input_scaling=gain).fit(*kind.data) for gain in ranked}
        ranked.sort(key=lambda gain: climate(fitted[gain]).is_wrong)
    assert result.best_model.reservoir_.input_scaling == ranked[0]
    assert_array_equal(kind.answer(el.load_run(tmp_path, **functions(part)).best_model), kind.answer(result.best_model))


@each_part
@pytest.mark.parametrize("rule", ["rls", "force", "lms"])
def test_a_learning_stream_resumes_from_a_file(rule, part, tmp_path):
    model = KINDS["feedback"].build(**part).fit(U[:60], Y[:60])
    whole, stream = model.stream(rule=rule).learn(U, Y), model.stream(rule=rule)
    first = stream.learn(U[:71], Y[:71])
    stream.save(tmp_path / "stream")
    assert_array_equal(
        np.concatenate([first, el.load(tmp_path / "stream", **functions(part)).learn(U[71:], Y[71:])]), whole
    )


@each_part
def test_the_description_of_a_model_builds_it_again(part):
    model = KINDS["regressor"].build(**part)
    known = [el.ESNRegressor, el.Reservoir, *functions(part).values()]
    again = eval(describe_model(model), {each.__name__: each for each in known})
    assert_array_equal(again.fit(U, Y).predict(U), model.fit(U, Y).predict(U))
