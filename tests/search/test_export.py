import sys

import pytest
from interruptions import METHODS, SPACE, search

from echolet.search import Integer, LogUniform, Normal

optuna = pytest.importorskip("optuna")
State = optuna.trial.TrialState


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize("method", METHODS)
def test_optuna_plots_the_study(method):
    pytest.importorskip("plotly")
    result = search(**METHODS[method])
    study = result.to_optuna()
    assert [trial.value for trial in study.trials] == result.trials.loss.tolist()
    assert study.best_value == result.trials.loss[result.trials.status == "complete"].min()
    assert study.best_trial.user_attrs["status"] == "complete"
    assert study.best_trial.distributions["ridge"].log
    for name in ("optimization_history", "slice", "contour", "parallel_coordinate", "param_importances", "edf", "rank"):
        assert getattr(optuna.visualization, f"plot_{name}")(study).data


def test_values_keep_their_types_and_failures_are_marked():
    space = {
        "units": Integer(5, 12),
        "connectivity": [None, 0.5],
        "scale": [True, False],
        "activation": ["tanh", "linear"],
        "input_scaling": [[1.0], [2.0]],
        "leak_rate": Normal(0.9, 0.3),
        "bias_scaling": [0.5],
    }
    result = search(space=space, method="random", trials=16)
    study = result.to_optuna()
    failed = [trial.state == State.FAIL for trial in study.trials]
    assert any(failed)
    assert failed == (result.trials.status == "failed").tolist()
    assert repr({name: study.best_params[name] for name in space}) == repr(
        result.best_params | {"input_scaling": str(result.best_params["input_scaling"])}
    )
    assert {trial.params["connectivity"] for trial in study.trials} == {None, 0.5}


def test_trials_may_lie_outside_the_space():
    result = search(method="random", trials=8)
    result.setup.space.update(SPACE | {"leak_rate": LogUniform(0.5, 0.51)})
    del result.setup.space["spectral_radius"]
    assert result.to_optuna().best_params == result.best_params


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(ImportError, match=r"echolet\[optuna\]"):
        search(trials=2).to_optuna()
